//! What the aggregator has yet to be told.
//!
//! The queue holds names, not reports: a workload is observed when its turn comes, so only its latest state is sent,
//! and only if that differs from what the aggregator holds.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::time::Duration;

use adsum_model::link::{JUDGES_ANY_KIND, KNOWS_RELEASES, Report, Welcome};
use adsum_model::{Digest, Timestamp, Tool, WorkloadKey};

use super::parts::Link;
use super::rate_limit::RateLimit;
use crate::context::ClusterSnapshot;
use crate::observe::{FollowUps, observe, observe_sync};
use crate::watch::{ClusterState, ProofSet, Visibility};

/// A message is closed once it is this full. The aggregator's buffer for each link grows to the largest that it meets.
const FULL_MESSAGE_BYTES: usize = 32 << 10;
/// About what a report's names and punctuation add.
const REPORT_OVERHEAD_BYTES: usize = 128;

/// How often the index is swept for deleted objects that have expired, and for orphans.
const SWEEP_INTERVAL: Duration = Duration::from_secs(5);

pub(super) enum Outgoing {
    Reports(Vec<Report>),
    Heartbeat(ProofSet),
}

/// What the aggregator has said that it understands.
#[derive(Clone, Copy, Default)]
pub(super) struct Capabilities {
    /// One that does not know a kind could take its failed run for a success.
    any_kind: bool,
    /// One that does not know GitOps tools would take their objects for workloads.
    sync_status: bool,
}

impl From<&Welcome> for Capabilities {
    fn from(welcome: &Welcome) -> Self {
        let has = |name: &str| welcome.capabilities.iter().any(|it| it == name);
        Self { any_kind: has(JUDGES_ANY_KIND), sync_status: has(KNOWS_RELEASES) }
    }
}

#[derive(Default)]
pub(super) struct Outbox {
    capabilities: Capabilities,
    /// What the aggregator holds, or will once it has read what was sent.
    pub(super) held: HashMap<WorkloadKey, Digest>,
    queue: VecDeque<WorkloadKey>,
    queued: HashSet<WorkloadKey>,
    /// The next heartbeat's proofs, and how many entries of the queue must be sent before it.
    heartbeat: Option<(ProofSet, usize)>,
    /// The revision of the watch health that the queue was filled for.
    revision: Option<u64>,
    next_sweep: Timestamp,
    rate_limit: RateLimit,
    rechecks: BTreeSet<(Timestamp, WorkloadKey)>,
    recheck_of: HashMap<WorkloadKey, Timestamp>,
}

impl Outbox {
    pub(super) fn new(capabilities: Capabilities) -> Self {
        Self { capabilities, ..Self::default() }
    }

    /// How many workloads wait for their turn.
    pub(super) fn queued(&self) -> usize {
        self.queue.len()
    }

    /// How long until an allowance ends.
    pub(super) fn next_recheck(&self, now: Timestamp) -> Duration {
        let ends = self.rechecks.first().map(|(end, _)| *end).into_iter().chain(self.rate_limit.next_due());
        ends.fold(self.next_sweep, Timestamp::min).since(now)
    }

    /// Queues what has changed, and behind it a heartbeat if one is due.
    pub(super) fn refill(&mut self, state: &mut ClusterState, interval: Duration, heartbeat_due: bool) {
        let now = state.clock.now();
        let health_changed = self.revision.replace(state.health.revision()) != Some(state.health.revision());
        // The cluster's clock may be set back.
        if health_changed || now >= self.next_sweep || self.next_sweep > now + SWEEP_INTERVAL {
            self.next_sweep = now + SWEEP_INTERVAL;
            let ClusterState { index, health, .. } = state;
            if !health.is_reading() {
                index.sweep(|resource, namespace| health.sees(resource, namespace), now);
            }
        }
        let mut keys = Vec::from_iter(state.index.take_touched());
        while let Some((_, key)) = self.rechecks.first().filter(|(end, _)| *end <= now).cloned() {
            self.set_recheck(&key, None);
            keys.push(key);
        }
        let mut keys = self.rate_limit.admit(keys, now);
        // A heartbeat vouches for every change before it.
        if heartbeat_due || health_changed {
            keys.extend(self.rate_limit.admit_all());
        }
        // Workloads that were skipped while they could not be seen are queued again, and older proofs are replaced.
        if health_changed {
            keys.extend(
                state.index.keys().chain(state.index.syncs().map(|(key, _)| key)).chain(self.held.keys().cloned()),
            );
        }
        self.queue.extend(keys.into_iter().filter(|key| self.queued.insert(key.clone())));
        if health_changed || (heartbeat_due && self.heartbeat.is_none()) {
            self.heartbeat = Some((state.health.proof_set(interval), self.queue.len()));
        }
    }

