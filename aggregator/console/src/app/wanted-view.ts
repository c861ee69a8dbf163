// The link of `adsum console` names no view. So the view that had to ask for a sign-in is kept for it, in any tab.

const KEY = "adsum-wanted-view";
const KEPT_MS = 15 * 60_000;

export function forgetWantedView(): void {
  try {
    localStorage.removeItem(KEY);
  } catch {
    // Storage may be switched off.
  }
}

export function keepWantedView(): void {
  try {
    if (location.search) localStorage.setItem(KEY, `${Date.now()} ${location.search}`);
  } catch {
    // The link then leads to the fleet.
  }
}

/** It must come before the address is first read. */
export function returnToWantedView(): void {
  if (location.search || !location.hash.startsWith("#sign-in=")) return;
  try {
    const [time, query] = localStorage.getItem(KEY)?.split(" ") ?? [];
    localStorage.removeItem(KEY);
    if (query && Date.now() - Number(time) < KEPT_MS) history.replaceState(null, "", query + location.hash);
  } catch {
    // The link then leads to the fleet.
  }
}
