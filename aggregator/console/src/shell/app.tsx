import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";

import { Fleet } from "../fleet/fleet";
import { firstInView } from "../fleet/use-window";
import { sentence } from "../format";
import { Locations } from "../locations/locations";
import { Ticking } from "../parts/age";
import { Link } from "../parts/link";
import { type Route, useRoute, viewOf } from "../route";
import { type Connection, type Live, subjectOf } from "../stream/connection";
import { signIn, signOut, takeCode } from "../stream/sign-in";
import { type InView, wanted } from "../stream/wanted";
import { Workload } from "../workload/workload";
import { Banners } from "./banners";
import { Filters } from "./filters";
import { FirstLocation } from "./first-location";
import { Header } from "./header";
import { SignIn } from "./sign-in";

export function App({ connection }: { connection: Connection }): JSX.Element {
  const route = useRoute();
  const [live, setLive] = useState(connection.state);
  const [inView, setInView] = useState(firstInView);
  const [notice, setNotice] = useState<string>();
  const subscription = wanted(route, inView);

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

  const title = [live.status === "lost" && "Not live", route.workload ?? sentence(viewOf(route)), "adsum"];
  useEffect(() => {
    document.title = title.filter(Boolean).join(" · ");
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
    setNotice(failure && `still signed in: ${failure}`);
    if (!failure) connection.signedOut();
  };
  const frame = live.subject === subjectOf(subscription) ? live.frame : undefined;
  return (
    <Ticking now={() => connection.now()}>
      <div class={`app ${live.status}`}>
        <Header route={route} live={live} onSignOut={() => void leave()} />
        <Banners live={live} notice={notice} onDismiss={() => setNotice(undefined)} />
        <main key={subjectOf(subscription)} class={`${viewOf(route)}-view`}>
          {live.roster?.locations === 0 ? (
            <FirstLocation limited={Boolean(live.token?.locations?.length)} />
          ) : (
            <>
              <Filters route={route} environments={live.roster?.environments ?? []} />
              <Content route={route} live={{ ...live, frame }} onScroll={setInView} />
            </>
          )}
        </main>
      </div>
    </Ticking>
  );
}

function Content({
  route,
  live,
  onScroll,
}: {
  route: Route;
  live: Live;
  onScroll: (inView: InView) => void;
}): JSX.Element {
  const { refused, overview, grid, locations, workload, why, history } = live.frame ?? {};
  if (refused) {
    return (
      <p class="blank" role="alert">
        {sentence(refused.message)}. <Link to={{ view: route.view }}>Clear the filters</Link>
      </p>
    );
  }
  if (overview && grid) return <Fleet {...{ route, overview, grid, onScroll }} />;
  if (locations) return <Locations route={route} page={locations} />;
  if (workload && why) return <Workload {...{ route, why, history }} found={workload} role={live.token?.role} />;
  return <p class="blank waiting">{live.status === "lost" ? "Nothing can be shown until it is back." : "Loading…"}</p>;
}
