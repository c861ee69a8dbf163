//! One location's part of the view, and the questions that it answers without visiting records.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use adsum_model::api::WorkloadCounts;
use adsum_model::{
    Access, Freshness, FreshnessProof, Kind, LocationName, State, Text, Timestamp, WorkloadKey, WorkloadRef,
    generated_names,
};
use foldhash::HashMap;

use super::View;
use crate::state::{FreshnessBasis, FreshnessPolicy, LocatedEntry, Location, RecordEntry};

/// Incarnation, kind and namespace: records that are alike in these share their freshness.
type Group = (u32, Kind, Text);

#[derive(Clone)]
pub(super) struct LocationIndex {
    pub(super) location: Arc<Location>,
    /// This field and the next two are copied from the location, for passes over the whole roster.
    live_as_of: Option<Timestamp>,
    /// The number of the change that last moved `live_as_of`.
    proved_by: u64,
    is_all_live: bool,
    /// The keys are shared with every other location, and the map with any copy of the view.
    pub(super) entries: Arc<BTreeMap<Arc<WorkloadKey>, Arc<RecordEntry>>>,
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
        Self {
            location,
            live_as_of,
            proved_by: number,
            is_all_live,
            entries: Arc::default(),
            counts_by_state: HashMap::default(),
            missing: OnceLock::new(),
        }
    }

    /// Returns the location as it was before.
    pub(super) fn replace_location(&mut self, location: Arc<Location>, number: u64) -> Arc<Location> {
        if std::mem::replace(&mut self.live_as_of, location.live_as_of()) != self.live_as_of {
            self.proved_by = number;
        }
        self.is_all_live = location.is_all_live();
        std::mem::replace(&mut self.location, location)
    }

    /// Returns the entry that it replaces.
    pub(super) fn insert(&mut self, key: Arc<WorkloadKey>, entry: &Arc<RecordEntry>) -> Option<Arc<RecordEntry>> {
        let before = Arc::make_mut(&mut self.entries).insert(key, entry.clone());
        if before.as_ref().is_none_or(|it| (it.incarnation, it.state()) != (entry.incarnation, entry.state())) {
            self.count(entry, 1);
            before.iter().for_each(|before| self.count(before, -1));
        }
        before
    }

    pub(super) fn remove(&mut self, key: &WorkloadKey) -> Option<Arc<RecordEntry>> {
        Arc::make_mut(&mut self.entries).remove(key).inspect(|before| self.count(before, -1))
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
        self.named(workload).min_by(|a, b| order(a).cmp(&order(b)))
    }

    fn named<'a>(&'a self, workload: &WorkloadRef) -> impl Iterator<Item = &'a Arc<RecordEntry>> {
        let first = WorkloadKey::without_kind(workload.namespace.as_deref().unwrap_or_default(), &workload.name);
        let from_first = self.entries.range::<WorkloadKey, _>(&first..).map(|(_, entry)| entry);
        let named = from_first.take_while(move |it| it.key.namespace == first.namespace && it.key.name == first.name);
        named.filter(|entry| workload.fits(&entry.key))
    }

    /// A namespace may come more than once.
    fn namespaces(&self) -> impl Iterator<Item = &Text> {
        self.counts_by_state.keys().map(|(.., namespace)| namespace)
    }
}

impl View {
    /// Leaves out the locations that watch all namespaces, and are live in all, both by the clock and as committed.
    pub(crate) fn locations_not_fully_live(
        &self,
        policy: &FreshnessPolicy,
        now: Timestamp,
    ) -> impl Iterator<Item = &Arc<Location>> {
        let is_live = move |proof| policy.thresholds.at(now.since(proof)) == Freshness::Live;
        let others =
            self.by_location.values().filter(move |it| !(it.is_all_live && it.live_as_of.is_some_and(is_live)));
        others.map(|index| &index.location)
    }

    /// The oldest proof of each location's live records, where a change after `number` has moved it.
    pub(crate) fn proofs_after(&self, number: Option<u64>) -> impl Iterator<Item = (&LocationName, Timestamp)> {
        let moved = self.by_location.iter().filter(move |(_, index)| Some(index.proved_by) > number);
        moved.filter_map(|(name, index)| Some((name, index.live_as_of?)))
    }

