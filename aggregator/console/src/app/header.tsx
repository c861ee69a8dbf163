import type { JSX } from "preact";

import type { Api } from "../api";
import { number } from "../format";
import logo from "../icon.svg";
import { Icon } from "../parts/icon";
import { Link } from "../parts/link";
import { StateIcon } from "../parts/state";
import { locationFiltersOf, pastOf, type Route, type ViewName, viewOf } from "../route";
import type { Live } from "../stream/connection";
import { switchTheme } from "./theme";

const STATUS = { connecting: "Connecting", live: "Live", slow: "Waiting", lost: "Not live", "signed-out": "" };

export function Brand(): JSX.Element {
  return (
    <span class="brand">
      <img src={logo} alt="" width={20} height={20} />
      <span>adsum</span>
    </span>
  );
}

export function Header({ route, live, onSignOut }: { route: Route; live: Live; onSignOut: () => void }): JSX.Element {
  const current = (...views: ViewName[]): "page" | undefined => (views.includes(viewOf(route)) ? "page" : undefined);
  // The roster is always of the present.
  const troubled = pastOf(route) ? 0 : (live.roster?.troubled ?? 0);
  return (
    <header class="top">
      <Brand />
      <nav aria-label="Views">
        <Link to={locationFiltersOf(route)} aria-current={current("fleet", "workload")}>
          Fleet
        </Link>
        <Link to={{ ...locationFiltersOf(route), view: "releases" }} aria-current={current("releases", "release")}>
          Releases
        </Link>
        <Link to={{ ...locationFiltersOf(route), view: "locations" }} aria-current={current("locations")}>
          Locations
          {troubled > 0 && (
            <span class="nav-count" title="Locations with something wrong">
              <StateIcon state="degraded" />
              {number(troubled)}
              <span class="visually-hidden"> with something wrong</span>
            </span>
          )}
        </Link>
      </nav>
      <span class="connection-status" title={live.version && `adsum ${live.version}`}>
        {pastOf(route) ? "Not live" : STATUS[live.status]}
      </span>
      {live.token && <Who token={live.token} />}
      <button class="icon-button" aria-label="Switch theme" title="Switch theme" onClick={switchTheme}>
        <Icon name="theme" />
      </button>
      <button class="icon-button" aria-label="Sign out" title="Sign out" onClick={onSignOut}>
        <Icon name="leave" />
      </button>
    </header>
  );
}

function Who({ token }: { token: Api["Token"] }): JSX.Element {
  const { identity } = token;
  return (
    <span
      class="identity clip"
      title={identity ? `${token.name}, signed in at ${identity.issuer}` : `Token ${token.id} ${token.name}`}
    >
      {identity && `${token.name} · `}
      {[...new Set((identity?.grants ?? [token]).map((grant) => grant.role))].join(", ")}
    </span>
  );
}
