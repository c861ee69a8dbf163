//! What a collector needs from an API server.

use std::io;
use std::time::Duration;

use adsum_model::Text;
use adsum_model::time::Timestamp;
use adsum_transport::Tunnel;
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;

pub(crate) const NO_ANSWER: Text = Text::new_static("the API server does not answer");

/// All that a collector asks of a cluster. It has no way to write an object.
pub trait ApiServer: Send + Sync {
    /// GETs a path, under a deadline of the implementation's own. The error says why there is no response.
    fn get<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<Response, Text>>;

    /// Opens a websocket to a pod, offering these protocols. Only a session does.
    fn upgrade<'a>(&'a self, _path: &'a str, _protocols: &'a str) -> BoxFuture<'a, Result<Upgrade, Text>> {
        Box::pin(std::future::ready(Err("it is a recording, in which no pod runs".into())))
    }
}

/// The answer to a request for a websocket.
pub enum Upgrade {
    /// The websocket is open.
    Done {
        /// The websocket.
        tunnel: Tunnel,
        /// The protocol that the server chose.
        protocol: Text,
    },
    /// The server answered otherwise.
    Refused(Response),
}

/// An HTTP response whose body is still to come.
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// The server's time.
    pub date: Option<Timestamp>,
    /// The `Retry-After` header.
    pub retry_after: Option<Duration>,
    /// The body, as it arrives.
    pub body: BoxStream<'static, io::Result<Bytes>>,
}
