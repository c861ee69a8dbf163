//! Argo Rollouts, with statuses written as its controller writes them.

use serde_json::{Value, json};

use crate::faults::Fault;
use crate::harness::Harness;
use crate::routes::{ingress, served};
use crate::written::{condition, deployment, object, play, replica_set, seen, template, time, unready, warning, with};

/// A Rollout from v1 to v2 with its pods: this many of the new version, and as many of the old as make four.
fn rollout(strategy: &Value, new: u32, patch: Value) -> Vec<Value> {
    let status = json!({
        "observedGeneration": "2", "currentPodHash": "v2", "stableRS": "v1",
        "replicas": 4, "readyReplicas": 4, "updatedReplicas": new,
    });
    let spec = json!({"replicas": 4, "template": template("v2"), "strategy": strategy});
    let own =
        with(object("Rollout", "web", json!({"metadata": {"generation": 2}, "spec": spec, "status": status})), patch);
    [vec![own.clone()], replica_set(&own, "v2", new), replica_set(&own, "v1", 4 - new)].concat()
}

fn canary() -> Value {
    json!({"canary": {"steps": [{"setWeight": 25}, {"pause": {"duration": "10m"}}, {"setWeight": 100}, {"pause": {}}]}})
}

fn paused_at(step: u32) -> Value {
    json!({"status": {"currentStepIndex": step, "phase": "Paused", "pauseConditions": [{"reason": "CanaryPauseStep"}]}})
}

impl Harness {
    /// Each version's role and share of the traffic.
    pub(crate) fn roles(&self) -> Value {
        self.status("web")["versions"].as_array().unwrap().iter().map(|it| json!([it["role"], it["traffic"]])).collect()
    }
}

#[tokio::test(start_paused = true)]
async fn a_timed_canary_pause_is_deploying_however_long_it_lasts() {
    let mut harness = seen(rollout(&canary(), 1, paused_at(1))).await;
    harness.until(3_600).await.check(
        "web",
        "deploying AwaitingStep",
        "canary at step 1 of 4 with a weight of 25%: paused for 10m",
    );
    assert_eq!(harness.status("web")["strategy"], json!({"type": "Canary", "step": 1, "steps": 4, "weight": 25}));
    assert_eq!(harness.roles(), json!([["canary", 25], ["stable", 75]]));
}

#[tokio::test(start_paused = true)]
async fn an_open_ended_pause_waits_for_a_person_even_with_every_replica_ready() {
    let promoted = json!({"status": {"currentStepIndex": 4, "stableRS": "v2", "phase": "Healthy"}});
    let mut harness = play(&[(0, rollout(&canary(), 4, paused_at(3))), (5, rollout(&canary(), 4, promoted))]);
    harness.until(1).await.check("web", "paused AwaitingPromotion", "paused until it is promoted");
    assert_eq!(harness.until(6).await.states(), "paused ready");
    assert_eq!(harness.roles(), json!([["stable", null]]));
}

#[tokio::test(start_paused = true)]
async fn a_preview_is_not_ready_until_it_is_active() {
    let waiting = json!({"blueGreen": {"activeSelector": "v1"}, "pauseConditions": [{"reason": "BlueGreenPause"}]});
    let switched = json!({"blueGreen": {"activeSelector": "v2"}});
    for (plan, status, expected_state, shares) in [
        (json!({"autoPromotionEnabled": false}), &waiting, "paused AwaitingPromotion", [0, 100]),
        (json!({"autoPromotionSeconds": 30}), &waiting, "deploying AwaitingStep", [0, 100]),
        (json!({}), &switched, "deploying AwaitingStep", [100, 0]),
    ] {
        let mut objects = rollout(&json!({"blueGreen": plan}), 4, json!({"status": status}));
        objects.extend(replica_set(&objects[0], "v1", 4));
        let harness = seen(objects).await;
        harness.check("web", expected_state, "preview");
        assert_eq!(harness.roles(), json!([["preview", shares[0]], ["stable", shares[1]]]));
    }
}

