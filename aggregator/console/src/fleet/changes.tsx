// What people and pipelines have lately changed, since that is the likeliest cause of new trouble.

import type { JSX } from "preact";

import type { Api } from "../api";
import { fewOrCount, nameParts } from "../format";
import { Ago, useIsPast } from "../parts/age";
import { Panel } from "../parts/controls";
import { Link } from "../parts/link";
import { StateIcon } from "../parts/state";
import { Kind, WorkloadName } from "../parts/workload-name";
import { locationFiltersOf, type Route } from "../route";

export function Changes({ route, changes }: { route: Route; changes?: Api["RecentChanges"] | null }): JSX.Element {
  const title = useIsPast() ? "Changed in the hour before" : "Changed in the last hour";
  return (
    <Panel
      title={title}
      count={changes?.known && !changes.more ? changes.items.length : undefined}
      class="recent-changes"
      tools={route.q && <span class="faint">whatever the search</span>}
    >
      {changes?.items.map(({ workload, event, message, locations, locationCount, time }) => (
        <Link
          key={`${workload} ${message}`}
          class="item"
          to={{ ...locationFiltersOf(route), workload, at: event === "deleted" ? undefined : locations[0] }}
        >
          <span class="line">
            <WorkloadName workload={workload} />
            <Kind of={nameParts(workload).kind} />
            <span class="faint">{fewOrCount(locations, locationCount)}</span>
            <Ago of={time} />
          </span>
          <span class="message-text" title={message}>
            {message}
          </span>
        </Link>
      ))}
      {changes?.more && (
        <p class="more">
          There may be more, which <code>adsum history</code> shows.
        </p>
      )}
      {changes?.known && changes.items.length === 0 && !changes.more && <p class="blank">No change was reported.</p>}
      {!changes?.known && (
        <p class="blank">
          <StateIcon state="unknown" />
          Not known: the history cannot be read for that hour.
        </p>
      )}
    </Panel>
  );
}
