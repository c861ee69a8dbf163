//! The one path for all change: decide, commit, apply, publish.
//!
//! One thread owns the store. It commits at once when idle, and whatever queued up meanwhile forms the next batch. It
//! also applies what other aggregators commit, and has always done so before it decides anything.

mod health;
mod retry;

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Instant;

use adsum_model::names::LocationName;
use adsum_model::time::Timestamp;
use parking_lot::RwLock;
use tokio::sync::{Notify, mpsc, oneshot, watch};

pub(crate) use self::health::StoreHealth;
pub(crate) use self::retry::retry_failed_store;
use crate::clock::Clock;
use crate::metrics::Metrics;
use crate::state::{Change, View};
use crate::store::{Store, StoreError};

/// How long to wait before a change that the store did not take is tried again.
pub(crate) const STORE_RETRY: std::time::Duration = std::time::Duration::from_secs(1);
const QUEUE: usize = 1_024;
/// Bounds how long a batch keeps readers from the view.
const BATCH: usize = 4_096;

/// The store did not take a change, or did not say that it had.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the aggregator cannot write to its store {0}")]
pub struct Unavailable(String);

impl Unavailable {
    fn stopped() -> Self {
        Self("(it is shutting down)".to_owned())
    }
}

impl From<StoreError> for Unavailable {
    fn from(error: StoreError) -> Self {
        Self(error.public_message())
    }
}

/// What a decision reads. Each is made against the view as it was before the batch, so a batch holds only
/// decisions that cannot affect each other.
pub(crate) enum Isolation {
    Location(LocationName),
    Exclusive,
    /// It reads nothing that another decision of this aggregator changes.
    Independent,
}

type Outcome = Result<(), Unavailable>;
type Confirm = Box<dyn FnOnce(Outcome) + Send>;
/// It is told why, if there is no turn to decide in.
type Decide = Box<dyn FnOnce(Result<(&View, Timestamp), Unavailable>) -> (Vec<Change>, Confirm) + Send>;

enum Job {
    Change(Isolation, Decide),
    Stop,
}

/// The numbered wishes for an up-to-date view. One reading of the store serves all that were made before it began.
#[derive(Default)]
struct RefreshRequests {
    made: AtomicU64,
    wake: Notify,
}

pub(crate) struct Writer {
    jobs: mpsc::Sender<Job>,
    health: watch::Receiver<StoreHealth>,
    tell: Weak<watch::Sender<StoreHealth>>,
    refreshes: Arc<RefreshRequests>,
    /// The last wish that was served, and how that went.
    served: watch::Receiver<(u64, Outcome)>,
}

impl Writer {
    pub(crate) fn start(
        mut store: Store,
        view: Arc<RwLock<View>>,
        clock: Arc<dyn Clock>,
        metrics: Metrics,
        fails: Arc<AtomicBool>,
    ) -> Result<Self, StoreError> {
        let (jobs, queue) = mpsc::channel(QUEUE);
        let ((tell, health), (serve, served)) = (watch::channel(StoreHealth::new(fails)), watch::channel((0, Ok(()))));
        let (tell, refreshes) = (Arc::new(tell), Arc::new(RefreshRequests::default()));
        let writer = Self { jobs, health, tell: Arc::downgrade(&tell), refreshes: refreshes.clone(), served };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(StoreError::Thread)?;
        store.disconnect();
        let work = move || {
            runtime.block_on(WriterThread { store, view, clock, metrics, tell: &tell, refreshes, serve }.run(queue));
            // A name lookup that hangs is not waited for.
            runtime.shutdown_background();
            // Only now, with the store closed, may `stop` return.
            drop(tell);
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
        let decide: Decide = Box::new(|turn| match turn.map(|(view, now)| decide(view, now)) {
            Ok((changes, result)) => (changes, Box::new(|committed| drop(reply.send(committed.map(|()| result))))),
            Err(why) => (Vec::new(), Box::new(|_| drop(reply.send(Err(why))))),
        });
        self.jobs.send(Job::Change(isolation, decide)).await.map_err(|_| Unavailable::stopped())?;
        outcome.await.map_err(|_| Unavailable::stopped())?
    }

    /// The same, for a decision that can be to change nothing and say why.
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
        let mut served = self.served.clone();
        let served = served.wait_for(|(last, _)| *last >= request).await;
        served.map_or(Err(Unavailable::stopped()), |served| served.1.clone())
    }

    /// A store that hangs reports no failure. This counts as one until the next commit.
    pub(crate) fn report_hanging(&self) {
        let why = Unavailable("(it does not answer in time); check its disk and its load".to_owned());
        self.tell.upgrade().inspect(|tell| tell.send_modify(|health| health.fail(&why)));
    }

    /// How many decisions wait for their turn.
    pub(crate) fn queued(&self) -> usize {
        QUEUE - self.jobs.capacity()
    }

    pub(crate) fn failure(&self) -> Option<Unavailable> {
        self.health.borrow().failure.clone()
    }

