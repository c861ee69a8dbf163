import type { ComponentChildren, JSX } from "preact";

import { nameParts, webAddress } from "../format";
import { go, href, type Route } from "../route";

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

export function WorkloadName({ workload }: { workload: string }): JSX.Element {
  const { namespace, name } = nameParts(workload);
  return (
    <span class="workload-name clip" title={workload}>
      {namespace && (
        <span class="faint">
          <span class="namespace clip">{namespace}</span>/
        </span>
      )}
      {name}
    </span>
  );
}

/** The commonest kind goes without saying. */
export function Kind({ of }: { of?: string }): JSX.Element | null {
  return of && of.toLowerCase() !== "deployment" ? <span class="kind faint clip">{of}</span> : null;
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
