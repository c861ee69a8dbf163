import type { ComponentChildren, JSX } from "preact";

import type { Api } from "../api";
import { sentence } from "../format";
import { Names } from "./more";
import { StateIcon } from "./state";

interface Props {
  state: string;
  title: string;
  where: string[];
  children?: ComponentChildren;
}

/** One thing that holds in some locations. */
export function Finding({ state, title, where, children }: Props): JSX.Element {
  return (
    <div class="finding">
      <StateIcon state={state} />
      <div>
        <strong>{state === "idle" ? title : sentence(title)}</strong>{" "}
        <span class="faint">
          in <Names of={where} />
        </span>
        {children}
      </div>
    </div>
  );
}

export function NotSeen({ unseen }: { unseen: Api["Unseen"][] }): JSX.Element | null {
  if (unseen.length === 0) return null;
  return (
    <Finding state="unknown" title="Not seen" where={unseen.map((it) => it.location)}>
      <p>
        <Names of={[...new Set(unseen.map((it) => it.message))]} />
      </p>
    </Finding>
  );
}
