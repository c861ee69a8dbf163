//! Whether the store takes writes, and what the log says of that.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::time::Instant;

use super::Unavailable;

/// A store that fails again this soon after a recovery must then work for this long before the log says that it does.
/// One that is nearly full takes some commits and refuses others.
const SETTLING: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub(crate) struct StoreHealth {
    pub(crate) failure: Option<Unavailable>,
    /// Whether there is one, for those who ask once for each record.
    fails: Arc<AtomicBool>,
    /// The failure that the log last spoke of, until it speaks of a recovery.
    logged: Option<Unavailable>,
    recovered: Option<Instant>,
    /// Before this, no recovery is logged.
    settles: Option<Instant>,
}

impl StoreHealth {
    pub(crate) fn new(fails: Arc<AtomicBool>) -> Self {
        Self { failure: None, fails, logged: None, recovered: None, settles: None }
    }

    /// Each new cause is logged, since the first is often only that a connection ended.
    pub(crate) fn fail(&mut self, why: &Unavailable) {
        self.failure = Some(why.clone());
        self.fails.store(true, Ordering::Relaxed);
        self.settles = self.recovered.filter(|at| at.elapsed() < SETTLING).map(|_| Instant::now() + SETTLING);
        if self.logged.replace(why.clone()).as_ref() != Some(why) {
            tracing::error!("{why}");
        }
    }

    /// After each good commit.
    pub(crate) fn recover(&mut self) {
        if self.failure.take().is_some() {
            self.fails.store(false, Ordering::Relaxed);
            self.recovered = Some(Instant::now());
        }
        if self.logged.take_if(|_| self.settles.is_none_or(|at| at <= Instant::now())).is_some() {
            tracing::info!("the store takes writes again");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::StoreError;

    #[test]
    fn the_log_does_not_follow_a_store_that_keeps_failing_and_recovering() {
        let mut health = StoreHealth::new(Arc::default());
        let why = Unavailable::from(StoreError::Full("adsum.db".into()));
        let mut recoveries = 0;
        for _ in 0..99 {
            health.fail(&why);
            health.recover();
            assert!(health.failure.is_none());
            recoveries += u32::from(health.logged.is_none());
        }
        assert_eq!(recoveries, 1);
        health.settles = Some(Instant::now());
        health.recover();
        assert!(health.logged.is_none());
    }
}
