// A token or a link's code is traded for a cookie at once. The page keeps neither, and cannot read the cookie.

import type { Api } from "../api";

/** Longer than the aggregator waits for an issuer, so that its reason is the one shown. */
export const DEADLINE_MS = 12_000;

const COOKIE_NOT_KEPT =
  "the sign-in was accepted, but its cookie was not kept; allow cookies for this site, and check that no proxy drops them";

export function sendJson(method: "POST" | "DELETE", path: string, body: unknown): Promise<Response> {
  const headers = { "content-type": "application/json" };
  return fetch(path, { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(DEADLINE_MS) });
}

/** Returns why it failed, if it did. */
async function send(method: "POST" | "DELETE", proof?: Api["SignInRequest"]): Promise<string | undefined> {
  try {
    const response = await sendJson(method, "v1/sign-in", proof);
    return response.ok ? undefined : ((await response.json()) as Api["ErrorBody"]).message;
  } catch {
    // This may be read when the aggregator is back, so it is told as past.
    return proof && "code" in proof
      ? "the aggregator did not answer when the link was opened; open it again"
      : "the aggregator did not answer";
  }
}

/** Returns why it failed, if it did. A browser drops a cookie without a word, so the cookie is tried too. */
export async function signIn(proof: Api["SignInRequest"]): Promise<string | undefined> {
  const failure = await send("POST", proof);
  if (failure) return failure;
  const { is, why } = await probe();
  return is === "signed-out" ? (why ?? COOKIE_NOT_KEPT) : undefined;
}

/** Returns why the browser is still signed in, if it is. */
export async function signOut(token?: Api["Token"]): Promise<string | undefined> {
  const failure = await send("DELETE");
  const byProxy = !failure && token?.identity && (await probe()).is === "signed-in";
  return byProxy ? "the proxy in front signs you in, so sign out there" : failure;
}

interface SignInStatus {
  is: "signed-in" | "signed-out" | "unreachable";
  why?: string;
}

export async function probe(): Promise<SignInStatus> {
  const signal = AbortSignal.timeout(DEADLINE_MS);
  const response = await fetch("v1/tokens/self", { cache: "no-store", redirect: "manual", signal }).catch(
    () => undefined,
  );
  if (!response) return { is: "unreachable" };
  if (response.ok) return { is: "signed-in" };
  const refusal = (await response.json().catch(() => undefined)) as Partial<Api["ErrorBody"]> | undefined;
  const isOurs = typeof refusal?.code === "string";
  if (response.type === "opaqueredirect" || (!isOurs && response.status === 401)) {
    return { is: "signed-out", why: "the proxy in front wants you to sign in again; reload the page" };
  }
  const isRefused = response.status === 401 || refusal?.code === "forbidden" || refusal?.code === "foreign_origin";
  const why = isOurs && refusal.code !== "token_missing" ? refusal.message : undefined;
  return { is: isRefused ? "signed-out" : "unreachable", why };
}

/** Takes a link's code out of the address bar, and out of the tab's history. */
export function takeCode(): string | undefined {
  const code = new URLSearchParams(location.hash.slice(1)).get("sign-in");
  if (code === null) return undefined;
  history.replaceState(null, "", location.pathname + location.search);
  return code;
}
