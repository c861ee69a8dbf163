//! DaemonSets: the controller decides how many replicas are wanted, and does not name the wanted revision.

use std::collections::BTreeSet;

use adsum_model::{Kind, Problem, Reason, Text};
use serde::Deserialize;

use super::definition::{KindDefinition, WorkloadKind};
use super::revisioned::{self, Spec, UpdateStrategy};
use super::version_set::{ControllerCounts, VersionSet};
use crate::context::WorkloadContext;
use crate::objects::{KindDetails, PODS, RawObject, ReadResult, ReplicaCounts, ResourceSpec, Workload, parse};

const MAX_NAMED_NODES: usize = 3;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: u64,
    desired_number_scheduled: u32,
    updated_number_scheduled: u32,
    current_number_scheduled: u32,
    number_misscheduled: u32,
    number_ready: u32,
    number_available: u32,
}

struct DaemonSet {
    observed: bool,
    template_generation: Option<u32>,
    strategy: UpdateStrategy,
    status: Status,
}

pub(super) fn definition() -> KindDefinition {
    let spec = ResourceSpec::new("apps/v1", "daemonsets", "DaemonSet").workloads(Kind::DAEMON_SET, &[&PODS]);
    KindDefinition::new(&spec.build(), read)
}

fn read(json: &str) -> ReadResult<Workload<DaemonSet>> {
    let RawObject { metadata, spec, status } = parse::<RawObject<Spec, Status>>(json)?;
    let set = DaemonSet {
        observed: status.observed_generation >= metadata.generation,
        template_generation: metadata.annotations.template_generation.as_ref().and_then(|number| number.parse().ok()),
        strategy: spec.update_strategy,
        status,
    };
    let workload = Workload::new(&metadata, spec.template, spec.min_ready_seconds, set);
    Ok((metadata, workload))
}

impl KindDetails for DaemonSet {}

impl WorkloadKind for DaemonSet {
    fn versions<'a>(&self, ctx: &WorkloadContext<'a>) -> Result<VersionSet<'a>, Text> {
        let Status { desired_number_scheduled: desired, updated_number_scheduled: updated, .. } = self.status;
        let Status { current_number_scheduled: active, number_ready: ready, number_available: available, .. } =
            self.status;
        let owned = ctx.owned(ctx.object)?;
        let wanted = revisioned::hash_of_template(ctx, &owned).or_else(|| {
            // A pod adopted from an earlier DaemonSet of this name counted its edits from 1 too.
            let mut own = owned.pods.iter().filter(|(meta, _)| meta.created >= ctx.object.meta.created);
            let edit = self.template_generation?;
            own.find(|(_, pod)| pod.template_generation == Some(edit)).map(|(_, pod)| pod.revision_hash.clone())
        });
        // Zero means that no node matches only once the controller has looked.
        let desired = Some(desired).filter(|desired| self.observed || *desired > 0);
        let reported =
            ControllerCounts { observed: self.observed, all: ReplicaCounts { active, ready, available }, updated };
        let mut versions =
            revisioned::versions(ctx, owned, wanted.as_ref(), reported).with_counts(ctx, desired, reported);
        versions.per_node = true;
        versions.strategy = Some(self.strategy.reported());
        versions.hold = self.strategy.hold(&versions);
        versions.controller.rolled_out =
            self.observed && self.strategy.replaces_every_pod() && revisioned::was_rolled_out(ctx, &versions);
        let refusal = versions.refused_in_events(ctx, versions.wanted.revision > 1);
        if refusal.is_some() {
            versions.desired = versions.desired.filter(|desired| *desired > 0);
        }
        let dead_nodes = self.excuse_dead_nodes(ctx, &mut versions);
        versions.problem = refusal.or(dead_nodes);
        versions.notes.extend(self.left_behind(ctx, &versions));
        Ok(versions)
    }
}

impl DaemonSet {
    /// A taint that the DaemonSet does not tolerate keeps new pods off a node, and leaves the old one there for good.
    fn left_behind(&self, ctx: &WorkloadContext<'_>, versions: &VersionSet<'_>) -> Option<Text> {
        let Status { number_misscheduled, updated_number_scheduled, desired_number_scheduled, .. } = self.status;
        let done = self.observed && number_misscheduled > 0 && updated_number_scheduled >= desired_number_scheduled;
        let outdated = versions.outdated_pods().filter(|(_, pod)| done && !ctx.is_on_dead_node(pod));
        let (meta, pod) = outdated.min_by_key(|(meta, _)| &meta.name)?;
        let node = pod.node.as_deref().unwrap_or_default();
        Some(format!("replica {} keeps an earlier version, as no new pod may run on node {node}", meta.name).into())
    }

    /// A dead node says nothing of a version, unless it uses up the pods that the update may take down.
    fn excuse_dead_nodes(&self, ctx: &WorkloadContext<'_>, versions: &mut VersionSet<'_>) -> Option<Problem> {
        let pods = || versions.pods();
        let dead: BTreeSet<&Text> =
            pods().filter(|(_, pod)| ctx.is_on_dead_node(pod)).filter_map(|(_, pod)| pod.node.as_ref()).collect();
        let counted = versions.desired.filter(|_| !dead.is_empty())?;
        let nodes = dead.len() as u32;
        // Unless it tolerates a dead node's taints, the controller counts its pod there as misscheduled, not as wanted.
        let uncounted = nodes.min(self.status.number_misscheduled);
        let desired = counted.saturating_add(uncounted);

        let outdated = versions.outdated_pods().any(|(_, pod)| !ctx.is_on_dead_node(pod));
        let moving = pods().any(|(meta, pod)| !ctx.is_on_dead_node(pod) && !ctx.serves(meta, pod));
        let live = pods().filter(|(_, pod)| !ctx.is_on_dead_node(pod)).count() as u32;
        let spent =
            self.strategy.max_unavailable(counted).is_some_and(|max_unavailable| nodes - uncounted >= max_unavailable);
        let blocked = self.observed && outdated && !moving && spent && live.saturating_add(nodes) >= desired;

        let named: Vec<&str> = dead.iter().take(MAX_NAMED_NODES).map(|name| name.as_str()).collect();
        let subject = match dead.len() {
            1 => format!("node {} is", named.concat()),
            ..=MAX_NAMED_NODES => format!("nodes {} are", named.join(", ")),
            all => format!("nodes {} and {} more are", named.join(", "), all - MAX_NAMED_NODES),
        };
        let effect = if blocked { ", which uses up maxUnavailable and blocks the update" } else { "" };
        let none_left = nodes >= desired;
        versions.desired = Some(desired);
        versions.excused = if none_left { 0 } else { nodes };
        Some(Problem::new(Reason::NODE_NOT_READY, format!("{subject} not ready{effect}"), blocked || none_left))
    }
}
