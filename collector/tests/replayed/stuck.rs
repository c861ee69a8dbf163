//! Pods that will not start, or will not go: each has its name and the best cause there is.

use serde_json::{Value, json};

use crate::causes::{starting, waiting};
use crate::sets::stateful_set;
use crate::written::{condition, deployment, gone, object, play, seen, time, unready, warning, with};

fn normal(about: &Value, second: i64, reason: &str, message: &str) -> Value {
    with(warning(about, second, reason, message), json!({"type": "Normal"}))
}

/// A new Deployment whose pod has no node, with this spec and these conditions.
fn unplaced(spec: Value, conditions: &[Value]) -> Vec<Value> {
    let mut objects = starting(json!({}));
    let status = json!({"phase": "Pending", "conditions": conditions, "containerStatuses": null});
    let pod = json!({"metadata": {"creationTimestamp": time(0)}, "spec": spec, "status": status});
    objects[2] = with(objects[2].clone(), pod);
    objects[2]["spec"]["nodeName"] = Value::Null;
    objects
}

fn unschedulable(message: &str) -> [Value; 1] {
    [condition("PodScheduled", "False", "Unschedulable", message)]
}

fn with_claim() -> Value {
    json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data-0"}}]})
}

fn dead_node(name: &str, since: i64) -> Value {
    let ready = with(condition("Ready", "Unknown", "", ""), json!({"lastTransitionTime": time(since)}));
    object("Node", name, json!({"metadata": {"namespace": null}, "status": {"conditions": [ready]}}))
}

/// The pod, deleted at the start with this grace period.
fn deleted(pod: &Value, grace: i64) -> Value {
    with(pod.clone(), json!({"metadata": {"deletionTimestamp": time(grace), "deletionGracePeriodSeconds": grace}}))
}

fn held(pod: &Value) -> Value {
    with(deleted(pod, 0), json!({"metadata": {"finalizers": ["backup.test/hold"]}, "status": {"phase": "Succeeded"}}))
}

#[tokio::test(start_paused = true)]
async fn a_pod_without_a_node_says_what_it_waits_for() {
    let on_one_node = json!({"key": "metadata.name", "operator": "In", "values": ["node-c"]});
    let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchFields": [on_one_node]}]}});
    let full = "0/1 nodes are available: 1 Insufficient cpu.";
    for (spec, conditions, words) in [
        (json!({"schedulerName": "binpack"}), &[][..], "scheduler binpack has not taken it up, and may not be running"),
        (with_claim(), &[], "scheduler default-scheduler has not placed it, and may be waiting for claim data-0"),
        (
            json!({"schedulingGates": [{"name": "a.test/quota"}]}),
            &unschedulable("gated"),
            "scheduling gate a.test/quota",
        ),
        (
            json!({"affinity": {"nodeAffinity": required}}),
            &unschedulable(full),
            "on node node-c: 0/1 nodes are available: 1 Insufficient cpu",
        ),
        (
            json!({}),
            &unschedulable(&format!("{full} no new claims to deallocate, preemption: no.")),
            "1 Insufficient cpu",
        ),
        (
            json!({}),
            &unschedulable(&format!("{full} preemption: not eligible due to a terminating pod on the nominated node.")),
            "a pod that was preempted for it has yet to stop",
        ),
    ] {
        let mut harness = seen(unplaced(spec, conditions)).await;
        let message = format!("{words}; nothing is serving; see replica web-v1-0");
        harness.until(31).await.check("web", "deploying Unschedulable", &message);
        harness.until(601).await.check("web", "failed Unschedulable", &message);
    }
}

