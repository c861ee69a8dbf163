//! One alert, from its firing to its resolution. These are stored formats: a new field needs a default.

use std::collections::{BTreeMap, BTreeSet};

use adsum_model::api::AlertKind;
use adsum_model::{Labels, LocationName, Text, Timestamp, WorkloadKey};
use serde::{Deserialize, Serialize};

use super::delivery::ReceiverId;
use crate::state::Location;

/// What an alert is about. For each condition, a location is affected in at most one open alert.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum AlertCondition {
    /// Silent, stale or blind. They are one condition, so that a location that goes from one to another pages once.
    Unseen,
    Conflict,
    Workload {
        key: WorkloadKey,
        kind: AlertKind,
        reason: Text,
    },
}

impl AlertCondition {
    /// A key that sorts the most urgent first, and conditions of locations before those of workloads.
    pub(crate) fn priority(&self) -> Option<AlertKind> {
        if let Self::Workload { kind, .. } = self { Some(*kind) } else { None }
    }

    pub(crate) fn workload(&self) -> Option<&WorkloadKey> {
        if let Self::Workload { key, .. } = self { Some(key) } else { None }
    }
}

/// What is wrong in one location.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ProblemDetail {
    /// As last seen, which may not be what the alert fired as.
    pub(crate) kind: AlertKind,
    pub(crate) cause: Text,
    /// The affected namespaces, first the one that the cause names; all if empty.
    #[serde(rename = "within", default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) namespaces: Vec<Text>,
}

/// Why a location left an alert.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LeaveReason {
    Recovered,
    /// The location is live, and no longer has the workload.
    Removed,
    Retired,
    /// Most locations of a fleet alert are back and this one is not, so it gets an alert of its own.
    #[serde(rename = "straggling")]
    SplitOff,
}

/// One location of an alert.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AlertMember {
    pub(crate) since: Timestamp,
    /// When it joined the alert. The first release did not store this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) joined: Option<Timestamp>,
    /// The namespaces in which the problem began; all if empty.
    #[serde(rename = "origin", default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) first_namespaces: Vec<Text>,
    /// It had only just recovered from the same problem.
    #[serde(default)]
    pub(crate) relapsed: bool,
    #[serde(rename = "ailment")]
    pub(crate) detail: ProblemDetail,
    /// It has recovered, but not yet for long enough to leave.
    pub(crate) recovering: bool,
    /// What became of the workload, such as `was suspended`, if that ended its trouble and it does not work again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ended_by: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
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
    /// Members that have left are kept, since a token's limits apply to them too.
    pub(crate) members: BTreeMap<LocationName, AlertMember>,
    pub(crate) fired: Timestamp,
    /// When a location last joined.
    #[serde(rename = "grown")]
    pub(crate) last_joined: Timestamp,
    /// When it was last stored.
    #[serde(rename = "revised")]
    pub(crate) updated: Timestamp,
    pub(crate) resolved: Option<Timestamp>,
    /// How many times in a row it has come back soon after being resolved.
    pub(crate) relapses: u32,
    /// The receivers for which its firing has been queued.
    #[serde(rename = "told")]
    pub(crate) notified: BTreeSet<ReceiverId>,
    /// For each receiver that was notified by a summary, the id of that summary.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) summaries: BTreeMap<ReceiverId, Text>,
}

impl StoredAlert {
    /// Whether a location has all of the alert's labels.
    pub(crate) fn labels_match(&self, location: &Location) -> bool {
        self.labels.iter().all(|(key, value)| location.labels.get(key) == Some(value))
    }

    pub(crate) fn affected(&self) -> impl Iterator<Item = (&LocationName, &AlertMember)> {
        self.members.iter().filter(|(_, member)| member.left.is_none())
    }

    pub(crate) fn resolve_if_over(&mut self, now: Timestamp) {
        let is_over = self.affected().next().is_none();
        self.resolved = is_over.then_some(now);
    }
}

/// The labels that are the same in all.
pub(crate) fn common_labels<'a>(mut all: impl Iterator<Item = &'a Labels>) -> Labels {
    let mut common = all.next().cloned().unwrap_or_default();
    all.for_each(|labels| common.retain(|key, value| labels.get(key) == Some(value)));
    common
}
