//! The aggregator's own troubles page nobody.

use adsum_model::link::{FromCollector, Heartbeat};
use serde_json::json;

use super::locations::rival;
use super::{Alerting, GRACE, WEB, each, gists, minutes, on_failed, out_of_memory, seconds, until};

#[tokio::test]
async fn downtime_fires_only_for_the_collector_that_does_not_come_back() {
    for downtime in [minutes(4), minutes(60), minutes(48 * 60)] {
        let server = Alerting::new().await;
        let _before = server.bring_back(&["a", "b", "c", "d", "e", "lost"]).await;
        let server = server.restart(downtime).await;
        server.pass(GRACE - seconds(5));
        server.expect(&[]).await;
        server.run(seconds(5), &mut server.bring_back(&["a", "b", "c", "d", "e"]).await).await;
        let kind = if downtime < minutes(45) { "silent" } else { "stale" };
        assert_eq!(server.expect_one(&format!("firing {kind} lost")).await["since"], "2026-01-02T03:02:00.000Z");
    }
}

#[tokio::test]
async fn open_alerts_outlast_a_restart_under_their_ids_and_are_not_sent_again() {
    let server = Alerting::with(on_failed(), &[]).await;
    let mut rome = server.location("rome", WEB).await;
    rome.report(vec![out_of_memory("shop/web")]).await;
    server.lose(&["oslo"]).await;
    server.run(minutes(5), [&mut rome]).await;
    let fired = json!(server.expect(&["firing failed rome", "firing silent oslo"]).await);

    let server = server.restart(minutes(60)).await;
    let mut rome = server.location("rome", &[]).await;
    server.run(minutes(10), [&mut rome]).await;
    server.expect(&[]).await;
    drop(rome);
    server.run(minutes(1), &mut server.bring_back(&["oslo", "rome"]).await).await;
    let resolved = json!(server.expect(&["resolved failed rome", "resolved silent oslo"]).await);
    assert_eq!(each(&resolved, "id"), each(&fired, "id"));

    let server = server.restart(seconds(1)).await;
    server.expect(&[]).await;
    assert_eq!(gists(&server.get("/v1/alerts?resolved=true").await).len(), 2);
}

#[tokio::test]
async fn a_conflict_is_not_over_because_the_rival_is_slower_to_reconnect() {
    let server = Alerting::new().await;
    let mut oslo = server.location("oslo", WEB).await;
    let _copy = rival(&server, "oslo").await;
    server.run(minutes(1), [&mut oslo]).await;
    server.expect(&["firing conflict oslo"]).await;

    let server = server.restart(seconds(1)).await;
    let mut oslo = server.location("oslo", WEB).await;
    server.run(seconds(90), [&mut oslo]).await;
    server.expect(&[]).await;
    let _copy = rival(&server, "oslo").await;
    server.run(minutes(3), [&mut oslo]).await;
    server.expect(&[]).await;
}

#[tokio::test]
async fn an_hour_with_a_full_disk_fires_only_for_what_is_still_out_afterwards() {
    let server = Alerting::new().await;
    server.lose(&["lost"]).await;
    let mut oslo = server.location("oslo", WEB).await;
    server.store.fill();
    let heartbeat = Heartbeat { beat: oslo.beat, since_beat_ms: 0, proofs: Vec::new(), gaps: Vec::new() };
    oslo.send(FromCollector::Heartbeat(heartbeat)).await;
    assert!(oslo.refusal().await.starts_with("store_unavailable"));
    until("it says that it cannot judge", async || server.get("/v1/alerts").await["fault"].is_string()).await;

    server.pass(minutes(60));
    let failures = async || -> u32 {
        let metrics = server.get("/metrics").await;
        let mut lines = metrics.as_str().unwrap().lines();
        lines.find_map(|line| line.strip_prefix("adsum_commit_failures_total ")).unwrap().parse().unwrap()
    };
    let before = failures().await;
    until("the store has gone on failing for some rounds", async || failures().await >= before + 8).await;
    server.store.free();
    server.await_value("/v1/locations/oslo", "link", json!("disconnected")).await;
    server.expect(&[]).await;

    server.pass(GRACE - seconds(5));
    server.expect(&[]).await;
    server.run(seconds(5), [&mut server.location("oslo", WEB).await]).await;
    server.expect(&["firing stale lost"]).await;
}
