//! What is checked of the store's file before SQLite may touch it, and how a new one is made.
//!
//! SQLite takes an empty file for a new database and deletes the write-ahead log beside it. It also applies that log to
//! whatever file it finds. The log may be the only copy of the latest commits.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, OpenFlags};

use super::error::failure;
use super::migrations;
use crate::store::error::StoreError;

pub(super) const FILE: &str = "adsum.db";
const MAGIC: &[u8] = b"SQLite format 3\0";
const SMALLEST_PAGE: usize = 512;
/// The header's write version for a file that has no write-ahead log, as a backup has not.
const ROLLBACK_MODE: u8 = 1;

fn beside(path: &Path, suffix: &str) -> PathBuf {
    path.with_extension(format!("db-{suffix}"))
}

fn has_content(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.len() > 0)
}

/// Says whether there is a store. It changes neither the file nor its log.
pub(super) fn check(path: &Path) -> Result<bool, StoreError> {
    let damaged = |problem: &str| Err(StoreError::Damaged { path: path.into(), problem: problem.into() });
    let has_log = has_content(&beside(path, "wal"));
    let (header, length) = match read_header(path) {
        Ok(read) => read,
        Err(error) if error.kind() == ErrorKind::NotFound && has_log => {
            return damaged("is missing, but its log is there");
        }
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        Err(cause) => return Err(StoreError::File { path: path.into(), cause }),
    };
    if header.is_empty() {
        return damaged("is empty");
    }
    if !MAGIC.starts_with(&header[..header.len().min(MAGIC.len())]) {
        return damaged("is not a database");
    }
    if header.len() < SMALLEST_PAGE {
        return damaged("is cut short");
    }
    if has_log && header[18] == ROLLBACK_MODE {
        return Err(StoreError::ForeignLog(path.into()));
    }
    let page_bytes = match u16::from_be_bytes([header[16], header[17]]) {
        1 => 65_536,
        bytes => u64::from(bytes),
    };
    let pages = u32::from_be_bytes([header[28], header[29], header[30], header[31]]);
    // After a crash in a checkpoint or a migration, the file is rightly short, and a log has the rest.
    let may_recover = has_log || has_content(&beside(path, "journal"));
    if length < page_bytes * u64::from(pages) && !(may_recover && is_whole_with_log(path)?) {
        return damaged("is cut short");
    }
    Ok(true)
}

fn read_header(path: &Path) -> io::Result<(Vec<u8>, u64)> {
    let file = File::open(path)?;
    let mut header = Vec::new();
    (&file).take(SMALLEST_PAGE as u64).read_to_end(&mut header)?;
    Ok((header, file.metadata()?.len()))
}

fn is_whole_with_log(path: &Path) -> Result<bool, StoreError> {
    let checked = open(path).and_then(|it| it.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0)));
    checked.map(|verdict| verdict == "ok").map_err(failure(path))
}

/// Until [`checkpoint_on_close`], closing the connection leaves the write-ahead log as it is.
pub(super) fn open(path: &Path) -> rusqlite::Result<Connection> {
    let database = Connection::open_with_flags(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)?;
    database.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    Ok(database)
}

/// For a store that has been loaded.
pub(super) fn checkpoint_on_close(database: &Connection) -> rusqlite::Result<()> {
    database.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false).map(drop)
}

/// The new file has another name until it is whole, so that a first start which fails leaves no empty file.
pub(super) fn create(path: &Path) -> Result<(), StoreError> {
    let partial = path.with_extension("db.creating");
    let _ = std::fs::remove_file(&partial);
    let made = Connection::open(&partial)
        .map_err(failure(path))
        .and_then(|mut database| migrations::bring_up_to_date(&mut database, path))
        .and_then(|()| rename(&partial, path).map_err(|cause| StoreError::File { path: path.into(), cause }));
    made.inspect_err(|_| drop(std::fs::remove_file(&partial)))
}

/// Returns once the new name is on the disk.
pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    std::fs::rename(from, to)?;
    std::path::absolute(to)?.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}
