// A past time as the address, the aggregator and the browser's own field write it.

/** A `+` that was not escaped in an address arrives as a space. */
const RFC_3339 = /^(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)(\.\d+)?(Z|[-+ ]\d\d:\d\d)$/i;

/** In UTC, or nothing if it is no RFC 3339 time. */
export function parseTime(text = ""): string | undefined {
  const [, day, clock, fraction = "", offset = ""] = RFC_3339.exec(text) ?? [];
  if (!day || !clock) return undefined;
  // A browser takes February 30 for a day in March.
  const exists = (new Date(`${day}T${clock}Z`).toJSON() as string | null)?.startsWith(day);
  const time = new Date(`${day}T${clock}${fraction}${offset.replace(" ", "+").toUpperCase()}`);
  const utc = (time.toJSON() as string | null) ?? "";
  return exists && RFC_3339.test(utc) ? utc : undefined;
}

export const forAddress = (time: number): string => new Date(time).toISOString().replace(/\.\d+Z$/, "Z");

/** The value of a `datetime-local` field, which is in the browser's zone. */
export const forField = (time: number): string =>
  new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 19);

export const zone = (): string => new Intl.DateTimeFormat().resolvedOptions().timeZone;
