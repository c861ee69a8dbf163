//! One workload's objects in, one observation out.

mod diagnosis;
mod evictions;
mod exits;
mod exposure;
mod images;
mod redaction;
mod replicas;
pub(crate) mod runs;
mod sidecars;
mod snapshot;
mod starting;
mod stopping;
mod version;

use adsum_model::Text;
use adsum_model::observation::{Autoscaler, Observation, Origin, Problem};
use adsum_model::reason::Reason;

pub(crate) use self::diagnosis::is_starting;
use self::redaction::Redaction;
pub(crate) use self::replicas::{WorkloadPod, members, replicas};
pub(crate) use self::snapshot::ClusterSnapshot;
use self::stopping::StuckTermination;
use crate::kinds::{VersionSet, WorkloadContext};
use crate::objects::{Body, Object};

/// Observes a workload, or says which of its objects cannot be read.
pub(crate) fn observe(snapshot: &ClusterSnapshot<'_>, object: &Object) -> Result<Observation, Text> {
    let ctx = WorkloadContext::of(snapshot, object)?;
    let mut versions = ctx.versions()?;
    let mut wanted = version::summarise(&ctx, &versions, &versions.wanted);
    let previous: Box<[_]> = versions.previous.iter().map(|it| version::summarise(&ctx, &versions, it)).collect();
    let of_controller = controller_problem(&ctx, &mut versions);
    let of_pods = most_specific(wanted.problem.take(), evictions::recurring(&ctx, &versions));
    wanted.problem = most_specific(of_pods, of_controller)
        .or_else(|| most_specific(evictions::single(&versions).map(Box::new), versions.stall(&ctx)))
        .or_else(|| version::awaiting_min_ready(&ctx, &versions, &wanted).map(Box::new));
    let serves = std::iter::once(&wanted).chain(&previous).any(|version| version.ready > 0);
    let (endpoint, exposure) = exposure::find(&ctx, &mut versions, serves);
    let mut observation = Observation {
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
        endpoint,
        exposure: exposure.map(Box::new),
        cron: versions.cron.map(Box::new),
        counts_only: versions.counts_only,
        notes: versions.notes.into(),
        origin: origin(&ctx),
    };
    Redaction::new(&ctx).of_observation(&mut observation);
    Ok(observation)
}

/// The controller's problem. A pod that will not go says more than that the controller is waiting, or is late.
fn controller_problem(ctx: &WorkloadContext<'_>, versions: &mut VersionSet<'_>) -> Option<Problem> {
    match (stopping::stuck_termination(ctx, versions), versions.problem.take()) {
        (Some(StuckTermination::Blocking(problem)), None) => Some(problem),
        (Some(StuckTermination::Blocking(problem)), Some(own))
            if [Reason::BLOCKED, Reason::DEADLINE_EXCEEDED].contains(&own.reason) =>
        {
            Some(Problem { definite: problem.definite || own.definite, ..problem })
        }
        (Some(StuckTermination::Note(note)), own) => {
            versions.notes.push(note);
            own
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
    let origin = Origin {
        system: own.system.or(template.system),
        commit: template.commit.or(own.commit),
        change_cause: template.change_cause.or(own.change_cause),
    };
    (origin != Origin::default()).then(|| origin.into())
}

fn autoscaler<'a>(ctx: &WorkloadContext<'a>) -> Option<&'a Autoscaler> {
    let scalers = ctx.index.referring_to(&ctx.object.object_ref()).filter_map(|object| match &object.body {
        Body::Autoscaler(autoscaler) => Some(autoscaler.as_ref()),
        _ => None,
    });
    scalers.min_by_key(|autoscaler| &autoscaler.name)
}
