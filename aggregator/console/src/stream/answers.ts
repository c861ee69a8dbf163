// What the aggregator has answered lately, kept for the time when it answers no more.

import type { Api } from "../api";
import type { Route } from "../route";

/** A frame holds about one screen, so this is little memory. */
const MAX_KEPT = 50;

export type Subscription = Omit<Api["Subscription"], "id">;

export interface Question {
  route: Route;
  /** Frames of one subject can stand in for each other for a moment, as during a search. Those of two times cannot. */
  subject: string;
  /** All of the subscription but how far the matrix is scrolled. */
  key: string;
}

export interface Answer {
  question: Question;
  /** All parts so far. */
  frame: Api["LiveFrame"];
}

function subjectOf({ view, filter }: Subscription): string {
  if (view.type === "fleet") return `fleet ${view.at ?? ""}`;
  return `${view.type} ${(view.type === "release" ? filter?.release : filter?.workload) ?? ""}`;
}

export const questionOf = (route: Route, subscription: Subscription): Question => ({
  route,
  subject: subjectOf(subscription),
  key: JSON.stringify({ ...subscription, view: { ...subscription.view, rows: 0, columns: 0 } }),
});

export class Answers {
  /** Oldest first. */
  #byKey = new Map<string, Answer>();

  to(question?: Question): Answer | undefined {
    return question && this.#byKey.get(question.key);
  }

  /** Returns the answer that this frame starts or adds to. */
  add(question: Question, frame: Api["LiveFrame"]): Answer {
    const before = this.to(question)?.frame;
    const addsTo = before?.id === frame.id && !before.refused && !frame.refused;
    const answer = { question, frame: addsTo ? { ...before, ...frame } : frame };
    this.#byKey.delete(question.key);
    this.#byKey.set(question.key, answer);
    for (const key of [...this.#byKey.keys()].slice(0, -MAX_KEPT)) this.#byKey.delete(key);
    return answer;
  }

  clear(): void {
    this.#byKey.clear();
  }
}
