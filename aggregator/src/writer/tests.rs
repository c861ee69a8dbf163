//! The writer's rules, on a SQLite store in a temporary folder.

use std::sync::atomic::Ordering;

use futures::FutureExt;
use futures::future::{join, join_all, join3};
use rusqlite::Connection;
use tempfile::TempDir;

use super::Isolation::{Exclusive, Independent};
use super::thread::FULL_BATCH;
use super::*;
use crate::clock::SystemClock;
use crate::store::{Retention, Storage};

struct Fixture {
    writer: Writer,
    view: Arc<RwLock<View>>,
    store_fails: Arc<AtomicBool>,
    folder: TempDir,
}

fn at(name: &str) -> Isolation {
    Isolation::Location(name.parse().unwrap())
}

fn names(view: &View) -> String {
    Vec::from_iter(view.locations().map(|it| it.name.as_str())).join(" ")
}

impl Fixture {
    async fn new() -> Self {
        Self::open(tempfile::tempdir().unwrap()).await
    }

    async fn open(folder: TempDir) -> Self {
        let clock = Arc::new(SystemClock::default());
        let storage = Storage::Folder(folder.path().into());
        let (store, view) = Store::open(storage, Retention::default(), clock.clone()).await.unwrap();
        let view = Arc::new(RwLock::new(view));
        let store_fails = Arc::<AtomicBool>::default();
        let writer = Writer::start(store, view.clone(), clock, Metrics::default(), store_fails.clone()).unwrap();
        Self { writer, view, store_fails, folder }
    }

    /// Adds a location, and returns those that the decision saw.
    async fn add(&self, isolation: Isolation, name: &str) -> Result<String, Unavailable> {
        let name = name.parse().unwrap();
        let decide = |view: &View, now| (vec![Change::Location(Location::new(name, now).into())], names(view));
        self.writer.submit(isolation, decide).await
    }

    /// Keeps the writer busy until `work` has been polled once, and so has queued all its decisions.
    async fn queued_together<T>(&self, work: impl Future<Output = T>) -> T {
        let (started, has_started) = oneshot::channel();
        let (release, released) = std::sync::mpsc::channel::<()>();
        let busy = self.writer.submit(Exclusive, move |_, _| (Vec::new(), (started.send(()), released.recv())));
        let queue = async {
            has_started.await.unwrap();
            join(work, async { drop(release) }).await.0
        };
        join(busy, queue).await.1
    }

    /// For decisions that are queued together, how many earlier ones each saw. Those of one batch saw the same.
    async fn seen_by<const N: usize>(&self, isolations: [Isolation; N]) -> Vec<usize> {
        let decide = |(number, isolation): (usize, Isolation)| async move {
            self.add(isolation, &format!("store-{number}")).await.unwrap()
        };
        let seen = self.queued_together(join_all(isolations.into_iter().enumerate().map(decide))).await;
        seen.iter().map(|names| names.split_whitespace().count()).collect()
    }

    fn database(&self) -> Connection {
        Connection::open(self.folder.path().join("adsum.db")).unwrap()
    }

    fn refuse_rome(&self) {
        let trigger = "CREATE TRIGGER refuse BEFORE INSERT ON documents WHEN new.key = 'rome'
                       BEGIN SELECT RAISE(FAIL, 'refused'); END";
        self.database().execute_batch(trigger).unwrap();
    }

    /// The locations in the view, and those in the store.
    fn visible_and_stored(&self) -> [String; 2] {
        let query = "SELECT coalesce(group_concat(key, ' ' ORDER BY key), '') FROM documents";
        [names(&self.view.read()), self.database().query_row(query, [], |row| row.get(0)).unwrap()]
    }

    /// By the health, and by the flag.
    fn is_failing(&self) -> [bool; 2] {
        [self.writer.failure().is_some(), self.store_fails.load(Ordering::Relaxed)]
    }
}

