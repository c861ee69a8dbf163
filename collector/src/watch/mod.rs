//! Follows a cluster, and proves that it does.
//!
//! The loops are our own because the library's hide what freshness rests on: they reconnect a dead watch without a
//! word, and do not say when one ended on time.

mod afresh;
mod calls;
mod probe;
mod rights;
mod sight;
mod watcher;

use std::sync::Arc;
use std::time::Duration;

use adsum_model::Text;
use futures::StreamExt;
use futures::stream::FuturesUnordered;

pub(crate) use self::afresh::catch_up;
use self::calls::{Calls, Patience};
pub(crate) use self::calls::{Status, whole};
pub use self::rights::{Rights, try_rights};
pub(crate) use self::sight::{Evidence, Readiness, Sight, WATCH_STATES};
use crate::cluster::ApiServer;
use crate::shared::Shared;

pub(crate) const NO_ANSWER: Text = Text::new_static("the API server does not answer");
/// With shorter watches, a quiet resource gets no bookmarks and must keep listing again.
const SHORTEST_WATCH: Duration = Duration::from_secs(5);

/// The objects held belong to another history than the one that the API server now tells.
pub(crate) struct Discontinuity(&'static str);

/// How long a watch lasts at a pace.
fn watch_length(pace: Duration) -> Duration {
    Duration::from_secs(pace.as_secs()).max(SHORTEST_WATCH)
}

/// How many connections a collector keeps open to any cluster: one for each watch of a built-in resource.
pub fn fewest_connections(namespaces: &[Text]) -> usize {
    Sight::new(namespaces).targets().iter().filter(|target| !target.resource.custom).count()
}

pub(crate) async fn follow(cluster: &Arc<dyn ApiServer>, shared: &Shared) {
    let calls = Calls { cluster: cluster.as_ref(), shared, patience: Patience::Within(probe::RETRY_WITHIN) };
    loop {
        let targets = shared.known.lock().sight.targets();
        let mut watchers: FuturesUnordered<_> = targets.iter().map(|target| watcher::run(calls, target)).collect();
        let Discontinuity(why) = tokio::select! {
            Some(discontinuity) = watchers.next() => discontinuity,
            discontinuity = probe::run(calls) => discontinuity,
        };
        drop(watchers);
        tracing::warn!("{why}; reading everything again");
        shared.update(|known| {
            known.index.clear();
            known.sight.start_over();
            known.cluster = None;
        });
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}
