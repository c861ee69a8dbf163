//! The store under test, whichever it is, from outside the aggregator.

use adsum_aggregator::Storage;
use adsum_tests::postgres::{Database, database_under_test};
use rusqlite::Connection;
use tempfile::TempDir;

use crate::contracts::repository_file;
use crate::data_folder;

const SQLITE_TABLES: [&str; 4] = ["record_log", "documents", "history", "audit"];

pub(super) struct Store {
    folder: TempDir,
    database: Option<Database>,
}

impl Store {
    pub(super) fn under_test() -> Self {
        Self { database: database_under_test(), ..Self::embedded() }
    }

    pub(super) fn embedded() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), database: None }
    }

    pub(super) fn shared() -> Self {
        Self { database: Some(Database::default()), ..Self::embedded() }
    }

    /// From one of the repository's SQL files, whose name says which store it is for.
    pub(super) fn from_dump(path: &str) -> Self {
        let database = path.contains("postgres").then(Database::default);
        let store = Self { database, ..Self::embedded() };
        let owner = if store.is_shared() { "SET ROLE adsum;" } else { "" };
        store.run(&format!("{owner}{}", std::fs::read_to_string(repository_file(path)).unwrap()));
        store
    }

    pub(super) fn is_shared(&self) -> bool {
        self.database.is_some()
    }

    /// The data folder, which also takes a test's own files.
    pub(super) fn folder(&self) -> &std::path::Path {
        self.folder.path()
    }

    pub(super) fn storage(&self) -> Storage {
        match &self.database {
            Some(database) => Storage::Database(adsum_aggregator::Database::new(&database.url(), None).unwrap().into()),
            None => Storage::Folder(self.folder().into()),
        }
    }

    fn sqlite(&self) -> Connection {
        Connection::open(self.folder().join("adsum.db")).unwrap()
    }

    pub(super) fn run(&self, statements: &str) {
        match &self.database {
            Some(database) => drop(database.sql(statements)),
            None => self.sqlite().execute_batch(statements).unwrap(),
        }
    }

    pub(super) fn count(&self, table: &str) -> u32 {
        self.number(&format!("SELECT count(*) FROM {}{table}", if self.is_shared() { "adsum_" } else { "" }))
    }

    /// How many records are stored, including those that have since been replaced.
    pub(super) fn stored_records(&self) -> u32 {
        self.number(&format!("SELECT sum(items) FROM {}record_log", if self.is_shared() { "adsum_" } else { "" }))
    }

    fn number(&self, query: &str) -> u32 {
        match &self.database {
            Some(database) => database.sql(query).parse().unwrap(),
            None => self.sqlite().query_row(query, [], |row| row.get(0)).unwrap(),
        }
    }

    /// Changes a letter of a name, which only a checksum shows.
    pub(super) fn damage_the_latest_record(&self) {
        if self.is_shared() {
            return self.run(
                "UPDATE adsum_record_log SET page = overlay(page PLACING 't' FROM position('shop' IN page))
                 WHERE id = (SELECT max(id) FROM adsum_record_log)",
            );
        }
        let latest = "SELECT id, page FROM record_log ORDER BY id DESC";
        let (id, mut page): (i64, Vec<u8>) = self.sqlite().query_row(latest, [], |row| row.try_into()).unwrap();
        let at = page.windows(4).position(|it| it == b"shop").unwrap();
        page[at] += 1;
        self.sqlite().execute("UPDATE record_log SET page = ? WHERE id = ?", (page, id)).unwrap();
    }

    /// All that it holds, as text.
    pub(super) fn contents(&self) -> String {
        data_folder::contents(self.folder()) + &self.database.as_ref().map(Database::dump).unwrap_or_default()
    }

    /// As behind a pooler, an aggregator then learns of another's commits only by looking.
    pub(super) fn lose_notifications(&self) {
        if self.is_shared() {
            self.run(
                "ALTER FUNCTION pg_notify RENAME TO unused_notify;
                 CREATE FUNCTION pg_notify(text, text) RETURNS void LANGUAGE plpgsql AS 'BEGIN END'",
            );
        }
    }

    /// Makes writes fail as on a full disk.
    pub(super) fn fill(&self) {
        self.fill_only(if self.is_shared() { &["changes"] } else { &SQLITE_TABLES });
    }

    pub(super) fn fill_only(&self, tables: &[&str]) {
        let triggers = |table: &&str| {
            match self.is_shared() {
            true => format!(
                "CREATE OR REPLACE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
                 CREATE TRIGGER no_room BEFORE INSERT ON adsum_{table} EXECUTE FUNCTION no_room();"
            ),
            false => String::from_iter(["INSERT", "DELETE"].map(|verb| {
                format!("CREATE TRIGGER full_{table}_{verb} BEFORE {verb} ON {table} BEGIN SELECT RAISE(FAIL, 'disk full'); END;")
            })),
        }
        };
        self.run(&String::from_iter(tables.iter().map(triggers)));
    }

    pub(super) fn free(&self) {
        let drops =
            |table| format!("DROP TRIGGER IF EXISTS full_{table}_INSERT; DROP TRIGGER IF EXISTS full_{table}_DELETE;");
        self.run(&if self.is_shared() {
            "DROP FUNCTION no_room CASCADE".into()
        } else {
            SQLITE_TABLES.map(drops).concat()
        });
    }
}
