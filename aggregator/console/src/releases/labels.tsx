// What delivers a release, and which revisions it is at.

import type { JSX } from "preact";

import type { Api } from "../api";
import { count, number } from "../format";
import { FirstFew } from "../parts/more";

const MAX_REVISIONS = 3;

const TOOLS = new Map<Api["Tool"], string>([
  ["Helm", "Helm"],
  ["Application", "Argo CD Application"],
  ["Kustomization", "Flux Kustomization"],
  ["HelmRelease", "Flux HelmRelease"],
]);

export const toolName = (tool: Api["Tool"]): string => TOOLS.get(tool) ?? "Another tool";

/** The commonest first. Within a link it cannot offer `all`, and the link leads to a page that does. */
export function Revisions({ revisions, all }: Pick<Api["Release"], "revisions"> & { all?: boolean }): JSX.Element {
  const counted = Object.entries(revisions).sort(([, a], [, b]) => b - a);
  const each = counted.map(([revision, locations]) => (
    <span key={revision} class="line" title={`${revision} in ${count(locations, "location")}`}>
      <span class="tag mono">{revision}</span> <span class="faint">in {number(locations)}</span>
    </span>
  ));
  return (
    <span class="revisions">
      {all ? (
        <FirstFew most={MAX_REVISIONS} noun="">
          {each}
        </FirstFew>
      ) : (
        each.slice(0, MAX_REVISIONS)
      )}
      {!all && each.length > MAX_REVISIONS && <span class="faint">and {number(each.length - MAX_REVISIONS)} more</span>}
    </span>
  );
}
