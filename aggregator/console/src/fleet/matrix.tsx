// Workloads against locations or environments. The table has the size of the whole, and holds only a window of it.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import type { Api } from "../api";
import { number } from "../format";
import { Clear } from "../parts/clear";
import { Choice, Panel } from "../parts/controls";
import { Icon } from "../parts/icon";
import { Link } from "../parts/link";
import { StateIcon } from "../parts/state";
import { go, hasFilters, href, locationFiltersOf, type Route, statesOf } from "../route";
import { reveal } from "../scrolling";
import type { InView } from "../stream/subscription";
import { Row } from "./row";
import { fitName } from "./row-name";
import { shortenToLines, widthOf } from "./shorten";
import { MAX_HEIGHT, ROW_HEIGHT, useWindow } from "./use-window";

const AXES = [
  [undefined, "Location"],
  ["env", "Environment"],
] as const;

interface Props {
  route: Route;
  grid: Api["Grid"];
  onScroll: (inView: InView) => void;
}

export const showMatrix = (): void => reveal(".matrix");

export function Matrix({ route, grid, onScroll }: Props): JSX.Element {
  const { by, rowCount, columnCount, firstRow, firstColumn, columns, rows } = grid;
  const { scroller, nameWidth, columnWidth, isNarrow } = useWindow(href(route), grid, onScroll);
  const workloads = rows.map((it) => it.workload);
  const columnNames = columns.map((it) => it.name);
  const locationFilters = useMemo(() => locationFiltersOf(route), [route]);
  const sizes = {
    "--name": `${nameWidth}px`,
    "--column": `${columnWidth}px`,
    "--row": `${ROW_HEIGHT}px`,
    "--skipped": `${firstColumn * columnWidth}px`,
    width: `${nameWidth + columnCount * columnWidth}px`,
  };
  const tools = (
    <>
      {route.state && (
        <button class="chosen-states" title="Show every state" onClick={() => go({ ...route, state: undefined })}>
          <span class="clip">{statesOf(route).join(", ")}</span>
          <Icon name="close" />
        </button>
      )}
      <button
        aria-pressed={Boolean(route.drift)}
        onClick={() => go({ ...route, drift: route.drift ? undefined : "1" })}
      >
        Only drift
      </button>
      <Choice
        label="Columns"
        options={AXES}
        value={route.by === "env" ? "env" : undefined}
        onChange={(by) => go({ ...route, by })}
      />
    </>
  );
  return (
    <Panel title="Workloads" count={rowCount} class="matrix" tools={tools}>
      <div class="scroller" ref={scroller} style={{ maxHeight: `${MAX_HEIGHT}px` }} onKeyDown={moveFocus}>
        <div
          role="table"
          class={`by-${by} ${isNarrow ? "narrow" : ""}`}
          aria-label={`Workloads by ${by}`}
          aria-rowcount={rowCount + 1}
          aria-colcount={columnCount + 1}
          style={sizes}
        >
          <div role="row" class="column-headers" aria-rowindex={1}>
            <div role="columnheader" aria-colindex={1}>
              Name
            </div>
            {columns.map((column, position) => (
              <div key={column.name} role="columnheader" aria-colindex={firstColumn + position + 2}>
                <Head column={column} by={by} others={columnNames} width={columnWidth} />
              </div>
            ))}
          </div>
          <div
            role="rowgroup"
            style={{ height: `${rowCount * ROW_HEIGHT}px`, paddingTop: `${firstRow * ROW_HEIGHT}px` }}
          >
            {rows.map((row, position) => (
              <Row
                key={row.workload + row.kind}
                {...{ row, columns, firstColumn, by, locationFilters, columnWidth }}
                name={fitName(row.workload, workloads, nameRoom(row, nameWidth, isNarrow))}
                index={firstRow + position + 2}
              />
            ))}
          </div>
        </div>
        {rowCount === 0 && (
          <NoRows route={route} unknown={grid.unknownNames ?? []} unseen={columns.some((it) => it.unseen > 0)} />
        )}
      </div>
    </Panel>
  );
}

/** What the padding, the counts and the first letters of a kind leave. */
function nameRoom({ kind, states }: Api["GridRow"], width: number, isNarrow: boolean): number {
  const counts = Object.values(states)
    .sort((a, b) => b - a)
    .slice(0, isNarrow ? 0 : 2);
  const ofCounts = counts.reduce((sum, it) => sum + 22 + widthOf(number(it), 12), 0);
  return width - (isNarrow ? 16 : 25) - ofCounts - (kind && kind !== "Deployment" && !isNarrow ? 36 : 0);
}

interface HeadProps {
  column: Api["MatrixColumn"];
  by: Api["Axis"];
  others: string[];
  width: number;
}

function Head({ column, by, others, width }: HeadProps): JSX.Element {
  const { name, locations, unseen } = column;
  const doubt = by === "location" ? "not fully seen" : `${number(unseen)} of ${number(locations)} not fully seen`;
  const line = width - 22 - (unseen > 0 ? 21 : 0) - (by === "environment" ? 32 : 0);
  return (
    <>
      <span class="column-name" title={name}>
        {shortenToLines(name, others, line, 12).map((text) => (
          <span key={text} class="clip">
            {text}
          </span>
        ))}
      </span>
      {by === "environment" && <span class="faint">{number(locations)}</span>}
      {unseen > 0 && (
        <span class="mark" role="img" aria-label={doubt} title={doubt}>
          <StateIcon state="unknown" />
        </span>
      )}
    </>
  );
}

interface NoRowsProps {
  route: Route;
  unknown: Api["UnknownName"][];
  unseen: boolean;
}

function NoRows({ route, unknown, unseen }: NoRowsProps): JSX.Element {
  const narrowed = hasFilters(route) || Boolean(route.q);
  return (
    <p class="blank">
      {narrowed
        ? "No workload fits"
        : route.time
          ? "No workload is known for that time"
          : "No workload has been reported"}
      {unseen ? `, but some locations ${route.time ? "were not" : "cannot be"} seen.` : "."}
      {unknown.map((it) => ` ${it.message}`)} <Clear route={route} />
      {route.q && !route.time && (
        <>
          {" "}
          <Link to={{ ...locationFiltersOf(route), view: "releases", q: route.q }}>
            Search the releases and their commits
          </Link>
        </>
      )}
    </p>
  );
}

/** The arrow keys go to the next link in their direction. Spare rows and columns are drawn, so there is one. */
function moveFocus(event: KeyboardEvent): void {
  const cell = (event.target as Element).closest("[aria-colindex]");
  if (!cell || !event.key.startsWith("Arrow") || event.altKey || event.metaKey) return;
  const next = (from: Element | null): Element | null =>
    (["ArrowUp", "ArrowLeft"].includes(event.key) ? from?.previousElementSibling : from?.nextElementSibling) ?? null;
  const vertical = ["ArrowUp", "ArrowDown"].includes(event.key);
  for (let at = next(vertical ? cell.parentElement : cell); at; at = next(at)) {
    const link = at.querySelector<HTMLElement>(vertical ? `[aria-colindex="${cell.ariaColIndex ?? ""}"] a` : "a");
    if (!link) continue;
    event.preventDefault();
    link.focus({ preventScroll: true });
    link.scrollIntoView({ block: "nearest", inline: "nearest" });
    return;
  }
}
