//! Follows a cluster, and proves that it does.
//!
//! The loops are our own because the library's hide what freshness rests on: they silently reconnect a dead watch, and
//! do not say when one ended on time.

mod cache;
mod catch_up;
mod client;
mod discovery;
mod health;
mod probe;
mod watcher;

use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;

pub(crate) use self::cache::{ClusterCache, ClusterState};
pub(crate) use self::catch_up::{catch_up, catch_up_on_all};
use self::client::ClusterReset;
pub(crate) use self::client::{ApiClient, ApiError, ApiStatus, RetryPolicy, read_body};
pub(crate) use self::discovery::{Found, discover};
pub(crate) use self::health::{ProofSet, Visibility, WATCH_STATES, WatchHealth};
use crate::cluster::ApiServer;
use crate::index::Index;

pub(crate) async fn run(server: &dyn ApiServer, cache: &ClusterCache) {
    let client = ApiClient { server, cache, retry: RetryPolicy::Within(probe::RETRY_WITHIN) };
    loop {
        let targets = cache.state.lock().health.targets();
        let (discovered, _) = &tokio::sync::watch::channel(Default::default());
        let watcher = |target| watcher::run(client, target, discovered.subscribe());
        let mut watchers: FuturesUnordered<_> = targets.into_iter().map(watcher).collect();
        let ClusterReset(why) = tokio::select! {
            Some(reset) = watchers.next() => reset,
            reset = probe::run(client) => reset,
            never = discovery::run(client, discovered) => match never {},
        };
        drop(watchers);
        tracing::warn!("{why}; reading everything again");
        cache.update(|state| {
            state.index = Index::new(cache.catalog.clone());
            state.health.start_over();
            state.cluster = None;
        });
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}
