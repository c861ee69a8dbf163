// What needs a person, grouped by cause.

import type { JSX } from "preact";

import type { Api } from "../api";
import { count, number, sentence, someOf } from "../format";
import { Age } from "../parts/age";
import { More, Panel } from "../parts/controls";
import { Link, WorkloadName } from "../parts/link";
import { known, StateIcon, total } from "../parts/state";
import { FILTERS, placesOf, type Route } from "../route";

export function Attention({ route, overview }: { route: Route; overview: Api["Overview"] }): JSX.Element {
  const { troubles, troubleCount, concerns, concernCount, states } = overview;
  const trouble = (it: Api["WorkloadProblem"]): JSX.Element => (
    <Trouble key={it.state + it.cause} route={route} trouble={it} />
  );
  const narrowed = Boolean(route.q) || FILTERS.some((key) => route[key]);
  // A location that cannot be seen may hide anything, so only a known outage comes before it.
  const outages = troubles.filter((it) => it.state === "down" || it.notServing > 0);
  return (
    <Panel title="Needs attention" count={troubleCount + concernCount}>
      {outages.map(trouble)}
      {concerns.map((it) => (
        <Concern key={`${String(it.unseen)} ${it.message}`} concern={it} />
      ))}
      {troubles.filter((it) => !outages.includes(it)).map(trouble)}
      <More count={troubleCount + concernCount - troubles.length - concerns.length} noun="cause" />
      {troubleCount + concernCount === 0 && (
        <p class="blank">
          {total(states) > 0 && <StateIcon state="ready" />}
          {total(states) > 0
            ? `Nothing ${narrowed ? "that fits " : ""}needs attention.`
            : "There are no records to judge."}
        </p>
      )}
    </Panel>
  );
}

function Trouble({ route, trouble }: { route: Route; trouble: Api["WorkloadProblem"] }): JSX.Element {
  const { state, cause, records, workloads, workloadCount } = trouble;
  const moreWorkloads = workloadCount - new Set(workloads.map((it) => it.workload)).size;
  const moreRecords = workloads.reduce((left, it) => left - it.locationCount, records);
  return (
    <article class={`cause is-${known(state)}`}>
      <h3>
        <StateIcon state={state} />
        <span class="clip">{sentence(cause)}</span>
        <span class="tag tinted">
          {number(records)} {state}
        </span>
      </h3>
      {workloads.map((it) => (
        <Link
          key={[it.workload, ...it.locations].join()}
          class="item"
          to={{ ...placesOf(route), workload: it.workload, at: it.locations[0] }}
        >
          <span class="line">
            <WorkloadName workload={it.workload} />
            <span class="faint clip">
              {it.locationCount > 2 ? count(it.locationCount, "location") : someOf(it.locations)}
            </span>
            {it.since && <Age of={it.since} />}
          </span>
          <span class="said">
            {it.notServing > 0 && (
              <strong class="alarm">
                Not serving{it.notServing < it.locationCount && ` in ${number(it.notServing)}`}.{" "}
              </strong>
            )}
            {it.message}
          </span>
        </Link>
      ))}
      {moreRecords > 0 && (
        <Link class="more" to={{ ...route, state }}>
          and {moreWorkloads > 0 ? count(moreWorkloads, "more workload") : count(moreRecords, "more location")}
        </Link>
      )}
    </article>
  );
}

function Concern({ concern }: { concern: Api["LocationProblem"] }): JSX.Element {
  const { message, unseen, locations, locationCount, records, confirmedAt } = concern;
  const state = unseen ? "unknown" : "degraded";
  const only = locationCount === locations.length ? locations.join(",") : undefined;
  return (
    <article class={`cause is-${state}`}>
      <h3>
        <StateIcon state={state} />
        <span class="clip">
          {count(locationCount, "location")} {unseen ? "not seen" : "at risk"}
        </span>
        {records > 0 && <span class="tag tinted">{number(records)} unknown</span>}
      </h3>
      <Link class="item" to={{ view: "locations", location: only }}>
        <span class="line">
          <span class="workload-name">{someOf(locations, locationCount)}</span>
          {confirmedAt && <Age of={confirmedAt} suffix=" ago" />}
        </span>
        <span class="said">{message}</span>
      </Link>
    </article>
  );
}
