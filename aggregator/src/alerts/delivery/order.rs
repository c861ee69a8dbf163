//! Which deliveries are sent next. The most urgent go first, but none overtakes an earlier one about the same problem.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use adsum_model::api::{Alert, AlertKind, AlertStatus};

use crate::state::alerts::{Delivery, Queue};

/// A location's alert keeps its priority through this many refusals, since any server answers 500 now and then.
const TOLERATED_REFUSALS: u32 = 2;

/// How often each delivery was refused, by its number.
pub(super) type Refusals = HashMap<u64, u32>;

/// The most urgent first. A location that cannot be seen hides any number of workloads.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Priority {
    UnseenLocation,
    WorkloadDown,
    Other,
}

pub(super) fn priority(alert: &Alert) -> Priority {
    match alert.kind {
        AlertKind::Fleet | AlertKind::Silent | AlertKind::Stale | AlertKind::Blind => Priority::UnseenLocation,
        AlertKind::Down | AlertKind::Missing => Priority::WorkloadDown,
        AlertKind::Failed
        | AlertKind::Degraded
        | AlertKind::Certificate
        | AlertKind::Conflict
        | AlertKind::Test
        | AlertKind::Other => Priority::Other,
    }
}

/// Whether `earlier` resolves the problem that `later` fires again. In the wrong order, they would say that all is well.
fn is_relapse_of(earlier: &Alert, later: &Alert) -> bool {
    earlier.status == AlertStatus::Resolved
        && earlier.workload == later.workload
        && priority(earlier) == priority(later)
        && earlier.locations.iter().any(|it| later.locations.binary_search(it).is_ok())
}

/// At most `limit` deliveries for one request. A refused one is sent alone, and after all that were refused less often.
pub(super) fn next(queue: Queue<'_>, refusals: &Refusals, limit: usize) -> Vec<Arc<Delivery>> {
    let mut alerts = HashSet::new();
    // A resolution never overtakes its own firing.
    let mut ready: Vec<_> = queue.filter(|it| alerts.insert(it.alert.id.as_str())).collect();
    let refused = |it: &Delivery| refusals.get(&it.number).copied().unwrap_or(0);
    ready.sort_by_cached_key(|it| {
        let urgency = (it.alert.status, priority(&it.alert));
        let tolerated = if urgency == (AlertStatus::Firing, Priority::UnseenLocation) { TOLERATED_REFUSALS } else { 0 };
        (refused(it).saturating_sub(tolerated), urgency)
    });
    let Some(&first) = ready.first() else { return Vec::new() };
    if refused(first) > 0 {
        return vec![first.clone()];
    }
    ready.retain(|it| refused(it) == 0);
    if limit == 1 && first.alert.status == AlertStatus::Firing {
        let earlier = ready.iter().find(|it| it.number < first.number && is_relapse_of(&it.alert, &first.alert));
        return vec![Arc::clone(earlier.unwrap_or(&first))];
    }
    ready.into_iter().take(limit).cloned().collect()
}
