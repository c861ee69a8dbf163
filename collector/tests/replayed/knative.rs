//! Knative Services, with statuses written as its controllers write them.

use adsum_collector::Settings;
use serde_json::{Value, json};

use crate::harness::settings;
use crate::written::{
    condition, deployment, gone, object, owned, play, play_with, replica_set, seen, since, template, time, unready,
    with,
};

/// A Service that is ready at revision `web-2`.
fn service(patch: Value) -> Value {
    let status = json!({
        "observedGeneration": 1, "url": "https://web.shop.example.com",
        "latestCreatedRevisionName": "web-2", "latestReadyRevisionName": "web-2",
        "traffic": [{"revisionName": "web-2", "percent": 100}],
        "conditions": [condition("Ready", "True", "", ""), condition("RoutesReady", "True", "", "")],
    });
    with(object("KnativeService", "web", json!({"spec": {"template": template("v2")}, "status": status})), patch)
}

/// A Revision, its Deployment, its ReplicaSet and its pods.
fn revision(number: u32, replicas: u32) -> Vec<Value> {
    let name = format!("web-{number}");
    let tag = format!("v{number}");
    let rest = json!({"metadata": {"labels": {"serving.knative.dev/service": "web"}}, "spec": template(&tag)["spec"]});
    let revision = object("Revision", &name, rest);
    let metadata = json!({"name": format!("{name}-deployment"), "uid": format!("{name}-deployment")});
    let runner = owned(&revision, with(deployment(replicas).remove(0), json!({"metadata": metadata})));
    [vec![revision, runner.clone()], replica_set(&runner, &tag, replicas)].concat()
}

#[tokio::test(start_paused = true)]
async fn a_service_is_idle_and_ready_at_zero_and_its_deployments_get_no_record() {
    let mut harness = play(&[(0, [vec![service(json!({}))], revision(2, 0)].concat()), (5, revision(2, 1))]);
    harness.until(1).await.check("web", "idle OnDemand", "wakes it on demand");
    let status = harness.status("web");
    assert_eq!((&status["ready"], &status["endpoint"]), (&json!(true), &json!("https://web.shop.example.com")));
    assert_eq!(harness.until(6).await.summary("web"), "ready [v2 1]");
    assert!(harness.history.iter().all(|(name, _)| name == "web"));
}

