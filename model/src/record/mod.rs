//! The record: one workload in one location, as every interface shows it.
//!
//! Its JSON is a superset of Control Plane's `deployment`, so absent values are left out and never null. These
//! types exist only while a record is being written; what is kept is the far smaller [`Judgement`].

mod certificate;
mod judgement;
mod past;
mod render;
mod versions;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

pub use self::certificate::{CertificateState, HostCertificate};
pub use self::judgement::Judgement;
pub use self::past::PastJudgement;
pub use self::render::RecordIdentity;
use crate::freshness::Freshness;
use crate::image_id::ImageId;
use crate::names::{Kind, LocationName, WorkloadKey};
use crate::observation::{Autoscaler, RelatedWorkload, Replica, Restarts, RunStatus, Schedule, Strategy, VersionRole};
use crate::reason::Reason;
use crate::serde_support::is_default;
use crate::time::Timestamp;
use crate::verdict::{Condition, State};

/// One workload in one location.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// Always `deployment`.
    pub kind: String,
    /// The location.
    pub name: LocationName,
    /// The workload's namespace.
    pub namespace: String,
    /// The workload's name.
    pub workload: String,
    /// The workload's kind.
    pub workload_kind: Kind,
    /// The workload's `app.kubernetes.io/part-of`.
    pub system: Option<String>,
    /// The release that it is a member of, as `NAMESPACE/NAME`.
    pub release: Option<String>,
    /// When the location last reported a change.
    pub last_modified: Timestamp,
    /// Only in streams: the record has left the list, and `status.reason` says why.
    #[serde(default, skip_serializing_if = "is_default")]
    pub removed: bool,
    /// `self` and `workload`.
    pub links: Vec<RelatedLink>,
    /// How it is doing.
    pub status: Status,
}

impl Record {
    /// Its workload.
    pub fn key(&self) -> WorkloadKey {
        WorkloadKey::new(&self.namespace, &self.workload, self.workload_kind.clone())
    }
}

/// A related path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RelatedLink {
    /// The relation.
    pub rel: String,
    /// The path.
    pub href: String,
}

/// How a workload is doing in a location.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// One word for it.
    pub state: State,
    /// A stable code for the cause.
    pub reason: Reason,
    /// The cause in words; empty if there is nothing to say.
    pub message: String,
    /// The wanted version is up. It is false while `state` is `unknown`.
    pub ready: bool,
    /// The wanted version is on its way. While `state` is `unknown` this is the last value seen.
    pub deploying: bool,
    /// Ready replicas over all versions.
    pub serving: u32,
    /// How current this is.
    pub freshness: Freshness,
    /// When the location last proved it current.
    pub confirmed_at: Option<Timestamp>,
    /// While the present cannot be seen: the last state that was.
    pub last_known: Option<LastKnown>,
    /// The workload's address in this location.
    pub endpoint: Option<String>,
    /// The workload's address for all locations.
    pub global_endpoint: Option<String>,
    /// One for each of its hosts that is reached over TLS.
    #[serde(default, skip_serializing_if = "is_default")]
    pub certificates: Vec<HostCertificate>,
    /// How a new version replaces the old.
    pub strategy: Option<Strategy>,
    /// No pods were seen, and the counts are the controller's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub counts_only: bool,
    /// Nothing but its pods was read.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pods_only: bool,
    /// The custom resource that it is a part of.
    pub owner: Option<RelatedWorkload>,
    /// Only for a custom resource: the workloads that it has made, which have records of their own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parts: Vec<RelatedWorkload>,
    /// The autoscaler's target, or else the number of replicas wanted. It is absent if that is not known.
    pub desired_scale: Option<u32>,
    /// The autoscaler, if there is one.
    pub autoscaler: Option<Autoscaler>,
    /// The newest revision that the controller has made.
    pub last_processed_version: Option<u64>,
    /// The `workload` number of the wanted version.
    pub expected_deployment_version: Option<u64>,
    /// What Control Plane's clients read.
    pub internal: Internal,
    /// The evidence.
    pub conditions: Vec<Condition>,
    /// The wanted version, then every other that still has a pod, newest first.
    pub versions: Vec<VersionStatus>,
    /// Only for a cron workload: when it runs.
    pub schedule: Option<Schedule>,
    /// Only for a workload that runs to completion: its unfinished runs and its last finished ones, newest first.
    pub job_executions: Option<Vec<JobExecution>>,
}

