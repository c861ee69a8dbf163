// Which rows and columns of the matrix are on screen. Only those are subscribed to, and only those are drawn.

import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import type { Api } from "../api";
import { visit } from "../route";
import type { InView } from "../stream/subscription";

export const ROW_HEIGHT = 34;
/** An environment's cell may hold two versions. */
const COLUMN_WIDTHS = { location: { least: 136, most: 240 }, environment: { least: 236, most: 380 } };
/** Beyond each edge, so that a scroll finds them already there. */
const SPARE_ROWS = 12;
const SPARE_COLUMNS = 2;
/** With those to spare, this is within what the aggregator sends. A larger window scrolls, or has wider columns. */
export const MAX_HEIGHT = 210 * ROW_HEIGHT;
const MAX_COLUMNS = 42;

/** It moves in steps, so that not every pixel of a scroll is a new subscription. */
function span(offset: number, length: number, size: number, spare: number): Api["ListWindow"] {
  const step = spare / 2;
  const start = Math.floor(offset / size / step) * step;
  const first = Math.max(0, start - spare);
  return { first, count: start - first + Math.ceil(length / size) + step + spare };
}

/** What lies above and beside the matrix in a wide window, near enough. */
const SURROUND = { top: 240, side: 680 };

/** A guess from before the matrix is laid out. It has nothing to spare, so that the first frame is quick to draw. */
export const firstInView = (): InView => ({
  rows: { first: 0, count: Math.max(10, Math.ceil((innerHeight - SURROUND.top) / ROW_HEIGHT)) },
  columns: { first: 0, count: Math.max(4, Math.ceil((innerWidth - SURROUND.side) / COLUMN_WIDTHS.location.least)) },
});

interface MatrixWindow {
  scroller: RefObject<HTMLDivElement | null>;
  nameWidth: number;
  columnWidth: number;
  isNarrow: boolean;
}

/** `listing` tells one list from another, and a new one starts at its top. */
export function useWindow(
  listing: string,
  { by, rowCount, columnCount }: Api["Grid"],
  onScroll: (inView: InView) => void,
): MatrixWindow {
  const scroller = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(innerWidth);
  const isNarrow = width < 600;
  const nameWidth = isNarrow ? 148 : 280;
  const shared = Math.floor((width - nameWidth) / Math.max(1, columnCount));
  const least = Math.max(COLUMN_WIDTHS[by].least, Math.ceil(width / MAX_COLUMNS));
  const columnWidth = Math.max(least, Math.min(COLUMN_WIDTHS[by].most, shared));

  // After Back, the list that was left may still be drawn, and too short. So it is tried again at the next size.
  const unreached = useRef<[number, number]>(undefined);
  useLayoutEffect(() => {
    if (unreached.current) scroller.current?.scrollTo(...unreached.current);
    unreached.current = undefined;
  }, [rowCount, columnCount]);
  useLayoutEffect(() => {
    const [left, top] = visit()?.scrolls?.scroller ?? [0, 0];
    scroller.current?.scrollTo(left, top);
    const isThere = scroller.current?.scrollLeft === left && scroller.current.scrollTop === top;
    unreached.current = isThere ? undefined : [left, top];
  }, [listing]);

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    let last = "";
    const measure = (): void => {
      const { scrollTop, scrollLeft, clientHeight, clientWidth } = element;
      setWidth(clientWidth);
      const inView = {
        rows: span(scrollTop, clientHeight, ROW_HEIGHT, SPARE_ROWS),
        // Columns are wider than this only when they all fit.
        columns: span(scrollLeft, clientWidth, least, SPARE_COLUMNS),
      };
      if (JSON.stringify(inView) !== last) onScroll(inView);
      last = JSON.stringify(inView);
    };
    // It also reports the first size.
    const sizes = new ResizeObserver(measure);
    sizes.observe(element);
    element.addEventListener("scroll", measure, { passive: true });
    return () => {
      sizes.disconnect();
      element.removeEventListener("scroll", measure);
    };
  }, [least, onScroll]);
  return { scroller, nameWidth, columnWidth, isNarrow };
}
