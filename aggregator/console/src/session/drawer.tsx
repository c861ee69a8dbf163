// A replica's log or terminal.

import type { JSX } from "preact";
import { useCallback, useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import type { Api } from "../api";
import { joined, sentence } from "../format";
import { Choice } from "../parts/controls";
import { Icon } from "../parts/icon";
import { StateIcon } from "../parts/state";
import { withCode } from "../parts/with-code";
import { mayEndShell, setShellLive } from "./live-shell";
import { KEPT_LINES, Log } from "./log";
import type { SessionProgress, SessionRequest } from "./session";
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
  /** Those that the record lists, which are offered until a replica has told its own. */
  containers: string[];
  /** It gets the focus back. */
  opener: HTMLElement;
}

export function Drawer({ target, onClose }: { target: Target; onClose: () => void }): JSX.Element {
  const { action, location, workload } = target;
  const [progress, setProgress] = useState<SessionProgress>({});
  // It outlasts its session, so that the menus stay while the next one starts, and if that is refused.
  const [lastPicked, setLastPicked] = useState<Api["ChosenReplica"]>();
  const [choice, setChoice] = useState<{ replica?: string; container?: string; previous?: boolean }>({
    replica: target.replica,
  });
  const close = useRef<HTMLButtonElement>(null);
  const { picked, note, ended, failed } = progress;

  const request = useMemo((): SessionRequest => {
    const { replica, container, previous } = choice;
    const logs = { type: "logs", follow: !previous, previous, preferCrashed: true, tail: KEPT_LINES } as const;
    return {
      workload,
      replica,
      container,
      action: action === "logs" ? logs : { type: "exec", stdin: true, tty: true },
    };
  }, [action, workload, choice]);
  const onProgress = useCallback((progress: SessionProgress): void => {
    setProgress(progress);
    if (progress.picked) setLastPicked(progress.picked);
  }, []);
  const choose = (next: typeof choice): void => {
    setChoice({ replica: picked?.replica ?? choice.replica, ...next });
    setProgress({});
  };
  const chooseContainer = (container: string): void => {
    if (action === "logs" || mayEndShell(`start one in ${container}`)) choose({ container });
  };
  const reconnect = (): void => {
    // Its button is about to go, and the keys must still reach the drawer.
    close.current?.focus();
    // A shell goes back to its replica, unless that was just refused. A log goes to whichever now tells the most.
    choose({ ...choice, replica: action === "exec" && picked ? picked.replica : target.replica });
  };
  useEffect(() => close.current?.focus(), []);
  const isLiveShell = action === "exec" && Boolean(picked) && !ended;
  useLayoutEffect(() => {
    if (!isLiveShell) return;
    setShellLive(true);
    return () => setShellLive(false);
  }, [isLiveShell]);

  const container = picked?.container ?? choice.container;
  const hasTwoRuns = lastPicked?.restarted && lastPicked.container === container;
  const subject = joined([location, picked?.replica ?? choice.replica ?? workload, container, picked?.version]);
  const closeOnEscape = (event: KeyboardEvent): void => {
    if (action === "logs" && event.key === "Escape") onClose();
  };
  const title = action === "logs" ? "Logs" : "Terminal";
  const message = joined((picked ? [ended, note] : [ended ?? "connecting…"]).map((it) => it && sentence(it)));
  return (
    <section class="panel drawer" aria-label={title} tabIndex={-1} onKeyDown={closeOnEscape}>
      <header>
        <h2>{title}</h2>
        <span class="faint clip" title={subject}>
          {subject}
        </span>
        <span class="tools">
          <ContainerMenu
            containers={lastPicked?.containers ?? target.containers}
            initContainers={lastPicked?.initContainers ?? []}
            value={container}
            onChange={chooseContainer}
          />
          {action === "logs" && hasTwoRuns && (
            <Choice
              label="Run"
              options={RUNS}
              value={picked ? Boolean(picked.previous) : Boolean(choice.previous)}
              onChange={(previous) => choose({ container, previous })}
            />
          )}
          {action === "exec" && <span class="faint hint">Shift+Esc leaves it</span>}
          {ended && <button onClick={reconnect}>Reconnect</button>}
        </span>
        <button ref={close} class="icon-button" aria-label={`Close ${title.toLowerCase()}`} onClick={onClose}>
          <Icon name="close" />
        </button>
      </header>
      {action === "logs" ? (
        <Log {...{ location, request, progress, onProgress }} />
      ) : (
        <Shell {...{ location, request, onProgress }} exit={close} />
      )}
      <p class="outcome" role="status">
        {failed && <StateIcon state="failed" />}
        {message && withCode(message)}
      </p>
    </section>
  );
}

interface MenuProps {
  containers: string[];
  initContainers: string[];
  value?: string;
  onChange: (container: string) => void;
}

function ContainerMenu({ containers, initContainers, value = "", onChange }: MenuProps): JSX.Element | null {
  const names = [...new Set([...containers, ...initContainers, ...(value ? [value] : [])])];
  if (names.length < 2) return null;
  const ask = ({ currentTarget: menu }: { currentTarget: HTMLSelectElement }): void => {
    const asked = menu.value;
    // It shows what is open, and the change may be declined.
    menu.value = value;
    onChange(asked);
  };
  return (
    <select aria-label="Container" value={value} onChange={ask}>
      {!value && (
        <option value="" disabled>
          Container
        </option>
      )}
      {names.map((name) => (
        <option key={name} value={name}>
          {initContainers.includes(name) ? `${name} (init)` : name}
        </option>
      ))}
    </select>
  );
}
