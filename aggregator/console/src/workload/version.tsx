// One version, with its containers and replicas.

import type { JSX } from "preact";

import type { Api } from "../api";
import { count, joined, number } from "../format";
import { More } from "../parts/controls";
import { StateIcon } from "../parts/state";

interface Props {
  version: Api["VersionStatus"];
  wanted: boolean;
  actions: (replica: string) => JSX.Element;
}

export function Version({ version, wanted, actions }: Props): JSX.Element {
  const { name, commit, changeCause, replicasReady, desiredScale, containers, replicas } = version;
  const label = version.displayName ?? version.label;
  const origin = joined([commit && `commit ${commit}`, changeCause]);
  const made = Math.max(replicasReady, ...Object.values(containers).map((it) => it.resources.replicas));
  return (
    <section aria-label={`Version ${name}`}>
      <h3 class="line">
        <span class="mono clip">{label || name}</span>
        <span class="tag">{wanted ? "wanted" : "previous"}</span>
        {desiredScale + replicasReady > 0 && (
          <span class="end faint">
            {number(replicasReady)} of {number(desiredScale)} ready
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
          const [state, word] = terminating
            ? ["suspended", "terminating"]
            : ready
              ? ["ready", "ready"]
              : ["idle", "not ready"];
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
      {replicas.length > 0 && <More count={made - replicas.filter((it) => !it.terminating).length} noun="replica" />}
    </section>
  );
}
