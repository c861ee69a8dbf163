//! Which version is being judged.

use serde_json::json;

use crate::harness::{Harness, played};
use crate::written::{condition, deployment, replica_set, seen, template, time, unready, with};

#[tokio::test(start_paused = true)]
async fn an_edit_that_the_controller_has_not_seen_is_deploying_unless_it_only_scales() {
    let mut harness = played("versions", 9).await;
    harness.check("edited", "deploying AwaitingController", "previous version v1 still serving");
    assert_eq!(harness.status("edited")["versions"][1]["ready"], true);
    assert_eq!(harness.condition("edited", "Observed"), "False AwaitingController");
    assert_eq!(harness.until(50).await.states_of("edited"), "ready deploying ready");
    assert_eq!(harness.states_of("resized"), "ready");
}

#[tokio::test(start_paused = true)]
async fn counters_that_old_pods_or_no_pods_satisfy_are_not_ready() {
    let mut harness = played("versions", 22).await;
    assert!(harness.summary("single").starts_with("deploying [slow 0] container app has yet to pass"));
    assert!(harness.summary("trio").starts_with("deploying [slow 0, v1 3]"));
    assert!(harness.until(44).await.summary("trio").starts_with("deploying [slow 2, v1 1]"));
    assert_eq!(harness.until(50).await.summary("trio"), "ready [slow 3]");
}

#[tokio::test(start_paused = true)]
async fn an_old_versions_crash_stays_on_its_own_entry() {
    let mut harness = played("versions", 20).await;
    harness.check("fixed", "deploying NotReady", "has yet to pass");
    assert_eq!(harness.status("fixed")["versions"][1]["message"], "container app exited with code 3, 2 restarts");
    assert_eq!(harness.until(50).await.states_of("fixed"), "failed deploying ready");
}

#[tokio::test(start_paused = true)]
async fn a_passed_deadline_counts_only_for_the_set_that_it_names() {
    assert_eq!(played("versions", 50).await.states_of("overdue"), "ready deploying failed deploying ready");
    for (named, expected_state) in [("web-v2", "deploying RollingOut"), ("web-v1", "failed DeadlineExceeded")] {
        let mut objects = deployment(2);
        let message = format!("ReplicaSet \"{named}\" has timed out progressing.");
        objects[0]["status"]["conditions"] =
            json!([condition("Progressing", "False", "ProgressDeadlineExceeded", &message)]);
        objects[3] = unready(&objects[3], 0, json!({}));
        seen(objects).await.check("web", expected_state, "1 of 2 ready");
    }
}

#[tokio::test(start_paused = true)]
async fn a_recreated_workload_does_not_inherit_its_namesakes_pods() {
    let mut harness = played("versions", 28).await;
    harness.check("reborn", "deploying NotReady", "nothing is serving");
    assert_eq!(harness.until(50).await.states_of("reborn"), "ready gone deploying ready");
}

#[tokio::test(start_paused = true)]
async fn losing_a_pod_after_the_rollout_is_never_deploying() {
    let mut harness = played("scaling", 10).await;
    harness.check("bereft", "ready Ready", "1 of 2 ready");
    assert_eq!(harness.until(40).await.states_of("bereft"), "ready");
}

#[tokio::test(start_paused = true)]
async fn scaling_in_the_middle_of_a_rollout_is_the_same_rollout() {
    let mut harness = played("scaling", 15).await;
    assert_eq!([&harness.status("growing")["desiredScale"], &harness.status("sinking")["desiredScale"]], [3, 3]);
    assert_eq!(harness.until(40).await.states_of("growing"), "ready deploying ready");
    assert_eq!(harness.states_of("sinking"), "ready deploying failed");
}

#[tokio::test(start_paused = true)]
async fn an_old_version_stays_listed_while_its_pod_terminates() {
    let mut harness = played("versions", 13).await;
    assert_eq!(harness.summary("edited"), "ready [v2 1, v1 0]");
    assert_eq!(harness.status("edited")["versions"][1]["message"], "1 replica terminating");
    assert_eq!(harness.until(17).await.summary("edited"), "ready [v2 1]");
}

