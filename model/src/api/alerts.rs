//! Alerts, as the API lists them and as a webhook receives them, and the silences that hold them back.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use strum::IntoStaticStr;
use utoipa::ToSchema;

use crate::labels::Labels;
use crate::names::{Kind, LocationName};
use crate::reason::Reason;
use crate::serde_support::is_default;
use crate::time::Timestamp;

/// What an alert is about. Clients must expect kinds that they do not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum AlertKind {
    /// Many locations went silent together.
    Fleet,
    /// A location's collector is gone.
    Silent,
    /// A location has proved nothing for `--stale-after`.
    Stale,
    /// A location's collector is there, and cannot see all that it watches.
    Blind,
    /// A workload that was up serves nothing.
    Down,
    /// A workload that the fleet file expects is not there.
    Missing,
    /// A workload's rollout, or its latest run, failed.
    Failed,
    /// A workload serves, but a replica or a route has a problem.
    Degraded,
    /// The certificate of a workload's host is about to expire, or cannot be used.
    Certificate,
    /// Two collectors claim a location.
    Conflict,
    /// Somebody is trying the receivers.
    Test,
    /// A kind from a newer release.
    #[serde(other)]
    Other,
}

#[expect(missing_docs, reason = "the names say it")]
impl AlertKind {
    /// Those that the aggregator raises by itself.
    pub const RAISED: [Self; 10] = [
        Self::Fleet,
        Self::Silent,
        Self::Stale,
        Self::Blind,
        Self::Down,
        Self::Missing,
        Self::Failed,
        Self::Degraded,
        Self::Certificate,
        Self::Conflict,
    ];

    /// Those that are about a workload. They are off unless asked for.
    pub const OF_WORKLOADS: [Self; 5] = [Self::Down, Self::Missing, Self::Failed, Self::Degraded, Self::Certificate];

    pub fn as_str(self) -> &'static str {
        self.into()
    }

    pub fn severity(self) -> Severity {
        match self {
            Self::Fleet | Self::Silent | Self::Stale | Self::Blind | Self::Down | Self::Missing => Severity::Critical,
            Self::Failed | Self::Degraded | Self::Certificate | Self::Conflict | Self::Test | Self::Other => {
                Severity::Warning
            }
        }
    }
}

/// How urgent an alert is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// Something cannot be seen, or does not serve.
    Critical,
    /// Anything else.
    Warning,
}

impl Severity {
    /// The word, as in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// Whether an alert is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum AlertStatus {
    /// It is not.
    Firing,
    /// It is.
    Resolved,
}

impl AlertStatus {
    /// The word, as in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// The workload of an alert.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AlertWorkload {
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Its kind. It is empty for a missing workload that is expected without one.
    pub kind: Kind,
    /// The code for the cause.
    pub reason: Reason,
}

/// An alert. This is also the body of a webhook.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Alert {
    /// The same from its firing to its resolution. If the trouble comes back later, that is another alert.
    pub id: String,
    /// Whether it is over.
    pub status: AlertStatus,
    /// What is wrong. A location's alert may turn from `silent` to `blind` and back, but a receiver is always sent the
    /// kind that it fired as.
    pub kind: AlertKind,
    /// How urgent it is.
    pub severity: Severity,
    /// What is wrong and why, or how it ended.
    pub message: String,
    /// Its location, if it is of a kind that has exactly one.
    pub location: Option<LocationName>,
    /// The locations that are affected; once it is resolved, all that were.
    pub locations: Vec<LocationName>,
    /// Labels that all of its locations have. A receiver is always sent those that it fired with.
    pub labels: Labels,
    /// The first 50 of its locations.
    pub details: Vec<AlertDetail>,
    /// Only for the kinds that are about a workload.
    pub workload: Option<AlertWorkload>,
    /// The alerts that it stands for, if it is the summary of a flood. It then has no `workload` and no `location`.
    /// Only receivers are sent summaries.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub summarises: Vec<SummarisedAlert>,
    /// When the trouble began; for a location, its last proof.
    pub since: Timestamp,
    /// When it fired.
    pub fired_at: Timestamp,
    /// When it was resolved.
    pub resolved_at: Option<Timestamp>,
    /// It fired again soon after it was last resolved, so it takes longer to resolve.
    #[serde(default, skip_serializing_if = "is_default")]
    pub flapping: bool,
    /// It still fires, but all is well again, and it resolves if that holds.
    #[serde(default, skip_serializing_if = "is_default")]
    pub recovering: bool,
    /// It is silenced in all of its locations until then.
    pub silenced_until: Option<Timestamp>,
    /// The silence that ends then.
    pub silence: Option<SilenceSummary>,
    /// Where the console shows it.
    pub url: String,
}

