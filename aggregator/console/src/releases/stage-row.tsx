// One release in one location: its steps from a commit to serving.

import type { JSX } from "preact";

import type { Api } from "../api";
import { Age } from "../parts/age";
import { LocationLink } from "../parts/link";
import { StageLabel, stageState } from "../parts/stage";
import { type State, StateIcon } from "../parts/state";
import { withCode } from "../parts/with-code";
import type { Route } from "../route";

const LOOKS = new Map<Api["StepStatus"], [State, string]>([
  ["done", ["ready", "done"]],
  ["active", ["deploying", "under way"]],
  ["stopped", ["degraded", "stopped"]],
  ["waiting", ["idle", "not reached"]],
]);

interface Props {
  route: Route;
  located: Api["ReleaseLocation"];
  focused: boolean;
}

export function StageRow({ route, located, focused }: Props): JSX.Element {
  const { stage, revision, message, confirmedAt, steps = [] } = located;
  return (
    <LocationLink class={`stage-row is-${stageState(stage)}`} {...{ route, located, focused }}>
      <StageLabel stage={stage} />
      <ol class="release-steps">
        {steps.map((step) => (
          <Step key={step.name} step={step} stage={stage} />
        ))}
      </ol>
      <span class="revision mono wrap" title={revision}>
        {revision}
      </span>
      <span class="message-text">
        {withCode(message)}
        {confirmedAt && (
          <>
            ; last seen <Age of={confirmedAt} suffix=" ago" />
          </>
        )}
      </span>
    </LocationLink>
  );
}

function Step({ step: { name, status }, stage }: { step: Api["ReleaseStep"]; stage: string }): JSX.Element {
  const [usual, word] = LOOKS.get(status) ?? ["unknown", "not seen"];
  const state = status === "stopped" && stageState(stage) === "failed" ? "failed" : usual;
  return (
    <li class={`is-${state}`}>
      <StateIcon state={state} />
      <span class="step-name">{name}</span> <span class="step-status">{word}</span>
    </li>
  );
}
