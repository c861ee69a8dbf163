import type { JSX } from "preact";

import { nameParts } from "../format";

/** It wraps and is never cut, since two names may differ anywhere. */
export function WorkloadName({ workload }: { workload: string }): JSX.Element {
  const { namespace, name } = nameParts(workload);
  return (
    <span class="workload-name" title={workload}>
      {namespace && <span class="faint">{namespace}/</span>}
      <span>{name}</span>
    </span>
  );
}

/** The commonest kind goes without saying. */
export function Kind({ of }: { of?: string }): JSX.Element | null {
  return of && of.toLowerCase() !== "deployment" ? <span class="kind faint clip">{of}</span> : null;
}