/// One of the alerts that a summary stands for.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SummarisedAlert {
    /// The id that it is listed under.
    pub id: String,
    /// What is wrong and why, or how it ended.
    pub message: String,
    /// Only for the kinds that are about a workload.
    pub workload: Option<AlertWorkload>,
}

/// One location's part in an alert.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AlertDetail {
    /// The location.
    pub location: LocationName,
    /// Its labels.
    pub labels: Labels,
    /// What is wrong there, or was.
    pub cause: String,
}

/// Trouble in one location that has not fired.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HeldAlert {
    /// What it would fire as.
    pub kind: AlertKind,
    /// What is wrong and why.
    pub message: String,
    /// The location.
    pub location: LocationName,
    /// Only for the kinds that are about a workload.
    pub workload: Option<AlertWorkload>,
    /// When the trouble began.
    pub since: Timestamp,
    /// When it fires, if nothing changes.
    pub due: Timestamp,
    /// It is silenced until then.
    pub silenced_until: Option<Timestamp>,
    /// The silence that ends then.
    pub silence: Option<SilenceSummary>,
}

/// Where alerts are sent.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Receiver {
    /// Its format and its position among the flags, such as `slack-1`.
    pub name: String,
    /// Its URL's scheme, host and port. The rest may be a secret.
    pub origin: String,
    /// The deliveries that wait for it.
    pub waiting: usize,
    /// Why the last request to it failed; absent if it did not.
    pub error: Option<String>,
}

/// Alerts.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AlertList {
    /// Those that fire, the most urgent first; then any resolved ones, the latest first.
    pub items: Vec<Alert>,
    /// The first 1,000 that wait for their delay, or for a silence to end.
    pub held: Vec<HeldAlert>,
    /// Only for a token with no limits.
    pub receivers: Option<Vec<Receiver>>,
    /// The aggregator's time.
    pub time: Timestamp,
    /// When alerts were last judged; absent before the first time.
    pub judged_at: Option<Timestamp>,
    /// Why the list may be wrong, as when the store takes no writes.
    pub fault: Option<String>,
}

/// What came of trying the receivers.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ReceiverList {
    /// Each one, with an `error` if it did not take the test.
    pub items: Vec<Receiver>,
}

/// A request for a silence. Whatever is given narrows it, and something must be. An unknown field is refused, since a
/// misspelt one would silence more than was meant.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewSilence {
    /// Only this workload's alerts, as `NAMESPACE/NAME`.
    pub workload: Option<String>,
    /// Only these locations.
    #[serde(default)]
    pub locations: Vec<LocationName>,
    /// Only the locations that this label selector picks.
    pub selector: Option<String>,
    /// Only the locations of this environment.
    pub env: Option<String>,
    /// How long it lasts: from one second to 90 days.
    pub for_seconds: u64,
    /// Why.
    #[serde(default)]
    pub comment: String,
}

/// While it lasts, nothing fires for its locations, or for its workload in them.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Silence {
    /// What it is ended by.
    pub id: String,
    /// Its workload, if it is of one.
    pub workload: Option<String>,
    /// The locations that it covers now.
    pub locations: Vec<LocationName>,
    /// Its label selector.
    pub selector: Option<String>,
    /// Its environment.
    pub env: Option<String>,
    /// When it was made.
    pub created: Timestamp,
    /// When it ends.
    pub until: Timestamp,
    /// The name of the token that made it, or else its id.
    pub by: String,
    /// Why.
    pub comment: String,
}

/// A silence, beside something that it covers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SilenceSummary {
    /// When it ends.
    pub until: Timestamp,
    /// The name of the token that made it, or else its id.
    pub by: String,
    /// Why. It is empty for a token with limits, unless the silence is of a workload within them.
    pub comment: String,
}

/// The silences that have not ended.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SilenceList {
    /// The first to end comes first.
    pub items: Vec<Silence>,
    /// The aggregator's time.
    pub time: Timestamp,
}
