//! One workload's objects in, one observation out.

mod autoscaler;
mod evictions;
mod exposure;
mod parts;
mod replicas;
mod spec;
mod stopping;
mod sync;
mod version;

use std::sync::Arc;

use adsum_model::{Observation, Origin, Problem, Reason, Text, Timestamp};

pub(crate) use self::exposure::other_certificates;
pub(crate) use self::parts::parts_of;
pub(crate) use self::replicas::{WorkloadPod, list_replicas, workload_pods};
pub(crate) use self::sync::observe_sync;
use crate::checks::{Answers, CheckRequests};
use crate::context::{ClusterSnapshot, WorkloadContext};
use crate::kinds::{Registry, Subject, VersionSet};

/// What must happen for an observation to stay true. It is up to the caller to arrange that.
#[derive(Default)]
pub(crate) struct FollowUps {
    /// When an allowance ends, which no watch event will announce.
    pub(crate) observe_again_at: Option<Timestamp>,
    pub(crate) checks: CheckRequests,
}

/// Observes a workload, or says which of its objects cannot be read.
pub(crate) fn observe(
    kinds: &Registry,
    snapshot: &ClusterSnapshot<'_>,
    answers: Answers<'_>,
    subject: &Subject<'_>,
) -> Result<(Observation, FollowUps), Text> {
    observe_within(kinds, snapshot, answers, subject, parts::MAX_DEPTH)
}

/// `depth` is how many levels of a custom resource's parts are still observed with it.
fn observe_within(
    kinds: &Registry,
    snapshot: &ClusterSnapshot<'_>,
    answers: Answers<'_>,
    subject: &Subject<'_>,
    depth: usize,
) -> Result<(Observation, FollowUps), Text> {
    let (mut observation, mut follow_ups) = observe_own(kinds, snapshot, answers, subject)?;
    let mut observed = Vec::new();
    for (key, part) in parts_of(kinds, snapshot, subject).into_iter().filter(|_| depth > 0) {
        parts::require_visible(snapshot, &key, &part)?;
        let (seen, FollowUps { observe_again_at, .. }) = observe_within(kinds, snapshot, answers, &part, depth - 1)?;
        follow_ups.observe_again_at = follow_ups.observe_again_at.into_iter().chain(observe_again_at).min();
        observed.push(((&key).into(), seen));
    }
    parts::add(&mut observation, observed);
    Ok((observation, follow_ups))
}

