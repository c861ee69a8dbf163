// Where the releases on the page may not be the whole truth.

import type { JSX } from "preact";

import type { Api } from "../api";
import { Finding, NotSeen } from "../parts/finding";
import { FirstFew, Names } from "../parts/more";

const MAX_DESTINATIONS = 3;

export function BlindSpots({ unseen, unmapped }: Pick<Api["ReleasesPage"], "unseen" | "unmapped">): JSX.Element | null {
  if (unseen.length + unmapped.length === 0) return null;
  const destinations = [...new Set(unmapped.map((it) => it.destination))];
  return (
    <section class="panel" aria-label="What cannot be seen">
      <NotSeen unseen={unseen} />
      <FirstFew most={MAX_DESTINATIONS} noun="destination">
        {destinations.map((destination) => {
          const bound = unmapped.filter((it) => it.destination === destination);
          const where = [...new Set(bound.map((it) => it.location))];
          return (
            <Finding key={destination} state="unknown" title="Unknown destination" where={where}>
              <p>
                No location is known to be <code>{destination}</code>, which{" "}
                <Names of={bound.map((it) => it.release)} /> goes to. List it under a location’s{" "}
                <code>destinations</code> in the fleet file.
              </p>
            </Finding>
          );
        })}
      </FirstFew>
    </section>
  );
}
