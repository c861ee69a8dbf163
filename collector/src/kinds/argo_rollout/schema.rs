//! The fields of a Rollout that are read.

use adsum_model::Text;
use serde::Deserialize;
use serde_json::Value;

use crate::objects::{Condition, Fingerprint, List, Quoted, Template, TypedRef, nullable};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Spec {
    pub(super) replicas: Option<u32>,
    pub(super) paused: bool,
    pub(super) min_ready_seconds: u32,
    pub(super) progress_deadline_seconds: Option<u32>,
    #[serde(deserialize_with = "nullable")]
    pub(super) strategy: RolloutStrategy,
    pub(super) workload_ref: Option<TypedRef>,
    #[serde(deserialize_with = "nullable")]
    pub(super) template: Template,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RolloutStrategy {
    pub(super) canary: Option<Canary>,
    pub(super) blue_green: Option<BlueGreen>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Canary {
    pub(super) stable_service: Option<Text>,
    pub(super) steps: List<Step>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Step {
    pub(super) set_weight: Option<u32>,
    pub(super) pause: Option<Pause>,
}

#[derive(Default, Deserialize)]
pub(super) struct Pause {
    /// Seconds, or a string with a unit.
    pub(super) duration: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct BlueGreen {
    pub(super) active_service: Option<Text>,
    pub(super) auto_promotion_enabled: Option<bool>,
    pub(super) auto_promotion_seconds: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Status {
    /// A string, and before Argo Rollouts 0.10 a hash.
    pub(super) observed_generation: Value,
    pub(super) workload_observed_generation: Value,
    pub(super) phase: Text,
    pub(super) message: Quoted,
    pub(super) abort: bool,
    pub(super) current_pod_hash: Text,
    pub(super) current_step_index: Option<u16>,
    #[serde(rename = "stableRS")]
    pub(super) stable: Text,
    pub(super) replicas: u32,
    pub(super) updated_replicas: u32,
    pub(super) ready_replicas: u32,
    pub(super) available_replicas: u32,
    #[serde(deserialize_with = "nullable")]
    pub(super) canary: CanaryStatus,
    #[serde(deserialize_with = "nullable")]
    pub(super) blue_green: BlueGreenStatus,
    pub(super) pause_conditions: List<Condition>,
    pub(super) conditions: List<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct CanaryStatus {
    /// Where early releases kept it.
    #[serde(rename = "stableRS")]
    pub(super) stable: Text,
    pub(super) weights: Option<Weights>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Weights {
    pub(super) canary: Weight,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Weight {
    pub(super) weight: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct BlueGreenStatus {
    pub(super) active_selector: Text,
}

/// What is kept of a Rollout.
pub(super) struct Rollout {
    pub(super) desired: u32,
    pub(super) paused: bool,
    pub(super) observed: bool,
    /// The generation of its `workloadRef`, as the controller last copied it.
    pub(super) source_generation: Option<u64>,
    pub(super) revision: u64,
    pub(super) fingerprint: Fingerprint,
    pub(super) strategy: RolloutStrategy,
    pub(super) status: Status,
}
