//! Plays the aggregator's part of the link, and judges what it is sent.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use adsum_collector::Settings;
use adsum_model::digest::Digest;
use adsum_model::link::{Cluster, FromAggregator, FromCollector, Heartbeat, Holdings, PROTOCOL, Report, Welcome};
use adsum_model::names::WorkloadKey;
use adsum_model::record::Judged;
use adsum_model::time::Timestamp;
use adsum_transport::Channel;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, Interval, interval, sleep_until};

use crate::faults::Faulty;

pub(crate) const PACE: Duration = Duration::from_secs(15);

pub(crate) struct Harness {
    pub(crate) cluster: Arc<Faulty>,
    collector: JoinSet<()>,
    dialled: mpsc::Receiver<Channel>,
    link: Option<Channel>,
    beats: Interval,
    acknowledged: u64,
    held: BTreeMap<WorkloadKey, (Digest, Result<Judged, Arc<str>>)>,
    /// The report messages and heartbeats received, as `reports` and `proof` or `no proof`.
    pub(crate) received: Vec<&'static str>,
    /// Everything that the collector sent.
    pub(crate) wire: String,
    /// The workload's name and its summary, for each report.
    pub(crate) history: Vec<(String, String)>,
    pub(crate) heartbeat: Option<Heartbeat>,
    pub(crate) clusters: Vec<Cluster>,
    pub(crate) withhold_acks: bool,
}

impl Harness {
    pub(crate) fn new(recording: &str) -> Self {
        let mut harness = Self {
            cluster: Faulty::new(recording),
            collector: JoinSet::new(),
            dialled: mpsc::channel(1).1,
            link: None,
            beats: interval(PACE),
            acknowledged: 0,
            held: BTreeMap::new(),
            received: Vec::new(),
            wire: String::new(),
            history: Vec::new(),
            heartbeat: None,
            clusters: Vec::new(),
            withhold_acks: false,
        };
        harness.restart_collector();
        harness
    }

    pub(crate) fn restart_collector(&mut self) {
        let (dial, dialled) = mpsc::channel(1);
        let dial = move || {
            let (ours, theirs) = Channel::pair();
            let _ = dial.try_send(ours);
            theirs
        };
        (self.collector, self.dialled, self.link) = (JoinSet::new(), dialled, None);
        self.collector.spawn(adsum_collector::run(Settings::new("east".parse().unwrap()), self.cluster.clone(), dial));
    }

    pub(crate) fn drop_link(&mut self) {
        self.link = None;
    }

    pub(crate) async fn run(&mut self, seconds: u64) {
        let end = Instant::now() + Duration::from_secs(seconds);
        loop {
            let Some(link) = &mut self.link else {
                let Ok(link) = tokio::time::timeout_at(end, self.dialled.recv()).await else { return };
                (self.link, self.acknowledged) = (link, 0);
                continue;
            };
            tokio::select! {
                biased;
                text = link.receive() => match text {
                    Ok(text) => self.handle(text).await,
                    Err(_) => self.link = None,
                },
                () = sleep_until(end) => return,
                _ = self.beats.tick() => self.send(FromAggregator::Beat(1)).await,
            }
        }
    }

    async fn send(&mut self, message: FromAggregator) {
        let _ = self.link.as_mut().unwrap().send(message.encode()).await;
    }

    pub(crate) async fn acknowledge(&mut self) {
        self.send(FromAggregator::Ack(self.acknowledged)).await;
    }

    async fn handle(&mut self, text: String) {
        self.wire += &text;
        match FromCollector::decode(&text).unwrap().unwrap() {
            FromCollector::Hello(_) => {
                let pace_ms = PACE.as_millis() as u64;
                self.send(FromAggregator::Welcome(Welcome { protocol: PROTOCOL, pace_ms, capabilities: Vec::new() }))
                    .await;
                self.send(FromAggregator::Beat(1)).await;
            }
            FromCollector::Sync(cluster) => {
                self.clusters.push(cluster);
                let records = self.held.iter().map(|(key, (digest, _))| (key.clone(), *digest)).collect();
                self.send(FromAggregator::Holdings(Holdings { records, last: true })).await;
            }
            FromCollector::Reports(reports) => {
                self.received.push("reports");
                reports.into_iter().for_each(|report| self.take(report));
                self.acknowledged += 1;
                if !self.withhold_acks {
                    self.acknowledge().await;
                }
            }
            FromCollector::Heartbeat(heartbeat) => {
                let proven = heartbeat.proofs.iter().any(|proof| proof.age_ms.is_some());
                self.received.push(if proven { "proof" } else { "no proof" });
                self.heartbeat = Some(heartbeat);
            }
            FromCollector::Reply(_) => panic!("nothing was asked"),
        }
    }

    fn take(&mut self, report: Report) {
        let before = self.held.remove(&report.key).and_then(|(_, judged)| judged.ok());
        if let Some(digest) = report.digest() {
            let judged = report.observation.as_ref().ok_or_else(|| report.content().into()).map(|json| {
                Judged::new(
                    serde_json::from_str(json.get()).unwrap(),
                    before.map(|it| it.memo).as_ref(),
                    Timestamp::default(),
                )
            });
            self.held.insert(report.key.clone(), (digest, judged));
        }
        self.history.push((report.key.name.to_string(), self.summary(&report.key.name)));
    }

    fn find(&self, name: &str) -> Option<&Result<Judged, Arc<str>>> {
        self.held.iter().find(|(key, _)| key.name == name).map(|(_, (_, judged))| judged)
    }

    pub(crate) fn judged(&self, name: &str) -> &Judged {
        self.find(name).unwrap().as_ref().unwrap()
    }

    /// Such as `failed [crash 0, v1 2] container app exited with code 3`, with each version's ready replicas.
    pub(crate) fn summary(&self, name: &str) -> String {
        match self.find(name) {
            None => "gone".to_owned(),
            Some(Err(why)) => format!("unknown {why}"),
            Some(Ok(Judged { observation, verdict, .. })) => {
                let versions: Vec<_> = observation.versions().map(|it| format!("{} {}", it.label, it.ready)).collect();
                format!("{} [{}] {}", verdict.state.as_str(), versions.join(", "), verdict.message).trim().to_owned()
            }
        }
    }

    /// The states that `web` went through.
    pub(crate) fn states(&self) -> String {
        let of_web = self.history.iter().filter(|(name, _)| name == "web");
        let mut states: Vec<&str> = of_web.filter_map(|(_, summary)| summary.split(' ').next()).collect();
        states.dedup();
        states.join(" ")
    }

    /// Asserts that `web` was reported as each of these, in this order, whatever came between.
    #[track_caller]
    pub(crate) fn assert_passed_through(&self, expected: &[&str]) {
        let mut seen = self.history.iter().filter(|(name, _)| name == "web").map(|(_, summary)| summary);
        for step in expected {
            assert!(seen.any(|summary| summary == step), "never {step:?} in its turn: {:#?}", self.history);
        }
    }

    /// Each kind's standing in the last heartbeat: the age of its proof in seconds, and its obstacle.
    pub(crate) fn proof(&self, kind: &str) -> (Option<u64>, &str) {
        let proof = self.heartbeat.as_ref().unwrap().proofs.iter().find(|proof| proof.scope.kind.0 == kind).unwrap();
        (proof.age_ms.map(|age| age / 1_000), proof.obstacle.as_deref().unwrap_or_default())
    }
}
