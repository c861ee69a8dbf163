// A real OpenID provider on loopback: node provider.js PORT SECONDS REDIRECT_URI...
//
// Its ID tokens last SECONDS. Anyone signs in with any password, and is in the groups that follow a + in their name.
// The client `adsum` has the secret `client-secret`. It prints each grant, and `revoke` on its input ends them all.

import { createInterface } from "node:readline";

import Provider from "oidc-provider";

const [port, seconds, ...redirectUris] = process.argv.slice(2);
const issuer = `http://127.0.0.1:${port}`;

const provider = new Provider(issuer, {
  clients: [
    {
      client_id: "adsum",
      client_secret: "client-secret",
      redirect_uris: redirectUris,
      grant_types: ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"],
    },
  ],
  pkce: { required: () => true },
  // Each refresh token is good once, and a second use ends the sign-in.
  rotateRefreshToken: true,
  features: { deviceFlow: { enabled: true } },
  claims: { email: ["email", "email_verified"], groups: ["groups"] },
  conformIdTokenClaims: false,
  ttl: { IdToken: Number(seconds) },
  findAccount(_, id) {
    const [name, ...groups] = id.split("+");
    return { accountId: id, claims: () => ({ sub: id, email: `${name}@example.com`, email_verified: true, groups }) };
  },
});

// Its own pages would fetch a font from the internet.
provider.use(async (context, next) => {
  await next();
  if (typeof context.body === "string") context.body = context.body.replaceAll(/@import url\(.*?\);/g, "");
});

const grants = new Set();
provider.on("grant.saved", (grant) => grants.add(grant));
provider.on("grant.success", ({ oidc }) => console.log(`granted ${oidc.params.grant_type}`));
provider.on("grant.error", (_, { error }) => console.log(`refused ${error}`));
provider.listen(Number(port), "127.0.0.1", () => console.log(`listening on ${issuer}`));

for await (const line of createInterface({ input: process.stdin })) {
  if (line === "revoke") await Promise.all([...grants].map((grant) => grant.destroy()));
  console.log(`done ${line}`);
}
process.exit();
