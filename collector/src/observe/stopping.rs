//! Pods that were deleted and will not go: why, and whether the workload is waiting for them.

use std::time::Duration;

use adsum_model::{Problem, Reason, short_age};

use crate::context::{Author, WorkloadContext};
use crate::kinds::VersionSet;
use crate::objects::{Deletion, EventCause, ObjectMeta, PODS, Pod};

/// How long a pod may overrun its grace period, or its finalizers may take, before that is reported.
const CLEANUP_ALLOWANCE: Duration = Duration::from_secs(30);

struct StuckPod<'a> {
    meta: &'a ObjectMeta,
    deletion: &'a Deletion,
    why: StuckReason,
    explanation: String,
}

/// The most serious first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum StuckReason {
    DeadNode,
    Overdue,
    LongGrace,
}

/// A stuck pod is a problem if the controller makes no new pod until it has gone. Otherwise it is added to the notes.
pub(super) fn stuck_termination(ctx: &WorkloadContext<'_>, versions: &mut VersionSet<'_>) -> Option<Problem> {
    let deleted = versions.pods().chain(versions.held.iter().copied());
    // A DaemonSet names its dead nodes itself, and does not wait for them.
    let deleted = deleted.filter(|(_, pod)| !(versions.per_node && ctx.is_on_dead_node(pod)));
    let stuck = deleted.filter_map(|(meta, pod)| stuck_pod(ctx, meta, pod));
    let StuckPod { meta, deletion, why, explanation } =
        stuck.min_by(|a, b| (&a.why, &a.meta.name).cmp(&(&b.why, &b.meta.name)))?;
    if !versions.awaits_a_deletion() {
        let note = || format!("replica {} has not gone, as {explanation}", meta.name).into();
        versions.notes.extend((why != StuckReason::LongGrace).then(note));
        return None;
    }
    let is_old = versions.previous.iter().flat_map(|version| &version.pods).any(|(other, _)| other.uid == meta.uid);
    let message =
        format!("waiting for {}replica {} to stop, as {explanation}", if is_old { "old " } else { "" }, meta.name);
    // Only its own node can confirm that a pod has stopped, and this one has been gone for minutes before the eviction.
    let (reason, late) = match why {
        StuckReason::DeadNode => (Reason::NODE_NOT_READY, deletion.due + CLEANUP_ALLOWANCE),
        // A pod that is within its grace period is doing what it was told to.
        StuckReason::LongGrace => (Reason::BLOCKED, deletion.due + CLEANUP_ALLOWANCE),
        StuckReason::Overdue => (Reason::BLOCKED, deletion.requested + ctx.deadline),
    };
    Some(Problem { replica: Some(meta.name.clone()), ..Problem::new(reason, message, ctx.has_passed(late)) })
}

fn stuck_pod<'a>(ctx: &WorkloadContext<'_>, meta: &'a ObjectMeta, pod: &'a Pod) -> Option<StuckPod<'a>> {
    let deletion = pod.deletion.as_deref()?;
    let node = pod.node.as_deref().unwrap_or_default();
    let has_stopped = pod.finished || pod.containers.iter().all(|it| !it.is_running());
    let finalizers = deletion.finalizers.as_ref();
    let (why, explanation) = if ctx.is_on_dead_node(pod) && !pod.finished {
        (StuckReason::DeadNode, format!("its node {node} is not ready"))
    } else if !ctx.has_passed(deletion.requested + CLEANUP_ALLOWANCE) {
        return None;
    } else if let Some(finalizers) = finalizers.filter(|_| has_stopped) {
        (StuckReason::Overdue, format!("it has ended, and finalizer {finalizers} keeps it"))
    } else if ctx.has_passed(deletion.due + CLEANUP_ALLOWANCE) {
        let reported = ctx.index.events_for(&PODS, meta).find_map(|event| match &event.cause {
            EventCause::Kill(why) => Some(format!(": {}", ctx.quote(why, Author::Cluster))),
            _ => None,
        });
        let rest = reported.or(finalizers.map(|names| format!(", and it has finalizer {names}"))).unwrap_or_default();
        (StuckReason::Overdue, format!("its grace period is over, and node {node} has not removed it{rest}"))
    } else if deletion.due > deletion.requested + CLEANUP_ALLOWANCE {
        let grace = short_age(deletion.due.since(deletion.requested));
        (StuckReason::LongGrace, format!("its grace period of {grace} lasts until {}", deletion.due.to_seconds()))
    } else {
        return None;
    };
    Some(StuckPod { meta, deletion, why, explanation })
}
