//! Rules that differ in both locations and namespaces give each of their pairs, and no pair across them.

use adsum_model::Reason;
use adsum_tests::scripted::failing;
use serde_json::{Value, json};

use super::trusting;
use crate::api::live::{fleet, locations, workload};
use crate::assert_mentions;

const RULES: &str = "
rules:
- {claims: {groups: shop}, role: operator, namespaces: [shop], locations: [oslo]}
- {claims: {groups: bank}, role: operator, namespaces: [bank], locations: [rome]}
";

#[tokio::test]
async fn every_answer_has_both_pairs_and_nothing_of_the_two_across_them() {
    let (server, issuer) = trusting(RULES).await;
    let person = server.token_of(&issuer, json!({"groups": ["shop", "bank"]}));
    let broken = |name, tag| failing(name, tag, Reason::OUT_OF_MEMORY, &format!("{tag} ran out of memory"));
    let mut oslo = server.location("oslo", &[]).await;
    let mut rome = server.location("rome", &[]).await;
    let mut stream = server.watch(&person, &[]).await;
    oslo.report(vec![broken("bank/vault", "secret"), broken("bank/secret", "v1"), broken("shop/web", "v1")]).await;
    rome.report(vec![broken("shop/web", "secret"), broken("shop/secret", "v1"), broken("bank/vault", "v1")]).await;

    let seen = crate::gists(server.get_as(&person, "/v1/deployments").await["items"].as_array().unwrap());
    assert_eq!(seen, ["vault@rome failed live", "web@oslo failed live"]);
    let mut said = Vec::new();
    for path in [
        "/v1/status",
        "/v1/matrix",
        "/v1/locations",
        "/v1/history",
        "/v1/why?workload=shop/web",
        "/v1/diff?workload=shop/web&between=oslo,rome",
        "/v1/matrix?at=2026-01-02T03:00:00Z",
        "/v1/names?of=workload",
        "/v1/releases",
        "/v1/alerts",
        "/v1/gate?workload=shop/web&version=v1",
        "/org/acme/workload",
        "/org/acme/gvc/shop/workload/web/deployment",
        "/metrics",
    ] {
        said.push(oslo.answering(rome.answering(server.get_as(&person, path))).await);
    }
    let mut console = server.console(&person).await;
    for view in [fleet(json!({})), locations("", 0), workload("shop/web", 0, None)] {
        said.push(oslo.answering(rome.answering(console.look(view))).await);
    }
    let mut streamed = String::new();
    while !(streamed.contains("web") && streamed.contains("vault")) {
        streamed += &stream.message().await.to_string();
    }
    for answer in said.iter().map(Value::to_string).chain([streamed]) {
        assert!(!answer.contains("secret"), "{answer}");
    }
    assert_eq!(said[0]["states"], json!({"failed": 2}));

    for (location, name) in [("rome", "shop/web"), ("oslo", "bank/vault")] {
        assert_mentions(&server.ask(&person, location, name).await.told().await, &["forbidden"]);
        let silence = json!({"workload": name, "locations": [location], "forSeconds": 60});
        assert!(matches!(server.request(&person, "POST", "/v1/silences", Some(silence)).await.0, 403 | 404));
    }
}
