//! Pods that were deleted and will not go: why, and whether the workload is waiting for them.

use std::time::Duration;

use adsum_model::Text;
use adsum_model::observation::Problem;
use adsum_model::reason::Reason;
use adsum_model::time::short_age;

use crate::kinds::{Family, Lineup};
use crate::objects::resource::PODS;
use crate::objects::{Cause, Deletion, Meta, Phase, Pod};

/// How long a pod may take over its grace period, or its finalizers over their work, before that is worth a word.
const TIDYING_UP: Duration = Duration::from_secs(30);

struct Stuck<'a> {
    meta: &'a Meta,
    deletion: &'a Deletion,
    why: Why,
    words: String,
}

/// The most serious first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Why {
    DeadNode,
    Overdue,
    LongGrace,
}

/// What the pods that will not go amount to.
pub(super) enum Lingering {
    /// The controller makes no new pod until one of them has gone.
    InTheWay(Problem),
    Aside(Text),
}

pub(super) fn lingering(family: &Family<'_>, lineup: &Lineup<'_>) -> Option<Lingering> {
    let deleted = lineup.cohorts().flat_map(|cohort| &cohort.pods).chain(&lineup.held);
    // A DaemonSet names its dead nodes itself, and does not wait for them.
    let deleted = deleted.filter(|(_, pod)| !(lineup.per_node && family.is_stranded(pod)));
    let stuck = deleted.filter_map(|&(meta, pod)| examine(family, meta, pod));
    let Stuck { meta, deletion, why, words } =
        stuck.min_by(|a, b| (&a.why, &a.meta.name).cmp(&(&b.why, &b.meta.name)))?;
    if !lineup.awaits_a_deletion() {
        return (why != Why::LongGrace)
            .then(|| Lingering::Aside(format!("replica {} has not gone, as {words}", meta.name).into()));
    }
    let is_old = lineup.previous.iter().flat_map(|cohort| &cohort.pods).any(|(other, _)| other.uid == meta.uid);
    let message = format!("waiting for {}replica {} to stop, as {words}", if is_old { "old " } else { "" }, meta.name);
    // Only its own node can confirm that a pod has stopped, and this one has been gone for minutes before the eviction.
    let (reason, late) = match why {
        Why::DeadNode => (Reason::NODE_NOT_READY, deletion.due + TIDYING_UP),
        // A pod that is within its grace period is doing what it was told to.
        Why::LongGrace => (Reason::BLOCKED, deletion.due + TIDYING_UP),
        Why::Overdue => (Reason::BLOCKED, deletion.requested + family.deadline()),
    };
    let problem = Problem::new(reason, message, family.time.ended(late));
    Some(Lingering::InTheWay(Problem { replica: Some(meta.name.clone()), ..problem }))
}

fn examine<'a>(family: &Family<'_>, meta: &'a Meta, pod: &'a Pod) -> Option<Stuck<'a>> {
    let deletion = pod.deletion.as_deref()?;
    let node = pod.node.as_deref().unwrap_or_default();
    let has_stopped = pod.finished || pod.containers.iter().all(|it| !matches!(it.phase, Phase::Running { .. }));
    let finalizers = deletion.finalizers.as_ref();
    let (why, words) = if family.is_stranded(pod) && !pod.finished {
        (Why::DeadNode, format!("its node {node} is not ready"))
    } else if !family.time.ended(deletion.requested + TIDYING_UP) {
        return None;
    } else if let Some(finalizers) = finalizers.filter(|_| has_stopped) {
        (Why::Overdue, format!("it has ended, and finalizer {finalizers} keeps it"))
    } else if family.time.ended(deletion.due + TIDYING_UP) {
        let events = family.index.warnings(&(&PODS, meta.namespace.clone(), meta.name.clone()), &meta.uid);
        let told = events.iter().find_map(|event| match &event.cause {
            Cause::Kill(why) => Some(format!(": {why}")),
            _ => None,
        });
        let rest = told.or(finalizers.map(|names| format!(", and it has finalizer {names}"))).unwrap_or_default();
        (Why::Overdue, format!("its grace period is over, and node {node} has not removed it{rest}"))
    } else if deletion.due > deletion.requested + TIDYING_UP {
        let grace = short_age(deletion.due.since(deletion.requested));
        (Why::LongGrace, format!("its grace period of {grace} lasts until {}", deletion.due.to_seconds()))
    } else {
        return None;
    };
    Some(Stuck { meta, deletion, why, words })
}
