// The certificate of each of a workload's hosts.

import type { JSX } from "preact";

import type { Api } from "../api";
import { duration, joined, moment, sentence } from "../format";
import { useNow } from "../parts/age";
import { type State, StateLabel } from "../parts/state";

type Certificate = Api["HostCertificate"];

const LOOKS: Partial<Record<string, State>> = {
  valid: "ready",
  expiring: "degraded",
  issuing: "deploying",
  stuck: "failed",
  failed: "failed",
  invalid: "failed",
  expired: "failed",
};

function Expiry({ time }: { time: string }): JSX.Element {
  const left = Date.parse(time) - useNow();
  return (
    <time dateTime={time} title={moment(time)}>
      {left > 0 ? `expires in ${duration(left)}` : `expired ${duration(-left)} ago`}
    </time>
  );
}

export function Certificates({ certificates }: { certificates: Certificate[] }): JSX.Element {
  return (
    <section aria-label="Certificates">
      <h3>Certificates</h3>
      <ul class="rows">
        {certificates.map(({ host, state, message, issuer, notAfter, served }) => (
          <li key={host}>
            <span class="line">
              <StateLabel state={LOOKS[state] ?? "unknown"} word={state} />
              <span class="mono clip" title={host}>
                {host}
              </span>
            </span>
            {(issuer ?? notAfter) && (
              <span class="message-text">
                {joined([issuer, !served && "as cert-manager has it"])}
                {notAfter && " · "}
                {notAfter && <Expiry time={notAfter} />}
              </span>
            )}
            {/* With one host, its step has said this already. */}
            {message && certificates.length > 1 && <span class="message-text">{sentence(message)}</span>}
          </li>
        ))}
      </ul>
    </section>
  );
}
