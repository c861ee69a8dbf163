//! StatefulSets: the controller names the wanted revision. Its `currentRevision` can lag for good, so it
//! is believed only where it equals that.

use std::time::Duration;

use adsum_model::{Kind, Problem, Reason, Text};
use serde::Deserialize;

use super::definition::{KindDefinition, WorkloadKind};
use super::revisioned::{self, Spec, UpdateStrategy};
use super::version_set::{ControllerCounts, VersionSet};
use crate::context::WorkloadContext;
use crate::diagnosis::is_starting;
use crate::objects::{KindDetails, PODS, RawObject, ReadResult, ReplicaCounts, ResourceSpec, Workload, parse};

/// How long the controller is given to replace an unready pod of another version by itself.
const REPLACEMENT_ALLOWANCE: Duration = Duration::from_secs(30);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: u64,
    update_revision: Option<Text>,
    current_revision: Option<Text>,
    replicas: u32,
    current_replicas: u32,
    updated_replicas: u32,
    ready_replicas: u32,
    available_replicas: Option<u32>,
}

struct StatefulSet {
    desired: u32,
    strategy: UpdateStrategy,
    reported: ControllerCounts,
    /// The controller has finished with every earlier revision.
    caught_up: bool,
}

pub(super) fn definition() -> KindDefinition {
    let spec = ResourceSpec::new("apps/v1", "statefulsets", "StatefulSet").workloads(Kind::STATEFUL_SET, &[&PODS]);
    KindDefinition::new(&spec.build(), read)
}

fn read(json: &str) -> ReadResult<Workload<StatefulSet>> {
    let RawObject { metadata, spec, status } = parse::<RawObject<Spec, Status>>(json)?;
    let observed = status.observed_generation >= metadata.generation;
    let caught_up = status.current_revision == status.update_revision;
    let available = status.available_replicas.unwrap_or(status.ready_replicas);
    let reported = ControllerCounts {
        observed,
        all: ReplicaCounts { active: status.replicas, ready: status.ready_replicas, available },
        // Early releases counted a pod as updated only until the update was complete.
        updated: status.updated_replicas.max(if caught_up { status.current_replicas } else { 0 }),
    };
    let set = StatefulSet { desired: spec.replicas.unwrap_or(1), strategy: spec.update_strategy, reported, caught_up };
    let wanted_hash = status.update_revision.filter(|_| observed);
    let workload = Workload { wanted_hash, ..Workload::new(&metadata, spec.template, spec.min_ready_seconds, set) };
    Ok((metadata, workload))
}

impl KindDetails for StatefulSet {}

impl WorkloadKind for StatefulSet {
    fn versions<'a>(&self, ctx: &WorkloadContext<'a>) -> Result<VersionSet<'a>, Text> {
        let owned = ctx.owned(ctx.object)?;
        let wanted = ctx.workload.wanted_hash.clone().or_else(|| revisioned::hash_of_template(ctx, &owned));
        let versions = revisioned::versions(ctx, owned, wanted.as_ref(), self.reported);
        let mut versions = versions.with_counts(ctx, Some(self.desired), self.reported);
        if let Some(name) = wanted.filter(|_| versions.counts_only) {
            versions.wanted.name = name;
        }
        versions.strategy = Some(self.strategy.reported());
        versions.hold = self.strategy.hold(&versions);
        versions.controller.rolled_out =
            self.reported.observed && self.caught_up && revisioned::was_rolled_out(ctx, &versions);
        versions.problem = versions
            .refused_in_events(ctx, !self.caught_up)
            .or_else(|| abandoned(&versions, ctx).filter(|_| self.strategy.replaces_every_pod()));
        Ok(versions)
    }
}

/// The controller waits for every pod to be ready before it replaces one, even for one that a rollback left behind.
fn abandoned(versions: &VersionSet<'_>, ctx: &WorkloadContext<'_>) -> Option<Problem> {
    let unready = versions.outdated_pods().filter(|(_, pod)| !pod.ready);
    let (pod, status) = unready.min_by_key(|(meta, _)| &meta.name)?;
    let nothing_else =
        versions.stopping().is_none() && versions.held.is_empty() && versions.wanted.active().all(|(_, pod)| pod.ready);
    let allowance = REPLACEMENT_ALLOWANCE + ctx.workload.min_ready;
    // Saved objects lack the time of the last change, and then the pod's own stands in.
    let own_change = status.readiness_changed.max(pod.created).max(versions.wanted.created).unwrap_or_default();
    (nothing_else && versions.controller.observed).then(|| {
        if let Some(node) = status.node.as_ref().filter(|_| ctx.is_on_dead_node(status)) {
            let message = format!("node {node} is not ready, and replica {} on it blocks the update", pod.name);
            return Problem::new(Reason::NODE_NOT_READY, message, ctx.is_node_long_dead(status));
        }
        if is_starting(ctx, pod, status) {
            let message = format!("waiting for old replica {} to be ready, which it must be to be replaced", pod.name);
            return Problem::new(Reason::BLOCKED, message, false);
        }
        let what = "is not ready on an abandoned version, and blocks the update until it is deleted";
        let late = match ctx.workload.last_change {
            Some(_) => versions.is_unchanged_for(ctx, allowance),
            None => ctx.has_passed(own_change + allowance),
        };
        Problem::new(Reason::BLOCKED, format!("replica {} {what}", pod.name), late)
    })
}
