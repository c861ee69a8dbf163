//! The workloads that a custom resource has made. Each has its own record, and counts towards the resource's too.

use std::collections::BTreeSet;

use adsum_model::{
    Autoscaler, Container, Health, Observation, Problem, Reason, RelatedWorkload, Text, Version, WorkloadKey,
};

use crate::context::ClusterSnapshot;
use crate::index::Index;
use crate::kinds::{Registry, Subject, failure_of};
use crate::objects::Object;

/// One operator may leave its work to another. The limit also stops owner references that form a cycle.
pub(super) const MAX_DEPTH: usize = 2;
/// The parts that a record names. All of them count.
const MAX_NAMED_PARTS: usize = 50;

fn main_object<'a>(subject: &Subject<'a>) -> &'a Object {
    match subject {
        Subject::Workload(object) => object,
        Subject::Group(group) => group.newest(),
    }
}

pub(crate) fn parts_of<'a>(
    kinds: &Registry,
    snapshot: &ClusterSnapshot<'a>,
    subject: &Subject<'_>,
) -> Vec<(WorkloadKey, Subject<'a>)> {
    let Subject::Group(group) = subject else { return Vec::new() };
    let Some(resource) = group.resource() else { return Vec::new() };
    let index = snapshot.index;
    let mut keys = BTreeSet::from_iter(index.referring_to(&resource.object_ref()).filter_map(|it| index.key_of(it)));
    keys.retain(|key| Some(key) != index.key_of(resource).as_ref());
    keys.into_iter().filter_map(|key| kinds.recorded(snapshot, &key).map(|part| (key, part))).collect()
}

/// The custom resource that is seen to claim a workload, or else the one that its owner reference names.
pub(super) fn owner_of(index: &Index, subject: &Subject<'_>) -> Option<RelatedWorkload> {
    let object = main_object(subject);
    let claimants = object.meta.refers_to.iter().filter_map(|it| index.at(it)).filter(|it| it.as_custom().is_some());
    let claimant = claimants.filter_map(|it| index.key_of(it)).find(|key| Some(key) != index.key_of(object).as_ref());
    claimant.as_ref().map(RelatedWorkload::from).or_else(|| object.meta.part_of.as_deref().cloned())
}

/// The Deployment that a Rollout or a Canary names, and holds in its own record.
pub(super) fn absorbed_by(subject: &Subject<'_>) -> Option<Text> {
    main_object(subject).meta.refers_to.iter().find(|it| it.resource.is_workloads()).map(|it| it.name.clone())
}

/// A part's last known state must not keep its owner green.
pub(super) fn require_visible(
    snapshot: &ClusterSnapshot<'_>,
    key: &WorkloadKey,
    part: &Subject<'_>,
) -> Result<(), Text> {
    let is_seen = snapshot.is_saved() || snapshot.sees(&main_object(part).resource, &key.namespace);
    is_seen.then_some(()).ok_or_else(|| format!("its part {} cannot be seen", RelatedWorkload::from(key)).into())
}

fn problem_of(part: &Observation, counts_ended_runs: bool) -> Option<Problem> {
    if let Some(batch) = &part.batch {
        return batch.open_failure().filter(|run| counts_ended_runs || !run.status.is_finished()).map(failure_of);
    }
    let own = part.wanted.problem.as_deref().cloned();
    let has_failed = |health| match health {
        Health::NotReady => part.wanted.available >= part.required().unwrap_or(0),
        health => matches!(health, Health::Degraded | Health::Failed | Health::Down),
    };
    let operator = part.operator.as_ref().filter(|it| has_failed(it.health));
    let of_operator = operator.map(|it| Problem::new(Reason::OPERATOR_FAILURE, it.message.clone(), true));
    own.into_iter().chain(of_operator).min_by_key(|problem| !problem.definite)
}

/// Adds the parts' counts and their worst problem. Their replicas are named in their own records alone.
pub(super) fn add(whole: &mut Observation, parts: Vec<(RelatedWorkload, Observation)>) {
    let Some(operator) = &mut whole.operator else { return };
    operator.parts = parts.iter().take(MAX_NAMED_PARTS).map(|(name, _)| name.clone()).collect();
    for (_, part) in parts.iter().filter(|(_, part)| part.batch.is_none()) {
        add_counts(whole, part);
    }
    let mut scalers = parts.iter().filter_map(|(_, part)| part.autoscaler.as_ref());
    if let Some(failing) = scalers.find(|it| it.fault.is_some()) {
        whole.autoscaler = Some(
            Autoscaler { name: failing.name.clone(), fault: failing.fault.clone(), ..Autoscaler::default() }.into(),
        );
    }
    // A Job that has failed beside replicas that work, such as a backup, is a fault of that Job's alone.
    let has_only_runs = whole.desired.is_none();
    let problems = parts.iter().filter_map(|(name, part)| {
        let problem = problem_of(part, has_only_runs)?;
        Some(Problem { message: format!("{name}: {}", problem.message).into(), container: None, ..problem })
    });
    let own = whole.wanted.problem.take().map(|problem| *problem);
    whole.wanted.problem = own.into_iter().chain(problems).min_by_key(|problem| !problem.definite).map(Box::new);
}

fn add_counts(whole: &mut Observation, part: &Observation) {
    let Observation { wanted, controller, .. } = whole;
    let Some(required) = part.required().or(Some(part.wanted.active).filter(|active| *active > 0)) else { return };
    whole.desired = Some(whole.desired.unwrap_or(0).saturating_add(required));
    whole.count_unknown |= part.count_unknown;
    // One part's spare replicas make up for none that another lacks.
    for (sum, count) in [
        (&mut wanted.active, part.wanted.active),
        (&mut wanted.ready, part.wanted.ready),
        (&mut wanted.available, part.wanted.available),
        (&mut wanted.looping, part.wanted.looping),
        (&mut controller.updated, part.controller.updated),
        (&mut controller.ready, part.controller.ready),
    ] {
        *sum = sum.saturating_add(count.min(required));
    }
    // Until its operator has picked up an edit, the parts have the images of the version before.
    let has_wanted_images = controller.observed;
    controller.observed &= part.controller.observed;
    controller.rolled_out &= part.controller.rolled_out || part.wanted.available >= required;
    if wanted.label.is_empty() {
        wanted.label = part.wanted.label.clone();
    }
    let is_new = |it: &&Container| has_wanted_images && wanted.containers.iter().all(|known| known.name != it.name);
    wanted.containers = wanted.containers.iter().chain(part.wanted.containers.iter().filter(is_new)).cloned().collect();
    let previous = part.previous.iter().map(|it| Version { replicas: Default::default(), ..it.clone() });
    whole.previous = std::mem::take(&mut whole.previous).into_iter().chain(previous).collect();
}
