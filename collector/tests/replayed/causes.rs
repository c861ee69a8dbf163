//! Whether a version is failing, and why.

use adsum_collector::Settings;
use serde_json::{Value, json};

use crate::faults::Fault;
use crate::harness::{Harness, played, recording, settings};
use crate::written::{
    condition, deployment, gone, object, play, replica_set, seen, template, time, unready, warning, with,
};

/// A new Deployment whose one container has this status.
pub(crate) fn starting(container: Value) -> Vec<Value> {
    let mut objects = deployment(1);
    objects[0]["status"]["readyReplicas"] = 0.into();
    objects[2] = unready(&objects[2], 0, container);
    objects
}

pub(crate) fn waiting(reason: &str, message: &str) -> Value {
    json!({"state": {"waiting": {"reason": reason, "message": message}}})
}

#[tokio::test(start_paused = true)]
async fn breaking_after_the_rollout_is_down_and_a_bad_image_rolled_at_zero_fails() {
    let harness = played("causes", 60).await;
    harness.check("broken", "down ContainerExited", "exited with code 5, 2 restarts; 0 of 1 ready");
    assert_eq!([harness.states_of("broken"), harness.states_of("dormant")], ["ready down", "idle deploying failed"]);
}

#[tokio::test(start_paused = true)]
async fn a_failure_that_goes_away_needs_no_new_edit() {
    let harness = played("causes", 60).await;
    assert_eq!(harness.states_of("recovering"), "deploying failed ready");
    assert_eq!(harness.states_of("late-image"), "deploying failed deploying ready");
}

#[tokio::test(start_paused = true)]
async fn an_image_that_is_missing_fails_at_once_and_a_transient_registry_error_after_an_allowance() {
    let harness = played("causes", 9).await;
    harness.check("never-pulled", "failed ImageNotFound", "localhost/web:missing");
    harness.check("misnamed", "failed ImageInvalid", "is not a valid name");

    let mut harness = seen(starting(waiting("ErrImagePull", "429 Too Many Requests"))).await;
    harness.until(119).await.check("web", "deploying ImagePullFailed", "429");
    harness.until(121).await.check("web", "failed ImagePullFailed", "429");
}

