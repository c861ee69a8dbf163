//! The gate's question, and what a workload's labels say of it.

use serde_json::{Value, json};

use crate::faults::Fault;
use crate::written::{deployment, gone, object, play, seen, template, time, with};

const WATCHES: &str = "deployments?watch";

fn edited(tag: &str) -> Value {
    with(deployment(1).remove(0), json!({"metadata": {"generation": 2}, "spec": {"template": template(tag)}}))
}

#[tokio::test(start_paused = true)]
async fn an_edit_that_the_watch_has_not_brought_gets_no_answer_until_it_is_reported() {
    let mut harness = play(&[(0, deployment(1)), (2, vec![edited("v2")])]);
    harness.cluster.set(&[(WATCHES, Fault::Delay(8))]);
    harness.until(3).await;
    assert_eq!(harness.confirm("shop/web", false, None).await, "Deployment/web 1, held 1");
    assert_eq!(
        harness.confirm("shop/web", true, None).await,
        "its collector's watch of deployments lags behind the API server"
    );
    assert_eq!(harness.summary("web"), "ready [v1 1]");
    assert_eq!(harness.confirm("shop/web", true, None).await, "Deployment/web 2, held 2");
}

#[tokio::test(start_paused = true)]
async fn nor_does_a_workload_that_was_made_deleted_or_made_again() {
    let anew = with(deployment(1).remove(0), json!({"metadata": {"uid": "another"}}));
    for (before, change, expected) in [
        (Vec::new(), vec![edited("v2")], "Deployment/web 2, held 2"),
        (deployment(1), vec![gone(&edited("v1"))], "none"),
        (deployment(1), vec![gone(&edited("v1")), anew], "another 1, held 1"),
    ] {
        let mut harness = play(&[(0, before), (2, change)]);
        harness.cluster.set(&[(WATCHES, Fault::Delay(8))]);
        harness.until(3).await;
        assert!(harness.confirm("shop/web", true, None).await.contains("lags"));
        harness.until(20).await;
        assert_eq!(harness.confirm("shop/web", true, None).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rollout_waits_for_the_deployment_that_supplies_its_template() {
    let template_source =
        |generation, tag| with(edited(tag), json!({"metadata": {"generation": generation}, "spec": {"replicas": 0}}));
    let rollout = object("Rollout", "front", json!({"spec": {"workloadRef": {"kind": "Deployment", "name": "web"}}}));
    let mut harness = play(&[(0, vec![template_source(1, "v1"), rollout]), (2, vec![template_source(2, "v2")])]);
    harness.cluster.set(&[(WATCHES, Fault::Delay(8))]);
    harness.until(3).await;
    assert!(harness.confirm("shop/rollout:front", true, None).await.contains("watch of deployments lags"));
    assert_eq!(harness.confirm("shop/front", true, None).await, "Rollout/front 1, held 1");
    assert_eq!(harness.judged("front").observation.wanted.label, "v2");
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_read_is_not_confirmed_as_absent() {
    let mut harness = seen(deployment(1)).await;
    for (fault, expected) in [
        (Fault::Status(403), "cannot read deployments in shop: forbidden"),
        (Fault::Silence, "the API server does not answer"),
        (Fault::Body("<html>"), "answer is unreadable"),
    ] {
        harness.cluster.set(&[("metadata.name", fault)]);
        let answer = harness.confirm("shop/web", true, None).await;
        assert!(answer.contains(expected), "{answer}");
    }
    assert!(harness.confirm("shop/job:web", true, None).await.contains("answer is unreadable"));
}

#[tokio::test(start_paused = true)]
async fn any_template_annotation_can_be_asked_about_and_only_the_listed_ones_leave() {
    let own = json!({"labels": {"app.kubernetes.io/part-of": "store"}, "annotations": {
        "adsum/commit": "of-the-workload", "example.com/own": "1",
        "kubernetes.io/change-cause": "kubectl set env deploy/web KEY=hunter2 --record",
    }});
    let templates =
        json!({"annotations": {"example.com/build": "hunter3", "org.opencontainers.image.revision": "abc123"}});
    let marked = with(edited("v1"), json!({"metadata": own, "spec": {"template": {"metadata": templates}}}));
    let mut harness = seen(vec![marked]).await;
    for (asked, expected) in [
        (("example.com/build", "hunter3"), true),
        (("example.com/build", "x"), false),
        (("example.com/own", "1"), false),
    ] {
        assert_eq!(harness.confirm("shop/web", false, Some(asked)).await.ends_with("annotated"), expected, "{asked:?}");
    }
    let origin = json!({"system": "store", "commit": "abc123", "changeCause": "kubectl set env deploy/web …"});
    assert_eq!(json!(harness.judged("web").observation.origin), origin);
    assert!(!harness.wire.contains("hunter") && !harness.wire.contains("example.com/own"), "{}", harness.wire);
}

#[tokio::test(start_paused = true)]
async fn a_container_lists_each_digest_that_its_pods_run() {
    let mut objects = deployment(3);
    for (pod, digit) in objects[2..].iter_mut().zip(["b", "a", "b"]) {
        pod["status"]["containerStatuses"][0]["imageID"] = format!("host/web@sha256:{}", digit.repeat(64)).into();
    }
    let expected = ["a", "b"].map(|digit| format!("sha256:{}", digit.repeat(64)));
    assert_eq!(seen(objects).await.status("web")["versions"][0]["containers"]["app"]["imageIds"], json!(expected));
}

#[tokio::test(start_paused = true)]
async fn the_answer_says_how_long_the_newest_replica_has_been_up() {
    for field in [
        "/status/containerStatuses/0/state/running/startedAt",
        "/status/conditions/0/lastTransitionTime",
        "/metadata/creationTimestamp",
    ] {
        let mut objects = deployment(2);
        objects[3]["status"]["conditions"][0]["lastTransitionTime"] = time(-3_600).into();
        *objects[3].pointer_mut(field).unwrap() = time(-8).into();
        let mut harness = seen(objects).await;
        harness.confirm("shop/web", false, None).await;
        assert_eq!(harness.confirmed.unwrap().up_ms.map(|ms| ms / 1_000), Some(9), "{field}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_bare_name_waits_for_every_kind_that_has_it() {
    let namesake = object("StatefulSet", "web", json!({"spec": {"template": template("v1")}}));
    let mut harness = play(&[(0, deployment(1)), (2, vec![namesake])]);
    harness.cluster.set(&[("statefulsets?watch", Fault::Delay(8))]);
    harness.until(3).await;
    assert!(harness.confirm("shop/web", true, None).await.contains("watch of statefulsets lags"));
    assert_eq!(harness.confirm("shop/deploy:web", true, None).await, "Deployment/web 1, held 1");
}

#[tokio::test(start_paused = true)]
async fn an_init_containers_image_is_reported_and_is_no_running_container() {
    let init = json!({"spec": {"initContainers": [{"name": "migrate", "image": "migrate:7"}]}});
    let harness = seen(vec![with(edited("v1"), json!({"spec": {"template": init}}))]).await;
    let containers = &harness.judged("web").observation.wanted.containers;
    assert_eq!(
        Vec::from_iter(containers.iter().map(|it| (it.image.as_str(), it.init))),
        [("web:v1", false), ("migrate:7", true)]
    );
    assert!(harness.status("web")["versions"][0]["containers"]["migrate"].is_null());
}
