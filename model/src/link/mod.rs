//! The protocol between a collector and an aggregator, one JSON object per websocket message.
//!
//! ```text
//! collector                         aggregator
//!   hello            ──────────>
//!                    <──────────    standby, while another instance holds the location
//!                    <──────────    welcome
//!   sync             ──────────>    once the cluster answers, and again if it is replaced
//!                    <──────────    holdings: a digest of each record
//!   reports          ──────────>    the differences, then each change
//!                    <──────────    ack, after the commit
//!                    <──────────    beat, at the pace
//!   heartbeat        ──────────>    behind the reports that it covers
//! ```
//!
//! A message is an object with one field, named for its type. Unknown fields, and so unknown types, are passed over:
//! either side can be upgraded first. [`PROTOCOL`] changes only if that is not enough.

mod heartbeat;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub use self::heartbeat::{Gap, Heartbeat, HeartbeatWriter, ScopeProof, ShortHeartbeat};
use crate::api::ReplicaList;
use crate::digest::Digest;
use crate::names::{LocationName, WorkloadKey, WorkloadRef};
use crate::observation::Observation;
use crate::session::{ChosenReplica, DialBack, SessionSpec};
use crate::text::json_error;
use crate::{Text, is_default};

/// The version of this protocol.
pub const PROTOCOL: u32 = 1;
/// Where a collector connects.
pub const PATH: &str = "/v1/link";
/// The largest message, in either direction.
pub const MAX_MESSAGE_BYTES: usize = 2 << 20;
/// The largest observation of one workload.
pub const MAX_OBSERVATION_BYTES: usize = 256 << 10;
/// The capability of answering [`Question::replicas`].
pub const LISTS_REPLICAS: &str = "replicas";
/// The capability of answering [`Question::confirm`].
pub const CONFIRMS: &str = "confirm";
/// The capability of answering [`Question::pick`] and [`Question::dial_back`], if only to refuse.
pub const SESSIONS: &str = "sessions";
/// The aggregator's capability of reading [`FromCollector::ShortHeartbeat`].
pub const READS_SHORT_HEARTBEATS: &str = "again";
/// Announced if the cluster's owner allows exec and port-forward.
pub const ALLOWS_EXEC: &str = "exec";
/// Announced if the cluster's owner allows logs to be read.
pub const ALLOWS_LOGS: &str = "logs";

/// How long either side waits to hear from the other: two beats, and half of a third.
pub fn link_timeout(pace: Duration) -> Duration {
    pace * 5 / 2
}

/// Declares a message type: an enum, written as an object with one field, that reads other fields as `None`.
macro_rules! messages {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $key:literal: $variant:ident($payload:ty),)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Serialize)]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $key)] $variant($payload),)*
        }

        impl $name {
            /// Reads a message. One of a type that this release does not know is `None`.
            pub fn decode(text: &str) -> Result<Option<Self>, Text> {
                #[derive(Deserialize)]
                #[serde(expecting = "a JSON object")]
                #[allow(non_snake_case)]
                struct Envelope {
                    $(#[serde(rename = $key)] $variant: Option<$payload>,)*
                }
                let envelope: Envelope = serde_json::from_str(text).map_err(|it| $crate::text::json_error(&it))?;
                Ok(None$(.or(envelope.$variant.map(Self::$variant)))*)
            }

            /// Writes a message.
            pub fn encode(&self) -> String {
                serde_json::to_string(self).expect("messages have only string keys")
            }
        }
    };
}
pub(crate) use messages;

messages! {
    /// What a collector sends.
    FromCollector {
        /// The first message.
        "hello": Hello(Hello),
        /// Names the cluster, and asks for the holdings.
        "sync": Sync(ClusterIdentity),
        /// Changes.
        "reports": Reports(Vec<Report>),
        /// Proof that all reported so far was current.
        "heartbeat": Heartbeat(Heartbeat),
        /// The last heartbeat once more, with new times.
        "again": ShortHeartbeat(ShortHeartbeat),
        /// The answer to a request.
        "reply": Reply(Reply),
    }
}