    /// Whether a token is told of a location. One that is limited to namespaces is not told of a location whose collector
    /// keeps to others, unless that holds records of the token's, or is expected to.
    pub(crate) fn is_visible_to(&self, access: &Access, name: &LocationName) -> bool {
        let sees = |namespace: &str| access.sees(name, namespace);
        let may_hold = |index: &LocationIndex| index.location.may_watch(sees) || index.namespaces().any(|it| sees(it));
        let is_expected = || self.missing_in(name).iter().any(|it| it.namespace.as_deref().is_some_and(sees));
        access.sees_some_of(name)
            && (access.sees_all_of(name) || self.by_location.get(name).is_none_or(may_hold) || is_expected())
    }

    /// Whether a token is not told of some location, or would not be of a new one.
    pub(crate) fn hides_locations_from(&self, access: &Access) -> bool {
        access.locations(None).is_some() || self.by_location.keys().any(|name| !self.is_visible_to(access, name))
    }

    /// The entry that a name with its namespace means in a location.
    pub(crate) fn resolve(&self, name: &LocationName, workload: &WorkloadRef) -> Option<&Arc<RecordEntry>> {
        self.by_location.get(name)?.resolve(workload)
    }

    /// The entry that lists a run of this name among its own.
    pub(crate) fn resolve_run(&self, name: &LocationName, run: &WorkloadRef) -> Option<&Arc<RecordEntry>> {
        let has_run = |entry: &&Arc<RecordEntry>| {
            let batch = entry.judged.as_ref().and_then(|it| it.observation.unscheduled());
            batch.is_some_and(|batch| batch.runs.iter().any(|it| it.name == run.name))
        };
        let index = self.by_location.get(name)?;
        generated_names::records_of_run(&run.name)
            .find_map(|name| index.named(&WorkloadRef { name, ..run.clone() }).find(has_run))
    }

    /// Whether a location has entries, expired ones included, and all of them had this state.
    pub(crate) fn holds_only(&self, name: &LocationName, state: State) -> bool {
        let is_alone = |counts: &[u32; _]| counts[state as usize] == counts.iter().sum::<u32>();
        let groups = self.by_location.get(name).map(|index| &index.counts_by_state);
        groups.is_some_and(|groups| !groups.is_empty() && groups.values().all(is_alone))
    }

    /// The namespaces in which a location has entries, expired ones included.
    pub(crate) fn namespaces(&self, name: &LocationName) -> BTreeSet<&Text> {
        self.by_location.get(name).into_iter().flat_map(LocationIndex::namespaces).collect()
    }

    pub(crate) fn counts(
        &self,
        name: &LocationName,
        sees: impl Fn(&str) -> bool,
        basis: FreshnessBasis<'_>,
    ) -> WorkloadCounts {
        let mut counts = WorkloadCounts::default();
        for (_, proof, state, count) in self.counts_by_proof(name, sees, basis) {
            if proof.freshness == Freshness::Expired {
                counts.expired += count;
            } else {
                counts.total += count;
                *counts.states.entry(state.shown(proof.freshness)).or_default() += count;
            }
        }
        counts
    }

    /// How many of a location's records in each namespace have each proof, and each state while they are live.
    pub(crate) fn counts_by_proof(
        &self,
        name: &LocationName,
        sees: impl Fn(&str) -> bool,
        basis: FreshnessBasis<'_>,
    ) -> impl Iterator<Item = (&Text, FreshnessProof<'_>, State, u32)> {
        let groups = self
            .by_location
            .get(name)
            .into_iter()
            .flat_map(|index| index.counts_by_state.iter().map(move |group| (index, group)));
        let proven = groups.filter(move |(_, ((.., namespace), _))| sees(namespace)).filter_map(
            move |(index, (group, counts))| {
                Some((&group.2, index.location.freshness_proof(group.0, &group.1, &group.2, basis)?, counts))
            },
        );
        let each = proven.flat_map(|(namespace, proof, counts)| {
            State::ALL.into_iter().zip(counts).map(move |(state, count)| (namespace, proof, state, *count))
        });
        each.filter(|(.., count)| *count > 0)
    }
}
