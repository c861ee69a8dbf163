//! Follows a cluster, and proves that it does.
//!
//! The loops are our own because the library's hide what freshness rests on: they reconnect a dead watch without a
//! word, and do not say when one ended on time.

mod catch_up;
mod client;
mod health;
mod probe;
mod rights;
mod watcher;

use std::sync::Arc;
use std::time::Duration;

use adsum_model::Text;
use futures::StreamExt;
use futures::stream::FuturesUnordered;

pub(crate) use self::catch_up::catch_up;
use self::client::{ApiClient, RetryPolicy};
pub(crate) use self::client::{Status, read_body};
pub(crate) use self::health::{ProofSet, Visibility, WATCH_STATES, WatchHealth};
pub use self::rights::{Rights, try_rights};
use crate::cluster::ApiServer;
use crate::shared::Shared;

pub(crate) const NO_ANSWER: Text = Text::new_static("the API server does not answer");
/// With shorter watches, a quiet resource gets no bookmarks and must keep listing again.
const SHORTEST_WATCH: Duration = Duration::from_secs(5);

/// The objects held belong to another history than the one that the API server now tells.
pub(crate) struct ClusterReset(&'static str);

/// How long a watch lasts at a pace.
fn watch_length(pace: Duration) -> Duration {
    Duration::from_secs(pace.as_secs()).max(SHORTEST_WATCH)
}

/// How many connections a collector keeps open to any cluster: one for each watch of a built-in resource.
pub fn fewest_connections(namespaces: &[Text]) -> usize {
    WatchHealth::new(namespaces).targets().iter().filter(|target| !target.resource.custom).count()
}

pub(crate) async fn follow(cluster: &Arc<dyn ApiServer>, shared: &Shared) {
    let client = ApiClient { cluster: cluster.as_ref(), shared, retry: RetryPolicy::Within(probe::RETRY_WITHIN) };
    loop {
        let targets = shared.known.lock().health.targets();
        let mut watchers: FuturesUnordered<_> = targets.iter().map(|target| watcher::run(client, target)).collect();
        let ClusterReset(why) = tokio::select! {
            Some(reset) = watchers.next() => reset,
            reset = probe::run(client) => reset,
        };
        drop(watchers);
        tracing::warn!("{why}; reading everything again");
        shared.update(|known| {
            known.index.clear();
            known.health.start_over();
            known.cluster = None;
        });
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}