#[tokio::test(start_paused = true)]
async fn the_cause_that_a_back_off_dropped_is_found_in_its_event() {
    let mut objects = starting(waiting("ImagePullBackOff", r#"Back-off pulling image "web:v1""#));
    objects.push(warning(&objects[2], 0, "Failed", r#"Failed to pull image "web:v1": manifest unknown"#));
    seen(objects).await.check("web", "failed ImageNotFound", "image web:v1 was not found");
}

#[tokio::test(start_paused = true)]
async fn a_missing_secret_or_config_map_is_named_until_it_appears() {
    let mut harness = played("causes", 10).await;
    harness.check("secret-env", "failed ConfigError", r#"secret "db-url" not found"#);
    harness.check(
        "secret-volume",
        "failed ConfigError",
        r#"volume data cannot be mounted: secret "tls-key" not found"#,
    );
    harness.check("config-volume", "failed ConfigError", r#"configmap "settings" not found"#);
    harness.until(60).await;
    assert_eq!(
        ["secret-env", "secret-volume"].map(|name| harness.states_of(name)),
        ["deploying failed deploying ready"; 2]
    );
}

#[tokio::test(start_paused = true)]
async fn a_fault_of_the_kubelets_cache_or_of_a_disk_is_named_without_failing() {
    let cache = "failed to sync secret cache: timed out waiting for the condition";
    seen(starting(waiting("CreateContainerConfigError", cache))).await.check("web", "deploying ConfigError", cache);
    for (reason, message, code) in [
        ("FailedMount", format!(r#"MountVolume.SetUp failed for volume "tls" : {cache}"#), "VolumeUnavailable"),
        (
            "FailedAttachVolume",
            r#"Multi-Attach error for volume "pv-1" Volume is already used"#.into(),
            "VolumeUnavailable",
        ),
        (
            "FailedCreatePodSandBox",
            "rpc error: code = Unknown desc = no IP addresses available".into(),
            "SandboxFailed",
        ),
    ] {
        let mut objects = starting(waiting("ContainerCreating", ""));
        objects.push(warning(&objects[2], 0, reason, &message));
        let mut harness = seen(objects).await;
        harness.check("web", &format!("deploying {code}"), &message[message.len() - 20..]);
        harness.until(601).await.check("web", &format!("failed {code}"), "");
    }
}

#[tokio::test(start_paused = true)]
async fn an_event_about_an_earlier_pod_of_the_same_name_is_not_this_ones() {
    let mut objects = starting(waiting("ContainerCreating", ""));
    let earlier = with(objects[2].clone(), json!({"metadata": {"uid": "earlier"}}));
    objects.push(warning(&earlier, 0, "FailedMount", r#"failed for volume "tls" : secret "tls" not found"#));
    seen(objects).await.check("web", "deploying RollingOut", "");
}

#[tokio::test(start_paused = true)]
async fn a_probe_that_never_passes_fails_at_the_deadline_with_what_it_got_and_one_that_does_leaves_no_mark() {
    let mut harness = played("containers", 75).await;
    harness.check("not-found", "deploying NotReady", "has yet to pass its readiness probe (HTTP 404)");
    harness.until(595).await.check("not-found", "deploying NotReady", "has yet to pass");
    harness.until(610).await.check("not-found", "failed NotReady", "does not pass its readiness probe (HTTP 404)");
    assert_eq!([harness.states_of("warming"), harness.summary("warming")], ["deploying ready", "ready [slow 1]"]);
}

#[tokio::test(start_paused = true)]
async fn a_kill_by_the_liveness_probe_is_put_down_to_it() {
    let harness = played("containers", 46).await;
    harness.check("unlive", "down ContainerExited", "was killed (137) after failing its liveness probe (HTTP 404)");
    assert_eq!(harness.states_of("unlive"), "deploying ready down");
}

#[tokio::test(start_paused = true)]
async fn what_a_program_wrote_leaves_only_if_the_owner_allows_it() {
    assert!(!played("containers", 46).await.wire.contains("planted-secret"));
    let mut harness = Harness::playing(&recording("containers"), Settings { program_output: true, ..settings() });
    harness.until(46).await.check("last-words", "failed ContainerExited", "2 restarts: planted-secret");
    harness.check("exec-probe", "deploying NotReady", "readiness probe (planted-secret)");
}

#[tokio::test(start_paused = true)]
async fn an_unmet_readiness_gate_is_named_and_fails_at_the_deadline() {
    let mut harness = played("containers", 590).await;
    harness.check("gate-shut", "deploying ReadinessGate", "waiting for readiness gate example.test/in-balancer");
    harness.until(610).await.check("gate-shut", "failed ReadinessGate", "example.test/in-balancer");
    assert_eq!(harness.states_of("gate-opened"), "deploying ready");
}

#[tokio::test(start_paused = true)]
async fn running_out_of_memory_is_named_with_the_limit_and_a_bare_137_is_not() {
    for (reason, expected_state, words) in [
        ("OOMKilled", "failed OutOfMemory", "ran out of memory (limit 256Mi)"),
        ("Error", "failed ContainerExited", "was killed (137)"),
    ] {
        let last = json!({"restartCount": 2, "lastState": {"terminated": {"reason": reason, "exitCode": 137}}});
        seen(starting(with(waiting("CrashLoopBackOff", ""), last))).await.check("web", expected_state, words);
    }
}

#[tokio::test(start_paused = true)]
async fn an_init_container_is_named_whether_it_fails_or_only_runs() {
    let harness = played("containers", 46).await;
    harness.check("init-fails", "failed ContainerExited", "init container migrate exited with code 1");
    harness.check("init-runs", "deploying Initializing", "waiting for init container migrate");
    assert_eq!(harness.states_of("init-fails"), "deploying failed");
}

#[tokio::test(start_paused = true)]
async fn a_native_sidecars_restarts_count_like_any_containers() {
    let harness = played("containers", 46).await;
    harness.check("sidecar-crashes", "down ContainerExited", "container proxy exited with code 6, 2 restarts");
    assert_eq!(harness.status("sidecar-crashes")["versions"][0]["containers"]["proxy"]["restarts"]["count"], 2);
}

#[tokio::test(start_paused = true)]
async fn quota_or_admission_fails_at_once_if_no_outgoing_pod_will_make_room() {
    let harness = played("refusals", 5).await;
    harness.check("surging", "failed PodsRefused", "exceeded quota: ration");
    harness.check("insecure", "failed PodsRefused", "violates PodSecurity");
    harness.check("outgrown", "failed PodsRefused", "requests.cpu=200m");
    assert_eq!(harness.status("outgrown")["versions"][1]["terminating"], 1);
    assert_eq!(harness.condition("surging", "Created"), "False PodsRefused");
}

#[tokio::test(start_paused = true)]
async fn an_evicted_pod_is_mentioned_only_while_replicas_are_short() {
    let harness = played("containers", 46).await;
    let evicted = "down [v1 0] 1 replica was evicted: The node was low on resource: memory; 0 of 1 ready";
    assert!(harness.history.contains(&("evicted".into(), evicted.into())));
    assert_eq!(harness.summary("evicted"), "ready [v1 1]");
    assert_eq!(harness.status("evicted")["versions"][0]["replicas"].as_array().unwrap().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_dead_node_is_named_and_takes_a_workload_down_if_no_replica_remains() {
    let harness = played("nodes", 60).await;
    harness.check("straddling", "ready Ready", "1 of 2 ready; node doomed is not ready");
    harness.check("stranded", "down NodeNotReady", "node doomed is not ready");
}

#[tokio::test(start_paused = true)]
async fn a_pod_that_still_says_ready_on_a_dead_node_is_not_counted() {
    let node = |status: &str| {
        let ready = with(condition("Ready", status, "", ""), json!({"lastHeartbeatTime": time(0)}));
        object("Node", "node-0", json!({"metadata": {"namespace": null}, "status": {"conditions": [ready]}}))
    };
    let mut harness = play(&[(0, deployment(1)), (5, vec![node("Unknown")]), (10, vec![node("True")])]);
    assert_eq!(harness.until(6).await.status("web")["serving"], 0);
    assert_eq!(harness.until(11).await.states(), "ready down ready");
}

#[tokio::test(start_paused = true)]
async fn without_events_and_nodes_only_detail_is_lost() {
    let forbidden = [("events", Fault::Status(403)), ("/nodes", Fault::Status(403))];
    let mut harness = Harness::new("causes");
    harness.cluster.set(&forbidden);
    harness.until(40).await.check("config-volume", "deploying NotReady", "the Events that may say why are not seen");
    harness.check("broken", "down ContainerExited", "code 5");
    harness.until(620).await.check("config-volume", "failed NotReady", "has not started");
    assert!(harness.proof("Deployment").0.is_some());
    assert_eq!(harness.heartbeat.unwrap().gaps.len(), 2);

    let mut harness = Harness::new("nodes");
    harness.cluster.set(&forbidden);
    harness.until(60).await.check("stranded", "down NoReadyReplicas", "0 of 1 ready");
}

#[tokio::test(start_paused = true)]
async fn a_surge_that_waits_for_the_quota_of_its_own_old_pod_fails_only_if_it_is_refused_again() {
    let full = "exceeded quota: q, requested: pods=1, used: pods=3, limited: pods=3";
    let mut old = deployment(2);
    old[0] = with(
        old[0].clone(),
        json!({"metadata": {"managedFields": [{"time": time(0)}]}, "spec": {"template": template("v2")}, "status": {"updatedReplicas": 1}}),
    );
    old[3]["metadata"]["deletionTimestamp"] = time(30).into();
    let mut new = replica_set(&old[0], "v2", 1);
    let refused =
        with(condition("ReplicaFailure", "True", "FailedCreate", full), json!({"lastTransitionTime": time(0)}));
    new[0] = with(new[0].clone(), json!({"spec": {"replicas": 2}, "status": {"conditions": [refused]}}));
    let again = warning(&new[0], 200, "FailedCreate", &format!("Error creating: {full}"));
    let mut harness = play(&[(0, [old.clone(), new].concat()), (30, vec![gone(&old[3])]), (200, vec![again])]);
    harness.until(100).await;
    harness.restart_collector();
    assert_eq!(harness.until(199).await.states(), "deploying");
    harness.until(201).await.check("web", "failed PodsRefused", full);
}

#[tokio::test(start_paused = true)]
async fn a_surge_that_is_refused_just_before_an_old_pod_is_taken_down_fails_nothing() {
    let full = condition(
        "ReplicaFailure",
        "True",
        "FailedCreate",
        "exceeded quota: q, requested: pods=1, used: pods=2, limited: pods=2",
    );
    for (unavailable, expected_state) in [(json!(1), "deploying PodsRefused"), (json!("25%"), "failed PodsRefused")] {
        let mut objects = deployment(2);
        let spec = json!({"template": template("v2"), "strategy": {"rollingUpdate": {"maxUnavailable": unavailable}}});
        objects[0] = with(objects[0].clone(), json!({"spec": spec}));
        objects.push(with(replica_set(&objects[0], "v2", 1).remove(0), json!({"status": {"conditions": [full]}})));
        seen(objects).await.check("web", expected_state, "exceeded quota");
    }
}

#[tokio::test(start_paused = true)]
async fn a_loop_keeps_its_cause_after_the_kubelet_holds_its_events_back() {
    let exit = json!({"exitCode": 0, "startedAt": time(-10), "finishedAt": time(-4)});
    for (reason, said, expected_state, words) in [
        (
            "Unhealthy",
            "Startup probe failed: timeout",
            "failed ContainerExited",
            "after failing its startup probe (timed out)",
        ),
        ("FailedPostStartHook", "planted-secret", "failed CannotStart", "a lifecycle hook failed"),
    ] {
        let mut objects = starting(with(
            waiting("CrashLoopBackOff", ""),
            json!({"restartCount": 6, "lastState": {"terminated": exit}}),
        ));
        objects.push(warning(&objects[2], -200, reason, said));
        seen(objects).await.check("web", expected_state, words);
    }
}

#[tokio::test(start_paused = true)]
async fn a_status_that_says_little_still_gives_its_cause() {
    seen(starting(waiting("CrashLoopBackOff", ""))).await.check(
        "web",
        "failed ContainerExited",
        "container app keeps crashing",
    );
    let unlisted = json!({"name": "proxy", "state": {"terminated": {"exitCode": 2}}});
    seen(starting(unlisted)).await.check("web", "failed ContainerExited", "container proxy exited with code 2");
    let busy = waiting("CreateContainerError", "context deadline exceeded");
    seen(starting(busy)).await.check("web", "deploying CannotStart", "did not answer in time");
}

#[tokio::test(start_paused = true)]
async fn a_surge_that_is_partly_refused_goes_on_with_the_pod_that_it_got() {
    let full = condition(
        "ReplicaFailure",
        "True",
        "FailedCreate",
        "exceeded quota: q, requested: pods=1, used: pods=3, limited: pods=3",
    );
    let mut objects = deployment(2);
    objects[0] = with(objects[0].clone(), json!({"spec": {"template": template("v2")}}));
    let new = replica_set(&objects[0], "v2", 1);
    objects.push(with(new[0].clone(), json!({"spec": {"replicas": 2}, "status": {"conditions": [full]}})));
    objects.push(unready(&new[1], 0, json!({})));
    seen(objects).await.check("web", "deploying PodsRefused", "exceeded quota");
}
