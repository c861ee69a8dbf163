//! Rollouts that stop while no pod of the wanted version shows why.

use crate::faults::Fault;
use crate::harness::Harness;

/// A workload's state after 20 s, after 80 s and past the usual deadline, and its last message.
async fn course(workload: &str, faults: &[(&'static str, Fault)]) -> (String, String) {
    let mut harness = Harness::new("stalls");
    let mut states = Vec::new();
    harness.cluster.set(faults);
    for seconds in [20, 60, 560] {
        harness.run(seconds).await;
        states.push(harness.judged(workload).verdict.state.as_str());
    }
    assert!(!harness.wire.contains("planted-secret"));
    (states.join(" "), harness.judged(workload).verdict.message.to_string())
}

#[track_caller]
fn check((states, message): (String, String), expected_states: &str, expected_start: &str) {
    assert_eq!(states, expected_states);
    assert!(message.starts_with(expected_start), "{message}");
}

#[tokio::test(start_paused = true)]
async fn a_pod_that_a_stateful_sets_rollback_left_behind_is_named() {
    check(course("undone", &[]).await, "deploying failed failed", "replica undone-1 is not ready on an abandoned");
}

#[tokio::test(start_paused = true)]
async fn a_pod_adopted_from_an_earlier_daemon_set_is_not_taken_for_the_new_version() {
    for faults in [&[][..], &[("controllerrevisions", Fault::Status(403))]] {
        check(course("adopted", faults).await, "deploying deploying failed", "no progress for 10m");
    }
}

#[tokio::test(start_paused = true)]
async fn recreate_names_the_old_pod_that_it_waits_for() {
    check(course("lingering", &[]).await, "deploying deploying failed", "waiting for old replica lingering-");
}

#[tokio::test(start_paused = true)]
async fn a_refused_replica_set_fails_at_once() {
    check(course("rationed", &[]).await, "failed failed failed", "pods are refused: Failed to create new replica set");
}

#[tokio::test(start_paused = true)]
async fn a_sub_path_made_from_a_secret_is_not_quoted() {
    check(course("mounting", &[]).await, "failed failed failed", "container app cannot start: a volume's subPath");
}

#[tokio::test(start_paused = true)]
async fn without_events_pods_that_are_never_created_fail_at_the_deadline() {
    for workload in ["podless", "uncounted"] {
        let message = "no progress for 10m: its controller is creating no pods";
        check(course(workload, &[("events", Fault::Status(403))]).await, "deploying deploying failed", message);
    }
}

#[tokio::test(start_paused = true)]
async fn a_pod_that_leaves_before_its_controller_has_counted_again_is_no_stall() {
    let mut harness = Harness::new("tight_quota");
    let unchanged_for_years = Fault::Rewrite(r#""time":"202"#, r#""time":"201"#);
    harness.cluster.set(&[("deployments?watch", Fault::Silence), ("deployments", unchanged_for_years)]);
    harness.run(8).await;
    assert_eq!(harness.summary("web"), "ready [v1 1] 1 of 2 ready");
}