messages! {
    /// What an aggregator sends.
    FromAggregator {
        /// The collector now writes for its location.
        "welcome": Welcome(Welcome),
        /// Why the collector must wait. It is repeated at the pace.
        "standby": Standby(Text),
        /// A page of what the aggregator holds.
        "holdings": StoredDigests(StoredDigests),
        /// How many `reports` messages of this connection have been committed.
        "ack": Ack(u64),
        /// Asks for a heartbeat, by number.
        "beat": Beat(u64),
        /// A question.
        "request": Request(Request),
        /// Why the link is about to close.
        "refusal": Refusal(Refusal),
    }
}

/// Who is calling.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hello {
    /// [`PROTOCOL`].
    pub protocol: u32,
    /// The location that the collector was started for. It must be its token's.
    pub location: LocationName,
    /// Random for each process, which tells a reconnection from a second collector.
    pub instance: Text,
    /// The collector's release.
    #[serde(default)]
    pub version: Text,
    /// The requests that it answers.
    #[serde(default)]
    pub capabilities: Vec<Text>,
    /// It plays a recording.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sample: bool,
}

/// The terms of a link.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Welcome {
    /// [`PROTOCOL`].
    pub protocol: u32,
    /// The time between beats.
    #[serde(rename = "paceMs")]
    pub heartbeat_interval_ms: u64,
    /// Additions to the protocol that the aggregator understands.
    #[serde(default)]
    pub capabilities: Vec<Text>,
}

/// The cluster behind a location.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ClusterIdentity {
    /// The UID of its `kube-system` namespace, where the collector may read that.
    pub uid: Option<Text>,
    /// Its Kubernetes version.
    pub version: Option<Text>,
}

/// A page of the digests that the aggregator holds for a location.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredDigests {
    /// Each workload with the digest of its last report.
    pub records: Vec<(WorkloadKey, Digest)>,
    /// This is the last page.
    pub last: bool,
}

/// The latest on one workload. One of `observation`, `unreadable` and `deleted` is set.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// The workload.
    pub key: WorkloadKey,
    /// The facts, kept as JSON so that a bad one spoils no other, and fields of a newer release are stored too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observation: Option<Box<RawValue>>,
    /// Why there are no facts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unreadable: Option<Text>,
    /// The workload is known to be gone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deleted: bool,
}

impl Report {
    /// Reports facts, or why there are none.
    pub fn new(key: WorkloadKey, seen: Result<&Observation, Text>) -> Self {
        let encoded = seen.and_then(|observation| {
            let json = serde_json::value::to_raw_value(observation).map_err(|error| json_error(&error))?;
            let too_large = Text::new_static("the workload has too many versions or containers to report");
            if json.get().len() > MAX_OBSERVATION_BYTES { Err(too_large) } else { Ok(json) }
        });
        match encoded {
            Ok(json) => Self { key, observation: Some(json), unreadable: None, deleted: false },
            Err(why) => Self { key, observation: None, unreadable: Some(why), deleted: false },
        }
    }

    /// Reports that a workload is gone.
    pub fn deleted(key: WorkloadKey) -> Self {
        Self { key, observation: None, unreadable: None, deleted: true }
    }

    /// What the report says, as written.
    pub fn content(&self) -> &str {
        self.observation.as_deref().map(RawValue::get).or(self.unreadable.as_deref()).unwrap_or_default()
    }

    /// What the two sides compare; nothing for a deletion.
    pub fn digest(&self) -> Option<Digest> {
        (!self.deleted).then(|| Digest::of(self.content().as_bytes()))
    }
}

/// A question for a collector.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    /// Repeated in the reply.
    pub id: u64,
    /// How long the answer is of use.
    pub deadline_ms: u64,
    /// What is asked.
    pub question: Question,
}

