//! The latest numbered changes, for streams to read at their own speed. Nothing waits for a stream.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use super::Located;
use crate::roster::Location;

/// How far a stream can fall behind, or be away, and still go on without a new snapshot.
const CAPACITY: usize = 65_536;

pub(crate) enum Event {
    Changed(Located),
    Deleted(Located),
    /// Some of a location's records changed in freshness. Each stream works out which of its own did.
    Aged {
        before: Arc<Location>,
        after: Arc<Location>,
    },
}

pub(crate) struct Published {
    pub(crate) number: u64,
    pub(crate) event: Event,
    /// The stream message, encoded by the first stream that needs it.
    pub(crate) encoded: OnceLock<Option<Box<str>>>,
}

pub(crate) struct Feed {
    /// Random for each start. A cursor from another run, or from a store since restored, is never mistaken for ours.
    run: u64,
    recent: VecDeque<Arc<Published>>,
    /// The number of the last change that was dropped for lack of room.
    dropped: u64,
}

impl Default for Feed {
    fn default() -> Self {
        Self { run: rand::random(), recent: VecDeque::new(), dropped: 0 }
    }
}

impl Feed {
    pub(super) fn push(&mut self, number: u64, event: Event) {
        if self.recent.len() == CAPACITY {
            self.dropped = self.recent.pop_front().map_or(0, |oldest| oldest.number);
        }
        self.recent.push_back(Arc::new(Published { number, event, encoded: OnceLock::new() }));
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
