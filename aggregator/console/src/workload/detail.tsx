// One record in full.

import { type ComponentChildren, Fragment, type JSX } from "preact";

import type { Api } from "../api";
import { joined, sentence } from "../format";
import { Icon } from "../parts/icon";
import { Endpoint } from "../parts/link";
import { known, StateLabel } from "../parts/state";
import type { Target } from "../session/drawer";
import { Evidence } from "./evidence";
import { causeOf, isCurrent, Serving } from "./location-row";
import { Runs } from "./runs";
import { Version } from "./version";

const SESSIONS = [
  ["logs", "logs", "Logs"],
  ["exec", "terminal", "Terminal"],
] as const;

interface Props {
  located: Api["WorkloadLocation"];
  serves: boolean;
  /** Absent without the operator role. */
  onOpen?: (target: Target) => void;
}

export function Detail({ located, serves, onOpen }: Props): JSX.Element {
  const { location, state, record, allows } = located;

  const actions = (replica?: string, only?: Target["action"]): JSX.Element => {
    if (!onOpen || !record) return <></>;
    const workload = `${record.namespace}/${record.workloadKind.toLowerCase()}:${record.workload}`;
    const troubled = ["failed", "down", "degraded"].includes(state);
    const containers = Object.keys(record.status.versions[0]?.containers ?? {});
    const offered = SESSIONS.filter(([action]) => (only ?? action) === action && (!replica || allows.includes(action)));
    const buttons = offered.map(([action, icon, word]) => (
      <button
        key={action}
        class={replica ? "icon-button" : ""}
        aria-label={replica && `${word} of ${replica}`}
        title={allows.includes(action) ? word : `Its collector was not started with --allow-${action}`}
        disabled={!allows.includes(action)}
        onClick={(event) =>
          onOpen({ action, location, workload, replica, troubled, containers, opener: event.currentTarget })
        }
      >
        <Icon name={icon} />
        {!replica && word}
      </button>
    ));
    return <span class="tools">{buttons}</span>;
  };
  const status = record?.status;
  const cause = causeOf(located);
  return (
    <section class={`panel detail is-${known(state)}`} aria-label={`Detail of ${location}`}>
      <header>
        <h2 class="clip">{location}</h2>
        {actions()}
      </header>
      <div class="verdict">
        <p class="line">
          <StateLabel state={state} />
          <Serving located={located} serves={serves} />
        </p>
        {cause && <p>{sentence(cause)}</p>}
        {status?.jobExecutions?.every((run) => !run.completionTime) && <p>No finished run has been seen yet.</p>}
        {status?.lastKnown && (
          <p class="faint">
            Last known as {[status.lastKnown.state, status.lastKnown.message].filter(Boolean).join(": ")}. All below is
            as it was then.
          </p>
        )}
      </div>
      {record && status && (
        <>
          <Facts record={record} />
          <Evidence status={status} />
          <div class={isCurrent(located) ? "" : "old"}>
            {status.jobExecutions && (
              <Runs runs={status.jobExecutions} actions={(replica) => actions(replica, "logs")} />
            )}
            {status.versions.map((version, position) => (
              <Version key={version.name} {...{ version, actions }} wanted={position === 0} />
            ))}
          </div>
        </>
      )}
    </section>
  );
}

function Facts({ record }: { record: Api["Record"] }): JSX.Element {
  const { endpoint, globalEndpoint, strategy, schedule, autoscaler, countsOnly } = record.status;
  const step = strategy?.steps ? `, step ${strategy.step ?? 0} of ${strategy.steps}` : "";
  const facts: [string, ComponentChildren][] = [
    ["Kind", joined([record.workloadKind, strategy && strategy.type + step])],
    ["Part of", record.system],
    ["Endpoint", endpoint && <Endpoint address={endpoint} />],
    ["Global", globalEndpoint && <Endpoint address={globalEndpoint} />],
    [
      "Schedule",
      schedule && <span class="mono">{[schedule.cron, schedule.timeZone].filter(Boolean).join(" in ")}</span>,
    ],
    ["Autoscaler", autoscaler && `${autoscaler.name}, from ${autoscaler.min} to ${autoscaler.max}`],
    ["Counts", countsOnly && "The controller's own: no pods were seen"],
  ];
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <Fragment key={name}>
            <dt class="faint">{name}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
    </dl>
  );
}
