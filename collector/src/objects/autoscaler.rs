//! A HorizontalPodAutoscaler.

use adsum_model::Autoscaler;
use serde::Deserialize;

use super::raw::{RawObject, ReadResult, TypedRef, parse};

pub(super) fn read(json: &str) -> ReadResult<Autoscaler> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Spec {
        scale_target_ref: TypedRef,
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
        // An autoscaler writes 0 while it has no metrics.
        target: Some(status.desired_replicas).filter(|target| *target > 0),
        // KEDA does the step from zero itself, and leaves the rest to an autoscaler that it labels.
        wakes_from_zero: min == 0 || metadata.labels.contains_key("scaledobject.keda.sh/name"),
        fault: None,
    };
    metadata.subject = Some(spec.scale_target_ref);
    Ok((metadata, autoscaler))
}
