//! Where changes are committed: an embedded SQLite file for one aggregator, or PostgreSQL for several.
//!
//! Either way, one batch is decided at a time, against a view that holds every batch before it.

mod error;
mod postgres;
mod reader;
mod record;
mod sqlite;

use std::path::PathBuf;
use std::time::Duration;

use adsum_model::time::Timestamp;
use parking_lot::RwLock;

pub use self::error::StoreError;
use self::postgres::Postgres;
pub(crate) use self::postgres::logged::read_batch;
pub use self::postgres::{Database, InvalidDatabase};
pub use self::reader::Retention;
pub(crate) use self::reader::{AuditFilter, HistoryFilter, PageBounds, StoreReader};
use self::sqlite::Sqlite;
pub use self::sqlite::{Backup, back_up};
use crate::clock::Clock;
use crate::state::{Change, Cursor, View};

/// How often old history and old audit entries are looked for, at least.
const TRIM_EVERY: Duration = Duration::from_secs(60);
/// So that one workload or location which flaps cannot push out the history of all others.
const MAX_TRANSITIONS_PER_WORKLOAD: u32 = 200;
/// Any token can be refused without end, and must not fill the disk that way. Granted entries go by age alone.
const MAX_REFUSALS_PER_TOKEN: u32 = 1_000;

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
    pub(crate) async fn open(
        storage: Storage,
        retention: Retention,
        clock: &dyn Clock,
    ) -> Result<(Self, View), StoreError> {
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
        match self {
            Self::Sqlite(store) => store.reader(),
            Self::Postgres(store) => store.reader(),
        }
    }

    /// Returns when another aggregator may have committed.
    pub(crate) async fn notified(&mut self) {
        match self {
            Self::Sqlite(_) => std::future::pending().await,
            Self::Postgres(store) => store.notified().await,
        }
    }

    /// Applies to the view what others have committed.
    pub(crate) async fn catch_up(&mut self, view: &RwLock<View>, clock: &dyn Clock) -> Result<(), StoreError> {
        match self {
            Self::Sqlite(_) => Ok(()),
            Self::Postgres(store) => store.catch_up(view, clock).await,
        }
    }

    /// The same, and keeps others from committing until [`commit`](Self::commit) or [`pass`](Self::pass).
    pub(crate) async fn begin(&mut self, view: &RwLock<View>, clock: &dyn Clock) -> Result<(), StoreError> {
        match self {
            Self::Sqlite(_) => Ok(()),
            Self::Postgres(store) => store.begin(view, clock).await,
        }
    }

    /// Ends a turn in which nothing changed.
    pub(crate) async fn rollback(&mut self) {
        if let Self::Postgres(store) = self {
            store.rollback().await;
        }
    }

    /// Commits all of the changes or none, and returns the cursor of the last. After an error, a shared store may
    /// have taken them all the same; they then come back like another aggregator's.
    pub(crate) async fn commit(
        &mut self,
        changes: &[Change],
        view: &RwLock<View>,
        now: Timestamp,
    ) -> Result<Cursor, StoreError> {
        match self {
            Self::Sqlite(store) => store.commit(changes, &view.read(), now),
            Self::Postgres(store) => store.commit(changes, now).await,
        }
    }

    /// A small commit can fit into what a store has already taken of a full disk.
    pub(crate) fn has_free_space(&self) -> bool {
        match self {
            Self::Sqlite(store) => store.has_free_space(),
            Self::Postgres(_) => true,
        }
    }

    /// Lets go of what is bound to this thread's runtime.
    pub(crate) fn disconnect(&mut self) {
        if let Self::Postgres(store) = self {
            store.disconnect();
        }
    }
}
