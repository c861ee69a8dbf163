//! What the collector claims to know when its cluster or its link misbehaves.

use std::time::Duration;

use crate::faults::Fault;
use crate::harness::{HEARTBEAT_INTERVAL, Harness};

/// A cluster in which nothing more happens.
async fn settled() -> Harness {
    let mut harness = Harness::new("pause");
    harness.run(100).await;
    harness.history.clear();
    harness
}

#[track_caller]
fn assert_proven(harness: &Harness, kind: &str) {
    let (age, obstacle) = harness.proof(kind);
    assert!(
        age.is_some_and(|age| age <= HEARTBEAT_INTERVAL.as_secs()) && obstacle.is_empty(),
        "{kind}: {age:?} {obstacle}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_quiet_cluster_stays_proven_and_sends_only_heartbeats() {
    let mut harness = settled().await;
    harness.received.clear();
    harness.run(600).await;
    assert_eq!(harness.received, ["proof"; 40]);
    assert_proven(&harness, "Deployment");
}

#[tokio::test(start_paused = true)]
async fn watches_that_end_cleanly_prove_nothing_while_storage_is_frozen() {
    let mut harness = settled().await;
    harness.cluster.set(&[("limit=1&", Fault::Status(504))]);
    harness.run(90).await;
    let (age, obstacle) = harness.proof("Deployment");
    assert!(age.unwrap() >= 75);
    assert_eq!(obstacle, "the API server cannot reach its storage");
    harness.cluster.set(&[]);
    harness.run(30).await;
    assert_proven(&harness, "Deployment");
}

#[tokio::test(start_paused = true)]
async fn a_hang_up_is_put_down_to_storage_only_at_the_probes_deadline() {
    let mut harness = settled().await;
    for (seconds, cause) in [(4, "the API server cannot reach its storage"), (0, "cannot reach the API server: ")] {
        harness.cluster.set(&[("limit=1&", Fault::HangUp(seconds))]);
        harness.run(40).await;
        assert!(harness.proof("Deployment").1.starts_with(cause), "{:?}", harness.proof("Deployment"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_that_hangs_does_not_hide_why_another_failed() {
    let mut harness = settled().await;
    harness.cluster.set(&[("kube-system", Fault::Silence), ("/version", Fault::Status(401))]);
    harness.run(40).await;
    assert!(harness.proof("Deployment").1.contains("rejects the credentials"), "{:?}", harness.heartbeat);
}

#[tokio::test(start_paused = true)]
async fn a_dead_watch_is_not_taken_for_a_quiet_one() {
    let mut harness = settled().await;
    harness.cluster.set(&[("pods?watch", Fault::Silence)]);
    harness.run(38).await;
    assert!(harness.proof("Deployment").0.unwrap() >= 30);
}

#[tokio::test(start_paused = true)]
async fn a_withdrawn_resource_ages_only_the_kinds_that_need_it_and_changes_no_record() {
    let mut harness = settled().await;
    harness.cluster.set(&[("replicasets", Fault::Status(403))]);
    harness.run(90).await;
    assert_eq!(
        harness.proof("Deployment"),
        (None, "cannot see replicasets: forbidden; grant the collector list and watch")
    );
    assert_proven(&harness, "StatefulSet");
    harness.cluster.set(&[]);
    harness.run(60).await;
    assert_proven(&harness, "Deployment");
    assert_eq!(harness.history, []);
}

#[tokio::test(start_paused = true)]
async fn every_forbidden_resource_that_a_kind_needs_is_named() {
    let mut harness = settled().await;
    harness.cluster.set(&[("deployments", Fault::Status(403)), ("replicasets", Fault::Status(403))]);
    harness.run(90).await;
    let why = "cannot see deployments, replicasets: forbidden; grant the collector list and watch";
    assert_eq!(harness.proof("Deployment"), (None, why));
}

#[tokio::test(start_paused = true)]
async fn forbidden_pods_read_as_unknown_and_not_as_zero_replicas() {
    let mut harness = Harness::new("pause");
    harness.cluster.set(&[("pods", Fault::Status(403))]);
    harness.run(100).await;
    assert_eq!(harness.states(), "unknown");
    assert_eq!(harness.proof("Deployment").0, None);
}

#[tokio::test(start_paused = true)]
async fn a_collector_that_restarts_blind_deletes_and_overwrites_nothing() {
    for resource in ["deployments", "pods"] {
        let mut harness = settled().await;
        harness.cluster.set(&[(resource, Fault::Status(403))]);
        harness.restart_collector();
        harness.run(60).await;
        assert_eq!((harness.history.len(), harness.proof("Deployment").0), (0, None));
    }
}

#[tokio::test(start_paused = true)]
async fn lost_detail_is_a_gap_and_no_obstacle() {
    let mut harness = Harness::new("neighbours");
    harness.run(40).await;
    harness.cluster.set(&[("services", Fault::Status(403))]);
    harness.run(40).await;
    assert_proven(&harness, "Deployment");
    assert!(harness.heartbeat.as_ref().unwrap().gaps[0].message.starts_with("cannot see services"));
    assert_eq!(harness.judged("web").observation.endpoint, None);
}

#[tokio::test(start_paused = true)]
async fn a_restart_resends_nothing() {
    let mut harness = Harness::new("neighbours");
    harness.run(900).await;
    harness.history.clear();
    harness.restart_collector();
    harness.run(30).await;
    assert_eq!(harness.history, []);
    assert_proven(&harness, "Deployment");
}

#[tokio::test(start_paused = true)]
async fn after_a_gap_the_differences_come_before_any_proof() {
    let mut harness = Harness::new("scale_to_zero_and_suspend");
    harness.run(1).await;
    harness.drop_link();
    tokio::time::sleep(Duration::from_secs(120)).await;
    harness.received.clear();
    harness.run(60).await;
    harness.received.retain(|message| *message != "no proof");
    assert_eq!(harness.received[..2], ["reports", "proof"]);
    assert_eq!(harness.states(), "ready gone");
}

#[tokio::test(start_paused = true)]
async fn without_acknowledgements_changes_merge_and_the_heartbeat_waits_behind_them() {
    let mut harness = Harness::new("rollout_and_rollback");
    harness.withhold_acks = true;
    harness.run(90).await;
    assert_eq!((harness.history.len(), harness.received.last()), (4, Some(&"reports")));
    harness.acknowledge().await;
    harness.run(1).await;
    assert_eq!((harness.history.len(), harness.summary("web").as_str()), (5, "ready [v1 2]"));
    assert_eq!(harness.received.last(), Some(&"proof"));
}

#[tokio::test(start_paused = true)]
async fn an_expired_position_leads_to_a_new_list_which_shows_a_deletion() {
    let mut harness = Harness::new("scale_to_zero_and_suspend");
    let gone = r#"{"type":"ERROR","object":{"kind":"Status","code":410}}"#;
    harness.cluster.set(&[("deployments?watch", Fault::Body(gone))]);
    harness.run(120).await;
    assert_eq!(harness.summary("web"), "gone");
}

#[tokio::test(start_paused = true)]
async fn another_cluster_at_the_same_address_is_announced_before_it_is_reported() {
    let mut harness = settled().await;
    harness.cluster.set(&[("kube-system", Fault::Body(r#"{"metadata":{"uid":"another"}}"#))]);
    harness.run(30).await;
    assert_eq!(harness.clusters.last().unwrap().uid.as_deref(), Some("another"));
}

#[tokio::test(start_paused = true)]
async fn a_new_cluster_that_has_no_identity_yet_deletes_nothing() {
    let mut harness = settled().await;
    harness.cluster.set(&[
        ("kube-system", Fault::Status(404)),
        ("limit=", Fault::Body(r#"{"metadata":{"resourceVersion":"99999999"},"items":[]}"#)),
        ("watch", Fault::Status(410)),
    ]);
    harness.run(60).await;
    assert_ne!(harness.summary("web"), "gone");
    assert!(harness.proof("Deployment").1.contains("no namespace kube-system yet"), "{:?}", harness.heartbeat);
}

#[tokio::test(start_paused = true)]
async fn a_history_that_went_backwards_is_read_again() {
    let mut harness = settled().await;
    harness.cluster.set(&[
        ("limit=", Fault::Body(r#"{"metadata":{"resourceVersion":"1"},"items":[]}"#)),
        ("watch", Fault::Silence),
    ]);
    harness.run(7).await;
    assert_eq!((harness.clusters.len(), harness.summary("web").as_str()), (2, "gone"));
}
