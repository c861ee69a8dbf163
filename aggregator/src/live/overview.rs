//! Sums records up as they go by: counts, troubles by cause, what is wrong with locations, and rollouts.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use adsum_model::api::{Affected, Concern, Overview, Rollout, Standing, Trouble, WorkloadCounts};
use adsum_model::freshness::{Currency, Freshness};
use adsum_model::names::{LocationName, WorkloadKey};
use adsum_model::reason::Reason;
use adsum_model::time::Timestamp;
use adsum_model::verdict::State;

use crate::questions::grouped;
use crate::questions::matrix::{Spot, by_standing};
use crate::questions::why::serves_nothing;
use crate::roster::Policy;
use crate::view::{Selection, View};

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
    states: BTreeMap<Standing, u32>,
    /// By state and reason. What is missing has no reason.
    troubles: BTreeMap<(Standing, Option<String>), Trouble>,
    lapses: HashMap<LocationName, Lapse>,
    rollouts: Vec<Rollout>,
}

impl Tally {
    /// Takes in one workload.
    pub(super) fn add(&mut self, key: &WorkloadKey, spots: &[&Spot<'_>]) {
        let (mut troubled, mut rolling) = (Vec::new(), Vec::new());
        for spot in spots.iter().copied() {
            *self.states.entry(spot.standing).or_default() += 1;
            if let Some(currency) = spot.lapse {
                self.add_lapse(spot.location, currency);
                continue;
            }
            match spot.standing {
                Standing::Of(State::Deploying | State::Paused) => rolling.extend(label(spot).map(|it| (it, spot))),
                Standing::Of(State::Ready | State::Idle | State::Suspended) => {}
                standing => troubled.push(((standing, reason(spot)), spot)),
            }
        }
        for ((state, reason), alike) in grouped(troubled) {
            let trouble = self.troubles.entry((state, reason)).or_insert_with_key(|(_, reason)| Trouble {
                state,
                cause: reason.as_ref().map_or("expected, and not reported".into(), |it| Reason(it.into()).in_words()),
                records: 0,
                workloads: Vec::new(),
                workload_count: 0,
            });
            (trouble.records, trouble.workload_count) = (trouble.records + alike.len(), trouble.workload_count + 1);
            trouble.workloads.push(affected(key, &alike));
            trouble.workloads.sort_by_key(|it| Reverse((it.not_serving, it.location_count)));
            trouble.workloads.truncate(MAX_WORKLOADS);
        }
        self.rollouts.extend(grouped(rolling).into_iter().filter_map(|(it, alike)| rollout(key, it, &alike, spots)));
    }

    fn add_lapse(&mut self, location: &LocationName, currency: Currency<'_>) {
        let first = || Lapse { records: 0, obstacle: currency.obstacle.into(), confirmed_at: currency.confirmed_at };
        let lapse = self.lapses.entry(location.clone()).or_insert_with(first);
        (lapse.records, lapse.confirmed_at) = (lapse.records + 1, lapse.confirmed_at.min(currency.confirmed_at));
    }

    pub(super) fn finish(self, view: &View, selection: &Selection, policy: &Policy, now: Timestamp) -> Overview {
        let mut concerns = self.concerns(view, selection, policy, now);
        let (mut troubles, mut rollouts) = (Vec::from_iter(self.troubles.into_values()), self.rollouts);
        let (trouble_count, concern_count, rollout_count) = (troubles.len(), concerns.len(), rollouts.len());
        troubles.sort_by_key(|it| (it.state.urgency(), Reverse(it.records)));
        concerns.sort_by_key(|it| Reverse((it.unseen, it.location_count)));
        rollouts.sort_by_key(|it| it.since);
        troubles.truncate(MAX_CAUSES);
        concerns.truncate(MAX_CAUSES);
        rollouts.truncate(MAX_ROLLOUTS);
        Overview { states: self.states, troubles, trouble_count, concerns, concern_count, rollouts, rollout_count }
    }

    fn concerns(&self, view: &View, selection: &Selection, policy: &Policy, now: Timestamp) -> Vec<Concern> {
        let mut concerns: BTreeMap<(String, bool), Concern> = BTreeMap::new();
        let mut note = |name: &LocationName, message: &str, unseen, records, confirmed_at: Option<Timestamp>| {
            let first = || Concern { message: message.into(), unseen, ..Concern::default() };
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
        selection.strangers(view).for_each(|name| note(name, "no such location", true, 0, None));
        concerns.into_values().collect()
    }
}

fn label<'a>(spot: &Spot<'a>) -> Option<&'a str> {
    Some(&spot.observation?.wanted.label)
}

fn reason(spot: &Spot<'_>) -> Option<String> {
    let entry = spot.entry?;
    let judged = entry.judged.as_ref().filter(|_| entry.unreadable.is_none());
    Some(judged.map_or(Reason::UNREADABLE, |it| it.verdict.reason.clone()).0.into())
}

fn message(spot: &Spot<'_>) -> String {
    let said = spot.entry.and_then(|it| it.unreadable.as_ref().or(it.judged.as_ref().map(|it| &it.verdict.message)));
    said.map(ToString::to_string).unwrap_or_default()
}

fn affected(key: &WorkloadKey, alike: &[&Spot<'_>]) -> Affected {
    let readable = || alike.iter().filter_map(|spot| spot.entry).filter(|entry| entry.unreadable.is_none());
    Affected {
        workload: key.exactly(),
        locations: alike.iter().take(MAX_LOCATIONS).map(|spot| spot.location.clone()).collect(),
        location_count: alike.len(),
        not_serving: readable().filter(|entry| entry.judged.as_ref().is_some_and(serves_nothing)).count(),
        message: alike.first().map(|spot| message(spot)).unwrap_or_default(),
        since: readable().map(|entry| entry.course.trouble_since).min(),
    }
}

fn rollout(key: &WorkloadKey, version: &str, under_way: &[&Spot<'_>], all: &[&Spot<'_>]) -> Option<Rollout> {
    let started = under_way.iter().filter_map(|spot| Some((spot.entry?.course.version_since, spot)));
    let (since, oldest) = started.min_by_key(|(since, _)| *since)?;
    let observations = || under_way.iter().filter_map(|spot| spot.observation);
    Some(Rollout {
        workload: key.exactly(),
        version: version.into(),
        states: by_standing(all.iter().copied().filter(|spot| label(spot) == Some(version))),
        ready: observations().map(|it| it.wanted.ready).fold(0, u32::saturating_add),
        desired: observations().filter_map(|it| it.desired).fold(0, u32::saturating_add),
        location: oldest.location.clone(),
        message: message(oldest),
        since,
    })
}
