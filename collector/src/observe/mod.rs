//! One workload's objects in, one observation out.

mod diagnosis;
mod evictions;
mod exits;
mod exposure;
mod images;
mod outlook;
mod redaction;
mod replicas;
pub(crate) mod runs;
mod sidecars;
mod starting;
mod stopping;
mod version;

use adsum_model::Text;
use adsum_model::observation::{Autoscaler, Observation, Origin, Problem};
use adsum_model::reason::Reason;

pub(crate) use self::diagnosis::is_starting;
pub(crate) use self::outlook::Outlook;
use self::redaction::Redaction;
pub(crate) use self::replicas::{Member, members, replicas};
use self::stopping::Lingering;
use crate::kinds::{Family, Lineup};
use crate::objects::{Body, Object};

/// Observes a workload, or says which of its objects cannot be read.
pub(crate) fn observe(outlook: &Outlook<'_>, object: &Object) -> Result<Observation, Text> {
    let family = Family::of(outlook, object)?;
    let mut lineup = family.line_up()?;
    let mut wanted = version::summarise(&family, &lineup, &lineup.wanted);
    let previous: Box<[_]> = lineup.previous.iter().map(|it| version::summarise(&family, &lineup, it)).collect();
    let of_controller = with_lingering_pods(&family, &mut lineup);
    let of_pods = telling(wanted.problem.take(), evictions::recurring(&family, &lineup));
    wanted.problem = telling(of_pods, of_controller)
        .or_else(|| telling(evictions::single(&lineup).map(Box::new), lineup.stall(&family)))
        .or_else(|| version::soaking(&family, &lineup, &wanted).map(Box::new));
    let serves = std::iter::once(&wanted).chain(&previous).any(|version| version.ready > 0);
    let (endpoint, exposure) = exposure::find(&family, &mut lineup, serves);
    let mut observation = Observation {
        uid: object.meta.uid.clone(),
        generation: family.workload.generation,
        template: family.template.digest,
        desired: lineup.desired,
        excused: lineup.excused,
        controller: lineup.controller,
        wanted,
        previous,
        hold: lineup.hold.map(Box::new),
        pending: lineup.pending.map(Box::new),
        strategy: lineup.strategy,
        paused: lineup.paused,
        suspended: family.workload.suspended,
        per_node: lineup.per_node,
        on_demand: lineup.on_demand,
        autoscaler: autoscaler(&family).cloned().map(Box::new),
        endpoint,
        exposure: exposure.map(Box::new),
        cron: lineup.cron.map(Box::new),
        counts_only: lineup.counts_only,
        notes: lineup.notes.into(),
        origin: origin(&family),
    };
    Redaction::new(&family).of_observation(&mut observation);
    Ok(observation)
}

/// The controller's problem. A pod that will not go says more than that the controller is waiting, or is late.
fn with_lingering_pods(family: &Family<'_>, lineup: &mut Lineup<'_>) -> Option<Problem> {
    match (stopping::lingering(family, lineup), lineup.problem.take()) {
        (Some(Lingering::InTheWay(problem)), None) => Some(problem),
        (Some(Lingering::InTheWay(problem)), Some(own))
            if [Reason::BLOCKED, Reason::DEADLINE_EXCEEDED].contains(&own.reason) =>
        {
            Some(Problem { definite: problem.definite || own.definite, ..problem })
        }
        (Some(Lingering::Aside(note)), own) => {
            lineup.notes.push(note);
            own
        }
        (_, own) => own,
    }
}

/// A pod's own problem says more than a passed deadline does, so the deadline only makes it definite.
fn telling(of_pods: Option<Box<Problem>>, of_controller: Option<Problem>) -> Option<Box<Problem>> {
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
fn origin(family: &Family<'_>) -> Option<Box<Origin>> {
    let own = family.workload.origin.as_deref().cloned().unwrap_or_default();
    let template = family.template.marking.as_ref().map(|marking| marking.origin.clone()).unwrap_or_default();
    let origin = Origin {
        system: own.system.or(template.system),
        commit: template.commit.or(own.commit),
        change_cause: template.change_cause.or(own.change_cause),
    };
    (origin != Origin::default()).then(|| origin.into())
}

fn autoscaler<'a>(family: &Family<'a>) -> Option<&'a Autoscaler> {
    let scalers = family.index.referring_to(&family.object.place()).filter_map(|object| match &object.body {
        Body::Scaler(autoscaler) => Some(autoscaler.as_ref()),
        _ => None,
    });
    scalers.min_by_key(|autoscaler| &autoscaler.name)
}
