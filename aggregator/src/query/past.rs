//! The fleet as it was known at a past time. It is a view like the present one, so each question reads it unchanged.

use std::sync::{Arc, Weak};
use std::time::Duration;

use adsum_model::{LocationName, Timestamp};
use parking_lot::RwLock;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use super::error::{QueryError, QueryResult};
use crate::clock::Clock;
use crate::state::{Change, FreshnessPolicy, PastRecord, SharedView, View};
use crate::store::{Earlier, StoreReader, Undone};

/// A view may hold a copy of every record, so few are kept, and only while pages or frames are read from them.
const MAX_VIEWS: usize = 3;
const KEPT_UNUSED_FOR: Duration = Duration::from_secs(30);
/// A caller's clock may be this far ahead, and still mean the present.
const CLOCK_SKEW: Duration = Duration::from_secs(60);

/// The last to be used is last. Its lock is held while one is built, so together they take one CPU core.
type Cache = Mutex<Vec<(Arc<SharedView>, Instant)>>;

#[derive(Default)]
pub(crate) struct PastViews(Arc<Cache>);

struct StoppedClock(Timestamp);

impl Clock for StoppedClock {
    fn now(&self) -> Timestamp {
        self.0
    }
}

impl PastViews {
    pub(super) async fn at(
        &self,
        present: &Arc<SharedView>,
        store: &StoreReader,
        time: Timestamp,
    ) -> QueryResult<Arc<SharedView>> {
        let now = present.now();
        if time > now + CLOCK_SKEW {
            return Err(QueryError::Future(time.to_seconds()));
        }
        let time = time.min(now);
        let mut views = self.0.lock().await;
        let view = match views.iter().position(|(view, _)| view.now() == time) {
            Some(position) => views.remove(position).0,
            None => {
                // Freeing a view takes a fifth as long as making one.
                if views.len() >= MAX_VIEWS {
                    let oldest = views.remove(0);
                    spawn_blocking(|| drop(oldest));
                }
                build(present.clone(), store, time).await.map_err(QueryError::HistoryUnreadable)?
            }
        };
        if Arc::weak_count(&self.0) == 0 {
            tokio::spawn(drop_unused(Arc::downgrade(&self.0)));
        }
        views.push((view.clone(), Instant::now()));
        Ok(view)
    }
}

/// It ends with the cache.
async fn drop_unused(cache: Weak<Cache>) {
    loop {
        sleep(KEPT_UNUSED_FOR).await;
        let Some(views) = cache.upgrade() else { return };
        views.lock().await.retain(|(_, used)| used.elapsed() < KEPT_UNUSED_FOR);
    }
}

async fn build(present: Arc<SharedView>, store: &StoreReader, time: Timestamp) -> Result<Arc<SharedView>, String> {
    // The copy comes first, so that the history has every change which it has.
    let original = present.clone();
    let mut view = spawn_blocking(move || original.read().copy_of_the_fleet()).await.map_err(|it| it.to_string())?;
    let is_kept = time >= store.kept_since(present.now()).await?;
    let undone = if is_kept { Some(store.undo_to(time).await?) } else { None };
    let undoing = spawn_blocking(move || {
        match undone {
            Some(undone) => undo(&mut view, undone, time),
            None => view = with_locations_alone(&view, time),
        }
        let policy = FreshnessPolicy { started: Timestamp::default(), store_fails: Arc::default(), ..present.policy };
        let mut past =
            SharedView::new(RwLock::new(view).into(), Arc::new(StoppedClock(time)), policy, present.org.clone());
        past.is_past = true;
        past
    });
    undoing.await.map(Arc::new).map_err(|error| error.to_string())
}

fn with_locations_alone(present: &View, time: Timestamp) -> View {
    let mut view = View::default();
    view.restore(Change::FleetConfig(present.fleet_config().without_expectations().into()));
    present.locations().for_each(|it| view.restore(Change::Location(it.before_the_history(time).into())));
    view
}

fn undo(view: &mut View, Undone { mut locations, records }: Undone, time: Timestamp) {
    for present in view.locations() {
        // Only proofs are kept for each time, so a location has the labels that it has now.
        let location = locations.entry(present.name.clone()).or_insert_with(|| (**present).clone());
        location.labels = present.labels.clone();
    }
    for (name, location) in locations {
        match location.created <= time {
            true => view.restore(Change::Location(location.at(time).into())),
            false => view.forget_location(&name),
        }
    }
    let incarnation =
        |view: &View, name: &LocationName| view.location(name).filter(|it| it.has_scopes()).map(|it| it.incarnation);
    let mut records = Vec::from_iter(records.into_iter().filter(|((name, _), _)| incarnation(view, name).is_some()));
    // In this order, each step finds its part of the indexes in the CPU's cache.
    records.sort_unstable_by(|((one, key), _), ((other, other_key), _)| (key, one).cmp(&(other_key, other)));
    for ((location, key), earlier) in records {
        let record = match earlier {
            Earlier::Record(record) => *record,
            Earlier::NotKept => PastRecord::not_kept(incarnation(view, &location).unwrap_or_default()),
            Earlier::Absent => {
                view.restore(Change::RecordDeleted { location, key });
                continue;
            }
        };
        view.restore_record(&location, record.at(key, time).into());
    }
    // What is still newer has changed without a row, or has lost it.
    let read = view.locations().filter(|it| it.has_scopes());
    let entries = read.flat_map(|location| view.entries(&location.name).map(move |entry| (location, entry)));
    let newer =
        entries.filter(|(_, entry)| entry.state_since() > time).map(|(it, entry)| (it.name.clone(), entry.clone()));
    for (location, entry) in Vec::from_iter(newer) {
        view.restore_record(&location, PastRecord::from(&*entry).at(entry.key.clone(), time).into());
    }
}