fn observe_own(
    kinds: &Registry,
    snapshot: &ClusterSnapshot<'_>,
    answers: Answers<'_>,
    subject: &Subject<'_>,
) -> Result<(Observation, FollowUps), Text> {
    let (ctx, mut versions) = kinds.resolve(snapshot, subject)?;
    let mut wanted = version::summarise(&ctx, &versions, &versions.wanted);
    let previous: Box<[_]> = versions.previous.iter().map(|it| version::summarise(&ctx, &versions, it)).collect();
    let of_controller = controller_problem(&ctx, &mut versions);
    let of_pods = most_specific(wanted.problem.take(), evictions::recurring(&ctx, &versions));
    let of_others = previous.iter().filter(|_| versions.previous_must_work).find_map(|version| {
        let problem = version.problem.as_deref().filter(|it| it.definite)?;
        Some(Problem {
            message: format!("in version {}, {}", version.label, problem.message).into(),
            ..problem.clone()
        })
    });
    let of_pods = most_specific(of_pods, of_others);
    wanted.problem = most_specific(of_pods, of_controller)
        .or_else(|| most_specific(evictions::single(&ctx, &versions).map(Box::new), versions.stall(&ctx)))
        .or_else(|| version::awaiting_min_ready(&ctx, &versions, &wanted).map(Box::new));
    let serves = std::iter::once(&wanted).chain(&previous).any(|version| version.ready > 0);
    let endpoint = exposure::find(&ctx, &mut versions, answers, serves);
    let autoscaler = autoscaler::find(&ctx, &mut versions);
    let mut spec = spec::of(&ctx, &versions, &wanted);
    for run in versions.batch.iter_mut().flat_map(|batch| &mut batch.runs) {
        run.template = run.template.map(|template| ctx.reported_digest(template));
        if run.uid == ctx.object.meta.uid {
            run.uid = ctx.reported_uid();
        }
    }
    let observation = Observation {
        uid: ctx.reported_uid(),
        generation: ctx.workload.generation,
        template: ctx.reported_digest(ctx.template.digest),
        changed: spec.change.as_mut().and_then(|change| change.take_time()),
        spec: Some(spec.into()),
        desired: versions.desired,
        excused: versions.excused,
        controller: versions.controller,
        wanted,
        previous,
        hold: versions.hold.map(Box::new),
        pending: versions.pending.map(Box::new),
        strategy: versions.strategy.map(Arc::new),
        paused: versions.paused,
        suspended: ctx.workload.suspended,
        per_node: versions.per_node,
        on_demand: versions.on_demand,
        autoscaler: autoscaler.map(Arc::new),
        endpoint: endpoint.url,
        exposure: endpoint.exposure.map(Arc::new),
        batch: versions.batch.map(Box::new),
        operator: versions.operator.map(Box::new),
        pods_only: versions.pods_only,
        count_unknown: versions.count_unknown,
        counts_only: versions.counts_only,
        notes: versions.notes.into(),
        origin: origin(&ctx, subject),
        applied: ctx.workload.applied,
    };
    Ok((observation, FollowUps { observe_again_at: ctx.next_deadline.get(), checks: endpoint.checks }))
}

/// The controller's problem. A pod that will not go says more than that the controller is waiting, or is late.
fn controller_problem(ctx: &WorkloadContext<'_>, versions: &mut VersionSet<'_>) -> Option<Problem> {
    match (stopping::stuck_termination(ctx, versions), versions.problem.take()) {
        (stuck, None) => stuck,
        (Some(stuck), Some(own)) if [Reason::BLOCKED, Reason::DEADLINE_EXCEEDED].contains(&own.reason) => {
            Some(Problem { definite: stuck.definite || own.definite, ..stuck })
        }
        (_, own) => own,
    }
}

/// A pod's own problem says more than a passed deadline does, so the deadline only makes it definite.
fn most_specific(of_pods: Option<Box<Problem>>, of_controller: Option<Problem>) -> Option<Box<Problem>> {
    match (of_pods, of_controller) {
        (Some(pods), Some(controller)) if !pods.definite && controller.definite => {
            let only_late = controller.reason == Reason::DEADLINE_EXCEEDED;
            Some(Box::new(if only_late { Problem { definite: true, ..*pods } } else { controller }))
        }
        (_, Some(controller)) if controller.reason.stops_the_controller() => Some(controller.into()),
        (pods, controller) => pods.or(controller.map(Box::new)),
    }
}

/// A commit on the template is of that very version, and a system is the workload's as a whole.
fn origin(ctx: &WorkloadContext<'_>, subject: &Subject<'_>) -> Option<Arc<Origin>> {
    let own = ctx.workload.origin.as_deref().cloned().unwrap_or_default();
    let template = ctx.template.metadata.as_ref().map(|metadata| metadata.origin.clone()).unwrap_or_default();
    let commit = template.commit.or(own.commit);
    let change_cause = template.change_cause.or(own.change_cause);
    let change_cause = change_cause.map(|cause| ctx.quote_change_cause(&cause, commit.as_deref()).into());
    let origin = Origin {
        system: own.system.or(template.system),
        commit,
        change_cause,
        owner: parts::owner_of(ctx.index, subject),
        release: ctx.workload.release.clone(),
        absorbs: parts::absorbed_by(subject),
    };
    (origin != Origin::default()).then(|| origin.into())
}
