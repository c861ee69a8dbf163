//! The store's formats. A change to the tables goes both into [`SCHEMA`] and into a migration. A released migration
//! never changes; a new one is added at the end.

use std::path::Path;

use rusqlite::Connection;

use super::error::failure;
use super::export::vacuum_into;
use crate::store::error::StoreError;

/// The format of the first release.
pub(super) const OLDEST: u32 = 6;
/// Each makes the next format, from the oldest on.
const MIGRATIONS: &[&str] = &[ONE_TABLE_OF_DOCUMENTS];
pub(super) const LATEST: u32 = OLDEST + MIGRATIONS.len() as u32;

/// Makes a new store of the latest format.
const SCHEMA: &str = "
    CREATE TABLE documents (kind TEXT, key TEXT, document TEXT NOT NULL, PRIMARY KEY (kind, key)) STRICT;
    CREATE TABLE history (
        id INTEGER PRIMARY KEY,
        time INTEGER NOT NULL,
        location TEXT NOT NULL,
        namespace TEXT NOT NULL,
        name TEXT NOT NULL,
        kind TEXT NOT NULL,
        step TEXT NOT NULL
    ) STRICT;
    CREATE INDEX history_names ON history (id, location, namespace, name);
    CREATE TABLE audit (
        id INTEGER PRIMARY KEY,
        attempt TEXT NOT NULL UNIQUE,
        time INTEGER NOT NULL,
        token TEXT NOT NULL,
        location TEXT NOT NULL,
        namespace TEXT NOT NULL,
        name TEXT NOT NULL,
        refused INTEGER NOT NULL,
        open INTEGER NOT NULL,
        entry TEXT NOT NULL
    ) STRICT;
    CREATE INDEX audit_refusals ON audit (token) WHERE refused;
    CREATE TABLE record_log (id INTEGER PRIMARY KEY, items INTEGER NOT NULL, page BLOB NOT NULL) STRICT;
";

/// Format 6 had a table for each kind. Its open sessions are given to aggregator 0, an id that none has.
const ONE_TABLE_OF_DOCUMENTS: &str = r#"
    CREATE TABLE documents (kind TEXT, key TEXT, document TEXT NOT NULL, PRIMARY KEY (kind, key)) STRICT;
    INSERT INTO documents
        SELECT 'location', name, location FROM locations UNION ALL
        SELECT 'plan', '', plan FROM plan UNION ALL
        SELECT 'token', lower(hex(hash)), token FROM tokens UNION ALL
        SELECT 'sign-in', lower(hex(hash)), '["' || lower(hex(token)) || '",' || sign_in || ']' FROM sign_ins UNION ALL
        SELECT 'session', attempt, '[0,' || entry || ']' FROM audit WHERE open AND json_valid(entry) UNION ALL
        SELECT 'alert', id, alert FROM alerts UNION ALL
        SELECT 'silence', id, silence FROM silences UNION ALL
        SELECT 'delivery', receiver || '/' || number, delivery FROM deliveries;
    DROP TABLE locations; DROP TABLE plan; DROP TABLE tokens; DROP TABLE sign_ins;
    DROP TABLE alerts; DROP TABLE silences; DROP TABLE deliveries; DROP INDEX audit_open;
    CREATE INDEX history_names ON history (id, location, namespace, name);
"#;

/// Nothing for a file that has no tables yet.
pub(super) fn stored_format(database: &Connection, path: &Path) -> Result<Option<u32>, StoreError> {
    match database.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(failure(path))? {
        0 => Ok(None),
        found @ 1..OLDEST => Err(StoreError::TooOld { path: path.into(), found, oldest: OLDEST }),
        found => Ok(Some(found)),
    }
}

