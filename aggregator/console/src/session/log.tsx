// A log as plain text, which can be selected, searched and read aloud.

import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { type Progress, type Request, Session } from "./session";

export const KEPT_LINES = 2000;
const KEPT_CHARACTERS = 400_000;
const DRAW_EVERY_MS = 200;
/** Colours and cursor moves, and any other control character but tab and newline. */
const CONTROLS = /\p{Cc}(?<![\t\n])(?:\[[0-9;?]*[A-Za-z])?/gu;

export interface SessionProps {
  location: string;
  request: Request;
  onProgress: (progress: Progress) => void;
}

/** How much of its start must go. */
function excess(text: string): number {
  let end = text.length;
  for (let lines = 0; lines < KEPT_LINES && end >= 0; lines++) end = end === 0 ? -1 : text.lastIndexOf("\n", end - 1);
  return Math.max(end + 1, text.length - KEPT_CHARACTERS);
}

export function Log({ location, request, onProgress }: SessionProps): JSX.Element {
  const screen = useRef<HTMLPreElement>(null);
  useEffect(() => {
    const element = screen.current;
    if (!element) return;
    // One node that is edited and never replaced, so that a selection survives.
    const shown = new Text();
    element.replaceChildren(shown);
    element.classList.remove("truncated");
    const decoder = new TextDecoder();
    let pending = "";
    const onData = (bytes: Uint8Array): void => {
      pending += decoder.decode(bytes, { stream: true });
      if (pending.length > 4 * KEPT_CHARACTERS) pending = pending.slice(-2 * KEPT_CHARACTERS);
    };
    const session = new Session(location, request, { onData, onProgress });
    const timer = setInterval(() => {
      if (!pending) return;
      const following = element.scrollHeight - element.scrollTop - element.clientHeight < 40;
      shown.appendData(pending.replace(CONTROLS, ""));
      pending = "";
      const dropped = excess(shown.data);
      shown.deleteData(0, dropped);
      if (dropped > 0) element.classList.add("truncated");
      if (following) element.scrollTop = element.scrollHeight;
    }, DRAW_EVERY_MS);
    return () => {
      clearInterval(timer);
      session.close();
    };
  }, [location, request, onProgress]);
  return <pre ref={screen} class="screen" tabIndex={0} role="log" aria-label="Log lines" aria-live="off" />;
}
