//! Debian's tinyproxy on loopback, as a company's CONNECT proxy.

use std::process::Command;

use tempfile::NamedTempFile;

use crate::eventually;
use crate::process::{Process, fixed_port};

pub struct Tinyproxy {
    pub port: u16,
    process: Process,
    _config: NamedTempFile,
}

impl Tinyproxy {
    pub fn start() -> Self {
        Self::with("")
    }

    /// With more lines in its configuration.
    pub fn with(directives: &str) -> Self {
        let port = fixed_port();
        let config = NamedTempFile::new().unwrap();
        std::fs::write(&config, format!("Listen 127.0.0.1\nPort {port}\nLogLevel Connect\n{directives}\n")).unwrap();
        let mut command = Command::new("tinyproxy");
        command.args(["-d", "-c"]).arg(config.path());
        let process = Process::start(command);
        eventually(|| (std::net::TcpStream::connect(("127.0.0.1", port)).is_ok(), process.stderr()), |(up, _)| *up);
        Self { port, process, _config: config }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// The log has a line with `CONNECT HOST:PORT` for each tunnel that was asked for.
    pub fn log(&self) -> String {
        self.process.stdout() + &self.process.stderr()
    }
}
