// Everything that decides what the page shows is in its query string, so any view can be sent to someone.

import { useEffect, useState } from "preact/hooks";

import { currentScrolls, type Scrolls } from "./scrolling";

/** These pick locations, and are kept from one view to the next. */
const LOCATION_FILTERS = ["env", "selector", "location"] as const;
export const FILTERS = [...LOCATION_FILTERS, "namespace", "system", "release"] as const;
const KEYS = [
  "view",
  "workload",
  "at",
  "q",
  "state",
  "drift",
  "by",
  ...FILTERS,
  "page",
  "alerts",
  "time",
  "between",
] as const;

export type Route = Partial<Record<(typeof KEYS)[number], string>>;
export type ViewName = "fleet" | "workload" | "releases" | "release" | "locations";

const MOVED = "adsum:moved";

export function routeOf(search: string): Route {
  const query = new URLSearchParams(search);
  const route: Route = Object.fromEntries(KEYS.map((key) => [key, query.get(key) || undefined]));
  if (/^(0|false|no|off)$/i.test(route.drift ?? "")) route.drift = undefined;
  if (route.by === "environment") route.by = "env";
  return route;
}

const currentRoute = (): Route => routeOf(location.search);

export function viewOf(route: Route): ViewName {
  if (route.workload) return "workload";
  if (route.view === "release") return route.release ? "release" : "releases";
  return route.view === "locations" || route.view === "releases" ? route.view : "fleet";
}

/** Only the fleet view has a past. The time is as the address has it, so it may be anything. */
export const pastOf = (route: Route): string | undefined => (viewOf(route) === "fleet" ? route.time : undefined);

export const statesOf = (route: Route): string[] => route.state?.split(/[\s,]+/).filter(Boolean) ?? [];

export const locationFiltersOf = (route: Route): Route =>
  Object.fromEntries(LOCATION_FILTERS.map((key) => [key, route[key]]));

export const isNarrowed = (route: Route): boolean => Boolean(route.q) || FILTERS.some((key) => route[key]);

/** A release's own page is not filtered by it. */
export const withoutFilters = (route: Route): Route => {
  const { view, workload, at, q, by, time, between } = route;
  return { view, workload, at, q, by, time, between, release: viewOf(route) === "release" ? route.release : undefined };
};

export const hasFilters = (route: Route): boolean =>
  href(withoutFilters(route)) !== href({ ...route, page: undefined, alerts: undefined });

/** Another list starts at its first page. */
export const narrowed = (route: Route, change: Route): Route => ({
  ...route,
  page: undefined,
  alerts: undefined,
  ...change,
});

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
  /** On the page of a workload or a release: the list from which its reader came, as that was left. */
  fromList?: { route: Route; scrolls: Scrolls };
  scrolls?: Scrolls;
  /** It was reached by typing a search. */
  typed?: boolean;
}

/** Nothing for the address at which the page was loaded, until that is left. */
export const visit = (): Visit | null => history.state as Visit | null;

const isList = (route: Route): boolean => !["workload", "release"].includes(viewOf(route));

/** A filter that is changed on the way back to a list holds for that list too. */
function listBehind(from: Route, to: Route): Visit["fromList"] {
  if (isList(from)) return { route: from, scrolls: currentScrolls() };
  const list = visit()?.fromList;
  const changed = LOCATION_FILTERS.filter((key) => from[key] !== to[key]);
  if (!list || changed.length === 0) return list;
  return { route: narrowed(list.route, Object.fromEntries(changed.map((key) => [key, to[key]]))), scrolls: {} };
}

export function go(route: Route, how: "pushState" | "replaceState" = "pushState", typed = false): void {
  const panel = document.activeElement?.closest("section")?.ariaLabel;
  const from = currentRoute();
  const before = visit();
  const fromPast = how === "replaceState" ? before?.fromPast : pastOf(from) ? from : undefined;
  const fromList = isList(route) ? undefined : listBehind(from, route);
  const scrolls = before?.fromList && href(before.fromList.route) === href(route) ? before.fromList.scrolls : undefined;
  if (how === "pushState")
    history.replaceState({ ...before, leftBy: href(route), panel, scrolls: currentScrolls() } satisfies Visit, "");
  history[how]({ fromPast, fromList, scrolls, typed } satisfies Visit, "", href(route));
  dispatchEvent(new Event(MOVED));
}

/** A search is one step for Back, however many keys it took. */
export function search(route: Route, q: string): void {
  const goesOn = visit()?.typed && !visit()?.leftBy;
  go(narrowed(route, { q }), goesOn ? "replaceState" : "pushState", true);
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
