//! Changes to the whole roster, which no collector has asked for.

use adsum_model::time::Timestamp;

use super::{AGGREGATOR_STOPPED, Location, Policy};
use crate::change::Change;
use crate::view::View;

/// Past this many changes, further locations wait for the next round, so that no commit outlasts its deadline.
const MOST_IN_A_ROUND: usize = 20_000;

/// Announces what has aged a stage, and forgets what expired and is not coming back. `why` is the cause, if that is known.
pub(crate) fn age(view: &View, policy: &Policy, why: Option<&str>, now: Timestamp) -> Vec<Change> {
    let mut changes = Vec::new();
    for before in view.locations().filter(|location| location.has_aged(policy, now)) {
        let mut location = Location::clone(before);
        location.coverage.retain(|coverage| !coverage.is_spent());
        if location.coverage.len() < before.coverage.len() {
            let entries = view.entries(&location.name);
            let orphans =
                entries.filter(|it| location.covering(it.incarnation, &it.key.kind, &it.key.namespace).is_none());
            // One that was never covered has just been reported, and its heartbeat is on the way.
            let spent = orphans.filter(|it| before.covering(it.incarnation, &it.key.kind, &it.key.namespace).is_some());
            changes
                .extend(spent.map(|it| Change::RecordDeleted { location: location.name.clone(), key: it.key.clone() }));
        }
        location.announce(policy, now);
        changes.extend(location.replacing(before, why, now));
        if changes.len() >= MOST_IN_A_ROUND {
            break;
        }
    }
    changes
}

/// No link survives a restart. Nor does a proof dated after it, which means that the clock was set back.
pub(crate) fn after_restart(view: &View, policy: &Policy) -> Vec<Change> {
    let restart = |before: &std::sync::Arc<Location>| {
        let mut location = Location { holder: None, rivals: Vec::new(), ..Location::clone(before) };
        location.parting = before.holder.map(|_| AGGREGATOR_STOPPED.into()).or(location.parting);
        for confirmed in location.coverage.iter_mut().filter_map(|coverage| coverage.confirmed.as_mut()) {
            if *confirmed > policy.started {
                *confirmed = policy.started - policy.thresholds.silent_after();
            }
        }
        location.coverage.iter_mut().for_each(|coverage| coverage.announce_anew(policy, policy.started));
        location.replacing(before, Some("the aggregator was not running"), policy.started)
    };
    view.locations().flat_map(restart).collect()
}

/// Takes locations from links that have ended without giving them up, and ends their waits.
pub(crate) fn without_links(view: &View, has_ended: impl Fn(u64) -> bool, why: &str) -> Vec<Change> {
    let release = |before: &std::sync::Arc<Location>| {
        let links = before.holder.into_iter().chain(before.rivals.iter().map(|(epoch, _)| *epoch));
        let mut lost = links.filter(|epoch| has_ended(*epoch));
        let first = before.without(lost.next()?, why.into());
        Some(Change::Location(lost.fold(first, |location, epoch| location.without(epoch, why.into())).into()))
    };
    view.locations().filter_map(release).collect()
}
