// Each state has a word and a shape of its own. Colour only repeats them.

import type { JSX } from "preact";

import type { Api } from "../api";
import { number, sentence } from "../format";

/** The worst first. */
export const STATES = [
  "down",
  "failed",
  "degraded",
  "missing",
  "unknown",
  "paused",
  "deploying",
  "suspended",
  "idle",
  "ready",
] as const;

export type State = (typeof STATES)[number];
export type Counts = Partial<Record<string, number>>;
export type Progress = Api["GridRow"]["progress"];

/** A word from a newer aggregator is not taken for a good one. */
export const known = (word: string): State => STATES.find((state) => state === word) ?? "unknown";

/** A Job is `idle` while it runs and `ready` once it has completed, which its reason says better. */
export const stateWord = (state: string, reason?: string | null): string =>
  reason === "Running" || reason === "Completed" ? reason.toLowerCase() : state;

export const total = (counts: Counts): number => STATES.reduce((sum, state) => sum + (counts[state] ?? 0), 0);

export const present = (counts: Counts): [State, number][] =>
  STATES.flatMap((state) => (counts[state] ? [[state, counts[state]] satisfies [State, number]] : []));

export const inWords = (counts: Counts, progress?: Progress): string =>
  present(counts)
    .map(([state, value]) => `${number(value)} ${stateWord(state, progress?.[state])}`)
    .join(", ");

const DISC = "M8 1.5a6.5 6.5 0 1 1 0 13a6.5 6.5 0 0 1 0-13z";
const RING = "M8 2a6 6 0 1 1 0 12A6 6 0 0 1 8 2z";

/** A filled shape with a mark cut out of it, or lines alone. */
const SHAPES: Record<State, { solid?: string; cut?: string; line?: string; dashed?: string }> = {
  ready: { solid: DISC, cut: "M5.3 8.2l1.9 1.9l3.5-3.9" },
  failed: { solid: "M5.2 1.3h5.6l3.9 3.9v5.6l-3.9 3.9H5.2l-3.9-3.9V5.2z", cut: "M5.8 5.8l4.4 4.4m0-4.4l-4.4 4.4" },
  down: {
    solid: "M4 1.5h8A2.5 2.5 0 0 1 14.5 4v8a2.5 2.5 0 0 1-2.5 2.5H4A2.5 2.5 0 0 1 1.5 12V4A2.5 2.5 0 0 1 4 1.5z",
    cut: "M8 4.7v6.3M5.3 8.4L8 11.1l2.7-2.7",
  },
  degraded: {
    solid: "M6.8 2a1.4 1.4 0 0 1 2.4 0l5.9 10.2a1.4 1.4 0 0 1-1.2 2.1H2.1a1.4 1.4 0 0 1-1.2-2.1z",
    cut: "M8 5.8v3.1m0 2.6v.1",
  },
  missing: { line: "M8 1.7L14.3 8L8 14.3L1.7 8zM5.8 8h4.4" },
  unknown: { dashed: RING, line: "M6.5 6.7a1.5 1.5 0 1 1 2.2 1.3c-.5.3-.7.5-.7.9m0 2v.1" },
  paused: { line: `${RING}M6.5 5.8v4.4m3-4.4v4.4` },
  deploying: { line: RING, solid: "M8 4.2a3.8 3.8 0 0 1 0 7.6z" },
  suspended: { line: `${RING}M3.9 12.1l8.2-8.2` },
  idle: { line: RING },
};

/** The icon needs a `label` unless the word stands beside it. */
export function StateIcon({ state, label }: { state: string; label?: string }): JSX.Element {
  const { solid, cut, line, dashed } = SHAPES[known(state)];
  return (
    <svg
      class={`icon state-icon is-${known(state)}`}
      viewBox="0 0 16 16"
      role="img"
      aria-label={label}
      aria-hidden={!label}
    >
      {solid && <path class="solid" d={solid} />}
      {cut && <path class="cut" d={cut} />}
      {line && <path d={line} />}
      {dashed && <path d={dashed} stroke-dasharray="1.4 3.31" />}
    </svg>
  );
}

export function StateLabel({ state, word = sentence(state) }: { state: string; word?: string }): JSX.Element {
  return (
    <span class={`state-label is-${known(state)}`}>
      <StateIcon state={state} />
      {word}
    </span>
  );
}

/** Without `withWords`, the words are left to a tooltip and to screen readers. */
export function StateCounts({
  counts,
  progress,
  most,
  withWords,
}: {
  counts: Counts;
  progress?: Progress;
  most?: number;
  withWords?: boolean;
}): JSX.Element {
  const words = inWords(counts, progress);
  return (
    <span class="state-counts" role="img" aria-label={words || "none"} title={words}>
      {present(counts)
        .slice(0, most)
        .map(([state, value]) => (
          <span key={state}>
            <StateIcon state={state} />
            {number(value)} {withWords && state}
          </span>
        ))}
    </span>
  );
}

/** Screen readers skip the bar, since the same counts stand beside it in words. */
export function StateBar({ counts }: { counts: Counts }): JSX.Element {
  const all = total(counts);
  return (
    <div class="state-bar" aria-hidden="true">
      {present(counts).map(([state, value]) => (
        <span key={state} class={`is-${state}`} style={{ flexGrow: (100 * value) / all }} />
      ))}
    </div>
  );
}
