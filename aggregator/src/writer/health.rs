//! Whether the store takes writes, and what the log says of that.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::time::Instant;

use crate::store::StoreError;

/// A store that fails again this soon after a recovery must then work for this long before the log says that it does.
/// One that is nearly full takes some commits and refuses others.
const SETTLING: Duration = Duration::from_secs(60);

/// The store did not take a change, or did not say that it had.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the aggregator cannot write to its store {0}")]
pub struct Unavailable(String);

impl Unavailable {
    pub(super) fn stopped() -> Self {
        Self("(it is shutting down)".to_owned())
    }

    pub(super) fn hanging() -> Self {
        Self("(it does not answer in time); check its disk and its load".to_owned())
    }
}

impl From<StoreError> for Unavailable {
    fn from(error: StoreError) -> Self {
        Self(error.public_message())
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct StoreHealth {
    pub(crate) failure: Option<Unavailable>,
    /// Whether there is a failure, for readers that ask once for each record and so cannot take a lock.
    fails: Arc<AtomicBool>,
    /// The last failure that was logged, until a recovery is.
    logged: Option<Unavailable>,
    recovered: Option<Instant>,
    /// Before this, no recovery is logged.
    settles: Option<Instant>,
}

impl StoreHealth {
    pub(super) fn new(fails: Arc<AtomicBool>) -> Self {
        Self { fails, ..Self::default() }
    }

    /// Each new cause is logged, since the first is often only that a connection ended.
    pub(super) fn fail(&mut self, why: &Unavailable) {
        self.failure = Some(why.clone());
        self.fails.store(true, Ordering::Relaxed);
        self.settles = self.recovered.filter(|at| at.elapsed() < SETTLING).map(|_| Instant::now() + SETTLING);
        if self.logged.replace(why.clone()).as_ref() != Some(why) {
            tracing::error!("{why}");
        }
    }

    /// After each good commit.
    pub(super) fn recover(&mut self) {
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