/// Runs the migrations that the file lacks, all or none, after copying it to `adsum.db.format-N`.
pub(super) fn bring_up_to_date(database: &mut Connection, path: &Path) -> Result<(), StoreError> {
    let statements = match stored_format(database, path)? {
        None => SCHEMA.to_owned(),
        Some(LATEST) => return Ok(()),
        Some(found) if found > LATEST => return Err(StoreError::TooNew { path: path.into(), found, known: LATEST }),
        Some(found) => {
            keep_copy(database, path, found)?;
            MIGRATIONS[(found - OLDEST) as usize..].concat()
        }
    };
    let migrated = database.transaction().and_then(|transaction| {
        transaction.execute_batch(&statements)?;
        transaction.pragma_update(None, "user_version", LATEST)?;
        transaction.commit()
    });
    migrated.map_err(failure(path))
}

/// The copy has another name until it is whole, so that one which is cut short never replaces a good one.
fn keep_copy(database: &Connection, path: &Path, format: u32) -> Result<(), StoreError> {
    let partial = path.with_extension("db.copying");
    let copy = path.with_extension(format!("db.format-{format}"));
    let _ = std::fs::remove_file(&partial);
    vacuum_into(database, path, &partial).inspect_err(|_| drop(std::fs::remove_file(&partial)))?;
    std::fs::rename(&partial, &copy).map_err(|cause| StoreError::Folder { path: copy, cause })
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use rusqlite::types::Value;
    use tempfile::TempDir;

    use super::*;

    fn released_store() -> (TempDir, PathBuf, Connection) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("adsum.db");
        let database = Connection::open(&path).unwrap();
        database.execute_batch(include_str!("../../../../tests/contracts/store-6-every-kind.sql")).unwrap();
        database.execute_batch("PRAGMA journal_mode = WAL").unwrap();
        (folder, path, database)
    }

    fn rows(database: &Connection, query: &str) -> Vec<Vec<Value>> {
        let mut query = database.prepare(query).unwrap();
        let columns = 0..query.column_count();
        query.query_map([], |row| columns.clone().map(|it| row.get(it)).collect()).unwrap().flatten().collect()
    }

    /// The format, and every row of every table.
    fn contents(path: &Path) -> Vec<Vec<Value>> {
        let database = Connection::open(path).unwrap();
        let mut all = rows(&database, "PRAGMA user_version");
        for table in rows(&database, "SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name").concat() {
            let Value::Text(table) = table else { unreachable!() };
            all.extend(rows(&database, &format!("SELECT * FROM {table}")));
        }
        all
    }

    #[test]
    fn a_migration_takes_a_copy_first_and_ends_with_the_tables_of_a_new_store() {
        let (_folder, path, mut database) = released_store();
        let before = contents(&path);
        bring_up_to_date(&mut database, &path).unwrap();
        assert_eq!(contents(&path.with_extension("db.format-6")), before);

        let mut new = Connection::open_in_memory().unwrap();
        bring_up_to_date(&mut new, &path).unwrap();
        let schema = "SELECT user_version, sql FROM pragma_user_version, sqlite_schema ORDER BY name";
        assert_eq!(rows(&database, schema), rows(&new, schema));
    }

    #[test]
    fn a_migration_that_runs_out_of_space_at_any_page_changes_nothing() {
        let (_folder, path, mut database) = released_store();
        let before = contents(&path);
        let pages: u32 = database.pragma_query_value(None, "page_count", |row| row.get(0)).unwrap();
        let needed = (0..100).find(|spare| {
            database.pragma_update(None, "max_page_count", pages + spare).unwrap();
            let Err(error) = bring_up_to_date(&mut database, &path) else { return true };
            assert!(matches!(error, StoreError::Full(_)), "{error}");
            assert_eq!(contents(&path), before);
            false
        });
        assert!(needed > Some(2), "it must have failed after the new table and its index were made");
    }

    #[test]
    fn a_format_that_is_too_new_or_too_old_is_refused_and_left_alone() {
        let (_folder, path, mut database) = released_store();
        for (format, expected) in [(LATEST + 1, "newer release"), (OLDEST - 1, "no release")] {
            database.pragma_update(None, "user_version", format).unwrap();
            let before = contents(&path);
            let error = bring_up_to_date(&mut database, &path).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
            assert_eq!(contents(&path), before);
        }
    }
}
