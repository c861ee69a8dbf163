// Turns a location's transitions into stretches of time, each in one state.

import type { Api } from "../api";

export interface Stretch {
  from: number;
  to: number;
  state: string;
  version: string;
}

type Transition = Api["Transition"];

/** Nothing is drawn before the first transition, since nothing is known of that time. */
export function stretches(
  place: Api["WorkloadLocation"],
  newestFirst: Transition[],
  now: number,
  lostAt?: string,
): Stretch[] {
  const kind = place.record?.workloadKind;
  const isOwn = (it: Transition): boolean =>
    it.location === place.location && (!kind || (it.workloadKind ?? kind) === kind);
  const own = newestFirst.filter(isOwn).reverse();
  return silences(place, own, now, lostAt).reduce(cover, reported(own, now));
}

function reported(transitions: Transition[], now: number): Stretch[] {
  const found: Stretch[] = [];
  for (const { time, event, state, release } of transitions) {
    const gone = event === "deleted" || event === "retired";
    const [last, from, version] = [
      found.at(-1),
      Math.min(now, Date.parse(time)),
      release?.displayName ?? release?.version ?? "",
    ];
    if (last?.to === now && (gone || state)) last.to = from;
    if (state && !gone) found.push({ from, to: now, state, version });
  }
  return found;
}

/** Each starts at the last proof. `wentSilent` is dated when it was noticed, which after a downtime is far later. */
function silences(place: Api["WorkloadLocation"], transitions: Transition[], now: number, lostAt?: string): Stretch[] {
  const silence = (from: number, to: number): Stretch => ({ from, to, state: "unknown", version: "" });
  const returns = transitions.filter((it) => it.event === "cameBack");
  const past = returns.map((it) =>
    silence(Date.parse(it.time) - 1000 * (it.durationSeconds ?? 0), Date.parse(it.time)),
  );
  if (place.state !== "unknown") return lostAt ? [...past, silence(Date.parse(lostAt), now)] : past;
  return [...past, silence(Date.parse(place.confirmedAt ?? place.record?.lastModified ?? "") || 0, now)];
}

function cover(under: Stretch[], over: Stretch): Stretch[] {
  const before = under.filter((it) => it.from < over.from).map((it) => ({ ...it, to: Math.min(it.to, over.from) }));
  const after = under.filter((it) => it.to > over.to).map((it) => ({ ...it, from: Math.max(it.from, over.to) }));
  return [...before, over, ...after];
}
