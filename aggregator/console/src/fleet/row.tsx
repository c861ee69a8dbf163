import { Component, type JSX } from "preact";

import type { Api } from "../api";
import { count, number } from "../format";
import { Age } from "../parts/age";
import { Icon } from "../parts/icon";
import { Link } from "../parts/link";
import { inWords, known, type Progress, StateCounts, StateIcon, STATES, stateWord, total } from "../parts/state";
import { Kind } from "../parts/workload-name";
import type { Route } from "../route";
import { type FittedName, RowName } from "./row-name";
import { shorten } from "./shorten";

const NO_ENVIRONMENT = "(none)";
const DRIFT = {
  behind: ["behind", "behind its environment"],
  ahead: ["ahead", "ahead of its environment"],
  digest: ["differs", "its tag has another digest elsewhere"],
  edited: ["edited", "its template was edited, and its version kept its label"],
  other: ["differs", "drifted"],
} as const;

interface Props {
  row: Api["GridRow"];
  name: FittedName;
  index: number;
  columnWidth: number;
  columns: Api["MatrixColumn"][];
  firstColumn: number;
  by: Api["Axis"];
  locationFilters: Route;
}

/** A frame brings the whole window, of which few rows have changed. */
export class Row extends Component<Props> {
  override shouldComponentUpdate(next: Props): boolean {
    return JSON.stringify(next) !== JSON.stringify(this.props);
  }

  override render({
    row,
    name: fitted,
    index,
    columnWidth,
    columns,
    firstColumn,
    by,
    locationFilters,
  }: Props): JSX.Element {
    const { workload, kind, states, progress, drift = [] } = row;
    // A column may be called anything, `constructor` included.
    const cells = new Map(Object.entries(row.cells));
    const groups = new Map(Object.entries(row.groups ?? {}));
    const unseen = new Map(Object.entries(row.unseen ?? {}));
    const versions = [
      ...[...cells.values()].map((it) => it.displayName ?? it.version),
      ...[...groups.values()].flat().map((it) => it.version),
    ];
    const within = (name: string): Route =>
      by === "location" ? { at: name } : { env: name === NO_ENVIRONMENT ? undefined : name };
    return (
      <div role="row" aria-rowindex={index}>
        <div role="rowheader" aria-colindex={1}>
          <Link to={{ ...locationFilters, workload }} title={[`${workload} ${kind}`, ...drift].join("\n")}>
            <RowName {...fitted} />
            <Kind of={kind} />
            <StateCounts counts={states} progress={progress} most={2} />
          </Link>
        </div>
        {columns.map(({ name }, position) => {
          const cell = cells.get(name);
          const mixed = groups.get(name);
          const shared = {
            progress,
            versions,
            width: columnWidth,
            unseen: unseen.get(name) ?? 0,
            to: { ...locationFilters, workload, ...within(name) },
          };
          return (
            <div key={name} role="cell" aria-colindex={firstColumn + position + 2}>
              {mixed ? <Groups groups={mixed} {...shared} /> : cell && <Cell cell={cell} {...shared} />}
              {!cell && unseen.has(name) && (
                <span class="not-seen" title="It was not reported here, but this cannot be seen">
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

interface Shared {
  unseen: number;
  to: Route;
  progress: Progress;
  /** Those of the whole row, from which a long one must be told. */
  versions: string[];
  width: number;
}

/** An environment whose locations differ. The worst of them is drawn, and the most common of the rest. */
function Groups({
  groups,
  unseen,
  to,
  progress,
  versions,
  width,
}: Shared & { groups: Api["MatrixGroup"][] }): JSX.Element {
  const rest = groups.slice(1).toSorted((a, b) => b.count - a.count);
  const drawn = [...groups.slice(0, 1), ...rest.slice(0, 1)];
  const hidden = rest.slice(1);
  const words = (it: Api["MatrixGroup"]): string =>
    `${number(it.count)} ${stateWord(it.state, progress?.[it.state])} ${it.version}`.trim();
  const worst = STATES.find((state) => hidden.some((it) => known(it.state) === state));
  return (
    <>
      {drawn.map((it, position) => (
        <Cell
          key={it.state + it.version}
          cell={{ ...it, states: { [it.state]: it.count } }}
          unseen={position === 0 ? unseen : 0}
          {...{ to, progress, versions }}
          width={(width - (worst ? 44 : 0)) / 2}
          isPart
        />
      ))}
      {worst && (
        <Link class={`cell rest is-${worst}`} to={to} tabIndex={-1} title={hidden.map(words).join("; ")}>
          <StateIcon state={worst} label={worst} />+{number(hidden.reduce((sum, it) => sum + it.count, 0))}
        </Link>
      )}
    </>
  );
}

interface CellProps extends Shared {
  cell: Api["MatrixCell"];
  /** The cell stands for some of an environment's locations. */
  isPart?: boolean;
}

function Cell({ cell, unseen, to, progress, versions, width, isPart }: CellProps): JSX.Element {
  const { others = [], states = {}, drift = [], confirmedAt } = cell;
  const version = cell.displayName ?? cell.version;
  const state = known(cell.state);
  const word = stateWord(state, progress?.[state]);
  const words = [
    inWords(states, progress) || word,
    version && `${state === "unknown" ? "last seen at" : "version"} ${version}`,
    others.length > 0 && `also ${others.join(", ")}`,
    unseen > 0 && `${count(unseen, "more location")} cannot be seen`,
    ...drift.map((kind) => DRIFT[kind][1]),
  ];
  const title = words.filter(Boolean).join("; ");
  const all = total(states);
  let note: JSX.Element | string = !version || ["ready", "deploying", "missing"].includes(word) ? "" : word;
  if (state === "unknown" && confirmedAt) note = <Age of={confirmedAt} suffix=" old" />;
  return (
    <Link class={`cell is-${state} ${isPart ? "part" : ""}`} to={to} tabIndex={-1} title={title}>
      <StateIcon state={state} label={word} />
      <span class="cell-text">
        <span class="clip">{shorten(version || word, versions, width - (isPart ? 32 : 39), 12)}</span>
        {(all > 1 || isPart) && <span class="count"> ×{number(all)} </span>}
        {drift.map((kind) => (
          <Icon key={kind} name={DRIFT[kind][0]} />
        ))}
        {unseen > 0 && <StateIcon state="unknown" />}
        {note && <span class="note clip">{note}</span>}
      </span>
    </Link>
  );
}