#[tokio::test]
async fn a_batch_takes_what_is_queued_but_only_one_decision_for_a_location() {
    let isolations = [at("oslo"), Independent, at("rome"), at("oslo"), at("rome"), Independent, at("rome")];
    assert_eq!(Fixture::new().await.seen_by(isolations).await, [0, 0, 0, 3, 3, 3, 6]);
}

#[tokio::test]
async fn an_exclusive_decision_sees_all_before_it_and_is_seen_by_all_after_it() {
    let isolations = [at("oslo"), Exclusive, at("rome"), Exclusive, Exclusive, Independent, Exclusive];
    assert_eq!(Fixture::new().await.seen_by(isolations).await, [0, 1, 2, 3, 4, 5, 6]);
}

#[tokio::test]
async fn a_full_batch_takes_no_more_decisions() {
    let fixture = Fixture::new().await;
    let deletions = |count| {
        let changes = Vec::from_iter((0..count).map(|_| Change::TokenDeleted([0; 32])));
        fixture.writer.submit(Independent, |view, _| (changes, view.feed.head().number as usize))
    };
    let seen = fixture.queued_together(join_all([FULL_BATCH - 1, 1, 1].map(deletions))).await;
    assert_eq!(seen, [Ok(0), Ok(0), Ok(FULL_BATCH)]);
}

#[tokio::test]
async fn a_batch_is_stored_visible_and_acknowledged_wholly_or_not_at_all() {
    let fixture = Fixture::new().await;
    fixture.add(at("bern"), "bern").await.unwrap();
    assert_eq!(fixture.visible_and_stored(), ["bern"; 2]);

    fixture.refuse_rome();
    let outcomes = fixture.queued_together(join_all(["oslo", "rome"].map(|it| fixture.add(at(it), it)))).await;
    assert!(matches!(outcomes[..], [Err(_), Err(_)]), "{outcomes:?}");
    assert_eq!(fixture.visible_and_stored(), ["bern"; 2]);
    assert_eq!(fixture.view.read().feed.head().number, 1);
}

#[tokio::test]
async fn a_failure_is_announced_and_only_a_good_commit_ends_it() {
    let fixture = Fixture::new().await;
    let health = fixture.writer.health();
    fixture.refuse_rome();
    let why = fixture.add(Exclusive, "rome").await.unwrap_err();
    assert_eq!(fixture.writer.failure(), Some(why));
    assert!(health.has_changed().unwrap());

    fixture.writer.catch_up().await.unwrap();
    fixture.writer.submit(Exclusive, |_, _| (Vec::new(), ())).await.unwrap();
    assert_eq!(fixture.is_failing(), [true; 2]);
    fixture.add(Exclusive, "oslo").await.unwrap();
    assert_eq!(fixture.is_failing(), [false; 2]);

    fixture.writer.report_hanging();
    assert_eq!(fixture.is_failing(), [true; 2]);
    fixture.add(Exclusive, "bern").await.unwrap();
    assert_eq!(fixture.is_failing(), [false; 2]);
}

#[tokio::test]
async fn catching_up_waits_for_a_read_of_the_store_that_begins_after_the_call() {
    let fixture = Fixture::new().await;
    fixture.writer.catch_up().await.unwrap();
    let catching_up = async {
        let mut caught_up = std::pin::pin!(fixture.writer.catch_up());
        assert_eq!(caught_up.as_mut().now_or_never(), None, "the writer is busy, and cannot have read the store");
        caught_up.await
    };
    assert_eq!(fixture.queued_together(catching_up).await, Ok(()));
}

#[tokio::test]
async fn stopping_commits_what_came_before_refuses_the_rest_and_frees_the_store() {
    let fixture = Fixture::new().await;
    let in_order = join3(fixture.add(at("oslo"), "oslo"), fixture.writer.stop(), fixture.add(at("rome"), "rome"));
    let (before, (), after) = fixture.queued_together(in_order).await;
    assert_eq!((before, after), (Ok(String::new()), Err(Unavailable::stopped())));
    assert_eq!(fixture.writer.catch_up().await, Err(Unavailable::stopped()));
    assert_eq!(Fixture::open(fixture.folder).await.visible_and_stored(), ["oslo"; 2]);
}
