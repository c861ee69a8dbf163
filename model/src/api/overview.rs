//! The fleet at a glance. Each list is cut short, and has a count of the whole beside it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::{Stage, StateOrMissing};
use crate::names::LocationName;
use crate::reason::Reason;
use crate::serde_support::is_default;
use crate::time::Timestamp;

/// All records that fit a filter and a search, summed up.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    /// The records, by state. Expired ones count as `unknown`.
    #[schema(value_type = BTreeMap<String, u32>)]
    pub states: BTreeMap<StateOrMissing, u32>,
    /// How many locations are selected.
    pub locations: usize,
    /// What is wrong with workloads: outages first, then the worst state, and then the most common cause.
    pub troubles: Vec<WorkloadProblem>,
    /// How many causes there are.
    pub trouble_count: usize,
    /// What is wrong with locations, whatever the search, since one that cannot be seen may hold anything.
    pub concerns: Vec<LocationProblem>,
    /// How many such causes there are.
    pub concern_count: usize,
    /// The nodes, zones and registries on which many workloads fail, the most widespread first.
    pub shared: Vec<SharedCause>,
    /// Releases that Argo CD or Flux cannot fetch or apply. It is empty for a past time, since that is not kept.
    pub deliveries: Vec<DeliveryProblem>,
    /// How many there are.
    pub delivery_count: usize,
    /// The oldest first.
    pub rollouts: Vec<RolloutSummary>,
    /// How many there are.
    pub rollout_count: usize,
}

/// Workloads that are in one state for one cause.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadProblem {
    /// The state. It is `ready` for a certificate that is about to expire.
    pub state: StateOrMissing,
    /// The cause, in a few words.
    pub cause: String,
    /// Its code; absent for workloads that are missing.
    pub reason: Option<Reason>,
    /// It is `down`, or nothing serves somewhere.
    pub outage: bool,
    /// How many records have it.
    pub records: usize,
    /// In how many of them replicas are wanted, and no request would be served.
    pub not_serving: usize,
    /// A workload has an entry for each way in which its locations word the cause. Those where nothing serves first, and then the most widespread.
    pub workloads: Vec<AffectedWorkload>,
    /// How many workloads have it.
    pub workload_count: usize,
}

/// One workload with one cause.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AffectedWorkload {
    /// `NAMESPACE/[KIND:]NAME`.
    pub workload: String,
    /// Where.
    pub locations: Vec<LocationName>,
    /// How many those are.
    pub location_count: usize,
    /// In how many of them replicas are wanted, and no request would be served.
    pub not_serving: usize,
    /// What they say. Counts, and names of replicas and nodes, are those of the first.
    pub message: String,
    /// When the first got into trouble or, in an outage, stopped serving.
    pub since: Option<Timestamp>,
    /// Some were in trouble when they were first seen, so it may have begun before `since`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub began_unseen: bool,
}

/// Locations with the same thing wrong.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LocationProblem {
    /// What is wrong.
    pub message: String,
    /// Some of their data is not live.
    pub unseen: bool,
    /// Where.
    pub locations: Vec<LocationName>,
    /// How many those are.
    pub location_count: usize,
    /// How many records are `unknown` because of it.
    pub records: usize,
    /// Only if `unseen`: the oldest of their proofs.
    pub confirmed_at: Option<Timestamp>,
}

/// One version of one workload that is `deploying` or `paused` somewhere.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RolloutSummary {
    /// `NAMESPACE/[KIND:]NAME`.
    pub workload: String,
    /// The wanted version.
    pub version: String,
    /// The locations that want it, or did when last seen, by state.
    #[schema(value_type = BTreeMap<String, u32>)]
    pub states: BTreeMap<StateOrMissing, u32>,
    /// Its ready replicas, where it is under way.
    pub ready: u32,
    /// The replicas wanted there.
    pub desired: u32,
    /// Where it has been under way for longest.
    pub location: LocationName,
    /// What that location says.
    pub message: String,
    /// When it became the wanted version there, or last stopped being ready or at rest.
    pub since: Timestamp,
    /// No version is being replaced: wherever it is under way, it starts from zero replicas.
    #[serde(default, skip_serializing_if = "is_default")]
    pub from_zero: bool,
}

/// What many workloads can fail on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SharedKind {
    /// A node.
    Node,
    /// A zone of one location.
    Zone,
    /// An image registry.
    Registry,
    /// One from a newer release.
    #[serde(other)]
    Other,
}

/// A node, a zone or a registry on which many workloads fail.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SharedCause {
    /// Which of these it is.
    pub kind: SharedKind,
    /// Its name.
    pub name: String,
    /// All of it in one sentence.
    pub message: String,
    /// The first few locations. A node or a zone has one.
    pub locations: Vec<LocationName>,
    /// The first few workloads, as `NAMESPACE/KIND:NAME`. The first is in the first location.
    pub workloads: Vec<String>,
    /// How many there are.
    pub workload_count: usize,
}

/// A release that is held up for one cause.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryProblem {
    /// `NAMESPACE/NAME`.
    pub release: String,
    /// Where it is stuck.
    pub stage: Stage,
    /// The cause in words.
    pub message: String,
    /// The first few locations.
    pub locations: Vec<LocationName>,
    /// How many there are.
    pub location_count: usize,
}
