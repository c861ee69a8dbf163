//! Changes to the whole roster, which no collector has asked for.

use std::sync::Arc;
use std::time::Duration;

use adsum_model::Timestamp;
use tokio::time::{sleep, timeout};

use crate::state::{Change, FreshnessPolicy, Location, SharedView, View};
use crate::tasks::TICK;
use crate::writer::{Isolation, Writer};

/// How late a stream may hear that data has aged, before it is closed instead.
const ANNOUNCEMENT_DEADLINE: Duration = Duration::from_secs(10);
/// Past this many changes, further locations wait for the next tick, so that no commit outlasts its deadline.
const MAX_CHANGES_PER_COMMIT: usize = 20_000;

/// Announces what has aged a stage, and forgets what expired and is not coming back. `why` is the cause, if that is known.
fn age(view: &View, policy: &FreshnessPolicy, why: Option<&str>, now: Timestamp) -> Vec<Change> {
    let mut changes = Vec::new();
    for before in view.locations().filter(|location| location.has_aged(policy, now)) {
        let location = before.aged(policy, now);
        if location.scope_count() < before.scope_count() {
            // An entry that was never covered has just been reported, and its heartbeat is on the way.
            let entries = view.entries(&location.name).filter(|it| before.covers(it.incarnation, &it.key));
            let lost = Vec::from_iter(entries.filter(|it| !location.covers(it.incarnation, &it.key)));
            changes.push(Change::snapshot(before, lost.iter().copied(), now));
            for lost in lost {
                changes.push(Change::RecordDeleted { location: location.name.clone(), key: lost.key.clone() });
            }
            let syncs = view.syncs_in(&location.name).filter(|it| before.covers(it.incarnation, &it.key()));
            changes
                .extend(syncs.filter(|it| !location.covers(it.incarnation, &it.key())).map(|it| Change::deleting(it)));
        }
        changes.extend(Change::replacing(before, location, why, now));
        if changes.len() >= MAX_CHANGES_PER_COMMIT {
            break;
        }
    }
    changes
}

pub(crate) fn after_restart(view: &View, policy: &FreshnessPolicy) -> Vec<Change> {
    let why = Some("the aggregator was not running");
    view.locations().flat_map(|it| Change::replacing(it, it.after_restart(policy), why, policy.started)).collect()
}

/// Takes locations from links that have ended without giving them up, and ends their waits.
pub(crate) fn without_links(view: &View, has_ended: impl Fn(u64) -> bool, why: &str) -> Vec<Change> {
    let release = |before: &Arc<Location>| {
        let mut lost = before.epochs().filter(|epoch| has_ended(*epoch));
        let first = before.without(lost.next()?, why.into(), None);
        Some(Change::Location(lost.fold(first, |location, epoch| location.without(epoch, why.into(), None)).into()))
    };
    view.locations().filter_map(release).collect()
}

/// Reads go by the clock, but a stream hears of ageing only through a numbered change. Every aggregator looks, so
/// that none depends on another for it.
pub(crate) async fn announce_ageing(shared: Arc<SharedView>, writer: Arc<Writer>) {
    let mut has_failed = false;
    loop {
        sleep(TICK).await;
        let now = shared.now();
        let policy = shared.policy.clone();
        if !shared.read().locations_not_fully_live(&policy, now).any(|it| it.has_aged(&policy, now)) {
            has_failed = false;
            continue;
        }
        let why = has_failed.then_some("the aggregator could not write to its store");
        let ageing = writer.commit(Isolation::Exclusive, move |view, now| age(view, &policy, why, now));
        let mut ageing = std::pin::pin!(ageing);
        // The writer reports a failure, and the next tick tries again.
        has_failed = match timeout(ANNOUNCEMENT_DEADLINE, &mut ageing).await {
            Ok(outcome) => outcome.is_err(),
            Err(_) => {
                writer.report_hanging();
                ageing.await.is_err()
            }
        };
    }
}
