//! The commands that run until they are stopped.

pub(crate) mod aggregator;
mod alerting;
pub(crate) mod collector;
mod demo;
mod open_files;
mod postgres;
pub(crate) mod up;

use std::io::{ErrorKind, IsTerminal};
use std::net::{SocketAddr, ToSocketAddrs};

use anyhow::anyhow;
use tokio::net::{TcpListener, TcpSocket};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Enough for a whole fleet to reconnect in the same moment.
const BACKLOG: u32 = 4_096;

#[derive(clap::Args)]
#[command(next_help_heading = "Logging")]
struct LogFlags {
    /// error, warn, info or debug [default: info, or warn in a demo]
    #[arg(long, env = "ADSUM_LOG_LEVEL", value_name = "LEVEL")]
    log_level: Option<Level>,
    /// How each line is written
    #[arg(long, env = "ADSUM_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl LogFlags {
    /// Only our own targets are logged, at any level: libraries log whole responses, environment values included.
    fn start(&self) {
        let coloured = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        let lines =
            tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
        let lines = match self.log_format {
            LogFormat::Text => lines.with_ansi(coloured).boxed(),
            LogFormat::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
        };
        let ours = Targets::new().with_target("adsum", self.log_level.unwrap_or(Level::INFO));
        tracing_subscriber::registry().with(lines).with(ours).init();
    }
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let first = text.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    first.ok_or("write an address and a port, such as 127.0.0.1:7410 or 0.0.0.0:443")
}

/// `flag` is the one that gave the address.
fn listen(address: SocketAddr, flag: &str) -> anyhow::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() };
    let listener = socket.and_then(|socket| {
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    });
    listener.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("the port {address} is already in use; stop what is using it, or pass another {flag}")
        }
        _ => anyhow!("cannot listen on {address}: {error}; check {flag}"),
    })
}
