//! How long each location has lately been out of sight, so that a link which comes and goes cannot put off its alert.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use adsum_model::names::LocationName;
use adsum_model::time::Timestamp;

use crate::state::Location;

/// For each location. It takes a delay of days, or a very short `--silent-after`, to reach this.
const MAX_LAPSES: usize = 1_000;

#[derive(Default)]
struct Past {
    /// The location's last whole proof.
    proven: Option<Timestamp>,
    /// That proof was too old in the last round.
    was_lapsed: bool,
    /// From a proof to the arrival of the next, oldest first. They do not overlap.
    lapses: VecDeque<(Timestamp, Timestamp)>,
}

/// It is not stored: after a restart, only the lapse that is under way counts.
#[derive(Default)]
pub(super) struct PastOutages(HashMap<LocationName, Past>);

impl PastOutages {
    /// Takes in a location's last whole proof. Only the time from `not_before` on can be the location's fault.
    pub(super) fn observe(
        &mut self,
        location: &Location,
        silent_after: Duration,
        not_before: Timestamp,
        now: Timestamp,
    ) {
        let Some(proven) = location.wholly_proven() else { return };
        let past = self.0.entry(location.name.clone()).or_default();
        let was_lapsed = std::mem::replace(&mut past.was_lapsed, now.since(proven) >= silent_after);
        let Some(before) = past.proven.replace(proven).filter(|before| *before < proven) else { return };
        let start = before.max(not_before).max(past.lapses.back().map_or(before, |(_, end)| *end));
        // A round may miss some proofs, so only the location can tell whether it lapsed between two that were seen.
        let came_back = Some(location.wholly_live_since()).filter(|it| it.since(before) >= silent_after);
        // Proofs that all arrive too old never bring it back.
        if let Some(end) = came_back.or(was_lapsed.then_some(now)).filter(|end| start < *end) {
            past.lapses.push_back((start, end));
        }
        if past.lapses.len() > MAX_LAPSES {
            past.lapses.pop_front();
        }
    }

    /// When the lapses between two moments began, and how long they took in all; nothing if there were none.
    pub(super) fn between(&self, name: &LocationName, from: Timestamp, to: Timestamp) -> Option<(Timestamp, Duration)> {
        let clipped = self.0.get(name)?.lapses.iter().map(|(start, end)| (from.max(*start), to.min(*end)));
        let within = clipped.filter(|(start, end)| start < end).map(|(start, end)| (start, end.since(start)));
        within.reduce(|(first, total), (_, length)| (first, total + length))
    }

    /// Forgets the lapses of locations that are gone, and those that have been answered for.
    pub(super) fn forget(&mut self, is_gone: impl Fn(&LocationName) -> bool, is_known: impl Fn(&LocationName) -> bool) {
        self.0.retain(|name, past| !is_gone(name) && (past.lapses.is_empty() || !is_known(name)));
    }
}
