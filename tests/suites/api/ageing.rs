//! Silent, stale and expired, at the default thresholds.

use std::time::Duration;

use adsum_model::link::{Report, ScopeProof};
use adsum_model::{Kind, Observation};
use adsum_tests::scripted::{Scripted, key, observation, proof, report};
use serde_json::json;

use super::{START, Server};
use crate::assert_each;

const MILLISECOND: Duration = Duration::from_millis(1);
const NOTHING: [&str; 0] = [];

#[tokio::test]
async fn a_record_goes_silent_at_a_minute_stale_at_45_and_expires_at_a_day() {
    let server = Server::new().await;
    let mut collector = server.location("oslo", &["shop/web"]).await;
    let live = server.status("shop/web").await;

    server.pass(Duration::from_secs(60) - MILLISECOND);
    assert_eq!(server.status("shop/web").await, live);
    server.pass(MILLISECOND);
    let silent = server.status("shop/web").await;
    assert_eq!(server.listed("").await, ["web@oslo unknown silent"]);
    assert_eq!(silent["internal"], json!({"syncFailed": true}));
    assert_eq!(silent["lastKnown"], json!({"state": "ready", "message": ""}));
    assert_eq!(silent["confirmedAt"], START);
    assert_eq!([&live["ready"], &silent["ready"]], [true, false]);
    for kept in ["deploying", "versions"] {
        assert_eq!(silent[kept], live[kept]);
    }
    assert_each(silent["conditions"].as_array().unwrap(), |condition| condition["status"] != "True");

    server.pass(Duration::from_mins(44) - MILLISECOND);
    assert_eq!(server.status("shop/web").await, silent);
    server.pass(MILLISECOND);
    assert_eq!(server.listed("").await, ["web@oslo unknown stale"]);
    assert_eq!(server.status("shop/web").await["message"], "Status details are stale");

    server.pass(Duration::from_hours(24) - Duration::from_mins(45) - MILLISECOND);
    assert_eq!(server.listed("").await, ["web@oslo unknown stale"]);
    server.pass(MILLISECOND);
    assert_eq!(server.listed("").await, NOTHING);
    assert_eq!(server.get("/org/acme/gvc/shop/workload/web/deployment").await["items"], json!([]));

    collector.prove().await;
    assert_eq!(server.listed("").await, ["web@oslo ready live"]);
}

#[tokio::test]
async fn an_expired_location_stays_on_the_roster_with_what_it_last_ran() {
    let server = Server::new().await;
    drop(server.location("oslo", &["shop/web"]).await);
    server.await_value("/v1/locations/oslo", "link", "disconnected".into()).await;
    server.pass(Duration::from_hours(24 * 30));

    let location = server.get("/v1/locations/oslo").await;
    assert_eq!((&location["freshness"], &location["ageSeconds"]), (&json!("expired"), &json!(30 * 86_400)));
    assert_eq!(location["workloads"], json!({"total": 0, "states": {}, "expired": 1}));
    assert_eq!(location["lastRan"][0]["images"], json!(["registry.example/shop/web:v1"]));
    let unseen = json!([{"location": "oslo", "message": "its collector is not connected"}]);
    assert_eq!(server.get("/v1/deployments").await["unseen"], unseen);
}

#[tokio::test]
async fn a_suspended_record_is_never_stale_but_expires() {
    let server = Server::new().await;
    let mut collector = server.location("oslo", &[]).await;
    let suspended = Observation { desired: Some(0), suspended: true, ..observation(&key("shop/web"), "v1", 0) };
    collector.report(vec![Report::new(key("shop/web"), Ok(&suspended))]).await;

    server.pass(Duration::from_hours(23));
    assert_eq!(server.listed("").await, ["web@oslo suspended silent"]);
    let message = "This workload location is deactivated because suspend is set to true";
    assert_eq!(server.status("shop/web").await["message"], message);
    server.pass(Duration::from_hours(1));
    assert_eq!(server.listed("").await, NOTHING);
}

#[tokio::test]
async fn only_the_records_of_a_lost_scope_age() {
    let server = Server::new().await;
    let mut collector = Scripted::connect(&server.enrol("oslo").await, "oslo", "first").await;
    collector.sync("cluster").await;
    collector.report(vec![report("bank/ledger", "v1", 3), report("shop/web", "v1", 3)]).await;
    assert_eq!(server.listed("").await, NOTHING, "nothing is shown before a heartbeat speaks of it");
    let [bank, shop] = ["bank", "shop"].map(|namespace| proof(Kind::DEPLOYMENT, Some(namespace)));
    collector.heartbeat(0, vec![bank.clone(), shop.clone()]).await;

    server.pass(Duration::from_secs(90));
    collector
        .heartbeat(90_000, vec![ScopeProof { age_ms: None, obstacle: Some("cannot see pods".into()), ..bank }, shop])
        .await;
    assert_eq!(server.listed("").await, ["ledger@oslo unknown silent", "web@oslo ready live"]);
    assert_eq!(server.status("bank/ledger").await["message"], "cannot see pods");
    let location = server.get("/v1/locations/oslo").await;
    assert_eq!(
        (&location["freshness"], &location["partial"], &location["workloads"]["states"]),
        (&json!("silent"), &json!(true), &json!({"ready": 1, "unknown": 1}))
    );
    assert_eq!(server.get("/v1/deployments?namespace=shop").await["unseen"], json!([]));
}

