// Chooses the two locations or environments to compare. The address holds the choice.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import type { Api } from "../api";
import { Panel } from "../parts/controls";
import { Link } from "../parts/link";
import { go, isNarrowed, type Route, visit } from "../route";
import { Comparison } from "./comparison";

interface Props {
  route: Route;
  diff: Api["Diff"];
  environments: string[];
  /** A location in which it fails and one in which it works. */
  suggested?: string | null;
}

export function Compare({ route, diff, environments, suggested }: Props): JSX.Element | null {
  const { between } = route;
  const shown = diff.comparison ? between : undefined;
  useEffect(() => {
    // Going back finds the page where it was left.
    if (shown && !visit()?.scrolls) document.querySelector(".compare")?.scrollIntoView();
  }, [shown]);
  const locations = diff.changes.flatMap((it) => it.locations).sort();
  if (locations.length < 2 && !between) return null;
  const [one = locations[0], other = locations[1]] = (between ?? suggested)?.split(",").map((it) => it.trim()) ?? [];
  const [fails, works] = suggested?.split(",") ?? [];
  const submit = (event: Event & { currentTarget: HTMLFormElement }): void => {
    event.preventDefault();
    go({ ...route, between: (new FormData(event.currentTarget).getAll("side") as string[]).join() });
  };
  const stop = between && <button onClick={() => go({ ...route, between: undefined })}>Stop comparing</button>;
  return (
    <Panel title="Compare" class="compare" tools={stop}>
      <form key={between} onSubmit={submit}>
        <Side label="First side" first={one} {...{ locations, environments }} />
        <span class="faint">with</span>
        <Side label="Second side" first={other} {...{ locations, environments }} />
        <button>Compare</button>
        {suggested && suggested !== between && (
          <Link class="related" to={{ ...route, between: suggested }}>
            Compare {fails}, where it fails, with {works}, where it works
          </Link>
        )}
      </form>
      {between && diff.comparison && (
        <Comparison comparison={diff.comparison} unseen={diff.unseen} isNarrowed={isNarrowed(route)} />
      )}
    </Panel>
  );
}

interface SideProps {
  label: string;
  first?: string;
  locations: string[];
  environments: string[];
}

function Side({ label, first = "", locations, environments }: SideProps): JSX.Element {
  // Without the prefix, a location of the same name would be meant.
  const prefixed = environments.map((name) => `env:${name}`);
  const initial = !locations.includes(first) && environments.includes(first) ? `env:${first}` : first;
  const [chosen, setChosen] = useState(initial);
  const others = [...locations, ...prefixed].includes(chosen) ? [] : [chosen];
  return (
    <select name="side" aria-label={label} value={chosen} onChange={(event) => setChosen(event.currentTarget.value)}>
      {environments.length > 0 && (
        <optgroup label="Environments">
          {environments.map((name) => (
            <option key={name} value={`env:${name}`}>
              {name}
            </option>
          ))}
        </optgroup>
      )}
      <optgroup label="Locations">
        {[...others, ...locations].map((name) => (
          <option key={name}>{name}</option>
        ))}
      </optgroup>
    </select>
  );
}
