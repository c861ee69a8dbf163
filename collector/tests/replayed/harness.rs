//! Plays the aggregator's part of the link, and judges what it is sent.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use adsum_collector::{Dial, PendingTunnel, Registry, Settings};
use adsum_model::Text;
use adsum_model::link::{
    ClusterIdentity, ConfirmRequest, ConfirmedWorkload, FromAggregator, FromCollector, Heartbeat, JUDGES_ANY_KIND,
    KNOWS_RELEASES, PROTOCOL, Question, READS_SHORT_HEARTBEATS, Reply, ReplyBody, Report, ReportBody, Request,
    StoredDigests, Welcome,
};
use adsum_model::observation::reported_uid;
use adsum_model::{Digest, Judgement, RecordIdentity, Timestamp, Tool, WorkloadKey};
use adsum_transport::{Channel, Tunnel};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, Interval, interval, sleep_until};

use crate::faults::FaultyServer;

pub(crate) const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(15);

pub(crate) fn recording(name: &str) -> String {
    std::fs::read_to_string(format!("tests/recordings/{name}.jsonl")).unwrap()
}

pub(crate) fn settings() -> Settings {
    Settings::new("east".parse().unwrap())
}

pub(crate) fn allowing_sessions() -> Settings {
    Settings { allow_exec: true, allow_logs: true, ..settings() }
}

pub(crate) async fn played(name: &str, seconds: u64) -> Harness {
    let mut harness = Harness::new(name);
    harness.run(seconds).await;
    harness
}

struct ToHarness {
    links: mpsc::Sender<Channel>,
    tunnels: mpsc::Sender<Tunnel>,
}

impl Dial for ToHarness {
    async fn dial(&self) -> Result<Channel, String> {
        let (ours, theirs) = Channel::pair();
        let _ = self.links.try_send(ours);
        Ok(theirs)
    }

    fn dial_back(&self, _ticket: &str) -> PendingTunnel {
        let tunnels = self.tunnels.clone();
        Box::pin(async move {
            let (ours, theirs) = Tunnel::pair().await;
            let _ = tunnels.send(ours).await;
            Ok(theirs)
        })
    }
}

pub(crate) struct Harness {
    settings: Settings,
    kinds: Registry,
    started: Instant,
    pub(crate) cluster: Arc<FaultyServer>,
    collector: JoinSet<()>,
    dialled: mpsc::Receiver<Channel>,
    pub(crate) tunnels: mpsc::Receiver<Tunnel>,
    link: Option<Channel>,
    beats: Interval,
    acknowledged: u64,
    held: BTreeMap<WorkloadKey, (Digest, Result<Judgement, Arc<str>>)>,
    /// The last report on each object of a GitOps tool, by its name: its JSON, or why there is none.
    pub(crate) syncs: BTreeMap<String, Value>,
    /// The report messages and heartbeats received, as `reports` and `proof` or `no proof`.
    pub(crate) received: Vec<&'static str>,
    /// Everything that the collector sent.
    pub(crate) wire: String,
    /// The workload's name and its summary, for each report.
    pub(crate) history: Vec<(String, String)>,
    /// Each judgement, with its workload's name and the time since the start.
    pub(crate) judgements: Vec<(String, Duration, Judgement)>,
    pub(crate) heartbeat: Option<Heartbeat>,
    pub(crate) clusters: Vec<ClusterIdentity>,
    pub(crate) withhold_acks: bool,
    /// The last answer to the gate's question.
    pub(crate) confirmed: Option<ConfirmedWorkload>,
    reply: Option<String>,
    /// The UIDs in the recording, by what is reported in their place.
    uids: BTreeMap<Text, String>,
}

impl Harness {
    pub(crate) fn new(name: &str) -> Self {
        Self::playing(&recording(name), settings())
    }

    pub(crate) fn playing(recording: &str, settings: Settings) -> Self {
        Self::with_kinds(recording, settings, Registry::builtin())
    }

