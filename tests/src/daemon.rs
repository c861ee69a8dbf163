//! A server that is killed and started again, on a wall clock that can be set.

use std::process::Command;
use std::time::SystemTime;

use crate::process::{Process, User};

const FAKETIME: &str = "/usr/$LIB/faketime/libfaketimeMT.so.1";

pub struct Daemon {
    pub process: Process,
    arguments: String,
    /// The file in the user's home from which libfaketime reads the clock's offset.
    clock: String,
}

impl Daemon {
    /// `adsum` with these arguments, on a clock that is this many hours ahead.
    pub fn start(user: &User, arguments: &str, hours: i64) -> Self {
        let clock = format!("clock-{:x}", rand::random::<u64>());
        set_clock(user, &clock, hours);
        let process = Process::start(on_clock(user.command(arguments), &clock));
        Self { process, arguments: arguments.to_owned(), clock }
    }

    /// The new time takes effect within a second.
    pub fn set_clock(&self, user: &User, hours: i64) {
        set_clock(user, &self.clock, hours);
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.process.kill();
        forget_shared_memory(&self.process);
        let said = self.process.stderr();
        assert!(!said.contains("panicked"), "adsum {}: {said}", self.arguments);
    }

    pub fn restart(&mut self, user: &User) {
        self.kill();
        self.process = Process::start(on_clock(user.command(&self.arguments), &self.clock));
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.process.kill();
        forget_shared_memory(&self.process);
    }
}

fn on_clock(mut command: Command, clock: &str) -> Command {
    command.env("LD_PRELOAD", FAKETIME).env("FAKETIME_TIMESTAMP_FILE", clock);
    command.env("FAKETIME_CACHE_DURATION", "1").env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    command
}

fn set_clock(user: &User, clock: &str, hours: i64) {
    user.write("next-clock", &format!("{hours:+}h\n"));
    std::fs::rename(user.home().join("next-clock"), user.home().join(clock)).unwrap();
    // The loader ignores a library that it cannot preload, so check that the clock has really moved.
    let shown = on_clock(user.program("date"), clock).arg("+%s").output().unwrap().stdout;
    let shown: f64 = String::from_utf8(shown).unwrap().trim().parse().unwrap();
    let ahead = shown - SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    assert_eq!((ahead / 3_600.0).round() as i64, hours, "libfaketime is missing; run `tests/postgres install`");
}

/// libfaketime leaves this behind when it is killed, and then refuses to start under the same process id.
fn forget_shared_memory(process: &Process) {
    for name in ["faketime_shm", "sem.faketime_sem"] {
        let _ = std::fs::remove_file(format!("/dev/shm/{name}_{}", process.id()));
    }
}
