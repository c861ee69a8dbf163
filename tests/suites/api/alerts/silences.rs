//! Silences put alerts off.

use serde_json::json;

use super::{ADMIN, Alerting, WEB, each, minutes, on_failed, out_of_memory, seconds};
use crate::assert_mentions;

#[tokio::test]
async fn trouble_that_outlasts_a_silence_fires_when_it_ends_even_after_a_restart() {
    let server = Alerting::new().await;
    server.lose(&["oslo", "rome"]).await;
    let silence = server.silence(json!({"locations": ["oslo"], "forSeconds": 1800, "comment": "upgrade"})).await;
    server.pass(minutes(10));
    server.expect(&["firing silent rome"]).await;
    let held = &server.get("/v1/alerts").await["held"][0];
    assert_eq!([&held["due"], &held["silencedUntil"]], [&silence["until"]; 2]);

    let server = server.restart(minutes(1)).await;
    assert_eq!(server.get("/v1/silences").await["items"], json!([silence]));
    server.pass(minutes(19) - seconds(1));
    server.expect(&[]).await;
    server.pass(seconds(1));
    server.expect(&["firing silent oslo"]).await;
    assert_eq!(server.get("/v1/silences").await["items"], json!([]));
}

#[tokio::test]
async fn trouble_that_ends_within_a_silence_is_never_sent() {
    let server = Alerting::with(on_failed(), &[]).await;
    let mut oslo = server.location("oslo", WEB).await;
    server.silence(json!({"locations": ["oslo"], "forSeconds": 900})).await;
    oslo.report(vec![out_of_memory("shop/web")]).await;
    server.run(minutes(3), [&mut oslo]).await;
    server.expect(&[]).await;
    server.cut("oslo", oslo).await;
    server.pass(minutes(10));
    server.expect(&[]).await;
    server.run(minutes(10), [&mut server.location("oslo", WEB).await]).await;
    server.expect(&[]).await;
}

#[tokio::test]
async fn a_selector_or_an_environment_covers_what_is_labelled_later_until_it_is_ended() {
    for request in [json!({"selector": "tier=edge", "forSeconds": 3600}), json!({"env": "edge", "forSeconds": 3600})] {
        let server = Alerting::new().await;
        server.lose(&["bern", "oslo", "rome"]).await;
        server.environment("edge", json!("tier=edge")).await;
        server.label("oslo", json!({"tier": "edge"})).await;
        let silence = server.silence(request).await;
        assert_eq!(silence["locations"], json!(["oslo"]));
        server.label("rome", json!({"tier": "edge"})).await;
        server.pass(minutes(10));
        server.expect(&["firing silent bern"]).await;

        let path = format!("/v1/silences/{}", silence["id"].as_str().unwrap());
        for status in [200, 404] {
            assert_eq!(server.request(ADMIN, "DELETE", &path, None).await.0, status);
        }
        server.expect(&["firing silent oslo", "firing silent rome"]).await;
    }
}

#[tokio::test]
async fn an_alert_that_fires_already_stays_open_and_its_resolution_is_sent() {
    let server = Alerting::new().await;
    server.lose(&["oslo"]).await;
    server.pass(minutes(5));
    server.expect(&["firing silent oslo"]).await;
    let silence = server.silence(json!({"locations": ["oslo"], "forSeconds": 3600})).await;
    assert_eq!(each(&server.judged().await["items"], "silencedUntil"), json!([silence["until"]]));
    server.run(minutes(1), [&mut server.location("oslo", WEB).await]).await;
    server.expect(&["resolved silent oslo"]).await;
}

#[tokio::test]
async fn a_silence_that_cannot_be_what_was_meant_is_refused() {
    let server = Alerting::new().await;
    server.enrol("oslo").await;
    for (request, status, hint) in [
        (json!({"forSeconds": 60}), 400, "say what to silence"),
        (json!({"selector": " ", "forSeconds": 60}), 400, "say what to silence"),
        (json!({"selector": "tier=none", "forSeconds": 60}), 400, "nothing would be silenced"),
        (json!({"selector": "a in (", "forSeconds": 60}), 400, "bad selector"),
        (json!({"env": "nowhere", "forSeconds": 60}), 404, "no environment"),
        (json!({"locations": ["olso"], "forSeconds": 60}), 404, "olso"),
        (json!({"locations": ["oslo"], "forSeconds": 0}), 400, "90 days"),
        (json!({"locations": ["oslo"], "forSeconds": 90 * 86_400 + 1}), 400, "90 days"),
        (json!({"locations": ["oslo"], "forSeconds": u64::MAX}), 400, "90 days"),
        (json!({"locations": ["oslo"], "forSeconds": -1}), 422, "forSeconds"),
        (json!({"locations": ["oslo"], "selektor": "a", "forSeconds": 60}), 422, "selektor"),
    ] {
        let (answered, error) = server.request(ADMIN, "POST", "/v1/silences", Some(request.clone())).await;
        assert_eq!(answered, status, "{request}: {error}");
        assert_mentions(&error.to_string(), &[hint]);
    }
    assert_eq!(server.get("/v1/silences").await["items"], json!([]));
}

#[tokio::test]
async fn there_can_be_a_thousand_silences_and_those_that_end_make_room() {
    let server = Alerting::new().await;
    server.enrol("oslo").await;
    let request = json!({"locations": ["oslo"], "forSeconds": 60});
    for _ in 0..1_000 {
        server.silence(request.clone()).await;
    }
    let (status, error) = server.request(ADMIN, "POST", "/v1/silences", Some(request.clone())).await;
    assert_eq!(status, 400, "{error}");
    server.pass(minutes(1));
    server.judged().await;
    server.silence(request).await;
}

#[tokio::test]
async fn a_team_silences_its_own_workload_and_nothing_else() {
    let server = Alerting::with(on_failed(), &[]).await;
    let (team, _) = server.token(json!({"role": "operator", "namespaces": ["shop"]})).await;
    let (others, _) = server.token(json!({"role": "operator", "namespaces": ["bank"]})).await;
    let [mut oslo, rome] = [server.location("oslo", WEB).await, server.location("rome", WEB).await];
    let request = json!({"workload": "shop/web", "forSeconds": 900, "comment": "known"});
    assert_eq!(server.request(&others, "POST", "/v1/silences", Some(request.clone())).await.0, 403);
    let (status, silence) = server.request(&team, "POST", "/v1/silences", Some(request)).await;
    assert_eq!(status, 201, "{silence}");
    assert_eq!(each(&server.get_as(&team, "/v1/silences").await["items"], "comment"), json!(["known"]));
    assert_eq!(server.get_as(&others, "/v1/silences").await["items"], json!([]));

    oslo.report(vec![out_of_memory("shop/web"), out_of_memory("shop/cart")]).await;
    server.cut("rome", rome).await;
    server.run(minutes(6), [&mut oslo]).await;
    let sent = server.expect(&["firing failed oslo", "firing silent rome"]).await;
    assert_mentions(&sent[0].to_string(), &["cart"]);

    let path = format!("/v1/silences/{}", silence["id"].as_str().unwrap());
    assert_eq!(server.request(&others, "DELETE", &path, None).await.0, 404);
    assert_eq!(server.request(&team, "DELETE", &path, None).await.0, 200);
    assert_mentions(&server.expect_one("firing failed oslo").await.to_string(), &["shop/web"]);
}
