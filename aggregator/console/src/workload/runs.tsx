// The runs of a CronJob, a Job, or pods that run to completion.

import type { JSX } from "preact";

import type { Api } from "../api";
import { count, duration, joined } from "../format";
import { Age } from "../parts/age";
import { type State, StateIcon, StateLabel } from "../parts/state";
import { withCode } from "../parts/with-code";

type Run = Api["JobExecution"];

const LOOKS: Record<Run["status"], State> = {
  pending: "idle",
  active: "deploying",
  successful: "ready",
  failed: "failed",
  removed: "suspended",
};

export function RunMarks({ label, runs }: { label?: string; runs: Run[] }): JSX.Element {
  const oldestFirst = runs.slice(0, 10).reverse();
  const words = `Runs, oldest first: ${oldestFirst.map((run) => run.status).join(", ") || "none"}`;
  return (
    <span class="run-marks line">
      <span class="mono clip">{label}</span>
      {runs.length === 0 && <span class="faint">no run yet</span>}
      <span class="line" role="img" aria-label={words} title={words}>
        {oldestFirst.map((run) => (
          <StateIcon key={run.name} state={LOOKS[run.status]} />
        ))}
      </span>
    </span>
  );
}

export function Runs({ runs, actions }: { runs: Run[]; actions: (replica: string) => JSX.Element }): JSX.Element {
  const versionOf = ({ label, workloadVersion }: Run): string =>
    runs.some((it) => it.label === label && it.workloadVersion !== workloadVersion)
      ? `${label}#${workloadVersion}`
      : label;
  return (
    <section aria-label="Runs">
      <h3>Runs</h3>
      {runs.length === 0 && <p class="faint">None yet.</p>}
      <ul class="rows">
        {runs.map((run) => {
          const { name, status, startTime, completionTime, manual, failedAttempts, message, replica, replicaGone } =
            run;
          const attempts = count(failedAttempts, "failed attempt");
          const facts = [
            versionOf(run),
            completionTime && `took ${duration(Date.parse(completionTime) - Date.parse(startTime))}`,
            manual && "started by hand",
            failedAttempts > 0 && !message.startsWith(attempts) && attempts,
          ];
          return (
            <li key={name}>
              <span class="line">
                <StateLabel state={LOOKS[status]} word={status} />
                <span class="mono clip from-start" title={name}>
                  <bdi>{name}</bdi>
                </span>
                <Age of={startTime} suffix=" ago" />
                {replica && (replicaGone ? <span class="faint gone">pod gone</span> : actions(replica))}
              </span>
              <span class="message-text">{withCode(joined([...facts, message]))}</span>
            </li>
          );
        })}
      </ul>
    </section>
  );
}
