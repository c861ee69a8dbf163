// The fields that differ from one pod template to the next.

import { Fragment, type JSX } from "preact";

import type { Api } from "../api";
import { Age } from "../parts/age";
import { More } from "../parts/more";

type Change = Api["TemplateChange"];

const RESTART_FIELD = "annotation kubectl.kubernetes.io/restartedAt";

export const isRestart = ({ fields }: Change): boolean =>
  fields.length === 1 && fields.every((it) => it.field === RESTART_FIELD && it.change !== "removed");

export const fieldName = ({ severalContainers }: Change, { container, field }: Api["FieldChange"]): string =>
  severalContainers && container ? `${container}'s ${field}` : field;

/** It wraps after a slash where it can, so that an image's tag stays whole. */
export function Value({ text }: { text: string }): JSX.Element {
  return (
    <span class="mono">
      {text.split(/(?<=\/)/).map((part, position) => (
        <Fragment key={position}>
          {part}
          <wbr />
        </Fragment>
      ))}
    </span>
  );
}

export function FieldTable({ change }: { change: Change }): JSX.Element {
  return (
    <>
      <table class="fields changed-fields">
        <thead>
          <tr>
            {["Field", "Before", "After", "Manager", "Time"].map((name) => (
              <th key={name} scope="col">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {change.fields.map((it) => (
            <tr key={`${it.container ?? ""} ${it.field}`}>
              <th scope="row">{fieldName(change, it)}</th>
              <Values field={it} />
              <td class="by">{it.by?.manager}</td>
              <td class="by">{it.by?.time && <Age of={it.by.time} suffix=" ago" />}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <More count={change.omitted ?? 0} noun="field">
        which adsum does not keep
      </More>
    </>
  );
}

function Values({ field: { change, before, after } }: { field: Api["FieldChange"] }): JSX.Element {
  if (!before && !after) {
    return (
      <td colSpan={2}>
        {change} <span class="faint">(value hidden)</span>
      </td>
    );
  }
  const cell = (label: string, value: string | null | undefined, isUnset: boolean): JSX.Element => (
    <td data-label={label}>
      {value ? <Value text={value} /> : <span class="faint">{isUnset ? "(not set)" : "(hidden)"}</span>}
    </td>
  );
  return (
    <>
      {cell("Before", before, change === "added")}
      {cell("After", after, change === "removed")}
    </>
  );
}
