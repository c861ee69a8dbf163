//! One simulated collector.

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::link::{self, ClusterIdentity, FromAggregator, FromCollector, Heartbeat, HeartbeatWriter, Report};
use adsum_model::{Digest, Kind, WorkloadKey, millis};
use adsum_tests::scripted::{hello, proof};
use adsum_transport::{Backoff, Channel, ChannelError, Endpoint};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::observation::{self, KUSTOMIZATION};
use super::workload::Workload;
use super::{Counters, Order, Pace, Pattern, location};
use crate::fleet::Size;

/// As many reports of this size as a real collector puts in a message.
const FULL_MESSAGE: usize = 8;
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A prime, which scatters the updates over the workloads.
const STRIDE: usize = 7_919;

pub(super) struct Simulated {
    number: usize,
    workloads: Vec<Workload>,
    /// The digest of each workload's report, so that comparing a million costs the shared cores little.
    digests: Vec<Option<Digest>>,
    /// How many workloads have had their turn.
    turns: usize,
    /// Messages that are written and not yet sent, each with how many reports it has.
    prepared: VecDeque<(String, usize)>,
    orders: watch::Receiver<Order>,
    counters: Arc<Counters>,
}

struct Link {
    channel: Channel,
    heartbeats: HeartbeatWriter,
    beat: Option<(u64, Instant)>,
    is_synced: bool,
    takes_syncs: bool,
    /// Heartbeats that all came back at once would share their commits more than real ones do.
    round_trip: Duration,
}

impl Simulated {
    pub(super) fn new(number: usize, size: Size, orders: watch::Receiver<Order>, counters: Arc<Counters>) -> Self {
        let digests = vec![None; size.of_location(number)];
        let workloads = (0..digests.len()).map(|position| Workload::new(size, number, position)).collect();
        Self { number, workloads, digests, turns: 0, prepared: VecDeque::new(), orders, counters }
    }

    pub(super) async fn run(mut self, endpoint: Endpoint) {
        let mut backoff = Backoff::default();
        loop {
            if let Ok(channel) = endpoint.open(link::PATH, &()).await {
                backoff.reset();
                let round_trip = Duration::from_millis(self.number as u64 % 100);
                let heartbeats = HeartbeatWriter::default();
                let link = Link { channel, heartbeats, beat: None, is_synced: false, takes_syncs: false, round_trip };
                let _ = self.serve(link).await;
            }
            sleep(backoff.next(LONGEST_BACKOFF)).await;
        }
    }

    async fn serve(&mut self, mut link: Link) -> Result<Infallible, ChannelError> {
        let held = link.sync(&location(self.number)).await?;
        let differs = |at: &usize| self.digests[*at].is_none_or(|it| held.get(&self.workloads[*at].key()) != Some(&it));
        let differences: Vec<usize> = (0..self.workloads.len()).filter(differs).collect();
        let mut syncs = observation::syncs();
        syncs.retain(|sync| link.takes_syncs && held.get(&sync.key).copied() != sync.digest());
        drop(held);
        self.prepared.clear();
        link.report(syncs).await?;
        for some in differences.chunks(FULL_MESSAGE) {
            link.report(some.iter().map(|at| self.report(*at)).collect()).await?;
        }
        link.is_synced = true;
        link.heartbeat().await?;
        // Its acknowledgement shows that the heartbeat was committed.
        link.report(Vec::new()).await?;
        self.counters.differences.add(differences.len());
        self.counters.links.add(1);
        loop {
            if link.serve_until(self.orders.changed()).await?.is_err() {
                return Err(ChannelError::Closed);
            }
            let order = *self.orders.borrow_and_update();
            if self.number < order.locations {
                self.carry_out(order, &mut link).await?;
            }
            if order.messages < usize::MAX {
                self.counters.finished.add(1);
            }
        }
    }

    async fn carry_out(&mut self, order: Order, link: &mut Link) -> Result<(), ChannelError> {
        let each = match order.pace {
            Pace::Acknowledged => None,
            Pace::Rate(rate) => Some(Duration::from_secs(order.per_message as u64) / rate as u32),
            Pace::Later => return self.prepare(order, link).await,
        };
        let mut due = Instant::now() + each.unwrap_or_default() * self.number as u32;
        for _ in 0..order.messages {
            if let Some(each) = each {
                link.serve_until(sleep_until(due)).await?;
                due += each * order.locations as u32;
            }
            if self.orders.has_changed().unwrap_or(true) {
                break;
            }
            let (message, count) = self.prepared.pop_front().unwrap_or_else(|| self.next_message(order));
            link.send_acknowledged(message).await?;
            self.counters.updates.add(count);
        }
        Ok(())
    }

