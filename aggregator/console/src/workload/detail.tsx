// One record in full.

import type { ComponentChildren, JSX } from "preact";

import type { Api } from "../api";
import { joined, qualifiedName, sentence } from "../format";
import { FactList } from "../parts/facts";
import { Icon } from "../parts/icon";
import { Endpoint, Link } from "../parts/link";
import { known } from "../parts/state";
import { withCode } from "../parts/with-code";
import { locationFiltersOf, releaseRoute, type Route } from "../route";
import type { Target } from "../session/drawer";
import { Certificates } from "./certificates";
import { Evidence } from "./evidence";
import { causeOf, isCurrent, LocationState, Serving } from "./location-row";
import { Runs } from "./runs";
import { Version } from "./version";

const SESSIONS = [
  ["logs", "logs", "Logs"],
  ["exec", "terminal", "Terminal"],
] as const;

interface Props {
  route: Route;
  located: Api["WorkloadLocation"];
  serves: boolean;
  /** What the reader's roles allow here. */
  permitted: Target["action"][];
  onOpen: (target: Target) => void;
}

/** The containers of one replica, or else of any. */
function containersOf({ versions, jobExecutions }: Api["Status"], replica?: string): string[] {
  const owners = [
    ...versions.filter((it) => it.replicas.some(({ name }) => name === (replica ?? name))),
    ...(jobExecutions ?? []).filter((run) => !run.replicaGone && run.replica === (replica ?? run.replica)),
  ];
  return [...new Set(owners.flatMap((it) => Object.keys(it.containers)))];
}

export function Detail({ route, located, serves, permitted, onOpen }: Props): JSX.Element {
  const { location, state, record, allows } = located;

  const actions = (replica?: string, only?: Target["action"]): JSX.Element => {
    if (permitted.length === 0 || !record) return <></>;
    const workload = qualifiedName(record.namespace, record.workloadKind, record.workload);
    const containers = containersOf(record.status, replica);
    const offered = SESSIONS.filter(
      ([action]) => permitted.includes(action) && (only ?? action) === action && (!replica || allows.includes(action)),
    );
    const buttons = offered.map(([action, icon, word]) => (
      <button
        key={action}
        class={replica ? "icon-button" : ""}
        aria-label={replica && `${word} of ${replica}`}
        title={allows.includes(action) ? word : `Its collector was not started with --allow-${action}`}
        disabled={!allows.includes(action)}
        onClick={(event) => onOpen({ action, location, workload, replica, containers, opener: event.currentTarget })}
      >
        <Icon name={icon} />
        {!replica && word}
      </button>
    ));
    return <span class="tools">{buttons}</span>;
  };
  const status = record?.status;
  const cause = causeOf(located);
  const { versions = [], parts = [], jobExecutions } = status ?? {};
  const mayRun = parts.length > 0 || versions.some((it) => it.replicas.length > 0);
  const hasLogs = mayRun || jobExecutions?.some((run) => run.replica && !run.replicaGone);
  return (
    <section class={`panel detail is-${known(state)}`} aria-label={`Detail of ${location}`} tabIndex={0}>
      <header>
        <h2>{location}</h2>
        {hasLogs && actions(undefined, mayRun ? undefined : "logs")}
      </header>
      <div class="verdict">
        <p class="line">
          <LocationState located={located} />
          <Serving located={located} serves={serves} />
        </p>
        {cause && <p>{withCode(sentence(cause))}</p>}
        {status?.schedule && jobExecutions?.every((run) => !run.completionTime) && (
          <p>No finished run has been seen yet.</p>
        )}
        {status?.lastKnown && (
          <p class="faint">
            Last known as {withCode([status.lastKnown.state, status.lastKnown.message].filter(Boolean).join(": "))}. All
            below is as it was then.
          </p>
        )}
      </div>
      {record && status && (
        <>
          <Facts route={route} record={record} />
          <Evidence status={status} />
          <div class={isCurrent(located) ? "" : "old"}>
            {status.certificates && <Certificates certificates={status.certificates} />}
            {jobExecutions && <Runs runs={jobExecutions} actions={(replica) => actions(replica, "logs")} />}
            {versions.map((version) => (
              <Version key={version.name} {...{ version, status, actions }} />
            ))}
          </div>
        </>
      )}
    </section>
  );
}

function Facts({ route, record }: { route: Route; record: Api["Record"] }): JSX.Element {
  const { endpoint, globalEndpoint, strategy, schedule, autoscaler, countsOnly, podsOnly, owner, parts } =
    record.status;
  const step = strategy?.steps ? `, step ${strategy.step ?? 0} of ${strategy.steps}` : "";
  const related = ({ kind, name }: Api["RelatedWorkload"]): JSX.Element => {
    const workload = qualifiedName(record.namespace, kind, name);
    return (
      <Link key={workload} class="related" to={{ ...locationFiltersOf(route), workload, at: record.name }}>
        <span class="faint">{kind}</span> {name}
      </Link>
    );
  };
  const facts: [string, ComponentChildren][] = [
    ["Kind", joined([...new Set([record.workloadKind, strategy && strategy.type + step])])],
    ["Weight", typeof strategy?.weight === "number" && `${strategy.weight}% of requests to the wanted version`],
    ["Owner", owner && related(owner)],
    ["Parts", parts?.map(related)],
    [
      "Release",
      record.release && (
        <Link class="related" to={{ ...releaseRoute(route, record.release), at: record.name }}>
          {record.release}
        </Link>
      ),
    ],
    ["Part of", record.system],
    ["Endpoint", endpoint && <Endpoint address={endpoint} />],
    ["Global", globalEndpoint && <Endpoint address={globalEndpoint} />],
    [
      "Schedule",
      schedule && <span class="mono">{[schedule.cron, schedule.timeZone].filter(Boolean).join(" in ")}</span>,
    ],
    [
      "Autoscaler",
      autoscaler && (
        <>
          {`${autoscaler.name}, from ${autoscaler.min} to ${autoscaler.max}`}
          {autoscaler.fault && <span class="error-text">{sentence(autoscaler.fault)}</span>}
        </>
      ),
    ],
    ["Judged by", podsOnly && "Its pods alone"],
    ["Counts", countsOnly && "The controller's own: no pods were seen"],
  ];
  return <FactList facts={facts} />;
}
