// One workload in one location, in a line.

import type { JSX } from "preact";

import type { Api } from "../api";
import { number, sentence } from "../format";
import { Age } from "../parts/age";
import { LocationLink } from "../parts/link";
import { known, StateLabel, stateWord } from "../parts/state";
import { withCode } from "../parts/with-code";
import type { Route } from "../route";
import { RunMarks } from "./runs";
import { isBlank } from "./version";

/** Past this, a bar is not divided into replicas. */
const MAX_SEGMENTS = 24;

/** A suspended record keeps its state while its location is silent. */
export const isCurrent = ({ state, record }: Api["WorkloadLocation"]): boolean =>
  state !== "unknown" && record?.status.freshness === "live";

export function causeOf({ state, record, confirmedAt, obstacle }: Api["WorkloadLocation"]): string {
  const why = obstacle ? `: ${obstacle}` : "";
  if (record) return record.status.message + (record.status.reason === "Stale" ? why : "");
  if (state === "missing") return "the fleet file expects it here, and it was not reported";
  return confirmedAt
    ? `its location has been silent for so long that the record has left the lists${why}`
    : (obstacle ?? "its collector has not proved its data current");
}

export function LocationState({ located: { state, record } }: Pick<Props, "located">): JSX.Element {
  return <StateLabel state={state} word={sentence(stateWord(state, record?.status.reason))} />;
}

export function Serving({ located, serves }: Pick<Props, "located" | "serves">): JSX.Element | null {
  const status = located.record?.status;
  if (located.state === "unknown") {
    return (
      <span class="serving faint">
        {located.confirmedAt ? (
          <>
            Seen <Age of={located.confirmedAt} suffix=" ago" />
          </>
        ) : (
          "Cannot tell"
        )}
      </span>
    );
  }
  if (!serves) return <strong class="serving error-text">Not serving</strong>;
  if (!status || status.jobExecutions || status.serving === 0 || !isCurrent(located)) return null;
  return <span class="serving faint">{number(status.serving)} serving</span>;
}

interface Props {
  route: Route;
  located: Api["WorkloadLocation"];
  serves: boolean;
  focused: boolean;
}

export function LocationRow({ route, located, serves, focused }: Props): JSX.Element {
  const { state, record } = located;
  const { versions = [], jobExecutions, desiredScale, lastKnown } = record?.status ?? {};
  const cause = causeOf(located);
  return (
    <LocationLink class={`is-${known(state)}`} {...{ route, located, focused }}>
      <LocationState located={located} />
      <span class={`versions ${isCurrent(located) ? "" : "old"}`}>
        {jobExecutions ? (
          <RunMarks label={versions[0]?.displayName ?? versions[0]?.label} runs={jobExecutions} />
        ) : (
          versions.map((version, position) => (
            <ReplicaBar
              key={version.name}
              version={version}
              wanted={position === 0}
              counted={typeof desiredScale === "number"}
            />
          ))
        )}
      </span>
      <Serving located={located} serves={serves} />
      {cause && (
        <span class="message-text">
          {withCode(cause)}
          {lastKnown && state === "unknown" && `; last known as ${lastKnown.state}`}
        </span>
      )}
    </LocationLink>
  );
}

interface BarProps {
  version: Api["VersionStatus"];
  wanted: boolean;
  /** It is known how many replicas are wanted. */
  counted: boolean;
}

function ReplicaBar({ version, wanted, counted }: BarProps): JSX.Element | null {
  if (isBlank(version)) return null;
  const { name, replicasReady, desiredScale, role, traffic, terminating } = version;
  const label = version.displayName ?? version.label;
  const size = Math.max(desiredScale, replicasReady, 1);
  const notes = [role, typeof traffic === "number" && `${traffic}%`, desiredScale === 0 && terminating > 0 && "ending"];
  const hasCount = counted || desiredScale > 0;
  return (
    <span
      class={`replica-bar ${wanted ? "wanted" : "previous"}`}
      title={`${wanted ? "Wanted" : "Previous"} version ${label} (${name})`}
    >
      <span class="line">
        <span class="mono wrap">{label || name}</span> <span class="faint clip">{notes.filter(Boolean).join(" ")}</span>{" "}
        {hasCount && (
          <span class="end">
            {number(replicasReady)}
            {counted ? `/${number(desiredScale)}` : " ready"}
          </span>
        )}
      </span>
      {hasCount && (
        <span class="track" style={{ "--segments": size > MAX_SEGMENTS ? 1 : size }}>
          <span style={{ width: `${(100 * replicasReady) / size}%` }} />
        </span>
      )}
    </span>
  );
}
