//! A collector with no cluster that keeps itself live, and dials again whenever it must.

use std::collections::BTreeSet;
use std::error::Error;
use std::time::Duration;

use adsum_model::Kind;
use adsum_model::link::{self, ClusterIdentity, FromAggregator, FromCollector, Heartbeat, Report};
use adsum_transport::Endpoint;

use crate::background::Background;
use crate::scripted::{hello, proof, reply};

const REDIAL: Duration = Duration::from_millis(100);

/// The collector runs on a thread of its own. Dropping it closes its link.
pub struct LiveCollector {
    _dialling: Background,
}

impl LiveCollector {
    pub fn start(endpoint: Endpoint, location: &str, reports: impl Fn() -> Vec<Report> + Send + 'static) -> Self {
        let location = location.to_owned();
        let instance = format!("{:x}", rand::random::<u64>());
        let _dialling = Background::start(async move || {
            loop {
                let _ = link(&endpoint, hello(&location, &instance), &reports).await;
                tokio::time::sleep(REDIAL).await;
            }
        });
        Self { _dialling }
    }
}

async fn link(
    endpoint: &Endpoint,
    hello: FromCollector,
    reports: impl Fn() -> Vec<Report>,
) -> Result<(), Box<dyn Error>> {
    let mut channel = endpoint.open(link::PATH, &()).await?;
    let mut synced = false;
    let mut scopes = BTreeSet::from([Kind::DEPLOYMENT]);
    channel.send(hello.encode()).await?;
    loop {
        let answer = match FromAggregator::decode(&channel.receive().await?).unwrap() {
            Some(FromAggregator::Welcome(_)) => FromCollector::Sync(ClusterIdentity::default()),
            Some(FromAggregator::StoredDigests(page)) if page.last => {
                synced = true;
                let reports = reports();
                scopes.extend(
                    reports.iter().map(|it| if it.key.kind.is_main() { it.key.kind.clone() } else { Kind::POD }),
                );
                // A message's size is limited.
                for some in reports.chunks(500) {
                    channel.send(FromCollector::Reports(some.to_vec()).encode()).await?;
                }
                continue;
            }
            Some(FromAggregator::Beat(beat)) if synced => {
                let proofs = scopes.iter().map(|kind| proof(kind.clone(), None)).collect();
                FromCollector::Heartbeat(Heartbeat { beat, since_beat_ms: 0, proofs, gaps: Vec::new() })
            }
            Some(FromAggregator::Request(request)) => reply(request, &reports()),
            _ => continue,
        };
        channel.send(answer.encode()).await?;
    }
}
