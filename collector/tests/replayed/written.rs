//! Recordings written as objects, for what a cluster on one machine cannot produce.

use adsum_collector::Settings;
use adsum_model::Timestamp;
use serde_json::{Value, json};

use crate::harness::{Harness, settings};

const START: &str = "2026-01-02T03:00:00Z";

/// A second of the recording, as Kubernetes writes times.
pub(crate) fn time(second: i64) -> String {
    Timestamp::from_millis(START.parse::<Timestamp>().unwrap().millis() + second * 1_000).to_seconds()
}

/// `object` with a JSON merge patch applied.
pub(crate) fn with(mut object: Value, patch: Value) -> Value {
    match (object.as_object_mut(), patch) {
        (Some(fields), Value::Object(patch)) => {
            for (name, change) in patch {
                let before = fields.remove(&name).unwrap_or_default();
                fields.extend((!change.is_null()).then(|| (name, with(before, change))));
            }
            object
        }
        (_, patch) => patch,
    }
}

/// An object in the namespace `shop`, made an hour before the recording.
pub(crate) fn object(kind: &str, name: &str, rest: Value) -> Value {
    let metadata = json!({
        "namespace": "shop", "name": name, "uid": format!("{kind}/{name}"), "generation": 1,
        "creationTimestamp": time(-3_600),
    });
    with(json!({"kind": kind, "metadata": metadata}), rest)
}

pub(crate) fn owned(owner: &Value, object: Value) -> Value {
    let reference = json!({
        "apiVersion": owner["apiVersion"].as_str().unwrap_or_default(), "kind": owner["kind"],
        "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"], "controller": true,
    });
    with(object, json!({"metadata": {"ownerReferences": [reference]}}))
}

pub(crate) fn template(tag: &str) -> Value {
    let container = json!({"name": "app", "image": format!("web:{tag}"), "resources": {"limits": {"memory": "256Mi"}}});
    json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container]}})
}

pub(crate) fn condition(subject: &str, status: &str, reason: &str, message: &str) -> Value {
    json!({"type": subject, "status": status, "reason": reason, "message": message})
}

pub(crate) fn since(second: i64, condition: Value) -> Value {
    with(condition, json!({"lastTransitionTime": time(second)}))
}

/// The ReplicaSet `web-TAG`, and its ready pods `web-TAG-0` and so on.
pub(crate) fn replica_set(owner: &Value, tag: &str, replicas: u32) -> Vec<Value> {
    let annotations = json!({"deployment.kubernetes.io/revision": tag.trim_start_matches('v')});
    let rest =
        json!({"metadata": {"annotations": annotations}, "spec": {"replicas": replicas, "template": template(tag)}});
    let set = owned(owner, object("ReplicaSet", &format!("web-{tag}"), rest));
    let pod = |number| {
        let status = json!({
            "phase": "Running", "conditions": [condition("Ready", "True", "", "")],
            "containerStatuses": [{"name": "app", "ready": true, "state": {"running": {"startedAt": time(-3_600)}}}],
        });
        let spec = with(template(tag)["spec"].clone(), json!({"nodeName": format!("node-{number}")}));
        owned(&set, object("Pod", &format!("web-{tag}-{number}"), json!({"spec": spec, "status": status})))
    };
    std::iter::once(set.clone()).chain((0..replicas).map(pod)).collect()
}

/// The Deployment `web` at v1, its ReplicaSet and its pods, all ready.
pub(crate) fn deployment(replicas: u32) -> Vec<Value> {
    let status =
        json!({"observedGeneration": 1, "replicas": replicas, "updatedReplicas": replicas, "readyReplicas": replicas});
    let own = object(
        "Deployment",
        "web",
        json!({"spec": {"replicas": replicas, "template": template("v1")}, "status": status}),
    );
    [vec![own.clone()], replica_set(&own, "v1", replicas)].concat()
}

/// A ready pod with no owner, made at a second of the recording.
pub(crate) fn pod(name: &str, tag: &str, second: i64) -> Value {
    let ready = with(condition("Ready", "True", "", ""), json!({"lastTransitionTime": time(second)}));
    let container = json!({"name": "app", "ready": true, "state": {"running": {"startedAt": time(second)}}});
    let status = json!({"phase": "Running", "conditions": [ready], "containerStatuses": [container]});
    let rest = json!({"metadata": {"creationTimestamp": time(second)}, "status": status});
    object("Pod", name, with(template(tag), rest))
}

/// The pod in a crash loop.
pub(crate) fn crashing(pod: &Value) -> Value {
    let last = json!({"terminated": {"exitCode": 7}});
    unready(pod, 0, json!({"restartCount": 3, "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": last}))
}

