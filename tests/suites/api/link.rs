//! Who may write for a location, and what happens to a collector that misbehaves.

use std::time::Duration;

use adsum_model::link::{FromAggregator, FromCollector, MAX_MESSAGE_BYTES, Report, ReportBody};
use adsum_tests::scripted::{Scripted, hello, key, report};
use serde_json::json;

use super::{ADMIN, Server, until};
use crate::assert_mentions;

#[tokio::test]
async fn each_bad_opening_is_refused_with_its_cause_and_harms_nobody_else() {
    let server = Server::new().await;
    let mut other = server.location("rome", &["shop/web"]).await;
    let oslo = server.enrol("oslo").await;
    for (text, expected) in [
        ("not json".to_owned(), &["malformed_message", "check that this is an adsum collector"][..]),
        (r#"{"reports":[]}"#.to_owned(), &["malformed_message", "must be a hello"]),
        (r#"{"hello":{"protocol":9,"who":1}}"#.to_owned(), &["unknown_protocol", "protocol 9", "upgrade"]),
        (hello("rome", "x").encode(), &["wrong_location", "for location oslo, not rome", "--location"]),
        (" ".repeat(MAX_MESSAGE_BYTES + 1), &["message_too_large", "limit of 2097152"]),
    ] {
        let mut collector = Scripted::dial(&oslo).await;
        let _ = collector.channel.send(text).await;
        assert_mentions(&collector.refusal().await, expected);
    }
    other.report(vec![report("shop/web", "v2", 1)]).await;
    assert_eq!(server.listed("").await, ["web@rome deploying live"]);
}

#[tokio::test]
async fn a_bad_report_costs_only_its_own_record_which_keeps_its_last_values() {
    let server = Server::new().await;
    let mut collector = server.location("oslo", &["shop/web"]).await;
    let body = ReportBody::Observation(serde_json::value::to_raw_value(&json!({"uid": 7})).unwrap());
    let garbled = Report { key: key("shop/web"), body };
    collector.report(vec![garbled, report("shop/../etc", "v1", 3), report("shop/cart", "v1", 3)]).await;

    let server = server.restart(1).await;
    assert_eq!(server.listed("").await, ["cart@oslo ready live", "web@oslo unknown live"]);
    let status = server.status("shop/web").await;
    assert_mentions(status["message"].as_str().unwrap(), &["cannot read its collector's report"]);
    assert_eq!((&status["internal"]["syncFailed"], &status["versions"][0]["label"]), (&json!(true), &json!("v1")));
}

#[tokio::test]
async fn messages_fields_kinds_and_reasons_of_a_newer_collector_pass() {
    let server = Server::new().await;
    let mut collector = server.location("oslo", &[]).await;
    let wanted =
        json!({"problem": {"reason": "SolarFlare", "message": "bits flipped", "definite": true}, "role": "canary"});
    let observation = json!({"uid": "u", "template": "1", "desired": 1, "wanted": wanted, "runs": []});
    let reports = json!({"reports": [{"key": {"namespace": "shop", "name": "web", "kind": "Rollout"}, "observation": observation}]});
    collector.channel.send(json!({"gossip": 1}).to_string()).await.unwrap();
    collector.channel.send(reports.to_string()).await.unwrap();
    while !matches!(collector.receive().await, FromAggregator::Ack(_)) {}
    collector.heartbeat(0, vec![adsum_tests::scripted::proof(adsum_model::Kind("Rollout".into()), None)]).await;
    let status = server.status("shop/rollout:web").await;
    assert_eq!((&status["state"], &status["reason"]), (&json!("failed"), &json!("SolarFlare")));
}

#[tokio::test]
async fn a_collector_replaces_its_own_link_and_is_told_what_is_held() {
    let server = Server::new().await;
    let mut old = server.location("oslo", &["shop/web"]).await;
    let mut new = Scripted::connect(&server.enrol("oslo").await, "oslo", "first").await;
    assert_eq!(new.sync("cluster").await, [(key("shop/web"), report("shop/web", "v1", 3).digest().unwrap())]);

    let _ = old.channel.send(FromCollector::Reports(vec![Report::deleted(key("shop/web"))]).encode()).await;
    assert_mentions(&old.refusal().await, &["superseded"]);
    new.prove().await;
    assert_eq!(server.listed("").await, ["web@oslo ready live"]);
    assert_eq!(server.get("/v1/locations/oslo").await["link"], "connected");
}

#[tokio::test]
async fn a_second_collector_waits_and_only_a_lasting_overlap_is_a_conflict() {
    let server = Server::new().await;
    let holder = server.location("oslo", &["shop/web"]).await;
    let mut rival = Scripted::dial(&server.enrol("oslo").await).await;
    rival.send(hello("oslo", "second")).await;
    assert!(matches!(rival.receive().await, FromAggregator::Standby(_)));
    assert_eq!(server.get("/v1/locations/oslo").await["conflict"], false);
    server.pass(Duration::from_secs(60));
    assert_eq!(server.get("/v1/locations/oslo").await["conflict"], true);

    drop(holder);
    rival.await_welcome().await;
    assert_eq!(server.get("/v1/locations/oslo").await["conflict"], false);
}

#[tokio::test]
async fn nothing_is_acknowledged_or_shown_that_the_store_did_not_take() {
    let server = Server::new().await;
    let mut collector = server.location("oslo", &["shop/web"]).await;
    let mut stream = server.watch(ADMIN, &[]).await;
    stream.expect(&["reset", "web@oslo ready live", "synced"]).await;
    server.store.fill();

    collector.send(FromCollector::Reports(vec![report("shop/web", "v2", 0)])).await;
    assert_mentions(&collector.refusal().await, &["store_unavailable", "free disk space"]);
    stream.expect(&["error store_unavailable"]).await;
    assert_eq!(server.request("", "GET", "/readyz", None).await.0, 503);
    assert_eq!(server.listed("").await, ["web@oslo ready live"]);
    server.pass(Duration::from_secs(60));
    assert_eq!(server.listed("").await, ["web@oslo unknown silent"]);

    server.store.free();
    let _back = server.location("oslo", &["shop/web"]).await;
    assert_eq!(server.listed("").await, ["web@oslo ready live"]);
    until("it is ready", async || server.request("", "GET", "/readyz", None).await.0 == 200).await;
}

#[tokio::test]
async fn it_is_ready_again_once_the_store_is_though_nobody_writes() {
    let server = Server::new().await;
    server.store.fill();
    assert_eq!(server.request(ADMIN, "POST", "/v1/tokens", Some(json!({"role": "reader"}))).await.0, 503);
    assert_eq!(server.request("", "GET", "/readyz", None).await.0, 503);
    server.store.free();
    until("it is ready", async || server.request("", "GET", "/readyz", None).await.0 == 200).await;
}

#[tokio::test]
async fn a_question_for_a_collector_that_cannot_answer_says_why() {
    let server = Server::new().await;
    let mut collector = server.location("oslo", &["shop/web"]).await;
    let path = "/v1/locations/oslo/replicas?workload=shop/web";
    let (_, answer) = collector.answering(server.request(ADMIN, "GET", path, None)).await;
    assert_mentions(&answer.to_string(), &["409", "a scripted collector has no replicas"]);
    drop(collector);
    server.await_value("/v1/locations/oslo", "link", "disconnected".into()).await;
    assert_mentions(&server.request(ADMIN, "GET", path, None).await.1.to_string(), &["409", "not connected"]);
}

#[tokio::test]
async fn a_short_heartbeat_proves_the_scopes_of_the_last_full_one_and_needs_one() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web"]).await;
    server.pass(Duration::from_secs(90));
    assert_eq!(server.listed("").await, ["web@oslo unknown silent"]);
    let again = r#"{"again":[1,90000,4000]}"#;
    oslo.channel.send(again.into()).await.unwrap();
    oslo.report(Vec::new()).await;
    assert_eq!(server.status("web").await["confirmedAt"], "2026-01-02T03:01:26.000Z");

    let mut rome = Scripted::connect(&server.enrol("rome").await, "rome", "first").await;
    rome.channel.send(again.into()).await.unwrap();
    assert_mentions(&rome.refusal().await, &["malformed_message", "before any heartbeat"]);
}
