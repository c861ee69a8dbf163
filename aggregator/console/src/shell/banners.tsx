// What a reader must know before believing anything below.

import type { JSX } from "preact";

import { count, sentence, someOf } from "../format";
import { Age } from "../parts/age";
import { Icon } from "../parts/icon";
import { StateIcon } from "../parts/state";
import type { Live } from "../stream/connection";

export function Banners({
  live,
  notice,
  onDismiss,
}: {
  live: Live;
  notice?: string;
  onDismiss: () => void;
}): JSX.Element {
  const { status, why, asOf, roster, token } = live;
  const limits = [
    token?.namespaces?.length && `the namespace${token.namespaces.length > 1 ? "s" : ""} ${someOf(token.namespaces)}`,
    token?.locations?.length && `the location${token.locations.length > 1 ? "s" : ""} ${someOf(token.locations)}`,
  ].filter(Boolean);
  return (
    <aside class="banners" aria-label="Notices">
      {status === "lost" && (
        <p class="banner loud">
          <StateIcon state="unknown" />
          <span>
            <strong role="alert">The connection to the aggregator is lost.</strong>{" "}
            {asOf && (
              <>
                What you see is <Age of={asOf} suffix=" old" />.{" "}
              </>
            )}
            Reconnecting… {why && `${sentence(why)}.`}
          </span>
        </p>
      )}
      {roster?.faults.map((fault) => (
        <p key={fault} class="banner warning" role="alert">
          <StateIcon state="degraded" />
          {sentence(fault)}
        </p>
      ))}
      {notice && (
        <p class="banner warning" role="alert">
          <StateIcon state="degraded" />
          {sentence(notice)}
          <button class="quiet" aria-label="Dismiss" onClick={onDismiss}>
            <Icon name="close" />
          </button>
        </p>
      )}
      {roster && roster.samples > 0 && (
        <p class="banner">
          <strong>Sample data</strong>
          {roster.samples === roster.locations
            ? "This fleet is a recording. No cluster is contacted."
            : `A recording plays in ${count(roster.samples, "location")}.`}
        </p>
      )}
      {limits.length > 0 && (
        <p class="banner">
          <strong>Limited view</strong>
          Your token covers only {limits.join(" in ")}.
        </p>
      )}
    </aside>
  );
}