    async fn prepare(&mut self, order: Order, link: &mut Link) -> Result<(), ChannelError> {
        while self.prepared.len() < order.messages {
            let message = self.next_message(order);
            self.prepared.push_back(message);
            link.serve_until(tokio::task::yield_now()).await?;
        }
        Ok(())
    }

    fn next_message(&mut self, order: Order) -> (String, usize) {
        let reports = self.next_reports(order);
        let count = reports.len();
        (FromCollector::Reports(reports).encode(), count)
    }

    /// Each report is a change, and each is of a different workload.
    fn next_reports(&mut self, Order { pattern, per_message, .. }: Order) -> Vec<Report> {
        let mut reports = Vec::new();
        let mut is_rolling = false;
        for (lane, turn) in (self.turns..).take(per_message.min(self.workloads.len())).enumerate() {
            let at = if let Pattern::Failures(first) = pattern { first + lane } else { self.number + turn * STRIDE };
            let at = at % self.workloads.len();
            let workload = &mut self.workloads[at];
            match pattern {
                Pattern::Churn if turn.is_multiple_of(10) && !workload.is_rolling() => {
                    reports.push(Report::deleted(workload.key()));
                    workload.rename();
                }
                Pattern::Rollouts | Pattern::Churn => workload.step(),
                Pattern::Versions => workload.start_rollout(),
                Pattern::Failures(_) => workload.fail(),
            }
            is_rolling |= workload.is_rolling() && pattern != Pattern::Versions;
            reports.push(self.report(at));
        }
        self.turns += if is_rolling { 0 } else { per_message };
        reports
    }

    fn report(&mut self, at: usize) -> Report {
        let report = self.workloads[at].report();
        self.digests[at] = report.digest();
        report
    }
}

impl Link {
    async fn sync(&mut self, location: &str) -> Result<HashMap<WorkloadKey, Digest>, ChannelError> {
        self.send(hello(location, "simulated")).await?;
        let mut held = HashMap::new();
        loop {
            match self.receive().await? {
                FromAggregator::Welcome(welcome) => {
                    self.heartbeats = HeartbeatWriter::new(&welcome);
                    self.takes_syncs = welcome.capabilities.contains(&link::KNOWS_RELEASES.into());
                    let cluster = ClusterIdentity { uid: Some(location.into()), version: Some("v1.34.0".into()) };
                    self.send(FromCollector::Sync(cluster)).await?;
                }
                FromAggregator::StoredDigests(page) if page.last => return Ok(held),
                FromAggregator::StoredDigests(page) => held.extend(page.records),
                _ => {}
            }
        }
    }

    async fn send(&mut self, message: FromCollector) -> Result<(), ChannelError> {
        self.channel.send(message.encode()).await
    }

    async fn receive(&mut self) -> Result<FromAggregator, ChannelError> {
        let text = self.channel.receive().await?;
        self.take_in(&text).await
    }

    async fn take_in(&mut self, text: &str) -> Result<FromAggregator, ChannelError> {
        let message = FromAggregator::decode(text).unwrap().unwrap();
        match &message {
            FromAggregator::Refusal(refusal) => panic!("refused: {refusal}"),
            FromAggregator::Beat(number) => {
                self.beat = Some((*number, Instant::now()));
                sleep(self.round_trip).await;
                self.heartbeat().await?;
            }
            _ => {}
        }
        Ok(message)
    }

    async fn serve_until<T>(&mut self, other: impl Future<Output = T>) -> Result<T, ChannelError> {
        let mut other = std::pin::pin!(other);
        loop {
            tokio::select! {
                outcome = &mut other => return Ok(outcome),
                text = self.channel.receive() => drop(self.take_in(&text?).await?),
            }
        }
    }

    async fn report(&mut self, reports: Vec<Report>) -> Result<(), ChannelError> {
        self.send_acknowledged(FromCollector::Reports(reports).encode()).await
    }

    async fn send_acknowledged(&mut self, message: String) -> Result<(), ChannelError> {
        self.channel.send(message).await?;
        while !matches!(self.receive().await?, FromAggregator::Ack(_)) {}
        Ok(())
    }

    async fn heartbeat(&mut self) -> Result<(), ChannelError> {
        let Some((beat, received)) = self.beat else { return Ok(()) };
        let built_in = [Kind::CRON_JOB, Kind::DAEMON_SET, Kind::DEPLOYMENT, Kind::JOB, Kind::POD, Kind::STATEFUL_SET];
        let kinds = built_in.into_iter().chain([Kind("Cluster".into()), KUSTOMIZATION]);
        let proofs = kinds.filter(|_| self.is_synced).map(|kind| proof(kind, None)).collect();
        let heartbeat = Heartbeat { beat, since_beat_ms: millis(received.elapsed()), proofs, gaps: Vec::new() };
        let message = self.heartbeats.write(heartbeat);
        self.send(message).await
    }
}
