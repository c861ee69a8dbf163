//! Kubernetes objects in, observations out.
//!
//! The modules follow the flow: `cluster` reaches an API server, `watch` follows it and proves that it does,
//! `objects` trims what arrives, `index` relates it, `kinds` and `observe` make an observation, and `link` sends it.

mod clock;
pub mod cluster;
mod index;
mod kinds;
mod link;
mod objects;
mod observe;
mod shared;
mod watch;

use std::sync::Arc;

use adsum_model::Text;
use adsum_model::names::LocationName;
use tracing::Instrument;

use self::cluster::ApiServer;
pub use self::link::Dial;
use self::shared::Shared;

/// What a collector is told.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The location that it reports for.
    pub location: LocationName,
    /// The namespaces that it watches; all if empty.
    pub namespaces: Vec<Text>,
    /// The cluster's DNS suffix, for Service endpoints.
    pub cluster_domain: Text,
    /// Its cluster is a recording.
    pub sample: bool,
}

impl Settings {
    /// The usual DNS suffix.
    pub const DEFAULT_CLUSTER_DOMAIN: &str = "cluster.local";

    /// For all namespaces of a real cluster.
    pub fn new(location: LocationName) -> Self {
        Self { location, namespaces: Vec::new(), cluster_domain: Self::DEFAULT_CLUSTER_DOMAIN.into(), sample: false }
    }
}

/// Watches a cluster and reports on it, through any failure of either side. Drop the future to stop.
pub async fn run(settings: Settings, cluster: Arc<dyn ApiServer>, aggregator: impl Dial) {
    let span = tracing::error_span!("collector", location = %settings.location);
    let shared = Arc::new(Shared::new(settings));
    futures::future::join(watch::follow(&cluster, &shared), link::keep_up(&aggregator, &shared)).instrument(span).await;
}
