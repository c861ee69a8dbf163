//! A HorizontalPodAutoscaler.

use adsum_model::Text;
use adsum_model::observation::Autoscaler;
use serde::Deserialize;

use super::{Api, Body, RawObject, ReadResult, parse};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ScaleTargetRef {
    api_version: Text,
    kind: Text,
    name: Text,
}

pub(super) fn read_autoscaler(json: &str) -> ReadResult {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Spec {
        scale_target_ref: ScaleTargetRef,
        min_replicas: Option<u32>,
        max_replicas: u32,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Status {
        desired_replicas: u32,
    }
    let RawObject { mut metadata, spec, status } = parse::<RawObject<Spec, Status>>(json)?;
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
    let ScaleTargetRef { api_version, kind, name } = spec.scale_target_ref;
    if let Some(resource) = Api::of_object(&api_version, &kind) {
        metadata.refer_to(resource, None, name);
    }
    Ok((metadata, Body::Autoscaler(autoscaler.into())))
}
