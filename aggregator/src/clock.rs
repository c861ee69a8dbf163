//! The aggregator's time, on which every age is taken.

use std::time::{Instant, SystemTime};

use adsum_model::Timestamp;
use parking_lot::Mutex;

/// A source of the time.
pub trait Clock: Send + Sync {
    /// The time now. It never goes backwards.
    fn now(&self) -> Timestamp;

    /// A shared store says what time it is, the first time before anything has asked.
    fn agree(&self, _time: Timestamp) {}
}

/// The wall clock, or a shared store's, so that aggregators whose own clocks differ show the same ages. It keeps going
/// forward when either is set back, which would make old data look new.
pub struct SystemClock(Mutex<Anchor>);

struct Anchor {
    time: Timestamp,
    at: Instant,
    goes_by_store: bool,
}

impl Anchor {
    fn at_least(&mut self, time: Timestamp) -> Timestamp {
        let steady = self.time + self.at.elapsed();
        if time > steady {
            self.time = time;
            self.at = Instant::now();
        }
        time.max(steady)
    }
}

impl Default for SystemClock {
    fn default() -> Self {
        Self(Mutex::new(Anchor { time: SystemTime::now().into(), at: Instant::now(), goes_by_store: false }))
    }
}

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        let mut anchor = self.0.lock();
        let wall = if anchor.goes_by_store { anchor.time } else { SystemTime::now().into() };
        anchor.at_least(wall)
    }

    fn agree(&self, time: Timestamp) {
        let mut anchor = self.0.lock();
        if !anchor.goes_by_store {
            *anchor = Anchor { time, at: Instant::now(), goes_by_store: true };
        }
        anchor.at_least(time);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_stores_time_replaces_the_wall_clock_and_then_only_moves_it_forward() {
        let clock = SystemClock::default();
        let hour = Duration::from_hours(1);
        let start = clock.now() - hour * 9;
        let hours_on = [start, start + hour * 2, start + hour].map(|time| {
            clock.agree(time);
            clock.now().since(start).as_secs() / 3_600
        });
        assert_eq!(hours_on, [0, 2, 2]);
    }
}
