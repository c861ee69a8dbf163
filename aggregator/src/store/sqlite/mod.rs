//! The embedded store: one SQLite file, written by one thread of one process.

mod alerts;
mod audit;
mod backup;
mod history;
mod migrations;
mod reader;
mod rows;

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use adsum_model::time::Timestamp;
use rusqlite::Connection;

pub use self::backup::{Backup, back_up};
pub(super) use self::reader::Reader;
use super::{Archive, Retention, StoreError, TRIM_EVERY, archive};
use crate::change::Change;
use crate::view::{Cursor, View};

const FILE: &str = "adsum.db";

pub(crate) struct Sqlite {
    database: Connection,
    path: PathBuf,
    retention: Retention,
    /// When both were last cut down to that.
    trimmed: Timestamp,
    /// Its mark is random for each start, so a cursor from another, or from a store since restored, is never taken for ours.
    head: Cursor,
    /// The system releases this with the process, however that ends.
    _lock: File,
}

impl Sqlite {
    pub(super) fn open(folder: &Path, retention: Retention) -> Result<Self, StoreError> {
        let unusable = |cause| StoreError::Folder { path: folder.into(), cause };
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(unusable)?;
        let lock = File::create(folder.join("lock")).map_err(unusable)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StoreError::Locked(folder.into()),
            TryLockError::Error(cause) => unusable(cause),
        })?;

        let path = folder.join(FILE);
        // SQLite does not say why it cannot open a file, and opens one that it may not write to for reading.
        if path.is_file() {
            File::options().append(true).open(&path).map_err(|cause| StoreError::File { path: path.clone(), cause })?;
        }
        let mut database = Connection::open(&path).map_err(failure(&path))?;
        migrations::bring_up_to_date(&mut database, &path, migrations::ALL)?;
        // FULL, because an acknowledged revocation must survive a power cut too.
        let settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -65536;
                        PRAGMA wal_autocheckpoint = 16384; PRAGMA journal_size_limit = 134217728;";
        database.execute_batch(settings).map_err(failure(&path))?;
        let head = Cursor { mark: rand::random(), number: 0 };
        Ok(Self { database, path, retention, trimmed: Timestamp::default(), head, _lock: lock })
    }

    pub(super) fn archive(&self) -> Archive {
        Archive { reader: archive::Reader::Sqlite(Reader::new(self.path.clone())), retention: self.retention }
    }

    pub(super) fn load(&self) -> Result<View, StoreError> {
        let mut view = View::starting_at(self.head);
        rows::load(&self.database, |change| view.restore(change)).map_err(failure(&self.path))?;
        Ok(view)
    }

    pub(super) fn commit(&mut self, changes: &[Change], now: Timestamp) -> Result<Cursor, StoreError> {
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
        self.head.number += changes.len() as u64;
        Ok(self.head)
    }
}

fn failure(path: &Path) -> impl Fn(rusqlite::Error) -> StoreError {
    |source| StoreError::Database { path: path.into(), source }
}
