// A replica's log or terminal.

import type { JSX, RefObject } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";

import { joined, sentence } from "../format";
import { Choice } from "../parts/controls";
import { Icon } from "../parts/icon";
import { StateIcon } from "../parts/state";
import { withCode } from "../parts/with-code";
import { KEPT_LINES, Log } from "./log";
import type { Progress, Request } from "./session";
import { Shell } from "./shell";

const RUNS = [
  [false, "This run"],
  [true, "Run before"],
] as const;

export interface Target {
  action: "logs" | "exec";
  location: string;
  workload: string;
  replica?: string;
  /** Its log is then that of the run that crashed, if one did. */
  troubled: boolean;
  containers: string[];
  /** It gets the focus back. */
  opener: HTMLElement;
}

interface Props {
  target: Target;
  /** Kept true while the session is open. */
  isLive?: RefObject<boolean>;
  onClose: () => void;
}

export function Drawer({ target, isLive, onClose }: Props): JSX.Element {
  const { action, location, workload, troubled } = target;
  const [progress, setProgress] = useState<Progress>({});
  const [choice, setChoice] = useState<{ replica?: string; container?: string; previous?: boolean }>({
    replica: target.replica,
  });
  const close = useRef<HTMLButtonElement>(null);
  const { picked, note, ended, failed } = progress;

  const request = useMemo((): Request => {
    const { replica, container, previous } = choice;
    const follow = previous === undefined ? !troubled : !previous;
    const logs = { type: "logs", follow, previous, tail: KEPT_LINES } as const;
    return {
      workload,
      replica,
      container,
      action: action === "logs" ? logs : { type: "exec", stdin: true, tty: true },
    };
  }, [action, workload, troubled, choice]);
  const choose = (change: typeof choice): void => {
    setChoice({ ...choice, replica: picked?.replica ?? choice.replica, ...change });
    setProgress({});
  };
  useEffect(() => close.current?.focus(), []);
  useEffect(() => {
    if (!isLive) return;
    isLive.current = Boolean(picked) && !ended;
    return () => void (isLive.current = false);
  }, [isLive, picked, ended]);

  // An init container, or one that only an earlier version has, is not among those offered.
  const containers = [...new Set([...target.containers, ...(picked?.container ? [picked.container] : [])])];
  const subject = joined([location, picked?.replica ?? workload, picked?.container, picked?.version]);
  const closeOnEscape = (event: KeyboardEvent): void => {
    if (action === "logs" && event.key === "Escape") onClose();
  };
  const title = action === "logs" ? "Logs" : "Terminal";
  const message = ended ?? (picked ? note : "connecting…");
  return (
    <section class="panel drawer" aria-label={title} onKeyDown={closeOnEscape}>
      <header>
        <h2>{title}</h2>
        <span class="faint clip" title={subject}>
          {subject}
        </span>
        <span class="tools">
          {containers.length > 1 && (
            <select
              aria-label="Container"
              value={picked?.container ?? choice.container}
              onChange={(event) => choose({ container: event.currentTarget.value })}
            >
              {containers.map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          )}
          {action === "logs" ? (
            <Choice
              label="Run"
              options={RUNS}
              value={picked?.previous ?? choice.previous ?? false}
              onChange={(previous) => choose({ previous })}
            />
          ) : (
            <span class="faint hint">Shift+Esc leaves it</span>
          )}
          {ended && <button onClick={() => choose({ replica: target.replica })}>Reconnect</button>}
          <button ref={close} class="icon-button" aria-label={`Close ${title.toLowerCase()}`} onClick={onClose}>
            <Icon name="close" />
          </button>
        </span>
      </header>
      {action === "logs" ? (
        <Log location={location} request={request} onProgress={setProgress} />
      ) : (
        <Shell location={location} request={request} onProgress={setProgress} exit={close} />
      )}
      <p class="outcome" role="status">
        {failed && <StateIcon state="failed" />}
        {message && withCode(sentence(message))}
      </p>
    </section>
  );
}
