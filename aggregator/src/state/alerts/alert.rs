//! One alert, from its firing to its resolution. These are stored formats: a new field needs a default.

use std::collections::{BTreeMap, BTreeSet};

use adsum_model::Text;
use adsum_model::api::AlertKind;
use adsum_model::labels::Labels;
use adsum_model::names::{LocationName, WorkloadKey};
use adsum_model::reason::Reason;
use adsum_model::time::Timestamp;
use serde::{Deserialize, Serialize};

use super::delivery::ReceiverId;
use crate::state::Location;

/// What is complained of. A location has each complaint in at most one open episode.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum AlertCondition {
    /// Silent, stale and blind are one, so that a dead location is one page however its symptoms change.
    Unseen,
    Conflict,
    Workload {
        key: WorkloadKey,
        kind: AlertKind,
        reason: Text,
    },
}

impl AlertCondition {
    /// The least is the most urgent. Those of locations come before any workload's.
    pub(crate) fn urgency(&self) -> Option<AlertKind> {
        if let Self::Workload { kind, .. } = self { Some(*kind) } else { None }
    }

    pub(crate) fn workload(&self) -> Option<(&WorkloadKey, Reason)> {
        let Self::Workload { key, reason, .. } = self else { return None };
        Some((key, Reason(reason.clone())))
    }
}

/// What is wrong in one location.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ProblemDetail {
    /// As last seen, which may not be what the episode fired as.
    pub(crate) kind: AlertKind,
    pub(crate) cause: Text,
    /// The namespaces affected, that of the cause first; all if empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) within: Vec<Text>,
}

/// How a location left an episode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LeaveReason {
    Recovered,
    /// The location is in sight, and no longer has the workload.
    Removed,
    Retired,
    /// Most of the fleet is back and it is not, so it gets an episode of its own.
    #[serde(rename = "straggling")]
    SplitOff,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AlertMember {
    pub(crate) since: Timestamp,
    /// When it fired or joined, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) joined: Option<Timestamp>,
    /// The namespaces in which the trouble began; all if empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) origin: Vec<Text>,
    /// It had only just recovered from the same trouble.
    #[serde(default)]
    pub(crate) relapsed: bool,
    #[serde(rename = "ailment")]
    pub(crate) detail: ProblemDetail,
    /// It is well, and that has yet to hold.
    #[serde(default)]
    pub(crate) recovering: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) left: Option<(LeaveReason, Timestamp)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StoredAlert {
    pub(crate) id: Text,
    pub(crate) kind: AlertKind,
    #[serde(rename = "complaint")]
    pub(crate) condition: AlertCondition,
    /// Fixed when it fires, since to Alertmanager other labels are another alert.
    pub(crate) labels: Labels,
    /// Those that have left stay, since a token's limits apply to them too.
    pub(crate) members: BTreeMap<LocationName, AlertMember>,
    pub(crate) fired: Timestamp,
    /// When a location last joined.
    #[serde(rename = "grown")]
    pub(crate) last_joined: Timestamp,
    /// When it was last stored.
    pub(crate) revised: Timestamp,
    pub(crate) resolved: Option<Timestamp>,
    /// How many times in a row it has come back soon after being resolved.
    pub(crate) relapses: u32,
    /// The receivers for which its firing has been queued.
    #[serde(rename = "told")]
    pub(crate) notified: BTreeSet<ReceiverId>,
    /// Those of them that were told by a summary, and its id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) summaries: BTreeMap<ReceiverId, Text>,
}

impl StoredAlert {
    /// Whether a location has all of its labels.
    pub(crate) fn labels_match(&self, location: &Location) -> bool {
        self.labels.iter().all(|(key, value)| location.labels.get(key) == Some(value))
    }

    pub(crate) fn affected(&self) -> impl Iterator<Item = (&LocationName, &AlertMember)> {
        self.members.iter().filter(|(_, member)| member.left.is_none())
    }
}

/// The labels that are the same in all.
pub(crate) fn common_labels<'a>(mut all: impl Iterator<Item = &'a Labels>) -> Labels {
    let mut common = all.next().cloned().unwrap_or_default();
    all.for_each(|labels| common.retain(|key, value| labels.get(key) == Some(value)));
    common
}
