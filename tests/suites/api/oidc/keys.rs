//! An issuer's keys: their rotation, and doing without them.

use std::time::Duration;

use adsum_tests::issuer::Issuer;
use serde_json::json;

use super::{Server, trusting};
use crate::assert_mentions;

const EVERYONE: &str = r#"rules: [{claims: {sub: "*"}, role: reader}]"#;
const TRUSTED_FOR: Duration = Duration::from_secs(300);

#[tokio::test]
async fn a_new_key_counts_at_once_and_a_withdrawn_one_for_five_minutes_at_most() {
    let (server, mut issuer) = trusting(EVERYONE).await;
    let old = server.token_of(&issuer, json!({}));
    assert_eq!(server.entry(&old).await, "in");
    issuer.rotate();
    let new = server.token_of(&issuer, json!({}));
    assert_eq!([server.entry(&new).await, server.entry(&old).await], ["in", "in"]);

    issuer.published.lock().unwrap().keys[0] = json!({"kty": "from-the-future"});
    server.pass(TRUSTED_FOR);
    assert_mentions(&server.entry(&old).await, &["401", "the issuer has no key"]);
    assert_eq!(server.entry(&new).await, "in");
}

#[tokio::test]
async fn an_unreachable_issuer_lets_nobody_in_once_its_keys_have_aged() {
    let (server, mut issuer) = trusting(EVERYONE).await;
    let token = server.token_of(&issuer, json!({}));
    assert_eq!(server.entry(&token).await, "in");
    issuer.published.lock().unwrap().is_down = true;
    issuer.rotate();
    let unreachable = ["503 issuer_unreachable", &issuer.url, "answered 502"];
    assert_mentions(&server.entry(&server.token_of(&issuer, json!({}))).await, &unreachable);
    assert_eq!(server.entry(&token).await, "in", "a failed fetch costs no key");
    server.write_issuers(&issuer.file(&EVERYONE.replace("reader", "admin")));
    let is_admin = async || server.request(&token, "GET", "/v1/tokens", None).await.0 == 200;
    super::until("an edit has cost none either", is_admin).await;

    server.pass(TRUSTED_FOR);
    assert_mentions(&server.entry(&token).await, &unreachable);
    assert_eq!(server.entry(super::ADMIN).await, "in");
    issuer.published.lock().unwrap().is_down = false;
    assert_eq!(server.entry(&token).await, "in");
}

#[tokio::test]
async fn tokens_with_unknown_keys_share_their_fetches() {
    let (server, issuer) = trusting(EVERYONE).await;
    let outsider = Issuer::start();
    let forged = server.token_of(&outsider, json!({"iss": issuer.url}));
    let began = std::time::Instant::now();
    let answers = futures::future::join_all((0..40).map(|_| server.entry(&forged))).await;
    assert!(answers.iter().all(|it| it.contains("the issuer has no key")), "{answers:?}");
    let fetches = issuer.published.lock().unwrap().fetches;
    let at_start = 2;
    assert!(u64::from(fetches) <= at_start + 1 + began.elapsed().as_secs(), "{fetches}");
}

#[tokio::test]
async fn keys_are_taken_only_from_the_issuer_that_was_named_and_by_a_safe_way() {
    let server = Server::new().await;
    let issuer = Issuer::start();
    let token = server.token_of(&issuer, json!({}));
    let keys = format!("{}/keys", issuer.url);
    issuer.published.lock().unwrap().is_down = true;
    server.trust(&issuer, EVERYONE);
    for (discovery, expected) in [
        (json!({"issuer": "https://other.test", "jwks_uri": keys}), "calls its issuer \"https://other.test\""),
        (json!({"issuer": issuer.url, "jwks_uri": "ftp://127.0.0.1/keys"}), "is not an https:// URL"),
        (json!("<html>"), "is unreadable"),
    ] {
        issuer.published.lock().unwrap().discovery = discovery;
        issuer.published.lock().unwrap().is_down = false;
        assert_mentions(&server.entry(&token).await, &["503", expected]);
    }
    server.write_issuers(&issuer.file(&format!("keysUrl: {keys}\n{EVERYONE}")));
    super::until("it needs no discovery", async || server.entry(&token).await == "in").await;

    // Anyone can read a published secret, and so sign with it.
    issuer.published.lock().unwrap().keys.push(json!({"kty": "oct", "k": "c2VjcmV0"}));
    let claims = json!({"iss": issuer.url, "aud": "adsum", "sub": "anyone", "exp": 4_000_000_000_u64});
    let secret = jsonwebtoken::EncodingKey::from_secret(b"secret").unwrap();
    let shared = jsonwebtoken::encode(&Default::default(), &claims, &secret).unwrap();
    assert_mentions(&server.entry(&shared).await, &["401", "it is not signed with"]);
}
