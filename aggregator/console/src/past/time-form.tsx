// Sets the fleet view to a past time. It waits to be submitted, since each time costs the aggregator a copy of the fleet.

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { useNow } from "../parts/age";
import { go, type Route } from "../route";
import { forAddress, forField, parseTime, zone } from "./time";

const SHORTCUTS = [
  [15, "15 minutes ago"],
  [60, "1 hour ago"],
  [24 * 60, "24 hours ago"],
] as const;

export function TimeForm({ route }: { route: Route }): JSX.Element {
  const now = useNow();
  const [first] = useState(() => {
    const chosen = parseTime(route.time);
    return forField(chosen ? Date.parse(chosen) : now);
  });
  const show = (time: number): void => go({ ...route, time: forAddress(time) });
  const submit = (event: Event & { currentTarget: HTMLFormElement }): void => {
    event.preventDefault();
    show(Date.parse(new FormData(event.currentTarget).get("time") as string));
  };
  return (
    <form class="filter-form time-form" aria-label="Past time" onSubmit={submit}>
      <label>
        Show the fleet at ({zone()})
        <input name="time" type="datetime-local" step={1} max="9999-01-01T00:00" required defaultValue={first} />
      </label>
      <button class="primary">Show</button>
      {SHORTCUTS.map(([minutes, words]) => (
        <button key={words} type="button" onClick={() => show(now - minutes * 60_000)}>
          {words}
        </button>
      ))}
    </form>
  );
}
