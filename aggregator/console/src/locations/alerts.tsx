// The alerts that fire, and those that a silence holds back. With none, it takes no room.

import type { JSX } from "preact";

import type { Api } from "../api";
import { count, moment } from "../format";
import { Age } from "../parts/age";
import { ClearSearch } from "../parts/clear";
import { Pager, Panel } from "../parts/controls";
import { Link } from "../parts/link";
import { type State, StateLabel } from "../parts/state";
import { withCode } from "../parts/with-code";
import { type Route, routeOf } from "../route";

const KINDS: Partial<Record<string, [State, string]>> = {
  fleet: ["unknown", "Fleet"],
  silent: ["unknown", "Silent"],
  stale: ["unknown", "Stale"],
  blind: ["unknown", "Blind"],
  conflict: ["failed", "Conflict"],
  down: ["down", "Down"],
  failed: ["failed", "Failed"],
  missing: ["missing", "Missing"],
  degraded: ["degraded", "Degraded"],
  certificate: ["degraded", "Certificate"],
};

export const silenceInWords = ({ by, until, comment }: Api["SilenceSummary"]): string =>
  `by ${by} until ${moment(until)}${comment && `: ${comment}`}`;

export function Alerts({ route, page }: { route: Route; page: Api["RosterPage"] }): JSX.Element | null {
  const { alerts, alertCount, alertPaging, alertsLeftOut, silencedAlerts } = page;
  if (alertCount + alertsLeftOut + silencedAlerts.length === 0) return null;
  return (
    <Panel title="Alerts" count={alertCount} tools={<Pager route={route} paging={alertPaging} name="alerts" />}>
      <div class="alert-list">
        {alerts.map((alert) => (
          <Alert key={alert.id} route={route} alert={alert} />
        ))}
        {silencedAlerts.map((alert) => (
          <SilencedAlert key={alert.message} alert={alert} />
        ))}
      </div>
      {alertsLeftOut > 0 && (
        <p class="more">
          The search leaves out {count(alertsLeftOut, "alert")}. <ClearSearch route={route} />
        </p>
      )}
    </Panel>
  );
}

function Alert({ route, alert }: { route: Route; alert: Api["Alert"] }): JSX.Element {
  const { kind, message, firedAt, flapping, silence, url } = alert;
  const own = routeOf(url.slice(url.indexOf("?")));
  const to = { ...own, env: route.env, selector: route.selector, location: own.location ?? route.location };
  return (
    <Link class="alert" to={to}>
      <Trouble {...{ kind, message, silence }} />
      <span class="faint when">
        {flapping && <span class="tag">flapping</span>}
        fired <Age of={firedAt} suffix=" ago" />
      </span>
    </Link>
  );
}

function SilencedAlert({ alert }: { alert: Api["HeldAlert"] }): JSX.Element {
  return (
    <div class="alert">
      <Trouble {...alert} />
      <span class="faint when">
        held back, began <Age of={alert.since} suffix=" ago" />
      </span>
    </div>
  );
}

function Trouble({ kind, message, silence }: Pick<Api["HeldAlert"], "kind" | "message" | "silence">): JSX.Element {
  const [state, word] = KINDS[kind] ?? ["unknown", "Alert"];
  return (
    <>
      <span>
        <StateLabel state={state} word={word} />
      </span>
      <span class="message">
        {withCode(message)}
        {silence && <span class="message-text">silenced {silenceInWords(silence)}</span>}
      </span>
    </>
  );
}
