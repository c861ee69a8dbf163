import type { JSX } from "preact";

/** What an aggregator with an empty roster shows. */
export function FirstLocation({ limited }: { limited: boolean }): JSX.Element {
  const endpoint = new URL(".", location.href).href.replace(/\/$/, "");
  return (
    <section class="panel first-location">
      <h1>{limited ? "None of your token's locations is on the roster" : "No locations yet"}</h1>
      <p class="faint">
        A location is a Kubernetes cluster with a collector. It appears here as soon as it has a token.
      </p>
      <ol>
        <li>
          As an admin, add the location. This prints its token, and the Helm command that installs its collector.
          <pre>adsum location add eu-1 --label env=prod</pre>
        </li>
        <li>
          Run that command. Or save the token in a file, and start a collector where it can reach the cluster.
          <pre>adsum collector --location eu-1 --token-file eu-1.token --endpoint {endpoint}</pre>
        </li>
      </ol>
      <p class="faint">
        To look around first, <code>adsum up --demo</code> plays a sample fleet.
      </p>
    </section>
  );
}
