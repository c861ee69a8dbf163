//! The embedded store: one SQLite file, written by one thread of one process.

mod alerts;
mod archive;
mod audit;
mod history;
mod migrations;
mod rows;

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use adsum_model::api::AuditEntry;
use adsum_model::time::Timestamp;
use rusqlite::Connection;

pub use self::archive::Retention;
pub(crate) use self::archive::{Archive, Window};
pub(crate) use self::audit::AuditSearch;
pub(crate) use self::history::{Search, newest};
use crate::change::Change;

/// How often old history and old audit entries are looked for, at least.
const TRIM_EVERY: Duration = Duration::from_secs(60);

/// Why the store cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The folder cannot be made or written to.
    #[error("cannot use the data folder {}: {cause}; check --data-dir and its permissions", .path.display())]
    Folder {
        /// The folder.
        path: PathBuf,
        /// Why.
        cause: io::Error,
    },
    /// Another process has it.
    #[error("the data folder {} is locked by another adsum; stop that one, or pass another --data-dir", .0.display())]
    Locked(PathBuf),
    /// A later release wrote it.
    #[error(
        "{} is from a newer release of adsum (format {found}; this one reads up to {known}); \
         upgrade, or restore the copy that was taken beside it before its migration",
        .path.display()
    )]
    TooNew {
        /// The file.
        path: PathBuf,
        /// Its format.
        found: u32,
        /// The latest that this release knows.
        known: u32,
    },
    /// SQLite failed.
    #[error("cannot use {}: {source}; check the disk, or move the file away to start with an empty store", .path.display())]
    Database {
        /// The file.
        path: PathBuf,
        /// Why.
        source: rusqlite::Error,
    },
}

pub(crate) struct Store {
    database: Connection,
    path: PathBuf,
    retention: Retention,
    /// When both were last cut down to that.
    trimmed: Timestamp,
    next_number: u64,
    /// The system releases this with the process, however that ends.
    _lock: File,
}

impl Store {
    pub(crate) fn open(folder: &Path, retention: Retention) -> Result<Self, StoreError> {
        let unusable = |cause| StoreError::Folder { path: folder.into(), cause };
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(unusable)?;
        let lock = File::create(folder.join("lock")).map_err(unusable)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StoreError::Locked(folder.into()),
            TryLockError::Error(cause) => unusable(cause),
        })?;

        let path = folder.join("adsum.db");
        let mut database = Connection::open(&path).map_err(failure(&path))?;
        migrations::bring_up_to_date(&mut database, &path, migrations::ALL)?;
        // FULL, because an acknowledged revocation must survive a power cut too.
        let settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -65536;
                        PRAGMA wal_autocheckpoint = 16384; PRAGMA journal_size_limit = 134217728;";
        database.execute_batch(settings).map_err(failure(&path))?;
        Ok(Self { database, path, retention, trimmed: Timestamp::default(), next_number: 1, _lock: lock })
    }

    pub(crate) fn archive(&self) -> Archive {
        Archive::new(self.path.clone(), self.retention)
    }

    /// Everything stored, locations before their records.
    pub(crate) fn load(&self, each: impl FnMut(Change)) -> Result<(), StoreError> {
        rows::load(&self.database, each).map_err(failure(&self.path))
    }

    /// The sessions that were granted, and whose end is not recorded.
    pub(crate) fn open_sessions(&self) -> Result<Vec<AuditEntry>, StoreError> {
        audit::open_entries(&self.database).map_err(failure(&self.path))
    }

    /// Commits all of the changes or none, and returns the number of the first.
    pub(crate) fn commit(&mut self, changes: &[Change], now: Timestamp) -> Result<u64, StoreError> {
        let due = now.since(self.trimmed) >= TRIM_EVERY;
        let committed = self.database.transaction().and_then(|transaction| {
            rows::write(&transaction, changes)?;
            if due || changes.iter().any(|it| matches!(it, Change::Transition(_))) {
                history::trim(&transaction, self.retention, now)?;
            }
            if due {
                audit::trim(&transaction, self.retention.audit_age, now)?;
                self.trimmed = now;
            }
            transaction.commit()
        });
        committed.map_err(failure(&self.path))?;
        let first = self.next_number;
        self.next_number += changes.len() as u64;
        Ok(first)
    }
}

fn failure(path: &Path) -> impl Fn(rusqlite::Error) -> StoreError {
    |source| StoreError::Database { path: path.into(), source }
}
