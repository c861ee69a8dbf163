import type { JSX, RefObject } from "preact";
import { useEffect, useRef } from "preact/hooks";

import type { SessionProps } from "./log";
import { Session } from "./session";

export function Shell({
  location,
  request,
  onProgress,
  exit,
}: SessionProps & { exit: RefObject<HTMLElement | null> }): JSX.Element {
  const screen = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const done = new AbortController();
    const start = async (): Promise<void> => {
      // It is most of the console's code, and few visits need it.
      const { openTerminal } = await import("./terminal");
      if (done.signal.aborted || !screen.current) return;
      const terminal = openTerminal(screen.current, {
        onInput: (bytes) => session.write(bytes),
        onResize: (columns, rows) => session.resize(columns, rows),
        onLeave: () => exit.current?.focus(),
      });
      const session = new Session(location, request, {
        onData: terminal.write,
        onProgress: (progress) => {
          session.resize(...terminal.size());
          onProgress(progress);
        },
      });
      done.signal.onabort = () => {
        session.close();
        terminal.close();
      };
    };
    start().catch(() => onProgress({ ended: "the terminal could not be loaded; reload the page", failed: true }));
    return () => done.abort();
  }, [location, request, onProgress, exit]);
  return <div ref={screen} class="screen" />;
}