    pub(super) fn next(&mut self, link: Link<'_>, state: &ClusterState, may_report: bool) -> Option<Outgoing> {
        let mut reports = Vec::new();
        let mut bytes = 0;
        while may_report && bytes < FULL_MESSAGE_BYTES && !matches!(self.heartbeat, Some((_, 0))) {
            let Some(key) = self.queue.pop_front() else { break };
            self.queued.remove(&key);
            if let Some((_, ahead)) = &mut self.heartbeat {
                *ahead -= 1;
            }
            if let Some(report) = self.report(link, key, state) {
                bytes += report.content().len() + REPORT_OVERHEAD_BYTES;
                reports.push(report);
            }
        }
        if reports.is_empty() {
            self.heartbeat.take_if(|(_, ahead)| *ahead == 0).map(|(proof_set, _)| Outgoing::Heartbeat(proof_set))
        } else {
            Some(Outgoing::Reports(reports))
        }
    }

    /// The messages that report on those of these workloads that have changed, ahead of the queue.
    pub(super) fn report_now(
        &mut self,
        link: Link<'_>,
        keys: &[WorkloadKey],
        state: &ClusterState,
    ) -> Vec<Vec<Report>> {
        let mut messages: Vec<Vec<Report>> = Vec::new();
        let mut bytes = 0;
        for report in keys.iter().filter_map(|key| self.report(link, key.clone(), state)) {
            if messages.is_empty() || bytes >= FULL_MESSAGE_BYTES {
                messages.push(Vec::new());
                bytes = 0;
            }
            bytes += report.content().len() + REPORT_OVERHEAD_BYTES;
            messages.last_mut().expect("one was just added").push(report);
        }
        messages
    }

    /// The workloads that have changed, and that wait for their turn.
    pub(super) fn waiting(&self) -> impl Iterator<Item = &WorkloadKey> {
        self.queue.iter().chain(self.rate_limit.waiting())
    }

    fn report_sync(&self, snapshot: &ClusterSnapshot<'_>, key: WorkloadKey, visibility: Visibility) -> Option<Report> {
        Some(match (visibility, snapshot.index.sync(&key)) {
            _ if !self.capabilities.sync_status => Report::deleted(key),
            (Visibility::Unknown | Visibility::Partial(_), _) => return None,
            (Visibility::Lost(why), object) if object.is_some() || self.held.contains_key(&key) => {
                Report::of_sync(key, Err(why))
            }
            (_, Some(object)) => Report::of_sync(key, observe_sync(snapshot, object).as_ref().map_err(Clone::clone)),
            (_, None) => Report::deleted(key),
        })
    }

    /// Observes a workload, and arranges its follow-ups. The report is returned only if the aggregator does not hold it.
    fn report(&mut self, link: Link<'_>, key: WorkloadKey, state: &ClusterState) -> Option<Report> {
        let snapshot = ClusterSnapshot::live(state, link.settings);
        let (report, follow_ups) = match (state.health.visibility(&key), link.kinds.recorded(&snapshot, &key)) {
            (visibility, _) if Tool::of_sync_kind(&key.kind).is_some() => {
                (self.report_sync(&snapshot, key, visibility)?, FollowUps::default())
            }
            _ if !self.capabilities.any_kind && !key.kind.is_main() => (Report::deleted(key), FollowUps::default()),
            (Visibility::Unknown, _) => return None,
            (Visibility::Lost(why), subject) if subject.is_some() || self.held.contains_key(&key) => {
                (Report::new(key, Err(why)), FollowUps::default())
            }
            // A group's members may be among what cannot be seen.
            (Visibility::Partial(_), None) if !key.kind.is_main() => return None,
            (_, None) => (Report::deleted(key), FollowUps::default()),
            // The aggregator's last observation is more useful than this error, and becomes stale by itself.
            (Visibility::Partial(_), Some(_)) if self.held.contains_key(&key) => return None,
            (Visibility::Partial(why) | Visibility::Lost(why), Some(_)) => {
                (Report::new(key, Err(why)), FollowUps::default())
            }
            (Visibility::Full, Some(subject)) => {
                match observe(link.kinds, &snapshot, link.checks.answers(), &subject) {
                    Ok((observation, follow_ups)) => {
                        let is_generated = state.index.group(&key).is_some_and(|group| group.is_generated);
                        self.rate_limit.observed(&key, &observation, is_generated, state.clock.now());
                        (Report::new(key, Ok(&observation)), follow_ups)
                    }
                    Err(why) => (Report::new(key, Err(why)), FollowUps::default()),
                }
            }
        };
        self.set_recheck(&report.key, follow_ups.observe_again_at);
        link.checks.request(&report.key, follow_ups.checks);
        let has_changed = match report.digest() {
            Some(digest) => self.held.insert(report.key.clone(), digest) != Some(digest),
            None => self.held.remove(&report.key).is_some(),
        };
        has_changed.then_some(report)
    }

    fn set_recheck(&mut self, key: &WorkloadKey, end: Option<Timestamp>) {
        if let Some(before) = self.recheck_of.remove(key) {
            self.rechecks.remove(&(before, key.clone()));
        }
        if let Some(end) = end {
            self.recheck_of.insert(key.clone(), end);
            self.rechecks.insert((end, key.clone()));
        }
    }
}
