//! The built binary, without a cluster.

mod bad_input;
mod client;
mod console;
mod demo;
mod inspect;
mod pages;

use adsum_tests::process::{Process, User, fixed_port};

pub const ADMIN: &str = "the-first-admin-token";

/// A user who runs an aggregator over TLS, and whose shell points at it.
pub struct Hub {
    pub process: Process,
    pub user: User,
    pub port: u16,
    command: String,
}

impl Hub {
    pub fn start(flags: &str) -> Self {
        let (mut user, port) = (User::default(), fixed_port());
        user.make_certificate();
        user.set("ADSUM_TOKEN", ADMIN);
        user.set("ADSUM_ENDPOINT", &format!("https://127.0.0.1:{port}"));
        user.set("ADSUM_CA_FILE", "tls.crt");
        let command = format!(
            "aggregator --listen 127.0.0.1:{port} --data-dir data --tls-cert tls.crt --tls-key tls.key {flags}"
        );
        let process = user.start(&command);
        process.url();
        Self { process, user, port, command }
    }

    /// `kill -9`, and the same command again.
    pub fn crash_and_restart(&mut self) {
        self.process.kill();
        self.process = self.user.start(&self.command);
        self.process.url();
    }

    /// The contents of every file in the data folder.
    pub fn stored(&self) -> String {
        let files = std::fs::read_dir(self.user.home().join("data")).unwrap();
        files.map(|file| String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).into_owned()).collect()
    }

    /// Starts a collector with a new token for its location.
    pub fn collector(&self, location: &str, flags: &str) -> Process {
        self.user.write(location, &self.user.run(&format!("token create --role collector --location {location}")));
        self.user.start(&format!("collector --location {location} --token-file {location} {flags}"))
    }
}
