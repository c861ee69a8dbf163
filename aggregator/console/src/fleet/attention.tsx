// What needs a person, the most urgent first.

import type { JSX } from "preact";

import type { Api } from "../api";
import { count } from "../format";
import { useIsPast } from "../parts/age";
import { ClearSearch } from "../parts/clear";
import { Panel } from "../parts/controls";
import { Link } from "../parts/link";
import { MoreLink } from "../parts/more";
import { inWords, StateIcon, total } from "../parts/state";
import { isNarrowed, locationFiltersOf, type Route } from "../route";
import { showMatrix } from "./matrix";
import { DeliveryProblem, LocationProblem, SharedCause, WorkloadProblem } from "./problems";

interface Props {
  route: Route;
  overview: Api["LiveOverview"];
}

export function Attention({ route, overview, alerts }: Props & { alerts: number }): JSX.Element {
  const { troubles, troubleCount, concerns, concernCount, shared, deliveries, deliveryCount, leftOut = 0 } = overview;
  const isPast = useIsPast();
  const trouble = (it: Api["WorkloadProblem"]): JSX.Element => (
    <WorkloadProblem key={[it.state, it.cause, it.outage].join()} route={route} problem={it} />
  );
  const concern = (it: Api["LocationProblem"]): JSX.Element => (
    <LocationProblem key={it.message} route={route} problem={it} />
  );
  const all = troubleCount + concernCount + shared.length + deliveryCount;
  // A location that cannot be seen may hide anything, so only a known outage comes before it.
  return (
    <Panel
      title={isPast ? "Needed attention" : "Needs attention"}
      count={all}
      class="attention"
      tools={
        alerts > 0 && (
          <Link class="firing" to={{ view: "locations" }}>
            {count(alerts, "alert")} firing
          </Link>
        )
      }
    >
      {troubles.filter((it) => it.outage).map(trouble)}
      {concerns.filter((it) => it.unseen).map(concern)}
      {shared.map((it) => (
        <SharedCause key={it.message} route={route} cause={it} />
      ))}
      {troubles.filter((it) => !it.outage).map(trouble)}
      {deliveries.map((it) => (
        <DeliveryProblem key={`${it.release} ${it.stage} ${it.message}`} route={route} problem={it} />
      ))}
      {concerns.filter((it) => !it.unseen).map(concern)}
      <MoreLink
        count={troubleCount - troubles.length}
        noun="cause"
        to={{ ...route, state: "down,failed,degraded,missing,unknown,paused" }}
        onFollow={showMatrix}
      />
      <MoreLink
        count={concernCount - concerns.length}
        noun="location problem"
        to={{ ...locationFiltersOf(route), view: "locations" }}
      />
      <MoreLink
        count={deliveryCount - deliveries.length}
        noun="held-up release"
        to={{ ...locationFiltersOf(route), view: "releases" }}
      />
      {all === 0 && <AllClear route={route} overview={overview} />}
      {leftOut > 0 && (
        <p class="blank left-out">
          <StateIcon state="degraded" />
          The search leaves out {count(leftOut, "record")} that {isPast ? "needed" : leftOut > 1 ? "need" : "needs"}{" "}
          attention.
          <ClearSearch route={route} />
        </p>
      )}
      {isPast && all === 0 && <p class="more">What Argo CD or Flux said then is not kept.</p>}
    </Panel>
  );
}

function AllClear({ route, overview: { states, locations, allClear, leftOut } }: Props): JSX.Element {
  const needs = useIsPast() ? "needed" : "needs";
  if (total(states) === 0) return <p class="blank">There are no records to judge.</p>;
  return (
    <p class={`blank coverage ${allClear ? "all-clear" : ""}`}>
      {!leftOut && <StateIcon state={!allClear ? "degraded" : states.unknown ? "unknown" : "ready"} />}
      {allClear || leftOut
        ? `Nothing ${isNarrowed(route) ? "that fits " : ""}${needs} attention.`
        : "The aggregator itself needs attention."}
      <span>
        This covers {count(total(states), "record")} from {count(locations, "location")}: {inWords(states)}.
      </span>
    </p>
  );
}
