//! Deployments: a version is a ReplicaSet.

use std::sync::LazyLock;
use std::time::Duration;

use adsum_model::{Hold, Kind, Problem, Reason, Strategy, Text, short_age};
use serde::Deserialize;

use super::definition::{KindDefinition, WorkloadKind};
use super::version_set::{ControllerCounts, VersionPods, VersionSet};
use super::{refusals, revisioned};
use crate::context::WorkloadContext;
use crate::objects::{
    Condition, CreateFailure, KindDetails, List, Object, PODS, Quoted, REPLICA_SETS, RawObject, ReadResult,
    ReplicaStatus, Resource, ResourceSpec, Revision, Template, Workload, parse,
};

/// By counts alone, a start from zero looks like an outage. It is taken for a start for this long.
const START_FROM_ZERO: Duration = Duration::from_secs(60);

pub(super) static DEPLOYMENTS: LazyLock<Resource> = LazyLock::new(|| {
    ResourceSpec::new("apps/v1", "deployments", "Deployment")
        .workloads(Kind::DEPLOYMENT, &[&REPLICA_SETS, &PODS])
        .build()
});

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    replicas: Option<u32>,
    paused: bool,
    min_ready_seconds: u32,
    progress_deadline_seconds: Option<u32>,
    strategy: revisioned::UpdateStrategy,
    template: Template,
}

struct Deployment {
    desired: u32,
    paused: bool,
    strategy: Strategy,
    max_unavailable: u32,
    revision: u64,
    reported: ControllerCounts,
    conditions: List<Condition>,
}

pub(super) fn definition() -> KindDefinition {
    KindDefinition::new(&DEPLOYMENTS, read)
}

fn read(json: &str) -> ReadResult<Workload<Deployment>> {
    let RawObject { metadata, spec, mut status } = parse::<RawObject<Spec, ReplicaStatus>>(json)?;
    status.conditions.0.iter_mut().filter(|it| it.subject == "Available").for_each(|it| it.message = Quoted::default());
    status.conditions.0.shrink_to_fit();
    let deployment = Deployment {
        desired: spec.replicas.unwrap_or(1),
        paused: spec.paused,
        strategy: spec.strategy.reported(),
        max_unavailable: spec.strategy.deployment_max_unavailable(spec.replicas.unwrap_or(1)),
        revision: metadata.annotations.revision(),
        reported: ControllerCounts {
            observed: status.observed_generation >= metadata.generation,
            all: status.counts(),
            updated: status.updated_replicas,
        },
        conditions: status.conditions,
    };
    let workload = Workload::new(&metadata, spec.template, spec.min_ready_seconds, deployment);
    let workload =
        Workload { scaled_to_zero: spec.replicas == Some(0), ..workload.with_deadline(spec.progress_deadline_seconds) };
    Ok((metadata, workload))
}

/// The versions of a Deployment that is in another workload's record.
pub(super) fn versions_of<'a>(ctx: &WorkloadContext<'a>, object: &'a Object) -> Result<VersionSet<'a>, Text> {
    ctx.within(WorkloadContext::new(ctx.snapshot, object)?, |own| {
        let details: &dyn std::any::Any = &own.workload.details;
        details.downcast_ref::<Deployment>().ok_or("not a Deployment")?.versions(own)
    })
}

/// The pods of each ReplicaSet.
pub(super) fn pods_by_set<'a>(
    ctx: &WorkloadContext<'a>,
    sets: &[(&'a Object, &'a Revision)],
) -> Result<Vec<VersionPods<'a>>, Text> {
    sets.iter().map(|(object, set)| Ok(VersionPods::of(object, set, ctx.owned(object)?.pods))).collect()
}

/// The Progressing condition outlives the rollout that it is about, so it counts only if it names the wanted set.
fn progress<'a>(conditions: &'a List<Condition>, wanted: &VersionPods<'_>, reason: &str) -> Option<&'a Condition> {
    conditions.find("Progressing").filter(|it| it.reason == reason && named_set(it) == Some(&wanted.name))
}

fn named_set(progressing: &Condition) -> Option<&str> {
    let message = progressing.message.unredacted();
    message.strip_prefix("ReplicaSet \"").or(message.split_once("replica set \"").unzip().1)?.split('"').next()
}

pub(super) fn timed_out(
    conditions: &List<Condition>,
    versions: &VersionSet<'_>,
    deadline: Duration,
) -> Option<Problem> {
    let short = Some(versions.wanted.ready_count()) < versions.desired;
    progress(conditions, &versions.wanted, "ProgressDeadlineExceeded").filter(|_| short)?;
    Some(Problem::new(Reason::DEADLINE_EXCEEDED, format!("no progress for {}", short_age(deadline)), true))
}

/// The controller also calls a rollout at zero replicas complete, so some pod must be too old to be just starting.
pub(super) fn rolled_out(conditions: &List<Condition>, versions: &VersionSet<'_>, ctx: &WorkloadContext<'_>) -> bool {
    progress(conditions, &versions.wanted, "NewReplicaSetAvailable").is_some_and(|complete| {
        let old_enough = complete.last_update_time.max(Some(ctx.now - ctx.workload.deadline));
        // A start from zero passes through being unavailable.
        let served_on = conditions.with_status("Available", "True").filter(|_| versions.wanted.ready_count() > 0);
        let replaced =
            |made| served_on.is_some_and(|it| it.last_transition_time.is_some_and(|since| Some(since) < made));
        if versions.counts_only {
            return versions.wanted.ready_count() > 0;
        }
        versions.wanted.active().any(|(meta, pod)| meta.created <= old_enough || pod.was_ready)
            || replaced(versions.wanted.active().filter_map(|(meta, _)| meta.created).min())
    })
}

