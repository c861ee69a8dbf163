//! The objects of a busy cluster, as long as an API server returns them.

mod delivery;
mod network;
mod pod;
mod workload;

use serde_json::{Value, json};

pub use self::delivery::CUSTOM_KINDS;
pub use self::network::ingress;
pub use self::workload::Deployment;
use crate::shape::{self, TEAMS, digits, is_among};

const PODS_PER_NODE: u32 = 30;
const CREATED: &str = "2026-01-01T00:00:00Z";

/// A cluster with about so many pods, in Deployments of uneven sizes.
pub fn cluster(pods: usize) -> impl Iterator<Item = Value> {
    let nodes = (pods as u32).div_ceil(PODS_PER_NODE);
    let of_team = |team| {
        let name = format!("team-{team}");
        [namespace(&name)].into_iter().chain(delivery::of_team(&name))
    };
    let of_workload = move |number| {
        let deployment = Deployment { nodes, ..Deployment::numbered(number) };
        let name = [deployment.name.clone()];
        let route = is_among(15, ("route", number))
            .then(|| [ingress(&deployment.namespace, &name[0], &name), network::certificate(&deployment)]);
        let autoscaler = (deployment.replicas > 5).then(|| deployment.autoscaler());
        deployment.objects().into_iter().chain(route.into_iter().flatten()).chain(autoscaler)
    };
    let workloads = (0..workloads(pods)).flat_map(of_workload);
    (0..nodes).map(node).chain((0..TEAMS).flat_map(of_team)).chain(workloads)
}

/// How many Deployments that cluster has.
pub fn workloads(pods: usize) -> u32 {
    (pods / 10) as u32
}

pub fn plural(kind: &str) -> String {
    format!("{}s", kind.to_lowercase()).replace("ys", "ies").replace("sss", "sses")
}

pub fn namespace(name: &str) -> Value {
    object("v1", "Namespace", ("", name), json!({"status": {"phase": "Active"}}))
}

pub fn node(number: u32) -> Value {
    let name = shape::node(number.into());
    let condition = |(kind, status)| json!({"type": kind, "status": status, "lastHeartbeatTime": CREATED, "lastTransitionTime": CREATED});
    let conditions = [("MemoryPressure", "False"), ("DiskPressure", "False"), ("Ready", "True")].map(condition);
    let image =
        |it| json!({"names": [format!("registry.example/base@sha256:{}", digits(64, it))], "sizeBytes": 1 << 27});
    let labels = json!({
        "kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux", "kubernetes.io/hostname": name,
        "topology.kubernetes.io/zone": shape::zone(number.into()),
    });
    let status = json!({
        "capacity": {"cpu": "16", "memory": "64Gi", "pods": "110"}, "conditions": conditions,
        "nodeInfo": {"architecture": "amd64", "operatingSystem": "linux"}, "images": Vec::from_iter((0..50).map(image)),
    });
    object("v1", "Node", ("", &name), json!({"metadata": {"labels": labels}, "spec": {}, "status": status}))
}

/// Adds what every object has to its own fields.
fn object(api_version: &str, kind: &str, (namespace, name): (&str, &str), mut fields: Value) -> Value {
    let written = |manager: &str, parts: &[&str]| {
        let owned = parts.iter().filter_map(|part| Some((format!("f:{part}"), field_set(fields.get(part)?))));
        let mut entry = json!({
            "apiVersion": api_version, "manager": manager, "operation": "Update", "time": CREATED,
            "fieldsType": "FieldsV1", "fieldsV1": Value::from_iter(owned),
        });
        if parts == ["status"] {
            entry["subresource"] = "status".into();
        }
        entry
    };
    let managed = json!([written("kustomize-controller", &["metadata", "spec"]), written("controller", &["status"])]);
    fields["apiVersion"] = api_version.into();
    fields["kind"] = kind.into();
    let metadata = &mut fields["metadata"];
    metadata["name"] = name.into();
    metadata["uid"] = uid(kind, namespace, name).into();
    metadata["creationTimestamp"] = CREATED.into();
    metadata["generation"] = 1.into();
    metadata["managedFields"] = managed;
    if !namespace.is_empty() {
        metadata["namespace"] = namespace.into();
    }
    fields
}

/// How `managedFields` names the fields of a value.
fn field_set(value: &Value) -> Value {
    let key = |item: &Value| ["name", "type"].into_iter().find_map(|key| Some(json!({key: item.get(key)?})));
    match value {
        Value::Object(fields) => fields.iter().map(|(name, it)| (format!("f:{name}"), field_set(it))).collect(),
        Value::Array(items) => items.iter().filter_map(|it| Some((format!("k:{}", key(it)?), field_set(it)))).collect(),
        _ => json!({}),
    }
}

fn uid(kind: &str, namespace: &str, name: &str) -> String {
    let all = digits(32, (kind, namespace, name));
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &all[part]).join("-")
}

fn owned_by(api_version: &str, kind: &str, namespace: &str, name: &str) -> Value {
    let uid = uid(kind, namespace, name);
    json!([{"apiVersion": api_version, "kind": kind, "name": name, "uid": uid, "controller": true}])
}

fn condition(kind: &str, holds: bool, reason: &str) -> Value {
    let status = if holds { "True" } else { "False" };
    json!({"type": kind, "status": status, "reason": reason, "lastTransitionTime": CREATED})
}
