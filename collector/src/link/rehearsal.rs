//! A dry run. The link's own code speaks to a stand-in for an empty aggregator, so what is shown is what would be sent.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::Text;
use adsum_model::link::{FromAggregator, FromCollector, Heartbeat, PROTOCOL, StoredDigests, Welcome};
use adsum_model::time::millis;
use adsum_transport::Channel;
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;

use super::{Dialling, connection, new_instance};
use crate::cluster::ApiServer;
use crate::session::Sessions;
use crate::shared::Shared;
use crate::{Settings, watch};

const LOOK_EVERY: Duration = Duration::from_millis(20);

/// What a dry run came to.
#[derive(Debug, Default)]
pub struct Rehearsal {
    /// How many workloads were reported.
    pub workloads: usize,
    /// Why some could not be. With those removed, more would leave.
    pub obstacles: Vec<Text>,
}

/// Reads the cluster once, and gives `show` each message that a collector would send. It reaches nothing else.
pub async fn rehearse(
    settings: Settings,
    cluster: Arc<dyn ApiServer>,
    show: impl FnMut(&str) -> io::Result<()>,
) -> io::Result<Rehearsal> {
    let (shared, (ours, theirs), instance) = (Arc::new(Shared::new(settings)), Channel::pair(), new_instance());
    let nowhere = |_: &str| -> Dialling { Box::pin(std::future::ready(Err("this is a dry run".to_owned()))) };
    let mut sessions = Sessions::new(shared.clone(), cluster.clone(), &nowhere);
    let reporting = async {
        while shared.known.lock().health.is_reading() {
            tokio::time::sleep(LOOK_EVERY).await;
        }
        let has_answered = shared.known.lock().cluster.is_some();
        // Its log would say that it has connected.
        let link = connection::run(ours, &instance, cluster.as_ref(), &shared, &mut sessions)
            .with_subscriber(NoSubscriber::new());
        tokio::select! {
            biased;
            rehearsal = fake_aggregator(theirs, shared.pace(), has_answered, show) => rehearsal,
            ended = link => Err(io::Error::other(ended)),
        }
    };
    tokio::select! {
        () = watch::follow(&cluster, &shared) => Err(io::Error::other("the watches ended")),
        rehearsal = reporting => rehearsal,
    }
}

/// A heartbeat queues behind the reports that it covers, so the one that is asked for after the holdings ends the run.
async fn fake_aggregator(
    mut channel: Channel,
    pace: Duration,
    has_answered: bool,
    mut show: impl FnMut(&str) -> io::Result<()>,
) -> io::Result<Rehearsal> {
    let (mut workloads, mut acknowledged) = (0, 0);
    loop {
        let text = channel.receive().await.map_err(io::Error::other)?;
        show(&text)?;
        let answers = match FromCollector::decode(&text).map_err(|why| io::Error::other(why.to_string()))? {
            Some(FromCollector::Hello(_)) => {
                let welcome =
                    Welcome { protocol: PROTOCOL, heartbeat_interval_ms: millis(pace), capabilities: Vec::new() };
                let beat = (!has_answered).then_some(FromAggregator::Beat(1));
                Vec::from_iter([FromAggregator::Welcome(welcome)].into_iter().chain(beat))
            }
            Some(FromCollector::Sync(_)) => {
                vec![
                    FromAggregator::StoredDigests(StoredDigests { records: Vec::new(), last: true }),
                    FromAggregator::Beat(1),
                ]
            }
            Some(FromCollector::Reports(reports)) => {
                (workloads, acknowledged) = (workloads + reports.len(), acknowledged + 1);
                vec![FromAggregator::Ack(acknowledged)]
            }
            Some(FromCollector::Heartbeat(Heartbeat { proofs, .. })) => {
                let mut obstacles = Vec::from_iter(proofs.into_iter().filter_map(|proof| proof.obstacle));
                obstacles.sort();
                obstacles.dedup();
                return Ok(Rehearsal { workloads, obstacles });
            }
            _ => Vec::new(),
        };
        for answer in answers {
            channel.send(answer.encode()).await.map_err(io::Error::other)?;
        }
    }
}
