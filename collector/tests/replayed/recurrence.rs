//! Trouble that comes back is trouble between the times too, and one accident is not.

use serde_json::{Value, json};

use crate::faults::Fault;
use crate::sets::stateful_set;
use crate::written::{deployment, play, seen, time, warning, with};

const MINUTE: i64 = 60;
const DAY: i64 = 86_400;

/// The workload, whose last pod is `age` old and came back `ago` from a run of this length.
fn restarted(mut objects: Vec<Value>, restarts: u32, [age, run, ago]: [i64; 3], exit: Value) -> Vec<Value> {
    let exit = with(exit, json!({"startedAt": time(-ago - run), "finishedAt": time(-ago)}));
    let container = json!({
        "name": "app", "ready": true, "restartCount": restarts,
        "state": {"running": {"startedAt": time(-ago)}}, "lastState": {"terminated": exit},
    });
    let pod = objects.pop().unwrap();
    objects.push(with(
        pod,
        json!({"metadata": {"creationTimestamp": time(-age)}, "status": {"containerStatuses": [container]}}),
    ));
    objects
}

fn out_of_memory() -> Value {
    json!({"reason": "OOMKilled", "exitCode": 137})
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_is_killed_every_seven_minutes_is_degraded_until_it_has_run_twice_as_long() {
    for workload in [deployment(1), stateful_set(&[-DAY])] {
        let mut harness = seen(restarted(workload, 40, [DAY, 7 * MINUTE, 2 * MINUTE], out_of_memory())).await;
        harness.check("web", "degraded OutOfMemory", "40 restarts, the last after 7m");
        assert_eq!(harness.until(11 * 60).await.states(), "degraded");
        assert_eq!(harness.until(13 * 60).await.summary("web"), "ready [v1 1]");
    }
}

#[tokio::test(start_paused = true)]
async fn one_short_run_among_many_hides_nothing() {
    let mut harness =
        seen(restarted(deployment(1), 50, [6 * 60 * MINUTE, 2 * MINUTE, 5 * MINUTE], out_of_memory())).await;
    harness.check("web", "degraded OutOfMemory", "50 restarts, the last after 2m");
    assert_eq!(harness.until(10 * 60).await.states(), "degraded ready");
}

#[tokio::test(start_paused = true)]
async fn restarts_that_are_no_pattern_leave_a_workload_ready() {
    let hour = 60 * MINUTE;
    for (what, restarts, times, exit) in [
        ("one, last week", 1, [8 * DAY, DAY, 7 * DAY], out_of_memory()),
        ("one, just now", 1, [9 * MINUTE, 7 * MINUTE, 2 * MINUTE], out_of_memory()),
        ("many, last week", 40, [8 * DAY, 7 * MINUTE, 7 * DAY], out_of_memory()),
        ("a crash loop that is over", 50, [6 * hour, 5, 2 * MINUTE], out_of_memory()),
        ("a few in half a year", 5, [200 * DAY, 5 * hour, 4 * hour], out_of_memory()),
        ("days apart", 9, [90 * DAY, 3 * DAY, 2 * MINUTE], out_of_memory()),
        ("a bad start, and one since", 6, [3 * hour + 5 * MINUTE, 3 * hour, 2 * MINUTE], out_of_memory()),
        ("on purpose", 40, [DAY, 30 * MINUTE, 2 * MINUTE], json!({"reason": "Completed", "exitCode": 0})),
        ("with the node", 2, [DAY, 30 * MINUTE, 2 * MINUTE], json!({"reason": "Unknown", "exitCode": 255})),
    ] {
        assert_eq!(
            seen(restarted(deployment(1), restarts, times, exit)).await.summary("web"),
            "ready [v1 1]",
            "{what}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_clean_exit_that_a_liveness_probe_keeps_forcing_is_trouble() {
    let mut objects = restarted(deployment(1), 9, [DAY, 7 * MINUTE, 2 * MINUTE], json!({"exitCode": 0}));
    objects[2]["spec"]["containers"][0]["livenessProbe"] = json!({});
    // The kubelet may hold back the Event of the last run.
    for ago in [2 * MINUTE + 1, 9 * MINUTE + 1] {
        let event = warning(&objects[2], -ago, "Unhealthy", "Liveness probe failed: timeout");
        let harness = seen([objects.clone(), vec![event]].concat()).await;
        harness.check("web", "degraded ContainerExited", "after failing its liveness probe");
    }
    let mut without_events = play(&[(0, objects)]);
    without_events.cluster.set(&[("events", Fault::Status(403))]);
    without_events.until(1).await.check("web", "degraded ContainerExited", "9 restarts");
}

const TOO_FULL: &str = "Pod ephemeral local storage usage exceeds the total limit of containers 200Mi. ";

/// A Deployment that is whole, beside pods that its node ended at these seconds.
fn with_ended(reason: &str, seconds: &[i64]) -> Vec<Value> {
    let objects = deployment(1);
    let ended = seconds.iter().map(|second| {
        let metadata = json!({"name": format!("web-v1-e{}", -second), "uid": second.to_string()});
        let ready = json!({"type": "Ready", "status": "False", "lastTransitionTime": time(*second)});
        let status = json!({"phase": "Failed", "reason": reason, "message": TOO_FULL, "conditions": [ready]});
        with(objects[2].clone(), json!({"metadata": metadata, "status": status}))
    });
    ended.chain(objects.clone()).collect()
}

#[tokio::test(start_paused = true)]
async fn replicas_that_are_evicted_again_and_again_are_degraded_until_that_stops() {
    let mut harness = seen(with_ended("Evicted", &[-220, -130, -40])).await;
    harness.check("web", "degraded Evicted", "evicted again and again: Pod ephemeral local storage");
    assert_eq!(harness.until(259).await.states(), "degraded");
    assert_eq!(harness.until(261).await.summary("web"), "ready [v1 1]");
}

#[tokio::test(start_paused = true)]
async fn evictions_that_came_together_or_long_apart_are_no_pattern() {
    for (reason, seconds) in
        [("Evicted", [-120, -80, -40]), ("Evicted", [-9 * DAY, -DAY, -40]), ("Terminated", [-220, -130, -40])]
    {
        assert_eq!(seen(with_ended(reason, &seconds)).await.summary("web"), "ready [v1 1]", "{reason} {seconds:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stateful_sets_evictions_are_counted_from_their_events() {
    let objects = stateful_set(&[-3_000]);
    let evicted = |name: &str, second: i64| {
        let pod = with(objects[1].clone(), json!({"metadata": {"name": name, "uid": second.to_string()}}));
        warning(&pod, second, "Evicted", TOO_FULL)
    };
    let events = [("web-0", -220), ("web-0", -130), ("web-admin-0", -80), ("webs-0", -60)];
    let earlier = events.map(|(name, second)| evicted(name, second));
    let mut harness = play(&[(0, [&objects[..], &earlier].concat()), (5, vec![evicted("web-0", 5)])]);
    assert_eq!(harness.until(4).await.states(), "ready");
    harness.until(6).await.check("web", "degraded Evicted", "again and again");
}
