//! Sums records up as they go by: counts, troubles by cause, what is wrong with locations, and rollouts.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use adsum_model::Text;
use adsum_model::api::{
    AffectedWorkload, LocationProblem, Overview, RolloutSummary, StateOrMissing, WorkloadCounts, WorkloadProblem,
};
use adsum_model::freshness::{Freshness, FreshnessProof};
use adsum_model::names::{LocationName, WorkloadKey};
use adsum_model::reason::Reason;
use adsum_model::record::Judgement;
use adsum_model::time::Timestamp;
use adsum_model::verdict::State;
use adsum_model::version_names::VersionNames;

use crate::grouping::grouped;
use crate::query::causes;
use crate::query::matrix::{Spot, by_standing};
use crate::selection::Selection;
use crate::state::{FreshnessPolicy, View, serves_nothing};

const MAX_CAUSES: usize = 20;
const MAX_WORKLOADS: usize = 5;
const MAX_LOCATIONS: usize = 3;
const MAX_ROLLOUTS: usize = 50;

/// The records of one location that are unknown for want of a proof.
struct Lapse {
    records: usize,
    obstacle: String,
    confirmed_at: Option<Timestamp>,
}

#[derive(Default)]
pub(super) struct Tally {
    states: BTreeMap<StateOrMissing, u32>,
    /// By state and reason. What is missing has no reason.
    troubles: BTreeMap<(StateOrMissing, Option<String>), WorkloadProblem>,
    lapses: HashMap<LocationName, Lapse>,
    rollouts: Vec<RolloutSummary>,
}

impl Tally {
    /// Takes in one workload.
    pub(super) fn add(&mut self, key: &WorkloadKey, spots: &[&Spot<'_>]) {
        let (mut troubled, mut rolling) = (Vec::new(), Vec::new());
        for spot in spots.iter().copied() {
            *self.states.entry(spot.standing).or_default() += 1;
            if let Some(freshness_proof) = spot.lapse {
                self.add_lapse(spot.location, freshness_proof);
                continue;
            }
            match spot.standing {
                StateOrMissing::Of(State::Deploying | State::Paused) => rolling.push(spot),
                StateOrMissing::Of(State::Ready | State::Idle | State::Suspended) => {}
                standing => troubled.push(((standing, reason(spot)), spot)),
            }
        }
        for ((state, reason), alike) in grouped(troubled) {
            let trouble = self.troubles.entry((state, reason)).or_insert_with_key(|(_, reason)| WorkloadProblem {
                state,
                cause: reason.as_ref().map_or("expected, and not reported".into(), |it| Reason(it.into()).in_words()),
                records: 0,
                not_serving: 0,
                workloads: Vec::new(),
                workload_count: 0,
            });
            (trouble.records, trouble.workload_count) = (trouble.records + alike.len(), trouble.workload_count + 1);
            for (_, same) in grouped(alike.into_iter().map(|spot| (wording(spot), spot))) {
                let affected = affected(key, &same);
                trouble.not_serving += affected.not_serving;
                trouble.workloads.push(affected);
            }
            trouble.workloads.sort_by_key(|it| Reverse((it.not_serving, it.location_count)));
            trouble.workloads.truncate(MAX_WORKLOADS);
        }
        if !rolling.is_empty() {
            let names = VersionNames::among(spots.iter().filter_map(|spot| spot.observation));
            let by_version = grouped(rolling.into_iter().filter_map(|spot| Some((wanted(spot, &names)?, spot))));
            self.rollouts.extend(by_version.into_iter().filter_map(|(_, alike)| rollout(key, &names, &alike, spots)));
        }
    }

    fn add_lapse(&mut self, location: &LocationName, freshness_proof: FreshnessProof<'_>) {
        let first = || Lapse {
            records: 0,
            obstacle: freshness_proof.obstacle.into(),
            confirmed_at: freshness_proof.confirmed_at,
        };
        let lapse = self.lapses.entry(location.clone()).or_insert_with(first);
        (lapse.records, lapse.confirmed_at) = (lapse.records + 1, lapse.confirmed_at.min(freshness_proof.confirmed_at));
    }

    pub(super) fn finish(
        self,
        view: &View,
        selection: &Selection,
        policy: &FreshnessPolicy,
        now: Timestamp,
    ) -> Overview {
        let mut concerns = self.concerns(view, selection, policy, now);
        let (mut troubles, mut rollouts) = (Vec::from_iter(self.troubles.into_values()), self.rollouts);
        let (trouble_count, concern_count, rollout_count) = (troubles.len(), concerns.len(), rollouts.len());
        troubles.sort_by_key(|it| {
            (
                it.not_serving == 0 && it.state != StateOrMissing::Of(State::Down),
                it.state.urgency(),
                Reverse(it.records),
            )
        });
        concerns.sort_by_key(|it| Reverse((it.unseen, it.location_count)));
        rollouts.sort_by_key(|it| it.since);
        troubles.truncate(MAX_CAUSES);
        concerns.truncate(MAX_CAUSES);
        rollouts.truncate(MAX_ROLLOUTS);
        Overview { states: self.states, troubles, trouble_count, concerns, concern_count, rollouts, rollout_count }
    }

    fn concerns(
        &self,
        view: &View,
        selection: &Selection,
        policy: &FreshnessPolicy,
        now: Timestamp,
    ) -> Vec<LocationProblem> {
        let mut concerns: BTreeMap<(String, bool), LocationProblem> = BTreeMap::new();
        let mut note = |name: &LocationName, message: &str, unseen, records, confirmed_at: Option<Timestamp>| {
            let first = || LocationProblem { message: message.into(), unseen, ..LocationProblem::default() };
            let concern = concerns.entry((message.into(), unseen)).or_insert_with(first);
            concern.locations.extend((concern.location_count < MAX_LOCATIONS).then(|| name.clone()));
            (concern.location_count, concern.records) = (concern.location_count + 1, concern.records + records);
            concern.confirmed_at = concern.confirmed_at.into_iter().chain(confirmed_at.filter(|_| unseen)).min();
        };
        for location in view.locations().filter(|location| selection.lists_location(view, &location.name)) {
            let it = location.summary(|it| selection.has_namespace(it), WorkloadCounts::default(), policy, now);
            match self.lapses.get(&it.name) {
                Some(Lapse { records, obstacle, confirmed_at }) => {
                    let message = if it.message.is_empty() { obstacle } else { &it.message };
                    note(&it.name, message, true, *records, *confirmed_at);
                }
                None if it.message.is_empty() => {}
                // Its own time of proof is that of the part which is live.
                None => note(
                    &it.name,
                    &it.message,
                    it.freshness != Freshness::Live,
                    0,
                    it.confirmed_at.filter(|_| !it.partial),
                ),
            }
        }
        selection.unknown_locations(view).for_each(|name| note(name, "no such location", true, 0, None));
        concerns.into_values().collect()
    }
}

/// Without a revision, since those differ between the locations of one rollout.
fn wanted(spot: &Spot<'_>, names: &VersionNames<'_>) -> Option<Text> {
    Some(names.of_images(&spot.observation?.wanted))
}

fn judged<'a>(spot: &Spot<'a>) -> Option<&'a Judgement> {
    spot.entry.filter(|entry| entry.unreadable.is_none())?.judged.as_ref()
}

