//! The fleet at a glance: counts, workloads' problems by cause, locations' problems, and rollouts.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use adsum_model::api::{
    AffectedWorkload, LocationProblem, Overview, RolloutSummary, StateOrMissing, WorkloadCounts, WorkloadProblem,
};
use adsum_model::{
    Freshness, FreshnessProof, Judgement, LocationName, Reason, State, Text, Timestamp, VersionNames, WorkloadKey,
};

use super::causes;
use super::matrix::{LocatedWorkload, count_by_state};
use crate::grouping::grouped;
use crate::selection::SelectedView;
use crate::state::serves_nothing;

const MAX_CAUSES: usize = 20;
const MAX_WORKLOADS: usize = 5;
const MAX_LOCATIONS: usize = 3;
const MAX_ROLLOUTS: usize = 50;

/// The records of one location that are unknown because their proof is too old.
struct OutdatedRecords {
    count: usize,
    obstacle: String,
    confirmed_at: Option<Timestamp>,
}

#[derive(Default)]
pub(super) struct OverviewBuilder {
    states: BTreeMap<StateOrMissing, u32>,
    /// By state and reason. A missing workload has no reason.
    problems: BTreeMap<(StateOrMissing, Option<String>), WorkloadProblem>,
    outdated: HashMap<LocationName, OutdatedRecords>,
    rollouts: Vec<RolloutSummary>,
}

impl OverviewBuilder {
    /// Adds one workload in all its locations.
    pub(super) fn add(&mut self, key: &WorkloadKey, all: &[&LocatedWorkload<'_>]) {
        let mut troubled = Vec::new();
        let mut rolling = Vec::new();
        for it in all.iter().copied() {
            *self.states.entry(it.state).or_default() += 1;
            match (it.outdated_proof, it.state) {
                (Some(proof), _) => self.add_outdated(it.location, proof),
                (None, StateOrMissing::Of(State::Deploying | State::Paused)) => rolling.push(it),
                (None, StateOrMissing::Of(State::Ready | State::Idle | State::Suspended)) => {}
                (None, state) => troubled.push(((state, reason(it)), it)),
            }
        }
        for ((state, reason), alike) in grouped(troubled) {
            let problem = self.problems.entry((state, reason)).or_insert_with_key(|(_, reason)| WorkloadProblem {
                state,
                cause: reason.as_ref().map_or("expected, and not reported".into(), |it| Reason(it.into()).in_words()),
                records: 0,
                not_serving: 0,
                workloads: Vec::new(),
                workload_count: 0,
            });
            problem.records += alike.len();
            problem.workload_count += 1;
            for (_, same) in grouped(alike.into_iter().map(|it| (line_key(it), it))) {
                let affected = affected(key, &same);
                problem.not_serving += affected.not_serving;
                problem.workloads.push(affected);
            }
            problem.workloads.sort_by_key(|it| Reverse((it.not_serving, it.location_count)));
            problem.workloads.truncate(MAX_WORKLOADS);
        }
        if !rolling.is_empty() {
            let names = VersionNames::among(all.iter().filter_map(|it| it.observation));
            let by_version = grouped(rolling.into_iter().filter_map(|it| Some((wanted_version(it, &names)?, it))));
            self.rollouts.extend(by_version.into_iter().filter_map(|(_, alike)| rollout(key, &names, &alike, all)));
        }
    }

    fn add_outdated(&mut self, location: &LocationName, proof: FreshnessProof<'_>) {
        let FreshnessProof { obstacle, confirmed_at, .. } = proof;
        let first = || OutdatedRecords { count: 0, obstacle: obstacle.into(), confirmed_at };
        let records = self.outdated.entry(location.clone()).or_insert_with(first);
        records.count += 1;
        records.confirmed_at = records.confirmed_at.min(confirmed_at);
    }

    pub(super) fn finish(self, selected: SelectedView<'_>) -> Overview {
        let concerns = self.location_problems(selected);
        let mut overview = Overview {
            states: self.states,
            trouble_count: self.problems.len(),
            troubles: self.problems.into_values().collect(),
            concern_count: concerns.len(),
            concerns,
            rollout_count: self.rollouts.len(),
            rollouts: self.rollouts,
        };
        let is_outage = |it: &WorkloadProblem| it.not_serving > 0 || it.state == StateOrMissing::Of(State::Down);
        overview.troubles.sort_by_key(|it| (!is_outage(it), it.state.urgency(), Reverse(it.records)));
        overview.troubles.truncate(MAX_CAUSES);
        overview.concerns.sort_by_key(|it| Reverse((it.unseen, it.location_count)));
        overview.concerns.truncate(MAX_CAUSES);
        overview.rollouts.sort_by_key(|it| it.since);
        overview.rollouts.truncate(MAX_ROLLOUTS);
        overview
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
        for location in selected.locations() {
            let it = location.summary(|it| selection.has_namespace(it), WorkloadCounts::default(), policy, now);
            if let Some(OutdatedRecords { count, obstacle, confirmed_at }) = self.outdated.get(&it.name) {
                add(&it.name, if it.message.is_empty() { obstacle } else { &it.message }, true, *count, *confirmed_at);
            } else if !it.message.is_empty() {
                // A location that is partly seen has the time of proof of its live part, which says nothing of the rest.
                add(&it.name, &it.message, it.freshness != Freshness::Live, 0, it.confirmed_at.filter(|_| !it.partial));
            }
        }
        selection.unknown_locations(view).for_each(|name| add(name, "no such location", true, 0, None));
        problems.into_values().collect()
    }
}

/// The name has no revision, since those differ between the locations of one rollout.
fn wanted_version(located: &LocatedWorkload<'_>, names: &VersionNames<'_>) -> Option<Text> {
    Some(names.of_images(&located.observation?.wanted))
}

fn judged<'a>(located: &LocatedWorkload<'a>) -> Option<&'a Judgement> {
    located.entry.filter(|entry| entry.unreadable.is_none())?.judged.as_ref()
}

