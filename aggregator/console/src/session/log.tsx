// A log as plain text, which can be selected, searched and read aloud.

import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { LogText } from "./log-text";
import { Session, type SessionProgress, type SessionRequest } from "./session";

export const KEPT_LINES = 2000;
const KEPT_CHARACTERS = 400_000;
const DRAW_EVERY_MS = 200;
/** A log is not called empty while its first lines may be on their way. */
const FIRST_LINES_MS = 500;

export interface SessionProps {
  location: string;
  request: SessionRequest;
  onProgress: (progress: SessionProgress) => void;
}

/** How much of its start must go. */
function excess(text: string): number {
  let end = text.length;
  for (let lines = 0; lines < KEPT_LINES && end >= 0; lines++) end = end === 0 ? -1 : text.lastIndexOf("\n", end - 1);
  return Math.max(end + 1, text.length - KEPT_CHARACTERS);
}

function append(screen: HTMLElement, shown: Text, text: string): void {
  const following = screen.scrollHeight - screen.scrollTop - screen.clientHeight < 40;
  shown.appendData(text);
  const dropped = excess(shown.data);
  shown.deleteData(0, dropped);
  if (dropped > 0) screen.classList.add("truncated");
  if (following) screen.scrollTop = screen.scrollHeight;
}

export function Log({
  location,
  request,
  progress,
  onProgress,
}: SessionProps & { progress: SessionProgress }): JSX.Element {
  const screen = useRef<HTMLPreElement>(null);
  const lines = useRef<HTMLSpanElement>(null);
  const [isBlank, setIsBlank] = useState(false);
  useEffect(() => {
    const element = screen.current;
    if (!element) return;
    // One node that is edited and never replaced, so that a selection survives.
    const shown = new Text();
    lines.current?.replaceChildren(shown);
    element.classList.remove("truncated");
    setIsBlank(false);
    const decoder = new TextDecoder();
    const text = new LogText();
    let pending = "";
    let startedAt: number | undefined;
    const onData = (bytes: Uint8Array): void => {
      pending += decoder.decode(bytes, { stream: true });
      if (pending.length > 4 * KEPT_CHARACTERS) pending = pending.slice(-2 * KEPT_CHARACTERS);
    };
    const session = new Session(location, request, {
      onData,
      onProgress: (progress) => {
        startedAt ??= performance.now();
        onProgress(progress);
      },
    });
    const timer = setInterval(() => {
      if (pending) append(element, shown, text.next(pending));
      pending = "";
      setIsBlank(startedAt !== undefined && performance.now() - startedAt > FIRST_LINES_MS && !/\S/.test(shown.data));
    }, DRAW_EVERY_MS);
    return () => {
      clearInterval(timer);
      session.close();
    };
  }, [location, request, onProgress]);
  const { picked, ended, failed } = progress;
  return (
    <pre ref={screen} class="screen" tabIndex={0} role="log" aria-label="Log lines" aria-live="off">
      {isBlank && picked && !failed && (
        <span class="remark">{ended ? "This log is empty." : "Nothing has been logged yet."}</span>
      )}
      <span ref={lines} />
    </pre>
  );
}