/// What is asked. A question from a newer release has no field set.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Question {
    /// All replicas of this workload.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replicas: Option<WorkloadKey>,
    /// Which workload a name means now. The reply follows the reports that bear it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirm: Option<ConfirmRequest>,
    /// Which replica a session would go to. Nothing is started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pick: Option<Box<SessionSpec>>,
    /// Start a session. The reply says only whether the collector got through with the ticket.
    #[serde(rename = "dialBack", default, skip_serializing_if = "Option::is_none")]
    pub dial_back: Option<Box<DialBack>>,
}

/// A question about one name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConfirmRequest {
    /// The name, with its namespace.
    pub workload: WorkloadRef,
    /// Read it from the API server first, and wait until the watch has come as far.
    #[serde(rename = "afresh", default)]
    pub reread: bool,
    /// The digest of `KEY=VALUE`. Only whether the template has that annotation leaves the cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub annotation: Option<Digest>,
}

/// The answer to [`ConfirmRequest`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Confirmation {
    /// Absent if the cluster has no such workload.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workload: Option<ConfirmedWorkload>,
}

/// A workload, as its collector has just reported it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ConfirmedWorkload {
    /// Its UID.
    pub uid: Text,
    /// Its generation.
    pub generation: u64,
    /// Its wanted template.
    pub template: Digest,
    /// How long ago anything but its status was last written, where that is known.
    #[serde(rename = "editedMsAgo", default, skip_serializing_if = "Option::is_none")]
    pub edited_ms_ago: Option<u64>,
    /// Its template has the annotation asked about.
    #[serde(default)]
    pub annotated: bool,
    /// How long the wanted version's newest ready replica has been up, by the cluster's clock. Absent if it has none.
    #[serde(rename = "upMs", default, skip_serializing_if = "Option::is_none")]
    pub up_ms: Option<u64>,
    /// Absent unless it has a schedule that is in force and can be read.
    #[serde(rename = "nextRun", default, skip_serializing_if = "Option::is_none")]
    pub next_run: Option<NextRun>,
}

/// When a cron workload is next due.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct NextRun {
    /// Absent if its schedule names no time that will come.
    #[serde(rename = "inMs", default, skip_serializing_if = "Option::is_none")]
    pub in_ms: Option<u64>,
}

/// A collector's answer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    /// The request's.
    pub id: u64,
    /// The answer to [`Question::replicas`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replicas: Option<ReplicaList>,
    /// The answer to [`Question::confirm`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirmed: Option<Confirmation>,
    /// The answer to [`Question::pick`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub picked: Option<Box<ChosenReplica>>,
    /// Why there is no answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Text>,
    /// For a session: a stable code for that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<Text>,
}

/// Why an aggregator ends a link, or why a session is refused or cut short.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    /// A stable code.
    pub code: Text,
    /// The cause and the likely fix.
    pub message: String,
}

impl Refusal {
    /// Makes one.
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code: Text::new_static(code), message: message.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unknown_fields_and_types_are_passed_over() {
        assert!(matches!(FromAggregator::decode(r#"{"beat":7,"new":[1]}"#), Ok(Some(FromAggregator::Beat(7)))));
        assert!(matches!(FromAggregator::decode(r#"{"tunnel":{"id":1}}"#), Ok(None)));
        let request = FromAggregator::decode(r#"{"request":{"id":1,"deadlineMs":5,"question":{"tunnel":{}}}}"#);
        assert!(matches!(request, Ok(Some(FromAggregator::Request(it))) if it.question.replicas.is_none()));
    }

    #[test]
    fn what_is_not_a_message_is_an_error() {
        for text in ["", "7", "{", r#"{"reports":3}"#] {
            assert!(FromCollector::decode(text).is_err(), "{text}");
        }
    }

    #[test]
    fn an_observation_too_large_to_send_is_reported_as_unreadable() {
        let huge = Observation { uid: "x".repeat(MAX_OBSERVATION_BYTES).into(), ..Observation::default() };
        let report = Report::new(WorkloadKey::default(), Ok(&huge));
        assert_eq!(report.content(), "the workload has too many versions or containers to report");
    }
}
