//! What tokens with limits see of alerts, and may silence.

use adsum_model::Kind;
use adsum_model::link::ScopeProof;
use adsum_tests::scripted::{proof, report};
use serde_json::{Value, json};

use super::{ADMIN, Alerting, each, forbidden, gists, minutes, on_failed, out_of_memory, seconds, seen};
use crate::assert_mentions;

impl Alerting {
    /// Checks that nothing that a token can read of alerts mentions these, and returns its metrics.
    async fn hides(&self, token: &str, hidden: &[&str]) -> String {
        let mut everything = String::new();
        for path in ["/v1/alerts?resolved=true", "/v1/silences"] {
            everything += &self.get_as(token, path).await.to_string();
        }
        let metrics = self.get_as(token, "/metrics").await.as_str().unwrap().to_owned();
        everything += &metrics;
        let hidden = hidden.iter().copied().chain([self.pager.url.as_str(), "webhook-1"]);
        assert_eq!(Vec::from_iter(hidden.filter(|it| everything.contains(it))), [""; 0], "{everything}");
        metrics
    }
}

#[tokio::test]
async fn to_a_token_an_alert_has_only_its_own_locations_and_is_over_when_they_are_well() {
    let server = Alerting::new().await;
    server.lose(&["bern", "kiev", "oslo", "riga", "rome"]).await;
    server.label("oslo", json!({"rack": "own"})).await;
    server.label("rome", json!({"rack": "foreign"})).await;
    let (token, _) = server.token(json!({"role": "reader", "locations": ["oslo"]})).await;
    let others = ["bern", "kiev", "riga", "rome", "foreign", "5 locations"];
    server.pass(minutes(2));
    server.judged().await;
    assert_eq!(each(&server.get_as(&token, "/v1/alerts").await["held"], "location"), json!(["oslo"]));

    server.pass(minutes(3));
    server.expect(&["firing fleet bern,kiev,oslo,riga,rome"]).await;
    let listed = server.get_as(&token, "/v1/alerts").await;
    assert_eq!(gists(&listed), ["firing silent oslo"]);
    assert_eq!(listed["items"][0]["labels"], json!({"rack": "own"}));
    assert_mentions(
        &server.hides(&token, &others).await,
        &[r#"adsum_alerts_firing{kind="fleet"} 0"#, r#"adsum_alerts_firing{kind="silent"} 1"#],
    );
    for name in ["rome", "nowhere"] {
        assert_eq!(server.request(&token, "GET", &format!("/v1/alerts?location={name}"), None).await.0, 404);
    }

    let mut back = server.bring_back(&["oslo"]).await;
    server.run(minutes(1), &mut back).await;
    server.expect(&[]).await;
    assert!(gists(&server.get_as(&token, "/v1/alerts").await).is_empty());
    let over = server.get_as(&token, "/v1/alerts?resolved=true").await;
    assert_eq!(gists(&over), ["resolved silent oslo"]);
    assert_mentions(&server.hides(&token, &others).await, &[r#"adsum_alerts_firing{kind="silent"} 0"#]);

    back.extend(server.bring_back(&others[..4]).await);
    server.run(minutes(1), &mut back).await;
    server.expect(&["resolved fleet bern,kiev,oslo,riga,rome"]).await;
    assert_eq!(server.get_as(&token, "/v1/alerts?resolved=true").await["items"], over["items"]);
}

#[tokio::test]
async fn a_token_sees_only_the_workloads_and_causes_of_its_namespaces() {
    let server = Alerting::with(on_failed(), &[]).await;
    let (token, _) = server.token(json!({"role": "reader", "namespaces": ["shop"]})).await;
    let mut oslo = server.location("oslo", &[]).await;
    oslo.report(vec![out_of_memory("bank/ledger"), out_of_memory("shop/web")]).await;
    server.run(seconds(90), [&mut oslo]).await;
    server.hides(&token, &["bank", "ledger"]).await;
    server.run(seconds(30), [&mut oslo]).await;
    server.expect(&["firing failed oslo"; 2]).await;
    server.silence(json!({"locations": ["oslo"], "forSeconds": 60, "comment": "moving the ledger"})).await;
    assert_mentions(&server.hides(&token, &["bank", "ledger"]).await, &[r#"adsum_alerts_firing{kind="failed"} 1"#]);
    assert_eq!(server.request(&token, "GET", "/v1/alerts?namespace=bank", None).await.0, 403);
    let selected = server.get("/v1/alerts?namespace=bank").await;
    assert_eq!(each(&each(&selected["items"], "workload"), "name"), json!(["ledger"]));
}

#[tokio::test]
async fn blindness_in_another_namespace_is_hidden() {
    let everywhere = ScopeProof { age_ms: None, ..proof(Kind::STATEFUL_SET, None) };
    for (other, visible) in [(seen("shop"), 0), (forbidden("shop"), 1), (everywhere, 1)] {
        let server = Alerting::new().await;
        let (token, _) = server.token(json!({"role": "reader", "namespaces": ["shop"]})).await;
        let mut oslo = server.connect("oslo").await;
        oslo.sync("cluster").await;
        server.run_proving(minutes(5), &mut oslo, &[forbidden("bank"), other]).await;
        server.expect(&["firing blind oslo"]).await;
        assert_eq!(gists(&server.get_as(&token, "/v1/alerts").await).len(), visible);
        server.hides(&token, &["bank"]).await;
    }
}

#[tokio::test]
async fn a_token_silences_and_unsilences_only_its_own_locations() {
    let server = Alerting::new().await;
    server.lose(&["oslo", "rome"]).await;
    let (own, _) = server.token(json!({"role": "operator", "locations": ["oslo"]})).await;
    let (team, _) = server.token(json!({"role": "operator", "namespaces": ["shop"]})).await;
    let (admin, _) = server.token(json!({"role": "admin", "locations": ["oslo"]})).await;
    let ask = async |token: &str, request: Value| server.request(token, "POST", "/v1/silences", Some(request)).await;
    assert_eq!(ask(&team, json!({"locations": ["oslo"], "forSeconds": 60})).await.0, 403);
    assert_eq!(ask(&own, json!({"locations": ["rome"], "forSeconds": 60})).await.0, 404);
    assert_eq!(server.request(&admin, "POST", "/v1/alerts/test", None).await.0, 403);

    let (_, broad) = ask(&own, json!({"selector": "!absent", "forSeconds": 3600})).await;
    assert_eq!(each(&server.get("/v1/silences").await["items"], "locations"), json!([["oslo"]]));
    server.pass(minutes(5));
    server.expect(&["firing silent rome"]).await;

    let shared = server.silence(json!({"selector": "!secret", "forSeconds": 60, "comment": "rome too"})).await;
    let foreign = server.silence(json!({"locations": ["rome"], "forSeconds": 60})).await;
    assert_eq!(each(&server.get_as(&own, "/v1/silences").await["items"], "id"), json!([shared["id"], broad["id"]]));
    assert_mentions(&server.hides(&own, &["rome", "secret"]).await, &["adsum_silences 2"]);
    for (token, silence, status) in
        [(&own, &shared, 403), (&own, &foreign, 404), (&team, &broad, 403), (&own, &broad, 200)]
    {
        let path = format!("/v1/silences/{}", silence["id"].as_str().unwrap());
        assert_eq!(server.request(token, "DELETE", &path, None).await.0, status, "{silence}");
    }
}

/// What a token is shown of the past of its only alert.
async fn past(server: &Alerting, token: &str) -> Value {
    let listed = server.get_as(token, "/v1/alerts?resolved=true").await;
    let latest = &listed["items"][0];
    let minute = |field: &str| latest[field].as_str().map(|time| time[11..16].to_owned());
    json!([latest["kind"], minute("since"), minute("firedAt"), latest["flapping"]])
}

#[tokio::test]
async fn a_token_is_not_shown_the_age_or_the_flapping_of_other_locations() {
    let server = Alerting::with(on_failed(), &[]).await;
    let (token, _) = server.token(json!({"role": "reader", "locations": ["oslo"]})).await;
    let mut all = server.bring_back(&["oslo", "rome"]).await;
    for (position, report) in [
        (1, out_of_memory("shop/web")),
        (1, report("shop/web", "v3", 3)),
        (1, out_of_memory("shop/web")),
        (0, out_of_memory("shop/web")),
    ] {
        all[position].report(vec![report]).await;
        server.run(minutes(2), &mut all).await;
        server.judged().await;
    }
    assert_eq!(past(&server, ADMIN).await, json!(["failed", "03:06", "03:08", true]));
    assert_eq!(past(&server, &token).await, json!(["failed", "03:08", "03:10", null]));
}

#[tokio::test]
async fn a_token_is_not_shown_the_age_the_kind_or_the_flapping_of_other_namespaces() {
    let server = Alerting::new().await;
    let (token, _) = server.token(json!({"role": "reader", "namespaces": ["shop"]})).await;
    let mut oslo = server.connect("oslo").await;
    oslo.sync("cluster").await;
    let well = [seen("bank"), seen("shop")];
    let blind = [forbidden("bank"), seen("shop")];
    for (proofs, lasts) in [(&well, 0), (&blind, 5), (&well, 1), (&blind, 5), (&blind, 45)] {
        server.run_proving(minutes(lasts), &mut oslo, proofs).await;
        server.judged().await;
    }
    assert_eq!(past(&server, &token).await, json!([null, null, null, null]));

    server.cut("oslo", oslo).await;
    server.pass(minutes(2));
    server.judged().await;
    assert_eq!(past(&server, ADMIN).await, json!(["silent", "03:08", "03:13", true]));
    assert_eq!(past(&server, &token).await, json!(["silent", "03:58", "03:59", null]));
    assert_mentions(&server.hides(&token, &["bank", "is stale"]).await, &[r#"adsum_alerts_firing{kind="silent"} 1"#]);

    server.run(minutes(4), [&mut server.location("oslo", &[]).await]).await;
    assert_eq!(gists(&server.judged().await), [""; 0]);
    server.hides(&token, &["bank", "03:08", "flapping"]).await;
}

#[tokio::test]
async fn what_has_yet_to_fire_is_as_old_as_the_tokens_own_trouble() {
    let server = Alerting::new().await;
    let (token, _) = server.token(json!({"role": "reader", "namespaces": ["shop"]})).await;
    let mut oslo = server.connect("oslo").await;
    oslo.sync("cluster").await;
    oslo.heartbeat(u64::MAX, vec![seen("bank"), seen("shop")]).await;
    server.run_proving(minutes(3), &mut oslo, &[forbidden("bank"), seen("shop")]).await;
    server.run_proving(minutes(1), &mut oslo, &[forbidden("bank"), forbidden("shop")]).await;
    server.judged().await;
    let held = &server.get_as(&token, "/v1/alerts").await["held"][0];
    assert_eq!(held["message"], "oslo is blind: it may not list pods in shop");
    server.hides(&token, &["bank", "03:02:00", "03:07:00"]).await;
}
