//! The latest numbered changes, for streams to read at their own speed. Nothing waits for a stream.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use adsum_model::names::LocationName;

use super::Located;
use crate::roster::Location;

/// How far a stream can fall behind, or be away, and still go on without a new snapshot. A change that
/// holds bulky locations counts several times.
const CAPACITY: usize = 65_536;

pub(crate) enum Event {
    Changed(Located, Precedence),
    /// The same, and it has joined or left a system.
    Reassigned(Located, Precedence),
    Deleted(Located, Precedence),
    /// Some of a location's records changed in freshness. Each stream works out which of its own did.
    Aged {
        before: Arc<Location>,
        after: Arc<Location>,
    },
    /// Labels or environments changed, so a selector may pick other locations.
    Regrouped,
    Retired(LocationName),
}

impl Event {
    fn weight(&self) -> usize {
        match self {
            Self::Aged { before, after } => before.bulk().max(after.bulk()),
            _ => 1,
        }
    }
}

/// Whether a changed entry is the one that its bare name means in its location.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Precedence {
    First,
    Outranked,
    /// The name has passed to it from another kind, or from it to another.
    HandedOver,
}

pub(crate) struct Published {
    pub(crate) number: u64,
    pub(crate) event: Event,
    pub(crate) at: Instant,
    /// The stream message, encoded by the first stream that needs it.
    pub(crate) encoded: OnceLock<Option<Box<str>>>,
}

pub(crate) struct Feed {
    /// Random for each start. A cursor from another run, or from a store since restored, is never mistaken for ours.
    run: u64,
    recent: VecDeque<Arc<Published>>,
    weight: usize,
    /// The number of the last change that was dropped for lack of room.
    dropped: u64,
}

impl Default for Feed {
    fn default() -> Self {
        Self { run: rand::random(), recent: VecDeque::new(), weight: 0, dropped: 0 }
    }
}

impl Feed {
    pub(super) fn push(&mut self, number: u64, event: Event) {
        self.weight += event.weight();
        while self.weight > CAPACITY
            && let Some(oldest) = self.recent.pop_front()
        {
            (self.weight, self.dropped) = (self.weight - oldest.event.weight(), oldest.number);
        }
        self.recent.push_back(Arc::new(Published { number, event, at: Instant::now(), encoded: OnceLock::new() }));
    }

    pub(crate) fn latest(&self) -> u64 {
        self.recent.back().map_or(0, |latest| latest.number)
    }

    /// The changes after `number`, unless some have been dropped.
    pub(crate) fn after(&self, number: u64) -> Option<impl Iterator<Item = &Arc<Published>>> {
        let start = self.recent.partition_point(|published| published.number <= number);
        (self.dropped..=self.latest()).contains(&number).then(|| self.recent.range(start..))
    }

    /// What every cursor of this run begins with; the change's number follows.
    pub(crate) fn cursor_prefix(&self) -> String {
        format!("{:016x}-", self.run)
    }
}
