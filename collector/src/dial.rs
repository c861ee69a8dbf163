//! How a collector connects to its aggregator.

use adsum_model::link::PATH;
use adsum_model::session::TUNNEL_PATH;
use adsum_transport::{Channel, Endpoint, Tunnel};
use futures::future::BoxFuture;

/// Opens connections to an aggregator.
pub trait Dial: Send + Sync {
    /// Opens a connection, or says why not.
    fn dial(&self) -> impl Future<Output = Result<Channel, String>> + Send;

    /// Opens a session's tunnel with a ticket.
    fn dial_back(&self, ticket: &str) -> PendingTunnel;
}

/// Resolves to a tunnel, or to the reason why it could not be opened.
pub type PendingTunnel = BoxFuture<'static, Result<Tunnel, String>>;

impl Dial for Endpoint {
    async fn dial(&self) -> Result<Channel, String> {
        self.open(PATH, &()).await.map_err(|error| error.to_string())
    }

    fn dial_back(&self, ticket: &str) -> PendingTunnel {
        let endpoint = self.clone();
        let query = [("ticket", ticket.to_owned())];
        Box::pin(async move { endpoint.tunnel(TUNNEL_PATH, &query).await.map_err(|error| error.to_string()) })
    }
}
