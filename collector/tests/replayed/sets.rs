//! StatefulSets and DaemonSets.

use serde_json::{Value, json};

use crate::harness::{Harness, played, recording, settings};
use crate::written::{deployment, gone, object, owned, play, seen, template, time, unready, warning, with};

#[tokio::test(start_paused = true)]
async fn on_delete_waits_for_a_person_and_is_ready_although_the_current_revision_stays_old() {
    let mut harness = played("refusals", 10).await;
    harness.check("manual-set", "paused OnDelete", "2 pods await manual deletion");
    harness.check("manual-daemon", "paused OnDelete", "1 pod awaits manual deletion");
    assert_eq!(harness.status("manual-set")["strategy"], json!({"type": "OnDelete"}));
    harness.until(50).await;
    assert_eq!(
        ["manual-set", "manual-daemon"].map(|name| harness.states_of(name)),
        ["ready paused deploying ready"; 2]
    );
}

#[tokio::test(start_paused = true)]
async fn a_refusal_that_only_an_event_holds_fails_while_pods_are_missing() {
    let mut harness = played("refusals", 10).await;
    for name in ["accountless-set", "accountless-daemon"] {
        harness.check(name, "failed PodsRefused", r#"serviceaccount "latecomer" not found"#);
    }
    harness.check("halved", "failed PodsRefused", "pods are refused: exceeded quota: ration");
    harness.until(50).await;
    for name in ["accountless-set", "accountless-daemon"] {
        assert_eq!(harness.states_of(name), "deploying failed deploying ready");
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_while_quota_is_counted_again_fails_nothing() {
    let harness = played("refusals", 50).await;
    assert!(harness.history.iter().any(|(name, summary)| name == "exact" && summary.contains("exceeded quota")));
    assert_eq!(harness.states_of("exact"), "ready deploying ready");
}

/// A StatefulSet, and its ready pods, made at these seconds.
pub(crate) fn stateful_set(made: &[i64]) -> Vec<Value> {
    let status = json!({
        "observedGeneration": 1, "updateRevision": "r1", "currentRevision": "r1",
        "updatedReplicas": made.len(), "readyReplicas": made.len(),
    });
    let spec = json!({"replicas": made.len(), "template": template("v1")});
    let set = object("StatefulSet", "web", json!({"spec": spec, "status": status}));
    let pod = |(ordinal, second): (usize, &i64)| {
        let metadata = json!({
            "name": format!("web-{ordinal}"), "uid": format!("{ordinal}"), "creationTimestamp": time(*second),
            "labels": {"controller-revision-hash": "r1"},
        });
        owned(
            &set,
            with(deployment(1).remove(2), json!({"metadata": metadata, "status": {"startTime": time(*second)}})),
        )
    };
    std::iter::once(set.clone()).chain(made.iter().enumerate().map(pod)).collect()
}

#[tokio::test(start_paused = true)]
async fn an_old_refusal_does_not_speak_again_when_a_pod_is_next_missing() {
    let objects = stateful_set(&[5]);
    let refusal =
        warning(&objects[0], 0, "FailedCreate", "create Pod web-0 in StatefulSet web failed error: forbidden");
    let steps = [(0, vec![objects[0].clone(), refusal]), (5, vec![objects[1].clone()]), (20, vec![gone(&objects[1])])];
    let mut harness = play(&steps);
    harness.until(21).await.check("web", "down NoReadyReplicas", "");
    assert_eq!(harness.states(), "failed ready down");
}

#[tokio::test(start_paused = true)]
async fn a_set_that_is_first_seen_short_is_ready_only_if_its_pods_show_that_it_was_whole() {
    // The second pod is the next step of a first rollout, a replacement made much later, or one that was once ready.
    for (made, unready_since, expected_state) in
        [(-95, -95, "deploying NotReady"), (-5, -5, "ready Ready"), (-95, -5, "ready Ready")]
    {
        let mut objects = stateful_set(&[-100, made]);
        objects[0]["status"]["readyReplicas"] = 1.into();
        objects[2] = unready(&objects[2], unready_since, json!({}));
        seen(objects).await.check("web", expected_state, "1 of 2 ready");
    }
}

#[tokio::test(start_paused = true)]
async fn a_daemon_set_is_ready_without_its_dead_nodes_and_a_joining_node_is_no_rollout() {
    let harness = played("nodes", 900).await;
    for name in ["plain", "tolerant", "unblocked"] {
        harness.check(name, "ready Ready", "1 of 2 ready; node doomed is not ready");
    }
    let states = ["plain", "tolerant", "spreading", "unblocked"].map(|name| harness.states_of(name));
    assert_eq!(states, ["ready", "ready", "ready", "ready deploying ready"]);
}

#[tokio::test(start_paused = true)]
async fn a_daemon_set_whose_node_died_before_it_was_first_seen_is_ready_too() {
    let mut harness = Harness::playing(&recording("nodes"), settings());
    tokio::time::advance(std::time::Duration::from_secs(80)).await;
    harness.run(1).await;
    assert_eq!(["plain", "tolerant", "unblocked"].map(|name| harness.states_of(name)), ["ready"; 3]);
}

#[tokio::test(start_paused = true)]
async fn dead_nodes_that_use_up_max_unavailable_fail_the_update() {
    played("nodes", 67).await.check(
        "blocked",
        "failed NodeNotReady",
        "node doomed is not ready, which uses up maxUnavailable",
    );
}

#[tokio::test(start_paused = true)]
async fn a_daemon_set_matches_no_node_only_once_its_controller_has_looked() {
    let harness = played("refusals", 10).await;
    harness.check("nowhere", "idle NoMatchingNodes", "no node matches");
    assert_eq!(harness.states_of("nowhere"), "deploying idle");
}

#[tokio::test(start_paused = true)]
async fn a_pod_that_its_node_rejects_fails_steadily_while_it_is_made_again_and_again() {
    let objects = stateful_set(&[0]);
    let pending = unready(&objects[1], 0, json!({}));
    let status =
        json!({"phase": "Failed", "reason": "SysctlForbidden", "message": "Pod was rejected: forbidden sysctl"});
    let rejected = with(pending.clone(), json!({"status": status}));
    let steps = [
        (0, vec![objects[0].clone(), rejected.clone()]),
        (1, vec![gone(&rejected)]),
        (2, vec![pending]),
        (9, vec![objects[1].clone()]),
    ];
    let mut harness = play(&steps);
    harness.until(8).await.check("web", "failed RejectedByNode", "its node rejects it: forbidden sysctl");
    assert_eq!(harness.until(10).await.states(), "failed ready");
}

#[tokio::test(start_paused = true)]
async fn an_old_pod_that_is_still_starting_is_waited_for_and_not_called_abandoned() {
    let mut objects = stateful_set(&[0]);
    let changed = json!({"managedFields": [{"time": time(0)}]});
    objects[0] =
        with(objects[0].clone(), json!({"metadata": changed, "status": {"updateRevision": "r2", "readyReplicas": 0}}));
    objects[1] = unready(&objects[1], 0, json!({"state": {"running": {"startedAt": time(0)}}}));
    objects[1]["spec"]["containers"][0]["readinessProbe"] = json!({"initialDelaySeconds": 50});
    let mut harness = seen(objects).await;
    harness.until(595).await.check("web", "deploying Blocked", "waiting for old replica web-0 to be ready");
    harness.until(605).await.check("web", "failed Blocked", "until it is deleted");
}

#[tokio::test(start_paused = true)]
async fn a_daemon_set_whose_status_stays_zero_is_refused_and_not_idle_until_its_template_is_edited() {
    let set =
        object("DaemonSet", "web", json!({"spec": {"template": template("v1")}, "status": {"observedGeneration": 1}}));
    let refusal = warning(&set, 0, "FailedCreate", r#"Error creating: pods "web-x7k2p" is forbidden: denied"#);
    let edit = json!({"metadata": {"generation": 2, "managedFields": [{"time": time(5)}]}, "spec": {"template": template("v2")}});
    let mut harness = play(&[(0, vec![set.clone(), refusal]), (5, vec![with(set, edit)])]);
    harness.until(1).await.check("web", "failed PodsRefused", "pods are refused: denied");
    harness.until(6).await.check("web", "deploying AwaitingController", "");
}
