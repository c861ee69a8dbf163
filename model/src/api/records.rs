//! Lists of records, and of the replicas behind one.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::{MissingWorkload, Unseen};
use crate::observation::Replica;
use crate::record::{Record, RelatedLink};
use crate::serde_support::is_default;
use crate::time::Timestamp;

/// A page of records.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecordList {
    /// Always `list`.
    pub kind: String,
    /// Always `deployment`.
    pub item_kind: String,
    /// The records, by namespace, workload, kind and location.
    pub items: Vec<Record>,
    /// The aggregator's time, against which `confirmedAt` gives an age.
    pub time: Timestamp,
    /// Related paths.
    pub links: Vec<RelatedLink>,
    /// Pass this as `after` for the next page. Absent on the last.
    pub next: Option<String>,
    /// Locations whose records may be missing or out of date.
    pub unseen: Vec<Unseen>,
    /// Only on the last page: the first 1,000 workloads that are expected somewhere and were not reported.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<MissingWorkload>,
    /// Near names, if the workload asked for has no record.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suggestions: Vec<String>,
}

/// The replicas of a workload in a location.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ReplicaList {
    /// The replicas, those of the wanted version first.
    pub items: Vec<VersionedReplica>,
    /// How many there are, which is more than are listed only past the list's limit.
    pub total: usize,
}

/// A replica and its version.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct VersionedReplica {
    /// The replica.
    #[serde(flatten)]
    pub replica: Replica,
    /// The name of its version.
    pub version: String,
    /// What people call that version.
    pub label: String,
    /// That is the wanted version.
    pub wanted: bool,
    /// When it was made.
    pub created: Option<Timestamp>,
    /// What is wrong with it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub message: String,
}
