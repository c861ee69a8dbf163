// Everything that decides what the page shows is in its query string, so any view can be sent to someone.

import { useEffect, useState } from "preact/hooks";

/** These pick locations, and are kept from one view to the next. */
const LOCATION_FILTERS = ["env", "selector", "location"] as const;
export const FILTERS = [...LOCATION_FILTERS, "namespace", "system", "release"] as const;
const KEYS = ["view", "workload", "at", "q", "state", "drift", "by", ...FILTERS, "page", "time", "between"] as const;

export type Route = Partial<Record<(typeof KEYS)[number], string>>;
export type ViewName = "fleet" | "workload" | "releases" | "release" | "locations";

const MOVED = "adsum:moved";

export function routeOf(search: string): Route {
  const query = new URLSearchParams(search);
  return Object.fromEntries(KEYS.map((key) => [key, query.get(key) || undefined]));
}

export const currentRoute = (): Route => routeOf(location.search);

export function viewOf(route: Route): ViewName {
  if (route.workload) return "workload";
  if (route.view === "release") return route.release ? "release" : "releases";
  return route.view === "locations" || route.view === "releases" ? route.view : "fleet";
}

/** Only the fleet view has a past. The time is as the address has it, so it may be anything. */
export const pastOf = (route: Route): string | undefined => (viewOf(route) === "fleet" ? route.time : undefined);

export const statesOf = (route: Route): string[] => route.state?.split(",").filter(Boolean) ?? [];

export const locationFiltersOf = (route: Route): Route =>
  Object.fromEntries(LOCATION_FILTERS.map((key) => [key, route[key]]));

export const isNarrowed = (route: Route): boolean => Boolean(route.q) || FILTERS.some((key) => route[key]);

/** A release's own page. Without the view, `release` is a filter. */
export const releaseRoute = (from: Route, release: string): Route => ({
  ...locationFiltersOf(from),
  view: "release",
  release,
});

export function href(route: Route): string {
  const pairs = KEYS.flatMap((key) => (route[key] ? [`${key}=${encodeURIComponent(route[key])}`] : []));
  // These are allowed in a query, and make a link readable.
  return pairs.length > 0 ? `?${pairs.join("&").replace(/%2F|%3A|%2C/g, decodeURIComponent)}` : "./";
}

interface Visit {
  /** Where its reader went next, and from which panel. Several panels can have the same link. */
  leftBy?: string;
  panel?: string | null;
  /** The fleet view of a past time from which its reader came. */
  fromPast?: Route;
}

/** Nothing for the address at which the page was loaded, until that is left. */
export const visit = (): Visit | null => history.state as Visit | null;

export function go(route: Route, how: "pushState" | "replaceState" = "pushState"): void {
  const panel = document.activeElement?.closest("section")?.ariaLabel;
  const from = currentRoute();
  const fromPast = how === "replaceState" ? visit()?.fromPast : pastOf(from) ? from : undefined;
  if (how === "pushState") history.replaceState({ ...visit(), leftBy: href(route), panel } satisfies Visit, "");
  history[how]({ fromPast } satisfies Visit, "", href(route));
  dispatchEvent(new Event(MOVED));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const done = new AbortController();
    for (const event of [MOVED, "popstate"]) addEventListener(event, () => setRoute(currentRoute()), done);
    return () => done.abort();
  }, []);
  return route;
}