/// The pod with a restart policy that lets it end.
pub(crate) fn as_run(pod: &Value) -> Value {
    with(pod.clone(), json!({"spec": {"restartPolicy": "Never"}}))
}

pub(crate) fn ended(pod: &Value, code: u8, second: i64) -> Value {
    let exit = json!({"state": {"terminated": {"exitCode": code, "finishedAt": time(second)}}});
    with(unready(pod, second, exit), json!({"status": {"phase": if code == 0 { "Succeeded" } else { "Failed" }}}))
}

pub(crate) fn terminating(object: &Value, second: i64) -> Value {
    with(object.clone(), json!({"metadata": {"deletionTimestamp": time(second + 30)}}))
}

/// A Job that is running, and its pod.
pub(crate) fn job(name: &str, second: i64) -> [Value; 2] {
    let rest = json!({"metadata": {"creationTimestamp": time(second)}, "spec": {"template": template("v1")}});
    let job = object("Job", name, rest);
    let pod = owned(&job, as_run(&pod(&format!("{name}-0"), "v1", second)));
    [job, pod]
}

pub(crate) fn job_ended([job, pod]: &[Value; 2], code: u8, second: i64) -> [Value; 2] {
    let (subject, reason) = if code == 0 { ("Complete", "") } else { ("Failed", "BackoffLimitExceeded") };
    let end = with(condition(subject, "True", reason, ""), json!({"lastTransitionTime": time(second)}));
    [with(job.clone(), json!({"status": {"conditions": [end]}})), ended(pod, code, second)]
}

/// A custom resource. `kind` is `KIND.GROUP`.
pub(crate) fn custom(kind: &str, name: &str, rest: Value) -> Value {
    let (kind, group) = kind.split_once('.').unwrap();
    with(object(kind, name, json!({"apiVersion": format!("{group}/v1")})), rest)
}

/// A pod whose container has this status, and that has been unready since `since`.
pub(crate) fn unready(pod: &Value, since: i64, container: Value) -> Value {
    let ready = with(condition("Ready", "False", "", ""), json!({"lastTransitionTime": time(since)}));
    let container = with(json!({"name": "app"}), container);
    with(pod.clone(), json!({"status": {"conditions": [ready], "containerStatuses": [container]}}))
}

pub(crate) fn warning(about: &Value, second: i64, reason: &str, message: &str) -> Value {
    let involved = json!({"kind": about["kind"], "name": about["metadata"]["name"], "uid": about["metadata"]["uid"]});
    let rest = json!({"involvedObject": involved, "type": "Warning", "reason": reason, "message": message, "lastTimestamp": time(second)});
    object("Event", &format!("{reason}-{second}"), rest)
}

/// Each step gives a second, and the objects that are written then. One with `"gone": true` is deleted.
pub(crate) fn written(steps: &[(u64, Vec<Value>)]) -> String {
    let header = json!({"recorded": START, "version": "v1.34.3", "uid": "written"});
    let all = steps.iter().flat_map(|(second, objects)| objects.iter().map(move |object| (second, object)));
    let events = all.zip(1..).map(|((second, object), position): (_, u64)| {
        let resource = match object["kind"].as_str().unwrap() {
            "Ingress" => "ingresses".to_owned(),
            kind if let Some(stem) = kind.strip_suffix("ry") => format!("{}ries", stem.to_lowercase()),
            "Gateway" if object["apiVersion"] == "networking.istio.io/v1" => "gateways.networking.istio.io".to_owned(),
            "KnativeService" => "services.serving.knative.dev".to_owned(),
            "Revision" => "revisions.serving.knative.dev".to_owned(),
            kind => format!("{}s", kind.to_lowercase()),
        };
        let change = if object["gone"] == true { "DELETED" } else { "MODIFIED" };
        let object = with(object.clone(), json!({"metadata": {"resourceVersion": position.to_string()}}));
        json!({"ms": second * 1_000, "resource": resource, "type": change, "object": object})
    });
    std::iter::once(header).chain(events).map(|line| format!("{line}\n")).collect()
}

pub(crate) fn gone(object: &Value) -> Value {
    with(object.clone(), json!({"gone": true}))
}

pub(crate) fn all_gone(objects: &[Value]) -> Vec<Value> {
    objects.iter().map(gone).collect()
}

pub(crate) fn play(steps: &[(u64, Vec<Value>)]) -> Harness {
    play_with(settings(), steps)
}

pub(crate) fn play_with(settings: Settings, steps: &[(u64, Vec<Value>)]) -> Harness {
    Harness::playing(&written(steps), settings)
}

/// What these objects read as when they are first seen.
pub(crate) async fn seen(objects: Vec<Value>) -> Harness {
    let mut harness = play(&[(0, objects)]);
    harness.run(1).await;
    harness
}
