//! The embedded store: one SQLite file, written by one thread of one process.

mod audit;
mod columns;
mod error;
mod export;
mod file;
mod history;
mod history_index;
mod import;
mod lock;
mod migrations;
mod reader;
mod records;

use std::fs::File;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};

use adsum_model::Timestamp;
use rusqlite::Connection;

use self::columns::{damaged, text, unwritable};
use self::error::{failure, is_disk_full};
pub use self::export::{copy_store, has_store};
pub(super) use self::export::{export_copy, export_store};
use self::file::FILE;
use self::history::History;
pub(super) use self::import::import;
use self::lock::FolderLock;
pub(super) use self::reader::Reader;
use super::encoding::{Batch, Document, LOAD_ORDER, load_document};
use super::error::StoreError;
use super::logs::{Retention, TRIM_EVERY};
use super::record_log;
use crate::state::{Change, Cursor, View};

/// In a data folder, the key that signs webhooks where no other is given.
pub const KEY_FILE: &str = "webhook.key";

pub(crate) struct Sqlite {
    database: Connection,
    path: PathBuf,
    /// How many items the log of records has.
    items: u64,
    history: History,
    pub(super) retention: Retention,
    /// When the history and the audit log were last trimmed.
    trimmed: Timestamp,
    /// The last change. Its mark is random for each start, so a cursor from an earlier start, or from before a restore,
    /// is never accepted. Its number goes on from the log's, where numbers tell the items of a record apart.
    head: Cursor,
    _lock: FolderLock,
}

impl Sqlite {
    pub(super) fn open(folder: &Path, retention: Retention) -> Result<(Self, View), StoreError> {
        let lock = FolderLock::take(folder)?;
        let path = folder.join(FILE);
        if !file::check(&path)? {
            file::create(&path)?;
        }
        // SQLite does not say why it cannot open a file, and opens one that it may not write to for reading.
        File::options().append(true).open(&path).map_err(|cause| StoreError::File { path: path.clone(), cause })?;
        let mut database = file::open(&path).map_err(failure(&path))?;
        migrations::bring_up_to_date(&mut database, &path)?;
        // FULL, because an acknowledged revocation must survive a power cut too.
        let settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -16384;
                        PRAGMA wal_autocheckpoint = 4096; PRAGMA journal_size_limit = 67108864;";
        database.execute_batch(settings).map_err(failure(&path))?;

        let mut view = View::default();
        load_documents(&database, &mut view).map_err(failure(&path))?;
        let load_history = || History::load(&file::open(&path)?, retention);
        let (history, log) = std::thread::scope(|scope| {
            let history = std::thread::Builder::new().spawn_scoped(scope, load_history);
            let log = records::load(&mut database, &mut view);
            let history = history.map_err(StoreError::Thread)?.join().unwrap_or_else(|panic| resume_unwind(panic));
            Ok((history.map_err(failure(&path))?, log.map_err(failure(&path))?))
        })?;
        let mut items = log.items;
        if log.damaged_pages > 0 {
            tracing::error!(log.damaged_pages, "{}", record_log::REPAIRING);
            items = repair(&mut database, &mut view).map_err(failure(&path))?;
        }
        file::checkpoint_on_close(&database).map_err(failure(&path))?;
        let head = Cursor { mark: rand::random(), number: log.highest_number };
        view.start_at(head);
        Ok((Self { database, path, items, history, retention, trimmed: Timestamp::default(), head, _lock: lock }, view))
    }

    pub(super) fn reader(&self) -> Reader {
        Reader::new(self.path.clone(), self.history.index.clone())
    }

    pub(super) fn has_free_space(&self) -> bool {
        !is_disk_full(&self.path)
    }

    pub(super) fn commit(&mut self, changes: &[Change], view: &View, now: Timestamp) -> Result<Cursor, StoreError> {
        self.write(changes, view, now).map_err(failure(&self.path))
    }

    fn write(&mut self, changes: &[Change], view: &View, now: Timestamp) -> rusqlite::Result<Cursor> {
        let batch = Batch::encode(changes).map_err(unwritable)?;
        let is_trim_due = now.since(self.trimmed) >= TRIM_EVERY;
        let transaction = self.database.transaction()?;
        write_documents(&transaction, &batch)?;
        let items = records::write(&transaction, self.items, self.head.number + 1, changes, view)?;
        let oldest_kept = (is_trim_due || !batch.history.is_empty())
            .then(|| self.history.write(&transaction, &batch.history, now))
            .transpose()?;
        batch.audit.iter().try_for_each(|row| audit::put(&transaction, row))?;
        if is_trim_due {
            audit::trim(&transaction, self.retention.audit_age, now)?;
        }
        transaction.commit()?;

        oldest_kept.inspect(|id| self.history.update_index(&batch.history, *id));
        self.items = items;
        self.trimmed = if is_trim_due { now } else { self.trimmed };
        self.head.number += changes.len() as u64;
        Ok(self.head)
    }
}

/// Writes a damaged log again from what could be read, and returns how many items it then has.
fn repair(database: &mut Connection, view: &mut View) -> rusqlite::Result<u64> {
    let unproven = record_log::withdraw_proofs(view);
    let transaction = database.transaction()?;
    write_documents(&transaction, &Batch::encode(&unproven).map_err(unwritable)?)?;
    let items = records::rewrite(&transaction, view)?;
    transaction.commit()?;
    unproven.into_iter().for_each(|change| view.restore(change));
    Ok(items)
}

fn write_documents(database: &Connection, batch: &Batch<'_>) -> rusqlite::Result<()> {
    let put = "INSERT INTO documents VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET document = ?3";
    let delete = "DELETE FROM documents WHERE kind = ? AND key = ?";
    for Document(kind, key, json) in batch.documents.iter().flatten() {
        match json {
            Some(json) => database.prepare_cached(put)?.execute((kind.to_string(), key.as_str(), json.get()))?,
            None => database.prepare_cached(delete)?.execute((kind.to_string(), key.as_str()))?,
        };
    }
    Ok(())
}

fn load_documents(database: &Connection, view: &mut View) -> rusqlite::Result<()> {
    let mut query = database.prepare(&format!("SELECT kind, key, document FROM documents ORDER BY {LOAD_ORDER}"))?;
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        load_document(view, text(row, 0)?, text(row, 1)?, text(row, 2)?).map_err(damaged)?;
    }
    Ok(())
}
