import type { JSX } from "preact";

import type { Api } from "../api";
import { count, nameParts, number } from "../format";
import { Age, useIsPast } from "../parts/age";
import { Panel } from "../parts/controls";
import { Link } from "../parts/link";
import { MoreLink } from "../parts/more";
import { inWords, StateBar, StateIcon, total } from "../parts/state";
import { withCode } from "../parts/with-code";
import { Kind, WorkloadName } from "../parts/workload-name";
import { locationFiltersOf, type Route } from "../route";
import { showMatrix } from "./matrix";

export function Rollouts({ route, overview }: { route: Route; overview: Api["Overview"] }): JSX.Element {
  const { rollouts, rolloutCount } = overview;
  const isPast = useIsPast();
  return (
    <Panel title={isPast ? "Rollouts under way then" : "Rollouts under way"} count={rolloutCount} class="rollouts">
      {rollouts.map(({ workload, version, states, ready, desired, location, message, since, fromZero }) => (
        <Link key={`${workload} ${version}`} class="item" to={{ ...locationFiltersOf(route), workload, at: location }}>
          <span class="line">
            <StateIcon state={states.paused ? "paused" : "deploying"} />
            <WorkloadName workload={workload} />
            <Kind of={nameParts(workload).kind} />
            {version && <span class="tag mono">{version}</span>}
            <Age of={since} />
          </span>
          <StateBar counts={states} />
          <span class="line faint">
            <span class="clip">
              {count(fromZero ? (states.deploying ?? 0) + (states.paused ?? 0) : total(states), "location")}:{" "}
              {fromZero ? "starting from zero" : inWords(states)}
            </span>
            {desired > 0 && !isPast && (
              <span class="end" title="Ready replicas of this version, where it is under way">
                {number(ready)}/{number(desired)}
              </span>
            )}
          </span>
          {message && (states.paused || nameParts(workload).kind !== "deployment") && (
            <span class="message-text">
              {location}: {withCode(message)}
            </span>
          )}
        </Link>
      ))}
      <MoreLink
        count={rolloutCount - rollouts.length}
        to={{ ...route, state: "deploying,paused", drift: undefined }}
        onFollow={showMatrix}
      />
      {rolloutCount === 0 && (
        <p class="blank">
          {route.q ? "The search finds none" : "None"} in the locations that {isPast ? "were" : "can be"} seen.
        </p>
      )}
    </Panel>
  );
}