impl KindDetails for Deployment {}

impl WorkloadKind for Deployment {
    fn versions<'a>(&self, ctx: &WorkloadContext<'a>) -> Result<VersionSet<'a>, Text> {
        let sets = ctx.owned(ctx.object)?.revisions;
        let wanted = sets.iter().position(|(_, set)| set.template.digest == ctx.template.digest).or_else(|| {
            // Templates can differ in defaults alone, as between releases. The controller says which set it counts.
            let counted = self.reported.observed && self.reported.updated > 0;
            sets.iter()
                .position(|(_, it)| counted && it.number == self.revision && it.template.has_images_of(ctx.template))
        });
        let versions = VersionSet::new(ctx, pods_by_set(ctx, &sets)?, wanted);
        let mut versions = versions.with_counts(ctx, Some(self.desired), self.reported);
        // Without ReplicaSets to go by, the wanted one is that which the controller last spoke of.
        if versions.counts_only && versions.controller.observed && versions.wanted.created.is_none() {
            let named = self.conditions.find("Progressing").and_then(named_set);
            versions.wanted.name = named.map_or(versions.wanted.name.clone(), adsum_model::scrub);
            versions.wanted.revision = self.revision.max(1);
            versions.controller.revision = self.revision.max(1);
        }
        versions.strategy = Some(self.strategy.clone());
        versions.paused = self.paused;
        // The controller does not wait for a pod that has ended.
        versions.replaces_in_place =
            self.strategy.name == "Recreate" && versions.wanted.pods.is_empty() && versions.stopping().is_some();
        if self.paused && ((wanted.is_none() && versions.wanted.is_short_of(1)) || versions.outdated() > 0) {
            versions.hold = Some(Hold { reason: Reason::PAUSED, message: "rollout paused".into() });
        }
        let outage = self.long_unavailable(&versions, ctx);
        // Pausing and resuming overwrite the condition that says so.
        let untold = self.conditions.find("Progressing").is_none_or(|it| it.reason.starts_with("Deployment"));
        versions.controller.rolled_out = outage.is_some()
            || rolled_out(&self.conditions, &versions, ctx)
            || (untold && self.reported.observed && revisioned::was_rolled_out(ctx, &versions));
        let present = versions.outdated().saturating_add(versions.wanted.active_count());
        let spare = present.saturating_sub(self.desired.saturating_sub(self.max_unavailable));
        versions.removable = if self.paused { 0 } else { spare.min(versions.outdated()) };

        let refusal = match wanted {
            Some(position) => refusals::of_replica_set(ctx, sets[position], &versions.wanted),
            None => self.own_refusal(&versions),
        };
        let replacing = versions.wanted.revision > 1
            && progress(&self.conditions, &versions.wanted, "NewReplicaSetAvailable").is_none();
        versions.problem = refusal
            .filter(|_| versions.wanted.is_short_of(self.desired))
            .map(|why| versions.refused(ctx, &why, replacing))
            .or_else(|| self.awaiting_old_pod(&versions, ctx))
            .or_else(|| timed_out(&self.conditions, &versions, ctx.workload.deadline))
            .or(outage);
        Ok(versions)
    }
}

impl Deployment {
    /// The ReplicaSet itself was refused, or it is not among the saved objects and its pods were.
    fn own_refusal(&self, versions: &VersionSet<'_>) -> Option<CreateFailure> {
        let refuses = |it: &&Condition| match it.reason.as_str() {
            "ReplicaSetCreateError" => !self.paused,
            "FailedCreate" => versions.counts_only && self.reported.observed && it.status == "True",
            _ => false,
        };
        self.conditions.iter().find(refuses).map(CreateFailure::of)
    }

    /// The controller never calls this wait late, however long it takes.
    fn awaiting_old_pod(&self, versions: &VersionSet<'_>, ctx: &WorkloadContext<'_>) -> Option<Problem> {
        let recreates = self.strategy.name == "Recreate";
        let replacing = recreates && self.desired > 0 && versions.wanted.pods.is_empty() && versions.hold.is_none();
        versions.stopping().filter(|_| replacing).map(|pod| {
            let late = self.reported.observed && versions.is_unchanged_for(ctx, ctx.workload.deadline);
            Problem::new(Reason::BLOCKED, format!("waiting for old replica {} to stop", pod.name), late)
        })
    }

    /// Once a rollout is complete the controller keeps no deadline, and without pods nothing else would.
    fn long_unavailable(&self, versions: &VersionSet<'_>, ctx: &WorkloadContext<'_>) -> Option<Problem> {
        progress(&self.conditions, &versions.wanted, "NewReplicaSetAvailable")?;
        let since = self.conditions.find("Available").and_then(|it| it.last_transition_time);
        let outage = versions.counts_only && self.desired > 0 && self.reported.all.ready == 0;
        (outage && since.is_none_or(|since| ctx.has_passed(since + START_FROM_ZERO))).then(|| {
            Problem::new(Reason::NO_READY_REPLICAS, "no replica is ready, though the rollout had finished", true)
        })
    }
}
