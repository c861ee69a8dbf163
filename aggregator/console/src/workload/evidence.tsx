// The steps from an edit to a served request, each with what is known of it.

import type { JSX } from "preact";

import type { Api } from "../api";
import { Age } from "../parts/age";
import { stageState } from "../parts/stage";
import { type State, StateIcon } from "../parts/state";
import { withCode } from "../parts/with-code";

const TITLES = new Map([
  ["Fetched", "Source fetched"],
  ["Applied", "Release applied"],
  ["Accepted", "Spec accepted"],
  ["Reconciled", "Reconciled by its operator"],
  ["Observed", "Seen by its controller"],
  ["Created", "Replicas created"],
  ["ReplicasReady", "Replicas ready"],
  ["Routed", "Traffic routed"],
  ["Resolved", "Host name resolves"],
  ["Certified", "Certificate valid"],
  ["Answering", "Answers requests"],
  ["Fresh", "Data is current"],
]);

const RUN_TITLES = new Map([...TITLES, ["Created", "Run created"], ["ReplicasReady", "Run succeeded"]]);

/** The reason is a release's stage, with a capital. It holds whatever state the workload is in. */
function deliveryLook(reason: string): [State, string] {
  if (reason === "Suspended") return ["suspended", "suspended"];
  const state = stageState(reason.replace(/^./, (it) => it.toLowerCase()));
  return [state, state === "deploying" ? "not yet" : "no"];
}

function look({ type, status, reason }: Api["Condition"], record: Api["Status"]): [State, string] {
  if (reason === "CertificateExpiring") return ["degraded", "not for long"];
  if (status === "True") return ["ready", "yes"];
  if (type === "ReplicasReady" && record.reason === "Running") return ["deploying", "not yet"];
  if (status === "Unknown") return reason === "NotApplicable" ? ["idle", "n/a"] : ["unknown", "not seen"];
  if (type === "Fetched" || type === "Applied") return deliveryLook(reason);
  // A rollout makes no more replicas until those that it has are ready.
  const follows =
    reason === "ReplicasMissing" && record.versions[0]?.replicas.some((it) => !it.ready && !it.terminating);
  return follows || reason === "AwaitingCertificate" || ["deploying", "paused"].includes(record.state)
    ? ["deploying", "not yet"]
    : ["failed", "no"];
}

export function Evidence({ status }: { status: Api["Status"] }): JSX.Element {
  const titles = status.jobExecutions ? RUN_TITLES : TITLES;
  const steps = status.conditions.filter((it) => !status.jobExecutions || it.reason !== "NotApplicable");
  return (
    <section aria-label="Evidence">
      <h3>Evidence</h3>
      <ol class="steps">
        {steps.map((step) => {
          const [state, word] = look(step, status);
          return (
            <li key={step.type} class={`is-${state}`}>
              <span class="line">
                <StateIcon state={state} />
                <span>{titles.get(step.type) ?? step.type}</span> <span class="faint">{word}</span>{" "}
                {state !== "idle" && <Age of={step.lastTransitionTime} />}
              </span>
              {step.message && state !== "idle" && <span class="message-text">{withCode(step.message)}</span>}
            </li>
          );
        })}
      </ol>
    </section>
  );
}
