import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import type { Api } from "../api";
import { number, sentence } from "../format";
import { type Counts, StateBar, StateIcon, STATES } from "../parts/state";
import { go, type Route, statesOf } from "../route";
import type { InView } from "../stream/subscription";
import { Attention } from "./attention";
import { Changes } from "./changes";
import { Matrix, showMatrix } from "./matrix";
import { Rollouts } from "./rollouts";

interface Props {
  route: Route;
  overview: Api["LiveOverview"];
  changes?: Api["RecentChanges"] | null;
  grid: Api["Grid"];
  /** How many fire in the whole fleet. */
  alerts: number;
  onScroll: (inView: InView) => void;
}

export function Fleet({ route, overview, changes, grid, alerts, onScroll }: Props): JSX.Element {
  // Most frames change only the matrix.
  const totals = useMemo(() => <Totals route={route} counts={overview.states} />, [route, overview]);
  const attention = useMemo(() => <Attention {...{ route, overview, alerts }} />, [route, overview, alerts]);
  const recent = useMemo(() => <Changes route={route} changes={changes} />, [route, changes]);
  const rollouts = useMemo(() => <Rollouts route={route} overview={overview} />, [route, overview]);
  return (
    <>
      {totals}
      <div class="fleet stack">
        <div class="overview stack">
          {attention}
          {rollouts}
        </div>
        <Matrix route={route} grid={grid} onScroll={onScroll} />
        {recent}
      </div>
    </>
  );
}

/** Each count is also the matrix's filter for its state, and its legend. */
function Totals({ route, counts }: { route: Route; counts: Counts }): JSX.Element {
  const chosen = statesOf(route);
  const toggle = (state: string): void => {
    const states = chosen.includes(state) ? chosen.filter((other) => other !== state) : [...chosen, state];
    go({ ...route, state: states.join(",") });
    if (states.includes(state)) showMatrix();
  };
  return (
    <section class="panel totals" aria-label="Records by state">
      <div>
        {STATES.map((state) => (
          <button
            key={state}
            class={`is-${state} ${counts[state] ? "" : "none"}`}
            aria-pressed={chosen.includes(state)}
            onClick={() => toggle(state)}
          >
            <strong>{number(counts[state] ?? 0)}</strong>{" "}
            <span>
              <StateIcon state={state} />
              {sentence(state)}
            </span>
          </button>
        ))}
      </div>
      <StateBar counts={counts} />
    </section>
  );
}
