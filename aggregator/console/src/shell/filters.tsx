// The search box and the filters. They hold no state of their own: the address does.

import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { nameParts } from "../format";
import { Icon } from "../parts/icon";
import { Link, WorkloadName } from "../parts/link";
import { FILTERS, go, locationFiltersOf, type Route, viewOf } from "../route";

const FIELDS = [
  ["namespace", "Namespace", "shop"],
  ["system", "Part of", "storefront"],
  ["location", "Locations", "eu-1,us-1"],
  ["selector", "Location labels", "region=eu,tier!=edge"],
] as const;

export function Filters({ route, environments }: { route: Route; environments: string[] }): JSX.Element {
  const [open, setOpen] = useState(false);
  const view = viewOf(route);
  const fields = FIELDS.filter(([key]) => view === "fleet" || key === "location" || key === "selector");
  const set = (change: Route): void => go({ ...route, page: undefined, ...change });
  const { kind } = nameParts(route.workload ?? "");
  const choices = [...new Set([...environments, ...(route.env ? [route.env] : [])])];

  const apply = (event: Event & { currentTarget: HTMLFormElement }): void => {
    event.preventDefault();
    const typed = new FormData(event.currentTarget);
    set(Object.fromEntries(fields.map(([key]) => [key, (typed.get(key) as string).trim()])));
    setOpen(false);
  };
  return (
    <div class="filters">
      {route.workload ? (
        <div class="breadcrumbs">
          <Link to={locationFiltersOf(route)}>Fleet</Link>
          <Icon name="forward" />
          <h1 tabIndex={-1}>
            <WorkloadName workload={route.workload} />
          </h1>
          {kind && <span class="tag">{kind}</span>}
        </div>
      ) : (
        <>
          <h1 class="visually-hidden" tabIndex={-1}>
            {view === "fleet" ? "Fleet" : "Locations"}
          </h1>
          <Search
            route={route}
            hint={view === "fleet" ? "Workload, location, version or image" : "Name, label or version"}
          />
        </>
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
      {FILTERS.filter((key) => key !== "env" && route[key]).map((key) => (
        <button key={key} class="applied" title="Remove this filter" onClick={() => set({ [key]: undefined })}>
          <span class="faint">{key}</span>
          <span class="clip">{route[key]}</span>
          <Icon name="close" />
        </button>
      ))}
      {open && (
        <form class="filter-form" onSubmit={apply}>
          {fields.map(([key, label, example]) => (
            <label key={key}>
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
    </div>
  );
}

function Search({ route, hint }: { route: Route; hint: string }): JSX.Element {
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const focus = (event: KeyboardEvent): void => {
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      field.current?.focus();
    };
    addEventListener("keydown", focus);
    return () => removeEventListener("keydown", focus);
  }, []);
  return (
    <label class="search">
      <Icon name="search" />
      <input
        ref={field}
        type="search"
        aria-label="Search"
        placeholder={hint}
        maxLength={200}
        spellcheck={false}
        autocapitalize="off"
        value={route.q ?? ""}
        onInput={(event) => go({ ...route, page: undefined, q: event.currentTarget.value }, "replaceState")}
      />
      {!route.q && <kbd aria-hidden="true">/</kbd>}
    </label>
  );
}
