//! The store's formats. A released migration never changes; a new one is added at the end.

use std::path::Path;

use rusqlite::Connection;

use self::Migration::{Code, Sql};
use super::{StoreError, failure, records};

pub(super) enum Migration {
    Sql(&'static str),
    Code(fn(&Connection) -> rusqlite::Result<()>),
}

/// Format N is what the first N of these make.
pub(super) const ALL: &[Migration] =
    &[Sql(RECORDS), Sql(FLEET), Sql(AUDIT), Sql(SIGN_INS), Sql(ALERTS), Code(appends_only)];

const RECORDS: &str = "
    CREATE TABLE locations (name TEXT PRIMARY KEY, location TEXT NOT NULL) STRICT;
    CREATE TABLE tokens (hash BLOB PRIMARY KEY, token TEXT NOT NULL) STRICT;
    CREATE TABLE records (
        location TEXT NOT NULL,
        namespace TEXT NOT NULL,
        name TEXT NOT NULL,
        kind TEXT NOT NULL,
        incarnation INTEGER NOT NULL,
        digest INTEGER NOT NULL,
        modified INTEGER NOT NULL,
        unreadable TEXT,
        memo TEXT,
        observation TEXT,
        UNIQUE (location, namespace, name, kind)
    ) STRICT;
";

const FLEET: &str = "
    ALTER TABLE records ADD COLUMN course TEXT;
    CREATE TABLE plan (only INTEGER PRIMARY KEY CHECK (only = 1), plan TEXT NOT NULL) STRICT;
    CREATE TABLE history (
        id INTEGER PRIMARY KEY,
        time INTEGER NOT NULL,
        location TEXT NOT NULL,
        namespace TEXT NOT NULL,
        name TEXT NOT NULL,
        kind TEXT NOT NULL,
        step TEXT NOT NULL
    ) STRICT;
    CREATE INDEX history_by_workload ON history (name, namespace, id, location);
    CREATE INDEX history_by_location ON history (location, namespace, name);
";

const AUDIT: &str = "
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
    CREATE INDEX audit_open ON audit (id) WHERE open;
";

const SIGN_INS: &str = "
    CREATE TABLE sign_ins (hash BLOB PRIMARY KEY, token BLOB NOT NULL, sign_in TEXT NOT NULL) STRICT;
";

const ALERTS: &str = "
    CREATE TABLE alerts (id TEXT PRIMARY KEY, alert TEXT NOT NULL) STRICT;
    CREATE TABLE silences (id TEXT PRIMARY KEY, silence TEXT NOT NULL) STRICT;
    CREATE TABLE deliveries (
        receiver TEXT NOT NULL,
        number INTEGER NOT NULL,
        delivery TEXT NOT NULL,
        PRIMARY KEY (receiver, number)
    ) STRICT;
";

fn appends_only(database: &Connection) -> rusqlite::Result<()> {
    database.execute_batch("DROP INDEX history_by_workload; DROP INDEX history_by_location;")?;
    records::move_into_log(database)
}

/// Runs the migrations that the file lacks, all or none, after copying it to `adsum.db.format-N`.
pub(super) fn bring_up_to_date(
    database: &mut Connection,
    path: &Path,
    migrations: &[Migration],
) -> Result<(), StoreError> {
    let found: u32 = database.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(failure(path))?;
    let known = migrations.len() as u32;
    let pending =
        migrations.get(found as usize..).ok_or_else(|| StoreError::TooNew { path: path.into(), found, known })?;
    if pending.is_empty() {
        return Ok(());
    }
    if found > 0 {
        // Under another name until it is whole, so that a copy cut short never replaces a good one.
        let (partial, copy) = (path.with_extension("db.copying"), path.with_extension(format!("db.format-{found}")));
        let _ = std::fs::remove_file(&partial);
        let copied = database.execute("VACUUM INTO ?1", [partial.to_string_lossy()]).map_err(failure(path));
        copied.inspect_err(|_| drop(std::fs::remove_file(&partial)))?;
        std::fs::rename(&partial, &copy).map_err(|cause| StoreError::Folder { path: copy, cause })?;
    }
    let migrated = database.transaction().and_then(|transaction| {
        pending.iter().try_for_each(|migration| match migration {
            Sql(statements) => transaction.execute_batch(statements),
            Code(run) => run(&transaction),
        })?;
        transaction.pragma_update(None, "user_version", known)?;
        transaction.commit()
    });
    migrated.map_err(failure(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "CREATE TABLE a (x); INSERT INTO a VALUES (1);";

    fn migrate(path: &Path, migrations: &[&'static str]) -> Result<(), StoreError> {
        bring_up_to_date(
            &mut Connection::open(path).unwrap(),
            path,
            &Vec::from_iter(migrations.iter().copied().map(Sql)),
        )
    }

    fn format_and_value(path: &Path) -> (u32, u32) {
        let query = "SELECT user_version, x FROM pragma_user_version, a";
        Connection::open(path).unwrap().query_row(query, [], |row| row.try_into()).unwrap()
    }

    #[test]
    fn a_copy_is_taken_before_a_migration() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("adsum.db");
        migrate(&path, &[FIRST]).unwrap();
        migrate(&path, &[FIRST, "UPDATE a SET x = 2"]).unwrap();
        assert_eq!(format_and_value(&path), (2, 2));
        assert_eq!(format_and_value(&folder.path().join("adsum.db.format-1")), (1, 1));
    }

    #[test]
    fn a_failed_migration_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("adsum.db");
        migrate(&path, &[FIRST]).unwrap();
        assert!(migrate(&path, &[FIRST, "UPDATE a SET x = 2", "nonsense"]).is_err());
        assert_eq!(format_and_value(&path), (1, 1));
    }

    #[test]
    fn a_newer_format_is_refused_and_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("adsum.db");
        migrate(&path, &[FIRST, "UPDATE a SET x = 2"]).unwrap();
        assert!(matches!(migrate(&path, &[FIRST]), Err(StoreError::TooNew { found: 2, known: 1, .. })));
        assert_eq!(format_and_value(&path), (2, 2));
    }
}
