// One transition in words.

import type { JSX } from "preact";

import type { Api } from "../api";
import { duration, isLong, moment, someOf } from "../format";
import { Age } from "../parts/age";
import { type State, StateIcon, stateWord } from "../parts/state";
import { withCode } from "../parts/with-code";
import { fieldName, isRestart } from "./template-change";

const EVENTS: Partial<Record<Api["TransitionEvent"], string>> = {
  seen: "first seen",
  rolledBack: "rolled back to",
  stopped: "failed",
  cause: "new cause",
  serving: "serving again",
  wentSilent: "location went silent",
  cameBack: "location came back",
  expired: "records expired",
  replaced: "cluster replaced",
  retired: "location retired",
  alertFired: "alert fired",
  alertResolved: "alert resolved",
  silenced: "alerts silenced",
  silenceEnded: "silence ended",
};

/** For events that have no state. None is green: an alert also resolves when its workload is deleted. */
const ICONS: Partial<Record<Api["TransitionEvent"], State>> = {
  wentSilent: "unknown",
  expired: "unknown",
  alertFired: "degraded",
  silenced: "suspended",
};

const restarts = ({ event, change }: Api["Transition"]): boolean =>
  event === "started" && Boolean(change && isRestart(change));

/** A transition does not say whether it is of a rollout, so without a record the words are those that fit anything. */
function eventWords(transition: Api["Transition"], status?: Api["Status"]): string {
  const { event, reason, release, workloadKind, durationSeconds } = transition;
  if (restarts(transition)) return "Restarted";
  if (event === "scaled") return event;
  const rolls = status && release?.version && !status.jobExecutions && !status.podsOnly;
  // Only a rollout that was seen to start has a duration. A version that was up can fail too.
  const stopsRollout = event === "stopped" && typeof durationSeconds === "number";
  if (rolls && (event === "started" || stopsRollout)) return `rollout ${event}`;
  if (workloadKind === "CronJob" && event === "started") return "scheduled";
  return EVENTS[event] ?? stateWord(event, reason);
}

/** The message of `seen` is about its state, so its change has no line of its own. */
function lastChange(change: Api["TemplateChange"]): string {
  const times = change.fields.flatMap((it) => it.by?.time ?? []);
  const time = times.sort().at(-1);
  const when = time ? ` at ${moment(time)}` : "";
  if (isRestart(change)) return `last restarted${when}`;
  const names = change.fields.map((it) => fieldName(change, it));
  return names.length > 0 ? `last changed${when}: ${someOf(names, names.length + (change.omitted ?? 0))}` : "";
}

function details(transition: Api["Transition"]): unknown[] {
  const { event, release, message, change, until, comment } = transition;
  const isNew = (event === "started" || event === "rolledBack") && !restarts(transition);
  return [
    message,
    event === "seen" && change && lastChange(change),
    until && `until ${moment(until)}`,
    comment,
    isNew && (release?.edited ? "changed without a new commit" : release?.commit),
    isNew && release?.changeCause,
  ];
}

interface Props {
  transition: Api["Transition"];
  status?: Api["Status"];
  withKind: boolean;
}

export function HistoryEntry({ transition, status, withKind }: Props): JSX.Element {
  const { time, location, event, state, release, durationSeconds } = transition;
  const took = typeof durationSeconds === "number" ? ` after ${duration(durationSeconds * 1000)}` : "";
  const version = release && <span class="mono">{release.displayName ?? release.version} </span>;
  const words = `${eventWords(transition, status)}${took} `;
  const rest = ["", ...[withKind && transition.workloadKind, ...details(transition)].filter(Boolean)].join(" · ");
  return (
    <li class={isLong(location) ? "long-name" : undefined}>
      <Age of={time} suffix=" ago" />
      <StateIcon state={state ?? ICONS[event] ?? "idle"} />
      <span class="event-location">{location}</span>
      <span>
        {event === "rolledBack" ? [words, version] : [version, words]}
        <span class="faint">{withCode(rest)}</span>
      </span>
    </li>
  );
}
