//! Sign-in with an issuer's tokens: who is let in as what, and what ends it.

mod adding_up;
mod browsers;
mod keys;

use std::time::Duration;

use adsum_aggregator::Clock;
use adsum_tests::issuer::Issuer;
use adsum_tests::scripted::Scripted;
use serde_json::{Value, json};

use super::{ADMIN, Server, until};
use crate::assert_mentions;

pub(super) const LIFE: Duration = Duration::from_secs(600);
pub(super) const RULES: &str = r#"
rules:
- {claims: {groups: platform}, role: admin}
- {claims: {groups: [staff, guests]}, role: reader}
- {claims: {groups: shop}, role: operator, namespaces: [shop]}
- {claims: {groups: bank}, role: operator, namespaces: [bank]}
- {claims: {repository: acme/shop, ref: refs/tags/*}, role: reader, namespaces: [shop], locations: [oslo]}
- {claims: {/realm/roles: audit, level: 3}, role: reader, locations: [rome]}
- {claims: {email: "*@bank.test"}, role: reader, namespaces: [bank]}
- {claims: {sub: oslos-collector}, role: collector, locations: [oslo]}
"#;

impl Server {
    fn write_issuers(&self, text: &str) {
        std::fs::write(self.store.folder().join("oidc.yaml"), text).unwrap();
    }

    pub(super) fn trust(&self, issuer: &Issuer, lines: &str) {
        self.write_issuers(&issuer.file(lines));
        for aggregator in self.other.iter().map(|(other, _)| other).chain([&self.aggregator]) {
            aggregator.follow_oidc_file(self.store.folder().join("oidc.yaml")).unwrap();
        }
    }

    pub(super) fn token_of(&self, issuer: &Issuer, claims: Value) -> String {
        issuer.token((self.clock.now() + LIFE).millis() / 1_000, claims)
    }

    /// `in`, or `STATUS CODE: MESSAGE`.
    async fn entry(&self, token: &str) -> String {
        match self.request(token, "GET", "/v1/locations", None).await {
            (200, _) => "in".to_owned(),
            (status, why) => {
                format!("{status} {}: {}", why["code"].as_str().unwrap(), why["message"].as_str().unwrap())
            }
        }
    }
}

pub(super) async fn trusting(lines: &str) -> (Server, Issuer) {
    let server = Server::new().await;
    let issuer = Issuer::start();
    server.trust(&issuer, lines);
    (server, issuer)
}

#[tokio::test]
async fn any_claim_gives_a_role_and_a_scope() {
    let (server, issuer) = trusting(RULES).await;
    let _live =
        [server.location("oslo", &["shop/web", "bank/vault"]).await, server.location("rome", &["shop/web"]).await];
    let all = "vault@oslo web@oslo web@rome";
    for (claims, sees, manages) in [
        (json!({"groups": ["other", "platform"]}), all, true),
        (json!({"groups": "guests"}), all, false),
        (json!({"groups": ["shop"]}), "web@oslo web@rome", false),
        (json!({"groups": ["shop", "bank"]}), all, false),
        (json!({"repository": "acme/shop", "ref": "refs/tags/v2"}), "web@oslo", false),
        (json!({"realm": {"roles": ["audit"]}, "level": 3}), "web@rome", false),
        (json!({"email": "audit@bank.test"}), "vault@oslo", false),
    ] {
        let token = server.token_of(&issuer, claims.clone());
        let seen = crate::gists(server.get_as(&token, "/v1/deployments").await["items"].as_array().unwrap());
        assert_eq!(seen.join(" ").replace(" ready live", ""), sees, "{claims}");
        assert_eq!(
            server.request(&token, "GET", "/v1/tokens", None).await.0,
            if manages { 200 } else { 403 },
            "{claims}"
        );
    }
    for (claims, told) in [
        (json!({"repository": "acme/shop", "ref": "refs/heads/main"}), "ref [refs/heads/main]"),
        (json!({"repository": "acme/shop-fork", "ref": "refs/tags/v2"}), "repository [acme/shop-fork]"),
        (json!({"groups": ["Platform", "platform-team"]}), "groups [Platform, platform-team]"),
        (json!({"email": "audit@bank.test", "email_verified": "False"}), "no /realm/roles, email"),
    ] {
        let answer = server.entry(&server.token_of(&issuer, claims)).await;
        assert_mentions(&answer, &["403 forbidden: user-1 is signed in, but no rule", told]);
        assert!(!answer.contains("staff"), "the rules are not told: {answer}");
    }
}

#[tokio::test]
async fn a_token_that_is_no_good_lets_nobody_in_and_is_told_why() {
    let (server, issuer) = trusting(RULES).await;
    let outsider = Issuer::start();
    let now = server.clock.now().millis() / 1_000;
    let admin = |issuer: &Issuer, mut claims: Value| {
        claims["groups"] = "platform".into();
        server.token_of(issuer, claims)
    };
    let good = admin(&issuer, json!({}));
    let reader = server.token_of(&issuer, json!({"groups": "staff"}));
    let part = |token: &str, number| token.split('.').nth(number).unwrap().to_owned();
    let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", part(&good, 1));
    let promoted = [part(&reader, 0), part(&good, 1), part(&reader, 2)].join(".");
    for (token, expected) in [
        (admin(&issuer, json!({"aud": ["other", "adsum"], "nbf": now + 60, "exp": now + 1})), "in"),
        (admin(&issuer, json!({"exp": now})), "401 token_expired: the token expired at 2026-01-02T03:00:00Z"),
        (admin(&issuer, json!({"nbf": now + 61})), "401 token_invalid: the token is not valid before"),
        (admin(&issuer, json!({"nbf": "later"})), "401 token_invalid: the token has no usable claim `nbf`"),
        (admin(&issuer, json!({"aud": "other"})), "401 wrong_audience: the token is for the audience \"other\""),
        (admin(&issuer, json!({"aud": null})), "401 token_invalid: the token has no usable claim `aud`"),
        (admin(&issuer, json!({"exp": null})), "401 token_invalid: the token has no usable claim `exp`"),
        (admin(&issuer, json!({"sub": ""})), "401 token_invalid: the token has no usable claim `sub`"),
        (admin(&outsider, json!({})), "401 token_unknown: this aggregator takes no tokens of the issuer"),
        (
            admin(&outsider, json!({"iss": issuer.url})),
            "401 token_invalid: the token is not its issuer's: the issuer has no key",
        ),
        (promoted, "401 token_invalid: the token is not its issuer's: its signature is wrong"),
        (unsigned, "401 token_invalid: the token is not its issuer's: it is not signed with"),
    ] {
        let answer = server.entry(&token).await;
        assert!(answer.starts_with(expected), "expected {expected}: {answer}");
    }
    assert_eq!(outsider.published.lock().unwrap().fetches, 0);
}

#[tokio::test]
async fn each_role_holds_only_where_its_rule_says_and_the_audit_log_names_the_person() {
    let (server, issuer) = trusting(RULES).await;
    let mut collector = server.session_collector("oslo").await;
    let of_group = |group| {
        server
            .token_of(&issuer, json!({"sub": group, "email": format!("{group}@acme.test"), "groups": ["staff", group]}))
    };
    let _open = server.session(&of_group("shop"), "oslo", &mut collector).await;
    assert_eq!(server.get_as(&of_group("bank"), "/v1/deployments").await["items"][0]["namespace"], "shop");
    assert_mentions(
        &server.ask(&of_group("bank"), "oslo", "shop/web").await.told().await,
        &["does not cover the namespace shop"],
    );
    assert_mentions(
        &server.ask(&of_group("staff"), "oslo", "shop/web").await.told().await,
        &["needs operator; ask an admin"],
    );

    let entries = server.get("/v1/audit").await["items"].take();
    let gist =
        |it: &Value| ["tokenName", "subject", "role", "outcome"].map(|name| it[name].as_str().unwrap()).join(" ");
    assert_eq!(
        Vec::from_iter(entries.as_array().unwrap().iter().map(gist)),
        [
            "staff@acme.test staff reader refused",
            "bank@acme.test bank operator refused",
            "shop@acme.test shop operator granted"
        ]
    );
    assert_eq!(entries[2]["issuer"], issuer.url);
    server.pass(Duration::from_secs(1));
    assert_eq!(server.get_as(&of_group("shop"), "/v1/tokens/self").await["id"], entries[2]["token"], "with any token");
}

#[tokio::test]
async fn what_a_token_opened_ends_when_it_expires() {
    let (server, issuer) = trusting(RULES).await;
    let person = server.token_of(&issuer, json!({"groups": "shop"}));
    let own = json!({"sub": "oslos-collector"});
    let mut collector = server.session_collector("rome").await;
    let mut stream = server.watch(&person, &[("workload", "shop/none")]).await;
    stream.expect(&["reset", "synced"]).await;
    let (mut near, _far) = server.session(&person, "rome", &mut collector).await;
    let collectors = server.token_of(&issuer, own.clone());
    let mut link = Scripted::connect(&server.collector(&collectors), "oslo", "first").await;
    assert_mentions(&server.entry(&collectors).await, &["403", "has the role collector"]);

    server.pass(LIFE);
    stream.expect(&["error token_expired"]).await;
    assert_mentions(&near.told().await, &["token_expired: the token has expired"]);
    assert_mentions(&link.refusal().await, &["token_expired"]);
    Scripted::connect(&server.collector(&server.token_of(&issuer, own)), "oslo", "first").await;
}

#[tokio::test]
async fn a_changed_file_ends_only_what_it_no_longer_gives_and_a_wrong_one_changes_nothing() {
    let (server, issuer) = trusting(RULES).await;
    let [shop, staff] = ["shop", "staff"].map(|group| server.token_of(&issuer, json!({"groups": group})));
    let mut losing = server.watch(&shop, &[]).await;
    let mut keeping = server.watch(&staff, &[]).await;
    for stream in [&mut losing, &mut keeping] {
        stream.expect(&["reset", "synced"]).await;
    }
    let is_refused = async |wanted| {
        let metrics = server.request(ADMIN, "GET", "/metrics", None).await.1;
        crate::sample(metrics.as_str().unwrap(), r#"adsum_file_refused{flag="oidc-file"}"#) == Some(wanted)
    };
    server.write_issuers("issuers: [");
    until("the file is refused", async || is_refused(1.0).await).await;
    assert_eq!(server.entry(&shop).await, "in");

    server.write_issuers(&issuer.file(&RULES.replace("groups: shop", "groups: store")));
    losing.expect(&["error token_expired"]).await;
    assert_mentions(&server.entry(&shop).await, &["403", "no rule"]);
    let _oslo = server.location("oslo", &["shop/web"]).await;
    while keeping.message().await["type"] != "change" {}
    assert!(is_refused(0.0).await);
}
