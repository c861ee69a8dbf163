//! Objects that add detail to a workload without belonging to it: autoscalers and nodes.

use adsum_model::Text;
use adsum_model::observation::Autoscaler;
use adsum_model::text::scrub;
use adsum_model::time::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Api, Body, Condition, Parts, Read, nullable, parse};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reference {
    api_version: Text,
    kind: Text,
    name: Text,
}

pub(super) fn read_scaler(json: &str) -> Read {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Spec {
        scale_target_ref: Reference,
        min_replicas: Option<u32>,
        max_replicas: u32,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Status {
        desired_replicas: u32,
    }
    let Parts { mut metadata, spec, status } = parse::<Parts<Spec, Status>>(json)?;
    let min = spec.min_replicas.unwrap_or(1);
    let autoscaler = Autoscaler {
        name: metadata.name.clone(),
        min,
        max: spec.max_replicas,
        // It writes 0 while it has no metrics.
        target: Some(status.desired_replicas).filter(|target| *target > 0),
        // KEDA does the step from zero itself, and leaves the rest to an autoscaler that it labels.
        wakes_from_zero: min == 0 || metadata.labels.contains_key("scaledobject.keda.sh/name"),
    };
    let Reference { api_version, kind, name } = spec.scale_target_ref;
    if let Some(resource) = Api::of_object(&api_version, &kind) {
        metadata.refer_to(resource, None, name);
    }
    Ok((metadata, Body::Scaler(autoscaler.into())))
}

#[derive(Debug, PartialEq)]
pub(crate) struct Node {
    pub(crate) zone: Option<Text>,
    /// Such as `linux/arm64`.
    pub(crate) platform: Option<Text>,
    /// It has reported, and is not ready or has since gone quiet.
    pub(crate) down: bool,
    pub(crate) down_since: Option<Timestamp>,
}

pub(super) fn read_node(json: &str) -> Read {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Status {
        #[serde(deserialize_with = "nullable")]
        conditions: Vec<Condition>,
        #[serde(rename = "nodeInfo", deserialize_with = "nullable")]
        info: Info,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Info {
        architecture: Text,
        operating_system: Text,
    }
    let Parts { metadata, status, .. } = parse::<Parts<IgnoredAny, Status>>(json)?;
    let zone = metadata.labels.get("topology.kubernetes.io/zone").cloned();
    let fact =
        |label, reported: Text| metadata.labels.get(label).cloned().or(Some(reported).filter(|it| !it.is_empty()));
    let system = fact("kubernetes.io/os", status.info.operating_system).unwrap_or(Text::new_static("linux"));
    let platform = fact("kubernetes.io/arch", status.info.architecture).map(|it| scrub(&format!("{system}/{it}")));
    let unready = Condition::find(&status.conditions, "Ready").filter(|ready| ready.status != "True");
    let down_since = unready.and_then(|ready| ready.last_transition_time);
    Ok((metadata, Body::Node(Node { zone, platform, down: unready.is_some(), down_since })))
}
