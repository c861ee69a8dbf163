// What needs a person, the most urgent first.

import type { JSX } from "preact";

import type { Api } from "../api";
import { count } from "../format";
import { useIsPast } from "../parts/age";
import { More, Panel } from "../parts/controls";
import { inWords, StateIcon, total } from "../parts/state";
import { isNarrowed, type Route } from "../route";
import { DeliveryProblem, LocationProblem, SharedCause, WorkloadProblem } from "./problems";

interface Props {
  route: Route;
  overview: Api["Overview"];
}

export function Attention({ route, overview }: Props): JSX.Element {
  const { troubles, troubleCount, concerns, concernCount, shared, deliveries, deliveryCount } = overview;
  const isPast = useIsPast();
  const trouble = (it: Api["WorkloadProblem"]): JSX.Element => (
    <WorkloadProblem key={[it.state, it.cause, it.outage].join()} route={route} problem={it} />
  );
  const concern = (it: Api["LocationProblem"]): JSX.Element => <LocationProblem key={it.message} problem={it} />;
  const all = troubleCount + concernCount + shared.length + deliveryCount;
  // A location that cannot be seen may hide anything, so only a known outage comes before it.
  return (
    <Panel title={isPast ? "Needed attention" : "Needs attention"} count={all} class="attention">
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
      <More count={all - troubles.length - concerns.length - shared.length - deliveries.length} noun="cause" />
      {all === 0 && <AllClear route={route} overview={overview} />}
      {isPast && all === 0 && <p class="more">What Argo CD or Flux said then is not kept.</p>}
    </Panel>
  );
}

function AllClear({ route, overview: { states, locations } }: Props): JSX.Element {
  const needs = useIsPast() ? "needed" : "needs";
  if (total(states) === 0) return <p class="blank">There are no records to judge.</p>;
  return (
    <p class="blank all-clear">
      <StateIcon state={states.unknown ? "unknown" : "ready"} />
      Nothing {isNarrowed(route) && "that fits "}
      {needs} attention.
      <span>
        This covers {count(total(states), "record")} from {count(locations, "location")}: {inWords(states)}.
      </span>
    </p>
  );
}
