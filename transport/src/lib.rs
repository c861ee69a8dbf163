//! How collectors and clients reach an aggregator: one HTTP/1.1 port, with TLS, proxies and tokens handled once.

mod address;
mod backoff;
mod channel;
mod connection_path;
mod endpoint;
mod error;
mod http;
mod reloading;
mod token;
mod tunnel;

pub use self::address::{base_url, is_loopback, is_on_this_machine, same_address};
pub use self::backoff::Backoff;
pub use self::channel::{Channel, ChannelError, Frame, SERVER_READ_BYTES, SOCKET_BUFFER_BYTES};
pub use self::connection_path::ConnectionPath;
pub use self::endpoint::{Endpoint, EndpointSettings};
pub use self::error::EndpointError;
pub use self::http::{OPEN_METRICS, body_within, read_roots, upgrade_headers};
pub use self::reloading::{FileDigests, Reloading};
pub use self::token::{TokenCommand, TokenRenewer, TokenSource};
pub use self::tunnel::{CHUNK_BYTES, Packet, Side, Tunnel, TunnelReceiver, TunnelSender, splice};
