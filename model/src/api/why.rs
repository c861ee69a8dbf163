//! One workload's causes, grouped across the fleet.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::{ChangeGroup, StageGroup, StateOrMissing, Unseen, VersionInfo};
use crate::names::LocationName;
use crate::reason::Reason;
use crate::separation::TraitCounts;
use crate::serde_support::is_default;
use crate::time::Timestamp;
use crate::verdict::State;

/// Why a workload is not ready everywhere.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Why {
    /// The workload, with its namespace where that is known.
    pub workload: String,
    /// The causes in one line, such as `31 locations: image pull denied; 2: unschedulable`.
    pub summary: String,
    /// Its locations, by state.
    #[schema(value_type = BTreeMap<String, u32>)]
    pub states: BTreeMap<StateOrMissing, u32>,
    /// Each cause of a state other than `ready`, a lack of replicas or an expiring certificate: trouble first, and
    /// then the most common.
    pub causes: Vec<Cause>,
    /// What the locations or replicas that fail have, and those that work lack. It is empty if chance would explain it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shared: Vec<SharedTraits>,
    /// What last changed in the template, in the locations that have a cause.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<ChangeGroup>,
    /// A location in which it fails and one in which it works, if there are both: a `between` for `/v1/diff`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compare: Option<String>,
    /// Where replicas are wanted, and no request would be served.
    pub not_serving: Vec<LocationName>,
    /// For the locations where it is not ready: the last version that was.
    pub last_worked: Vec<LastWorked>,
    /// The custom resources that it is a part of, as `NAMESPACE/KIND:NAME`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<String>,
    /// For a custom resource: the workloads that it has made, in the same form.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<String>,
    /// What keeps a newer version from it: a GitOps tool that cannot fetch or apply its release, or a hook that failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub delivery: Vec<StageGroup>,
    /// Where it is expected, and was not reported.
    pub missing: Vec<LocationName>,
    /// Where it was deleted in the last 24 hours, and has not come back. It is `null` if the history cannot be read.
    #[serde(default = "no_deletions")]
    pub deleted: Option<Vec<Deletion>>,
    /// Locations of which this may not be telling the truth.
    pub unseen: Vec<Unseen>,
    /// If this speaks of different kinds in different locations: each, as `NAMESPACE/KIND:NAME`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kinds: Vec<String>,
    /// What was wrong in unseen locations when they were last seen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub last_known: Vec<Cause>,
    /// Near names, if the workload has no record.
    pub suggestions: Vec<String>,
    /// The aggregator's time.
    pub time: Timestamp,
}

/// An aggregator of adsum's first release leaves the field out, which does not mean that its history cannot be read.
fn no_deletions() -> Option<Vec<Deletion>> {
    Some(Vec::new())
}

/// A location that had the workload until lately.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Deletion {
    /// The location.
    pub location: LocationName,
    /// When the aggregator learnt of it.
    pub time: Timestamp,
}

/// One cause, and where it holds.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Cause {
    /// The worst state that it gives.
    pub state: State,
    /// Its code.
    pub reason: Reason,
    /// Where.
    pub locations: Vec<LocationName>,
    /// The versions that are wanted there: each label, with whatever tells it from another version of that label.
    pub versions: Vec<String>,
    /// What the locations say of it, the most common first.
    pub details: Vec<CauseDetail>,
}

/// What some locations say of a cause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CauseDetail {
    /// The words of the first of them. Those of the others differ at most in counts, and in names of replicas and nodes.
    pub message: String,
    /// Which.
    pub locations: Vec<LocationName>,
}

/// The last version to work in some locations.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LastWorked {
    /// The version.
    #[serde(flatten)]
    pub version: VersionInfo,
    /// Where.
    pub locations: Vec<LocationName>,
    /// Those of them where it still has a ready replica.
    pub still_serving: Vec<LocationName>,
    /// When it was last the wanted version and up in any of them, or with `ofRuns` when its last good run ended; absent
    /// if that was not seen.
    pub until: Option<Timestamp>,
    /// The workload runs to completion, so to have worked is to have had a run that succeeded, and it serves nowhere.
    #[serde(default, skip_serializing_if = "is_default")]
    pub of_runs: bool,
}

/// What separates the failures from the rest.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SharedTraits {
    /// Such as `All 7 failing locations, and none of the 59 others, have: Kubernetes 1.31; arm64 nodes`.
    pub message: String,
    /// The traits, which all have the same counts.
    pub traits: Vec<String>,
    /// How many have them.
    #[serde(flatten)]
    pub counts: TraitCounts,
    /// Set if it is about the replicas of this location, and not about locations.
    pub location: Option<LocationName>,
}
