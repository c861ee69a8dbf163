//! Control Plane's CLI, from the `tests/cpln` script.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::process::Process;

pub const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/cpln");

/// The CLI's environment: an aggregator, a token, the org `acme` and the GVC `shop`.
#[derive(Clone)]
pub struct Cpln {
    pub variables: Vec<(&'static str, String)>,
    home: PathBuf,
}

impl Cpln {
    /// The CLI trusts a `tls.crt` in `home`.
    pub fn new(home: &Path, endpoint: &str, token: &str) -> Self {
        let lab = std::env::var("ADSUM_LAB").unwrap_or(std::env::temp_dir().join("adsum-lab").display().to_string());
        let certificate = Some(home.join("tls.crt")).filter(|path| path.exists());
        let own = [
            ("PATH", std::env::var("PATH").unwrap()),
            ("ADSUM_LAB", lab),
            ("CPLN_HOME", home.join("cpln").display().to_string()),
            ("CPLN_ENDPOINT", endpoint.to_owned()),
            ("CPLN_TOKEN", token.trim().to_owned()),
            ("CPLN_ORG", "acme".to_owned()),
            ("CPLN_GVC", "shop".to_owned()),
        ];
        let trust = certificate.map(|path| ("NODE_EXTRA_CA_CERTS", path.display().to_string()));
        Self { variables: own.into_iter().chain(trust).collect(), home: home.to_owned() }
    }

    /// `cpln` with these arguments, split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(SCRIPT);
        command.args(arguments.split_whitespace()).current_dir(&self.home).stdin(Stdio::null());
        command.env_clear().env("HOME", &self.home).envs(self.variables.clone());
        command
    }

    /// Its exit code, and both outputs.
    pub fn try_run(&self, arguments: &str) -> (Option<i32>, String) {
        let (code, output, errors) = Process::start(self.command(arguments)).outcome();
        (code, output + &errors)
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        let (code, output) = self.try_run(arguments);
        assert_eq!(code, Some(0), "cpln {arguments}: {output}");
        output
    }

    /// The output of a command that must fail.
    #[track_caller]
    pub fn fail(&self, arguments: &str) -> String {
        let (code, output) = self.try_run(arguments);
        assert!(code.is_some_and(|code| code != 0), "cpln {arguments} ended with {code:?}: {output}");
        output
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} -o json"))).unwrap()
    }
}
