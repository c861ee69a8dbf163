import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { type Route, search } from "../route";
import { Icon } from "./icon";

export function Search({ route, hint }: { route: Route; hint: string }): JSX.Element {
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const focus = (event: KeyboardEvent): void => {
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      field.current?.focus();
    };
    addEventListener("keydown", focus);
    return () => removeEventListener("keydown", focus);
  }, []);
  return (
    <label class="search">
      <Icon name="search" />
      <input
        ref={field}
        type="search"
        aria-label="Search"
        placeholder={hint}
        maxLength={200}
        spellcheck={false}
        autocapitalize="off"
        value={route.q ?? ""}
        onInput={(event) => search({ ...route, at: undefined }, event.currentTarget.value)}
      />
      {!route.q && <kbd aria-hidden="true">/</kbd>}
    </label>
  );
}
