import type { JSX } from "preact";

import { nameParts } from "../format";
import { shorten, widthOf } from "./shorten";

/** What is drawn of a workload's name. */
export interface FittedName {
  namespace: string;
  name: string;
  twoLines: boolean;
}

/** A name that is too long has its namespace on a line above it, and only then is either shortened. */
export function fitName(workload: string, others: string[], room: number): FittedName {
  const { namespace = "", name = "" } = nameParts(workload);
  if (widthOf(`${namespace}/${name}`, 13) <= room) return { namespace, name, twoLines: false };
  const parts = others.map(nameParts);
  const namespaces = parts.map((it) => it.namespace ?? "");
  const names = parts.filter((it) => it.namespace === namespace).map((it) => it.name ?? "");
  return {
    namespace: shorten(namespace, namespaces, room - widthOf("/", 11), 11),
    name: shorten(name, names, room, 12),
    twoLines: true,
  };
}

export function RowName({ namespace, name, twoLines }: FittedName): JSX.Element {
  return (
    <span class={`workload-name ${twoLines ? "two-lines" : "clip"}`}>
      <span class="faint">{namespace}/</span>
      <span>{name}</span>
    </span>
  );
}
