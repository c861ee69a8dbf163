// A shell holds work that cannot be had again, so whatever would end one in passing asks first.

let isLive = false;

export function setShellLive(live: boolean): void {
  isLive = live;
}

/** `action` is what its user is about to do, such as "sign out". */
export const mayEndShell = (action: string): boolean => !isLive || confirm(`End the open terminal, and ${action}?`);

addEventListener("beforeunload", (event) => {
  if (isLive) event.preventDefault();
});
