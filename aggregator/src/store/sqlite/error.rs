//! Errors of SQLite's as errors of the store, and the conversions of columns that can fail.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use rusqlite::types::Type;
use rusqlite::{Error, ErrorCode, Result, Row};
use serde::Serialize;

use crate::store::error::{StoreError, is_out_of_space};

/// A disk with less room than this counts as full.
const ROOM_BYTES: usize = 1 << 20;

pub(super) fn failure(path: &Path) -> impl Fn(Error) -> StoreError {
    |source| match source.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => StoreError::Full(path.into()),
        // A full disk also shows as a failure to make the log or its index.
        Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen) if is_disk_full(path) => StoreError::Full(path.into()),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            StoreError::Damaged { path: path.into(), problem: format!("is damaged ({source})") }
        }
        _ => StoreError::Database { path: path.into(), source },
    }
}

/// Tries to write a file, since quotas and reserved blocks make a file system's own figure unreliable.
pub(super) fn is_disk_full(path: &Path) -> bool {
    let trial = path.with_extension("db.room");
    // Zeros would take no room where files are compressed.
    let block: [u8; 4_096] = rand::random();
    let written = File::create(&trial).and_then(|mut file| {
        (0..ROOM_BYTES / block.len()).try_for_each(|_| file.write_all(&block))?;
        file.sync_data()
    });
    let _ = std::fs::remove_file(trial);
    written.is_err_and(|error| is_out_of_space(&error))
}

pub(super) fn text<'a>(row: &'a Row<'_>, column: usize) -> Result<&'a str> {
    Ok(row.get_ref(column)?.as_str()?)
}

/// So many columns, from `first` on.
pub(super) fn texts<'a, T: From<&'a str>, const N: usize>(row: &'a Row<'_>, first: usize) -> Result<[T; N]> {
    let mut all = [""; N];
    for (column, each) in (first..).zip(&mut all) {
        *each = text(row, column)?;
    }
    Ok(all.map(T::from))
}

pub(super) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(unwritable)
}

pub(super) fn unwritable(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::ToSqlConversionFailure(error.into())
}

pub(super) fn damaged(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::FromSqlConversionFailure(0, Type::Text, error.into())
}
