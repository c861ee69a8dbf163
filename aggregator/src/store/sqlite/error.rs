//! SQLite's errors as errors of the store.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use rusqlite::{Error, ErrorCode};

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
