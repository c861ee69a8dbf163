import type { JSX } from "preact";

import type { Api } from "../api";
import { joined, moment, number, sentence } from "../format";
import { Age, useLostAt } from "../parts/age";
import { Clear } from "../parts/clear";
import { Pager, Panel } from "../parts/controls";
import { Link } from "../parts/link";
import { type State, StateCounts, StateLabel } from "../parts/state";
import { withCode } from "../parts/with-code";
import { locationFiltersOf, narrowed, type Route } from "../route";
import { Alerts, silenceInWords } from "./alerts";

const LINKS = { connected: "Connected", disconnected: "Disconnected", never: "Never connected" };

export function Locations({ route, page }: { route: Route; page: Api["RosterPage"] }): JSX.Element {
  const { items, paging } = page;
  return (
    <>
      <Alerts route={route} page={page} />
      <Panel title="Locations" count={paging.total} class="locations" tools={<Pager route={route} paging={paging} />}>
        {items.length === 0 ? (
          <p class="blank">
            No location fits. <Clear route={route} />
          </p>
        ) : (
          <table>
            <thead>
              <tr>
                {["Name", "Data", "Link", "Workloads", "Versions", "Labels"].map((title) => (
                  <th key={title}>{title}</th>
                ))}
              </tr>
            </thead>
            {items.map((location) => (
              <Location key={location.name} route={route} location={location} />
            ))}
          </table>
        )}
      </Panel>
    </>
  );
}

/** A selector in Ctrlplane's JSON cannot be added to. */
function withLabel(route: Route, label: string): Route {
  const before = route.selector?.trim() ?? "";
  if (before.split(/\s*,\s*/).includes(label)) return route;
  return narrowed(route, { selector: before && !before.startsWith("{") ? `${before},${label}` : label });
}

function Location({ route, location }: { route: Route; location: Api["Location"] }): JSX.Element {
  const { name, environments, labels, freshness, partial, confirmedAt, link, workloads, allows = [] } = location;
  const { kubernetesVersion, collectorVersion, partialSince } = location;
  const isLive = freshness === "live";
  const word = useLostAt() ? `Was ${freshness}` : sentence(freshness);
  const unknown = (workloads.states.unknown ?? 0) + workloads.expired;
  const notes = notesOn(location);
  return (
    <tbody class={isLive ? "" : "not-live"} aria-label={name}>
      <tr>
        <th scope="row">
          <Link to={{ ...locationFiltersOf(route), location: name }}>{name}</Link>
          {environments.map((it) => (
            <span key={it} class="tag">
              {it}
            </span>
          ))}
          {location.sample && <span class="tag">sample</span>}
        </th>
        <td>
          <StateLabel
            state={isLive ? "ready" : "unknown"}
            word={partial ? "Partly seen for" : confirmedAt ? word : "None"}
          />{" "}
          {confirmedAt && !partial && <Age of={confirmedAt} suffix=" old" />}
          {partialSince && <Age of={partialSince} />}
        </td>
        <td>
          {LINKS[link]} {allows.length > 0 && <span class="faint">· allows {allows.join(", ")}</span>}
        </td>
        <td>
          <StateCounts counts={{ ...workloads.states, unknown, missing: workloads.missing }} withWords />
        </td>
        <td class="faint">
          {joined([
            kubernetesVersion && `Kubernetes ${kubernetesVersion}`,
            collectorVersion && `collector ${collectorVersion}`,
          ])}
        </td>
        <td class="labels">
          {Object.entries(labels).map(([key, value]) => (
            <Link key={key} class="tag" to={withLabel(route, `${key}=${value}`)}>
              {key}={value}
            </Link>
          ))}
        </td>
      </tr>
      {notes.length > 0 && (
        <tr class="notes">
          <td colSpan={6}>
            {notes.map(([state, word, text]) => (
              <p key={text}>
                <StateLabel state={state} word={word} /> {withCode(text)}
              </p>
            ))}
          </td>
        </tr>
      )}
    </tbody>
  );
}

/** What is wrong with a location, and what its collector cannot see. */
function notesOn(location: Api["Location"]): [State, string, string][] {
  const { message, conflict, freshness, link, gaps, workloads, clusterReplacedAt, silence } = location;
  const notes: [State, string, string][] = [];
  if (conflict) notes.push(["failed", "Conflict", message]);
  else if (freshness !== "live") notes.push(["unknown", link === "connected" ? "Blind" : "Not seen", message]);
  else if (message) notes.push(["degraded", "At risk", message]);
  if (workloads.expired > 0)
    notes.push(["unknown", "Expired", `${number(workloads.expired)} of its records have left the lists`]);
  if (clusterReplacedAt)
    notes.push(["idle", "Replaced", `another cluster took its name on ${moment(clusterReplacedAt)}`]);
  if (silence) notes.push(["paused", "Silenced", silenceInWords(silence)]);
  return [...notes, ...gaps.map((gap): [State, string, string] => ["unknown", "Less detail", gap])];
}
