//! One workload's objects in, one observation out.

mod evictions;
mod exposure;
mod replicas;
mod stopping;
mod version;

use adsum_model::{Autoscaler, Observation, Origin, Problem, Reason, Text, Timestamp};

pub(crate) use self::replicas::{WorkloadPod, list_replicas, workload_pods};
use crate::checks::{Answers, CheckRequests};
use crate::context::{ClusterSnapshot, WorkloadContext};
use crate::kinds::{Registry, VersionSet};
use crate::objects::{Body, Object};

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
    object: &Object,
) -> Result<(Observation, FollowUps), Text> {
    let (ctx, mut versions) = kinds.resolve(snapshot, object)?;
    let mut wanted = version::summarise(&ctx, &versions, &versions.wanted);
    let previous: Box<[_]> = versions.previous.iter().map(|it| version::summarise(&ctx, &versions, it)).collect();
    let of_controller = controller_problem(&ctx, &mut versions);
    let of_pods = most_specific(wanted.problem.take(), evictions::recurring(&ctx, &versions));
    wanted.problem = most_specific(of_pods, of_controller)
        .or_else(|| most_specific(evictions::single(&ctx, &versions).map(Box::new), versions.stall(&ctx)))
        .or_else(|| version::awaiting_min_ready(&ctx, &versions, &wanted).map(Box::new));
    let serves = std::iter::once(&wanted).chain(&previous).any(|version| version.ready > 0);
    let endpoint = exposure::find(&ctx, &mut versions, answers, serves);
    let observation = Observation {
        uid: object.meta.uid.clone(),
        generation: ctx.workload.generation,
        template: ctx.template.digest,
        desired: versions.desired,
        excused: versions.excused,
        controller: versions.controller,
        wanted,
        previous,
        hold: versions.hold.map(Box::new),
        pending: versions.pending.map(Box::new),
        strategy: versions.strategy,
        paused: versions.paused,
        suspended: ctx.workload.suspended,
        per_node: versions.per_node,
        on_demand: versions.on_demand,
        autoscaler: autoscaler(&ctx).cloned().map(Box::new),
        endpoint: endpoint.url,
        exposure: endpoint.exposure.map(Box::new),
        cron: versions.cron.map(Box::new),
        counts_only: versions.counts_only,
        notes: versions.notes.into(),
        origin: origin(&ctx),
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
fn origin(ctx: &WorkloadContext<'_>) -> Option<Box<Origin>> {
    let own = ctx.workload.origin.as_deref().cloned().unwrap_or_default();
    let template = ctx.template.metadata.as_ref().map(|metadata| metadata.origin.clone()).unwrap_or_default();
    let commit = template.commit.or(own.commit);
    let change_cause = template.change_cause.or(own.change_cause);
    let change_cause = change_cause.map(|cause| ctx.quote_change_cause(&cause, commit.as_deref()).into());
    let origin = Origin { system: own.system.or(template.system), commit, change_cause };
    (origin != Origin::default()).then(|| origin.into())
}

fn autoscaler<'a>(ctx: &WorkloadContext<'a>) -> Option<&'a Autoscaler> {
    let scalers = ctx.index.referring_to(&ctx.object.object_ref()).filter_map(|object| match &object.body {
        Body::Autoscaler(autoscaler) => Some(autoscaler.as_ref()),
        _ => None,
    });
    scalers.min_by_key(|autoscaler| &autoscaler.name)
}
