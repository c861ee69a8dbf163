//! Reads of the tables that are not held in memory. They go on beside the writer, and never hold it up.

use std::path::PathBuf;
use std::time::Duration;

use adsum_model::time::Timestamp;
use rusqlite::{Connection, OpenFlags};
use tokio::sync::Semaphore;

const READERS: usize = 4;

/// How much history is kept, and how much of the audit log.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// Older transitions are dropped.
    pub age: Duration,
    /// So are the oldest of more than this many.
    pub count: u32,
    /// Older audit entries are dropped.
    pub audit_age: Duration,
}

impl Default for Retention {
    fn default() -> Self {
        Self { age: Duration::from_hours(30 * 24), count: 1_000_000, audit_age: Duration::from_hours(400 * 24) }
    }
}

/// Where a page begins and ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window {
    pub(crate) before: i64,
    pub(crate) since: Timestamp,
    pub(crate) limit: usize,
}

pub(crate) struct Archive {
    path: PathBuf,
    pub(crate) retention: Retention,
    turns: Semaphore,
}

impl Archive {
    pub(super) fn new(path: PathBuf, retention: Retention) -> Self {
        Self { path, retention, turns: Semaphore::new(READERS) }
    }

    /// A page of what `newest` finds with its ids, and the `before` of the next page.
    pub(crate) async fn page<T: Send + 'static>(
        &self,
        window: Window,
        newest: impl FnOnce(&Connection, Window) -> rusqlite::Result<Vec<(i64, T)>> + Send + 'static,
    ) -> Result<(Vec<T>, Option<String>), String> {
        let (path, _turn) = (self.path.clone(), self.turns.acquire().await);
        let reading = tokio::task::spawn_blocking(move || {
            let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            newest(&database, Window { limit: window.limit + 1, ..window })
        });
        let rows = reading.await.map_err(|error| error.to_string())?.map_err(|error| error.to_string())?;
        let next = rows.get(window.limit).map(|(id, _)| (id + 1).to_string());
        Ok((rows.into_iter().take(window.limit).map(|(_, row)| row).collect(), next))
    }
}
