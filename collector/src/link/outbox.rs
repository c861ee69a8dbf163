//! What the aggregator has yet to be told.
//!
//! The queue holds names, not reports: a workload is observed when its turn comes, so only its latest state is sent,
//! and only if that differs from what the aggregator holds.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::time::Duration;

use adsum_model::digest::Digest;
use adsum_model::link::Report;
use adsum_model::names::WorkloadKey;
use adsum_model::time::Timestamp;

use crate::objects::Object;
use crate::observe::{Outlook, observe};
use crate::shared::{Known, Shared};
use crate::watch::{Evidence, Readiness};

/// A message is closed once it is this full. The aggregator's buffer for each link grows to the largest that it meets.
const FULL_MESSAGE_BYTES: usize = 32 << 10;
/// About what a report's names and punctuation add.
const REPORT_OVERHEAD_BYTES: usize = 128;

pub(super) enum Outgoing {
    Reports(Vec<Report>),
    Heartbeat(Evidence),
}

#[derive(Default)]
pub(super) struct Outbox {
    /// What the aggregator holds, or will once it has read what was sent.
    held: HashMap<WorkloadKey, Digest>,
    queue: VecDeque<WorkloadKey>,
    queued: HashSet<WorkloadKey>,
    /// Proofs, and how many places of the queue come before them.
    heartbeat: Option<(Evidence, usize)>,
    /// The edition of the sight that the queue was filled for.
    edition: Option<u64>,
    allowances: BTreeSet<(Timestamp, WorkloadKey)>,
    allowance_of: HashMap<WorkloadKey, Timestamp>,
}

impl Outbox {
    pub(super) fn note_held(&mut self, records: Vec<(WorkloadKey, Digest)>) {
        self.held.extend(records);
    }

    /// How many workloads wait for their turn.
    pub(super) fn queued(&self) -> usize {
        self.queue.len()
    }

    /// How long until an allowance ends.
    pub(super) fn next_allowance(&self, now: Timestamp) -> Option<Duration> {
        self.allowances.first().map(|(end, _)| end.since(now))
    }

    /// Queues what has changed, and behind it a heartbeat if one is due.
    pub(super) fn refill(&mut self, known: &mut Known, pace: Duration, heartbeat_due: bool) {
        let mut keys: Vec<WorkloadKey> = known.index.take_touched().into_iter().collect();
        let now = known.clock.now();
        while let Some((_, key)) = self.allowances.first().filter(|(end, _)| *end <= now).cloned() {
            self.set_allowance(&key, None);
            keys.push(key);
        }
        // Workloads passed over while they could not be seen get another turn, and proofs taken before then lapse.
        let sight_changed = self.edition.replace(known.sight.edition()) != Some(known.sight.edition());
        if sight_changed {
            keys.extend(known.index.workloads(None).filter_map(Object::workload_key).chain(self.held.keys().cloned()));
        }
        self.queue.extend(keys.into_iter().filter(|key| self.queued.insert(key.clone())));
        if sight_changed || (heartbeat_due && self.heartbeat.is_none()) {
            self.heartbeat = Some((known.sight.evidence(pace), self.queue.len()));
        }
    }

    pub(super) fn next(&mut self, known: &mut Known, shared: &Shared, may_report: bool) -> Option<Outgoing> {
        let (mut reports, mut bytes) = (Vec::new(), 0);
        while may_report && bytes < FULL_MESSAGE_BYTES {
            if matches!(self.heartbeat, Some((_, 0))) {
                break;
            }
            let Some(key) = self.queue.pop_front() else { break };
            self.queued.remove(&key);
            if let Some((_, ahead)) = &mut self.heartbeat {
                *ahead -= 1;
            }
            if let Some(report) = self.report(key, known, shared).filter(|report| self.is_news(report)) {
                bytes += report.content().len() + REPORT_OVERHEAD_BYTES;
                reports.push(report);
            }
        }
        if reports.is_empty() {
            self.heartbeat.take_if(|(_, ahead)| *ahead == 0).map(|(evidence, _)| Outgoing::Heartbeat(evidence))
        } else {
            Some(Outgoing::Reports(reports))
        }
    }

    /// The news of these workloads, ahead of their turn.
    pub(super) fn at_once(&mut self, keys: &[WorkloadKey], known: &mut Known, shared: &Shared) -> Vec<Report> {
        keys.iter().filter_map(|key| self.report(key.clone(), known, shared).filter(|it| self.is_news(it))).collect()
    }

    fn report(&mut self, key: WorkloadKey, known: &mut Known, shared: &Shared) -> Option<Report> {
        let outlook = Outlook::live(known, &shared.settings);
        let seen = match (known.sight.readiness(&key), outlook.recorded(&key)) {
            (Readiness::Unseen, _) => return None,
            (_, None) => None,
            // What the aggregator holds is worth more than this, and will age by itself.
            (Readiness::Blind(_), Some(_)) if self.held.contains_key(&key) => return None,
            (Readiness::Blind(why), Some(_)) => Some(Err(why)),
            (Readiness::Clear, Some(object)) => Some(observe(&outlook, object)),
        };
        let (allowance, host) = outlook.follow_ups();
        self.set_allowance(&key, allowance);
        if known.lookups.follow(&key, host) {
            shared.new_host.notify_one();
        }
        Some(match seen {
            Some(seen) => Report::new(key, seen.as_ref().map_err(Clone::clone)),
            None => Report::deleted(key),
        })
    }

    /// Notes the report as held, and says whether it was not already.
    fn is_news(&mut self, report: &Report) -> bool {
        match report.digest() {
            Some(digest) => self.held.insert(report.key.clone(), digest) != Some(digest),
            None => self.held.remove(&report.key).is_some(),
        }
    }

    fn set_allowance(&mut self, key: &WorkloadKey, end: Option<Timestamp>) {
        if let Some(before) = self.allowance_of.remove(key) {
            self.allowances.remove(&(before, key.clone()));
        }
        if let Some(end) = end {
            self.allowance_of.insert(key.clone(), end);
            self.allowances.insert((end, key.clone()));
        }
    }
}
