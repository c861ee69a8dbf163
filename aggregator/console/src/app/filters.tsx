// The search box and the filters. They hold no state of their own: the address does.

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { nameParts, sentence } from "../format";
import { Icon } from "../parts/icon";
import { Link } from "../parts/link";
import { Search } from "../parts/search";
import { WorkloadName } from "../parts/workload-name";
import { TimeForm } from "../past/time-form";
import { FILTERS, go, locationFiltersOf, narrowed, type Route, type ViewName, viewOf, visit } from "../route";

const FIELDS = [
  ["namespace", "Namespace", "shop"],
  ["system", "Part of", "storefront"],
  ["release", "Release", "flux-system/shop"],
  ["location", "Locations", "eu-1,us-1"],
  ["selector", "Location labels", "region=eu,tier!=edge"],
] as const;

/** The views that can be searched, and by what. The others are of one thing, which they name. */
const HINTS: Partial<Record<ViewName, string>> = {
  fleet: "Workload, state, place, version or release",
  releases: "Release, place, revision or stage",
  locations: "Name, state, label, version or alert",
};

export function Filters({ route, environments }: { route: Route; environments: string[] }): JSX.Element {
  const [open, setOpen] = useState(false);
  const [timeOpen, setTimeOpen] = useState(Boolean(route.time));
  const view = viewOf(route);
  const fields = FIELDS.filter(
    ([key]) => view === "fleet" || view === "releases" || key === "location" || key === "selector",
  );
  const set = (change: Route): void => go(narrowed(route, change));
  const hint = HINTS[view];
  const applied = FILTERS.filter((key) => route[key] && key !== "env" && !(key === "release" && view === "release"));
  const choices = [...new Set([...environments, ...(route.env ? [route.env] : [])])];

  const apply = (event: Event & { currentTarget: HTMLFormElement }): void => {
    event.preventDefault();
    const typed = new FormData(event.currentTarget);
    set(Object.fromEntries(fields.map(([key]) => [key, (typed.get(key) as string).trim()])));
    setOpen(false);
  };
  return (
    <div class="filters">
      {hint ? (
        <>
          <h1 class="visually-hidden" tabIndex={-1}>
            {sentence(view)}
          </h1>
          <Search route={route} hint={hint} />
        </>
      ) : (
        <Breadcrumbs route={route} />
      )}
      {choices.length > 0 && (
        <select
          aria-label="Environment"
          value={route.env ?? ""}
          onChange={(event) => set({ env: event.currentTarget.value })}
        >
          <option value="">All environments</option>
          {choices.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      )}
      <button aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name="filter" />
        Filter
      </button>
      {view === "fleet" && (
        <button aria-expanded={timeOpen} onClick={() => setTimeOpen(!timeOpen)}>
          <Icon name="clock" />
          Past time
        </button>
      )}
      {applied.map((key) => (
        <button key={key} class="applied" title="Remove this filter" onClick={() => set({ [key]: undefined })}>
          <span class="faint">{key}</span>
          <span class="clip">{route[key]}</span>
          <Icon name="close" />
        </button>
      ))}
      {open && (
        <form class="filter-form" onSubmit={apply}>
          {fields.map(([key, label, example]) => (
            <label key={`${key} ${route[key] ?? ""}`}>
              {label}
              <input
                name={key}
                defaultValue={route[key]}
                placeholder={example}
                spellcheck={false}
                autocapitalize="off"
              />
            </label>
          ))}
          <button class="primary">Apply</button>
        </form>
      )}
      {view === "fleet" && timeOpen && <TimeForm route={route} />}
    </div>
  );
}

function Breadcrumbs({ route }: { route: Route }): JSX.Element {
  const { kind } = nameParts(route.workload ?? "");
  const list = route.workload ? undefined : "releases";
  const left = visit()?.fromList?.route;
  const to = left && viewOf(left) === (list ?? "fleet") ? left : { ...locationFiltersOf(route), view: list };
  return (
    <div class="breadcrumbs">
      <Link to={to}>{sentence(list ?? "fleet")}</Link>
      <Icon name="forward" />
      <h1 tabIndex={-1}>
        <WorkloadName workload={route.workload ?? route.release ?? ""} />
      </h1>
      {kind && <span class="tag">{kind}</span>}
    </div>
  );
}
