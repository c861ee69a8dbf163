import type { JSX } from "preact";

import { hasFilters, type Route, withoutFilters } from "../route";
import { Link } from "./link";

/** The ways out of a list that is too narrow. Each takes back only what it names. */
export function Clear({ route }: { route: Route }): JSX.Element {
  return (
    <>
      {hasFilters(route) && <Link to={withoutFilters(route)}>Clear the filters</Link>}{" "}
      {route.q && <ClearSearch route={route} />}
    </>
  );
}

export function ClearSearch({ route }: { route: Route }): JSX.Element {
  return <Link to={{ ...route, q: undefined, page: undefined, alerts: undefined }}>Clear the search</Link>;
}
