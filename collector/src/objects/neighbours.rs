//! Objects that add detail to a workload without belonging to it: Services, autoscalers and nodes.

use adsum_model::Text;
use adsum_model::names::Kind;
use adsum_model::observation::Autoscaler;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Body, Labels, Parts, Read, Template, nullable};

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Service {
    #[serde(deserialize_with = "nullable")]
    selector: Labels,
    #[serde(rename = "clusterIP")]
    cluster_ip: Text,
    #[serde(deserialize_with = "nullable")]
    pub(crate) ports: Vec<Port>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Port {
    pub(crate) name: Text,
    pub(crate) port: u16,
    pub(crate) protocol: Text,
    pub(crate) app_protocol: Text,
}

impl Service {
    pub(crate) fn selects(&self, template: &Template) -> bool {
        let has = |(key, value): (&Text, &Text)| template.labels.iter().any(|own| (&own.0, &own.1) == (key, value));
        !self.selector.is_empty() && self.selector.iter().all(has)
    }

    pub(crate) fn is_headless(&self) -> bool {
        self.cluster_ip == "None"
    }
}

pub(super) fn read_service(json: &str) -> Read {
    let Parts { metadata, spec, .. } = serde_json::from_str::<Parts<Service, IgnoredAny>>(json)?;
    Ok((metadata, Body::Service(spec.into())))
}

/// A HorizontalPodAutoscaler and the workload that it scales.
#[derive(Debug)]
pub(crate) struct Scaler {
    pub(crate) scales: Reference,
    pub(crate) autoscaler: Autoscaler,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Reference {
    pub(crate) kind: Kind,
    pub(crate) name: Text,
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
    let Parts { metadata, spec, status } = serde_json::from_str::<Parts<Spec, Status>>(json)?;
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
    Ok((metadata, Body::Scaler(Box::new(Scaler { scales: spec.scale_target_ref, autoscaler }))))
}

pub(super) fn read_node(json: &str) -> Read {
    let Parts { metadata, .. } = serde_json::from_str::<Parts<IgnoredAny, IgnoredAny>>(json)?;
    let zone = metadata.labels.get("topology.kubernetes.io/zone").cloned();
    Ok((metadata, Body::Node { zone }))
}
