import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";

import { firstInView } from "../fleet/use-window";
import { joined, sentence } from "../format";
import { Ticking } from "../parts/age";
import { pastOf, useRoute, viewOf } from "../route";
import { Drawers } from "../session/drawers";
import { type Connection, subjectOf } from "../stream/connection";
import { probe, signIn, signOut, takeCode } from "../stream/sign-in";
import { subscriptionFor } from "../stream/subscription";
import { Banners } from "./banners";
import { Content } from "./content";
import { Filters } from "./filters";
import { FirstLocation } from "./first-location";
import { Header } from "./header";
import { SignIn } from "./sign-in";

export function App({ connection }: { connection: Connection }): JSX.Element {
  const route = useRoute();
  const [live, setLive] = useState(connection.state);
  const [inView, setInView] = useState(firstInView);
  const [notice, setNotice] = useState<string>();
  const subscription = subscriptionFor(route, inView);

  useLayoutEffect(() => connection.subscribe(subscription));
  useLayoutEffect(() => {
    connection.onChange = setLive;
    const enter = async (code?: string): Promise<void> => {
      if (code !== undefined) setNotice(await signIn({ code }));
      connection.open();
    };
    void enter(takeCode());
    // A link that is pasted into an open tab does not load the page again.
    addEventListener("hashchange", () => void enter(takeCode()));
  }, [connection]);

  const title = [
    pastOf(route) ? "Past" : live.status === "lost" && "Not live",
    route.workload?.replace(/[^/]*:/, "") ?? (viewOf(route) === "release" ? route.release : sentence(viewOf(route))),
    "adsum",
  ];
  useEffect(() => {
    document.title = joined(title);
  });

  if (live.status === "signed-out") {
    const enter = (): void => {
      setNotice(undefined);
      connection.open();
    };
    return <SignIn why={notice ?? live.why} onSignedIn={enter} />;
  }
  const leave = async (): Promise<void> => {
    const failure = await signOut();
    const byProxy = !failure && live.token?.identity && (await probe()).is === "signed-in";
    const why = byProxy ? "the proxy in front signs you in, so sign out there" : failure;
    setNotice(why && `still signed in: ${why}`);
    if (!why) connection.signedOut();
  };
  const frame = live.subject === subjectOf(subscription) ? live.frame : undefined;
  return (
    <Ticking now={() => connection.now()} lostAt={live.status === "lost" ? live.asOf : undefined}>
      <div class={`app ${live.status} ${pastOf(route) ? "past" : ""}`}>
        <Header route={route} live={live} onSignOut={() => void leave()} />
        <Banners route={route} live={{ ...live, frame }} notice={notice} onDismiss={() => setNotice(undefined)} />
        <Drawers>
          <main class="stack" key={subjectOf(subscription)}>
            {live.roster?.locations === 0 ? (
              <FirstLocation limited={Boolean(live.token?.locations?.length)} />
            ) : (
              <>
                <Filters route={route} environments={live.roster?.environments ?? []} />
                <Content route={route} live={{ ...live, frame }} onScroll={setInView} />
              </>
            )}
          </main>
        </Drawers>
      </div>
    </Ticking>
  );
}
