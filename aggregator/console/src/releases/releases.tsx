import type { JSX } from "preact";

import type { Api } from "../api";
import { Clear } from "../parts/clear";
import { Pager, Panel } from "../parts/controls";
import { Link } from "../parts/link";
import { isNarrowed, type Route } from "../route";
import { BlindSpots } from "./blind-spots";
import { ReleaseRow } from "./release-row";

export function Releases({ route, page }: { route: Route; page: Api["ReleasesPage"] }): JSX.Element {
  const { items, paging, unseen, unmapped } = page;
  return (
    <>
      <BlindSpots unseen={unseen} unmapped={unmapped} />
      <Panel title="Releases" count={paging.total} class="releases" tools={<Pager route={route} paging={paging} />}>
        {items.map((release) => (
          <ReleaseRow key={release.name} route={route} release={release} />
        ))}
        {items.length === 0 && <NoReleases route={route} />}
      </Panel>
    </>
  );
}

function NoReleases({ route }: { route: Route }): JSX.Element {
  if (isNarrowed(route)) {
    return (
      <p class="blank">
        No release fits. <Clear route={route} />
      </p>
    );
  }
  return (
    <div class="blank no-releases">
      <strong>No release has been seen.</strong>
      <p>
        A release is what one Helm release, Argo CD Application, or Flux Kustomization or HelmRelease delivers. It shows
        here once a location reports it. Workloads that were applied in another way are in{" "}
        <Link to={{}}>the fleet</Link>.
      </p>
    </div>
  );
}
