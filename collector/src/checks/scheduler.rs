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

use super::queue::{Priority, Queue, Ticket};
use super::results::Results;
use crate::watch::ClusterCache;

/// For each kind of check, so that a slow kind cannot delay another.
const MAX_RUNNING: usize = 32;

/// One kind of evidence that takes IO.
pub(super) trait Check {
    /// What is checked, such as a host name. Workloads with the same target share one check.
    type Target: Clone + Eq + Hash;
    type Answer: Clone + PartialEq;
    const POLICY: Policy;

    /// Checks once, under a deadline of the implementation's own.
    fn run(&self, target: &Self::Target, cache: &ClusterCache) -> impl Future<Output = (Outcome, Self::Answer)> + Send;

    /// The answer for a failure that comes and goes, if this kind of check tells that from one that lasts.
    fn intermittent(_failure: &Self::Answer) -> Option<Self::Answer> {
        None
    }
}

pub(super) struct Policy {
    /// How many runs in a row it takes to begin to pass, or to stop.
    pub(super) confirmations: u32,
    /// How many passes in a row show that it does not fail now and then.
    pub(super) steady_after: u32,
    /// How many heartbeat intervals lie between the runs of a check that does not fail.
    pub(super) intervals: u32,
    /// The wait between the runs of one that has long failed.
    pub(super) retry_delay: Duration,
    /// The least time between the starts of two repeated runs. It bounds the cost, however many targets there are.
    pub(super) spacing: Duration,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Passed,
    Failed,
    /// No single run has this outcome: some pass, and some fail.
    Intermittent,
    /// There is no result, and the answer says why.
    Unreached,
    /// The same, where nothing was tried, so that nothing needs confirming.
    Refused,
    /// There is no result, so an earlier answer stands. It is repeated like a failure.
    Inconclusive,
}

struct Entry<C: Check> {
    results: Results<C>,
    /// Absent while the check runs.
    ticket: Option<Ticket>,
    workloads: HashSet<WorkloadKey>,
}

struct Targets<C: Check> {
    entries: HashMap<C::Target, Entry<C>>,
    by_workload: HashMap<WorkloadKey, Vec<C::Target>>,
    queue: Queue<C::Target>,
}

pub(super) struct Scheduler<C: Check> {
    check: C,
    targets: Mutex<Targets<C>>,
    target_added: Notify,
}

impl<C: Check> Scheduler<C> {
    pub(super) fn new(check: C) -> Self {
        let queue = Queue::new(C::POLICY.spacing);
        let targets = Targets { entries: HashMap::new(), by_workload: HashMap::new(), queue };
        Self { check, targets: Mutex::new(targets), target_added: Notify::new() }
    }

    pub(super) fn answer(&self, target: &C::Target) -> Option<C::Answer> {
        self.targets.lock().entries.get(target)?.results.answer().cloned()
    }

    pub(super) fn is_provisional(&self, target: &C::Target) -> bool {
        self.targets.lock().entries.get(target).is_none_or(|entry| entry.results.is_provisional)
    }

    /// Replaces the targets that are checked for a workload. A target that no workload wants is forgotten.
    pub(super) fn set_targets(&self, key: &WorkloadKey, wanted: Vec<C::Target>) {
        let Targets { entries, by_workload, queue } = &mut *self.targets.lock();
        let before = by_workload.remove(key).unwrap_or_default();
        for target in before.iter().filter(|target| !wanted.contains(target)) {
            if entries.get_mut(target).is_some_and(|it| it.workloads.remove(key) && it.workloads.is_empty()) {
                queue.cancel(entries.remove(target).and_then(|entry| entry.ticket));
            }
        }
        for target in wanted.iter().filter(|target| !before.contains(target)) {
            let unchecked = || Entry {
                results: Results::new(),
                ticket: Some(queue.push(Priority::Unanswered, Duration::ZERO, target.clone())),
                workloads: HashSet::new(),
            };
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
            running.extend(due.into_iter().map(async |target| (self.check.run(&target, cache).await, target)));
            tokio::select! {
                Some(((outcome, answer), target)) = running.next() => {
                    // An observation that missed the answer holds the cache's lock, and so ends before this touch.
                    let changed = self.record(&target, outcome, answer, cache.heartbeat_interval());
                    if !changed.is_empty() {
                        cache.update(|state| state.index.touch_all(changed));
                    }
                }
                () = sleep_until(next.unwrap_or_else(Instant::now)), if next.is_some() => {}
                () = self.target_added.notified() => {}
            }
        }
    }

    /// Takes up to `limit` targets that are due, and says when to take more.
    fn take_due(&self, limit: usize) -> (Vec<C::Target>, Option<Instant>) {
        let Targets { entries, queue, .. } = &mut *self.targets.lock();
        let taken = Vec::from_iter(std::iter::from_fn(|| queue.pop()).take(limit));
        for target in &taken {
            entries.get_mut(target).into_iter().for_each(|entry| entry.ticket = None);
        }
        let next = queue.next_due().filter(|_| taken.len() < limit);
        (taken, next)
    }

    /// Stores an answer, and returns the workloads that must be observed again.
    fn record(&self, target: &C::Target, outcome: Outcome, answer: C::Answer, interval: Duration) -> Vec<WorkloadKey> {
        let Targets { entries, queue, .. } = &mut *self.targets.lock();
        // One with a ticket was forgotten during this run, and has since been wanted again.
        let Some(entry) = entries.get_mut(target).filter(|entry| entry.ticket.is_none()) else { return Vec::new() };
        let was_provisional = entry.results.is_provisional;
        let (has_changed, priority, delay) = entry.results.record(outcome, answer, interval);
        let has_changed = has_changed || was_provisional != entry.results.is_provisional;
        entry.ticket = Some(queue.push(priority, delay, target.clone()));
        if has_changed { entry.workloads.iter().cloned().collect() } else { Vec::new() }
    }
}
