//! The roster of locations.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::{SilenceSummary, Unseen};
use crate::freshness::Freshness;
use crate::labels::Labels;
use crate::names::{Kind, LocationName};
use crate::serde_support::is_default;
use crate::time::Timestamp;
use crate::verdict::State;

/// The roster.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LocationList {
    /// Every location, by name.
    pub items: Vec<Location>,
    /// Those that cannot be seen, and any that was named and is not on the roster.
    pub unseen: Vec<Unseen>,
    /// Why the fleet file as it now stands was refused. The last good one is in force.
    pub fleet_file_error: Option<String>,
}

/// Whether a collector is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum LinkState {
    /// One is connected, which alone proves nothing.
    Connected,
    /// One has been, and is not now.
    Disconnected,
    /// A token exists, and no collector has used it.
    Never,
}

/// A location on the roster.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Location {
    /// Its name.
    pub name: LocationName,
    /// Its labels.
    pub labels: Labels,
    /// The environments that select it.
    pub environments: Vec<String>,
    /// The fleet file declares it, and so sets its labels.
    #[serde(default, skip_serializing_if = "is_default")]
    pub declared: bool,
    /// Whether its collector is there.
    pub link: LinkState,
    /// `live` only if all that its collector watches is. While only some is, this is `silent`, and `partial` is set.
    pub freshness: Freshness,
    /// Some kinds or namespaces are live and others are not.
    pub partial: bool,
    /// Only if `partial`: the oldest proof of what is not live, or for what has none, when it was first watched.
    pub partial_since: Option<Timestamp>,
    /// When it last proved any of its data current.
    pub confirmed_at: Option<Timestamp>,
    /// How long ago that was, by the aggregator's clock.
    pub age_seconds: Option<u64>,
    /// What is wrong; empty if nothing is.
    pub message: String,
    /// Of its silences, the last to end.
    pub silence: Option<SilenceSummary>,
    /// Two collectors have claimed it for a while.
    pub conflict: bool,
    /// Its data is a recording.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sample: bool,
    /// Its collector's release.
    pub collector_version: Option<String>,
    /// What its owner has switched on in its collector: `exec`, `logs`, or both.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allows: Vec<String>,
    /// Its Kubernetes version.
    pub kubernetes_version: Option<String>,
    /// The UID of its `kube-system` namespace.
    pub cluster_uid: Option<String>,
    /// When another cluster last took over its name.
    pub cluster_replaced_at: Option<Timestamp>,
    /// What the collector cannot see that only adds detail.
    pub gaps: Vec<String>,
    /// Its workloads, counted.
    pub workloads: WorkloadCounts,
    /// Only when one location is asked for: what it last ran, expired records included.
    pub last_ran: Option<Vec<LastRan>>,
}

impl Location {
    /// The lowest comes first: what was lately lost, what is at risk, what has long been gone, what never connected,
    /// and what is well.
    pub fn urgency(&self) -> u8 {
        match self.freshness {
            _ if self.link == LinkState::Never => 4,
            Freshness::Silent => 0,
            Freshness::Live if !self.message.is_empty() => 1,
            Freshness::Stale => 2,
            Freshness::Expired => 3,
            Freshness::Live => 5,
        }
    }
}

/// A location's workloads, counted.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct WorkloadCounts {
    /// Its records.
    pub total: u32,
    /// The same, by state.
    pub states: BTreeMap<State, u32>,
    /// Workloads whose records have expired; they are not in `total`.
    pub expired: u32,
    /// Workloads that the fleet file expects there and that it has not reported; nor are these.
    #[serde(default, skip_serializing_if = "is_default")]
    pub missing: u32,
}

/// A workload that a location ran when it was last seen.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LastRan {
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub workload: String,
    /// Its kind.
    pub workload_kind: Kind,
    /// The images of all its versions.
    pub images: Vec<String>,
}