#[tokio::test(start_paused = true)]
async fn an_abort_a_rejected_spec_and_a_crashing_canary_fail() {
    let aborted = condition("Progressing", "False", "RolloutAborted", "metric errors assessed Failed");
    let harness = seen(rollout(&canary(), 0, json!({"status": {"abort": true, "conditions": [aborted]}}))).await;
    harness.check("web", "failed Aborted", "metric errors assessed Failed; previous version v1 still serving");

    let invalid =
        json!({"stableRS": "v2", "conditions": [condition("InvalidSpec", "True", "InvalidSpec", "no such service")]});
    let harness = seen(rollout(&canary(), 4, json!({"status": invalid}))).await;
    harness.check("web", "failed InvalidSpec", "no such service");
    assert_eq!(harness.condition("web", "Accepted"), "False InvalidSpec");

    let mut objects = rollout(&canary(), 1, paused_at(3));
    objects[2] = unready(&objects[2], 0, json!({"state": {"terminated": {"exitCode": 3}}}));
    seen(objects).await.check("web", "failed ContainerExited", "exited with code 3");
}

#[tokio::test(start_paused = true)]
async fn a_healthy_status_of_an_earlier_generation_is_not_believed_and_scaling_is_no_rollout() {
    let healthy = json!({"status": {"stableRS": "v2", "phase": "Healthy", "currentStepIndex": 4}});
    let after = |change: Value| rollout(&canary(), 4, with(healthy.clone(), change))[..1].to_vec();
    let scaled = json!({"metadata": {"generation": 3}, "spec": {"replicas": 5}, "status": {"observedGeneration": "3", "phase": "Progressing"}});
    let edited = json!({"metadata": {"generation": 4}, "spec": {"template": template("v3")}, "status": {"observedGeneration": "3"}});
    let mut harness = play(&[(0, rollout(&canary(), 4, healthy.clone())), (5, after(scaled)), (10, after(edited))]);
    harness.until(6).await.check("web", "ready Ready", "4 of 5 ready");
    harness.until(11).await.check("web", "deploying AwaitingController", "previous version v2 still serving");
}

#[tokio::test(start_paused = true)]
async fn a_deployment_that_only_supplies_its_template_gets_no_record() {
    let template_source = |generation: u32, tag: &str, replicas: u32| {
        let metadata = json!({"name": "lender", "generation": generation});
        vec![with(
            deployment(0).remove(0),
            json!({"metadata": metadata, "spec": {"replicas": replicas, "template": template(tag)}}),
        )]
    };
    let borrowing = json!({
        "spec": {"template": null, "workloadRef": {"kind": "Deployment", "name": "lender"}},
        "status": {"stableRS": "v2", "workloadObservedGeneration": "1"},
    });
    let first = [template_source(1, "v2", 0), rollout(&canary(), 4, borrowing)].concat();
    let mut harness = play(&[(0, first), (5, template_source(2, "v3", 0)), (10, template_source(3, "v3", 2))]);
    assert_eq!(harness.until(1).await.summary("web"), "ready [v2 4]");
    assert!(harness.until(6).await.summary("web").starts_with("deploying [v3 0, v2 4] waiting for the controller"));
    assert_eq!(harness.states_of("lender"), "");
    assert_eq!(harness.until(11).await.states_of("lender"), "deploying");
}

fn has_scope(harness: &Harness) -> bool {
    harness.heartbeat.as_ref().unwrap().proofs.iter().any(|it| it.scope.kind.0 == "Rollout")
}

