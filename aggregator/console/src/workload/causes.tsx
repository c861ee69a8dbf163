// One workload over the whole fleet: how it stands, and why.

import type { JSX } from "preact";

import type { Api } from "../api";
import { number } from "../format";
import { Age } from "../parts/age";
import { Finding, NotSeen } from "../parts/finding";
import { Icon } from "../parts/icon";
import { FirstFew, Names } from "../parts/more";
import { stageState, stageWord } from "../parts/stage";
import { present, StateBar, StateLabel, stateWord } from "../parts/state";
import { withCode } from "../parts/with-code";

const MAX_DETAILS = 2;
const MAX_HOLD_UPS = 4;

/** `ImagePullDenied` as `Image pull denied`, as the aggregator words it in a summary. */
const reasonInWords = (reason: string): string =>
  reason.replace(/(?<=[a-z])[A-Z](?=[a-z])/g, (it) => ` ${it.toLowerCase()}`).replace(/dns/i, "DNS");

export function Causes({ why, found }: { why: Api["Why"]; found: Api["WorkloadPage"] }): JSX.Element | null {
  const { states, notServing, lastWorked, missing, unseen, deleted, delivery = [], shared = [], changes = [] } = why;
  const causes = why.causes.filter((it) => !["idle", "suspended", "deploying"].includes(it.state));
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
      {notServing.length > 0 && <Finding state="down" title="Not serving" where={notServing} />}
      {causes.map(({ state, reason, locations, details }) => (
        <Finding
          key={reason}
          state={state === "ready" ? "degraded" : state}
          title={reasonInWords(reason)}
          where={locations}
        >
          <FirstFew most={MAX_DETAILS} noun="message">
            {details.map((it) => (
              <p key={it.message}>
                {details.length > 1 && (
                  <span class="faint">
                    <Names of={it.locations} />:{" "}
                  </span>
                )}
                {withCode(it.message)}
              </p>
            ))}
          </FirstFew>
        </Finding>
      ))}
      {shared.length > 0 && (
        <div class="finding shared">
          <Icon name="differs" />
          <div>
            <strong>What the failures share</strong>
            {shared.map(({ message }) => (
              <p key={message}>{message}</p>
            ))}
          </div>
        </div>
      )}
      {changes.map(({ summary, locations, time }) => (
        <div key={summary + locations.join()} class="finding changed">
          <Icon name="edited" />
          <div>
            <strong>Changed</strong>{" "}
            <span class="faint">
              {time && <Age of={time} suffix=" ago " />}in <Names of={locations} />
            </span>
            <p>{summary}</p>
          </div>
        </div>
      ))}
      <FirstFew most={MAX_HOLD_UPS} noun="hold-up">
        {delivery.map(({ stage, message, locations }) => (
          <Finding
            key={stage + message}
            state={stageState(stage)}
            title={`Its release is held up (${stageWord(stage)})`}
            where={locations}
          >
            <p>{withCode(message)}</p>
          </Finding>
        ))}
      </FirstFew>
      {missing.length > 0 && <Finding state="missing" title="Expected, and not reported" where={missing} />}
      {deleted && deleted.length > 0 && (
        <Finding state="missing" title="Deleted" where={deleted.map((it) => it.location)}>
          <p>
            {deleted.length > 1 && "The last "}
            <Age of={deleted.map((it) => it.time).reduce((a, b) => (a > b ? a : b))} suffix=" ago" />
          </p>
        </Finding>
      )}
      {deleted === null && (
        <p class="finding faint">The history cannot be read, so a recent deletion would not show.</p>
      )}
      <NotSeen unseen={unseen} />
      {causes.length > 0 &&
        lastWorked
          .filter((it) => it.version)
          .slice(0, MAX_DETAILS)
          .map((it) => <LastWorked key={[it.displayName ?? it.version, it.commit].join()} worked={it} />)}
    </section>
  );
}

function LastWorked({ worked }: { worked: Api["LastWorked"] }): JSX.Element {
  const { version = "", displayName, commit, locations, stillServing, until, ofRuns } = worked;
  const title = `${displayName ?? version} ${ofRuns ? "had the last good run" : "last worked"}`;
  const where = stillServing.length === locations.length ? "there" : `in ${stillServing.length} of them`;
  const serves = stillServing.length > 0 ? `It still serves ${where}.` : "It no longer serves there.";
  return (
    <Finding state="idle" title={title} where={locations}>
      <p>
        {ofRuns ? until && <Age of={until} suffix=" ago." /> : serves}
        {commit && ` Commit ${commit}.`}
      </p>
    </Finding>
  );
}
