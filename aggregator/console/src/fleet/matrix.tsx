// Workloads against locations or environments. The table has the size of the whole, and holds only a window of it.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import type { Api } from "../api";
import { number } from "../format";
import { Choice, Panel } from "../parts/controls";
import { Link } from "../parts/link";
import { StateIcon } from "../parts/state";
import { go, href, locationFiltersOf, type Route } from "../route";
import type { InView } from "../stream/subscription";
import { Row } from "./row";
import { ROW_HEIGHT, useWindow } from "./use-window";

const AXES = [
  [undefined, "Location"],
  ["env", "Environment"],
] as const;

interface Props {
  route: Route;
  grid: Api["Grid"];
  onScroll: (inView: InView) => void;
}

export function Matrix({ route, grid, onScroll }: Props): JSX.Element {
  const { by, rowCount, columnCount, firstRow, firstColumn, columns, rows } = grid;
  const { scroller, nameWidth, columnWidth } = useWindow(href(route), by, columnCount, onScroll);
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
      <div class="scroller" ref={scroller} onKeyDown={moveFocus}>
        <div
          role="table"
          class={`by-${by}`}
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
                <Head column={column} by={by} />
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
                {...{ row, columns, firstColumn, by, locationFilters }}
                index={firstRow + position + 2}
              />
            ))}
          </div>
        </div>
        {rowCount === 0 && <NoRows route={route} unseen={columns.some((it) => it.unseen > 0)} />}
      </div>
    </Panel>
  );
}

function Head({ column, by }: { column: Api["MatrixColumn"]; by: Api["Axis"] }): JSX.Element {
  const { name, locations, unseen } = column;
  const doubt = by === "location" ? "not fully seen" : `${number(unseen)} of ${number(locations)} not fully seen`;
  return (
    <>
      <span class="clip" title={name}>
        {name}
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

function NoRows({ route, unseen }: { route: Route; unseen: boolean }): JSX.Element {
  const narrowed = href({ ...route, by: undefined, time: undefined }) !== href({});
  return (
    <p class="blank">
      {narrowed
        ? "No workload fits"
        : route.time
          ? "No workload is known for that time"
          : "No workload has been reported"}
      {unseen ? `, but some locations ${route.time ? "were not" : "cannot be"} seen.` : "."}{" "}
      {narrowed && <Link to={{ by: route.by, time: route.time }}>Clear the filters</Link>}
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
