// Whether a page is of the past or the present, wherever a reader could take one for the other.

import type { JSX } from "preact";

import { moment } from "../format";
import { Icon } from "../parts/icon";
import { Link } from "../parts/link";
import { locationFiltersOf, type Route, viewOf, visit } from "../route";
import { parseTime } from "./time";

export function PastBanner({ route, refused }: { route: Route; refused: boolean }): JSX.Element {
  const time = parseTime(route.time);
  return (
    <p class="banner past-banner">
      <Icon name="clock" />
      <span role="status">
        {time && !refused ? (
          <>
            <strong>This is the past: the fleet as it was known at {moment(time)}.</strong> Links to workloads and
            locations lead to the present.
          </>
        ) : (
          <strong>{time ? `The time is set to ${moment(time)}.` : "The time in the address cannot be read."}</strong>
        )}
      </span>
      <Link to={{ ...route, time: undefined }}>Back to now</Link>
    </p>
  );
}

/** For a reader who has followed a link from the past, or put a time in the address of another view. */
export function PresentBanner({ route }: { route: Route }): JSX.Element | null {
  const past = route.time ? { ...locationFiltersOf(route), time: route.time } : visit()?.fromPast;
  if (!past || viewOf(route) === "fleet") return null;
  const time = parseTime(past.time);
  return (
    <p class="banner present-banner">
      <span role="status">
        <strong>This is the present.</strong> Only the fleet view has a past.
      </span>
      {time && <Link to={past}>Back to the fleet at {moment(time)}</Link>}
    </p>
  );
}