    pub(crate) fn with_kinds(recording: &str, settings: Settings, kinds: Registry) -> Self {
        let uids = recording.split(r#""uid":""#).filter_map(|rest| rest.split('"').next());
        let mut harness = Self {
            settings,
            kinds,
            started: Instant::now(),
            judgements: Vec::new(),
            cluster: FaultyServer::new(recording),
            collector: JoinSet::new(),
            dialled: mpsc::channel(1).1,
            tunnels: mpsc::channel(1).1,
            link: None,
            beats: interval(HEARTBEAT_INTERVAL),
            acknowledged: 0,
            held: BTreeMap::new(),
            syncs: BTreeMap::new(),
            received: Vec::new(),
            wire: String::new(),
            history: Vec::new(),
            heartbeat: None,
            clusters: Vec::new(),
            withhold_acks: false,
            confirmed: None,
            reply: None,
            uids: uids.map(|uid| (reported_uid(uid), uid.to_owned())).collect(),
        };
        harness.restart_collector();
        harness
    }

    pub(crate) fn restart_collector(&mut self) {
        let (links, dialled) = mpsc::channel(1);
        let (tunnels, dialled_back) = mpsc::channel(1);
        self.collector = JoinSet::new();
        self.dialled = dialled;
        self.tunnels = dialled_back;
        self.link = None;
        let dial = ToHarness { links, tunnels };
        self.collector.spawn(adsum_collector::run(
            self.settings.clone(),
            self.kinds.clone(),
            self.cluster.clone(),
            dial,
        ));
    }

    pub(crate) fn stop_collector(&mut self) {
        self.collector = JoinSet::new();
        self.link = None;
    }

    pub(crate) fn drop_link(&mut self) {
        self.link = None;
    }

    /// Runs up to this second of the recording.
    pub(crate) async fn until(&mut self, second: u64) -> &Self {
        self.run(second - self.started.elapsed().as_secs()).await;
        self
    }

    pub(crate) async fn run(&mut self, seconds: u64) {
        let end = Instant::now() + Duration::from_secs(seconds);
        loop {
            let Some(link) = &mut self.link else {
                let Ok(Some(link)) = tokio::time::timeout_at(end, self.dialled.recv()).await else {
                    return sleep_until(end).await;
                };
                self.link = Some(link);
                self.acknowledged = 0;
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
                let heartbeat_interval_ms = HEARTBEAT_INTERVAL.as_millis() as u64;
                let capabilities = vec![READS_SHORT_HEARTBEATS.into(), JUDGES_ANY_KIND.into(), KNOWS_RELEASES.into()];
                self.send(FromAggregator::Welcome(Welcome { protocol: PROTOCOL, heartbeat_interval_ms, capabilities }))
                    .await;
                self.send(FromAggregator::Beat(1)).await;
            }
            FromCollector::Sync(cluster) => {
                self.clusters.push(cluster);
                let records = self.held.iter().map(|(key, (digest, _))| (key.clone(), *digest)).collect();
                self.send(FromAggregator::StoredDigests(StoredDigests { records, last: true })).await;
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
            FromCollector::ShortHeartbeat(again) => {
                self.received.push("proof");
                self.heartbeat = self.heartbeat.as_ref().map(|last| again.expand(last));
            }
            FromCollector::Reply(reply) => {
                self.confirmed = if let ReplyBody::Confirmed(it) = &reply.body { it.workload.clone() } else { None };
                self.reply = Some(self.summarise_reply(reply));
            }
        }
    }

    /// Asks as the gate does, and runs for the 5 s that it gives.
    pub(crate) async fn confirm(&mut self, name: &str, reread: bool, annotation: Option<(&str, &str)>) -> String {
        let annotation = annotation.map(|(key, value)| Digest::of_pair(key, value));
        self.ask(Question::Confirm(ConfirmRequest { workload: name.parse().unwrap(), reread, annotation })).await
    }

    pub(crate) async fn ask(&mut self, question: Question) -> String {
        self.send(FromAggregator::Request(Request { id: 1, deadline_ms: 5_000, question })).await;
        for _ in 0..5 {
            self.run(1).await;
            if let Some(reply) = self.reply.take() {
                return reply;
            }
        }
        panic!("no reply came in time")
    }

    /// A pick's version, container and note. Or a reply's UID and generation, with the generation that had been reported
    /// when it came.
    fn summarise_reply(&self, reply: Reply) -> String {
        if let ReplyBody::Chosen(picked) = reply.body {
            let note = picked.note.map(|note| format!(", since {note}")).unwrap_or_default();
            return format!(
                "{} {}{}{note}",
                picked.version,
                picked.container,
                if picked.ready { "" } else { ", unready" }
            );
        }
        let confirmed = match reply.body {
            ReplyBody::Confirmed(confirmed) => confirmed,
            ReplyBody::Failed { error, .. } => return error.into(),
            ReplyBody::Replicas(list) => {
                return Vec::from_iter(list.items.iter().map(|it| &*it.replica.name)).join(" ");
            }
            _ => return String::new(),
        };
        let Some(read) = confirmed.workload else { return "none".to_owned() };
        let mut held = self.held.values().filter_map(|(_, judged)| Some(&judged.as_ref().ok()?.observation));
        let held = held.find(|it| (&it.uid, it.template) == (&read.uid, read.template)).unwrap();
        format!(
            "{} {}, held {}{}",
            self.uid(&read.uid),
            read.generation,
            held.generation,
            if read.annotated { ", annotated" } else { "" }
        )
    }

    /// The UID that a reported one stands for.
    pub(crate) fn uid<'a>(&'a self, reported: &'a Text) -> &'a str {
        self.uids.get(reported).map_or(reported, |uid| uid)
    }

    fn take(&mut self, report: Report) {
        if Tool::of_sync_kind(&report.key.kind).is_some() {
            let said = serde_json::from_str(report.content()).unwrap_or_else(|_| report.content().into());
            self.syncs.insert(report.key.name.to_string(), said);
            return;
        }
        let before = self.held.remove(&report.key).and_then(|(_, judged)| judged.ok());
        if let Some(digest) = report.digest() {
            let json =
                if let ReportBody::Observation(json) = &report.body { Ok(json) } else { Err(report.content().into()) };
            let judged = json.map(|json| {
                let json = json.get();
                let memo = before.map(|it| it.memo);
                let judged = Judgement::new(serde_json::from_str(json).unwrap(), memo.as_ref(), Timestamp::default());
                // As an aggregator does when it restarts.
                let stored = serde_json::from_str(&serde_json::to_string(&judged.memo).unwrap()).unwrap();
                let again = Judgement::new(judged.observation.clone(), Some(&stored), Timestamp::from_millis(1));
                assert_eq!((&again.verdict, &again.memo), (&judged.verdict, &judged.memo));
                self.judgements.push((report.key.name.to_string(), self.started.elapsed(), judged.clone()));
                judged
            });
            self.held.insert(report.key.clone(), (digest, judged));
        }
        self.history.push((report.key.name.to_string(), self.summary(&report.key.name)));
    }

    fn find(&self, name: &str) -> Option<&Result<Judgement, Arc<str>>> {
        let is_meant = |key: &WorkloadKey| key.name == name || format!("{}:{}", key.kind, key.name) == name;
        self.held.iter().find(|(key, _)| is_meant(key)).map(|(_, (_, judged))| judged)
    }

    /// Each record, as `KIND:NAME`.
    pub(crate) fn records(&self) -> Vec<String> {
        self.held.keys().map(|key| format!("{}:{}", key.kind, key.name)).collect()
    }

    pub(crate) fn gaps(&self) -> Vec<&str> {
        self.heartbeat.as_ref().unwrap().gaps.iter().map(|gap| &*gap.message).collect()
    }

    pub(crate) fn judged(&self, name: &str) -> &Judgement {
        self.find(name).unwrap().as_ref().unwrap()
    }

    /// The `status` of its record.
    pub(crate) fn status(&self, name: &str) -> Value {
        let key = WorkloadKey::without_kind("shop", name);
        let location = &self.settings.location;
        let subject = RecordIdentity { org: "default", location, key: &key, modified: Timestamp::default() };
        serde_json::to_value(subject.saved(Ok(self.judged(name))).status).unwrap()
    }

    /// Such as `True RouteReady`.
    pub(crate) fn condition(&self, name: &str, subject: &str) -> String {
        let Judgement { observation, memo, .. } = self.judged(name);
        let found = memo.conditions(observation).into_iter().find(|condition| condition.subject == subject).unwrap();
        format!("{:?} {}", found.status, found.reason)
    }

    /// Asserts its state and reason, such as `failed ContainerExited`, and a part of its message.
    #[track_caller]
    pub(crate) fn check(&self, name: &str, expected_state: &str, mentions: &str) {
        let verdict = &self.judged(name).verdict;
        assert_eq!(
            format!("{} {}", verdict.state.as_str(), verdict.reason.0),
            expected_state,
            "{name}: {}",
            verdict.message
        );
        assert!(verdict.message.contains(mentions), "{name}: {}", verdict.message);
    }

    /// Such as `failed [crash 0, v1 2] container app exited with code 3`, with each version's ready replicas.
    pub(crate) fn summary(&self, name: &str) -> String {
        match self.find(name) {
            None => "gone".to_owned(),
            Some(Err(why)) => format!("unknown {why}"),
            Some(Ok(Judgement { observation, verdict, .. })) => {
                let versions: Vec<_> = observation.versions().map(|it| format!("{} {}", it.label, it.ready)).collect();
                format!("{} [{}] {}", verdict.state.as_str(), versions.join(", "), verdict.message).trim().to_owned()
            }
        }
    }

    /// The states that `web` went through.
    pub(crate) fn states(&self) -> String {
        self.states_of("web")
    }

    pub(crate) fn states_of(&self, workload: &str) -> String {
        let own = self.history.iter().filter(|(name, _)| name == workload);
        let mut states: Vec<&str> = own.filter_map(|(_, summary)| summary.split(' ').next()).collect();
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

    /// From the last heartbeat: the age of a kind's proof in seconds, and its obstacle.
    pub(crate) fn proof(&self, kind: &str) -> (Option<u64>, &str) {
        let proof = self.heartbeat.as_ref().unwrap().proofs.iter().find(|proof| proof.scope.kind.0 == kind).unwrap();
        (proof.age_ms.map(|age| age / 1_000), proof.obstacle.as_deref().unwrap_or_default())
    }
}
