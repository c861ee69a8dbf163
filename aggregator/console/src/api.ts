// The aggregator's types. `npm run types` generates them from its OpenAPI document.

import type { components } from "./openapi";

export type Api = components["schemas"];

/** Relative to the page, which may be under a proxy's prefix. */
export function socketUrl(path: string): URL {
  const url = new URL(path, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  return url;
}
