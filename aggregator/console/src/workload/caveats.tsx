// What a list of differences cannot tell.

import type { JSX } from "preact";

import type { Api } from "../api";
import { someOf } from "../format";
import { StateIcon } from "../parts/state";

export function Caveat({ text }: { text: string }): JSX.Element {
  return (
    <p class="caveat">
      <StateIcon state="unknown" />
      {text}
    </p>
  );
}

/** A location that is not seen may have another template by now. */
export function LastReports({
  locations,
  unseen,
}: {
  locations: string[];
  unseen: Api["Unseen"][];
}): JSX.Element | null {
  const names = new Set(unseen.map((it) => it.location));
  const old = [...new Set(locations)].filter((it) => names.has(it));
  return old.length > 0 ? <Caveat text={`Not seen, so as last reported: ${someOf(old)}.`} /> : null;
}