#[tokio::test(start_paused = true)]
async fn a_crd_that_is_absent_stays_so_through_an_outage() {
    let mut harness = play(&[(0, deployment(1))]);
    harness.cluster.set(&[("argoproj", Fault::Status(404))]);
    harness.until(20).await;
    harness.cluster.set(&[("", Fault::Silence)]);
    assert!(!has_scope(harness.until(300).await) && !harness.proof("Deployment").1.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_crd_that_is_absent_is_no_gap_and_one_that_is_forbidden_is_an_obstacle() {
    let mut harness = play(&[(0, rollout(&canary(), 1, paused_at(1)))]);
    let others = Fault::Body(r#"{"resources": [{"name": "applications"}]}"#);
    harness.cluster.set(&[("rollouts", Fault::Status(403)), ("argoproj", others), ("knative", Fault::Status(404))]);
    harness.until(20).await;
    assert!(!has_scope(&harness) && harness.heartbeat.as_ref().unwrap().gaps.is_empty());

    harness.cluster.set(&[]);
    assert_eq!(harness.until(40).await.states(), "deploying");
    harness.cluster.set(&[
        ("rollouts", Fault::Status(403)),
        ("argoproj", Fault::Body(r#"{"resources": [{"name": "rollouts"}]}"#)),
    ]);
    assert_eq!(harness.until(80).await.states(), "deploying");
    assert!(harness.proof("Rollout").1.starts_with("cannot see rollouts.argoproj.io: forbidden"));
    harness.cluster.set(&[("argoproj", Fault::Status(404))]);
    assert_eq!(harness.until(140).await.states(), "deploying gone");
}

#[tokio::test(start_paused = true)]
async fn scaling_leaves_a_paused_or_aborted_rollout_as_it_is_and_a_providers_error_stays_in_the_cluster() {
    let message = r#"RolloutAborted: metric errors assessed Error: "Error Message: token=planted-secret""#;
    for (status, state) in
        [(paused_at(3), "paused"), (json!({"status": {"abort": true, "message": message}}), "failed")]
    {
        let objects = rollout(&canary(), 1, status);
        let scaled = with(objects[0].clone(), json!({"metadata": {"generation": 3}, "spec": {"replicas": 6}}));
        let mut harness = play(&[(0, objects), (5, vec![scaled])]);
        assert_eq!(harness.until(6).await.states(), state);
        assert!(!harness.wire.contains("planted-secret"));
    }
}

/// A Rollout that is whole at v2. Its ReplicaSet has Argo's label, and a default that the Rollout's template lacks.
fn healthy(patch: Value) -> Vec<Value> {
    let whole = json!({"status": {"stableRS": "v2", "phase": "Healthy", "currentStepIndex": 4}});
    let mut objects = rollout(&canary(), 4, with(whole, patch));
    objects[1]["metadata"]["labels"] = json!({"rollouts-pod-template-hash": "v2"});
    objects[1]["spec"]["template"]["spec"]["dnsPolicy"] = "ClusterFirst".into();
    objects
}

fn with_container(patch: Value) -> Value {
    let mut edited = template("v2");
    edited["spec"]["containers"][0] = with(edited["spec"]["containers"][0].take(), patch);
    edited
}

#[tokio::test(start_paused = true)]
async fn a_hash_that_is_left_over_from_an_earlier_template_is_not_believed() {
    for edited in [
        template("v3"),
        with_container(json!({"env": [{"name": "MODE", "value": "fast"}]})),
        with_container(json!({"resources": {"limits": {"memory": "1Gi"}}})),
        with(template("v2"), json!({"metadata": {"annotations": {"checksum/config": "2"}}})),
    ] {
        let harness = seen(healthy(json!({"spec": {"template": edited}}))).await;
        harness.check("web", "deploying AwaitingController", "still serving");
    }
    let same = with_container(json!({"resources": {"limits": {"memory": "0.25Gi"}}, "args": null, "tty": false}));
    seen(healthy(json!({"spec": {"template": same}}))).await.check("web", "ready Ready", "");

    let removal = json!({
        "metadata": {"managedFields": [{"time": time(5)}]}, "spec": {"template": with_container(json!({"resources": null}))},
    });
    let mut harness = play(&[(0, healthy(json!({}))), (5, healthy(removal))]);
    assert_eq!(harness.until(6).await.states(), "ready deploying");
}

#[tokio::test(start_paused = true)]
async fn a_set_that_a_webhook_has_changed_is_still_the_wanted_one() {
    let mut mirrored = healthy(json!({}));
    mirrored[1]["spec"]["template"]["spec"]["containers"][0]["image"] = "mirror.test/web:v2".into();
    seen(mirrored).await.check("web", "ready Ready", "");
    let mut resized = healthy(json!({"metadata": {"managedFields": [{"time": time(-600)}]}}));
    resized[1]["spec"]["template"] = with_container(json!({"resources": {"limits": {"memory": "1Gi"}}}));
    seen(resized).await.check("web", "ready Ready", "");
}

#[tokio::test(start_paused = true)]
async fn a_replica_set_that_is_refused_fails_a_rollout_that_still_says_healthy() {
    let message = r#"Failed to create new replica set "web-v3": policy signed-images denies it"#;
    let refused = healthy(json!({
        "metadata": {"managedFields": [{"time": time(-600)}]}, "spec": {"template": template("v3")},
        "status": {"conditions": [condition("Progressing", "False", "ReplicaSetCreateError", message)]},
    }));
    seen(refused[..1].to_vec()).await.check("web", "failed PodsRefused", "signed-images");
    seen(refused).await.check(
        "web",
        "failed PodsRefused",
        "signed-images denies it; previous version v2 still serving",
    );
}

#[tokio::test(start_paused = true)]
async fn a_template_that_is_not_watched_is_taken_from_the_rollouts_replica_set() {
    for kind in ["ReplicaSet", "PodTemplate"] {
        let borrowing = |generation: &str| {
            healthy(json!({
                "metadata": {"annotations": {"rollout.argoproj.io/workload-generation": generation}},
                "spec": {"template": null, "workloadRef": {"kind": kind, "name": "lender"}},
                "status": {"workloadObservedGeneration": "1"},
            }))
        };
        let first =
            [borrowing("1"), vec![served(json!({})).remove(3), ingress("front", "web.test", 80, true)]].concat();
        let steps = [
            (0, first),
            (5, vec![ingress("front", "web.test", 81, true)]),
            (10, vec![ingress("front", "web.test", 80, true)]),
            (15, borrowing("2")),
        ];
        let mut harness = play(&steps);
        assert_eq!(harness.until(1).await.status("web")["endpoint"], "http://web.test");
        harness.until(6).await.check("web", "failed PortMissing", "port 81");
        assert_eq!(harness.until(16).await.states(), "ready failed ready deploying");
    }
}

#[tokio::test(start_paused = true)]
async fn a_deadline_that_passes_while_only_the_old_version_waits_to_go_is_no_trouble() {
    let message = r#"ProgressDeadlineExceeded: ReplicaSet "web-v2" has timed out progressing."#;
    let late = json!({"status": {"currentStepIndex": 4, "stableRS": "v2", "phase": "Degraded", "message": message}});
    seen(rollout(&canary(), 4, late.clone())).await.check("web", "ready Ready", "");
    seen(rollout(&canary(), 3, late)).await.check("web", "failed DeadlineExceeded", "");
}

#[tokio::test(start_paused = true)]
async fn a_routing_error_is_named_while_the_controller_keeps_meeting_it() {
    let mut objects = rollout(&canary(), 1, paused_at(1));
    objects.push(warning(&objects[0], 0, "TrafficRoutingError", "virtual service mesh not found"));
    let mut harness = seen(objects).await;
    harness.check("web", "deploying AwaitingStep", "cannot route its traffic: virtual service mesh not found");
    assert!(!harness.until(361).await.summary("web").contains("cannot route"));
}

#[tokio::test(start_paused = true)]
async fn the_text_of_a_pause_loses_a_templates_value() {
    let strategy = json!({"canary": {"steps": [{"setWeight": 25}, {"pause": {"duration": "otter5520"}}]}});
    let mut objects = rollout(&strategy, 1, paused_at(1));
    objects[..2]
        .iter_mut()
        .for_each(|it| it["spec"]["template"]["spec"]["containers"][0]["args"] = json!(["otter5520"]));
    seen(objects).await.check("web", "deploying AwaitingStep", "paused for [value]");
}
