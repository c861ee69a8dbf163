//! A dry run. The real link code talks to a fake, empty aggregator, so what is shown is what would be sent.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::link::{
    FromAggregator, FromCollector, Heartbeat, JUDGES_ANY_KIND, KNOWS_RELEASES, PROTOCOL, StoredDigests, Welcome,
};
use adsum_model::{Text, Tool, millis};
use adsum_transport::Channel;
use tokio::task::JoinSet;
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;

use super::connection;
use super::parts::{Link, LinkMetrics, new_instance};
use crate::checks::Checks;
use crate::cluster::ApiServer;
use crate::dial::PendingTunnel;
use crate::kinds::Registry;
use crate::session::Sessions;
use crate::settings::Settings;
use crate::watch::{self, ClusterCache};

const LOOK_EVERY: Duration = Duration::from_millis(20);

/// The result of a dry run.
#[derive(Debug, Default)]
pub struct DryRun {
    /// How many workloads were reported.
    pub workloads: usize,
    /// Why some could not be. With those removed, more would leave.
    pub obstacles: Vec<Text>,
}

/// Reads the cluster once, and gives `show` each message that a collector would send. It reaches nothing else.
pub async fn dry_run(
    settings: &Settings,
    kinds: &Registry,
    server: Arc<dyn ApiServer>,
    show: impl FnMut(&str) -> io::Result<()>,
) -> io::Result<DryRun> {
    let cache = &ClusterCache::new(kinds.catalog.clone(), &settings.namespaces);
    // The checks are never run, so each reads as pending.
    let checks = &Checks::new(&settings.network);
    let link = Link { settings, kinds, server: &server, cache, checks, metrics: &LinkMetrics::new() };
    let (ours, theirs) = Channel::pair();
    let instance = new_instance();
    let nowhere = |_: &str| -> PendingTunnel { Box::pin(std::future::ready(Err("this is a dry run".to_owned()))) };
    let mut sessions = Sessions { settings, kinds, server: &server, cache, dial: &nowhere, tasks: JoinSet::new() };
    let reporting = async {
        while cache.state.lock().health.is_reading() {
            tokio::time::sleep(LOOK_EVERY).await;
        }
        let has_answered = cache.state.lock().cluster.is_some();
        // The connection would otherwise log that it has reached an aggregator.
        let connection = connection::run(link, ours, &instance, &mut sessions).with_subscriber(NoSubscriber::new());
        tokio::select! {
            biased;
            outcome = fake_aggregator(theirs, cache.heartbeat_interval(), has_answered, show) => outcome,
            ended = connection => Err(io::Error::other(ended)),
        }
    };
    tokio::select! {
        () = watch::run(server.as_ref(), cache) => Err(io::Error::other("the watches ended")),
        outcome = reporting => outcome,
    }
}

/// A heartbeat queues behind the reports that it covers, so the one that is asked for after the digests ends the run.
async fn fake_aggregator(
    mut channel: Channel,
    interval: Duration,
    has_answered: bool,
    mut show: impl FnMut(&str) -> io::Result<()>,
) -> io::Result<DryRun> {
    let mut workloads = 0;
    let mut acknowledged = 0;
    loop {
        let text = channel.receive().await.map_err(io::Error::other)?;
        show(&text)?;
        let answers = match FromCollector::decode(&text).map_err(|why| io::Error::other(why.to_string()))? {
            Some(FromCollector::Hello(_)) => {
                let capabilities = vec![JUDGES_ANY_KIND.into(), KNOWS_RELEASES.into()];
                let welcome = Welcome { protocol: PROTOCOL, heartbeat_interval_ms: millis(interval), capabilities };
                let beat = (!has_answered).then_some(FromAggregator::Beat(1));
                Vec::from_iter([FromAggregator::Welcome(welcome)].into_iter().chain(beat))
            }
            Some(FromCollector::Sync(_)) => {
                let none = StoredDigests { records: Vec::new(), last: true };
                vec![FromAggregator::StoredDigests(none), FromAggregator::Beat(1)]
            }
            Some(FromCollector::Reports(reports)) => {
                workloads += reports.iter().filter(|it| Tool::of_sync_kind(&it.key.kind).is_none()).count();
                acknowledged += 1;
                vec![FromAggregator::Ack(acknowledged)]
            }
            Some(FromCollector::Heartbeat(Heartbeat { proofs, .. })) => {
                let mut obstacles = Vec::from_iter(proofs.into_iter().filter_map(|proof| proof.obstacle));
                obstacles.sort();
                obstacles.dedup();
                return Ok(DryRun { workloads, obstacles });
            }
            _ => Vec::new(),
        };
        for answer in answers {
            channel.send(answer.encode()).await.map_err(io::Error::other)?;
        }
    }
}
