// A log as plain text, which can be selected, searched and read aloud.

import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { type Progress, type Request, Session } from "./session";

const KEPT_CHARACTERS = 400_000;
const DRAW_EVERY_MS = 100;
/** Colours and cursor moves, and any other control character but tab and newline. */
const CONTROLS = /\p{Cc}(?<![\t\n])(?:\[[0-9;?]*[A-Za-z])?/gu;

export interface SessionProps {
  location: string;
  request: Request;
  onProgress: (progress: Progress) => void;
}

export function Log({ location, request, onProgress }: SessionProps): JSX.Element {
  const screen = useRef<HTMLPreElement>(null);
  useEffect(() => {
    const element = screen.current;
    if (!element) return;
    element.replaceChildren();
    const decoder = new TextDecoder();
    let pending = "";
    let kept = 0;
    const session = new Session(location, request, {
      onData: (bytes) => (pending = (pending + decoder.decode(bytes, { stream: true })).slice(-KEPT_CHARACTERS)),
      onProgress,
    });
    // Text is added and never replaced, so that a selection survives.
    const timer = setInterval(() => {
      if (!pending) return;
      const following = element.scrollHeight - element.scrollTop - element.clientHeight < 40;
      const text = pending.replace(CONTROLS, "");
      element.append(text);
      [pending, kept] = ["", kept + text.length];
      for (let oldest = element.firstChild; oldest && kept > KEPT_CHARACTERS; oldest = element.firstChild) {
        kept -= oldest.textContent?.length ?? 0;
        oldest.remove();
      }
      if (following) element.scrollTop = element.scrollHeight;
    }, DRAW_EVERY_MS);
    return () => {
      clearInterval(timer);
      session.close();
    };
  }, [location, request, onProgress]);
  return <pre ref={screen} class="screen" tabIndex={0} role="log" aria-label="Log lines" aria-live="off" />;
}
