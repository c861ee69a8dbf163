// Signing in at an issuer. The browser leaves for it, and comes back with a code, which is traded for the cookie.

import type { Api } from "../api";
import { DEADLINE_MS, sendJson, signIn } from "./sign-in";

const KEY = "adsum-sso";

/** What this tab must know again when it comes back. */
interface PendingSignIn {
  issuer: string;
  state: string;
  verifier: string;
  redirectUri: string;
  view: string;
}

export async function providers(): Promise<Api["SsoProvider"][]> {
  const response = await fetch("v1/sso", { signal: AbortSignal.timeout(DEADLINE_MS) });
  return response.ok ? ((await response.json()) as Api["SsoProviderList"]).items : [];
}

/** Returns why it could not leave, if it could not. */
export async function leaveFor(issuer: string): Promise<string | undefined> {
  const redirectUri = location.origin + location.pathname;
  const asked: Api["NewAuthorization"] = { issuer, redirectUri };
  const response = await sendJson("POST", "v1/sso/authorize", asked).catch(() => undefined);
  const answer: unknown = await response?.json().catch(() => undefined);
  if (!response?.ok) return (answer as Api["ErrorBody"] | undefined)?.message ?? "the aggregator did not answer";
  const { url, state, verifier } = answer as Api["Authorization"];
  try {
    const pending: PendingSignIn = { issuer, state, verifier, redirectUri, view: location.search };
    sessionStorage.setItem(KEY, JSON.stringify(pending));
  } catch {
    return "this browser keeps no data for this site, and the sign-in needs some; allow it";
  }
  location.assign(url);
  return undefined;
}

function takePending(): PendingSignIn | undefined {
  try {
    const text = sessionStorage.getItem(KEY);
    sessionStorage.removeItem(KEY);
    return text ? (JSON.parse(text) as PendingSignIn) : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Takes an issuer's answer out of the address bar, so it must come before the address is first read.
 * If there is one, the promise tells why the sign-in failed, if it did.
 */
export function comeBack(): Promise<string | undefined> | undefined {
  const answer = new URLSearchParams(location.search);
  const code = answer.get("code");
  const error = answer.get("error");
  if (!answer.has("state") || (code ?? error) === null) return undefined;
  const pending = takePending();
  history.replaceState(null, "", location.pathname + (pending?.view ?? ""));
  // Otherwise another site could sign this browser in as somebody else, or have one issuer's code sent to another.
  if (pending?.state !== answer.get("state") || (answer.get("iss") ?? pending.issuer) !== pending.issuer)
    return Promise.resolve("that sign-in was not begun in this tab; try again");
  if (code === null) return Promise.resolve(`the issuer refused: ${answer.get("error_description") ?? error}`);
  const { issuer, verifier, redirectUri } = pending;
  return signIn({ sso: { issuer, grant: { type: "code", code, verifier, redirectUri } } });
}
