// An issuer's token lasts minutes or an hour. The page has the aggregator fetch the next one before it ends.

import type { Api } from "../api";
import { sendJson } from "./sign-in";

const SHORTEST_WAIT_MS = 1000;

async function ask(): Promise<Api["Token"] | "refused" | "unreachable"> {
  try {
    const response = await sendJson("POST", "v1/sign-in", { renew: true } satisfies Api["SignInRequest"]);
    if (response.ok) return (await response.json()) as Api["Token"];
    return response.status < 500 ? "refused" : "unreachable";
  } catch {
    return "unreachable";
  }
}

/** Tabs take turns, since an issuer may end the sign-in when one refresh token is used twice. */
export async function renew(): ReturnType<typeof ask> {
  return "locks" in navigator ? await navigator.locks.request("adsum-renewal", ask) : ask();
}

export class Renewal {
  #timer?: number;

  constructor(private now: () => number) {}

  /** Half way to the end leaves time to try again, even where a hidden tab's timers run once a minute. */
  follow(token?: Api["Token"]): void {
    clearTimeout(this.#timer);
    const wait = token?.identity ? (Date.parse(token.identity.expires) - this.now()) / 2 : 0;
    if (wait < SHORTEST_WAIT_MS) return;
    const timer = setTimeout(() => {
      void renew().then((next) => {
        if (this.#timer === timer && next !== "refused") this.follow(next === "unreachable" ? token : next);
      });
    }, wait);
    this.#timer = timer;
  }
}
