//! The built binary, run as a user with an empty home folder would.

use std::ffi::OsStr;
use std::fs::File;
use std::net::{TcpListener, UdpSocket};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering};

use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

use crate::eventually;

/// The path of a program that `tests/packaging install` has installed.
pub fn packaging_tool(name: &str) -> String {
    let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/packaging")).args(["path", name]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// The `adsum` under test. Cargo brings it up to date first, unless `ADSUM_BINARY` names a file to use as it is.
pub fn binary() -> &'static Path {
    static BINARY: LazyLock<PathBuf> = LazyLock::new(|| {
        let Some(given) = std::env::var_os("ADSUM_BINARY") else { return build_binary() };
        let given = std::path::absolute(given).unwrap();
        // Shell lines find it on the PATH, where another file of that name must not stand in for it.
        assert!(given.is_file() && given.ends_with("adsum"), "ADSUM_BINARY must be a file that is named adsum");
        given
    });
    &BINARY
}

/// Cargo builds no other package's binary for a test or a benchmark, so they have to ask for it.
fn build_binary() -> PathBuf {
    // With the same targets, dependencies have the same features as in this program's build, and are not built again.
    let targets = if cfg!(debug_assertions) { "--test=suites" } else { "--release" };
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--workspace", "--bin=adsum", targets, "--message-format=json-render-diagnostics"]);
    // Cargo sets these for a test. Build scripts that watch them would take them for a change.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    let output = cargo.current_dir(env!("CARGO_MANIFEST_DIR")).stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "adsum does not build");
    let mut messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().map(Result::unwrap);
    let built = messages.find(|it| it["target"]["name"] == "adsum" && it["executable"].is_string()).unwrap();
    built["executable"].as_str().unwrap().into()
}

/// A home folder, and the variables set in its shell.
pub struct User {
    home: TempDir,
    variables: Vec<(String, String)>,
}

impl Default for User {
    fn default() -> Self {
        Self { home: tempfile::tempdir().unwrap(), variables: Vec::new() }
    }
}

impl User {
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.variables.push((name.to_owned(), value.to_owned()));
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.home().join(name), text).unwrap();
    }

    /// `adsum` with these arguments, split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(binary());
        command.args(arguments.split_whitespace());
        command
    }

    /// Any program, with `adsum` on its `PATH`.
    pub fn program(&self, name: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(name);
        let path = format!("{}:/usr/bin:/bin", binary().parent().unwrap().display());
        command.current_dir(self.home()).stdin(Stdio::null());
        command.env_clear().env("HOME", self.home()).env("TMPDIR", self.home()).env("PATH", path);
        command.envs(self.variables.iter().map(|(name, value)| (name, value)));
        command
    }

    /// Starts a line of bash.
    pub fn shell(&self, line: &str) -> Process {
        let mut command = self.program("bash");
        command.args(["--norc", "-o", "pipefail", "-c", line]);
        Process::start(command)
    }

    /// Runs a command to its end: its exit code, standard output and standard error.
    pub fn try_run(&self, arguments: &str) -> (Option<i32>, String, String) {
        self.start(arguments).outcome()
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "adsum {arguments}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The message of a command that must fail.
    #[track_caller]
    pub fn fail(&self, arguments: &str) -> String {
        let (code, _, message) = self.try_run(arguments);
        assert!(matches!(code, Some(1 | 2)), "adsum {arguments} ended with {code:?}: {message}");
        message
    }

    /// The `items` of a command's JSON.
    #[track_caller]
    pub fn items(&self, arguments: &str) -> Vec<Value> {
        let list: Value = serde_json::from_str(&self.run(&format!("{arguments} -o json"))).unwrap();
        list["items"].as_array().unwrap().clone()
    }

    pub fn start(&self, arguments: &str) -> Process {
        Process::start(self.command(arguments))
    }

    /// Writes `tls.crt` and `tls.key`, for loopback and for the address at which lab pods reach this host.
    pub fn make_certificate(&self) {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned(), "10.244.0.1".to_owned()]).unwrap();
        self.write("tls.crt", &made.cert.pem());
        self.write("tls.key", &made.signing_key.serialize_pem());
    }
}

/// A running command. Dropping it is `kill -9`.
pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    pub fn start(mut command: Command) -> Self {
        let stdout = NamedTempFile::new().unwrap();
        let stderr = NamedTempFile::new().unwrap();
        let append = |file: &NamedTempFile| File::options().append(true).open(file.path()).unwrap();
        let child = command.stdout(append(&stdout)).stderr(append(&stderr)).spawn().unwrap();
        Self { child, stdout, stderr }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.stdout.path()).unwrap()).into_owned()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.stderr.path()).unwrap()).into_owned()
    }

    /// Waits for a line of either output that holds `text`, and returns what follows that.
    #[track_caller]
    pub fn await_output(&self, text: &str) -> String {
        let rest = |output: &String| Some(output.split_once(text)?.1.split_once('\n')?.0.to_owned());
        rest(&eventually(|| self.stdout() + &self.stderr(), |output| rest(output).is_some())).unwrap()
    }

    /// A server's URL.
    #[track_caller]
    pub fn url(&self) -> String {
        self.await_output("Listening on ")
    }

    /// The whole lines of a `--watch -o json` so far.
    pub fn records(&self) -> Vec<Value> {
        let output = self.stdout();
        output
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'))
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn signal(&self, name: &str) {
        assert!(Command::new("kill").args(["-s", name, &self.id().to_string()]).status().unwrap().success());
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
    pub fn wait(&mut self) -> Option<i32> {
        eventually(|| self.child.try_wait().unwrap(), Option::is_some).unwrap().code()
    }

    /// Waits for its exit code, standard output and standard error.
    #[track_caller]
    pub fn outcome(mut self) -> (Option<i32>, String, String) {
        (self.wait(), self.stdout(), self.stderr())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("--- process {} said:\n{}", self.id(), self.stderr());
        }
    }
}

/// A loopback port for a server that must come back on the same one. It lies below those that the system hands out
/// by itself, so nothing takes it in between.
pub fn fixed_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(1);
    // Holding the UDP port at the start of a range keeps other test programs out of it.
    static RANGE: LazyLock<(u16, UdpSocket)> = LazyLock::new(|| {
        let claim = |first| Some((first, UdpSocket::bind(("127.0.0.1", first)).ok()?));
        (10_000..19_000).step_by(500).find_map(claim).expect("too many test programs run at once")
    });
    let mut ports = std::iter::repeat_with(|| RANGE.0 + NEXT.fetch_add(1, Ordering::Relaxed));
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}
