//! The facts that a collector reports about one workload. They hold no verdict.
//!
//! This is both a wire and a stored format: a new field needs a default, and an old one keeps its meaning.
//!
//! What is behind an [`Arc`] is mostly the same in every location that runs a version, and an aggregator holds it once.
//! So a time, or anything else that differs by location, belongs outside.

mod batch;
mod checks;
mod exposure;
mod operator;
mod replicas;
mod spec;
mod version;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

pub use self::batch::{Batch, DEFAULT_HISTORY_LIMIT, HISTORY_LIMITS, Run, RunStatus, Schedule};
pub use self::checks::{Certificate, CheckOutcome, CheckSubject, HostCheck};
pub use self::exposure::{AddressNeed, Dns, Exposure};
pub use self::operator::{Health, Operator, RelatedWorkload};
pub use self::replicas::{MAX_LISTED_REPLICAS, Replica, Replicas};
pub use self::spec::{HandEdit, Spec, reported_uid};
pub use self::version::{Container, Restarts, Version, VersionRole};
use crate::digest::Digest;
use crate::reason::Reason;
use crate::release::ReleaseMembership;
use crate::serde_support::is_default;
use crate::template::TemplateChange;
use crate::text::Text;
use crate::time::Timestamp;

/// One workload in one location, as its collector sees it.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it")]
pub struct Observation {
    /// Tells a workload from an earlier one of the same name.
    pub uid: Text,
    #[serde(default)]
    pub generation: u64,
    /// Identifies the wanted pod template, within this workload alone.
    pub template: Digest,
    /// The first release's collector sends none.
    pub spec: Option<Arc<Spec>>,
    /// When the latest part of the spec's change was written. The authors who wrote then have no time there.
    pub changed: Option<Timestamp>,
    /// How many replicas are wanted; absent until a controller that decides this has done so.
    pub desired: Option<u32>,
    /// How many of those are for nodes that are not ready, and so are not waited for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub excused: u32,
    #[serde(default)]
    pub controller: Controller,
    /// The newest template, even if it has no replica.
    pub wanted: Version,
    /// Every other version that still has a pod, newest first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub previous: Box<[Version]>,
    /// Set while the rollout waits for a person.
    pub hold: Option<Box<Hold>>,
    /// Set while the controller has steps left that need no person, however many replicas are ready.
    pub pending: Option<Box<Hold>>,
    pub strategy: Option<Arc<Strategy>>,
    /// Rollouts are paused, whether or not one is waiting.
    #[serde(default, skip_serializing_if = "is_default")]
    pub paused: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub suspended: bool,
    /// The number of replicas follows the number of matching nodes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub per_node: bool,
    /// A request starts it from zero replicas.
    #[serde(default, skip_serializing_if = "is_default")]
    pub on_demand: bool,
    pub autoscaler: Option<Arc<Autoscaler>>,
    /// The workload's address in this location.
    pub endpoint: Option<Text>,
    /// How requests reach it; absent if it is known to have no Service or route.
    pub exposure: Option<Arc<Exposure>>,
    #[serde(rename = "cron")]
    pub batch: Option<Box<Batch>>,
    /// Only for a custom resource whose status was read.
    pub operator: Option<Box<Operator>>,
    /// Nothing but its pods was read.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pods_only: bool,
    /// Nothing says how many replicas are wanted, so `desired` is how many there are.
    #[serde(default, skip_serializing_if = "is_default")]
    pub count_unknown: bool,
    /// Its pods were not seen, and the counts are its controller's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub counts_only: bool,
    /// What is worth saying and changes no verdict, such as an annotation that cannot be read.
    #[serde(default, skip_serializing_if = "is_default")]
    pub notes: Box<[Text]>,
    /// What it is labelled as belonging to and coming from.
    pub origin: Option<Arc<Origin>>,
    /// When its release's tool last changed it, by its cluster's clock.
    pub applied: Option<Timestamp>,
}

/// What a workload's labels and annotations say of it and of its wanted version.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Origin {
    /// Its `app.kubernetes.io/part-of`.
    pub system: Option<Text>,
    pub commit: Option<Text>,
    pub change_cause: Option<Text>,
    /// The custom resource that it is a part of.
    pub owner: Option<RelatedWorkload>,
    pub release: Option<Box<ReleaseMembership>>,
    /// A Deployment that has no record because this one holds it, as a Rollout holds its `workloadRef`.
    pub absorbs: Option<Text>,
}