#[tokio::test(start_paused = true)]
async fn a_claims_event_is_the_cause_until_the_claim_has_its_volume() {
    let claim = object("PersistentVolumeClaim", "data-0", json!({}));
    let unbound = unschedulable("0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims. not found");
    for conditions in [&[][..], &unbound] {
        let mut harness = play(&[
            (0, unplaced(with_claim(), conditions)),
            (
                40,
                vec![normal(
                    &claim,
                    40,
                    "ExternalProvisioning",
                    "Waiting for a volume from 'csi.test'. If it is delayed…",
                )],
            ),
            (50, vec![warning(&claim, 50, "ProvisioningFailed", "the disk quota is used up")]),
            (60, vec![normal(&claim, 60, "ExternalProvisioning", "Waiting for a volume from 'csi.test'.")]),
        ]);
        harness.until(41).await.check(
            "web",
            "deploying VolumeUnavailable",
            "data-0 has no volume yet: Waiting for a volume from 'csi.test';",
        );
        harness.until(61).await.check(
            "web",
            "deploying VolumeUnavailable",
            "claim data-0 has no volume: the disk quota is used up",
        );
        harness.until(601).await.check("web", "failed VolumeUnavailable", "the disk quota is used up");
    }
    let mut objects = unplaced(with_claim(), &unschedulable("0/1 nodes are available: 1 Insufficient cpu."));
    objects.push(warning(&claim, -900, "ProvisioningFailed", "the disk quota is used up"));
    seen(objects).await.check("web", "deploying Unschedulable", "Insufficient cpu");
}

