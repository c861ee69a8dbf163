// The wanted templates of two locations or environments, field by field.

import type { JSX } from "preact";

import type { Api } from "../api";
import { count, fewOrCount, someOf } from "../format";
import { Caveat, LastReports } from "./caveats";
import { Value } from "./template-change";

const nameOf = (side?: Api["ComparedSide"]): string => side?.name.replace(/^env:/, "") ?? "";

interface Props {
  comparison: Api["Comparison"];
  unseen: Api["Unseen"][];
  /** The filters leave locations out of the sides too. */
  isNarrowed: boolean;
}

function caveats({ comparison: { sides, notCompared, whyNotCompared }, isNarrowed }: Props): string[] {
  const ofSides = sides.flatMap((side) => {
    if (side.withoutTemplate.length > 0) {
      const why = "the collector is too old, or the workload has no pod template of its own";
      return `Not compared: ${someOf(side.withoutTemplate)}: ${why}.`;
    }
    const fitting = isNarrowed ? " that fits the filters" : "";
    return side.locations.length > 0 ? [] : `Not compared: ${nameOf(side)} has no record of this workload${fitting}.`;
  });
  const ofFields = `Hidden values were not compared: ${notCompared.join(", ")}; ${whyNotCompared ?? ""}.`;
  return [...new Set(ofSides), ...(notCompared.length > 0 ? [ofFields] : [])];
}

export function Comparison(props: Props): JSX.Element {
  const { sides, differences } = props.comparison;
  const notes = caveats(props);
  const same = notes.length > 0 ? "No field that could be compared differs" : "No field differs";
  const differ = `${count(differences.length, "field")} ${differences.length === 1 ? "differs" : "differ"}`;
  return (
    <div class="comparison">
      {sides.every((it) => it.locations.length > 0) && (
        <h3>
          {differences.length > 0 ? differ : same} between {sides.map(nameOf).join(" and ")}
        </h3>
      )}
      {differences.length > 0 && (
        <table class="fields">
          <thead>
            <tr>
              <th scope="col">Field</th>
              {sides.map((side, position) => (
                <th key={position} scope="col" title={side.locations.join(", ")}>
                  {nameOf(side)}
                  {side.locations.length > 1 && ` (${count(side.locations.length, "location")})`}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {differences.map(({ field, values }) => (
              <tr key={field}>
                <th scope="row">{field}</th>
                {values.map((ofSide, position) => (
                  <td key={position} data-label={nameOf(sides[position])}>
                    <Values values={ofSide} />
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {notes.map((text) => (
        <Caveat key={text} text={text} />
      ))}
      <LastReports locations={sides.flatMap((it) => it.locations)} unseen={props.unseen} />
    </div>
  );
}

function Values({ values }: { values: Api["FieldValue"][] }): JSX.Element {
  return (
    <ul>
      {values.map(({ value, locations, editedBy }) => (
        <li key={locations[0]}>
          {typeof value === "string" ? <Value text={value} /> : <span class="faint">(not set)</span>}{" "}
          {values.length > 1 && (
            <span class="faint" title={locations.join(", ")}>
              in {fewOrCount(locations, locations.length)}
            </span>
          )}{" "}
          {editedBy && <span class="tag tinted is-degraded">edited by {editedBy}</span>}
        </li>
      ))}
    </ul>
  );
}
