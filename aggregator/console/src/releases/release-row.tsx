// One release over all its locations, in a line.

import type { JSX } from "preact";

import type { Api } from "../api";
import { Link } from "../parts/link";
import { oldIfUnseen, StageCounts, stageWord } from "../parts/stage";
import { StateIcon } from "../parts/state";
import { withCode } from "../parts/with-code";
import { WorkloadName } from "../parts/workload-name";
import { releaseRoute, type Route } from "../route";
import { Revisions, toolName } from "./labels";

export function ReleaseRow({ route, release }: { route: Route; release: Api["Release"] }): JSX.Element {
  const [urgent] = release.locations;
  return (
    <Link class="release-row" to={releaseRoute(route, release.name)}>
      <span class="release-name">
        <WorkloadName workload={release.name} />
        <span class="faint clip">{toolName(release.tool)}</span>
      </span>
      <Revisions revisions={release.revisions} />
      <StageCounts stages={release.stages} />
      {urgent?.message && <Urgent located={urgent} />}
    </Link>
  );
}

function Urgent({ located: { location, stage, message, worst } }: { located: Api["ReleaseLocation"] }): JSX.Element {
  return (
    <span class="urgent">
      <span class="line">
        <strong>{location}</strong> <span class="stage-word">{stageWord(stage)}</span>{" "}
        {worst && (
          <span class={`line worst faint ${oldIfUnseen(stage)}`} title="Its member in the worst state">
            <StateIcon state={worst.state} />
            <span>{worst.workload}</span> <span>{worst.state}</span>
          </span>
        )}
      </span>
      <span class="message-text">{withCode(message)}</span>
    </span>
  );
}
