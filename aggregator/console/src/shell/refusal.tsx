// Why an address cannot be shown, with a way to take back each part that may be the reason.

import type { JSX } from "preact";

import { sentence } from "../format";
import { Link } from "../parts/link";
import { isNarrowed, pastOf, type Route } from "../route";

export function Refusal({ route, message }: { route: Route; message: string }): JSX.Element {
  const time = pastOf(route);
  const compares = route.workload && route.between;
  const mayBeFilters = isNarrowed(route) || Boolean(route.state) || !(time ?? compares);
  return (
    <p class="blank" role="alert">
      {sentence(message)}. {time && <Link to={{ ...route, time: undefined }}>Back to now</Link>}
      {compares && <Link to={{ ...route, between: undefined }}>Stop comparing</Link>}
      {mayBeFilters && <Link to={{ view: route.view, time }}>Clear the filters</Link>}
    </p>
  );
}
