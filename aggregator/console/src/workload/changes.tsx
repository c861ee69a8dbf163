// How the wanted version differs from the one before, for each group of locations that changed alike.

import { Fragment, type JSX } from "preact";
import { useState } from "preact/hooks";

import type { Api } from "../api";
import { count, sentence } from "../format";
import { Age } from "../parts/age";
import { Panel } from "../parts/controls";
import { Names } from "../parts/more";
import { LastReports } from "./caveats";
import { FieldTable, isRestart } from "./template-change";

const FIRST_GROUPS = 2;

export function Changes({ diff, focus }: { diff: Api["Diff"]; focus?: string }): JSX.Element {
  const [all, setAll] = useState(false);
  const isFocus = (location: string): number => Number(location === focus);
  const groups = diff.changes
    .map((it) => ({ ...it, locations: it.locations.toSorted((a, b) => isFocus(b) - isFocus(a)) }))
    .sort((a, b) => Number(b.locations[0] === focus) - Number(a.locations[0] === focus));
  const folded = groups.length > FIRST_GROUPS + 1 ? groups.length - FIRST_GROUPS : 0;
  return (
    <Panel title="What changed" class="template-changes">
      {groups.slice(0, all ? undefined : groups.length - folded).map((it) => (
        <Group key={it.locations[0]} group={it} unseen={diff.unseen} />
      ))}
      {folded > 0 && (
        <button class="more" aria-expanded={all} onClick={() => setAll(!all)}>
          {all ? "Hide" : "Show"} {count(folded, "other change")}
        </button>
      )}
    </Panel>
  );
}

function Group({ group, unseen }: { group: Api["ChangeGroup"]; unseen: Api["Unseen"][] }): JSX.Element {
  const { locations, version, summary, time, change, earlier = [] } = group;
  const isListed = change && change.fields.length > 0 && !isRestart(change);
  const isRenamed = change?.from && change.from !== version;
  return (
    <article class="change-group">
      <h3>
        <span>
          <span class="mono">{isRenamed ? `${change.from} → ${version}` : version}</span>{" "}
          {change?.rollback && <span class="tag">rolled back</span>}
          {isListed && !isRenamed && !change.rollback && <span class="tag">changed under the same version</span>}{" "}
          <span class="faint" title={locations.join(", ")}>
            in <Names of={locations} />
          </span>
        </span>
        {time && <Age of={time} suffix=" ago" />}
      </h3>
      {isListed ? <FieldTable change={change} /> : <p>{sentence(summary)}</p>}
      {earlier.map((it, position) => (
        <Fragment key={position}>
          <p class="faint earlier">
            Before that{it.from && ` (from ${it.from})`}:{isRestart(it) && " rollout restart"}
            {it.fields.length === 0 && " no field differs"}
          </p>
          {it.fields.length > 0 && !isRestart(it) && <FieldTable change={it} />}
        </Fragment>
      ))}
      <LastReports locations={locations} unseen={unseen} />
    </article>
  );
}
