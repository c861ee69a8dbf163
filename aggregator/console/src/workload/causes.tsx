// One workload over the whole fleet: how it stands, and why.

import type { ComponentChildren, JSX } from "preact";

import type { Api } from "../api";
import { count, number, sentence, someOf } from "../format";
import { Age } from "../parts/age";
import { More } from "../parts/controls";
import { present, StateBar, StateIcon, StateLabel, stateWord } from "../parts/state";

const MAX_DETAILS = 2;

/** `ImagePullDenied` as `Image pull denied`, as the aggregator words it in a summary. */
const inWords = (reason: string): string =>
  reason.replace(/(?<=[a-z])[A-Z](?=[a-z])/g, (it) => ` ${it.toLowerCase()}`).replace(/dns/i, "DNS");

export function Causes({ why, found }: { why: Api["Why"]; found: Api["WorkloadPage"] }): JSX.Element | null {
  const { states, notServing, lastWorked, missing, unseen, deleted } = why;
  const causes = why.causes.filter((it) => !["idle", "suspended", "deploying"].includes(it.state));
  const hasRuns = found.places.some((it) => it.record?.status.jobExecutions);
  if (present(states).length + unseen.length === 0 && deleted?.length === 0) return null;
  return (
    <section class="panel causes" aria-label="Summary">
      <header>
        {present(states).map(([state, value]) => (
          <StateLabel
            key={state}
            state={state}
            word={`${number(value)} ${stateWord(state, found.progress?.[state])}`}
          />
        ))}
        <StateBar counts={states} />
      </header>
      {notServing.length > 0 && <Line state="down" title="Not serving" where={notServing} />}
      {causes.map(({ state, reason, locations, details }) => (
        <Line key={reason} state={state === "ready" ? "degraded" : state} title={inWords(reason)} where={locations}>
          {details.slice(0, MAX_DETAILS).map((it) => (
            <p key={it.message}>
              {details.length > 1 && <span class="faint">{someOf(it.locations)}: </span>}
              {it.message}
            </p>
          ))}
          <More count={details.length - MAX_DETAILS} noun="message" />
        </Line>
      ))}
      {missing.length > 0 && <Line state="missing" title="Expected, and not reported" where={missing} />}
      {deleted && deleted.length > 0 && (
        <Line state="missing" title="Deleted" where={deleted.map((it) => it.location)}>
          <p>
            {deleted.length > 1 && "The last "}
            <Age of={deleted.map((it) => it.time).reduce((a, b) => (a > b ? a : b))} suffix=" ago" />
          </p>
        </Line>
      )}
      {deleted === null && (
        <p class="finding faint">The history cannot be read, so a recent deletion would not show.</p>
      )}
      {unseen.length > 0 && (
        <Line state="unknown" title="Not seen" where={unseen.map((it) => it.location)}>
          <p>{someOf([...new Set(unseen.map((it) => it.message))])}</p>
        </Line>
      )}
      {causes.length > 0 &&
        lastWorked
          .filter((it) => it.version)
          .slice(0, MAX_DETAILS)
          .map(({ version = "", displayName, commit, locations, stillServing }) => (
            <Line
              key={(displayName ?? version) + (commit ?? "")}
              state="idle"
              title={`${displayName ?? version} last worked`}
              where={locations}
            >
              <p>
                {!hasRuns &&
                  (stillServing.length > 0
                    ? `It still serves in ${count(stillServing.length, "location")}.`
                    : "It serves nowhere now.")}
                {commit && ` Commit ${commit}.`}
              </p>
            </Line>
          ))}
    </section>
  );
}

interface LineProps {
  state: string;
  title: string;
  where: string[];
  children?: ComponentChildren;
}

function Line({ state, title, where, children }: LineProps): JSX.Element {
  return (
    <div class="finding">
      <StateIcon state={state} />
      <div>
        <strong>{state === "idle" ? title : sentence(title)}</strong> <span class="faint">in {someOf(where)}</span>
        {children}
      </div>
    </div>
  );
}