    pub(crate) fn health(&self) -> watch::Receiver<StoreHealth> {
        self.health.clone()
    }

    pub(crate) async fn stop(&self) {
        let _ = self.jobs.send(Job::Stop).await;
        let _ = self.health().wait_for(|_| false).await;
    }
}

struct WriterThread<'a> {
    store: Store,
    view: Arc<RwLock<View>>,
    clock: Arc<dyn Clock>,
    metrics: Metrics,
    tell: &'a watch::Sender<StoreHealth>,
    refreshes: Arc<RefreshRequests>,
    serve: watch::Sender<(u64, Outcome)>,
}

impl WriterThread<'_> {
    async fn run(mut self, mut queue: mpsc::Receiver<Job>) {
        let mut next = None;
        loop {
            next = match next {
                Some(Job::Stop) => return,
                Some(first) => self.batch(first, &mut queue).await,
                None => self.idle(&mut queue).await,
            };
        }
    }

    /// Waits for a job, or follows the store once.
    async fn idle(&mut self, queue: &mut mpsc::Receiver<Job>) -> Option<Job> {
        tokio::select! {
            biased;
            job = queue.recv() => return job.or(Some(Job::Stop)),
            () = self.store.notified() => {}
            () = self.refreshes.wake.notified() => if self.refreshes.made.load(Ordering::SeqCst) == self.serve.borrow().0 {
                return None;
            },
        }
        let _ = self.follow(false).await;
        None
    }

    /// Applies what others have committed, with or without taking the turn to commit.
    async fn follow(&mut self, take_turn: bool) -> Outcome {
        let refreshes = self.refreshes.made.load(Ordering::SeqCst);
        let followed = match take_turn {
            true => self.store.begin(&self.view, &*self.clock).await,
            false => self.store.catch_up(&self.view, &*self.clock).await,
        };
        let outcome = followed.map_err(Unavailable::from);
        self.announce(outcome.as_ref().err(), false);
        self.serve.send_if_modified(|served| std::mem::replace(served, (refreshes, outcome.clone())).0 < refreshes);
        outcome
    }

    /// Returns the job that did not fit, if any.
    async fn batch(&mut self, first: Job, queue: &mut mpsc::Receiver<Job>) -> Option<Job> {
        let mut next = Some(first);
        if let Err(why) = self.follow(true).await {
            self.metrics.commit_failures.inc();
            // Each would otherwise wait out a deadline of its own.
            while let Some(Job::Change(_, decide)) = next {
                decide(Err(why.clone())).1(Ok(()));
                next = queue.try_recv().ok();
            }
            return next;
        }
        let (mut changes, mut confirmations) = (Vec::new(), Vec::new());
        {
            let (mut taken, mut closed) = (HashSet::new(), false);
            let (view, now) = (self.view.read(), self.clock.now());
            while let Some(Job::Change(isolation, decide)) = next.take_if(|job| !closed && fits(job, &taken)) {
                let (decided, confirm) = decide(Ok((&view, now)));
                changes.extend(decided);
                confirmations.push(confirm);
                closed = match isolation {
                    Isolation::Location(name) => !taken.insert(name) || changes.len() >= BATCH,
                    Isolation::Exclusive => true,
                    Isolation::Independent => changes.len() >= BATCH,
                };
                next = queue.try_recv().ok();
            }
        }
        let outcome = self.commit(changes).await;
        confirmations.into_iter().for_each(|confirm| confirm(outcome.clone()));
        next
    }

    async fn commit(&mut self, changes: Vec<Change>) -> Outcome {
        if changes.is_empty() {
            self.store.rollback().await;
            return Ok(());
        }
        let began = Instant::now();
        let committed = self.store.commit(&changes, &self.view, self.clock.now()).await.map_err(Unavailable::from);
        self.metrics.commit_duration.observe(began.elapsed().as_secs_f64());
        match &committed {
            Ok(_) => self.metrics.changes.inc_by(changes.len() as u64),
            Err(_) => self.metrics.commit_failures.inc(),
        };
        let outcome = committed.map(|last| self.view.write().apply(last, changes));
        let was_failing = self.tell.borrow().failure.is_some();
        self.announce(outcome.as_ref().err(), outcome.is_ok() && (!was_failing || self.store.has_free_space()));
        outcome
    }

    /// Only a commit with room to spare ends a failure: a store that is full can still be read.
    fn announce(&self, failure: Option<&Unavailable>, committed: bool) {
        self.tell.send_if_modified(|health| {
            let was = health.failure.is_some();
            failure.inspect(|why| health.fail(why));
            if committed {
                health.recover();
            }
            was != health.failure.is_some()
        });
    }
}

fn fits(job: &Job, taken: &HashSet<LocationName>) -> bool {
    match job {
        Job::Change(Isolation::Location(name), _) => !taken.contains(name),
        Job::Change(Isolation::Exclusive, _) => taken.is_empty(),
        Job::Change(Isolation::Independent, _) => true,
        Job::Stop => false,
    }
}