/// Locations share a line only if one message is true of them all.
fn wording(spot: &Spot<'_>) -> (String, bool) {
    judged(spot).map_or_else(|| (message(spot), false), |it| (causes::gist(it), serves_nothing(it)))
}

/// What follows the cause, such as the version that still serves, is left out unless all say the same.
fn common_message(alike: &[&Spot<'_>]) -> String {
    let Some(first) = alike.first() else { return String::new() };
    let rest = |it: &Judgement| it.verdict.message.replacen(&causes::words(it), "", 1);
    let differs = |own: &&Judgement| alike.iter().filter_map(|spot| judged(spot)).any(|other| rest(other) != rest(own));
    judged(first).filter(differs).map_or_else(|| message(first), causes::words)
}

fn reason(spot: &Spot<'_>) -> Option<String> {
    spot.entry.map(|_| judged(spot).map_or(Reason::UNREADABLE, |it| it.verdict.reason.clone()).0.into())
}

fn message(spot: &Spot<'_>) -> String {
    let said = spot.entry.and_then(|it| it.unreadable.as_ref().or(it.judged.as_ref().map(|it| &it.verdict.message)));
    said.map(ToString::to_string).unwrap_or_default()
}

fn affected(key: &WorkloadKey, alike: &[&Spot<'_>]) -> AffectedWorkload {
    let readable = || alike.iter().filter_map(|spot| spot.entry).filter(|entry| entry.unreadable.is_none());
    AffectedWorkload {
        workload: key.qualified_name(),
        locations: alike.iter().take(MAX_LOCATIONS).map(|spot| spot.location.clone()).collect(),
        location_count: alike.len(),
        not_serving: readable().filter(|entry| entry.judged.as_ref().is_some_and(serves_nothing)).count(),
        message: common_message(alike),
        since: readable().map(|entry| entry.timeline.trouble_since).min(),
    }
}

fn rollout(
    key: &WorkloadKey,
    names: &VersionNames<'_>,
    under_way: &[&Spot<'_>],
    all: &[&Spot<'_>],
) -> Option<RolloutSummary> {
    let started = under_way.iter().filter_map(|spot| Some((spot.entry?.timeline.version_since, spot)));
    let (since, oldest) = started.min_by_key(|(since, _)| *since)?;
    let observations = || under_way.iter().filter_map(|spot| spot.observation);
    let version = wanted(oldest, names)?;
    let states = by_standing(all.iter().copied().filter(|spot| wanted(spot, names).as_ref() == Some(&version)));
    let alone = oldest.observation.filter(|_| states.values().sum::<u32>() == 1);
    Some(RolloutSummary {
        workload: key.qualified_name(),
        version: alone.map_or(version, |it| names.of(it, &it.wanted)).into(),
        states,
        ready: observations().map(|it| it.wanted.ready).fold(0, u32::saturating_add),
        desired: observations().filter_map(|it| it.desired).fold(0, u32::saturating_add),
        location: oldest.location.clone(),
        message: message(oldest),
        since,
    })
}
