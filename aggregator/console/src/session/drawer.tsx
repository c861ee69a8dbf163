// A replica's log or terminal, below the workload.

import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";

import { sentence } from "../format";
import { Choice } from "../parts/controls";
import { Icon } from "../parts/icon";
import { StateIcon } from "../parts/state";
import { Log } from "./log";
import type { Progress, Request } from "./session";
import { Shell } from "./shell";

const TAIL = 1000;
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
}

export function Drawer({ target, onClose }: { target: Target; onClose: () => void }): JSX.Element {
  const { action, location, workload, troubled, containers } = target;
  const [progress, setProgress] = useState<Progress>({});
  const [choice, setChoice] = useState<{ replica?: string; container?: string; previous?: boolean }>({
    replica: target.replica,
  });
  const close = useRef<HTMLButtonElement>(null);
  const { picked, note, ended, failed } = progress;

  const request = useMemo((): Request => {
    const { replica, container, previous } = choice;
    const follow = previous === undefined ? !troubled : !previous;
    const logs = { type: "logs", follow, previous, tail: TAIL } as const;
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
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    close.current?.focus();
    return () => opener?.focus();
  }, []);

  const title = action === "logs" ? "Logs" : "Terminal";
  const said = ended ?? (picked ? note : "connecting…");
  return (
    <section class="drawer" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span class="faint clip">{[location, picked?.replica, picked?.version].filter(Boolean).join(" · ")}</span>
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
          <button ref={close} class="quiet" aria-label={`Close ${title.toLowerCase()}`} onClick={onClose}>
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
        {said && sentence(said)}
      </p>
    </section>
  );
}
