//! Kubernetes objects in, observations out.
//!
//! The modules follow the flow: `cluster` reaches an API server, `watch` follows it and proves that it does,
//! `objects` trims what arrives, `index` relates it, `kinds` and `observe` make an observation, and `link` sends it.
//! `dns` checks host names on the side, and `saved` makes the same observations from objects in files.
//! `session` reaches into a pod, if the cluster's owner allows that. `metrics` say how all this is going.

mod clock;
pub mod cluster;
pub mod dns;
mod index;
mod kinds;
mod link;
mod metrics;
mod objects;
mod observe;
pub mod saved;
mod session;
mod shared;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use adsum_model::Text;
use adsum_model::names::LocationName;
use tokio::net::TcpListener;
use tracing::Instrument;

use self::cluster::ApiServer;
use self::dns::Resolver;
pub use self::link::{Dial, Dialling, Rehearsal, rehearse};
use self::shared::Shared;
pub use self::watch::{Rights, fewest_connections, try_rights};

/// What a collector is told.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The location that it reports for.
    pub location: LocationName,
    /// The namespaces that it watches; all if empty.
    pub namespaces: Vec<Text>,
    /// The cluster's DNS suffix, for Service endpoints.
    pub cluster_domain: Text,
    /// Whether routes and host names count towards a workload's state.
    pub endpoint_checks: bool,
    /// How long a route may wait for its address and its DNS record, unless the workload's deadline is shorter.
    pub endpoint_wait: Duration,
    /// What checks host names. Without one, none is checked.
    pub resolver: Option<Arc<dyn Resolver>>,
    /// Whether termination messages and the output of exec probes may leave the cluster.
    pub program_output: bool,
    /// Whether commands may be run in pods, and their ports reached.
    pub allow_exec: bool,
    /// Whether pods' logs may leave the cluster.
    pub allow_logs: bool,
    /// Its cluster is a recording.
    pub sample: bool,
    /// Where it serves its metrics. Without this it listens on no port.
    pub metrics: Option<Arc<TcpListener>>,
}

impl Settings {
    /// The usual DNS suffix.
    pub const DEFAULT_CLUSTER_DOMAIN: &str = "cluster.local";

    /// For all namespaces of a real cluster.
    pub fn new(location: LocationName) -> Self {
        Self {
            location,
            namespaces: Vec::new(),
            cluster_domain: Self::DEFAULT_CLUSTER_DOMAIN.into(),
            endpoint_checks: true,
            endpoint_wait: Duration::from_secs(300),
            resolver: None,
            program_output: false,
            allow_exec: false,
            allow_logs: false,
            sample: false,
            metrics: None,
        }
    }
}

/// Watches a cluster and reports on it, through any failure of either side. Drop the future to stop.
pub async fn run(settings: Settings, cluster: Arc<dyn ApiServer>, aggregator: impl Dial) {
    let span = tracing::error_span!("collector", location = %settings.location);
    let shared = Arc::new(Shared::new(settings));
    let (watching, reporting) = (watch::follow(&cluster, &shared), link::run(&aggregator, &cluster, &shared));
    futures::future::join4(watching, reporting, dns::keep_checking(&shared), metrics::serve(&shared))
        .instrument(span)
        .await;
}
