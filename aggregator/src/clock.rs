//! The aggregator's time, on which every age is taken.

use std::time::{Instant, SystemTime};

use adsum_model::time::Timestamp;
use parking_lot::Mutex;

/// A source of the time.
pub trait Clock: Send + Sync {
    /// The time now. It never goes backwards.
    fn now(&self) -> Timestamp;
}

/// The wall clock, except that it keeps going forward when that is set back, which would make old data look new.
pub struct SystemClock {
    anchor: Mutex<(Timestamp, Instant)>,
}

impl Default for SystemClock {
    fn default() -> Self {
        Self { anchor: Mutex::new((SystemTime::now().into(), Instant::now())) }
    }
}

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        let mut anchor = self.anchor.lock();
        let (wall, steady) = (Timestamp::from(SystemTime::now()), anchor.0 + anchor.1.elapsed());
        if wall > steady {
            *anchor = (wall, Instant::now());
        }
        wall.max(steady)
    }
}
