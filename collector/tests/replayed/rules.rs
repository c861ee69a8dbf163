//! What each scene reads as. The list of states is exact, so a flicker fails the test.

use crate::faults::Fault;
use crate::harness::{Harness, played};

#[tokio::test(start_paused = true)]
async fn a_rollout_is_two_versions_and_then_one_and_so_is_its_rollback() {
    let harness = played("rollout_and_rollback", 90).await;
    assert_eq!(harness.states(), "ready deploying ready deploying ready");
    harness.assert_passed_through(&[
        "ready [v1 2]",
        "deploying [v2 0, v1 2] previous version v1 still serving",
        "ready [v2 2]",
        "deploying [v1 0, v2 2] previous version v2 still serving",
        "ready [v1 2]",
    ]);
    assert_eq!(harness.judged("web").observation.wanted.revision, 3);
}

#[tokio::test(start_paused = true)]
async fn a_crash_fails_at_once_with_its_exit_code_while_the_old_version_serves() {
    let harness = played("crash_and_rollback", 90).await;
    assert_eq!(harness.states(), "ready deploying failed deploying ready");
    harness.assert_passed_through(&[
        "failed [crash 0, v1 2] container app exited with code 3, 1 restart; previous version v1 still serving",
        "ready [v1 2]",
    ]);
}

#[tokio::test(start_paused = true)]
async fn a_container_that_is_ready_between_crashes_reads_as_steadily_down() {
    let harness = played("ready_then_crash", 48).await;
    assert_eq!(harness.states(), "ready deploying ready down");
    assert!(
        harness
            .history
            .iter()
            .any(|(_, summary)| summary.starts_with("down [flaky 1] container app exited with code 7"))
    );
    let restarts = harness.judged("web").observation.wanted.containers[0].restarts.as_ref().unwrap();
    assert_eq!((restarts.count >= 2, restarts.exit_code), (true, Some(7)));
}

#[tokio::test(start_paused = true)]
async fn an_image_that_cannot_be_pulled_fails_with_the_cause() {
    let harness = played("bad_image", 90).await;
    assert_eq!(harness.states(), "ready deploying failed");
    assert_eq!(
        harness.summary("web"),
        "failed [missing 0, v1 1] image localhost/web:missing cannot be pulled: dial tcp 127.0.0.1:80: connect: \
         connection refused; previous version v1 still serving; see replica web-c6494d759-565lm"
    );
}

#[tokio::test(start_paused = true)]
async fn scaling_is_no_rollout_but_a_start_from_zero_is() {
    let harness = played("scale_to_zero_and_suspend", 90).await;
    assert_eq!(harness.states(), "ready idle suspended deploying ready gone");
    harness.assert_passed_through(&["ready [v1 1] 1 of 3 ready", "ready [v1 3]", "idle [v1 0] scaled to zero"]);
}

#[tokio::test(start_paused = true)]
async fn a_pause_holds_only_an_edit_that_waits() {
    let harness = played("pause", 90).await;
    assert_eq!(harness.states(), "ready paused deploying ready");
    harness.assert_passed_through(&[
        "ready [v1 1] rollouts are paused",
        "paused [v2 0, v1 1] rollout paused; previous version v1 still serving",
        "ready [v2 1]",
    ]);
}

