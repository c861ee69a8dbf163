// Why an address cannot be shown, with a way to take back each part that may be the reason.

import type { JSX } from "preact";

import { sentence } from "../format";
import { Clear } from "../parts/clear";
import { Link } from "../parts/link";
import { withCode } from "../parts/with-code";
import { hasFilters, pastOf, type Route } from "../route";

export function Refusal({ route, message }: { route: Route; message: string }): JSX.Element {
  const time = pastOf(route);
  const compares = route.workload && route.between;
  const hasAWayOut = hasFilters(route) || [time, compares, route.q].some(Boolean);
  return (
    <p class="blank" role="alert">
      {withCode(sentence(message) + (message.endsWith("?") ? "" : "."))}{" "}
      {time && <Link to={{ ...route, time: undefined }}>Back to now</Link>}
      {compares && <Link to={{ ...route, between: undefined }}>Stop comparing</Link>}
      <Clear route={route} />
      {!hasAWayOut && <Link to={{}}>See the fleet</Link>}
    </p>
  );
}
