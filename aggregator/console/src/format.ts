// Numbers, times and addresses as people read them.

const NUMBER = new Intl.NumberFormat("en");
/** Making it takes a good part of the first paint, which needs no date. */
let moments: Intl.DateTimeFormat | undefined;

export const number = (value: number): string => NUMBER.format(value);

export const count = (value: number, noun: string): string => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** A name at its start, such as `shop/web`, is left as it is. */
export const sentence = (text: string): string =>
  text.replace(/^[a-z](?=[a-z]*(?:[ ,:;]|$))/, (it) => it.toUpperCase());

/** Times come from clusters too, and may be anything. */
export function moment(time: string): string {
  const date = new Date(time);
  moments ??= new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });
  return Number.isNaN(date.getTime()) ? time : moments.format(date);
}

/** In its largest whole unit, as the CLI has it. */
export function duration(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)}m`;
  if (seconds < 172_800) return `${Math.floor(seconds / 3600)}h`;
  return `${Math.floor(seconds / 86_400)}d`;
}

/** Leaves out the parts that are absent or empty. */
export const joined = (parts: unknown[]): string => parts.filter(Boolean).join(" · ");

export function someOf(names: readonly string[], total = names.length): string {
  const shown = names.slice(0, 3);
  return shown.join(", ") + (total > shown.length ? ` and ${number(total - shown.length)} more` : "");
}

/** Such a name gets a line of its own, and not a column. */
export const isLong = (name: string): boolean => name.length > 20;

/** For a line that has room for two names. */
export const fewOrCount = (locations: readonly string[], total: number): string =>
  total > 2 ? count(total, "location") : someOf(locations, total);

/** Nothing unless it is plainly an http or https URL. */
export function webAddress(text: string): string | undefined {
  return /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text).href : undefined;
}

/** A name that means no other kind. */
export const qualifiedName = (namespace: string, kind: string, name: string): string =>
  `${namespace}/${kind.toLowerCase()}:${name}`;

/** The parts of `NAMESPACE/[KIND:]NAME`. */
export function nameParts(workload: string): { namespace?: string; kind?: string; name?: string } {
  const [, namespace, kind, name] = /^(?:([^/]*)\/)?(?:([^:]*):)?(.*)$/s.exec(workload) ?? [];
  return { namespace, kind, name };
}
