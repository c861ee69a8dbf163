import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import type { Api } from "../api";
import { signIn } from "../stream/sign-in";
import { leaveFor, providers } from "../stream/sso";
import { Warning } from "./banners";
import { Brand } from "./header";
import { keepWantedView } from "./wanted-view";

export function SignIn({ why, onSignedIn }: { why?: string; onSignedIn: () => void }): JSX.Element {
  const field = useRef<HTMLInputElement>(null);
  const [failure, setFailure] = useState<string>();
  const [isWaiting, setIsWaiting] = useState(false);
  const [issuers, setIssuers] = useState<Api["SsoProvider"][]>([]);
  useEffect(() => field.current?.focus(), []);
  // Without an answer, a token still works.
  useEffect(() => void providers().then(setIssuers, () => undefined), []);
  useEffect(keepWantedView, []);

  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (isWaiting) return;
    setIsWaiting(true);
    const failure = await signIn({ token: field.current?.value ?? "" });
    setIsWaiting(false);
    if (failure) setFailure(failure);
    else onSignedIn();
  };
  const message = !isWaiting && (failure ?? why);
  return (
    <main class="sign-in">
      <form class="panel" onSubmit={(event) => void submit(event)}>
        <Brand />
        <h1>Sign in</h1>
        {message && <Warning text={message} />}
        {issuers.map(({ issuer, name }) => (
          <button key={issuer} type="button" class="primary" onClick={() => void leaveFor(issuer).then(setFailure)}>
            <span class="clip">Sign in with {name}</span>
          </button>
        ))}
        <label for="token">Token</label>
        {/* With no name, the token cannot be sent as part of an address. */}
        <input id="token" ref={field} type="password" autocomplete="off" placeholder="adsum_…" required />
        <button class={issuers.length ? "" : "primary"}>{isWaiting ? "Signing in…" : "Sign in"}</button>
        <p class="faint">
          Or run <code>adsum console</code>, which prints a link that signs you in.
        </p>
      </form>
    </main>
  );
}
