// The view that the address asks for, as far as the stream has brought it.

import type { JSX } from "preact";
import { useEffect } from "preact/hooks";

import type { Api } from "../api";
import { Fleet } from "../fleet/fleet";
import { Locations } from "../locations/locations";
import { AsOf } from "../parts/age";
import { parseTime } from "../past/time";
import { Release } from "../releases/release";
import { Releases } from "../releases/releases";
import { pastOf, type Route, visit } from "../route";
import { restoreScrolls } from "../scrolling";
import type { Live } from "../stream/connection";
import type { InView } from "../stream/subscription";
import { Workload } from "../workload/workload";
import { Refusal } from "./refusal";

interface Props {
  route: Route;
  live: Live;
  frame?: Api["LiveFrame"];
  onScroll: (inView: InView) => void;
}

/** A change of view takes away the link that had the focus. Going back finds that link again. */
function restoreFocus(): void {
  const current = visit();
  if (!current || document.activeElement !== document.body) return;
  const panel = CSS.escape(current.panel ?? "");
  const href = CSS.escape(current.leftBy ?? "");
  const link = document.querySelector<HTMLElement>(`section[aria-label="${panel}"] a[href="${href}"]`);
  (link ?? document.querySelector("h1"))?.focus({ preventScroll: true });
}

export function Content({ route, live, frame, onScroll }: Props): JSX.Element {
  const { refused, overview, changes, grid, locations, releases, release, workload, why, diff, history } = frame ?? {};
  const hasCome = Boolean(frame);
  useEffect(() => {
    if (hasCome) restoreFocus();
  }, [hasCome]);
  useEffect(() => {
    if (hasCome) restoreScrolls(visit()?.scrolls ?? {});
  }, [hasCome, route]);

  const past = pastOf(route);
  if (past && !parseTime(past)) {
    const message = `the time in the address, "${past}", is not an RFC 3339 time such as 2026-01-02T03:00:00Z`;
    return <Refusal route={route} message={message} />;
  }
  if (refused) return <Refusal route={route} message={refused.message} />;
  if (overview && grid) {
    return (
      <AsOf time={parseTime(past)}>
        <Fleet {...{ route, overview, changes, grid, onScroll }} alerts={past ? 0 : (live.roster?.alerts ?? 0)} />
      </AsOf>
    );
  }
  if (locations) return <Locations route={route} page={locations} />;
  if (releases) return <Releases route={route} page={releases} />;
  if (release) return <Release route={route} page={release} />;
  if (workload && why)
    return (
      <Workload
        {...{ route, why, diff, history }}
        found={workload}
        token={live.token}
        environments={live.roster?.environments ?? []}
      />
    );
  return <p class="blank waiting">{live.status === "lost" ? "Nothing can be shown until it is back." : "Loading…"}</p>;
}
