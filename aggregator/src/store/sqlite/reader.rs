//! Reads of the history and the audit log, each on a connection of its own.

use std::path::PathBuf;
use std::sync::Arc;

use adsum_model::api::{AuditEntry, Transition};
use parking_lot::RwLock;
use rusqlite::{Connection, OpenFlags};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use super::history_index::HistoryIndex;
use super::{audit, history};
use crate::store::logs::{AuditFilter, HistoryFilter, MAX_READERS, PageBounds, RawRow, Rows};

pub(crate) struct Reader {
    pub(in crate::store) path: PathBuf,
    index: Arc<RwLock<HistoryIndex>>,
    permits: Semaphore,
}

impl Reader {
    pub(super) fn new(path: PathBuf, index: Arc<RwLock<HistoryIndex>>) -> Self {
        Self { path, index, permits: Semaphore::new(MAX_READERS) }
    }

    pub(crate) async fn history(&self, filter: HistoryFilter, bounds: PageBounds, floor: i64) -> Rows<Transition> {
        let index = self.index.clone();
        let find = move || index.read().find(&filter, floor, bounds.before, bounds.limit);
        self.read(move |database| history::read(database, &find(), bounds.since)).await
    }

    pub(in crate::store) async fn rows_from(&self, id: i64, limit: usize) -> Result<Vec<RawRow>, String> {
        self.read(move |database| history::rows_from(database, id, limit)).await
    }

    pub(crate) fn next_id(&self) -> i64 {
        self.index.read().next_id()
    }

    pub(crate) async fn audit(&self, filter: AuditFilter, bounds: PageBounds) -> Rows<AuditEntry> {
        self.read(move |database| audit::read(database, &filter, bounds)).await
    }

    async fn read<T: Send + 'static>(
        &self,
        find: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, String> {
        let _permit = self.permits.acquire().await;
        let path = self.path.clone();
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let reading = move || find(&Connection::open_with_flags(path, flags)?);
        spawn_blocking(reading).await.map_err(|error| error.to_string())?.map_err(|error| error.to_string())
    }
}
