//! One location's part of the view.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use adsum_model::Text;
use adsum_model::api::WorkloadCounts;
use adsum_model::freshness::Freshness;
use adsum_model::names::{Kind, WorkloadKey, WorkloadRef};
use adsum_model::time::Timestamp;
use adsum_model::verdict::State;

use crate::state::{FreshnessBasis, FreshnessPolicy, LocatedEntry, Location, RecordEntry};

/// Incarnation, kind and namespace: records that are alike in these share their freshness.
type Group = (u32, Kind, Text);

pub(super) struct LocationIndex {
    pub(super) location: Arc<Location>,
    /// This field and the next two are copied from the location, for passes over the whole roster.
    live_as_of: Option<Timestamp>,
    /// The number of the change that last moved `live_as_of`.
    proved_by: u64,
    is_all_live: bool,
    /// The keys are shared with every other location.
    pub(super) entries: BTreeMap<Arc<WorkloadKey>, Arc<RecordEntry>>,
    /// Kept as entries change, so that listing locations never visits records.
    counts_by_state: HashMap<Group, [u32; State::ALL.len()]>,
    /// The expected workloads that it lacks, once somebody has asked.
    pub(super) missing: OnceLock<Vec<WorkloadRef>>,
}

/// Orders the workloads of one name: where only one can be shown, it is the first. What a replaced cluster left comes last.
pub(super) fn order(entry: &RecordEntry) -> impl Ord {
    (Reverse(entry.incarnation), entry.key.kind.rank(), &entry.key.kind)
}

impl LocationIndex {
    pub(super) fn new(location: Arc<Location>, number: u64) -> Self {
        let live_as_of = location.live_as_of();
        let is_all_live = location.is_all_live();
        let (entries, counts_by_state, missing) = Default::default();
        Self { location, live_as_of, proved_by: number, is_all_live, entries, counts_by_state, missing }
    }

    /// Returns the location as it was before.
    pub(super) fn replace_location(&mut self, location: Arc<Location>, number: u64) -> Arc<Location> {
        if std::mem::replace(&mut self.live_as_of, location.live_as_of()) != self.live_as_of {
            self.proved_by = number;
        }
        self.is_all_live = location.is_all_live();
        std::mem::replace(&mut self.location, location)
    }

    pub(super) fn is_fully_live(&self, policy: &FreshnessPolicy, now: Timestamp) -> bool {
        self.is_all_live && self.live_as_of.is_some_and(|it| policy.thresholds.at(now.since(it)) == Freshness::Live)
    }

    pub(super) fn proof_after(&self, number: Option<u64>) -> Option<Timestamp> {
        self.live_as_of.filter(|_| Some(self.proved_by) > number)
    }

    /// Returns the entry that it replaces.
    pub(super) fn insert(&mut self, key: Arc<WorkloadKey>, entry: &Arc<RecordEntry>) -> Option<Arc<RecordEntry>> {
        let before = self.entries.insert(key, entry.clone());
        if before.as_ref().is_none_or(|it| (it.incarnation, it.state()) != (entry.incarnation, entry.state())) {
            self.count(entry, 1);
            before.iter().for_each(|before| self.count(before, -1));
        }
        before
    }

    pub(super) fn remove(&mut self, key: &WorkloadKey) -> Option<Arc<RecordEntry>> {
        self.entries.remove(key).inspect(|before| self.count(before, -1))
    }

    fn count(&mut self, entry: &RecordEntry, step: i32) {
        let group = (entry.incarnation, entry.key.kind.clone(), entry.key.namespace.clone());
        let counts = self.counts_by_state.entry(group.clone()).or_default();
        let count = &mut counts[entry.state() as usize];
        *count = count.saturating_add_signed(step);
        if counts.iter().all(|count| *count == 0) {
            self.counts_by_state.remove(&group);
        }
    }

    /// Each heartbeat makes a new copy of the location, and the feed must not hold on to thousands of large ones.
    pub(super) fn for_feed(&self, entry: Arc<RecordEntry>) -> LocatedEntry {
        let is_large = self.location.size_factor() > 1;
        let excerpt = is_large.then(|| self.location.excerpt_for(entry.incarnation, &entry.key).into());
        LocatedEntry { location: excerpt.unwrap_or_else(|| self.location.clone()), entry }
    }

    /// The entry that a name with its namespace means here.
    pub(super) fn resolve(&self, workload: &WorkloadRef) -> Option<&Arc<RecordEntry>> {
        let first = WorkloadKey::without_kind(workload.namespace.as_ref()?, &workload.name);
        let from_first = self.entries.range::<WorkloadKey, _>(&first..).map(|(_, entry)| entry);
        let named = from_first.take_while(|it| it.key.namespace == first.namespace && it.key.name == first.name);
        named.filter(|entry| workload.fits(&entry.key)).min_by(|a, b| order(a).cmp(&order(b)))
    }

    pub(super) fn holds_only(&self, state: State) -> bool {
        let is_alone = |counts: &[u32; _]| counts[state as usize] == counts.iter().sum::<u32>();
        !self.counts_by_state.is_empty() && self.counts_by_state.values().all(is_alone)
    }

    /// A namespace may come more than once.
    pub(super) fn namespaces(&self) -> impl Iterator<Item = &Text> {
        self.counts_by_state.keys().map(|(.., namespace)| namespace)
    }

    /// Whether it has, or may have, workloads in any of some namespaces.
    pub(super) fn may_hold(&self, sees: impl Fn(&str) -> bool) -> bool {
        self.location.may_watch(&sees) || self.namespaces().any(|it| sees(it))
    }

    pub(super) fn counts(&self, sees: impl Fn(&str) -> bool, basis: FreshnessBasis<'_>) -> WorkloadCounts {
        let mut counts = WorkloadCounts::default();
        for ((incarnation, kind, namespace), by_state) in self.counts_by_state.iter().filter(|((.., it), _)| sees(it)) {
            let Some(proof) = self.location.freshness_proof(*incarnation, kind, namespace, basis) else { continue };
            for (state, count) in State::ALL.into_iter().zip(by_state).filter(|(_, count)| **count > 0) {
                if proof.freshness == Freshness::Expired {
                    counts.expired += count;
                } else {
                    counts.total += count;
                    *counts.states.entry(state.shown(proof.freshness)).or_default() += count;
                }
            }
        }
        counts
    }
}
