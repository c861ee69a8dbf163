//! Flagger's Canary and its two Deployments, as one rollout.

use serde_json::{Value, json};

use crate::written::{condition, crashing, custom, object, owned, pod, seen, template, time, with};

fn canary(phase: &str, weight: u8) -> Value {
    let status = json!({
        "phase": phase, "canaryWeight": weight, "lastTransitionTime": time(-60),
        "conditions": [condition("Promoted", "Unknown", phase, "what Flagger says")],
    });
    custom(
        "Canary.flagger.app",
        "web",
        json!({"spec": {"targetRef": {"kind": "Deployment", "name": "web"}}, "status": status}),
    )
}

/// A Deployment whose template was written at this second, with its ReplicaSet and its pods.
fn deployment(name: &str, tag: &str, replicas: u32, second: i64) -> Vec<Value> {
    let spec = json!({"spec": {"replicas": replicas, "template": template(tag)}});
    let status =
        json!({"observedGeneration": 1, "replicas": replicas, "updatedReplicas": replicas, "readyReplicas": replicas});
    let own = object("Deployment", name, with(spec.clone(), json!({"status": status})));
    let made = json!({"metadata": {"creationTimestamp": time(second)}});
    let set = owned(&own, object("ReplicaSet", &format!("{name}-{tag}"), with(spec, made)));
    let pods =
        Vec::from_iter((0..replicas).map(|number| owned(&set, pod(&format!("{name}-{tag}-{number}"), tag, second))));
    [vec![own, set], pods].concat()
}

fn cluster(canary: Value, (target, replicas, edited): (&str, u32, i64), primary: &str) -> Vec<Value> {
    let mut primary = deployment("web-primary", primary, 3, -900);
    primary[0] = owned(&canary, primary[0].clone());
    [vec![canary], deployment("web", target, replicas, edited), primary].concat()
}

#[tokio::test(start_paused = true)]
async fn each_phase_reads_as_one_rollout() {
    for (phase, weight, target, primary, expected) in [
        ("Succeeded", 0, ("v1", 0, -900), "v1", "ready [v1 3]"),
        ("Succeeded", 0, ("v2", 0, -5), "v1", "deploying [v2 0, v1 3] waiting for the controller"),
        // Only its environment changed.
        ("Succeeded", 0, ("v1", 0, -5), "v1", "deploying [v1 0, v1 3] waiting for the controller"),
        ("Progressing", 20, ("v2", 1, -100), "v1", "deploying [v2 1, v1 3] canary at 20%: phase is Progressing"),
        ("WaitingPromotion", 50, ("v2", 1, -100), "v1", "paused [v2 1, v1 3] canary at 50%"),
        ("Promoting", 50, ("v2", 1, -100), "v2", "deploying [v2 4] canary at 50%"),
        (
            "Failed",
            0,
            ("v2", 0, -100),
            "v1",
            "failed [v2 0, v1 3] phase is Failed: what Flagger says; previous version v1 still",
        ),
        ("Failed", 0, ("v3", 0, -5), "v1", "deploying [v3 0, v1 3] waiting for the controller"),
    ] {
        let harness = seen(cluster(canary(phase, weight), target, primary)).await;
        assert_eq!(harness.records(), ["Canary:web"]);
        assert!(harness.summary("web").starts_with(expected), "{phase}: {}", harness.summary("web"));
    }
}

#[tokio::test(start_paused = true)]
async fn the_weight_is_each_versions_share() {
    let status = seen(cluster(canary("Progressing", 20), ("v2", 1, -100), "v1")).await.status("web");
    assert_eq!(status["strategy"], json!({"type": "Canary", "weight": 20}));
    let shares = status["versions"].as_array().unwrap().iter().map(|it| json!([it["role"], it["traffic"]]));
    assert_eq!(Vec::from_iter(shares), [json!(["canary", 20]), json!(["stable", 80])]);
}

#[tokio::test(start_paused = true)]
async fn a_promoted_version_that_crashes_is_not_ready() {
    let mut objects = cluster(canary("Succeeded", 0), ("v1", 0, -900), "v1");
    let last = objects.pop().unwrap();
    let harness = seen([objects, vec![crashing(&last)]].concat()).await;
    assert!(harness.judged("web").verdict.state.is_trouble(), "{}", harness.summary("web"));
}

#[tokio::test(start_paused = true)]
async fn a_primary_that_crashes_during_a_trial_is_trouble() {
    let mut objects = cluster(canary("Progressing", 20), ("v2", 1, -100), "v1");
    let last = objects.pop().unwrap();
    seen([objects, vec![crashing(&last)]].concat()).await.check(
        "web",
        "failed ContainerExited",
        "in version v1, container app",
    );
}
