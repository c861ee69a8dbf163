// What a reader must know before believing anything below.

import type { ComponentChildren, JSX } from "preact";

import { count, sentence, someOf } from "../format";
import { Icon } from "../parts/icon";
import { StateIcon } from "../parts/state";
import { withCode } from "../parts/with-code";
import { PastBanner, PresentBanner } from "../past/banners";
import { pastOf } from "../route";
import { isBehind, type Live } from "../stream/connection";
import { BehindBanner } from "./behind";
import type { Shown } from "./shown";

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
  live: Live;
  shown: Shown;
  isSigningOut: boolean;
  onDismiss: () => void;
}

export function Banners({ live, shown, isSigningOut, onDismiss }: Props): JSX.Element {
  const { notice, roster, token } = live;
  const { route } = shown.heading;
  const past = pastOf(route);
  const limits = [
    token?.namespaces?.length && `the namespace${token.namespaces.length > 1 ? "s" : ""} ${someOf(token.namespaces)}`,
    token?.locations?.length && `the location${token.locations.length > 1 ? "s" : ""} ${someOf(token.locations)}`,
  ].filter(Boolean);
  return (
    <aside aria-label="Notices">
      {past ? <PastBanner route={route} refused={Boolean(shown.frame?.refused)} /> : <PresentBanner route={route} />}
      {isSigningOut && <Warning text="signing out… You are still signed in until the aggregator answers." />}
      {isBehind(live) && <BehindBanner live={live} shown={shown} />}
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
