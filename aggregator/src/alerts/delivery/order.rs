//! Which deliveries go next. The most urgent go first, but nothing overtakes earlier news of the same trouble.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use adsum_model::api::{Alert, AlertKind, AlertStatus};

use crate::state::alerts::Delivery;

/// A location's alert keeps its place through this many refusals, since any server answers 500 now and then.
const EXCUSED: u32 = 2;

/// The least is the most urgent. A location that cannot be seen hides any number of workloads.
pub(super) fn urgency(alert: &Alert) -> (AlertStatus, u8) {
    let rank = match alert.kind {
        AlertKind::Fleet | AlertKind::Silent | AlertKind::Stale | AlertKind::Blind => 0,
        AlertKind::Down => 1,
        _ => 2,
    };
    (alert.status, rank)
}

/// Whether one resolves what the other says is back. Read in the wrong order, they would say that all is well.
fn is_relapse_of(earlier: &Alert, later: &Alert) -> bool {
    earlier.status == AlertStatus::Resolved
        && earlier.workload == later.workload
        && urgency(earlier).1 == urgency(later).1
        && earlier.locations.iter().any(|it| later.locations.binary_search(it).is_ok())
}

/// At most `limit` that may share a request, from a queue in the order of its numbers. One that was refused goes
/// alone, and after all that were refused less often.
pub(super) fn next<'a>(
    queue: impl Iterator<Item = &'a Arc<Delivery>>,
    refusals: &HashMap<u64, u32>,
    limit: usize,
) -> Vec<Arc<Delivery>> {
    let mut alerts = HashSet::new();
    // A resolution never overtakes its own firing.
    let mut ready: Vec<_> = queue.filter(|it| alerts.insert(it.alert.id.as_str())).collect();
    let refused = |it: &Delivery| refusals.get(&it.number).copied().unwrap_or(0);
    ready.sort_by_cached_key(|it| match urgency(&it.alert) {
        most @ (AlertStatus::Firing, 0) => (refused(it).saturating_sub(EXCUSED), most),
        other => (refused(it), other),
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
