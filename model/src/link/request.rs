//! An aggregator's questions, and a collector's answers.
//!
//! Each enum is read through a struct of its fields, so that a field from a newer release is passed over.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::api::ReplicaList;
use crate::digest::Digest;
use crate::message::Refusal;
use crate::names::{WorkloadKey, WorkloadRef};
use crate::session::{ChosenReplica, DialBack, SessionSpec};
use crate::text::Text;
use crate::time::Timestamp;

/// Every collector has these. It announces them all the same, since the first release's aggregator asks nothing otherwise.
pub const BASE_CAPABILITIES: [&str; 3] = ["replicas", "confirm", "sessions"];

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

/// What is asked.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", from = "QuestionFields")]
pub enum Question {
    /// All replicas of this workload.
    Replicas(WorkloadKey),
    /// Which workload a name means now. The reply comes after the reports that show it.
    Confirm(ConfirmRequest),
    /// The same for several workloads, and for whatever else their namespaces have.
    ConfirmMembers(Box<MembersRequest>),
    /// Which replica a session would go to. Nothing is started.
    #[serde(rename = "pick")]
    ChooseReplica(Box<SessionSpec>),
    /// Start a session. The reply says only whether the collector got through with the ticket.
    DialBack(Box<DialBack>),
    /// A question from a newer release.
    #[serde(untagged)]
    Unknown {},
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct QuestionFields {
    replicas: Option<WorkloadKey>,
    confirm: Option<ConfirmRequest>,
    confirm_members: Option<Box<MembersRequest>>,
    pick: Option<Box<SessionSpec>>,
    dial_back: Option<Box<DialBack>>,
}

impl From<QuestionFields> for Question {
    fn from(fields: QuestionFields) -> Self {
        (fields.confirm.map(Self::Confirm))
            .or(fields.confirm_members.map(Self::ConfirmMembers))
            .or(fields.dial_back.map(Self::DialBack))
            .or(fields.pick.map(Self::ChooseReplica))
            .or(fields.replicas.map(Self::Replicas))
            .unwrap_or(Self::Unknown {})
    }
}

/// Asks which workload a name means at this moment.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConfirmRequest {
    /// The name, with its namespace.
    pub workload: WorkloadRef,
    /// Read it from the API server first, and wait until the watch has come as far.
    #[serde(rename = "afresh", default)]
    pub reread: bool,
    /// The digest of `KEY=VALUE`. Only whether the template has that annotation leaves the cluster.
    pub annotation: Option<Digest>,
}

/// The answer to [`ConfirmRequest`].
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Confirmation {
    /// Absent if the cluster has no such workload.
    pub workload: Option<ConfirmedWorkload>,
}

/// A workload, as its collector has just reported it.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it")]
pub struct ConfirmedWorkload {
    pub uid: Text,
    pub generation: u64,
    pub template: Digest,
    /// How long ago anything but its status was last written, where that is known.
    pub edited_ms_ago: Option<u64>,
    /// Its template has the annotation asked about.
    #[serde(default)]
    pub annotated: bool,
    /// How long the wanted version's newest ready replica has been up, by the cluster's clock. Absent if it has none.
    pub up_ms: Option<u64>,
    /// Absent unless it has a schedule that is in force and can be read.
    pub next_run: Option<NextRun>,
}

/// Asks how several workloads stand at this moment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct MembersRequest {
    /// Where other workloads of the same release may appear.
    pub namespaces: Vec<Text>,
    /// Each with the digests of the annotations that are asked about.
    pub members: Vec<(WorkloadKey, Vec<Digest>)>,
    /// The objects of GitOps tools that the answer rests on.
    pub syncs: Vec<WorkloadKey>,
    /// Read all that from the API server first, and wait until the watches have come as far.
    #[serde(rename = "afresh")]
    pub reread: bool,
}

/// The answer to [`MembersRequest`]. It comes after the reports of every change in those namespaces.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConfirmedMembers {
    /// Those that the cluster has, and that can be read.
    pub members: Vec<(WorkloadKey, ConfirmedMember)>,
    /// The cluster's time.
    pub time: Timestamp,
}

/// One of several workloads, as its collector has just reported it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub struct ConfirmedMember {
    pub workload: ConfirmedWorkload,
    /// Of the annotations that were asked about, those that its template has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub annotations: Vec<Digest>,
}

/// When a cron workload is next due.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct NextRun {
    /// Absent if its schedule names no time that will come.
    #[serde(rename = "inMs", skip_serializing_if = "Option::is_none")]
    pub in_ms: Option<u64>,
}

/// A collector's answer to one request.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "ReplyFields")]
#[expect(missing_docs, reason = "the names say it")]
pub struct Reply {
    pub id: u64,
    #[serde(flatten)]
    pub body: ReplyBody,
}

/// What a reply says.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it")]
pub enum ReplyBody {
    Replicas(ReplicaList),
    Confirmed(Confirmation),
    ConfirmedMembers(ConfirmedMembers),
    #[serde(rename = "picked")]
    Chosen(Box<ChosenReplica>),
    #[serde(untagged)]
    Failed {
        error: Text,
        /// For a session: a stable code for that.
        code: Option<Text>,
    },
    /// The answer to [`Question::DialBack`], which has nothing more to say.
    #[serde(untagged)]
    Done {},
}

impl ReplyBody {
    /// A failure without a code.
    pub fn failed(error: impl Into<Text>) -> Self {
        Self::Failed { error: error.into(), code: None }
    }
}

impl From<Refusal> for ReplyBody {
    fn from(refusal: Refusal) -> Self {
        Self::Failed { error: refusal.message.into(), code: Some(refusal.code) }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReplyFields {
    id: u64,
    replicas: Option<ReplicaList>,
    confirmed: Option<Confirmation>,
    confirmed_members: Option<ConfirmedMembers>,
    picked: Option<Box<ChosenReplica>>,
    error: Option<Text>,
    code: Option<Text>,
}

impl From<ReplyFields> for Reply {
    fn from(fields: ReplyFields) -> Self {
        let body = (fields.error.map(|error| ReplyBody::Failed { error, code: fields.code }))
            .or(fields.replicas.map(ReplyBody::Replicas))
            .or(fields.confirmed.map(ReplyBody::Confirmed))
            .or(fields.confirmed_members.map(ReplyBody::ConfirmedMembers))
            .or(fields.picked.map(ReplyBody::Chosen));
        Self { id: fields.id, body: body.unwrap_or(ReplyBody::Done {}) }
    }
}
