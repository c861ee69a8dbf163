// The history as a timeline with a row for each location, and the same in words below it.

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import type { Api } from "../api";
import { duration, moment, number, isLong } from "../format";
import { useLostAt, useNow } from "../parts/age";
import { Choice, Panel } from "../parts/controls";
import { known, StateIcon } from "../parts/state";
import { HistoryEntry } from "./history-entry";
import { stateSpans } from "./state-spans";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const ZOOMS = [
  [10 * MINUTE, "10m"],
  [HOUR, "1h"],
  [24 * HOUR, "24h"],
  [Infinity, "All"],
] as const;
/** Each scale divides into four round steps. The timeline moves between them in jumps, so that the rows keep still. */
const SCALES = [1, 2, 4, 8, 20, 40, 60, 120, 240, 480, 720, 1440, 2880, 5760, 11_520, 23_040, 46_080].map(
  (it) => it * MINUTE,
);
const FIRST_EVENTS = 8;

export function History({
  locations,
  history,
}: {
  locations: Api["WorkloadLocation"][];
  history?: Api["History"] | null;
}): JSX.Element | null {
  const [zoom, setZoom] = useState<number>(Infinity);
  const [all, setAll] = useState(false);
  const items = history?.items ?? [];
  // A name without a kind can mean several.
  const kinds = new Set(items.flatMap((it) => it.workloadKind ?? []));
  const statuses = new Map(locations.map(({ record }) => [record?.workloadKind, record?.status]));
  if (locations.length + items.length === 0) return null;
  return (
    <Panel
      title="History"
      class="history"
      tools={<Choice label="Period" options={ZOOMS} value={zoom} onChange={setZoom} />}
    >
      {items.length === 0 ? (
        <p class="blank">{history ? "No transition is stored." : "The history cannot be read just now."}</p>
      ) : (
        <Timeline locations={locations} items={items} zoom={zoom} />
      )}
      <ol class="events">
        {items.slice(0, all ? undefined : FIRST_EVENTS).map((it, position) => (
          <HistoryEntry
            key={items.length - position}
            transition={it}
            status={statuses.get(it.workloadKind ?? undefined)}
            withKind={kinds.size > 1}
          />
        ))}
      </ol>
      {items.length > FIRST_EVENTS && !all && (
        <button class="more" onClick={() => setAll(true)}>
          Show {number(items.length - FIRST_EVENTS)} earlier
        </button>
      )}
      {history?.next && all && (
        <p class="more">
          <code>adsum history</code> goes further back.
        </p>
      )}
    </Panel>
  );
}

function Timeline({
  locations,
  items,
  zoom,
}: {
  locations: Api["WorkloadLocation"][];
  items: Api["Transition"][];
  zoom: number;
}): JSX.Element {
  const now = useNow();
  const lostAt = useLostAt();
  const whole = now - Math.min(...items.map((it) => Date.parse(it.time)));
  const length = zoom === Infinity ? (SCALES.find((it) => it >= whole) ?? whole) : zoom;
  const percent = (time: number): number => 100 * Math.max(0, 1 - (now - time) / length);
  const byName = locations.toSorted((a, b) => a.location.localeCompare(b.location));
  return (
    <div
      class={`timeline ${byName.some((it) => isLong(it.location)) ? "long-names" : ""}`}
      role="img"
      aria-label="A timeline of the transitions that are listed below"
    >
      {byName.map((located) => (
        <div key={located.location} class="timeline-row">
          <span>{located.location}</span>
          <div>
            {stateSpans(located, items, now, lostAt)
              .filter((it) => percent(it.to) > 0)
              .map(({ from, to, state, word, version }, position) => (
                <span
                  key={position}
                  class={`state-span is-${known(state)}`}
                  style={{ right: `${100 - percent(to)}%`, width: `${percent(to) - percent(from)}%` }}
                  title={`${version} ${word} for ${duration(to - from)}, from ${moment(new Date(from).toISOString())}`}
                >
                  <StateIcon state={state} />
                  <span>{state === "unknown" ? "not seen" : version}</span>
                </span>
              ))}
          </div>
        </div>
      ))}
      <div class="timeline-row scale">
        <span />
        <div>
          <span>{duration(length)} ago</span>
          <span>{duration(length / 2)}</span>
          <span>now</span>
        </div>
      </div>
    </div>
  );
}
