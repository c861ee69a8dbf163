//! Real PostgreSQL, from the `tests/postgres` script.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use lz4_flex::frame::FrameDecoder;
use tempfile::TempDir;

use crate::assert_in_module;
use crate::process::fixed_port;

const LZ4_MAGIC: &str = "04224d18";
const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/postgres");

/// Whether `ADSUM_TEST_STORE=postgres` asks for the suites to be run on this store.
pub fn is_under_test() -> bool {
    let asked = std::env::var("ADSUM_TEST_STORE").unwrap_or("sqlite".into());
    assert!(["sqlite", "postgres"].contains(&&*asked), "ADSUM_TEST_STORE is sqlite or postgres");
    asked == "postgres"
}

pub fn database_under_test() -> Option<Database> {
    is_under_test().then(Database::default)
}

/// An empty database on a server that the tests of this process share.
pub struct Database(String);

impl Default for Database {
    fn default() -> Self {
        Self(Postgres::shared().create_database())
    }
}

impl Database {
    pub fn url(&self) -> String {
        Postgres::shared().url(&self.0)
    }

    #[track_caller]
    pub fn sql(&self, statements: &str) -> String {
        Postgres::shared().sql(&self.0, statements)
    }

    /// All that it holds.
    pub fn dump(&self) -> String {
        let dump = Postgres::shared().program("pg_dump").arg(&self.0).output().unwrap().stdout;
        let dump = String::from_utf8(dump).unwrap();
        // A search of the dump alone would miss what is compressed.
        let mut unpacked = Vec::new();
        for digits in dump.split(|it: char| !it.is_ascii_hexdigit()).filter(|it| it.starts_with(LZ4_MAGIC)) {
            let byte = |at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
            let frame = Vec::from_iter((0..digits.len()).step_by(2).map(byte));
            FrameDecoder::new(&frame[..]).read_to_end(&mut unpacked).unwrap();
        }
        dump + &String::from_utf8_lossy(&unpacked)
    }
}

/// A running server. It ends when this is dropped, or when this process does.
pub struct Postgres {
    script: Child,
    said: BufReader<ChildStdout>,
    folder: TempDir,
    pub port: u16,
}

impl Postgres {
    pub fn start() -> Self {
        Self::serve(|_, _| {})
    }

    /// It offers TLS with this certificate and key.
    pub fn with_tls(certificate: &str, key: &str) -> Self {
        Self::serve(|folder, command| {
            // A pooler would end the TLS, which is then not the server's.
            command.env_remove("ADSUM_TEST_POOLER");
            std::fs::write(folder.join("tls.crt"), certificate).unwrap();
            std::fs::write(folder.join("tls.key"), key).unwrap();
        })
    }

    /// Its databases are on a disk of this size, such as `24m`. Also returns where this process finds that. Needs root.
    pub fn with_small_disk(size: &str) -> (Self, PathBuf) {
        let server = Self::serve(|_, command| {
            command.env("SMALL_DISK", size);
        });
        let disk = server.folder.path().join("small").display().to_string();
        server.sql("postgres", &format!("CREATE TABLESPACE small OWNER adsum LOCATION '{disk}'"));
        server.sql("postgres", "ALTER DATABASE template1 SET TABLESPACE small");
        let seen_from_here = format!("/proc/{}/root{disk}", server.script.id()).into();
        (server, seen_from_here)
    }

    fn shared() -> &'static Self {
        static SHARED: LazyLock<Postgres> = LazyLock::new(Postgres::start);
        &SHARED
    }

    fn serve(prepare: impl FnOnce(&Path, &mut Command)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let port = fixed_port();
        let mut command = Command::new(SCRIPT);
        command.arg("serve").arg(folder.path()).arg(port.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped());
        prepare(folder.path(), &mut command);
        let mut script = command.spawn().unwrap();
        let mut server = Self { said: BufReader::new(script.stdout.take().unwrap()), script, folder, port };
        server.await_word("up");
        server
    }

    fn await_word(&mut self, word: &str) {
        let mut line = String::new();
        self.said.read_line(&mut line).unwrap();
        assert_eq!(line.trim(), word, "PostgreSQL failed; run `tests/postgres install`");
    }

    /// The postmaster's process id.
    pub fn id(&self) -> u32 {
        let file = std::fs::read_to_string(self.folder.path().join("data/postmaster.pid")).unwrap();
        file.lines().next().unwrap().parse().unwrap()
    }

    /// `stop`, `crash` or `start`. Returns once that is done.
    pub fn command(&mut self, word: &str) {
        writeln!(self.script.stdin.as_ref().unwrap(), "{word}").unwrap();
        self.await_word(word);
    }

    /// The name of a new, empty database.
    pub fn create_database(&self) -> String {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        if !is_under_test() {
            assert_in_module(&["postgres", "sharing"]);
        }
        let name = format!("adsum_{}", NEXT.fetch_add(1, Ordering::Relaxed));
        self.sql("postgres", &format!("CREATE DATABASE {name} OWNER adsum"));
        name
    }

    pub fn url(&self, database: &str) -> String {
        url_at(self.port, database)
    }

    /// One of its programs, such as `pg_dump`, as its superuser.
    pub fn program(&self, name: &str) -> Command {
        static FOLDER: LazyLock<String> =
            LazyLock::new(|| String::from_utf8(Command::new(SCRIPT).arg("bin").output().unwrap().stdout).unwrap());
        let mut command = Command::new(Path::new(FOLDER.trim()).join(name));
        command.env("PGHOST", self.folder.path()).env("PGPORT", self.port.to_string()).env("PGUSER", "postgres");
        command
    }

    /// What psql prints, without headings.
    #[track_caller]
    pub fn sql(&self, database: &str, statements: &str) -> String {
        let output = self.program("psql").args(["-XAtq", "-d", database, "-c", statements]).output().unwrap();
        assert!(output.status.success(), "{statements}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }
}

/// The URL of a database at a loopback port, which may be a relay's.
pub fn url_at(port: u16, database: &str) -> String {
    format!("postgres://adsum:secret@127.0.0.1:{port}/{database}")
}

impl Drop for Postgres {
    fn drop(&mut self) {
        drop(self.script.stdin.take());
        let _ = self.script.wait();
    }
}
