//! The one path for all change: decide, commit, apply, publish.
//!
//! One thread owns the store. It commits at once when idle, and whatever queued up meanwhile forms the next batch. It
//! also applies what other aggregators commit, and has always done so before it decides anything.

mod health;
#[cfg(test)]
mod tests;
mod thread;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::RwLock;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::sleep;

pub(crate) use self::health::StoreHealth;
pub use self::health::Unavailable;
pub(crate) use self::thread::{Decide, Isolation};
use self::thread::{Job, Outcome, WriterThread};
use crate::clock::Clock;
use crate::metrics::Metrics;
use crate::state::{Change, Location, View};
use crate::store::{Store, StoreError};

/// How long to wait before a change that the store did not take is tried again.
pub(crate) const STORE_RETRY: Duration = Duration::from_secs(1);
const MAX_QUEUED: usize = 1_024;

pub(crate) struct Writer {
    jobs: mpsc::Sender<Job>,
    health: watch::Receiver<StoreHealth>,
    /// It is weak, since `stop` waits for the thread to drop the sender.
    health_sender: Weak<watch::Sender<StoreHealth>>,
    /// Counts the requests for an up-to-date view. One read of the store serves all that were made before it began.
    refresh_requests: watch::Sender<u64>,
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
        let (request_sender, refresh_requests) = watch::channel(0);
        let refreshed = watch::Sender::new((0, Ok(())));
        let writer = Self {
            jobs,
            health: health.subscribe(),
            health_sender: Arc::downgrade(&health),
            refresh_requests: request_sender,
            refreshed: refreshed.subscribe(),
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(StoreError::Thread)?;
        store.disconnect();
        let work = move || {
            let thread = WriterThread { store, view, clock, metrics, health: &health, refresh_requests, refreshed };
            runtime.block_on(thread.run(queue));
            // A name lookup that hangs is not waited for.
            runtime.shutdown_background();
            // Only now, with the store closed, may `stop` return.
            drop(health);
        };
        std::thread::Builder::new().name("writer".into()).spawn(work).map_err(StoreError::Thread)?;
        Ok(writer)
    }

    /// Returns once the changes that `decide` makes are committed and visible.
    pub(crate) async fn commit(&self, isolation: Isolation, decide: impl Decide<Vec<Change>>) -> Outcome {
        let (reply, outcome) = oneshot::channel();
        self.jobs.send(Job::Decide(isolation, Box::new(decide), reply)).await.map_err(|_| Unavailable::stopped())?;
        outcome.await.map_err(|_| Unavailable::stopped())?
    }

    /// Decides and commits again and again, until the store takes the changes.
    pub(crate) async fn commit_with_retry(&self, isolation: Isolation, decide: impl Decide<Vec<Change>> + Clone) {
        while self.commit(isolation.clone(), decide.clone()).await.is_err() {
            sleep(STORE_RETRY).await;
        }
    }

    /// Like [`commit`](Self::commit), for a decision that also has a result.
    pub(crate) async fn submit<T: Send + 'static>(
        &self,
        isolation: Isolation,
        decide: impl Decide<(Vec<Change>, T)>,
    ) -> Result<T, Unavailable> {
        let (reply, result) = oneshot::channel();
        let decide = |view: &View, now| {
            let (changes, result) = decide(view, now);
            let _ = reply.send(result);
            changes
        };
        self.commit(isolation, decide).await?;
        result.await.map_err(|_| Unavailable::stopped())
    }

    /// Like [`submit`](Self::submit), for a decision that can refuse, and then changes nothing.
    pub(crate) async fn attempt<T: Send + 'static, E: Send + 'static>(
        &self,
        isolation: Isolation,
        decide: impl Decide<Result<(Vec<Change>, T), E>>,
    ) -> Result<Result<T, E>, Unavailable> {
        let decide = |view: &View, now| match decide(view, now) {
            Ok((changes, result)) => (changes, Ok(result)),
            Err(why) => (Vec::new(), Err(why)),
        };
        self.submit(isolation, decide).await
    }

    /// Returns once the view holds all that any aggregator had committed before the call.
    pub(crate) async fn catch_up(&self) -> Outcome {
        self.refresh_requests.send_modify(|made| *made += 1);
        let request = *self.refresh_requests.borrow();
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

/// Only a commit shows that a store is back, and an aggregator that is not ready may be sent nothing to commit.
pub(crate) async fn retry_failed_store(writer: Arc<Writer>) {
    let any_row_again = |view: &View, _| {
        let location = view.locations().next().map(|it| Change::Location(Location::clone(it).into()));
        Vec::from_iter(location.or_else(|| Some(Change::Token(view.tokens().next()?.clone().into()))))
    };
    let mut health = writer.health();
    while health.wait_for(|health| health.failure.is_some()).await.is_ok() {
        sleep(STORE_RETRY).await;
        let _ = writer.commit(Isolation::Exclusive, any_row_again).await;
    }
}
