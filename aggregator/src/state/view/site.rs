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

use crate::state::{Entry, Located, Location, Policy, Reading};

/// Incarnation, kind and namespace: records that are alike in these share their freshness.
type Group = (u32, Kind, Text);

pub(super) struct Site {
    pub(super) location: Arc<Location>,
    /// These three are the location's, kept here for passes over the whole roster.
    live_as_of: Option<Timestamp>,
    /// The number of the change that last moved that.
    proved_by: u64,
    is_all_live: bool,
    /// The keys are shared with every other location.
    pub(super) entries: BTreeMap<Arc<WorkloadKey>, Arc<Entry>>,
    /// Kept as entries change, so that listing locations never visits records.
    tally: HashMap<Group, [u32; State::ALL.len()]>,
    /// The expected workloads that it lacks, once somebody has asked.
    pub(super) missing: OnceLock<Vec<WorkloadRef>>,
}

/// Of the workloads of one name, the least is taken where only one can be. What a replaced cluster left comes last.
pub(super) fn order(entry: &Entry) -> impl Ord {
    (Reverse(entry.incarnation), entry.key.kind.rank(), &entry.key.kind)
}

impl Site {
    pub(super) fn new(location: Arc<Location>, number: u64) -> Self {
        let (live_as_of, is_all_live) = (location.live_as_of(), location.is_all_live());
        let (entries, tally, missing) = Default::default();
        Self { location, live_as_of, proved_by: number, is_all_live, entries, tally, missing }
    }

    /// Returns the one before.
    pub(super) fn replace_location(&mut self, location: Arc<Location>, number: u64) -> Arc<Location> {
        if std::mem::replace(&mut self.live_as_of, location.live_as_of()) != self.live_as_of {
            self.proved_by = number;
        }
        self.is_all_live = location.is_all_live();
        std::mem::replace(&mut self.location, location)
    }

    pub(super) fn is_in_full_sight(&self, policy: &Policy, now: Timestamp) -> bool {
        self.is_all_live && self.live_as_of.is_some_and(|it| policy.thresholds.at(now.since(it)) == Freshness::Live)
    }

    pub(super) fn proof_after(&self, number: Option<u64>) -> Option<Timestamp> {
        self.live_as_of.filter(|_| Some(self.proved_by) > number)
    }

    /// Returns the entry that it replaces.
    pub(super) fn insert(&mut self, key: Arc<WorkloadKey>, entry: &Arc<Entry>) -> Option<Arc<Entry>> {
        let before = self.entries.insert(key, entry.clone());
        if before.as_ref().is_none_or(|it| (it.incarnation, it.state()) != (entry.incarnation, entry.state())) {
            self.count(entry, 1);
            before.iter().for_each(|before| self.count(before, -1));
        }
        before
    }

    pub(super) fn remove(&mut self, key: &WorkloadKey) -> Option<Arc<Entry>> {
        self.entries.remove(key).inspect(|before| self.count(before, -1))
    }

    fn count(&mut self, entry: &Entry, step: i32) {
        let group = (entry.incarnation, entry.key.kind.clone(), entry.key.namespace.clone());
        let counts = self.tally.entry(group.clone()).or_default();
        let count = &mut counts[entry.state() as usize];
        *count = count.saturating_add_signed(step);
        if counts.iter().all(|count| *count == 0) {
            self.tally.remove(&group);
        }
    }

    /// Each heartbeat makes a new copy of the location, and the feed must not hold on to thousands of bulky ones.
    pub(super) fn for_keeping(&self, entry: Arc<Entry>) -> Located {
        let bulky = self.location.bulk() > 1;
        Located {
            location: if bulky {
                self.location.excerpt_for(entry.incarnation, &entry.key).into()
            } else {
                self.location.clone()
            },
            entry,
        }
    }

    fn namesakes(&self, namespace: &Text, name: &Text) -> impl Iterator<Item = &Arc<Entry>> + use<'_> {
        let first = WorkloadKey { namespace: namespace.clone(), name: name.clone(), kind: Kind::default() };
        let from_first = self.entries.range::<WorkloadKey, _>(&first..).map(|(_, entry)| entry);
        from_first.take_while(move |it| it.key.namespace == first.namespace && it.key.name == first.name)
    }

    /// The entry that a name with its namespace means here.
    pub(super) fn resolve(&self, workload: &WorkloadRef) -> Option<&Arc<Entry>> {
        let namesakes = self.namesakes(workload.namespace.as_ref()?, &workload.name);
        namesakes.filter(|entry| workload.fits(&entry.key)).min_by(|a, b| order(a).cmp(&order(b)))
    }

    pub(super) fn holds_only(&self, state: State) -> bool {
        let is_alone = |tally: &[u32; _]| tally[state as usize] == tally.iter().sum::<u32>();
        !self.tally.is_empty() && self.tally.values().all(is_alone)
    }

    /// Some come more than once.
    pub(super) fn namespaces(&self) -> impl Iterator<Item = &Text> {
        self.tally.keys().map(|(.., namespace)| namespace)
    }

    /// Whether it has, or may have, workloads in any of some namespaces.
    pub(super) fn may_hold(&self, sees: impl Fn(&str) -> bool) -> bool {
        self.location.may_watch(&sees) || self.namespaces().any(|it| sees(it))
    }

    pub(super) fn counts(&self, sees: impl Fn(&str) -> bool, reading: Reading<'_>) -> WorkloadCounts {
        let mut counts = WorkloadCounts::default();
        for ((incarnation, kind, namespace), tally) in self.tally.iter().filter(|((.., namespace), _)| sees(namespace))
        {
            let Some(freshness_proof) = self.location.freshness_proof(*incarnation, kind, namespace, reading) else {
                continue;
            };
            for (state, count) in State::ALL.into_iter().zip(tally).filter(|(_, count)| **count > 0) {
                if freshness_proof.freshness == Freshness::Expired {
                    counts.expired += count;
                } else {
                    counts.total += count;
                    *counts.states.entry(state.shown(freshness_proof.freshness)).or_default() += count;
                }
            }
        }
        counts
    }
}
