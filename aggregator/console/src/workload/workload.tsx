import type { JSX } from "preact";
import { useContext } from "preact/hooks";

import type { Api } from "../api";
import { Age } from "../parts/age";
import { Clear } from "../parts/clear";
import { Pager, Panel } from "../parts/controls";
import { Link } from "../parts/link";
import { go, hasFilters, locationFiltersOf, type Route } from "../route";
import { OpenSession } from "../session/drawers";
import type { Target } from "../session/drawer";
import { Causes } from "./causes";
import { Changes } from "./changes";
import { Compare } from "./compare";
import { Detail } from "./detail";
import { History } from "./history";
import { LocationRow } from "./location-row";

interface Props {
  route: Route;
  found: Api["WorkloadPage"];
  why: Api["Why"];
  diff?: Api["Diff"] | null;
  environments: string[];
  history?: Api["History"] | null;
  token?: Api["Token"];
}

const ACTIONS: Partial<Record<Api["Role"], Target["action"][]>> = {
  logs: ["logs"],
  operator: ["logs", "exec"],
  admin: ["logs", "exec"],
};

export function Workload({ route, found, why, diff, environments, history, token }: Props): JSX.Element {
  const openSession = useContext(OpenSession);
  const { paging, places: locations, focus } = found;
  const open = (target: Target): void => {
    // Unless a location is named, the detail follows whichever is most urgent.
    go({ ...route, at: target.location }, "replaceState");
    openSession(target);
  };
  const serves = (located: Api["WorkloadLocation"]): boolean => !why.notServing.includes(located.location);
  const deletion = history?.items.find((it) => it.event === "deleted");
  const within = (limit: string[] | undefined, name?: string): boolean =>
    !limit?.length || limit.some((it) => it === name);
  const permitted = (token?.identity?.grants ?? (token ? [token] : []))
    .filter((it) => within(it.locations, focus?.location) && within(it.namespaces, why.workload.split("/")[0]))
    .flatMap((it) => ACTIONS[it.role] ?? []);
  return (
    <div class="workload stack">
      <div class="overall stack">
        <Causes why={why} found={found} />
        {paging.total === 0 ? (
          <p class="panel blank">
            {deletion ? (
              <span>
                It was deleted in {deletion.location} <Age of={deletion.time} suffix=" ago" />.
              </span>
            ) : (
              "No location has reported this workload."
            )}
            {why.suggestions.map((workload) => (
              <Link key={workload} to={{ ...locationFiltersOf(route), workload }}>
                Did you mean {workload}?
              </Link>
            ))}
          </p>
        ) : (
          <Panel title="Locations" count={paging.total} tools={<Pager route={route} paging={paging} />}>
            {locations.map((located) => (
              <LocationRow
                key={located.location}
                {...{ route, located }}
                serves={serves(located)}
                focused={located.location === focus?.location}
              />
            ))}
          </Panel>
        )}
        {diff && diff.changes.length > 0 && <Changes diff={diff} focus={focus?.location} />}
        {diff && <Compare {...{ route, diff, environments }} suggested={why.compare} />}
        <History locations={locations} history={history} />
      </div>
      {focus && <Detail route={route} located={focus} serves={serves(focus)} permitted={permitted} onOpen={open} />}
      {!focus && paging.total > 0 && (
        <p class="panel blank detail">
          {hasFilters(route)
            ? `The filter leaves out ${route.at}, or it has no record there.`
            : `It has no record in ${route.at}.`}{" "}
          <Clear route={route} />
        </p>
      )}
    </div>
  );
}
