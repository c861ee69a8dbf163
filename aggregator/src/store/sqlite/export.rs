//! Reads a store that may be in use, or a copy of one, as of one moment. It holds up no aggregator.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};

use super::columns::texts;
use super::error::failure;
use super::file::{self, FILE};
use super::{KEY_FILE, migrations, records};
use crate::store::error::StoreError;
use crate::store::rows::Row;

type Each<'a> = &'a mut dyn FnMut(Row) -> bool;

/// Whether a data folder holds a store, whole or not.
pub fn has_store(folder: &Path) -> bool {
    !matches!(file::check(&folder.join(FILE)), Ok(false))
}

pub(super) fn open_to_read(path: &Path) -> Result<Connection, StoreError> {
    file::check(path)?;
    Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(failure(path))
}

pub(super) fn vacuum_into(database: &Connection, path: &Path, to: &Path) -> Result<(), StoreError> {
    // SQLite would take a relative name that begins with `file:` for a URI.
    let to = std::path::absolute(to).map_err(|cause| StoreError::File { path: to.into(), cause })?;
    database.execute("VACUUM INTO ?1", [to.to_string_lossy()]).map(drop).map_err(failure(path))
}

/// Copies the store of a data folder to an empty file, in the format that it has.
pub fn copy_store(folder: &Path, to: &Path) -> Result<(), StoreError> {
    let path = folder.join(FILE);
    let store = open_to_read(&path)?;
    migrations::stored_format(&store, &path)?;
    vacuum_into(&store, &path, to)
}

/// Where the webhook key of a store that a restore has replaced is kept.
pub(super) fn key_of_copy(copy: &Path) -> PathBuf {
    copy.with_added_extension(KEY_FILE)
}

pub(super) fn read_key(file: &Path) -> std::io::Result<Option<String>> {
    file.try_exists()?.then(|| Ok(std::fs::read_to_string(file)?.trim().to_owned())).transpose()
}

/// The store at `path`, with the key that is beside it.
pub(in crate::store) fn export_store(path: &Path, each: Each<'_>) -> Result<(), String> {
    let key = read_key(&path.with_file_name(KEY_FILE));
    let key = key.map_err(|error| format!("the aggregator cannot read its {KEY_FILE}: {error}"))?;
    key.into_iter().for_each(|key| _ = each(Row::WebhookKey(key)));
    let exported = open_to_read(path).and_then(|store| export(&store, each).map_err(failure(path)));
    exported.map_err(|error| format!("the aggregator cannot read its store {}", error.public_message()))
}

/// A copy in an earlier format is migrated in a temporary folder, and stays as it is.
pub(in crate::store) fn export_copy(path: &Path, each: Each<'_>) -> Result<(), String> {
    let key = read_key(&key_of_copy(path)).map_err(|error| format!("its {KEY_FILE} cannot be read: {error}"))?;
    key.into_iter().for_each(|key| _ = each(Row::WebhookKey(key)));
    let mut exporting = || {
        let copy = open_to_read(path)?;
        let damaged = |problem: String| Err(StoreError::Damaged { path: path.into(), problem });
        let verdict: String =
            copy.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0)).map_err(failure(path))?;
        match migrations::stored_format(&copy, path)? {
            _ if verdict != "ok" => damaged(format!("is damaged ({})", adsum_model::scrub(&verdict))),
            None => damaged("is not a backup of adsum".to_owned()),
            Some(migrations::LATEST) => export(&copy, each).map_err(failure(path)),
            Some(_) => {
                let folder =
                    tempfile::tempdir().map_err(|cause| StoreError::Folder { path: std::env::temp_dir(), cause })?;
                let migrated = folder.path().join(FILE);
                vacuum_into(&copy, path, &migrated)?;
                let mut copy = file::open(&migrated).map_err(failure(&migrated))?;
                migrations::bring_up_to_date(&mut copy, &migrated)?;
                export(&copy, each).map_err(failure(path))
            }
        }
    };
    exporting().map_err(|error| match error {
        StoreError::Damaged { problem, .. } => format!("it {problem}"),
        StoreError::TooNew { found, .. } => format!("it is from a newer release of adsum (format {found}); upgrade"),
        other => other.to_string(),
    })
}

fn export(database: &Connection, each: Each<'_>) -> rusqlite::Result<()> {
    type Read = fn(&rusqlite::Row<'_>) -> rusqlite::Result<Option<Row>>;
    let tables: [(&str, Read); 3] = [
        ("kind, key, document FROM documents", |row| Ok(Row::document(texts(row, 0)?))),
        ("id, time, location, namespace, name, kind, step FROM history ORDER BY id", |row| {
            Ok(Some(Row::History(row.get(0)?, row.get(1)?, texts(row, 2)?)))
        }),
        ("id, time, refused, open, attempt, token, location, namespace, name, entry FROM audit ORDER BY id", |row| {
            Ok(Some(Row::Audit(row.get(0)?, row.get(1)?, texts(row, 4)?, [row.get(2)?, row.get(3)?])))
        }),
    ];
    let moment = database.unchecked_transaction()?;
    for (what, read) in tables {
        for row in moment.prepare(&format!("SELECT {what}"))?.query_map([], read)? {
            if row?.is_some_and(|row| !each(row)) {
                return Ok(());
            }
        }
    }
    records::export(&moment, each)
}
