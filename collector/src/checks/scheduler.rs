//! Runs one kind of check for all workloads: when, how many at once, and whose observation each answer changes.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::time::Duration;

use adsum_model::WorkloadKey;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use crate::watch::ClusterCache;

/// For each kind of check, so that a slow kind cannot delay another.
const MAX_RUNNING: usize = 16;
/// A check that has passed is repeated after this many heartbeat intervals.
const INTERVALS_BETWEEN_PASSES: u32 = 4;
/// The longest wait before a check that did not pass is repeated.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(5);

/// One kind of evidence that takes IO.
pub(super) trait Check {
    /// What is checked, such as a host name. Workloads with the same target share one check.
    type Target: Clone + Eq + Hash;
    type Answer: Clone + PartialEq;

    /// Checks once, under a deadline of the implementation's own.
    fn run(&self, target: &Self::Target) -> impl Future<Output = (Outcome, Self::Answer)> + Send;
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Passed,
    Failed,
    /// The check could not be made, so an earlier answer stands.
    Inconclusive,
}

struct Entry<Answer> {
    answer: Option<Answer>,
    /// Absent while the check runs.
    due: Option<Instant>,
    /// Runs in a row that did not pass.
    misses: u32,
    workloads: HashSet<WorkloadKey>,
}

struct Targets<C: Check> {
    entries: HashMap<C::Target, Entry<C::Answer>>,
    by_workload: HashMap<WorkloadKey, Vec<C::Target>>,
}

pub(super) struct Scheduler<C: Check> {
    check: C,
    targets: Mutex<Targets<C>>,
    target_added: Notify,
}

impl<C: Check> Scheduler<C> {
    pub(super) fn new(check: C) -> Self {
        let targets = Targets { entries: HashMap::new(), by_workload: HashMap::new() };
        Self { check, targets: Mutex::new(targets), target_added: Notify::new() }
    }

    pub(super) fn answer(&self, target: &C::Target) -> Option<C::Answer> {
        self.targets.lock().entries.get(target)?.answer.clone()
    }

    /// Replaces the targets that are checked for a workload. A target that no workload wants is forgotten.
    pub(super) fn set_targets(&self, key: &WorkloadKey, wanted: Vec<C::Target>) {
        let Targets { entries, by_workload } = &mut *self.targets.lock();
        let before = by_workload.remove(key).unwrap_or_default();
        for target in before.iter().filter(|target| !wanted.contains(target)) {
            if entries.get_mut(target).is_some_and(|it| it.workloads.remove(key) && it.workloads.is_empty()) {
                entries.remove(target);
            }
        }
        for target in wanted.iter().filter(|target| !before.contains(target)) {
            let unchecked = || Entry { answer: None, due: Some(Instant::now()), misses: 0, workloads: HashSet::new() };
            entries.entry(target.clone()).or_insert_with(unchecked).workloads.insert(key.clone());
            self.target_added.notify_one();
        }
        if !wanted.is_empty() {
            by_workload.insert(key.clone(), wanted);
        }
    }

    pub(super) async fn run(&self, cache: &ClusterCache) {
        let mut running = FuturesUnordered::new();
        loop {
            let (due, next) = self.take_due(MAX_RUNNING - running.len());
            running.extend(due.into_iter().map(async |target| (self.check.run(&target).await, target)));
            tokio::select! {
                // Observations are made under the cache's lock, so none can miss an answer that is recorded under it.
                Some(((outcome, answer), target)) = running.next() => cache.update(|state| {
                    state.index.touch_all(self.record(&target, outcome, answer, cache.heartbeat_interval()));
                }),
                () = sleep_until(next.unwrap_or_else(Instant::now)), if next.is_some() => {}
                () = self.target_added.notified() => {}
            }
        }
    }

    /// Takes up to `limit` targets that are due, the unanswered first, and says when to take more.
    fn take_due(&self, limit: usize) -> (Vec<C::Target>, Option<Instant>) {
        let now = Instant::now();
        let entries = &mut self.targets.lock().entries;
        let mut due: Vec<_> = entries.iter_mut().filter(|(_, entry)| entry.due.is_some_and(|due| due <= now)).collect();
        due.sort_by_key(|(_, entry)| (entry.answer.is_some(), entry.due));
        let take = |(target, entry): (&C::Target, &mut Entry<_>)| entry.due.take().map(|_| target.clone());
        let taken: Vec<_> = due.into_iter().take(limit).filter_map(take).collect();
        let next = entries.values().filter_map(|entry| entry.due).min().filter(|_| taken.len() < limit);
        (taken, next)
    }

    /// Stores an answer, and returns the workloads that must be observed again.
    fn record(&self, target: &C::Target, outcome: Outcome, answer: C::Answer, interval: Duration) -> Vec<WorkloadKey> {
        let entries = &mut self.targets.lock().entries;
        let Some(entry) = entries.get_mut(target) else { return Vec::new() };
        entry.misses = if outcome == Outcome::Passed { 0 } else { entry.misses.saturating_add(1) };
        let delay = match entry.misses {
            0 => interval * INTERVALS_BETWEEN_PASSES,
            misses => Duration::from_secs(misses.into()).min(MAX_RETRY_DELAY),
        };
        entry.due = Some(Instant::now() + delay);
        if entry.answer.as_ref().is_some_and(|earlier| *earlier == answer || outcome == Outcome::Inconclusive) {
            return Vec::new();
        }
        entry.answer = Some(answer);
        entry.workloads.iter().cloned().collect()
    }
}
