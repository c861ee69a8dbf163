// How far the page and its panels are scrolled. A browser restores only the document's, which here never scrolls.

/** Left and top, by the name of what scrolls. */
export type Scrolls = Partial<Record<string, [number, number]>>;

const scrollable = (): Element[] => [
  ...document.querySelectorAll("main, main section, .overall, .alert-list, .scroller"),
];

const nameOf = (element: Element): string => element.ariaLabel ?? element.classList[0] ?? "";

export const currentScrolls = (): Scrolls =>
  Object.fromEntries(scrollable().map((it) => [nameOf(it), [it.scrollLeft, it.scrollTop]]));

export function restoreScrolls(scrolls: Scrolls): void {
  for (const element of scrollable()) {
    const saved = scrolls[nameOf(element)];
    if (saved) element.scrollTo(...saved);
  }
}

/** On a phone, what a tap changes may be screens away, so that the tap would seem to do nothing. */
export const reveal = (selector: string): void =>
  document.querySelector(selector)?.scrollIntoView({ block: "nearest" });
