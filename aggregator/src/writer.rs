//! The one path for all change: decide, commit, apply, publish.
//!
//! One thread owns the store. It commits at once when idle, and whatever queued up meanwhile forms the next batch.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use adsum_model::names::LocationName;
use adsum_model::time::Timestamp;
use parking_lot::RwLock;
use tokio::sync::{mpsc, oneshot, watch};

use crate::change::Change;
use crate::clock::Clock;
use crate::meters::Meters;
use crate::store::Store;
use crate::view::View;

const QUEUE: usize = 1_024;
/// Bounds how long a batch keeps readers from the view.
const BATCH: usize = 4_096;

/// The store did not take a change, so it did not happen.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the aggregator cannot write to its store ({0}); check its data folder and free disk space")]
pub struct Unavailable(String);

/// What a decision reads. Each is made against the view as it was before the batch, so a batch holds only
/// decisions that cannot affect each other.
pub(crate) enum Lane {
    Location(LocationName),
    Alone,
    /// It reads nothing.
    Any,
}

type Confirm = Box<dyn FnOnce(Result<(), Unavailable>) + Send>;
type Decide = Box<dyn FnOnce(&View, Timestamp) -> (Vec<Change>, Confirm) + Send>;

enum Job {
    Change(Lane, Decide),
    Stop,
}

/// How far the view has come, and whether it can go further.
#[derive(Clone, Debug, Default)]
pub(crate) struct Progress {
    pub(crate) published: u64,
    pub(crate) failure: Option<Unavailable>,
}

pub(crate) struct Writer {
    jobs: mpsc::Sender<Job>,
    progress: watch::Receiver<Progress>,
}

impl Writer {
    pub(crate) fn start(store: Store, view: Arc<RwLock<View>>, clock: Arc<dyn Clock>, meters: Meters) -> Self {
        let (jobs, queue) = mpsc::channel(QUEUE);
        let (publish, progress) = watch::channel(Progress::default());
        std::thread::spawn(move || {
            Thread { store, view, clock, meters, publish: &publish }.run(queue);
            // Only now, with the store closed, may `stop` return.
            drop(publish);
        });
        Self { jobs, progress }
    }

    /// Runs `decide`, and returns its result once its changes are committed and visible.
    pub(crate) async fn submit<T: Send + 'static>(
        &self,
        lane: Lane,
        decide: impl FnOnce(&View, Timestamp) -> (Vec<Change>, T) + Send + 'static,
    ) -> Result<T, Unavailable> {
        let (reply, outcome) = oneshot::channel();
        let decide: Decide = Box::new(|view, now| {
            let (changes, result) = decide(view, now);
            (changes, Box::new(|committed| drop(reply.send(committed.map(|()| result)))))
        });
        let stopped = || Unavailable("it is shutting down".to_owned());
        self.jobs.send(Job::Change(lane, decide)).await.map_err(|_| stopped())?;
        outcome.await.map_err(|_| stopped())?
    }

    /// The same, for a decision that can be to change nothing and say why.
    pub(crate) async fn attempt<T: Send + 'static, E: Send + 'static>(
        &self,
        lane: Lane,
        decide: impl FnOnce(&View, Timestamp) -> Result<(Vec<Change>, T), E> + Send + 'static,
    ) -> Result<Result<T, E>, Unavailable> {
        let decide = |view: &View, now| match decide(view, now) {
            Ok((changes, result)) => (changes, Ok(result)),
            Err(why) => (Vec::new(), Err(why)),
        };
        self.submit(lane, decide).await
    }

    /// How many decisions wait for their turn.
    pub(crate) fn queued(&self) -> usize {
        QUEUE - self.jobs.capacity()
    }

    pub(crate) fn progress(&self) -> watch::Receiver<Progress> {
        self.progress.clone()
    }

    pub(crate) async fn stop(&self) {
        let _ = self.jobs.send(Job::Stop).await;
        let _ = self.progress().wait_for(|_| false).await;
    }
}

struct Thread<'a> {
    store: Store,
    view: Arc<RwLock<View>>,
    clock: Arc<dyn Clock>,
    meters: Meters,
    publish: &'a watch::Sender<Progress>,
}

impl Thread<'_> {
    fn run(mut self, mut queue: mpsc::Receiver<Job>) {
        let mut next = queue.blocking_recv();
        while matches!(next, Some(Job::Change(..))) {
            let (mut changes, mut confirmations) = (Vec::new(), Vec::new());
            let (mut taken, mut closed) = (HashSet::new(), false);
            let (view, now) = (self.view.read(), self.clock.now());
            while let Some(Job::Change(lane, decide)) = next.take_if(|job| !closed && fits(job, &taken)) {
                let (decided, confirm) = decide(&view, now);
                changes.extend(decided);
                confirmations.push(confirm);
                closed = match lane {
                    Lane::Location(name) => !taken.insert(name) || changes.len() >= BATCH,
                    Lane::Alone => true,
                    Lane::Any => changes.len() >= BATCH,
                };
                next = queue.try_recv().ok();
            }
            drop(view);
            let outcome = if changes.is_empty() { Ok(()) } else { self.commit(changes) };
            confirmations.into_iter().for_each(|confirm| confirm(outcome.clone()));
            next = next.or_else(|| queue.blocking_recv());
        }
    }

    fn commit(&mut self, changes: Vec<Change>) -> Result<(), Unavailable> {
        let began = Instant::now();
        let committed = self
            .store
            .commit(&changes, self.clock.now())
            .map_err(|error| Unavailable(adsum_model::text::root_cause(&error)));
        self.meters.commit_duration.observe(began.elapsed().as_secs_f64());
        match &committed {
            Ok(_) => self.meters.changes.inc_by(changes.len() as u64),
            Err(_) => self.meters.commit_failures.inc(),
        };
        let published = committed.map(|first| self.view.write().apply(first, changes));
        self.publish.send_if_modified(|progress| {
            let was = (progress.published, progress.failure.is_some());
            match &published {
                Err(failure) if !was.1 => tracing::error!("{failure}"),
                Ok(_) if was.1 => tracing::info!("the store takes writes again"),
                _ => {}
            }
            progress.published = published.clone().unwrap_or(was.0);
            progress.failure = published.clone().err();
            was != (progress.published, progress.failure.is_some())
        });
        published.map(drop)
    }
}

fn fits(job: &Job, taken: &HashSet<LocationName>) -> bool {
    match job {
        Job::Change(Lane::Location(name), _) => !taken.contains(name),
        Job::Change(Lane::Alone, _) => taken.is_empty(),
        Job::Change(Lane::Any, _) => true,
        Job::Stop => false,
    }
}
