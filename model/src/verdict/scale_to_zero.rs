//! Whether a request would wake a workload that rests at zero replicas.
//!
//! When a start fails, the autoscaler goes back to zero, and the pod that said why is deleted.

use super::Memo;
use crate::observation::{Observation, Problem};
use crate::reason::Reason;

/// Why its last start failed, until a replica of the same version serves.
/// `restored` is a cause that Kubernetes has dropped, and `memo` is the same version's.
pub(super) fn failure(observation: &Observation, restored: Option<&Problem>, memo: Option<&Memo>) -> Option<Problem> {
    let wanted = &observation.wanted;
    if !observation.wakes_on_demand() || observation.suspended || wanted.serves() {
        return None;
    }
    let before = memo.filter(|memo| memo.start_failed).and_then(|memo| memo.dropped_cause.as_deref());
    let is_of_a_start = |problem: &&Problem| match &problem.reason {
        _ if !problem.definite || observation.desired == Some(0) => false,
        // The controller takes these back by itself, and another node may do better.
        reason if [Reason::ROUTE_REJECTED, Reason::AWAITING_ADDRESS, Reason::NODE_NOT_READY].contains(reason) => false,
        reason if reason.stops_the_controller() => false,
        // The problem of a pod that has since been deleted is more specific.
        reason if *reason == Reason::DEADLINE_EXCEEDED => before.is_none(),
        reason => wanted.active > 0 || *reason == Reason::PODS_REFUSED,
    };
    restored.or(wanted.problem.as_deref()).filter(is_of_a_start).or(before).cloned()
}

/// Whether its controller has at some time had nothing left to do for this version, its route included.
pub(super) fn was_routed(observation: &Observation, same_version: Option<&Memo>) -> bool {
    let finished =
        observation.controller.observed && observation.pending.is_none() && observation.wanted.problem.is_none();
    observation.on_demand && (finished || same_version.is_some_and(|memo| memo.was_routed || memo.came_up))
}
