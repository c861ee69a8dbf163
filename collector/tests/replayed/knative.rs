//! Knative Services, with statuses written as its controllers write them.

use serde_json::{Value, json};

use crate::written::{condition, deployment, object, owned, play, replica_set, seen, template, unready, with};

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
    let (name, tag) = (format!("web-{number}"), format!("v{number}"));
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
    for (share, standing, words) in
        [(10, "ready Ready", "web-2 has 10% of traffic"), (0, "paused AwaitingPromotion", "no traffic")]
    {
        let traffic =
            json!([{"revisionName": "web-1", "percent": 100 - share}, {"revisionName": "web-2", "percent": share}]);
        let harness =
            seen([vec![service(json!({"status": {"traffic": traffic}}))], revision(1, 2), revision(2, 1)].concat())
                .await;
        harness.check("web", standing, words);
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