#[tokio::test(start_paused = true)]
async fn min_ready_seconds_end_by_the_clock_and_not_by_the_controllers_count() {
    let mut harness = played("scaling", 13).await;
    for name in ["patient", "patient-set"] {
        harness.check(name, "deploying MinReadySeconds", "ready, and must stay so until 20");
    }
    // The StatefulSet's own count of available pods moves only at 25.
    harness.until(20).await.check("patient-set", "ready Ready", "");
    harness.check("patient", "ready Ready", "");
}

#[tokio::test(start_paused = true)]
async fn a_set_whose_template_differs_only_in_defaults_is_known_by_the_controllers_revision() {
    for (updated, expected_state) in [(1, "ready Ready"), (0, "deploying RollingOut")] {
        let mut objects = deployment(1);
        let patch = json!({
            "metadata": {"annotations": {"deployment.kubernetes.io/revision": "1"}},
            "spec": {"template": {"spec": {"dnsPolicy": "ClusterFirst"}}}, "status": {"updatedReplicas": updated},
        });
        objects[0] = with(objects[0].clone(), patch);
        objects.extend(replica_set(&objects[0], "v0", 0));
        seen(objects).await.check("web", expected_state, "");
    }
}

#[tokio::test(start_paused = true)]
async fn an_injected_sidecar_and_a_rewritten_image_are_no_part_of_a_version() {
    let mut harness = Harness::new("webhook");
    assert_eq!(harness.until(35).await.states_of("meshed"), "ready deploying ready");
    let version = &harness.status("meshed")["versions"][0];
    let app = &version["containers"]["app"];
    let proxy = &version["containers"]["mesh-proxy"];
    assert_eq!(
        [&version["label"], &app["image"], &app["runningImage"]],
        ["v2", "localhost/web:v2", "localhost/mirror/web:v2"]
    );
    assert_eq!((&proxy["injected"], &proxy["resources"]["replicasReady"]), (&json!(true), &json!(2)));
    harness.check("bad-sidecar", "failed ContainerExited", "container mesh-proxy exited with code 8");
    harness.check("unmirrored", "failed ImagePullFailed", "image localhost/mirror/web:v3 cannot be pulled");
}

#[tokio::test(start_paused = true)]
async fn a_held_rollout_names_the_crash_of_the_version_that_it_leaves_in_charge() {
    let mut objects = deployment(1);
    objects[0] = with(objects[0].clone(), json!({"spec": {"paused": true, "template": template("v2")}}));
    objects[2] = unready(&objects[2], 0, json!({"state": {"terminated": {"exitCode": 3}}}));
    seen(objects).await.check(
        "web",
        "down ContainerExited",
        "previous version: container app exited with code 3; nothing is serving",
    );
}

#[tokio::test(start_paused = true)]
async fn a_deployment_that_is_first_seen_short_is_no_rollout_if_it_had_been_whole() {
    let complete = condition("Progressing", "True", "NewReplicaSetAvailable", "ReplicaSet \"web-v1\" has progressed.");
    let paused = condition("Progressing", "Unknown", "DeploymentPaused", "");
    let available = |since| with(condition("Available", "True", "", ""), json!({"lastTransitionTime": time(since)}));
    // The pods were made at these seconds, and the second is not ready.
    for (conditions, made, expected_state) in [
        (json!([paused]), [-3_600, -5], "ready Ready"),
        (json!([complete, available(-3_600)]), [-9, -5], "ready Ready"),
        (json!([complete, available(-2)]), [-5, -5], "deploying RollingOut"),
    ] {
        let mut objects = deployment(2);
        objects[0] = with(objects[0].clone(), json!({"status": {"readyReplicas": 1, "conditions": conditions}}));
        objects[3] = unready(&objects[3], -5, json!({}));
        objects[2..]
            .iter_mut()
            .zip(made)
            .for_each(|(pod, made)| pod["metadata"]["creationTimestamp"] = time(made).into());
        seen(objects).await.check("web", expected_state, "1 of 2 ready");
    }
}
