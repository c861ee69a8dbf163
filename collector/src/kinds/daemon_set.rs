//! DaemonSets: the controller decides how many replicas are wanted, and does not name the wanted revision.

use std::collections::BTreeSet;

use adsum_model::Text;
use adsum_model::observation::Problem;
use adsum_model::reason::Reason;
use serde::Deserialize;

use super::lineup::Tally;
use super::revisioned::{self, Strategy};
use super::{Cohort, Family, Lineup, Workload, WorkloadKind};
use crate::objects::resource::PODS;
use crate::objects::{Api, Body, Counts, Parts, Read, Resource, Template, parse};

static DAEMON_SETS: Api = Api::new("apps/v1", "daemonsets", "DaemonSet", read).workloads("DaemonSet", &[&PODS]);
pub(super) static RESOURCES: [Resource; 1] = [&DAEMON_SETS];

const MAX_NAMED_NODES: usize = 3;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    min_ready_seconds: u32,
    update_strategy: Strategy,
    template: Template,
}

#[derive(Debug, Default, Deserialize)]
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

#[derive(Debug)]
struct DaemonSet {
    observed: bool,
    template_generation: Option<u32>,
    strategy: Strategy,
    status: Status,
}

fn read(json: &str) -> Read {
    let Parts { metadata, spec, status } = parse::<Parts<Spec, Status>>(json)?;
    let set = DaemonSet {
        observed: status.observed_generation >= metadata.generation,
        template_generation: metadata.annotations.template_generation.as_ref().and_then(|number| number.parse().ok()),
        strategy: spec.update_strategy,
        status,
    };
    let workload = Workload::new(&metadata, spec.template, spec.min_ready_seconds, set);
    Ok((metadata, Body::Workload(workload.into())))
}

impl WorkloadKind for DaemonSet {
    fn line_up<'a>(&self, family: &Family<'a>) -> Result<Lineup<'a>, Text> {
        let Status { desired_number_scheduled: desired, updated_number_scheduled: updated, .. } = self.status;
        let Status { current_number_scheduled: active, number_ready: ready, number_available: available, .. } =
            self.status;
        let owned = family.owned(family.object)?;
        let wanted = revisioned::hash_of_template(family, &owned).or_else(|| {
            // A pod adopted from an earlier DaemonSet of this name counted its edits from 1 too.
            let mut own = owned.pods.iter().filter(|(meta, _)| meta.created >= family.object.meta.created);
            let edit = self.template_generation?;
            own.find(|(_, pod)| pod.template_generation == Some(edit)).map(|(_, pod)| pod.revision_hash.clone())
        });
        // Zero means that no node matches only once the controller has looked.
        let desired = Some(desired).filter(|desired| self.observed || *desired > 0);
        let tally = Tally { observed: self.observed, all: Counts { active, ready, available }, updated };
        let mut lineup = revisioned::line_up(family, owned, wanted.as_ref(), tally).counted(family, desired, tally);
        lineup.per_node = true;
        lineup.strategy = Some(self.strategy.shown());
        lineup.hold = self.strategy.hold(&lineup);
        lineup.controller.rolled_out =
            self.observed && self.strategy.replaces_every_pod() && revisioned::had_settled(family, &lineup);
        let refusal = lineup.refused_in_events(family, lineup.wanted.revision > 1);
        if refusal.is_some() {
            lineup.desired = lineup.desired.filter(|desired| *desired > 0);
        }
        let dead_nodes = self.excuse_dead_nodes(family, &mut lineup);
        lineup.problem = refusal.or(dead_nodes);
        lineup.notes.extend(self.left_behind(family, &lineup));
        Ok(lineup)
    }
}

impl DaemonSet {
    /// A taint that the DaemonSet does not tolerate keeps new pods off a node, and leaves the old one there for good.
    fn left_behind(&self, family: &Family<'_>, lineup: &Lineup<'_>) -> Option<Text> {
        let Status { number_misscheduled, updated_number_scheduled, desired_number_scheduled, .. } = self.status;
        let done = self.observed && number_misscheduled > 0 && updated_number_scheduled >= desired_number_scheduled;
        let outdated =
            lineup.previous.iter().flat_map(Cohort::active).filter(|(_, pod)| done && !family.is_stranded(pod));
        let (meta, pod) = outdated.min_by_key(|(meta, _)| &meta.name)?;
        let node = pod.node.as_deref().unwrap_or_default();
        Some(format!("replica {} keeps an earlier version, as no new pod may run on node {node}", meta.name).into())
    }

    /// A dead node says nothing of a version, unless it uses up the pods that the update may take down.
    fn excuse_dead_nodes(&self, family: &Family<'_>, lineup: &mut Lineup<'_>) -> Option<Problem> {
        let pods = || lineup.cohorts().flat_map(|cohort| cohort.pods.iter().copied());
        let dead: BTreeSet<&Text> =
            pods().filter(|(_, pod)| family.is_stranded(pod)).filter_map(|(_, pod)| pod.node.as_ref()).collect();
        let (counted, nodes) = (lineup.desired.filter(|_| !dead.is_empty())?, dead.len() as u32);
        // Unless it tolerates a dead node's taints, the controller counts its pod there as misscheduled, not as wanted.
        let uncounted = nodes.min(self.status.number_misscheduled);
        let desired = counted.saturating_add(uncounted);

        let outdated = lineup.previous.iter().flat_map(Cohort::active).any(|(_, pod)| !family.is_stranded(pod));
        let moving = pods().any(|(meta, pod)| !family.is_stranded(pod) && !family.serves(meta, pod));
        let live = pods().filter(|(_, pod)| !family.is_stranded(pod)).count() as u32;
        let spent = self.strategy.budget(counted).is_some_and(|budget| nodes - uncounted >= budget);
        let blocked = self.observed && outdated && !moving && spent && live.saturating_add(nodes) >= desired;

        let named: Vec<&str> = dead.iter().take(MAX_NAMED_NODES).map(|name| name.as_str()).collect();
        let subject = match dead.len() {
            1 => format!("node {} is", named.concat()),
            ..=MAX_NAMED_NODES => format!("nodes {} are", named.join(", ")),
            all => format!("nodes {} and {} more are", named.join(", "), all - MAX_NAMED_NODES),
        };
        let effect = if blocked { ", which uses up maxUnavailable and blocks the update" } else { "" };
        let none_left = nodes >= desired;
        (lineup.desired, lineup.excused) = (Some(desired), if none_left { 0 } else { nodes });
        Some(Problem::new(Reason::NODE_NOT_READY, format!("{subject} not ready{effect}"), blocked || none_left))
    }
}
