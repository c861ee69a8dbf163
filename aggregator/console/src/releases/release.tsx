import type { JSX } from "preact";

import type { Api } from "../api";
import { ClearSearch } from "../parts/clear";
import { Pager, Panel } from "../parts/controls";
import { Link } from "../parts/link";
import { MoreLink } from "../parts/more";
import { Search } from "../parts/search";
import { StageCounts } from "../parts/stage";
import { locationFiltersOf, type Route, visit } from "../route";
import { BlindSpots } from "./blind-spots";
import { Detail } from "./detail";
import { Revisions, toolName } from "./labels";
import { ReleaseRow } from "./release-row";
import { StageRow } from "./stage-row";

export function Release({ route, page }: { route: Route; page: Api["ReleasePage"] }): JSX.Element {
  const { release, children, childCount, paging, unseen, unmapped } = page;
  // Unless a location is named, the detail follows whichever is most urgent.
  const focus = release?.locations.find((it) => !route.at || it.location === route.at);
  const delivered = { ...route, view: "releases", at: undefined, page: undefined, q: undefined };
  return (
    <div class="release stack">
      <div class="overall stack">
        {release && <Summary route={route} release={release} />}
        <BlindSpots unseen={unseen} unmapped={unmapped} />
        {release && (
          <Panel
            title="Locations"
            class="stages"
            count={paging.total}
            tools={<Pager route={{ ...route, at: undefined }} paging={paging} />}
          >
            {(paging.total > paging.size || route.q !== undefined || visit()?.typed) && (
              <Search route={route} hint="Location, environment, revision or stage" />
            )}
            {paging.total === 0 && (
              <p class="blank">
                No location fits. <ClearSearch route={route} />
              </p>
            )}
            {release.locations.map((located) => (
              <StageRow key={located.location} {...{ route, located }} focused={located === focus} />
            ))}
          </Panel>
        )}
        {!release && children.length === 0 && (
          <p class="panel blank">
            No location has reported this release. <Link to={{ view: "releases" }}>See all releases</Link>
          </p>
        )}
        {children.length > 0 && (
          <Panel
            title="Releases that it delivers"
            count={childCount}
            class="releases"
            tools={
              <Link class="related" to={delivered}>
                See all
              </Link>
            }
          >
            {children.map((child) => (
              <ReleaseRow key={child.name} route={route} release={child} />
            ))}
            <MoreLink count={childCount - children.length} noun="release" to={delivered} />
          </Panel>
        )}
      </div>
      {release && focus && <Detail route={route} tool={release.tool} located={focus} />}
      {release && !focus && route.at && (
        <p class="panel blank detail">
          {route.at} {route.q ? "does not fit the search" : "has not reported it"}.
        </p>
      )}
    </div>
  );
}

function Summary({ route, release }: { route: Route; release: Api["Release"] }): JSX.Element {
  return (
    <section class="panel release-summary" aria-label="Summary">
      <StageCounts stages={release.stages} />
      <p class="line">
        <span>{toolName(release.tool)}</span>
        <Revisions revisions={release.revisions} all />
        <Link class="related end" to={{ ...locationFiltersOf(route), release: release.name }}>
          Compare its members across locations
        </Link>
      </p>
    </section>
  );
}
