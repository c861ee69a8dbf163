// One release in one location, in full: its members, and what its GitOps tool says.

import type { JSX } from "preact";

import type { Api } from "../api";
import { nameParts, number, qualifiedName, sentence } from "../format";
import { FactList } from "../parts/facts";
import { Link } from "../parts/link";
import { oldIfUnseen, StageLabel, stageState } from "../parts/stage";
import { StateLabel, stateWord } from "../parts/state";
import { withCode } from "../parts/with-code";
import { Kind, WorkloadName } from "../parts/workload-name";
import { locationFiltersOf, type Route } from "../route";
import { toolName } from "./labels";

interface Props {
  route: Route;
  tool: Api["Tool"];
  located: Api["ReleaseLocation"];
}

export function Detail({ route, tool, located }: Props): JSX.Element {
  const { location, stage, revision, message, members = [], sync } = located;
  return (
    <section class={`panel detail is-${stageState(stage)}`} aria-label={`Detail of ${location}`}>
      <header>
        <h2>{location}</h2>
      </header>
      <div class="verdict">
        <p class="line">
          <StageLabel stage={stage} />
          <span class="mono end revision">{revision}</span>
        </p>
        {message && <p>{withCode(sentence(message))}</p>}
        {stageState(stage) === "unknown" && <p class="faint">What is below may no longer hold.</p>}
      </div>
      <div class={oldIfUnseen(stage)}>
        <section class="members" aria-label="Members">
          <h3>Members {members.length > 0 && <span class="faint">{number(members.length)}</span>}</h3>
          {members.map((member) => (
            <Member key={member.workload} {...{ route, location, member }} />
          ))}
          {members.length === 0 && <p class="faint">No workload of it has been reported here.</p>}
        </section>
        {sync && <Sync tool={tool} sync={sync} />}
      </div>
    </section>
  );
}

interface MemberProps {
  route: Route;
  location: string;
  member: Api["ReleaseMember"];
}

function Member({ route, location, member }: MemberProps): JSX.Element {
  const { workload, state, reason, message, version, ready, desired, hook } = member;
  const { namespace, kind, name } = nameParts(workload);
  // A Deployment's name lacks its kind, and without that would also mean its namesakes.
  const qualified = qualifiedName(namespace ?? "", kind ?? "deployment", name ?? "");
  return (
    <Link class="member" to={{ ...locationFiltersOf(route), workload: qualified, at: location }}>
      <StateLabel state={state} word={sentence(stateWord(state, reason))} />
      <span class="line">
        <WorkloadName workload={workload} />
        <Kind of={kind} />
        {hook && <span class="tag">hook</span>}
      </span>
      <span class="mono wrap" title={version}>
        {version}
      </span>
      <span class="ready-count" title="Ready replicas of this version">
        {desired > 0 && `${number(ready)}/${number(desired)}`}
      </span>
      <span class="message-text">{withCode(message)}</span>
    </Link>
  );
}

function Sync({ tool, sync }: { tool: Api["Tool"]; sync: Api["SyncSummary"] }): JSX.Element {
  const { name, location, repositories, wanted, tried, applied, suspended, drift } = sync;
  const revision = (text?: string | null): JSX.Element =>
    text ? <span class="mono">{text}</span> : <span class="faint">Not reported</span>;
  return (
    <section class="sync" aria-label="What its tool says">
      <h3>{toolName(tool)}</h3>
      <FactList
        facts={[
          ["Object", `${name} in ${location}`],
          [
            "Repository",
            repositories.length > 0 &&
              repositories.map((it) => (
                <p key={it} class="mono">
                  {it}
                </p>
              )),
          ],
          ["Wanted", revision(wanted)],
          ["Tried", revision(tried)],
          ["Applied", revision(applied)],
          ["Suspended", suspended && "Yes, it or its source"],
          ["Drift", drift],
        ]}
      />
    </section>
  );
}
