//! The commands that run until they are stopped.

pub(crate) mod aggregator;
pub(crate) mod collector;
mod demo;
pub(crate) mod up;

use std::io::{IsTerminal, Write};

use adsum_model::time::parse_duration as duration;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub(crate) const DEFAULT_LISTEN: &str = "127.0.0.1:7410";

#[derive(clap::Args)]
#[command(next_help_heading = "Logging")]
struct Logging {
    /// error, warn, info or debug
    #[arg(long, env = "ADSUM_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: Level,
}

impl Logging {
    /// Only our own targets are logged, at any level: libraries log whole responses, environment values included.
    fn start(&self) {
        let coloured = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        let lines =
            tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_ansi(coloured).with_target(false);
        let ours = Targets::new().with_target("adsum", self.log_level);
        tracing_subscriber::registry().with(lines.log_internal_errors(false)).with(ours).init();
    }
}

/// Tells whoever started the server. A closed output is no reason to stop serving.
pub(crate) fn say(text: &str) {
    let _ = writeln!(std::io::stdout(), "{text}");
}
