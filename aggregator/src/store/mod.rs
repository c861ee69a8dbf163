//! Where changes are committed: an embedded SQLite file for one aggregator, or PostgreSQL for several.
//!
//! Either way, one batch is decided at a time, against a view that holds every batch before it. Both
//! stores keep changes in one [`encoding`] and one [`record_log`], so a new kind of stored thing changes neither.

mod archive;
mod backup;
mod encoding;
mod error;
mod logs;
mod past;
mod postgres;
mod record_log;
mod rows;
mod sqlite;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::Timestamp;
use adsum_model::api::{AuditEntry, Transition};
use parking_lot::RwLock;

pub use self::backup::{check_backup, restore};
use self::error::Result;
pub use self::error::StoreError;
pub use self::logs::Retention;
pub(crate) use self::logs::{AuditFilter, HistoryFilter, PageBounds};
pub(crate) use self::past::{Earlier, Undone};
pub(crate) use self::postgres::decode_batch;
pub use self::postgres::{Database, InvalidDatabase};
use self::postgres::{Lock, Postgres};
pub(crate) use self::record_log::compress;
pub use self::rows::{Backup, Restored};
use self::sqlite::Sqlite;
pub use self::sqlite::{KEY_FILE, copy_store, has_store};
use crate::clock::Clock;
use crate::state::{Change, Cursor, View};

/// Which store an aggregator uses.
pub enum Storage {
    /// A file of its own, in this folder.
    Folder(PathBuf),
    /// A database that other aggregators may share.
    Database(Box<Database>),
}

pub(crate) enum Store {
    Sqlite(Box<Sqlite>),
    Postgres(Box<Postgres>),
}

impl Store {
    /// Opens it, brings its format up to date, and loads it.
    pub(crate) async fn open(storage: Storage, retention: Retention, clock: Arc<dyn Clock>) -> Result<(Self, View)> {
        match storage {
            Storage::Folder(folder) => {
                let (store, view) = Sqlite::open(&folder, retention)?;
                Ok((Self::Sqlite(store.into()), view))
            }
            Storage::Database(database) => {
                let (store, view) = Postgres::open(*database, retention, clock).await?;
                Ok((Self::Postgres(store.into()), view))
            }
        }
    }

    /// Present if other aggregators can share it.
    pub(crate) fn shared(&self) -> Option<&Postgres> {
        if let Self::Postgres(store) = self { Some(store) } else { None }
    }

    pub(crate) fn reader(&self) -> StoreReader {
        let (reader, retention) = match self {
            Self::Sqlite(store) => (Reader::Sqlite(store.reader()), store.retention),
            Self::Postgres(store) => (Reader::Postgres(store.reader()), store.retention),
        };
        StoreReader { reader, retention }
    }

    /// Returns when another aggregator may have committed.
    pub(crate) async fn notified(&mut self) {
        match self {
            Self::Sqlite(_) => std::future::pending().await,
            Self::Postgres(store) => store.notified().await,
        }
    }

    /// Applies to the view what others have committed.
    pub(crate) async fn catch_up(&mut self, view: &RwLock<View>) -> Result<()> {
        match self {
            Self::Sqlite(_) => Ok(()),
            Self::Postgres(store) => store.catch_up(view, Lock::Skip).await,
        }
    }

    /// Catches up, and keeps others from committing until [`commit`](Self::commit) or [`rollback`](Self::rollback).
    pub(crate) async fn begin(&mut self, view: &RwLock<View>) -> Result<()> {
        match self {
            Self::Sqlite(_) => Ok(()),
            Self::Postgres(store) => store.catch_up(view, Lock::Take).await,
        }
    }

    /// Ends a transaction in which nothing changed.
    pub(crate) async fn rollback(&mut self) {
        if let Self::Postgres(store) = self {
            store.rollback().await;
        }
    }

    /// Commits all of the changes or none, and returns the cursor of the last. After an error, a shared store may
    /// have taken them all the same; they then come back like another aggregator's.
    pub(crate) async fn commit(&mut self, changes: &[Change], view: &RwLock<View>, now: Timestamp) -> Result<Cursor> {
        match self {
            Self::Sqlite(store) => store.commit(changes, &view.read(), now),
            Self::Postgres(store) => store.commit(changes, view, now).await,
        }
    }

    /// A commit that succeeds does not show this: on a full disk, a small one can still fit into the store's own files.
    pub(crate) fn has_free_space(&self) -> bool {
        match self {
            Self::Sqlite(store) => store.has_free_space(),
            Self::Postgres(_) => true,
        }
    }

    /// Closes any connection, which is bound to this thread's runtime, so that the store can move to another thread.
    pub(crate) fn disconnect(&mut self) {
        if let Self::Postgres(store) = self {
            store.disconnect();
        }
    }
}

/// The rows, newest first, and the `before` of the next page.
type Page<T> = Result<(Vec<T>, Option<String>), String>;

enum Reader {
    Sqlite(sqlite::Reader),
    Postgres(postgres::Reader),
}

/// Reads of the history and the audit log. They go on beside the writer, and never hold it up.
pub(crate) struct StoreReader {
    reader: Reader,
    pub(crate) retention: Retention,
}

impl StoreReader {
    /// A page of what any of the filters finds.
    pub(crate) async fn history(&self, filters: Vec<HistoryFilter>, bounds: PageBounds) -> Page<Transition> {
        let mut wider = bounds.and_one_more();
        if let Some(until) = bounds.until {
            wider.before = wider.before.min(self.first_id_after(until).await?);
        }
        let mut rows = Vec::new();
        for filter in filters {
            // Once the page is full, nothing older than its last row can get into it.
            let floor = rows.iter().map(|(id, _)| *id).min().filter(|_| rows.len() >= wider.limit).unwrap_or(0);
            rows.extend(match &self.reader {
                Reader::Sqlite(reader) => reader.history(filter, wider, floor).await,
                // Times have no index, so a quiet hour would be searched for in the whole table.
                Reader::Postgres(reader) if filter.name.is_none() => {
                    let floor = floor.max(self.first_id_after(wider.since - Duration::from_millis(1)).await? - 1);
                    reader.history(filter, PageBounds { since: Timestamp::default(), ..wider }, floor).await
                }
                Reader::Postgres(reader) => reader.history(filter, wider, floor).await,
            }?);
        }
        Ok(bounds.page(rows))
    }

    pub(crate) async fn audit(&self, filter: AuditFilter, bounds: PageBounds) -> Page<AuditEntry> {
        let rows = match &self.reader {
            Reader::Sqlite(reader) => reader.audit(filter, bounds.and_one_more()).await,
            Reader::Postgres(reader) => reader.audit(filter, bounds.and_one_more()).await,
        };
        Ok(bounds.page(rows?))
    }
}
