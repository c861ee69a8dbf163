import type { ComponentChildren, JSX } from "preact";

import { isLong, webAddress } from "../format";
import { go, href, type Route } from "../route";
import { reveal } from "../scrolling";

interface Props {
  to: Route;
  children: ComponentChildren;
  onFollow?: () => void;
  class?: string;
  title?: string;
  tabIndex?: number;
  "aria-current"?: "page" | "true";
  "aria-label"?: string;
}

/** A link within the console. It keeps the stream, unless a key asks for a new tab. */
export function Link({ to, onFollow, ...rest }: Props): JSX.Element {
  const follow = (event: MouseEvent): void => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(to);
    onFollow?.();
  };
  return <a href={href(to)} onClick={follow} {...rest} />;
}

interface LocationLinkProps {
  route: Route;
  located: { location: string; environments: string[] };
  focused: boolean;
  class: string;
  children: ComponentChildren;
}

/** A row that starts with a location's name, and shows that location in the detail. */
export function LocationLink({ route, located, focused, class: look, children }: LocationLinkProps): JSX.Element {
  const { location, environments } = located;
  return (
    <Link
      class={`location-row ${look} ${isLong([location, ...environments].join(" ")) ? "long-name" : ""}`}
      to={{ ...route, at: location }}
      onFollow={() => reveal(".detail")}
      aria-current={focused ? "true" : undefined}
    >
      <span class="where">
        <strong>{location}</strong>
        <span class="faint clip">{environments.join(", ")}</span>
      </span>
      {children}
    </Link>
  );
}

/** An address that a cluster reported. */
export function Endpoint({ address }: { address: string }): JSX.Element {
  const url = webAddress(address);
  if (!url) return <span class="mono">{address}</span>;
  return (
    <a class="mono external-link" href={url} target="_blank" rel="noopener noreferrer">
      {address}
    </a>
  );
}
