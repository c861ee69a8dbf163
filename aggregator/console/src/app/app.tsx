import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";

import { firstInView } from "../fleet/use-window";
import { joined } from "../format";
import { Ticking } from "../parts/age";
import { pastOf, useRoute } from "../route";
import { Drawers } from "../session/drawers";
import { mayEndShell } from "../session/live-shell";
import { questionOf } from "../stream/answers";
import { type Connection, isBehind } from "../stream/connection";
import { signIn, signOut, takeCode } from "../stream/sign-in";
import { subscriptionFor } from "../stream/subscription";
import { Banners } from "./banners";
import { Content } from "./content";
import { Filters } from "./filters";
import { FirstLocation } from "./first-location";
import { Header } from "./header";
import { shownFor, titleOf } from "./shown";
import { SignIn } from "./sign-in";
import { forgetWantedView } from "./wanted-view";

interface Props {
  connection: Connection;
  /** If the browser has just come back from an issuer, why that sign-in failed, if it did. */
  ssoOutcome?: Promise<string | undefined>;
}

export function App({ connection, ssoOutcome }: Props): JSX.Element {
  const route = useRoute();
  const [live, setLive] = useState(connection.state);
  const [inView, setInView] = useState(firstInView);
  const [isSigningOut, setIsSigningOut] = useState(false);
  const subscription = subscriptionFor(route, inView);
  const question = questionOf(route, subscription);
  const shown = shownFor(question, live);
  const { heading } = shown;

  useLayoutEffect(() => connection.subscribe(subscription, question));
  useLayoutEffect(() => {
    connection.onChange = setLive;
    const enter = async (outcome?: Promise<string | undefined>): Promise<void> => {
      const code = takeCode();
      const signingIn = code === undefined ? outcome : signIn({ code });
      if (signingIn) connection.setNotice(await signingIn);
      connection.open();
    };
    void enter(ssoOutcome);
    // A link that is pasted into an open tab does not load the page again.
    addEventListener("hashchange", () => void enter());
  }, [connection, ssoOutcome]);

  // The form's going is no sign of a sign-in, since it also goes when the page is left for a link.
  const isSignedIn = Boolean(live.token);
  useLayoutEffect(() => {
    if (isSignedIn) forgetWantedView();
  }, [isSignedIn]);

  const isPast = Boolean(pastOf(heading.route));
  const title =
    live.status === "signed-out"
      ? ["Sign in"]
      : [isPast ? "Past" : isBehind(live) && "Not live", titleOf(heading.route)];
  useEffect(() => {
    document.title = joined([...title, "adsum"]);
  });

  if (live.status === "signed-out") return <SignIn why={live.why} onSignedIn={() => connection.open()} />;
  const leave = async (): Promise<void> => {
    if (isSigningOut || !mayEndShell("sign out")) return;
    connection.setNotice(undefined);
    setIsSigningOut(true);
    const why = await signOut(live.token);
    setIsSigningOut(false);
    if (!why) connection.signedOut();
    else if (connection.state.status !== "signed-out") connection.setNotice(`still signed in: ${why}`);
  };
  return (
    <Ticking now={() => connection.now()} lostAt={isBehind(live) ? shown.frame?.time : undefined}>
      <div class={`app ${isBehind(live) ? "lost" : live.status} ${isPast ? "past" : ""}`}>
        <Header route={heading.route} live={live} onSignOut={() => void leave()} />
        <Banners {...{ live, shown, isSigningOut }} onDismiss={() => connection.setNotice(undefined)} />
        <Drawers>
          <main class="stack" key={heading.subject}>
            {live.roster?.locations === 0 ? (
              <FirstLocation limited={Boolean(live.token?.locations?.length)} />
            ) : (
              <>
                <Filters route={heading.route} environments={live.roster?.environments ?? []} />
                <Content route={shown.route} live={live} frame={shown.frame} onScroll={setInView} />
              </>
            )}
          </main>
        </Drawers>
      </div>
    </Ticking>
  );
}
