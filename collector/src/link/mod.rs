//! The collector's end of the link: it dials out, and again whenever it must.

mod candidates;
mod confirm;
mod connection;
mod dry_run;
mod members;
mod outbox;
mod parts;
mod rate_limit;
mod standby;

use adsum_model::scrub;
use adsum_transport::Backoff;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

pub use self::dry_run::{DryRun, dry_run};
use self::parts::new_instance;
pub(crate) use self::parts::{Link, LinkMetrics};
use crate::dial::Dial;
use crate::session::Sessions;

pub(crate) async fn run(link: Link<'_>, aggregator: &impl Dial) {
    let Link { settings, kinds, server, cache, metrics, .. } = link;
    let dial_back = |ticket: &str| aggregator.dial_back(ticket);
    let mut sessions = Sessions { settings, kinds, server, cache, dial: &dial_back, tasks: JoinSet::new() };
    let instance = new_instance();
    let mut backoff = Backoff::default();
    let mut last_failure = String::new();
    loop {
        let failure = match aggregator.dial().await {
            Ok(channel) => {
                let connected = Instant::now();
                let welcomes = metrics.connections.get();
                let ended = connection::run(link, channel, &instance, &mut sessions).await;
                cache.state.lock().index.stop_tracking();
                // Nothing stays queued, since the next link starts by comparing digests.
                for gauge in [&metrics.connected, &metrics.outbox_queue, &metrics.unacknowledged] {
                    gauge.set(0);
                }
                // Log the next failure even if it repeats, or the log's last line would say that the link is up.
                if metrics.connections.get() > welcomes {
                    last_failure.clear();
                }
                // A link that is refused as soon as it opens keeps backing off.
                if connected.elapsed() > cache.heartbeat_interval() {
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
        sleep(backoff.next(cache.longest_backoff())).await;
    }
}
