import type { ComponentChildren, JSX } from "preact";

import type { Api } from "../api";
import { sentence } from "../format";
import { FirstFew, Names } from "./more";
import { StateIcon } from "./state";
import { withCode } from "./with-code";

const MAX_MESSAGES = 3;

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
      <FirstFew most={MAX_MESSAGES} noun="message">
        {[...new Set(unseen.map((it) => it.message))].map((message) => (
          <p key={message}>{withCode(message)}</p>
        ))}
      </FirstFew>
    </Finding>
  );
}
