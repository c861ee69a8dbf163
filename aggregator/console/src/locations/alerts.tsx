// The alerts that fire. With none, it takes no room.

import type { JSX } from "preact";

import type { Api } from "../api";
import { moment } from "../format";
import { Age } from "../parts/age";
import { More, Panel } from "../parts/controls";
import { Link } from "../parts/link";
import { type State, StateLabel } from "../parts/state";
import { routeOf } from "../route";

const KINDS: Partial<Record<string, [State, string]>> = {
  fleet: ["unknown", "Fleet"],
  silent: ["unknown", "Silent"],
  stale: ["unknown", "Stale"],
  blind: ["unknown", "Blind"],
  conflict: ["failed", "Conflict"],
  down: ["down", "Down"],
  failed: ["failed", "Failed"],
  certificate: ["degraded", "Certificate"],
};

export function Alerts({ page }: { page: Api["RosterPage"] }): JSX.Element | null {
  const { alerts, alertCount } = page;
  if (alerts.length === 0) return null;
  return (
    <Panel title="Alerts" count={alertCount}>
      <div class="alert-list">
        {alerts.map((alert) => (
          <Alert key={alert.id} alert={alert} />
        ))}
        <More count={alertCount - alerts.length} noun="alert" />
      </div>
    </Panel>
  );
}

function Alert({ alert }: { alert: Api["Alert"] }): JSX.Element {
  const { kind, message, firedAt, flapping, silencedUntil, url } = alert;
  const [state, word] = KINDS[kind] ?? ["unknown", "Alert"];
  const to = routeOf(url.slice(url.indexOf("?")));
  return (
    <Link class="alert" to={to}>
      <span>
        <StateLabel state={state} word={word} />
      </span>
      <span class="message">{message}</span>
      <span class="faint when">
        {flapping && <span class="tag">flapping</span>}
        {silencedUntil && (
          <span class="tag" title={`Until ${moment(silencedUntil)}`}>
            silenced
          </span>
        )}
        fired <Age of={firedAt} suffix=" ago" />
      </span>
    </Link>
  );
}
