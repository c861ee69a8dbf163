//! An issuer's token that a proxy adds to a browser's requests, or that is traded for a cookie.

use serde_json::{Value, json};

use super::{LIFE, RULES, trusting, until};

#[tokio::test]
async fn another_sites_page_cannot_use_the_token_that_a_proxy_adds() {
    let (server, issuer) = trusting(&format!("header: X-Assertion{RULES}")).await;
    let token = server.token_of(&issuer, json!({"groups": "platform"}));
    for added in [("authorization", format!("Bearer {token}").as_str()), ("x-assertion", &token)] {
        for (from, expected) in [
            (("origin", server.url.as_str()), "201"),
            (("user-agent", "curl"), "201"),
            (("origin", "https://other.test"), "403 foreign_origin"),
            (("sec-fetch-site", "same-site"), "403 foreign_origin"),
        ] {
            let answer = server.browse("POST", "/v1/sign-in/links", &[added, from], Value::Null).await;
            assert_eq!(answer.gist(), expected, "{from:?}");
        }
    }
    let elsewhere = server.browse("GET", "/v1/locations", &[("x-other", &token)], Value::Null).await;
    assert_eq!(elsewhere.gist(), "401 token_missing");
}

#[tokio::test]
async fn a_cookie_outlasts_a_restart_but_neither_its_token_nor_its_rule() {
    let (server, issuer) = trusting(RULES).await;
    let [shop, staff] = ["shop", "staff"].map(|group| server.token_of(&issuer, json!({"groups": group})));
    let by_link = server.sign_in(json!({"code": server.code(&shop).await})).await;
    crate::assert_mentions(by_link.header("set-cookie"), &["Max-Age=600;"]);
    let shop = by_link.cookie();
    let staff = server.cookie(&staff).await;

    let server = server.restart(0).await;
    assert_eq!(server.read_with(&shop).await, "401 token_missing", "no issuer is trusted now");
    server.trust(&issuer, RULES);
    let own = server.browse("GET", "/v1/tokens/self", &[("cookie", &shop)], Value::Null).await.body;
    assert_eq!((&own["name"], &own["namespaces"]), (&json!("user-1"), &json!(["shop"])));

    let mut stream = server.socket("/v1/watch", &shop, Some(&server.url)).await.unwrap();
    stream.expect(&["reset", "synced"]).await;
    server.write_issuers(&issuer.file(&RULES.replace("groups: shop", "groups: store")));
    stream.expect(&["error token_expired"]).await;
    assert_eq!([server.read_with(&shop).await, server.read_with(&staff).await], ["401 token_missing", "200"]);
    server.pass(LIFE);
    until("it has expired", async || server.read_with(&staff).await == "401 token_missing").await;
}
