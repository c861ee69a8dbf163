//! Keeps a cause that Kubernetes has stopped telling, for as long as what it explains goes on.

use crate::observation::{Observation, Problem};
use crate::reason::Reason;

/// What keeps a pod from starting any container, and only an Event tells.
const BEFORE_START: [Reason; 4] =
    [Reason::CONFIG_ERROR, Reason::VOLUME_UNAVAILABLE, Reason::SANDBOX_FAILED, Reason::PULLING_IMAGE];

/// The cause to show in place of the wanted version's problem, and to remember.
pub(super) fn of(observation: &Observation, remembered: Option<&Problem>) -> Option<Problem> {
    let Some(problem) = observation.wanted.problem.as_deref() else {
        // StatefulSets and DaemonSets delete a rejected pod, and try again.
        let short = Some(observation.wanted.ready) < observation.required();
        return remembered.filter(|cause| short && cause.reason == Reason::REJECTED_BY_NODE).cloned();
    };
    match remembered.filter(|cause| still_explains(cause, problem, observation)) {
        Some(cause) => Some(Problem { definite: cause.definite || problem.definite, ..cause.clone() }),
        None => may_be_dropped(problem).then(|| problem.clone()),
    }
}

fn may_be_dropped(problem: &Problem) -> bool {
    let of_an_event =
        BEFORE_START.contains(&problem.reason) || [Reason::NOT_READY, Reason::PODS_REFUSED].contains(&problem.reason);
    (of_an_event && !problem.lacks_event)
        || problem.reason.explains_a_pull()
        || problem.reason == Reason::REJECTED_BY_NODE
}

fn still_explains(cause: &Problem, problem: &Problem, observation: &Observation) -> bool {
    if problem.reason == Reason::IMAGE_PULL_BACK_OFF {
        return cause.reason.explains_a_pull() && problem.container == cause.container;
    }
    let Some(name) = &cause.replica else {
        return cause.reason == Reason::PODS_REFUSED
            && problem.reason == Reason::DEADLINE_EXCEEDED
            && problem.lacks_event;
    };
    let stuck = observation.wanted.replicas.to_vec().iter().any(|it| it.name == *name && !it.ready && !it.terminating);
    stuck && had_the_event(cause, problem)
}

/// Whether an earlier cause of a pod's is what its present problem lacks the Event for.
pub(super) fn had_the_event(earlier: &Problem, present: &Problem) -> bool {
    let unstarted = present.container.is_none() && present.reason != Reason::DEADLINE_EXCEEDED;
    let same_fault = (&earlier.reason, &earlier.container) == (&present.reason, &present.container);
    present.lacks_event && !earlier.lacks_event && (same_fault || (unstarted && BEFORE_START.contains(&earlier.reason)))
}
