//! How collectors and clients reach an aggregator: one HTTP/1.1 port, with TLS, proxies and tokens handled once.

mod backoff;
mod channel;
mod endpoint;

pub use self::backoff::Backoff;
pub use self::channel::{Channel, ChannelError, Frame, SOCKET_BUFFER_BYTES};
pub use self::endpoint::{Endpoint, EndpointError, EndpointSettings, TokenSource, same_address};
