// The end of a list that is cut short, and the way to the rest of it.

import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";

import { number } from "../format";
import type { Route } from "../route";
import { Link } from "./link";

const MAX_NAMES = 3;

const andMore = (count: number, noun = ""): string =>
  `and ${number(count)} more ${noun}${noun && count > 1 ? "s" : ""}`.trim();

interface MoreProps {
  count: number;
  noun: string;
  children: ComponentChildren;
}

/** For a rest that no view has. The children say where it is. */
export function More({ count, noun, children }: MoreProps): JSX.Element | null {
  if (count <= 0) return null;
  return (
    <p class="more">
      {andMore(count, noun)}, {children}
    </p>
  );
}

interface MoreLinkProps {
  count: number;
  noun?: string;
  to: Route;
  onFollow?: () => void;
}

/** For a rest that another view has. */
export function MoreLink({ count, noun, ...link }: MoreLinkProps): JSX.Element | null {
  if (count <= 0) return null;
  return (
    <Link class="more" {...link}>
      {andMore(count, noun)}
    </Link>
  );
}

interface FirstFewProps {
  most: number;
  noun: string;
  children: ComponentChildren[];
}

/** For a rest that the page already has. */
export function FirstFew({ most, noun, children }: FirstFewProps): JSX.Element {
  const [open, setOpen] = useState(false);
  return (
    <>
      {open ? children : children.slice(0, most)}
      {children.length > most && (
        <button class="more" aria-expanded={open} onClick={() => setOpen(!open)}>
          {open ? "show fewer" : andMore(children.length - most, noun)}
        </button>
      )}
    </>
  );
}

/** The same within a sentence. */
export function Names({ of }: { of: readonly string[] }): JSX.Element {
  const [open, setOpen] = useState(false);
  return (
    <>
      {(open ? of : of.slice(0, MAX_NAMES)).join(", ")}
      {of.length > MAX_NAMES && (
        <>
          {" "}
          <button class="in-text" aria-expanded={open} onClick={() => setOpen(!open)}>
            {open ? "(show fewer)" : andMore(of.length - MAX_NAMES)}
          </button>
        </>
      )}
    </>
  );
}
