import { Component, type JSX } from "preact";

import type { Api } from "../api";
import { count, number } from "../format";
import { Age } from "../parts/age";
import { Icon } from "../parts/icon";
import { Link, WorkloadName } from "../parts/link";
import { inWords, known, StateCounts, StateIcon, total } from "../parts/state";
import type { Route } from "../route";

const NO_ENVIRONMENT = "(none)";
const DRIFT = {
  behind: ["behind", "behind its environment"],
  ahead: ["ahead", "ahead of its environment"],
  digest: ["differs", "its tag has another digest elsewhere"],
  other: ["differs", "drifted"],
} as const;

interface Props {
  row: Api["GridRow"];
  index: number;
  columns: Api["MatrixColumn"][];
  firstColumn: number;
  by: Api["Axis"];
  places: Route;
}

/** A frame brings the whole window, of which few rows have changed. */
export class Row extends Component<Props> {
  override shouldComponentUpdate(next: Props): boolean {
    return JSON.stringify(next) !== JSON.stringify(this.props);
  }

  override render({ row, index, columns, firstColumn, by, places }: Props): JSX.Element {
    const { workload, kind, states, drift = [] } = row;
    // A column may be called anything, `constructor` included.
    const cells = new Map(Object.entries(row.cells));
    const unseen = new Map(Object.entries(row.unseen ?? {}));
    const within = (name: string): Route =>
      by === "location" ? { at: name } : { env: name === NO_ENVIRONMENT ? undefined : name };
    return (
      <div role="row" aria-rowindex={index}>
        <div role="rowheader" aria-colindex={1}>
          <Link to={{ ...places, workload }} title={[`${workload} ${kind}`, ...drift].join("\n")}>
            <WorkloadName workload={workload} />
            {kind && kind !== "Deployment" && <span class="kind">{kind}</span>}
            <StateCounts counts={states} most={2} />
          </Link>
        </div>
        {columns.map(({ name }, position) => {
          const cell = cells.get(name);
          return (
            <div key={name} role="cell" aria-colindex={firstColumn + position + 2}>
              {cell && (
                <Cell cell={cell} unseen={unseen.get(name) ?? 0} to={{ ...places, workload, ...within(name) }} />
              )}
              {!cell && unseen.has(name) && (
                <span class="maybe" title="It was not reported here, but this cannot be seen">
                  not seen
                </span>
              )}
            </div>
          );
        })}
      </div>
    );
  }
}

function Cell({ cell, unseen, to }: { cell: Api["MatrixCell"]; unseen: number; to: Route }): JSX.Element {
  const { version, others = [], states = {}, drift = [], confirmedAt } = cell;
  const state = known(cell.state);
  const words = [
    inWords(states) || state,
    version && `${state === "unknown" ? "last seen at" : "version"} ${version}`,
    others.length > 0 && `also ${others.join(", ")}`,
    unseen > 0 && `${count(unseen, "more location")} cannot be seen`,
    ...drift.map((kind) => DRIFT[kind][1]),
  ];
  const title = words.filter(Boolean).join("; ");
  const all = total(states);
  let note: JSX.Element | string = ["ready", "deploying", "missing"].includes(state) ? "" : state;
  if (state === "unknown" && confirmedAt) note = <Age of={confirmedAt} suffix=" old" />;
  else if (all > 1)
    note = state === "ready" ? `×${number(all)}` : `${number(states[state] ?? 0)} of ${number(all)} ${state}`;
  return (
    <Link class={`cell is-${state}`} to={to} tabIndex={-1} title={title}>
      <StateIcon state={state} label={state} />
      <span class="clip">{version || state}</span>
      {drift.map((kind) => (
        <Icon key={kind} name={DRIFT[kind][0]} />
      ))}
      {unseen > 0 && <StateIcon state="unknown" />}
      {note && <span class="note">{note}</span>}
    </Link>
  );
}
