//! Transitions of workloads and locations.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::Unseen;
use crate::digest::Digest;
use crate::names::{Kind, LocationName, WorkloadKey};
use crate::observation::Version;
use crate::reason::Reason;
use crate::release::ReleaseRef;
use crate::serde_support::is_default;
use crate::template::TemplateChange;
use crate::time::Timestamp;
use crate::verdict::State;

/// What happened. Clients must expect words that they do not know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum TransitionEvent {
    /// The workload was there when its location was first read.
    Seen,
    /// A rollout started.
    Started,
    /// A rollout of an earlier version started.
    RolledBack,
    /// It came up.
    Ready,
    /// A definite problem stopped it.
    Stopped,
    /// It began to wait for a person.
    Paused,
    /// It is on its way again.
    Resumed,
    /// Some replica got a definite problem.
    Degraded,
    /// No replica serves any more.
    Down,
    /// Its trouble goes on, and has a reason that was not known before.
    Cause,
    /// An outage has ended, while the rollout that mends it goes on.
    Serving,
    /// It is ready again.
    Recovered,
    /// The wanted count changed.
    Scaled,
    /// No replica is wanted any more.
    Idle,
    /// It was switched off.
    Suspended,
    /// The workload was deleted.
    Deleted,
    /// The location stopped proving its data current.
    WentSilent,
    /// The location's records expired.
    Expired,
    /// The location proves its data current again.
    CameBack,
    /// Another cluster took over the location's name.
    Replaced,
    /// The location was taken off the roster.
    Retired,
    /// An alert fired for the workload or the location, or it joined one that was firing.
    AlertFired,
    /// It left that alert.
    AlertResolved,
    /// The location's alerts were silenced.
    Silenced,
    /// That silence ended.
    SilenceEnded,
    /// One from a newer release.
    #[default]
    #[serde(other)]
    Other,
}

impl TransitionEvent {
    /// Whether the verdict's message explains the event. At a rollout's start, the message describes only its first moment.
    pub(crate) fn has_cause(self) -> bool {
        !matches!(self, Self::Started | Self::RolledBack | Self::Resumed | Self::Deleted | Self::Scaled)
    }

    /// Whether it is the first that the history has of a version.
    pub fn opens_a_version(self) -> bool {
        matches!(self, Self::Seen | Self::Started | Self::RolledBack)
    }

    /// Whether it is about alerting, and says nothing of a record's state.
    pub fn is_of_alerts(self) -> bool {
        matches!(self, Self::AlertFired | Self::AlertResolved | Self::Silenced | Self::SilenceEnded)
    }
}

/// What describes a version, in terms that hold in any location.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct VersionInfo {
    /// Its `app.kubernetes.io/version` label, or else its first image's tag.
    #[serde(rename = "version")]
    pub label: String,
    /// What to call it, if another version in the answer has the same label.
    pub display_name: Option<String>,
    /// Its template's images.
    pub images: Vec<String>,
    /// The commit that it is labelled with, unless that was left over from an earlier template.
    pub commit: Option<String>,
    /// Its `kubernetes.io/change-cause`, likewise.
    pub change_cause: Option<String>,
    /// The template changed and the commit did not, as after an edit by hand or a restart.
    #[serde(skip_serializing_if = "is_default")]
    pub edited: bool,
}

#[expect(missing_docs, reason = "the names say it")]
impl VersionInfo {
    /// Its label, with whatever tells it from another version of that label.
    pub fn name(&self) -> &str {
        self.display_name.as_ref().unwrap_or(&self.label)
    }

    pub fn of(version: &Version) -> Self {
        let images = version.own_containers().map(|container| container.image.to_string()).collect();
        Self { label: version.label.to_string(), images, ..Self::default() }
    }
}

/// A transition without its time, location and workload. This is also a stored format: a new field needs a default.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TransitionDetail {
    /// What happened.
    pub event: TransitionEvent,
    /// The workload's state after it.
    pub state: Option<State>,
    /// A stable code for the cause.
    pub reason: Option<Reason>,
    /// The cause in words. For `started` and `rolledBack`, it is `change` in one line.
    #[serde(default, skip_serializing_if = "is_default")]
    pub message: String,
    /// The wanted version.
    #[serde(rename = "release", skip_serializing_if = "Option::is_none")]
    pub version: Option<VersionInfo>,
    /// Identifies that version's pod template.
    #[schema(value_type = Option<String>)]
    pub template: Option<Digest>,
    /// That version's revision in this location, if it has one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub revision: u64,
    /// The workload's `app.kubernetes.io/part-of`.
    pub system: Option<String>,
    /// The release that the workload's labels and annotations name.
    pub member_of: Option<ReleaseRef>,
    /// For `ready`, `stopped` and `paused`, the time since the rollout started, if that was seen. For `recovered` and
    /// `cameBack`, how long the trouble or the silence lasted.
    pub duration_seconds: Option<u64>,
    /// For `seen`, `started` and `rolledBack`: how the version differs from the one before, if that is known.
    pub change: Option<TemplateChange>,
    /// Only for `scaled`.
    pub scaling: Option<Scaling>,
    /// For `started`: the workload did not exist in this location before.
    #[serde(default, skip_serializing_if = "is_default")]
    pub created: bool,
    /// For `wentSilent`: when the location last proved its data current.
    pub last_proof: Option<Timestamp>,
    /// For `silenced`: when the silence is to end.
    pub until: Option<Timestamp>,
    /// For `silenced`: its comment. A token with limits is not shown it.
    pub comment: Option<String>,
}

/// A change of the wanted count, or several of an autoscaler's in a row.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Scaling {
    /// The count before.
    pub from: u32,
    /// The count after.
    pub to: u32,
    /// An autoscaler did it, or nodes came or went.
    pub automatic: bool,
}

impl TransitionDetail {
    /// A transition of a location itself.
    pub fn of_location(event: TransitionEvent, message: &str) -> Self {
        Self { event, message: message.into(), ..Self::default() }
    }

    /// Whether nothing was known of the workload in this location before.
    pub fn is_first(&self) -> bool {
        self.created || self.event == TransitionEvent::Seen
    }
}

/// One entry of the history.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Transition {
    /// When the aggregator learnt of it. For `wentSilent`, when the last proof grew too old, even if that was noticed later.
    pub time: Timestamp,
    /// Where.
    pub location: LocationName,
    /// The workload's namespace; absent for a transition of the location itself.
    pub namespace: Option<String>,
    /// The workload's name.
    pub workload: Option<String>,
    /// The workload's kind.
    pub workload_kind: Option<Kind>,
    /// What happened.
    #[serde(flatten)]
    pub detail: TransitionDetail,
}

impl Transition {
    /// Its workload, unless it is of the location itself. One that is only expected may have no kind.
    pub fn key(&self) -> Option<WorkloadKey> {
        Some(WorkloadKey::new(
            self.namespace.as_ref()?,
            self.workload.as_ref()?,
            self.workload_kind.clone().unwrap_or_default(),
        ))
    }
}

/// A page of the history.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct History {
    /// Newest first.
    pub items: Vec<Transition>,
    /// The aggregator's time.
    pub time: Timestamp,
    /// Pass this as `after` for earlier ones. Absent on the last page.
    pub next: Option<String>,
    /// If `from` is earlier than the history is kept for: the time before which nothing is known.
    #[serde(rename = "keptSince")]
    pub kept_since: Option<Timestamp>,
    /// Locations whose latest transitions may be missing.
    pub unseen: Vec<Unseen>,
    /// Near names, if nothing is known of the workload asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suggestions: Vec<String>,
}
