//! How collectors and clients reach an aggregator: one HTTP/1.1 port, with TLS, proxies and tokens handled once.

mod address;
mod backoff;
mod channel;
mod connection_path;
mod endpoint;
mod http;
mod reloading;
mod token;
mod tunnel;

pub use self::address::{base_url, is_loopback, is_on_this_machine, same_address};
pub use self::backoff::Backoff;
pub use self::channel::{Channel, ChannelError, Frame, SERVER_READ_BYTES, SOCKET_BUFFER_BYTES};
pub use self::connection_path::ConnectionPath;
pub use self::endpoint::{Endpoint, EndpointError, EndpointSettings};
pub use self::http::{body_within, read_roots, upgrade_headers};
pub use self::reloading::{FileDigests, Reloading};
pub use self::token::{TokenCommand, TokenSource};
pub use self::tunnel::{CHUNK_BYTES, Packet, Side, Tunnel, TunnelReceiver, TunnelSender, splice};

/// The content type of either server's metrics.
pub const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