#[tokio::test(start_paused = true)]
async fn each_step_of_a_start_ends_the_cause_before_it() {
    let mut objects = starting(waiting("ContainerCreating", ""));
    objects[2]["spec"]["containers"][0]["lifecycle"] = json!({"postStart": {"sleep": {"seconds": 9_000}}});
    let pod = objects[2].clone();
    let mut harness = play(&[
        (0, objects),
        (40, vec![warning(&pod, 40, "FailedMount", r#"failed for volume "tls" : secret "tls" not found"#)]),
        (50, vec![warning(&pod, 50, "VolumePermissionChangeInProgress", "Setting volume ownership")]),
        (60, vec![warning(&pod, 60, "NetworkNotReady", "network is not ready: cni plugin not initialized")]),
        (70, vec![normal(&pod, 70, "Pulling", r#"Pulling image "web:v1""#)]),
        (90, vec![normal(&pod, 90, "Pulled", r#"Successfully pulled image "web:v1""#)]),
    ]);
    harness.until(29).await.check("web", "deploying RollingOut", "");
    harness.until(31).await.check("web", "deploying NotReady", "replica web-v1-0 has not started on node node-0");
    harness.until(51).await.check("web", "failed ConfigError", r#"secret "tls" not found"#);
    harness.until(61).await.check("web", "deploying SandboxFailed", "cni plugin not initialized");
    harness.until(81).await.check(
        "web",
        "deploying PullingImage",
        "still pulling image web:v1; nothing is serving; see replica web-v1-0",
    );
    harness.until(91).await.check("web", "deploying RollingOut", "");
    harness.until(601).await.check("web", "failed Initializing", "its postStart hook has not returned");
}

#[tokio::test(start_paused = true)]
async fn a_cause_outlives_its_event_and_a_restart_but_not_its_pod() {
    let objects = starting(waiting("ContainerCreating", ""));
    let pod = objects[2].clone();
    let successor = json!({"metadata": {"name": "web-v1-next", "uid": "next"}});
    for (event, reason, words) in [
        (normal(&pod, 0, "Pulling", ""), "PullingImage", "still pulling image web:v1"),
        (
            warning(&pod, 0, "FailedAttachVolume", r#"Multi-Attach error for volume "pv" used"#),
            "VolumeUnavailable",
            "pv",
        ),
        (
            warning(&pod, 0, "FailedMount", "timed out: unmounted volumes=[data], unattached"),
            "VolumeUnavailable",
            "volume data",
        ),
    ] {
        let mut harness = play(&[
            (0, [objects.clone(), vec![event.clone()]].concat()),
            (100, vec![gone(&event)]),
            (700, vec![gone(&pod), with(pod.clone(), successor.clone())]),
        ]);
        harness.until(101).await.check("web", &format!("deploying {reason}"), words);
        harness.restart_collector();
        harness.until(601).await.check("web", &format!("failed {reason}"), words);
        harness.until(701).await.check("web", "failed NotReady", "replica web-v1-next has not started");
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_pull_is_put_down_to_the_platform_or_to_a_missing_secret() {
    let foreign = starting(waiting("ErrImagePull", "no match for platform in manifest: not found"));
    seen(foreign).await.check("web", "failed ImageWrongPlatform", "architecture");
    let exit = json!({"reason": "Error", "exitCode": 255, "message": "exec /app: exec format error"});
    seen(starting(json!({"state": {"terminated": exit}}))).await.check("web", "failed CannotStart", "architecture");

    let mut objects = starting(waiting("ErrImagePull", "pull access denied"));
    let unretrieved =
        "Unable to retrieve some image pull secrets (login); attempting to pull the image may not succeed.";
    objects.push(warning(&objects[2], 0, "FailedToRetrieveImagePullSecret", unretrieved));
    seen(objects).await.check("web", "failed ImagePullDenied", "its pull Secret login is missing");
}

#[tokio::test(start_paused = true)]
async fn a_readiness_gate_gives_its_own_words_and_an_unknown_wait_its_reason() {
    let mut objects = starting(json!({"ready": true, "state": {"running": {"startedAt": time(0)}}}));
    objects[2]["spec"]["readinessGates"] = json!([{"conditionType": "lb.test/in"}]);
    seen(objects.clone()).await.check("web", "deploying ReadinessGate", "lb.test/in, which nothing has set");
    objects[2]["status"]["conditions"].as_array_mut().unwrap().push(condition(
        "lb.test/in",
        "False",
        "Unhealthy",
        "got 404",
    ));
    seen(objects).await.check("web", "deploying ReadinessGate", "lb.test/in: Unhealthy: got 404");

    seen(starting(waiting("NewInKubernetes", ""))).await.check(
        "web",
        "deploying NotReady",
        "the reason NewInKubernetes",
    );
}

#[tokio::test(start_paused = true)]
async fn a_probe_fails_before_the_deadline_only_on_evidence_that_waiting_will_not_help() {
    let probed = |started: i64, unready_since: i64, said: &str| {
        let mut objects = deployment(1);
        objects[0]["spec"]["progressDeadlineSeconds"] = 900.into();
        objects[0]["status"]["readyReplicas"] = 0.into();
        objects[2] = unready(&objects[2], unready_since, json!({"state": {"running": {"startedAt": time(started)}}}));
        objects[2]["status"]["startTime"] = time(started).into();
        objects[2]["spec"]["containers"][0]["readinessProbe"] = json!({});
        objects.push(warning(&objects[2], 0, "Unhealthy", &format!("Readiness probe failed: {said}")));
        objects
    };
    let mut slow = seen(probed(0, 0, "connection refused")).await;
    slow.until(899).await.check(
        "web",
        "deploying NotReady",
        "has yet to pass its readiness probe (connection refused)",
    );
    slow.until(901).await.check("web", "failed NotReady", "does not pass its readiness probe");

    let no_command = r#"exec: "curl": executable file not found in $PATH"#;
    seen(probed(0, 0, no_command)).await.check("web", "failed NotReady", "(its command was not found)");
    seen(probed(-3_000, 0, "timeout")).await.until(30).await.check("web", "down NotReady", "no longer passes");
    seen(probed(-3_000, 0, "timeout")).await.until(61).await.check("web", "down NotReady", "does not pass");
}

#[tokio::test(start_paused = true)]
async fn a_stateful_set_names_the_pod_that_it_waits_for_and_why() {
    let mut whole = stateful_set(&[-3_000, -3_000]);
    whole[1]["spec"]["nodeName"] = "node-1".into();
    // This value is much like the time in a message.
    whole[0]["spec"]["template"]["metadata"]["annotations"] = json!({"kubectl.kubernetes.io/restartedAt": time(0)});
    let pod = &whole[2];
    let unkillable =
        warning(pod, 30, "FailedKillPod", "error killing pod: rpc error: desc = failed to destroy network");
    for (change, allowance, reason, words) in [
        (vec![held(pod)], 600, "Blocked", "it has ended, and finalizer backup.test/hold keeps it"),
        (
            vec![deleted(pod, 30), unkillable],
            600,
            "Blocked",
            "its grace period is over, and node node-0 has not removed it: failed to destroy",
        ),
        (vec![deleted(pod, 30), dead_node("node-0", -300)], 60, "NodeNotReady", "its node node-0 is not ready"),
        (vec![deleted(pod, 3_600)], 3_630, "Blocked", "its grace period of 60m lasts until 2026-01-02T04:00:00Z"),
    ] {
        let mut harness = play(&[(0, whole.clone()), (1, change)]);
        let message = format!("waiting for replica web-1 to stop, as {words}");
        harness.until(allowance.min(3_600) - 1).await.check("web", "ready Ready", &message);
        harness.until(allowance + 1).await.check("web", &format!("degraded {reason}"), "web-1 to stop");
    }
}

#[tokio::test(start_paused = true)]
async fn a_pod_that_has_been_replaced_and_will_not_go_is_named_and_changes_no_state() {
    let mut objects = deployment(1);
    let spare = with(objects[2].clone(), json!({"metadata": {"name": "web-v1-old", "uid": "old"}}));
    objects.push(held(&spare));
    let mut harness = seen(objects).await;
    harness.until(31).await.check(
        "web",
        "ready Ready",
        "replica web-v1-old has not gone, as it has ended, and finalizer",
    );

    let mut draining = seen([deployment(1), vec![deleted(&spare, 3_600)]].concat()).await;
    assert_eq!(draining.until(900).await.summary("web"), "ready [v1 1]");
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_stays_on_a_dead_node_is_trouble_at_the_deadline() {
    let mut harness = play(&[(0, deployment(2)), (1, vec![dead_node("node-1", 0)])]);
    harness.until(599).await.check("web", "ready Ready", "node node-1 is not ready; see replica web-v1-1");
    harness.until(601).await.check("web", "degraded NodeNotReady", "1 of 2 ready");

    let mut objects = stateful_set(&[-3_000]);
    objects[0]["status"] = with(objects[0]["status"].clone(), json!({"updateRevision": "r2", "readyReplicas": 0}));
    objects[1] = unready(&objects[1], 0, json!({"ready": true}));
    objects.push(dead_node("node-0", 0));
    seen(objects).await.check(
        "web",
        "deploying NodeNotReady",
        "node node-0 is not ready, and replica web-0 on it blocks",
    );
}

#[tokio::test(start_paused = true)]
async fn a_daemon_pod_that_no_update_will_reach_is_named() {
    let mut objects = stateful_set(&[-3_000, -3_000]);
    let status = json!({
        "observedGeneration": 1, "desiredNumberScheduled": 1, "updatedNumberScheduled": 1, "numberReady": 1,
        "numberMisscheduled": 1,
    });
    let annotations = json!({"deprecated.daemonset.template.generation": "2"});
    objects[0] = with(
        objects[0].clone(),
        json!({"kind": "DaemonSet", "metadata": {"annotations": annotations}, "status": status}),
    );
    for (pod, edit) in objects[1..].iter_mut().zip(["1", "2"]) {
        pod["metadata"]["labels"] = json!({"controller-revision-hash": edit, "pod-template-generation": edit});
    }
    seen(objects).await.check(
        "web",
        "ready Ready",
        "replica web-0 keeps an earlier version, as no new pod may run on node",
    );
}
