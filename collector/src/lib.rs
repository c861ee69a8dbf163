//! Kubernetes objects in, observations out.

pub mod checks;
mod clock;
pub mod cluster;
mod comparison_key;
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
mod rules;
pub mod saved;
mod session;
mod settings;
mod watch;

use std::sync::Arc;

use tracing::Instrument;

use self::checks::Checks;
use self::cluster::ApiServer;
pub use self::comparison_key::{ComparisonKey, InvalidComparisonKey};
pub use self::dial::{Dial, PendingTunnel};
pub use self::kinds::{AlreadyRead, Registry};
pub use self::link::{DryRun, dry_run};
use self::link::{Link, LinkMetrics};
pub use self::rights::{Rights, try_rights};
pub use self::rules::{InvalidKindName, KindName, Rules};
pub use self::settings::Settings;
use self::watch::ClusterCache;

/// Watches a cluster and reports on it, through any failure of either side. Drop the future to stop.
pub async fn run(settings: Settings, kinds: Registry, server: Arc<dyn ApiServer>, aggregator: impl Dial) {
    let cache = &ClusterCache::new(kinds.catalog.clone(), &settings.namespaces);
    let checks = &Checks::new(&settings.network);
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
