// Turns a location's transitions into spans of time, each in one state.

import type { Api } from "../api";
import { stateWord } from "../parts/state";

interface StateSpan {
  from: number;
  to: number;
  state: string;
  word: string;
  version: string;
}

type Transition = Api["Transition"];

/** Nothing is drawn before the first transition, since nothing is known of that time. */
export function stateSpans(
  located: Api["WorkloadLocation"],
  newestFirst: Transition[],
  now: number,
  lostAt?: string,
): StateSpan[] {
  const kind = located.record?.workloadKind;
  const isOwn = (it: Transition): boolean =>
    it.location === located.location && (!kind || (it.workloadKind ?? kind) === kind);
  const own = newestFirst.filter(isOwn).reverse();
  const oldest = own.find((it) => it.workload);
  const first = oldest && (oldest.created || oldest.event === "seen") ? Date.parse(oldest.time) : -Infinity;
  return unseenSpans(located, own, now, lostAt)
    .filter((it) => it.to > first)
    .map((it) => ({ ...it, from: Math.max(it.from, first) }))
    .reduce(overlay, reportedSpans(own, now));
}

function reportedSpans(transitions: Transition[], now: number): StateSpan[] {
  const found: StateSpan[] = [];
  for (const { time, event, state, reason, release } of transitions) {
    const gone = event === "deleted" || event === "retired";
    // Scaling, alerts and silences say nothing of the state.
    if (!state && !gone) continue;
    const last = found.at(-1);
    const from = Math.min(now, Date.parse(time));
    const version = release?.displayName ?? release?.version ?? "";
    if (event === "cause" && last?.to === now && last.state === state && last.version === version) continue;
    if (last?.to === now) last.to = from;
    if (!state || gone) continue;
    // A start has no reason, and its state may be a Job's `idle`.
    const word = event === "started" && state === "idle" ? event : stateWord(state, reason);
    found.push({ from, to: now, state, word, version });
  }
  return found;
}

/** Each span starts at the last proof, which is some time before `wentSilent`. */
function unseenSpans(
  located: Api["WorkloadLocation"],
  transitions: Transition[],
  now: number,
  lostAt?: string,
): StateSpan[] {
  const unseen = (from: number, to: number): StateSpan => ({
    from,
    to,
    state: "unknown",
    word: "unknown",
    version: "",
  });
  const returns = transitions.filter((it) => it.event === "cameBack");
  const past = returns.map((it) => unseen(Date.parse(it.time) - 1000 * (it.durationSeconds ?? 0), Date.parse(it.time)));
  if (located.state !== "unknown") return lostAt ? [...past, unseen(Date.parse(lostAt), now)] : past;
  return [...past, unseen(Date.parse(located.confirmedAt ?? located.record?.lastModified ?? "") || 0, now)];
}

function overlay(under: StateSpan[], over: StateSpan): StateSpan[] {
  const before = under.filter((it) => it.from < over.from).map((it) => ({ ...it, to: Math.min(it.to, over.from) }));
  const after = under.filter((it) => it.to > over.to).map((it) => ({ ...it, from: Math.max(it.from, over.to) }));
  return [...before, over, ...after];
}
