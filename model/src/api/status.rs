//! What is wrong in the fleet, and what has lately changed.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Overview, TransitionEvent, Unseen};
use crate::names::LocationName;
use crate::time::Timestamp;

/// The answer of `/v1/status`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FleetStatus {
    /// Some record is selected, all are seen, and nothing needs attention.
    pub all_clear: bool,
    /// The same as the console is sent.
    #[serde(flatten)]
    pub overview: Overview,
    /// What changed in the hour up to `time`.
    pub changes: RecentChanges,
    /// Locations of which this may not be telling the whole truth, also because only some namespaces are watched.
    pub unseen: Vec<Unseen>,
    /// What is wrong with the aggregator itself.
    pub faults: Vec<String>,
    /// Near names, if the workload or the release asked for has no record.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suggestions: Vec<String>,
    /// The time that this is as of: `at`, or else the aggregator's.
    pub time: Timestamp,
}

/// New versions, restarts, deletions, and scaling that no autoscaler did.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct RecentChanges {
    /// False if the history cannot be read, or does not reach back to that hour.
    pub known: bool,
    /// At most 20, newest first.
    pub items: Vec<RecentChange>,
    /// There may be more, which the history has.
    pub more: bool,
}

/// One change of one workload.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecentChange {
    /// `NAMESPACE/KIND:NAME`.
    pub workload: String,
    /// `started`, `rolledBack`, `scaled` or `deleted`.
    pub event: TransitionEvent,
    /// What happened, in one line.
    pub message: String,
    /// The first few locations.
    pub locations: Vec<LocationName>,
    /// How many there are.
    pub location_count: usize,
    /// When it last happened.
    pub time: Timestamp,
}
