// Says that the page is not live, how old its data is, and what that data is of if something else was asked for.

import type { JSX } from "preact";

import { joined, sentence } from "../format";
import { Age } from "../parts/age";
import { Link } from "../parts/link";
import { StateIcon } from "../parts/state";
import { withCode } from "../parts/with-code";
import { pastOf, type Route } from "../route";
import type { Live } from "../stream/connection";
import { type Shown, titleOf } from "./shown";

/** Such as "Fleet · state failed · env prod". */
function describe(route: Route): string {
  const title = titleOf(route);
  const choices = Object.entries(route).filter(
    ([key, value]) => value && value !== title && key !== "view" && key !== "workload",
  );
  const words = choices.map(([key, value]) => `${key === "q" ? "search" : key} ${value}`);
  return joined([title, ...(words.length > 0 ? words : ["no filter"])]);
}

export function BehindBanner({ live, shown }: { live: Live; shown: Shown }): JSX.Element {
  const { status, why } = live;
  const { frame, route, isOther } = shown;
  const isLost = status === "lost";
  return (
    <>
      <p class="banner disconnected">
        <StateIcon state="unknown" />
        <span>
          <strong role="alert">
            {isLost ? "The connection to the aggregator is lost." : "The aggregator is slow to answer."}
          </strong>{" "}
          {frame && !pastOf(route) && (
            <>
              What you see is <Age of={frame.time} suffix=" old" />.{" "}
            </>
          )}
          {isLost && "Reconnecting…"} {why && withCode(`${sentence(why)}.`)}
        </span>
      </p>
      {isOther && (
        <p class="banner warning unanswered" role="alert">
          <StateIcon state="degraded" />
          <span>
            What you asked for cannot be shown yet. This is still <Link to={route}>{describe(route)}</Link>.
          </span>
        </p>
      )}
    </>
  );
}
