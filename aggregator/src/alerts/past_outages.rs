//! Each location's recent outages, so that a flapping link cannot put off its alert for ever.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use adsum_model::{LocationName, Timestamp};

use super::context::{EvaluationContext, ViewAt};
use super::silences;
use crate::state::Location;
use crate::state::alerts::AlertCondition;

/// For each location. It takes a delay of days, or a very short `--silent-after`, to reach this.
const MAX_OUTAGES: usize = 1_000;

#[derive(Default)]
struct OutageLog {
    last_proof: Option<Timestamp>,
    /// That proof was too old at the last evaluation.
    was_silent: bool,
    /// Each runs from a proof to the arrival of the next. They are in order, and do not overlap.
    outages: VecDeque<(Timestamp, Timestamp)>,
}

/// This is not stored: after a restart, only the outage that is under way counts.
#[derive(Default)]
pub(super) struct PastOutages(HashMap<LocationName, OutageLog>);

impl PastOutages {
    /// Notes new outages. Forgets retired locations, and the outages that an alert or a silence accounts for.
    pub(super) fn update(&mut self, context: EvaluationContext<'_>) {
        let ViewAt { view, now, .. } = context.at;
        view.locations().for_each(|it| self.observe(it, context));
        let is_accounted_for = |it: &Location| {
            context.fired.contains(&(&AlertCondition::Unseen, &it.name)) || silences::until(view, it, now).is_some()
        };
        self.0
            .retain(|name, log| view.location(name).is_some_and(|it| log.outages.is_empty() || !is_accounted_for(it)));
    }

    /// Notes an outage if the location's latest proof ends one. Time within the grace period does not count.
    fn observe(&mut self, location: &Location, context: EvaluationContext<'_>) {
        let Some(proven) = location.last_full_proof() else { return };
        let now = context.at.now;
        let silent_after = context.at.silent_after();
        let log = self.0.entry(location.name.clone()).or_default();
        let was_silent = std::mem::replace(&mut log.was_silent, now.since(proven) >= silent_after);
        let Some(before) = log.last_proof.replace(proven).filter(|before| *before < proven) else { return };
        let start = before.max(context.grace_until).max(log.outages.back().map_or(before, |(_, end)| *end));
        // Evaluations may miss proofs, so only the location can tell whether it was silent between two that were seen.
        let came_back = Some(location.fully_live_since()).filter(|it| it.since(before) >= silent_after);
        // A location whose proofs all arrive too old never comes back.
        if let Some(end) = came_back.or(was_silent.then_some(now)).filter(|end| start < *end) {
            log.outages.push_back((start, end));
        }
        if log.outages.len() > MAX_OUTAGES {
            log.outages.pop_front();
        }
    }

    /// When the first outage between two moments began, and how long all of them took; nothing if there was none.
    pub(super) fn between(&self, name: &LocationName, from: Timestamp, to: Timestamp) -> Option<(Timestamp, Duration)> {
        let clipped = self.0.get(name)?.outages.iter().map(|(start, end)| (from.max(*start), to.min(*end)));
        let within = clipped.filter(|(start, end)| start < end).map(|(start, end)| (start, end.since(start)));
        within.reduce(|(first, total), (_, length)| (first, total + length))
    }
}