#[tokio::test]
async fn a_scope_that_is_still_being_read_is_not_seen_rather_than_empty() {
    let server = Server::new().await;
    let mut collector = Scripted::connect(&server.enrol("oslo").await, "oslo", "first").await;
    collector.sync("cluster").await;
    let unread = ScopeProof { age_ms: None, ..proof(Kind::DEPLOYMENT, None) };
    collector.heartbeat(0, vec![unread, proof(Kind::DAEMON_SET, None)]).await;
    collector.report(vec![report("shop/web", "v1", 3)]).await;
    let list = server.get("/v1/deployments").await;
    assert_eq!(list["items"], json!([]));
    assert_eq!(list["unseen"][0]["message"], "its collector is still reading the cluster");
    assert_eq!(server.get("/v1/locations/oslo").await["freshness"], "silent");
    collector.prove().await;
    assert_eq!(server.listed("").await, ["web@oslo ready live"]);
}

#[tokio::test]
async fn reports_an_old_proof_and_a_delayed_heartbeat_confirm_nothing() {
    let server = Server::new().await;
    let mut collector = server.location("oslo", &["shop/web"]).await;
    server.pass(Duration::from_secs(300));

    collector.report(vec![report("shop/web", "v2", 3)]).await;
    collector.heartbeat(300_000, vec![ScopeProof { age_ms: Some(61_000), ..proof(Kind::DEPLOYMENT, None) }]).await;
    // Written as the beat arrived, and five minutes on its way.
    collector.heartbeat(0, vec![proof(Kind::DEPLOYMENT, None)]).await;
    assert_eq!(server.listed("").await, ["web@oslo unknown silent"]);
}

#[tokio::test]
async fn a_heartbeat_confirms_nothing_before_the_digests_are_compared() {
    let server = Server::new().await;
    let _first = server.location("oslo", &["shop/web"]).await;
    server.pass(Duration::from_secs(300));

    let mut again = Scripted::connect(&server.enrol("oslo").await, "oslo", "first").await;
    let proofs = vec![proof(Kind::DEPLOYMENT, None)];
    let heartbeat = adsum_model::link::Heartbeat { beat: again.beat, since_beat_ms: 0, proofs, gaps: Vec::new() };
    again.send(adsum_model::link::FromCollector::Heartbeat(heartbeat)).await;
    again.sync("cluster").await;
    assert_eq!(server.listed("").await, ["web@oslo unknown silent"]);
}

#[tokio::test]
async fn after_downtime_ages_are_true_but_expiry_waits_for_the_collectors() {
    let server = Server::new().await;
    let _collector = server.location("oslo", &["shop/web"]).await;
    let server = server.restart(48 * 3_600).await;
    assert_eq!(server.listed("").await, ["web@oslo unknown stale"]);
    assert_eq!(server.status("shop/web").await["confirmedAt"], START);
    server.pass(Duration::from_secs(120) - MILLISECOND);
    assert_eq!(server.listed("").await.len(), 1);

    let mut stream = server.watch(super::ADMIN, &[]).await;
    stream.expect(&["reset", "web@oslo unknown stale", "synced"]).await;
    server.pass(MILLISECOND);
    stream.expect(&["web@oslo removed Expired"]).await;
    assert_eq!(server.restart(1).await.listed("").await, NOTHING, "a restart does not bring back what had expired");
}

#[tokio::test]
async fn a_clock_set_back_over_a_restart_does_not_make_old_data_live() {
    let server = Server::new().await;
    let _collector = server.location("oslo", &["shop/web"]).await;
    assert_eq!(server.restart(-3_600).await.listed("").await, ["web@oslo unknown silent"]);
}

#[tokio::test]
async fn what_a_replaced_cluster_lacks_ages_out_instead_of_being_deleted() {
    let server = Server::new().await;
    let mut collector = server.location("oslo", &["shop/cart", "shop/web"]).await;
    assert_eq!(collector.sync("rebuilt").await, []);
    collector.report(vec![report("shop/web", "v1", 3), Report::deleted(key("shop/cart"))]).await;
    server.pass(Duration::from_secs(60));
    collector.prove().await;
    assert_eq!(server.listed("").await, ["cart@oslo unknown silent", "web@oslo ready live"]);
    let location = server.get("/v1/locations/oslo").await;
    assert_eq!((&location["message"], &location["clusterReplacedAt"]), (&json!("cluster replaced"), &json!(START)));

    server.pass(Duration::from_hours(24));
    collector.prove().await;
    server
        .await_value("/v1/locations/oslo", "workloads", json!({"total": 1, "states": {"ready": 1}, "expired": 0}))
        .await;
}