/// Locations share a line only if one message is true of them all.
fn line_key(located: &LocatedWorkload<'_>) -> (String, bool) {
    judged(located).map_or_else(|| (message(located), false), |it| (causes::grouping_key(it), serves_nothing(it)))
}

/// What follows the cause, such as the version that still serves, is left out unless all say the same.
fn common_message(alike: &[&LocatedWorkload<'_>]) -> String {
    let Some(first) = alike.first() else { return String::new() };
    let rest = |it: &Judgement| it.verdict.message.replacen(&causes::message(it), "", 1);
    let differs = |own: &&Judgement| alike.iter().filter_map(|it| judged(it)).any(|other| rest(other) != rest(own));
    judged(first).filter(differs).map_or_else(|| message(first), causes::message)
}

fn reason(located: &LocatedWorkload<'_>) -> Option<String> {
    located.entry.map(|_| judged(located).map_or(Reason::UNREADABLE, |it| it.verdict.reason.clone()).0.into())
}

fn message(located: &LocatedWorkload<'_>) -> String {
    let text =
        located.entry.and_then(|it| it.unreadable.as_deref().or(it.judged.as_ref().map(|it| &*it.verdict.message)));
    text.map(ToString::to_string).unwrap_or_default()
}

fn affected(key: &WorkloadKey, alike: &[&LocatedWorkload<'_>]) -> AffectedWorkload {
    let readable = alike.iter().filter_map(|it| it.entry).filter(|entry| entry.unreadable.is_none());
    AffectedWorkload {
        workload: key.qualified_name(),
        locations: alike.iter().take(MAX_LOCATIONS).map(|it| it.location.clone()).collect(),
        location_count: alike.len(),
        not_serving: alike.iter().filter(|it| judged(it).is_some_and(serves_nothing)).count(),
        message: common_message(alike),
        since: readable.map(|entry| entry.timeline.trouble_since).min(),
    }
}

fn rollout(
    key: &WorkloadKey,
    names: &VersionNames<'_>,
    under_way: &[&LocatedWorkload<'_>],
    all: &[&LocatedWorkload<'_>],
) -> Option<RolloutSummary> {
    let started = under_way.iter().filter_map(|it| Some((it.entry?.timeline.version_since, it)));
    let (since, oldest) = started.min_by_key(|(since, _)| *since)?;
    let observations = || under_way.iter().filter_map(|it| it.observation);
    let version = wanted_version(oldest, names)?;
    let states = count_by_state(all.iter().copied().filter(|it| wanted_version(it, names).as_ref() == Some(&version)));
    let alone = oldest.observation.filter(|_| states.values().sum::<u32>() == 1);
    Some(RolloutSummary {
        workload: key.qualified_name(),
        version: alone.map_or(version, |it| names.of(it, &it.wanted)).into(),
        states,
        ready: observations().map(|it| it.wanted.ready).fold(0, u32::saturating_add),
        desired: observations().filter(|it| !it.count_unknown).filter_map(|it| it.desired).fold(0, u32::saturating_add),
        location: oldest.location.clone(),
        message: message(oldest),
        since,
    })
}
