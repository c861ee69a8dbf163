//! The one path for all change: decide, commit, apply, publish.
//!
//! One thread owns the store. It commits at once when idle, and whatever queued up meanwhile forms the next batch. It
//! also applies what other aggregators commit, and has always done so before it decides anything.

mod health;
mod retry;
#[cfg(test)]
mod tests;
mod thread;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use adsum_model::time::Timestamp;
use parking_lot::RwLock;
use tokio::sync::{mpsc, oneshot, watch};

pub(crate) use self::health::StoreHealth;
pub use self::health::Unavailable;
pub(crate) use self::retry::retry_failed_store;
pub(crate) use self::thread::Isolation;
use self::thread::{Decide, Job, Outcome, RefreshRequests, WriterThread};
use crate::clock::Clock;
use crate::metrics::Metrics;
use crate::state::{Change, View};
use crate::store::{Store, StoreError};

/// How long to wait before a change that the store did not take is tried again.
pub(crate) const STORE_RETRY: Duration = Duration::from_secs(1);
const MAX_QUEUED: usize = 1_024;

pub(crate) struct Writer {
    jobs: mpsc::Sender<Job>,
    health: watch::Receiver<StoreHealth>,
    /// It is weak, since `stop` waits for the thread to drop the sender.
    health_sender: Weak<watch::Sender<StoreHealth>>,
    refreshes: Arc<RefreshRequests>,
    /// The number of the last refresh request that was served, and how that went.
    refreshed: watch::Receiver<(u64, Outcome)>,
}

impl Writer {
    pub(crate) fn start(
        mut store: Store,
        view: Arc<RwLock<View>>,
        clock: Arc<dyn Clock>,
        metrics: Metrics,
        store_fails: Arc<AtomicBool>,
    ) -> Result<Self, StoreError> {
        let (jobs, queue) = mpsc::channel(MAX_QUEUED);
        let health = Arc::new(watch::Sender::new(StoreHealth::new(store_fails)));
        let refreshes = Arc::new(RefreshRequests::default());
        let refreshed = watch::Sender::new((0, Ok(())));
        let writer = Self {
            jobs,
            health: health.subscribe(),
            health_sender: Arc::downgrade(&health),
            refreshes: refreshes.clone(),
            refreshed: refreshed.subscribe(),
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(StoreError::Thread)?;
        store.disconnect();
        let work = move || {
            let thread = WriterThread { store, view, clock, metrics, health: &health, refreshes, refreshed };
            runtime.block_on(thread.run(queue));
            // A name lookup that hangs is not waited for.
            runtime.shutdown_background();
            // Only now, with the store closed, may `stop` return.
            drop(health);
        };
        std::thread::Builder::new().name("writer".into()).spawn(work).map_err(StoreError::Thread)?;
        Ok(writer)
    }

    /// Runs `decide`, and returns its result once its changes are committed and visible.
    pub(crate) async fn submit<T: Send + 'static>(
        &self,
        isolation: Isolation,
        decide: impl FnOnce(&View, Timestamp) -> (Vec<Change>, T) + Send + 'static,
    ) -> Result<T, Unavailable> {
        let (reply, outcome) = oneshot::channel();
        let decide: Decide = Box::new(|begun| {
            let (changes, result) = match begun.map(|(view, now)| decide(view, now)) {
                Ok((changes, result)) => (changes, Ok(result)),
                Err(why) => (Vec::new(), Err(why)),
            };
            (changes, Box::new(|committed: Outcome| drop(reply.send(committed.and(result)))))
        });
        self.jobs.send(Job::Decide(isolation, decide)).await.map_err(|_| Unavailable::stopped())?;
        outcome.await.map_err(|_| Unavailable::stopped())?
    }

    /// Like [`submit`](Self::submit), for a decision that can refuse, and then changes nothing.
    pub(crate) async fn attempt<T: Send + 'static, E: Send + 'static>(
        &self,
        isolation: Isolation,
        decide: impl FnOnce(&View, Timestamp) -> Result<(Vec<Change>, T), E> + Send + 'static,
    ) -> Result<Result<T, E>, Unavailable> {
        let decide = |view: &View, now| match decide(view, now) {
            Ok((changes, result)) => (changes, Ok(result)),
            Err(why) => (Vec::new(), Err(why)),
        };
        self.submit(isolation, decide).await
    }

    /// Returns once the view holds all that any aggregator had committed before the call.
    pub(crate) async fn catch_up(&self) -> Outcome {
        let request = self.refreshes.made.fetch_add(1, Ordering::SeqCst) + 1;
        self.refreshes.wake.notify_one();
        let mut refreshed = self.refreshed.clone();
        let served = refreshed.wait_for(|(last, _)| *last >= request).await;
        served.map_or(Err(Unavailable::stopped()), |served| served.1.clone())
    }

    /// A store that hangs reports no failure. This counts as one until the next commit.
    pub(crate) fn report_hanging(&self) {
        self.health_sender.upgrade().inspect(|it| it.send_modify(|health| health.fail(&Unavailable::hanging())));
    }

    /// How many decisions are waiting.
    pub(crate) fn queued(&self) -> usize {
        MAX_QUEUED - self.jobs.capacity()
    }

    pub(crate) fn failure(&self) -> Option<Unavailable> {
        self.health.borrow().failure.clone()
    }

    pub(crate) fn health(&self) -> watch::Receiver<StoreHealth> {
        self.health.clone()
    }

    /// Commits what is queued, and returns once the store is closed.
    pub(crate) async fn stop(&self) {
        let _ = self.jobs.send(Job::Stop).await;
        let _ = self.health().wait_for(|_| false).await;
    }
}
