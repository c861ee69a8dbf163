//! A collector that numbers its reports, and checks on each link that what was acknowledged is still held.
//!
//! It never sends a report again that was acknowledged, so a loss cannot be covered up.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Mutex;
use std::time::Duration;

use adsum_model::link::{self, ClusterIdentity, FromAggregator, FromCollector, Heartbeat, Report};
use adsum_model::{Digest, Kind, WorkloadKey};
use adsum_transport::Endpoint;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{Checker, ConnectionError, IDLE_TIMEOUT, REDIAL};
use crate::scripted::{hello, proof, report};

/// The location of [`start`].
pub const LOCATION: &str = "numbered";
/// The reports rotate through this many workloads.
const WORKLOADS: u64 = 8;

#[derive(Debug, Default)]
pub struct ReportCounts {
    /// The number of the last report to send.
    pub wanted: u64,
    pub acknowledged: u64,
    /// How often the holdings were checked.
    pub links: u32,
    /// The store was restored from a backup that has at least this report. It counts for the next link.
    pub restored_to: Option<u64>,
    sent: u64,
}

/// Writes ten reports a second.
pub fn start(endpoint: Endpoint) -> Checker<ReportCounts> {
    let without_end = ReportCounts { wanted: u64::MAX, ..ReportCounts::default() };
    Checker::start(without_end, async move |counts| keep(&endpoint, LOCATION, counts, Duration::from_millis(100)).await)
}

/// Sends a report on each new link, and then one after each `pause`.
pub async fn keep(endpoint: &Endpoint, location: &str, counts: &Mutex<ReportCounts>, pause: Duration) {
    loop {
        let _ = link(endpoint, location, counts, pause).await;
        sleep(REDIAL).await;
    }
}

/// The report's number is its version's label.
fn numbered_report(number: u64) -> Report {
    report(&format!("shop/app-{}", number % WORKLOADS), &number.to_string(), 3)
}

fn holdings_after(last: u64) -> BTreeMap<WorkloadKey, Digest> {
    let latest = (1..=last).rev().take(WORKLOADS as usize).map(numbered_report);
    latest.map(|report| (report.key.clone(), report.digest().unwrap())).collect()
}

impl ReportCounts {
    /// A report whose acknowledgement was lost may be held or not.
    fn check(&mut self, location: &str, held: &BTreeMap<WorkloadKey, Digest>) {
        let found = (self.restored_to.take().unwrap_or(self.acknowledged)..=self.sent)
            .find(|last| *held == holdings_after(*last));
        let Some(last) = found else { panic!("{location} has lost an acknowledged report: {self:?}, {held:?}") };
        (self.acknowledged, self.sent, self.links) = (last, last, self.links + 1);
    }

    fn next(&mut self) -> Option<Report> {
        (self.sent == self.acknowledged && self.sent < self.wanted).then(|| {
            self.sent += 1;
            numbered_report(self.sent)
        })
    }

    fn acknowledge(&mut self) {
        self.acknowledged = self.sent;
    }
}

async fn link(
    endpoint: &Endpoint,
    location: &str,
    counts: &Mutex<ReportCounts>,
    pause: Duration,
) -> Result<Infallible, ConnectionError> {
    let mut channel = timeout(IDLE_TIMEOUT, endpoint.open(link::PATH, &())).await??;
    channel.send(hello(location, "reporter").encode()).await?;
    let mut held = BTreeMap::new();
    let mut beat = (0, Instant::now());
    let mut heard = Instant::now();
    // When the next report is due; none is before the holdings have come.
    let mut due: Option<Instant> = None;
    loop {
        let text = tokio::select! {
            text = channel.receive() => text?,
            () = sleep_until(heard + IDLE_TIMEOUT) => return Err("it has gone quiet".into()),
            () = sleep_until(due.unwrap_or(heard)), if due.is_some() => {
                due = Some(Instant::now() + pause);
                let next = counts.lock().unwrap().next();
                if let Some(report) = next {
                    channel.send(FromCollector::Reports(vec![report]).encode()).await?;
                }
                continue;
            }
        };
        heard = Instant::now();
        match FromAggregator::decode(&text).unwrap().unwrap() {
            FromAggregator::Welcome(_) => {
                channel.send(FromCollector::Sync(ClusterIdentity::default()).encode()).await?
            }
            FromAggregator::Beat(number) => beat = (number, heard),
            FromAggregator::StoredDigests(page) if !page.last => held.extend(page.records),
            FromAggregator::StoredDigests(page) => {
                held.extend(page.records);
                counts.lock().unwrap().check(location, &held);
                due = Some(heard);
            }
            FromAggregator::Ack(_) => counts.lock().unwrap().acknowledge(),
            _ => {}
        }
        if let (number @ 1.., received) = beat
            && due.is_some()
        {
            let since_beat_ms = received.elapsed().as_millis() as u64;
            let proofs = vec![proof(Kind::DEPLOYMENT, None)];
            let heartbeat = Heartbeat { beat: number, since_beat_ms, proofs, gaps: Vec::new() };
            channel.send(FromCollector::Heartbeat(heartbeat).encode()).await?;
            beat.0 = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic = "has lost an acknowledged report"]
    fn it_notices_a_loss() {
        ReportCounts { acknowledged: 20, sent: 21, ..ReportCounts::default() }.check("oslo", &holdings_after(19));
    }
}