#[tokio::test(start_paused = true)]
async fn each_revision_has_its_share_and_one_with_none_waits_for_a_person() {
    for (share, expected_state, words) in
        [(10, "ready Ready", "web-2 has 10% of traffic"), (0, "paused AwaitingPromotion", "no traffic")]
    {
        let traffic =
            json!([{"revisionName": "web-1", "percent": 100 - share}, {"revisionName": "web-2", "percent": share}]);
        let harness =
            seen([vec![service(json!({"status": {"traffic": traffic}}))], revision(1, 2), revision(2, 1)].concat())
                .await;
        harness.check("web", expected_state, words);
        assert_eq!(harness.roles(), json!([[null, share], [null, 100 - share]]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_generation_that_is_observed_before_its_conditions_change_is_not_ready() {
    // One edit changes the image, and the other leaves it alone.
    for edit in [template("v3"), with(template("v2"), json!({"spec": {"timeoutSeconds": 9}}))] {
        let edited = service(
            json!({"metadata": {"generation": 2}, "spec": {"template": edit}, "status": {"observedGeneration": 2}}),
        );
        let mut harness = play(&[(0, [vec![service(json!({}))], revision(2, 1)].concat()), (5, vec![edited])]);
        assert_eq!(harness.until(6).await.states(), "ready deploying");
    }
}

#[tokio::test(start_paused = true)]
async fn a_service_that_stays_ready_while_its_instances_cannot_start_has_failed() {
    let mut objects = [vec![service(json!({}))], revision(2, 1)].concat();
    objects[4] =
        unready(&objects[4], 0, json!({"state": {"waiting": {"reason": "ErrImagePull", "message": "not found"}}}));
    let asleep = [vec![service(json!({}))], revision(2, 0)].concat();
    play(&[(0, asleep), (5, objects)]).until(6).await.check(
        "web",
        "failed ImageNotFound",
        "image web:v2 was not found",
    );
}

#[tokio::test(start_paused = true)]
async fn a_failed_revision_is_not_idle_and_its_containers_last_words_stay_in_the_cluster() {
    let message = r#"Revision "web-2" failed with message: Container failed with: planted-secret."#;
    let status = json!({
        "latestReadyRevisionName": "web-1", "traffic": [{"revisionName": "web-1", "percent": 100}],
        "conditions": [condition("Ready", "False", "RevisionFailed", message)],
    });
    let harness = seen([vec![service(json!({"status": status}))], revision(1, 1), revision(2, 0)].concat()).await;
    harness.check("web", "failed ContainerExited", "Container failed; previous version v1 still serving");
    assert!(!harness.wire.contains("planted-secret"));
}

#[tokio::test(start_paused = true)]
async fn without_its_revisions_a_service_is_judged_by_its_conditions_and_says_so() {
    seen(vec![service(json!({}))]).await.check("web", "ready Ready", "no pods seen");
    let rolling = json!({"status": {"conditions": [condition("Ready", "Unknown", "RolloutInProgress", "")]}});
    seen(vec![service(rolling)]).await.check("web", "deploying AwaitingStep", "RolloutInProgress");
}

#[tokio::test(start_paused = true)]
async fn a_revision_that_can_no_longer_be_woken_is_not_idle() {
    let mut objects = [vec![service(json!({}))], revision(2, 0)].concat();
    objects[1]["status"] =
        json!({"conditions": [condition("Active", "False", "TimedOut", "The target could not be activated.")]});
    seen(objects).await.check("web", "failed DeadlineExceeded", "could not be activated");

    let mut objects = [vec![service(json!({}))], revision(2, 1)[..3].to_vec()].concat();
    objects[3]["status"] =
        json!({"conditions": [condition("ReplicaFailure", "True", "FailedCreate", "exceeded quota")]});
    seen(objects).await.check("web", "failed PodsRefused", "exceeded quota");
}

#[tokio::test(start_paused = true)]
async fn an_edit_of_the_traffic_alone_is_no_rollout() {
    let status =
        json!({"observedGeneration": 2, "conditions": [condition("Ready", "Unknown", "IngressNotConfigured", "")]});
    for (replicas, state) in [(1, "ready"), (0, "idle")] {
        let edited = service(json!({"metadata": {"generation": 2}, "status": status}));
        let mut harness = play(&[(0, [vec![service(json!({}))], revision(2, replicas)].concat()), (5, vec![edited])]);
        assert_eq!(harness.until(6).await.states(), state);
    }
}

fn asleep() -> Vec<Value> {
    [vec![service(json!({}))], revision(2, 0)].concat()
}

#[tokio::test(start_paused = true)]
async fn a_service_that_cannot_wake_stays_failed_at_zero_until_a_replica_serves() {
    let pod = revision(2, 1).remove(3);
    let waking = |container| [&revision(2, 1)[..3], &[unready(&pod, 5, container)]].concat();
    let resting = |reason: &str| {
        let mut objects = revision(2, 0);
        objects[0]["status"] = json!({"conditions": [condition("Active", "False", reason, "")]});
        [objects, vec![gone(&pod)]].concat()
    };
    let mut harness = play(&[
        (0, asleep()),
        (5, waking(json!({"state": {"waiting": {"reason": "ErrImagePull", "message": "not found"}}}))),
        (10, resting("TimedOut")),
        (15, resting("NoTraffic")),
        (30, waking(json!({}))),
        (40, revision(2, 1)),
        (50, resting("NoTraffic")),
    ]);
    harness.until(16).await.check("web", "failed ImageNotFound", "image web:v2 was not found");
    harness.restart_collector();
    harness.until(31).await.check("web", "failed ImageNotFound", "");
    assert_eq!(harness.until(51).await.states(), "idle failed ready idle");
}

#[tokio::test(start_paused = true)]
async fn an_activation_that_timed_out_is_remembered_and_a_route_that_healed_is_not() {
    let timed_out = json!({"status": {"conditions": [condition("Active", "False", "TimedOut", "not activated")]}});
    let timed_out = with(revision(2, 0).remove(0), timed_out);
    let unrouted = service(json!({"status": {"conditions": [condition("RoutesReady", "False", "NotOwned", "")]}}));
    for (trouble, states) in [(timed_out, "idle failed"), (unrouted, "idle failed idle")] {
        assert_eq!(play(&[(0, asleep()), (5, vec![trouble]), (10, asleep())]).until(11).await.states(), states);
    }
}

#[tokio::test(start_paused = true)]
async fn a_route_that_never_comes_up_is_not_idle_and_fails_at_the_deadline() {
    for (reason, later) in [
        ("IngressNotConfigured", "failed AwaitingAddress"),
        ("CertificateNotReady", "failed AwaitingAddress"),
        ("RolloutInProgress", "deploying AwaitingStep"),
    ] {
        for replicas in [0, 1] {
            let conditions =
                ["Ready", "RoutesReady"].map(|subject| since(0, condition(subject, "Unknown", reason, "")));
            let waiting =
                [vec![service(json!({"status": {"conditions": conditions}}))], revision(2, replicas)].concat();
            let mut harness = play(&[(0, waiting), (700, vec![service(json!({}))])]);
            harness.until(599).await.check("web", "deploying AwaitingStep", reason);
            harness.until(601).await.check("web", later, reason);
            assert!(harness.until(701).await.judged("web").verdict.ready());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_revision_that_finds_no_node_has_until_its_own_deadline() {
    let why = "0/3 nodes are available: 3 Insufficient cpu.";
    let annotated = json!({"metadata": {"annotations": {"serving.knative.dev/progress-deadline": "20m"}}});
    for (template_patch, deadline) in [(json!({}), 600), (annotated, 1_200)] {
        let failed = since(0, condition("ConfigurationsReady", "False", "RevisionFailed", why));
        let status = json!({
            "latestReadyRevisionName": null, "traffic": null,
            "conditions": [failed, condition("RoutesReady", "False", "RevisionMissing", "")],
        });
        let own = service(json!({"spec": {"template": template_patch}, "status": status}));
        let mut objects = [vec![own], revision(2, 1)].concat();
        objects[1]["status"] = json!({"conditions": [condition("Ready", "False", "Unschedulable", why)]});
        objects[4]["metadata"]["creationTimestamp"] = time(0).into();
        objects[4]["status"] =
            json!({"phase": "Pending", "conditions": [condition("PodScheduled", "False", "Unschedulable", why)]});
        for seen in [&objects[..], &objects[..1]] {
            let mut harness = play(&[(0, seen.to_vec())]);
            harness.until(deadline - 1).await.check("web", "deploying Unschedulable", "Insufficient cpu");
            harness.until(deadline + 1).await.check("web", "failed Unschedulable", "Insufficient cpu");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_deployment_that_an_autoscaler_cannot_wake_stays_failed_too() {
    let spec = json!({"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "minReplicas": 0});
    let scaler = object("HorizontalPodAutoscaler", "web", json!({"spec": spec}));
    let mut crashing = deployment(1);
    crashing[2] = unready(&crashing[2], 5, json!({"state": {"terminated": {"exitCode": 3}}}));
    let resting = [deployment(0), vec![gone(&crashing[2])]].concat();
    let mut harness = play(&[(0, [deployment(0), vec![scaler]].concat()), (5, crashing), (10, resting)]);
    harness.until(11).await.check("web", "failed ContainerExited", "exited with code 3");
}

#[tokio::test(start_paused = true)]
async fn a_slow_start_has_the_deadline_that_knative_gave_its_deployment() {
    let mut objects = [vec![service(json!({}))], revision(2, 1)].concat();
    objects[2]["spec"]["progressDeadlineSeconds"] = 1_800.into();
    objects[4] = unready(&objects[4], 0, json!({"state": {"running": {"startedAt": time(0)}}}));
    objects[4]["metadata"]["creationTimestamp"] = time(0).into();
    let mut harness = play(&[(0, objects)]);
    assert_eq!(harness.until(1_799).await.states(), "deploying");
    harness.until(1_801).await.check("web", "failed NotReady", "");
}

#[tokio::test(start_paused = true)]
async fn a_gradual_rollout_has_its_duration_on_top_of_the_deadline() {
    let conditions = [since(0, condition("Ready", "Unknown", "RolloutInProgress", ""))];
    let metadata = json!({"annotations": {"serving.knative.dev/rollout-duration": "120s"}});
    let rolling = service(json!({"metadata": metadata, "status": {"conditions": conditions}}));
    let mut harness = seen([vec![rolling], revision(2, 1)].concat()).await;
    harness.until(719).await.check("web", "deploying AwaitingStep", "RolloutInProgress");
    harness.until(721).await.check("web", "failed AwaitingAddress", "not ready after 12m: RolloutInProgress");
}

#[tokio::test(start_paused = true)]
async fn a_condition_with_no_reason_quotes_no_value_either() {
    let mut template = template("v2");
    template["spec"]["containers"][0]["args"] = json!(["plum-walrus"]);
    let conditions = [condition("Ready", "False", "", "plum-walrus is not allowed")];
    let refused = service(json!({"spec": {"template": template}, "status": {"conditions": conditions}}));
    seen(vec![refused]).await.check("web", "failed ControllerFailure", "[value] is not allowed");
}

/// A Service with these conditions, whose script holds the value `otter5520`.
fn scripted(conditions: &[Value]) -> Value {
    let mut template = template("v2");
    template["spec"]["containers"][0]["args"] = json!(["-c", "login otter5520"]);
    service(json!({"spec": {"template": template}, "status": {"conditions": conditions}}))
}

#[tokio::test(start_paused = true)]
async fn output_that_follows_another_fault_loses_the_values_in_its_script() {
    for output in ["otter5520 is wrong", "exceeded quota: otter5520 is wrong"] {
        let own = scripted(&[
            condition("ConfigurationsReady", "False", "Stalled", "it gave up"),
            condition("Ready", "False", "RevisionFailed", &format!("Container failed with: {output}")),
        ]);
        let mut harness = play_with(Settings { program_output: true, ..settings() }, &[(0, vec![own])]);
        harness.until(1).await.check("web", "failed ControllerFailure", "[value] is wrong");
        assert!(!harness.wire.contains("otter5520"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_late_route_loses_a_value_in_its_reason() {
    let own = scripted(&[since(0, condition("Ready", "Unknown", "otter5520", ""))]);
    let mut harness = seen([vec![own], revision(2, 1)].concat()).await;
    harness.until(601).await.check("web", "failed AwaitingAddress", "not ready after 10m: [value]");
}
