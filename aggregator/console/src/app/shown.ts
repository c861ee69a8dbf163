// Which data is on the page. It is not always what the address asks for, since the aggregator may be away.

import type { Api } from "../api";
import { sentence } from "../format";
import { type Route, viewOf } from "../route";
import type { Question } from "../stream/answers";
import { isBehind, type Live } from "../stream/connection";

export interface Shown {
  frame?: Api["LiveFrame"];
  /** What the frame is drawn as. */
  route: Route;
  /** What the heading and the filters are drawn as. A search can still be typed, but no view gets another's heading. */
  heading: Question;
  /** The frame is old, and answers an earlier question. */
  isOther: boolean;
}

export const titleOf = (route: Route): string | undefined =>
  route.workload?.replace(/[^/]*:/, "") ?? (viewOf(route) === "release" ? route.release : sentence(viewOf(route)));

export function shownFor(asked: Question, live: Live): Shown {
  const { answer } = live;
  const isSameSubject = answer?.question.subject === asked.subject;
  if (!answer || !isBehind(live) || answer.question.key === asked.key)
    return { frame: isSameSubject ? answer.frame : undefined, route: asked.route, heading: asked, isOther: false };
  const { frame, question } = answer;
  return { frame, route: question.route, heading: isSameSubject ? asked : question, isOther: true };
}
