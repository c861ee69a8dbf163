//! Kubernetes objects in, observations out.
//!
//! Each module imports only from those before it in this list:
//!
//! - `cluster` reaches an API server, and `objects` trims what it sends.
//! - `index` relates the objects, and `watch` keeps it current and proves that it does.
//! - `checks` gathers evidence that takes IO, such as DNS answers.
//! - `context` is the input of an observation, `diagnosis` says what is wrong with a pod, `kinds` holds what differs
//!   between kinds of workload, and `observe` makes the observation.
//! - `saved` observes objects in files, `session` reaches into a pod, and `link` reports to the aggregator.

pub mod checks;
mod clock;
pub mod cluster;
mod context;
mod diagnosis;
mod dial;
mod index;
mod kinds;
mod link;
mod metrics;
mod objects;
mod observe;
mod rights;
pub mod saved;
mod session;
mod settings;
mod watch;

use std::sync::Arc;

use tracing::Instrument;

use self::checks::Checks;
use self::cluster::ApiServer;
pub use self::dial::{Dial, PendingTunnel};
pub use self::kinds::Registry;
pub use self::link::{DryRun, dry_run};
use self::link::{Link, LinkMetrics};
pub use self::rights::{Rights, try_rights};
pub use self::settings::Settings;
use self::watch::ClusterCache;

/// Watches a cluster and reports on it, through any failure of either side. Drop the future to stop.
pub async fn run(settings: Settings, kinds: Registry, server: Arc<dyn ApiServer>, aggregator: impl Dial) {
    let cache = &ClusterCache::new(kinds.catalog().clone(), &settings.namespaces);
    let checks = &Checks::new(settings.resolver.clone());
    let metrics = &LinkMetrics::new();
    let link = Link { settings: &settings, kinds: &kinds, server: &server, cache, checks, metrics };
    let tasks = futures::future::join4(
        watch::run(server.as_ref(), cache),
        link::run(link, &aggregator),
        checks.run(cache),
        metrics::serve(&settings, cache, metrics),
    );
    tasks.instrument(tracing::error_span!("collector", location = %settings.location)).await;
}
