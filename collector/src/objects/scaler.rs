//! A ScaledObject of KEDA's. At zero replicas, only it can tell a workload at rest from one that nothing will wake.

use adsum_model::Autoscaler;
use serde::Deserialize;

use super::quoted::Quoted;
use super::raw::{Condition, List, RawObject, ReadResult, TypedRef, parse};
use super::spec_values::SpecValues;

/// KEDA's default for `maxReplicaCount`.
const DEFAULT_MAX: u32 = 100;

pub(crate) struct Scaler {
    /// It stands in where KEDA has made no HorizontalPodAutoscaler.
    pub(crate) autoscaler: Autoscaler,
    pub(crate) fault: Option<Quoted>,
    pub(crate) values: SpecValues,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    scale_target_ref: TypedRef,
    idle_replica_count: Option<u32>,
    min_replica_count: u32,
    max_replica_count: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: List<Condition>,
}

pub(super) fn read(json: &str) -> ReadResult<Scaler> {
    let RawObject { mut metadata, spec, status: Status { conditions } } = parse::<RawObject<Spec, Status>>(json)?;
    let is_paused = conditions.with_status("Paused", "True").is_some();
    // `Ready` is unknown before the first check, and also while only some triggers fail.
    let failing = conditions.find("Ready").filter(|it| it.status == "False" || it.reason.contains("Error"));
    let fault = failing.or(conditions.with_status("Fallback", "True")).filter(|_| !is_paused);
    let autoscaler = Autoscaler {
        name: metadata.name.clone(),
        min: spec.min_replica_count,
        max: spec.max_replica_count.unwrap_or(DEFAULT_MAX),
        wakes_from_zero: !is_paused
            && conditions.with_status("Ready", "True").or(fault).is_some()
            && spec.idle_replica_count.unwrap_or(spec.min_replica_count) == 0,
        ..Autoscaler::default()
    };
    let mut target = spec.scale_target_ref;
    if target.kind.is_empty() {
        target.kind = "Deployment".into();
    }
    metadata.subject = Some(target);
    let fault = fault.map(|condition| Quoted::new(&condition.reason_and_message()));
    Ok((metadata, Scaler { autoscaler, fault, values: SpecValues::of(&parse(json)?) }))
}
