import type { JSX } from "preact";

const PATHS = {
  search: "M7 2.5a4.5 4.5 0 1 1 0 9a4.5 4.5 0 0 1 0-9zm3.4 7.9l3.1 3.1",
  filter: "M2.5 4h11M4.5 8h7m-5 4h3",
  close: "M4 4l8 8m0-8l-8 8",
  theme: "M13.3 9.5A5.7 5.7 0 0 1 6.5 2.7a5.7 5.7 0 1 0 6.8 6.8z",
  leave: "M6.5 2.5h-3v11h3M10.5 5l3 3l-3 3M13 8H7",
  logs: "M3 4h10M3 8h10M3 12h6",
  terminal: "M3 4.5L6.5 8L3 11.5m5.5.5H13",
  behind: "M8 3.5v9M4.5 9L8 12.5L11.5 9",
  ahead: "M8 12.5v-9M4.5 7L8 3.5L11.5 7",
  differs: "M3.5 6h9m-9 4h9m-2-7l-5 10",
  edited: "M3 13l.7-3L11 2.7L13.3 5L6 12.3z",
  clock: "M8 2a6 6 0 1 1 0 12A6 6 0 0 1 8 2zm0 3v3.2l2.2 1.3",
  back: "M10 3.5L5.5 8l4.5 4.5",
  forward: "M6 3.5L10.5 8L6 12.5",
};

export function Icon({ name }: { name: keyof typeof PATHS }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