impl Observation {
    /// The wanted version, then the others.
    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        std::iter::once(&self.wanted).chain(&self.previous)
    }

    /// Its spec, if that has the fields of a pod template.
    pub fn template_spec(&self) -> Option<&Spec> {
        self.spec.as_deref().filter(|spec| !spec.fields.0.is_empty())
    }

    /// How the wanted template differs from the one before, as its collector says now.
    pub fn change(&self) -> Option<TemplateChange> {
        let mut change = self.spec.as_ref()?.change.as_deref()?.clone();
        change.authors_mut().for_each(|author| author.time = author.time.or(self.changed));
        Some(change)
    }

    /// Its `app.kubernetes.io/part-of`.
    pub fn system(&self) -> Option<&Text> {
        self.origin.as_ref()?.system.as_ref()
    }

    /// The custom resource that it is a part of.
    pub fn owner(&self) -> Option<&RelatedWorkload> {
        self.origin.as_ref()?.owner.as_ref()
    }

    /// Its place in a release.
    pub fn release(&self) -> Option<&ReleaseMembership> {
        self.origin.as_ref()?.release.as_deref()
    }

    /// The workloads that a custom resource has made.
    pub fn parts(&self) -> &[RelatedWorkload] {
        self.operator.as_ref().map_or(&[], |operator| &operator.parts)
    }

    /// Its runs, if it has some that no schedule starts.
    pub fn unscheduled(&self) -> Option<&Batch> {
        self.batch.as_deref().filter(|batch| batch.schedule.is_none())
    }

    pub(crate) fn commit_and_change_cause(&self) -> [Option<&Text>; 2] {
        self.origin.as_ref().map_or([None; 2], |origin| [origin.commit.as_ref(), origin.change_cause.as_ref()])
    }

    /// Whether a version serves, or is at rest with a share of the traffic and so is woken by a request.
    pub(crate) fn is_served_by(&self, version: &Version) -> bool {
        version.serves() || (self.on_demand && version.active == 0 && version.traffic > Some(0))
    }

    /// Whether its own controller, or an autoscaler, starts it from zero replicas.
    pub(crate) fn wakes_on_demand(&self) -> bool {
        self.on_demand || self.autoscaler.as_ref().is_some_and(|autoscaler| autoscaler.wakes_from_zero)
    }

    /// How many replicas must be up for the wanted version to be so.
    pub fn required(&self) -> Option<u32> {
        self.desired.map(|desired| desired.saturating_sub(self.excused))
    }

    /// Ready replicas over all versions.
    pub fn serving(&self) -> u32 {
        self.versions().fold(0, |sum, version| sum.saturating_add(version.ready))
    }
}

/// The controller's own counts. Kinds reach a collector in any order, so `ready` needs this and the pods to agree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Controller {
    /// It has seen the latest edit.
    pub observed: bool,
    /// Replicas on the wanted version.
    pub updated: u32,
    /// Ready replicas of any version.
    pub ready: u32,
    /// It finished rolling out the wanted version, and the pods bear that out.
    #[serde(skip_serializing_if = "is_default")]
    pub rolled_out: bool,
    /// The newest revision that it has made.
    pub revision: u64,
}

/// How a new version replaces the old.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize, ToSchema)]
pub struct Strategy {
    /// `RollingUpdate`, `Recreate`, `OnDelete`, `Canary`, `BlueGreen` or `TrafficSplit`. Expect others.
    #[serde(rename = "type")]
    #[schema(value_type = String)]
    pub name: Text,
    /// How many of a canary's steps are done.
    pub step: Option<u16>,
    /// How many it has.
    pub steps: Option<u16>,
    /// The percentage of requests meant for the wanted version.
    pub weight: Option<u8>,
}

impl Strategy {
    /// One without steps.
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

/// Something wrong with a version.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Problem {
    pub reason: Reason,
    pub message: Text,
    /// It will not pass by waiting, or its allowance has ended.
    #[serde(default)]
    pub definite: bool,
    pub container: Option<Text>,
    /// The pod that is stuck. It is kept out of the message, so that one cause reads the same in every location.
    pub replica: Option<Text>,
    /// An Event would say more, and there is none. Events expire, so an earlier observation may have had it.
    #[serde(default, rename = "lacksEvent", skip_serializing_if = "is_default")]
    pub lacks_event: bool,
}

impl Problem {
    /// One that is no single container's.
    pub fn new(reason: Reason, message: impl Into<Text>, definite: bool) -> Self {
        Self { reason, message: message.into(), definite, container: None, replica: None, lacks_event: false }
    }
}

/// What a rollout waits for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Hold {
    pub reason: Reason,
    pub message: Text,
}

/// A HorizontalPodAutoscaler, or a ScaledObject of KEDA's.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Autoscaler {
    /// Its name.
    #[schema(value_type = String)]
    pub name: Text,
    /// The fewest replicas that it allows.
    pub min: u32,
    /// The most.
    pub max: u32,
    /// How many it wants now; absent until it has decided.
    pub target: Option<u32>,
    /// It starts the workload from zero on demand.
    #[serde(default, skip_serializing_if = "is_default")]
    pub wakes_from_zero: bool,
    /// Why it cannot scale.
    #[schema(value_type = Option<String>)]
    pub fault: Option<Text>,
}
