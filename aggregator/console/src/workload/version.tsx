// One version, with its containers and replicas.

import type { JSX } from "preact";

import type { Api } from "../api";
import { count, joined, number } from "../format";
import { More } from "../parts/more";
import { StateIcon } from "../parts/state";

interface Props {
  version: Api["VersionStatus"];
  status: Api["Status"];
  actions: (replica: string) => JSX.Element;
}

/** A custom resource may have neither a version nor a pod. */
export const isBlank = ({ label, containers, desiredScale }: Api["VersionStatus"]): boolean =>
  !label && desiredScale + Object.keys(containers).length === 0;

export function Version({ version, status, actions }: Props): JSX.Element | null {
  if (isBlank(version)) return null;
  const { name, commit, changeCause, replicasReady, desiredScale, containers, replicas, role, traffic } = version;
  const label = version.displayName ?? version.label;
  const origin = joined([commit && `commit ${commit}`, changeCause]);
  const made = Math.max(replicasReady, ...Object.values(containers).map((it) => it.resources.replicas));
  const first = status.podsOnly ? "newest" : "wanted";
  const ofWanted = typeof status.desiredScale === "number" && ` of ${number(desiredScale)}`;
  const [up, notUp] = status.jobExecutions ? ["running", "has not ended"] : ["ready", "not ready"];
  return (
    <section aria-label={`Version ${name}`}>
      <h3 class="line">
        <span class="mono wrap">{label || name}</span>
        <span class="tag">{version === status.versions[0] ? first : "previous"}</span>
        <span class="faint">{joined([role, typeof traffic === "number" && `${traffic}%`])}</span>
        {!status.jobExecutions && desiredScale + replicasReady > 0 && (
          <span class="end faint">
            {number(replicasReady)}
            {ofWanted} ready
          </span>
        )}
      </h3>
      {origin && <p class="faint">{origin}</p>}
      {Object.values(containers).map(({ name, image, runningImage, injected, restarts }) => (
        <p key={name} class="faint">
          {name} <span class="mono">{image}</span>
          <span class="message-text">
            {joined([
              runningImage && `rewritten to ${runningImage}`,
              injected && "injected",
              restarts && count(restarts.count, "restart"),
              typeof restarts?.exitCode === "number" && `last exit ${restarts.exitCode}`,
            ])}
          </span>
        </p>
      ))}
      <ul class="rows">
        {replicas.map(({ name, ready, terminating, restarts, node, zone }) => {
          const [state, word] = terminating ? ["suspended", "terminating"] : ready ? ["ready", up] : ["idle", notUp];
          return (
            <li key={name}>
              <span class="line">
                <StateIcon state={state} />
                <span class="mono clip from-start" title={name}>
                  <bdi>{name}</bdi>
                </span>
                {actions(name)}
              </span>
              <span class="message-text clip" title={node ?? undefined}>
                {joined([word, restarts && count(restarts, "restart"), zone, node ?? "no node"])}
              </span>
            </li>
          );
        })}
      </ul>
      {replicas.length > 0 && (
        <More count={made - replicas.filter((it) => !it.terminating).length} noun="replica">
          which <code>adsum replicas</code> lists
        </More>
      )}
    </section>
  );
}
