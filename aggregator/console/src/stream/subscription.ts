// What to subscribe to, for an address and the part of the matrix that is on screen.

import type { Api } from "../api";
import { parseTime } from "../past/time";
import { FILTERS, type Route, statesOf, viewOf } from "../route";
import type { Subscription } from "./answers";

export interface InView {
  rows: Api["ListWindow"];
  columns: Api["ListWindow"];
}

const pageOf = (text = ""): number => (/^[1-9]\d{0,6}$/.test(text) ? Number(text) - 1 : 0);

export function subscriptionFor(route: Route, inView: InView): Subscription {
  const filter = { ...Object.fromEntries(FILTERS.map((key) => [key, route[key]])), workload: route.workload };
  const page = pageOf(route.page);
  const by = route.by === "env" ? "environment" : "location";
  // A time that the aggregator cannot parse would close the stream.
  const at = parseTime(route.time);
  const views = {
    fleet: { type: "fleet", by, states: statesOf(route), drift: Boolean(route.drift), at, ...inView },
    workload: { type: "workload", focus: route.at, between: route.between, page },
    releases: { type: "releases", page },
    release: { type: "release", focus: route.at, page },
    locations: { type: "locations", page, alerts: pageOf(route.alerts) },
  } as const;
  return { filter, search: route.q, view: views[viewOf(route)] };
}
