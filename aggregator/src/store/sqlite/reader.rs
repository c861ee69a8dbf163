//! A connection of its own for each read of the archive.

use std::path::PathBuf;
use std::sync::Arc;

use adsum_model::api::{AuditEntry, Transition};
use parking_lot::RwLock;
use rusqlite::{Connection, OpenFlags};
use tokio::sync::Semaphore;

use super::catalogue::Catalogue;
use super::{audit, history};
use crate::store::archive::{AuditSearch, Found, READERS, Search, Window};

pub(in crate::store) struct Reader {
    path: PathBuf,
    catalogue: Arc<RwLock<Catalogue>>,
    turns: Semaphore,
}

impl Reader {
    pub(super) fn new(path: PathBuf, catalogue: Arc<RwLock<Catalogue>>) -> Self {
        Self { path, catalogue, turns: Semaphore::new(READERS) }
    }

    pub(in crate::store) async fn history(&self, search: Search, window: Window, floor: i64) -> Found<Transition> {
        let catalogue = self.catalogue.clone();
        let find = move |database: &Connection| {
            let ids = catalogue.read().find(&search, floor, window.before, window.limit);
            history::read(database, &ids, window.since)
        };
        self.read(find).await
    }

    pub(in crate::store) async fn audit(&self, search: AuditSearch, window: Window) -> Found<AuditEntry> {
        self.read(move |database| audit::newest(database, &search, window)).await
    }

    async fn read<T: Send + 'static>(
        &self,
        find: impl FnOnce(&Connection) -> rusqlite::Result<Vec<(i64, T)>> + Send + 'static,
    ) -> Found<T> {
        let (path, _turn) = (self.path.clone(), self.turns.acquire().await);
        let reading = move || find(&Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?);
        tokio::task::spawn_blocking(reading)
            .await
            .map_err(|error| error.to_string())?
            .map_err(|error| error.to_string())
    }
}
