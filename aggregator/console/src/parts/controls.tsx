import type { ComponentChildren, JSX } from "preact";

import type { Api } from "../api";
import { number } from "../format";
import { go, type Route } from "../route";
import { Icon } from "./icon";

interface PanelProps {
  title: string;
  count?: number;
  tools?: ComponentChildren;
  class?: string;
  children: ComponentChildren;
}

export function Panel({ title, count = 0, tools, children, class: name = "" }: PanelProps): JSX.Element {
  return (
    <section class={`panel ${name}`} aria-label={title}>
      <header>
        <h2>{title}</h2>
        {count > 0 && <span class="faint">{number(count)}</span>}
        <span class="tools">{tools}</span>
      </header>
      {children}
    </section>
  );
}

interface ChoiceProps<T> {
  label: string;
  options: readonly (readonly [T, string])[];
  value: T;
  onChange: (value: T) => void;
}

export function Choice<T>({ label, options, value, onChange }: ChoiceProps<T>): JSX.Element {
  return (
    <span class="choice" role="group" aria-label={label}>
      {options.map(([option, word]) => (
        <button key={word} aria-pressed={option === value} onClick={() => onChange(option)}>
          {word}
        </button>
      ))}
    </span>
  );
}

interface PagerProps {
  route: Route;
  paging: Api["Paging"];
  /** Where the address keeps the page. */
  name?: "page" | "alerts";
}

export function Pager({ route, paging, name = "page" }: PagerProps): JSX.Element | null {
  const { page, size, total } = paging;
  if (total <= size) return null;
  const last = Math.min(total, (page + 1) * size);
  const turn = (to: number): void => go({ ...route, [name]: to > 0 ? String(to + 1) : undefined });
  return (
    <span class="pager">
      {number(page * size + 1)}–{number(last)} of {number(total)}
      <button class="icon-button" aria-label="Previous page" disabled={page === 0} onClick={() => turn(page - 1)}>
        <Icon name="back" />
      </button>
      <button class="icon-button" aria-label="Next page" disabled={last === total} onClick={() => turn(page + 1)}>
        <Icon name="forward" />
      </button>
    </span>
  );
}
