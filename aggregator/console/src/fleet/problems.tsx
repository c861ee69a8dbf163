// The entries of "Needs attention": one for each cause.

import type { JSX } from "preact";

import type { Api } from "../api";
import { count, fewOrCount, nameParts, number, sentence, someOf } from "../format";
import { Age, Ago } from "../parts/age";
import { Link } from "../parts/link";
import { MoreLink } from "../parts/more";
import { stageState, stageWord } from "../parts/stage";
import { known, StateIcon } from "../parts/state";
import { withCode } from "../parts/with-code";
import { Kind, WorkloadName } from "../parts/workload-name";
import { locationFiltersOf, releaseRoute, type Route } from "../route";
import { showMatrix } from "./matrix";

export function WorkloadProblem({ route, problem }: { route: Route; problem: Api["WorkloadProblem"] }): JSX.Element {
  const { state, cause, reason, records, workloads, workloadCount } = problem;
  const moreWorkloads = workloadCount - new Set(workloads.map((it) => it.workload)).size;
  const moreRecords = workloads.reduce((left, it) => left - it.locationCount, records);
  // A workload at rest is here only for a certificate that needs renewing.
  const isWarning = ["ready", "idle", "suspended"].includes(state);
  const rest = {
    ...route,
    state,
    drift: undefined,
    q: isWarning ? [route.q, reason].filter(Boolean).join(" ") : route.q,
  };
  const look = isWarning ? "degraded" : known(state);
  return (
    <article class={`cause is-${look}`}>
      <h3 class="line">
        <StateIcon state={look} />
        <span class="clip">{sentence(cause)}</span>
        <span class="tag tinted">{isWarning ? count(records, "record") : `${number(records)} ${state}`}</span>
      </h3>
      {workloads.map((it) => (
        <Link
          key={[it.workload, ...it.locations].join()}
          class="item"
          to={{ ...locationFiltersOf(route), workload: it.workload, at: it.locations[0] }}
        >
          <span class="line">
            <WorkloadName workload={it.workload} />
            <Kind of={nameParts(it.workload).kind} />
            <span class="faint">{fewOrCount(it.locations, it.locationCount)}</span>
            {it.since && <Age of={it.since} suffix={it.beganUnseen ? " or more" : ""} />}
          </span>
          <span class="message-text">
            {it.notServing > 0 && (
              <strong class="error-text">
                Not serving{it.notServing < it.locationCount && ` in ${number(it.notServing)}`}.{" "}
              </strong>
            )}
            {withCode(it.message)}
          </span>
        </Link>
      ))}
      <MoreLink
        count={moreWorkloads || moreRecords}
        noun={moreWorkloads ? "workload" : "location"}
        to={rest}
        onFollow={showMatrix}
      />
    </article>
  );
}

export function LocationProblem({ route, problem }: { route: Route; problem: Api["LocationProblem"] }): JSX.Element {
  const { message, unseen, locations, locationCount, records, confirmedAt } = problem;
  const state = unseen ? "unknown" : "degraded";
  const only = locationCount === locations.length ? locations.join(",") : route.location;
  return (
    <article class={`cause is-${state}`}>
      <h3 class="line">
        <StateIcon state={state} />
        <span class="clip">
          {count(locationCount, "location")} {unseen ? "not seen" : "at risk"}
        </span>
        {records > 0 && <span class="tag tinted">{number(records)} unknown</span>}
      </h3>
      <Link class="item" to={{ ...locationFiltersOf(route), view: "locations", location: only }}>
        <span class="line">
          <span class="workload-name">{someOf(locations, locationCount)}</span>
          {confirmedAt && <Ago of={confirmedAt} />}
        </span>
        <span class="message-text">{withCode(message)}</span>
      </Link>
    </article>
  );
}

export function SharedCause({ route, cause }: { route: Route; cause: Api["SharedCause"] }): JSX.Element {
  const { kind, message, locations, workloads, workloadCount } = cause;
  const [workload = ""] = workloads;
  return (
    <article class="cause is-degraded">
      <h3 class="line">
        <StateIcon state="degraded" />
        <span class="clip">Failures share a {kind === "other" ? "cause" : kind}</span>
        <span class="tag tinted">{count(workloadCount, "workload")}</span>
      </h3>
      <Link class="item" to={{ ...locationFiltersOf(route), workload, at: locations[0] }}>
        <span class="line">
          <WorkloadName workload={workload} />
        </span>
        <span class="message-text whole">{message}</span>
      </Link>
      <MoreLink
        count={workloadCount - 1}
        noun="workload"
        to={{
          ...route,
          state: "down,failed,degraded",
          drift: undefined,
          location: kind === "registry" ? route.location : locations[0],
        }}
        onFollow={showMatrix}
      />
    </article>
  );
}

export function DeliveryProblem({ route, problem }: { route: Route; problem: Api["DeliveryProblem"] }): JSX.Element {
  const { release, stage, message, locations, locationCount } = problem;
  return (
    <article class={`cause is-${stageState(stage)}`}>
      <h3 class="line">
        <StateIcon state={stageState(stage)} />
        <span class="clip">Release held up</span>
        <span class="tag tinted">{stageWord(stage)}</span>
      </h3>
      <Link class="item" to={{ ...releaseRoute(route, release), at: locations[0] }}>
        <span class="line">
          <WorkloadName workload={release} />
          <span class="faint">{fewOrCount(locations, locationCount)}</span>
        </span>
        <span class="message-text">{withCode(message)}</span>
      </Link>
    </article>
  );
}
