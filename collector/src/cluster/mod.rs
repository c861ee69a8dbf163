//! Where objects come from: a Kubernetes API server, or a recording of one.

mod contexts;
mod kubeconfig;
mod kubernetes;
mod plugin;
mod replay;

use std::io;

use adsum_model::Text;
use adsum_model::time::Timestamp;
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;

pub use self::contexts::location_names;
pub use self::kubeconfig::{Kubeconfig, KubeconfigError};
pub use self::kubernetes::Kubernetes;
pub use self::replay::Replay;

/// All that a collector asks of a cluster. It has no way to write.
pub trait ApiServer: Send + Sync {
    /// GETs a path, under a deadline of the implementation's own. The error says why there is no response.
    fn get<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<Response, Text>>;
}

/// An HTTP response whose body is still to come.
pub struct Response {
    /// Its status.
    pub status: u16,
    /// The server's time.
    pub date: Option<Timestamp>,
    /// Its body.
    pub body: BoxStream<'static, io::Result<Bytes>>,
}
