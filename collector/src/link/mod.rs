//! The collector's end of the link: it dials out, and again whenever it must.

mod confirm;
mod connection;
mod outbox;
mod rehearsal;
mod standby;

use std::sync::Arc;

use adsum_model::Text;
use adsum_model::link::PATH;
use adsum_model::session::TUNNEL_PATH;
use adsum_model::text::scrub;
use adsum_transport::{Backoff, Channel, Endpoint, Tunnel};
use futures::future::BoxFuture;
use tokio::time::{Instant, sleep};

pub use self::rehearsal::{Rehearsal, rehearse};
use crate::cluster::ApiServer;
use crate::session::Sessions;
use crate::shared::Shared;

/// A way to reach an aggregator.
pub trait Dial: Send + Sync {
    /// Opens a connection, or says why not.
    fn dial(&self) -> impl Future<Output = Result<Channel, String>> + Send;

    /// Opens a session's tunnel with a ticket.
    fn dial_back(&self, ticket: &str) -> Dialling;
}

/// A tunnel on its way, or why there is none.
pub type Dialling = BoxFuture<'static, Result<Tunnel, String>>;

impl Dial for Endpoint {
    async fn dial(&self) -> Result<Channel, String> {
        self.open(PATH, &()).await.map_err(|error| error.to_string())
    }

    fn dial_back(&self, ticket: &str) -> Dialling {
        let (endpoint, query) = (self.clone(), [("ticket", ticket.to_owned())]);
        Box::pin(async move { endpoint.tunnel(TUNNEL_PATH, &query).await.map_err(|error| error.to_string()) })
    }
}

fn new_instance() -> Text {
    format!("{:016x}", rand::random::<u64>()).into()
}

pub(crate) async fn run(aggregator: &impl Dial, cluster: &Arc<dyn ApiServer>, shared: &Arc<Shared>) {
    let dial_back = |ticket: &str| aggregator.dial_back(ticket);
    let mut sessions = Sessions::new(shared.clone(), cluster.clone(), &dial_back);
    let instance = new_instance();
    let (mut backoff, mut last_failure) = (Backoff::default(), String::new());
    loop {
        let failure = match aggregator.dial().await {
            Ok(channel) => {
                let (connected, welcomes) = (Instant::now(), shared.meters.connections.get());
                let ended = connection::run(channel, &instance, cluster.as_ref(), shared, &mut sessions).await;
                shared.known.lock().index.stop_tracking();
                shared.meters.link_ended();
                // The log would otherwise end with the news that it has connected.
                if shared.meters.connections.get() > welcomes {
                    last_failure.clear();
                }
                // A link that is refused as soon as it opens keeps backing off.
                if connected.elapsed() > shared.pace() {
                    backoff.reset();
                    last_failure.clear();
                }
                ended.to_string()
            }
            Err(failure) => failure,
        };
        if failure != last_failure {
            tracing::warn!("{} (will keep trying)", scrub(&failure));
            last_failure = failure;
        }
        sleep(backoff.next(shared.longest_backoff())).await;
    }
}
