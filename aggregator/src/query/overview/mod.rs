//! The fleet at a glance: counts, workloads' problems by cause, locations' problems, and rollouts.
//!
//! Few of those are shown, so each is first only counted, and put into words if it turns out to be among them.

mod problems;
mod rollouts;
mod shared;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use adsum_model::api::{Location, LocationProblem, Overview, StateOrMissing, Unseen, WorkloadCounts};
use adsum_model::{Freshness, FreshnessProof, LocationName, State, Timestamp, WorkloadKey};

use self::problems::Problems;
use self::rollouts::Rollouts;
use super::matrix::{LocatedWorkload, MatrixBuilder, MatrixFilter};
use super::releases::delivery_problems;
use crate::selection::SelectedView;
use crate::state::{name_of, namespaced_name};

const MAX_CAUSES: usize = 20;
const MAX_WORKLOADS: usize = 5;
pub(super) const MAX_LOCATIONS: usize = 3;

/// The records of one location that are unknown because their proof is too old.
struct OutdatedRecords {
    count: usize,
    obstacle: String,
    confirmed_at: Option<Timestamp>,
}

#[derive(Default)]
pub(super) struct OverviewBuilder {
    states: BTreeMap<StateOrMissing, u32>,
    outdated: HashMap<LocationName, OutdatedRecords>,
    problems: Problems,
    rollouts: Rollouts,
    troubled: shared::Troubled,
}

/// The overview of whole namespaces. It takes the counts that the view keeps, and visits no record that is at rest.
pub(super) fn of_namespaces(selected: SelectedView<'_>) -> Overview {
    let SelectedView { view, selection, .. } = selected;
    let mut overview = OverviewBuilder::default();
    let mut read_in_full = BTreeSet::from_iter(view.troubled_certificates().map(|(_, entry)| name_of(&entry.key)));
    for location in selected.locations().map(|location| &location.name) {
        let has_namespace = |it: &str| selection.has_namespace(location, it);
        for (_, proof, state, count) in view.counts_by_proof(location, has_namespace, selected.basis()) {
            let shown = state.under(Some(proof));
            let outdated = Some(proof).filter(|proof| proof.freshness != Freshness::Live && shown == State::Unknown);
            overview.count(location, StateOrMissing::Of(shown), outdated, count);
        }
        read_in_full.extend(view.missing_in(location).iter().map(namespaced_name));
    }
    let filter = MatrixFilter::default();
    let builder = MatrixBuilder::new(selected, &filter);
    let unsettled = BTreeSet::from_iter(view.unsettled().map(|(key, _)| name_of(key)));
    for name in unsettled.union(&read_in_full).filter(|(namespace, _)| selection.may_have_namespace(namespace)) {
        let workloads = if read_in_full.contains(name) { builder.workloads(name).0 } else { builder.unsettled(name) };
        workloads.iter().for_each(|workload| overview.add_problems(&workload.key, &builder.search(workload)));
    }
    overview.finish(selected, &builder)
}

impl OverviewBuilder {
    /// Adds one workload in all its locations.
    pub(super) fn add(&mut self, key: &WorkloadKey, all: &[&LocatedWorkload<'_>]) {
        let reported = all.iter().filter(|it| it.entry.is_some());
        reported.for_each(|it| self.count(it.location, it.state, it.outdated_proof, 1));
        self.add_problems(key, all);
    }

    fn count(
        &mut self,
        location: &LocationName,
        state: StateOrMissing,
        outdated: Option<FreshnessProof<'_>>,
        count: u32,
    ) {
        *self.states.entry(state).or_default() += count;
        if let Some(FreshnessProof { obstacle, confirmed_at, .. }) = outdated {
            let first = || OutdatedRecords { count: 0, obstacle: obstacle.into(), confirmed_at };
            let records = self.outdated.entry(location.clone()).or_insert_with(first);
            records.count += count as usize;
            records.confirmed_at = records.confirmed_at.min(confirmed_at);
        }
    }

    /// The records that are at rest, and have no problem with a certificate, may be left out of `located`.
    fn add_problems(&mut self, key: &WorkloadKey, located: &[&LocatedWorkload<'_>]) {
        let unsettled = || located.iter().copied().filter(|it| it.outdated_proof.is_none() && !it.is_settled());
        for it in unsettled() {
            match (it.entry, it.state) {
                (None, state) => self.count(it.location, state, None, 1),
                (Some(entry), StateOrMissing::Of(state)) if state.is_trouble() => {
                    self.troubled.entry(it.location.clone()).or_default().push(entry.clone());
                }
                _ => {}
            }
        }
        self.problems.add(key, located.iter().copied().filter(|it| it.needs_attention()));
        self.rollouts.add(key, unsettled().filter(|it| it.is_rolling()));
    }

    pub(super) fn finish(self, selected: SelectedView<'_>, builder: &MatrixBuilder<'_>) -> Overview {
        let mut concerns = self.location_problems(selected);
        let concern_count = concerns.len();
        concerns.sort_by_key(|it| (!it.unseen, it.message == Unseen::NEVER_CONNECTED, Reverse(it.location_count)));
        concerns.truncate(MAX_CAUSES);
        let (troubles, trouble_count) = self.problems.finish(selected.is_past);
        let (rollouts, rollout_count) = self.rollouts.finish(builder);
        let (deliveries, delivery_count) = delivery_problems(selected, MAX_CAUSES, MAX_LOCATIONS);
        let shared = shared::causes(selected, &self.troubled);
        let states = self.states;
        Overview {
            states,
            locations: selected.locations().count(),
            troubles,
            trouble_count,
            concerns,
            concern_count,
            shared,
            deliveries,
            delivery_count,
            rollouts,
            rollout_count,
        }
    }

    fn location_problems(&self, selected: SelectedView<'_>) -> Vec<LocationProblem> {
        let SelectedView { view, selection, policy, now, .. } = selected;
        let mut problems: BTreeMap<(String, bool), LocationProblem> = BTreeMap::new();
        let mut add = |name: &LocationName, message: &str, unseen, records, confirmed_at: Option<Timestamp>| {
            let first = || LocationProblem { message: message.into(), unseen, ..LocationProblem::default() };
            let problem = problems.entry((message.into(), unseen)).or_insert_with(first);
            problem.locations.extend((problem.location_count < MAX_LOCATIONS).then(|| name.clone()));
            problem.location_count += 1;
            problem.records += records;
            problem.confirmed_at = problem.confirmed_at.into_iter().chain(confirmed_at.filter(|_| unseen)).min();
        };
        let summaries = selected.locations().map(|it| {
            it.summary(|namespace| selection.has_namespace(&it.name, namespace), WorkloadCounts::default(), policy, now)
        });
        let mut summaries = Vec::from_iter(summaries);
        summaries.sort_by_key(Location::urgency);
        for it in summaries {
            if let Some(OutdatedRecords { count, obstacle, confirmed_at }) = self.outdated.get(&it.name) {
                let message = if it.message.is_empty() { obstacle } else { &it.message };
                add(&it.name, message, true, *count, confirmed_at.or(it.partial_since));
            } else if !it.message.is_empty() {
                // A location that is partly seen has the time of proof of its live part, which says nothing of the rest.
                add(&it.name, &it.message, it.freshness != Freshness::Live, 0, it.partial_since.or(it.confirmed_at));
            }
        }
        selection
            .unknown_locations(view)
            .for_each(|name| add(name, &selection.no_such_location(view, name), true, 0, None));
        problems.into_values().collect()
    }
}
