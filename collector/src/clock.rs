//! The collector's two uses of time: the age of a proof, and the cluster's own time for allowances.

use std::time::{Duration, SystemTime};

use adsum_model::Timestamp;
use tokio::time::Instant;

/// A moment whose age is never understated: the monotonic clock stops while a machine sleeps, and the wall clock
/// can be set back, so both are kept.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ProofTime {
    instant: Instant,
    wall: SystemTime,
}

impl ProofTime {
    pub(crate) fn now() -> Self {
        Self { instant: Instant::now(), wall: SystemTime::now() }
    }

    pub(crate) fn plus(self, duration: Duration) -> Self {
        Self { instant: self.instant + duration, wall: self.wall + duration }
    }

    pub(crate) fn age(self) -> Duration {
        self.instant.elapsed().max(self.wall.elapsed().unwrap_or_default())
    }
}

/// The API server's time, from its `Date` headers. Objects carry the cluster's timestamps, so allowances must be
/// counted on its clock, wherever the collector runs.
///
/// Between headers it ignores the wall clock, a leap of which would fail every rollout in progress.
#[derive(Default)]
pub(crate) struct ClusterClock {
    anchor: Option<(Timestamp, Instant)>,
}

impl ClusterClock {
    /// A header is cut to the second and takes time to arrive; a smaller step back than this is only that.
    const TOLERANCE: Duration = Duration::from_secs(3);

    pub(crate) fn now(&self) -> Timestamp {
        self.anchor.map_or_else(|| SystemTime::now().into(), |(time, instant)| time + instant.elapsed())
    }

    /// How far the cluster's clock is ahead of this machine's. `None` until the API server has sent a date.
    pub(crate) fn ahead_ms(&self) -> Option<i64> {
        self.anchor.map(|_| self.now().millis() - Timestamp::from(SystemTime::now()).millis())
    }

    pub(crate) fn correct(&mut self, date: Timestamp) {
        let now = self.now();
        if self.anchor.is_none() || date > now || now.since(date) > Self::TOLERANCE {
            self.anchor = Some((date, Instant::now()));
        }
    }
}
