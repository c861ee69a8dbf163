// A token or a link's code is traded for a cookie at once. The page keeps neither, and cannot read the cookie.

import type { Api } from "../api";

const DEADLINE_MS = 5000;

/** Returns why it failed, if it did. */
async function send(method: "POST" | "DELETE", proof?: Api["SignInRequest"]): Promise<string | undefined> {
  try {
    const headers = { "content-type": "application/json" };
    const signal = AbortSignal.timeout(DEADLINE_MS);
    const response = await fetch("v1/sign-in", { method, headers, body: JSON.stringify(proof), signal });
    return response.ok ? undefined : ((await response.json()) as Api["ErrorBody"]).message;
  } catch {
    return "the aggregator cannot be reached";
  }
}

export const signIn = (proof: Api["SignInRequest"]): Promise<string | undefined> => send("POST", proof);

export const signOut = (): Promise<string | undefined> => send("DELETE");

export async function probe(): Promise<"signed-in" | "signed-out" | "unreachable"> {
  const asking = fetch("v1/tokens/self", { cache: "no-store", signal: AbortSignal.timeout(DEADLINE_MS) });
  const response = await asking.catch(() => undefined);
  if (response?.status === 401) return "signed-out";
  return response?.ok ? "signed-in" : "unreachable";
}

/** Takes a link's code out of the address bar, and out of the tab's history. */
export function takeCode(): string | undefined {
  const code = new URLSearchParams(location.hash.slice(1)).get("sign-in");
  if (code === null) return undefined;
  history.replaceState(null, "", location.pathname + location.search);
  return code;
}
