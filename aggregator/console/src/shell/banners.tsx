// What a reader must know before believing anything below.

import type { ComponentChildren, JSX } from "preact";

import { count, sentence, someOf } from "../format";
import { Age } from "../parts/age";
import { Icon } from "../parts/icon";
import { StateIcon } from "../parts/state";
import { withCode } from "../parts/with-code";
import { PastBanner, PresentBanner } from "../past/banners";
import { pastOf, type Route } from "../route";
import type { Live } from "../stream/connection";

export function Warning({ text, children }: { text: string; children?: ComponentChildren }): JSX.Element {
  return (
    <p class="banner warning" role="alert">
      <StateIcon state="degraded" />
      {withCode(sentence(text))}
      {children}
    </p>
  );
}

interface Props {
  route: Route;
  live: Live;
  notice?: string;
  onDismiss: () => void;
}

export function Banners({ route, live, notice, onDismiss }: Props): JSX.Element {
  const { status, why, asOf, roster, token } = live;
  const past = pastOf(route);
  const limits = [
    token?.namespaces?.length && `the namespace${token.namespaces.length > 1 ? "s" : ""} ${someOf(token.namespaces)}`,
    token?.locations?.length && `the location${token.locations.length > 1 ? "s" : ""} ${someOf(token.locations)}`,
  ].filter(Boolean);
  return (
    <aside aria-label="Notices">
      {past ? <PastBanner route={route} refused={Boolean(live.frame?.refused)} /> : <PresentBanner route={route} />}
      {status === "lost" && (
        <p class="banner disconnected">
          <StateIcon state="unknown" />
          <span>
            <strong role="alert">The connection to the aggregator is lost.</strong>{" "}
            {asOf && !past && (
              <>
                What you see is <Age of={asOf} suffix=" old" />.{" "}
              </>
            )}
            Reconnecting… {why && `${sentence(why)}.`}
          </span>
        </p>
      )}
      {roster?.faults.map((fault) => (
        <Warning key={fault} text={past ? `at present, ${fault}` : fault} />
      ))}
      {notice && (
        <Warning text={notice}>
          <button class="icon-button" aria-label="Dismiss" onClick={onDismiss}>
            <Icon name="close" />
          </button>
        </Warning>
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