/// One run of a CronJob, a Job, or a pod that runs to completion.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobExecution {
    /// The name of its Job or pod.
    pub name: String,
    /// The `workload` number of its version; 0 if that version was never seen to be wanted.
    pub workload_version: u64,
    /// What people call its version; empty if that is not known.
    pub label: String,
    /// How far it has got.
    pub status: RunStatus,
    /// When its Job was made.
    pub start_time: Timestamp,
    /// When it ended, well or not.
    pub completion_time: Option<Timestamp>,
    /// It was started by hand.
    pub manual: bool,
    /// Its pods and containers that failed.
    pub failed_attempts: u32,
    /// Its pod; of several, the one that shows the cause.
    pub replica: Option<String>,
    /// That pod has been deleted, and its log with it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replica_gone: bool,
    /// A stable code for what went wrong.
    pub reason: Option<Reason>,
    /// The same in words; empty if nothing did.
    pub message: String,
    /// Its containers, by name.
    pub containers: BTreeMap<String, ContainerStatus>,
}

/// The last state seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LastKnown {
    /// The state.
    pub state: State,
    /// Its message.
    pub message: String,
}

/// What Control Plane's clients read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Internal {
    /// The present cannot be seen.
    pub sync_failed: bool,
}

/// One pod template and its replicas.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct VersionStatus {
    /// The name of its ReplicaSet or revision.
    pub name: String,
    /// Its controller's revision number, which differs between locations.
    pub workload: u64,
    /// Its `app.kubernetes.io/version` label, or else its first image's tag.
    pub label: String,
    /// What to call it, if another version of the record has the same label.
    pub display_name: Option<String>,
    /// Only for the wanted version: the commit that it is labelled with, unless an earlier template left that behind.
    pub commit: Option<String>,
    /// Only for the wanted version: its `kubernetes.io/change-cause`.
    pub change_cause: Option<String>,
    /// Only for the wanted version: how its template differs from the one before, and who changed it, in one line.
    pub changed: Option<String>,
    /// When the controller made it.
    pub created: Option<Timestamp>,
    /// The wanted version: it came up and serves. Another: all that is left of it is ready.
    pub ready: bool,
    /// What is wrong with it.
    pub message: String,
    /// Its part in a canary or blue-green rollout.
    pub role: Option<VersionRole>,
    /// The percentage of requests meant for it, where its controller splits them.
    pub traffic: Option<u8>,
    /// Its zone, if the replicas listed share one.
    pub zone: String,
    /// The wanted version: the replicas wanted, or those that there are if that is not known. Another: the replicas that it has left.
    pub desired_scale: u32,
    /// Its ready replicas.
    pub replicas_ready: u32,
    /// Its pods that were deleted and still run.
    pub terminating: u32,
    /// Its containers, by name.
    pub containers: BTreeMap<String, ContainerStatus>,
    /// At most 20 of its replicas, troubled ones first.
    pub replicas: Vec<Replica>,
}

/// One container, over all replicas of a version.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ContainerStatus {
    /// Its name.
    pub name: String,
    /// Its image, as the template has it.
    pub image: String,
    /// Its image in the pods, if a webhook rewrote it.
    #[serde(rename = "runningImage", skip_serializing_if = "Option::is_none")]
    pub running_image: Option<String>,
    /// What its pods turned out to run. More than one means that its tag has moved.
    #[serde(rename = "imageIds", default, skip_serializing_if = "is_default")]
    pub image_ids: Vec<ImageId>,
    /// It is ready in every replica, and there is one.
    pub ready: bool,
    /// What is wrong with it.
    pub message: String,
    /// A webhook added it; it is no part of the template.
    #[serde(default, skip_serializing_if = "is_default")]
    pub injected: bool,
    /// Its counts and requests.
    pub resources: ContainerResources,
    /// Absent if it never restarted.
    pub restarts: Option<Restarts>,
}

/// A container's counts and requests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ContainerResources {
    /// Replicas that have it, terminating ones aside.
    pub replicas: u32,
    /// Those in which it is ready.
    pub replicas_ready: u32,
    /// Requested CPU per replica, in millicores.
    pub cpu: u32,
    /// Requested memory per replica, in MiB.
    pub memory: u32,
}
