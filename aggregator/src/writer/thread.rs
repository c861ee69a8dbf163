//! The thread that owns the store, and how it forms batches.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use adsum_model::{LocationName, Timestamp};
use parking_lot::RwLock;
use tokio::sync::{mpsc, oneshot, watch};

use super::health::{StoreHealth, Unavailable};
use crate::clock::Clock;
use crate::metrics::Metrics;
use crate::state::{Change, View};
use crate::store::{Store, StoreError};

/// A batch with this many changes takes no more decisions. That bounds how long it keeps readers from the view.
pub(super) const FULL_BATCH: usize = 4_096;

/// Which decisions another may share a batch with. Each is made against the view as it was before the batch, so a
/// batch holds only decisions that cannot affect each other.
#[derive(Clone)]
pub(crate) enum Isolation {
    /// Of all that decisions in a batch can change, it reads and changes only this location.
    Location(LocationName),
    /// It may read or change anything.
    Exclusive,
    /// It reads nothing that another decision of this aggregator changes.
    Independent,
}

/// Runs on the writer's thread, given the view and the time.
pub(crate) trait Decide<T>: FnOnce(&View, Timestamp) -> T + Send + 'static {}

impl<T, F: FnOnce(&View, Timestamp) -> T + Send + 'static> Decide<T> for F {}

pub(super) type Outcome = Result<(), Unavailable>;

pub(super) enum Job {
    Decide(Isolation, Box<dyn Decide<Vec<Change>>>, oneshot::Sender<Outcome>),
    Stop,
}

/// The decisions that are committed together.
#[derive(Default)]
struct Decisions {
    changes: Vec<Change>,
    replies: Vec<oneshot::Sender<Outcome>>,
    locations: HashSet<LocationName>,
    has_exclusive: bool,
}

impl Decisions {
    fn admits(&self, job: &Job) -> bool {
        let Job::Decide(isolation, ..) = job else { return false };
        let fits = match isolation {
            Isolation::Location(name) => !self.locations.contains(name),
            Isolation::Exclusive => self.replies.is_empty(),
            Isolation::Independent => true,
        };
        fits && !self.has_exclusive && self.changes.len() < FULL_BATCH
    }

    fn add(&mut self, isolation: Isolation, changes: Vec<Change>, reply: oneshot::Sender<Outcome>) {
        self.changes.extend(changes);
        self.replies.push(reply);
        match isolation {
            Isolation::Location(name) => drop(self.locations.insert(name)),
            Isolation::Exclusive => self.has_exclusive = true,
            Isolation::Independent => {}
        }
    }
}

pub(super) struct WriterThread<'a> {
    pub(super) store: Store,
    pub(super) view: Arc<RwLock<View>>,
    pub(super) clock: Arc<dyn Clock>,
    pub(super) metrics: Metrics,
    pub(super) health: &'a watch::Sender<StoreHealth>,
    pub(super) refresh_requests: watch::Receiver<u64>,
    pub(super) refreshed: watch::Sender<(u64, Outcome)>,
}

impl WriterThread<'_> {
    pub(super) async fn run(mut self, mut queue: mpsc::Receiver<Job>) {
        let mut next = None;
        loop {
            next = match next {
                Some(Job::Stop) => return,
                Some(first) => self.batch(first, &mut queue).await,
                None => self.idle(&mut queue).await,
            };
        }
    }

    /// Waits for a job, or applies what other aggregators have committed.
    async fn idle(&mut self, queue: &mut mpsc::Receiver<Job>) -> Option<Job> {
        tokio::select! {
            biased;
            job = queue.recv() => return job.or(Some(Job::Stop)),
            () = self.store.notified() => {}
            Ok(()) = self.refresh_requests.changed() => {}
        }
        let request = *self.refresh_requests.borrow_and_update();
        let read = self.store.catch_up(&self.view).await;
        let _ = self.report_read(request, read);
        None
    }

    /// `request` is the last that was made before the store was read.
    fn report_read(&self, request: u64, read: Result<(), StoreError>) -> Outcome {
        let outcome = read.map_err(Unavailable::from);
        outcome.as_ref().err().inspect(|why| self.update_health(|health| health.fail(why)));
        self.refreshed.send_if_modified(|served| std::mem::replace(served, (request, outcome.clone())).0 < request);
        outcome
    }

    /// Decides and commits one batch. Returns the job that did not fit into it, if any.
    async fn batch(&mut self, first: Job, queue: &mut mpsc::Receiver<Job>) -> Option<Job> {
        let mut next = Some(first);
        let request = *self.refresh_requests.borrow_and_update();
        let begun = self.store.begin(&self.view).await;
        if let Err(why) = self.report_read(request, begun) {
            self.metrics.commit_failures.inc();
            // All that are queued fail with it, since each would otherwise wait out a deadline of its own.
            while let Some(Job::Decide(.., reply)) = next {
                let _ = reply.send(Err(why.clone()));
                next = queue.try_recv().ok();
            }
            return next;
        }
        let mut decisions = Decisions::default();
        {
            let view = self.view.read();
            let now = self.clock.now();
            while let Some(Job::Decide(isolation, decide, reply)) = next.take_if(|job| decisions.admits(job)) {
                decisions.add(isolation, decide(&view, now), reply);
                next = queue.try_recv().ok();
            }
        }
        let outcome = self.commit(decisions.changes).await;
        decisions.replies.into_iter().for_each(|reply| drop(reply.send(outcome.clone())));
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
        let last = committed.inspect_err(|why| {
            self.metrics.commit_failures.inc();
            self.update_health(|health| health.fail(why));
        })?;
        self.metrics.changes.inc_by(changes.len() as u64);
        self.view.write().apply(last, changes);
        // Only a commit with space to spare ends a failure: a store that is full can still be read.
        let was_failing = self.health.borrow().failure.is_some();
        if !was_failing || self.store.has_free_space() {
            self.update_health(StoreHealth::recover);
        }
        Ok(())
    }

    /// Wakes those who watch the health only when a failure begins or ends.
    fn update_health(&self, update: impl FnOnce(&mut StoreHealth)) {
        self.health.send_if_modified(|health| {
            let was_failing = health.failure.is_some();
            update(health);
            was_failing != health.failure.is_some()
        });
    }
}