/// Plays a scene with ControllerRevisions and without them, which must cost only detail.
async fn with_and_without_revisions(recording: &str, states: &str, steps: &[&str]) {
    for faults in [&[][..], &[("controllerrevisions", Fault::Status(403))]] {
        let mut harness = Harness::new(recording);
        harness.cluster.set(faults);
        harness.run(120).await;
        assert_eq!(harness.states(), states);
        harness.assert_passed_through(steps);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stateful_set_is_held_at_its_partition_scales_and_crashes() {
    let steps = [
        "paused [v2 1, v1 1] held at partition 1: 1 of 2 updated; previous version v1 still serving",
        "ready [v2 2]",
        "ready [v2 2] 2 of 3 ready",
        "ready [v2 3]",
        "failed [crash 0, v2 2] container app exited with code 3, 1 restart; previous version v2 still serving",
    ];
    with_and_without_revisions("stateful_set", "ready deploying paused deploying ready deploying failed", &steps).await;
}

#[tokio::test(start_paused = true)]
async fn a_daemon_set_rolls_out_and_is_idle_once_no_node_matches() {
    let steps = ["ready [v1 1]", "ready [v2 1]", "idle [v2 0] no node matches"];
    with_and_without_revisions("daemon_set", "ready deploying ready deploying idle", &steps).await;
}

#[tokio::test(start_paused = true)]
async fn a_record_has_its_endpoint_autoscaler_sidecar_and_zone_and_not_another_workloads_crash() {
    let harness = played("neighbours", 40).await;
    assert_eq!((harness.states().as_str(), harness.summary("web").as_str()), ("ready", "ready [v1 2]"));
    assert!(harness.summary("twin").starts_with("failed [crash 0] container app exited with code 3"));

    let observation = &harness.judged("web").observation;
    assert_eq!(observation.endpoint.as_deref(), Some("http://web.shop.svc.cluster.local:80"));
    let autoscaler = observation.autoscaler.as_ref().unwrap();
    assert_eq!((autoscaler.min, autoscaler.max, autoscaler.target), (2, 4, Some(2)));
    let containers: Vec<_> =
        observation.wanted.containers.iter().map(|it| (&*it.name, &*it.image, it.ready, it.cpu, it.memory)).collect();
    assert_eq!(containers, [("app", "localhost/web:v1", 2, 10, 16), ("proxy", "localhost/app:v1", 2, 0, 0)]);
    assert_eq!(observation.wanted.replicas.to_vec()[0].zone.as_deref(), Some("record-neighbours-a"));
}

#[tokio::test(start_paused = true)]
async fn what_stops_a_start_is_named_without_the_command() {
    let harness = played("neighbours", 40).await;
    assert_eq!(
        harness.summary("typo"),
        "failed [v1 0] container app cannot start: its command was not found; nothing is serving; see replica typo-699dfc6b5-57jvh"
    );
    let keyless = r#"container app cannot start: secret "db-url" not found; nothing is serving; see replica keyless-"#;
    harness.check("keyless", "failed ConfigError", keyless);
    assert!(harness.summary("refused").contains(r#"serviceaccount "nobody" not found"#));
    assert!(!harness.wire.contains("planted-secret"));
}

#[tokio::test(start_paused = true)]
async fn a_passing_problem_fails_when_its_allowance_ends_with_no_new_event() {
    let mut harness = played("neighbours", 40).await;
    let unschedulable = "[v1 0] cannot be scheduled: 0/1 nodes are available: 1 Insufficient cpu";
    let probe = "its readiness probe (connection refused); nothing is serving; see replica deaf-6cc57bf475-cl9qp";
    assert_eq!(harness.summary("deaf"), format!("deploying [v1 0] container app has yet to pass {probe}"));
    harness.run(530).await;
    assert!(harness.summary("huge").starts_with(&format!("deploying {unschedulable}")), "{}", harness.summary("huge"));
    harness.run(40).await;
    assert!(harness.summary("huge").starts_with(&format!("failed {unschedulable}")));
    assert_eq!(harness.summary("deaf"), format!("failed [v1 0] container app does not pass {probe}"));
}

#[tokio::test(start_paused = true)]
async fn an_unreadable_pod_costs_only_its_own_workload_and_is_not_quoted() {
    let mut harness = Harness::new("neighbours");
    harness.cluster.set(&[("pods", Fault::Rewrite(r#""exitCode":3,"#, r#""exitCode":"planted-secret","#))]);
    harness.run(40).await;
    assert!(harness.summary("twin").starts_with("unknown cannot read pods/twin-"), "{}", harness.summary("twin"));
    assert_eq!(harness.summary("web"), "ready [v1 2]");
    assert!(!harness.wire.contains("planted-secret"));
}

#[tokio::test(start_paused = true)]
async fn a_rollout_that_waits_for_its_own_quota_never_fails() {
    let harness = played("tight_quota", 120).await;
    assert_eq!(harness.states(), "ready deploying ready");
    assert!(harness.wire.contains("exceeded quota"));
}
