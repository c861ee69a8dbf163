//! A collector with no cluster, which says what it is told to over the real link.

use std::collections::BTreeMap;
use std::time::Duration;

use adsum_model::link::{
    self, ClusterIdentity, ConfirmRequest, Confirmation, ConfirmedMember, ConfirmedMembers, ConfirmedWorkload,
    FromAggregator, FromCollector, Heartbeat, Hello, Question, Reply, ReplyBody, Report, ReportBody, Request,
    ScopeProof,
};
use adsum_model::observation::{Certificate, CheckOutcome, CheckSubject, HostCheck};
use adsum_model::{
    Batch, Container, Controller, Digest, Exposure, Kind, Observation, Problem, Reason, Replica, Run, RunStatus, Scope,
    Timestamp, Version, WorkloadKey,
};
use adsum_transport::{Channel, Endpoint};
use tokio::time::timeout;

use crate::WAIT_TIMEOUT;

/// `NAMESPACE/NAME` of a Deployment.
pub fn key(workload: &str) -> WorkloadKey {
    let (namespace, name) = workload.split_once('/').unwrap();
    WorkloadKey::new(namespace, name, Kind::DEPLOYMENT)
}

/// A Deployment of three replicas, with names as long as real ones.
pub fn observation(key: &WorkloadKey, tag: &str, ready: u32) -> Observation {
    let template = Digest::of(format!("{key:?}{tag}").as_bytes());
    let set = format!("{}-{}", key.name, &template.to_string()[..10]);
    let replica = |number: u32| Replica {
        name: format!("{set}-x{number}k9q").into(),
        ready: number < ready,
        node: Some(format!("ip-10-0-{number}-17.eu-west-1.compute.internal").into()),
        zone: Some("eu-west-1a".into()),
        ..Replica::default()
    };
    let image = format!("registry.example/{}/{}:{tag}", key.namespace, key.name).into();
    Observation {
        uid: format!("{}-4000-8000-0123456789", Digest::of(key.name.as_bytes())).into(),
        generation: 1,
        template,
        desired: Some(3),
        controller: Controller { observed: true, updated: 3, ready, rolled_out: false, revision: 1 },
        wanted: Version {
            name: set.as_str().into(),
            revision: 1,
            label: tag.into(),
            created: Some(Timestamp::from_millis(1_767_225_600_000)),
            active: 3,
            ready,
            available: ready,
            containers: [Container {
                name: "app".into(),
                image,
                replicas: 3,
                ready,
                cpu: 100,
                memory: 128,
                ..Container::default()
            }]
            .into(),
            replicas: (0..3).map(replica).collect(),
            ..Version::default()
        },
        endpoint: Some(format!("http://{}.{}.svc.cluster.local:80", key.name, key.namespace).into()),
        ..Observation::default()
    }
}

pub fn report(workload: &str, tag: &str, ready: u32) -> Report {
    altered(workload, tag, ready, |_| {})
}

pub fn altered(workload: &str, tag: &str, ready: u32, alter: impl FnOnce(&mut Observation)) -> Report {
    let key = key(workload);
    let mut observation = observation(&key, tag, ready);
    alter(&mut observation);
    Report::new(key, Ok(&observation))
}

pub fn failing(workload: &str, tag: &str, reason: Reason, message: &str) -> Report {
    altered(workload, tag, 0, |it| it.wanted.problem = Some(Problem::new(reason, message, true).into()))
}

/// A ready workload whose host's certificate expires so many days after `now`.
pub fn certified(workload: &str, host: &str, now: Timestamp, days: i64) -> Report {
    let problem =
        |reason, what| Some(Problem::new(reason, format!("the certificate of host {host} {what}"), true).into());
    let (outcome, problem, detail) = match days {
        ..0 => (CheckOutcome::Failed, problem(Reason::CERTIFICATE_EXPIRED, "has expired"), String::new()),
        0..14 => (CheckOutcome::Passed, problem(Reason::CERTIFICATE_EXPIRING, "is about to expire"), String::new()),
        _ => (CheckOutcome::Passed, None, format!("host {host} has a certificate")),
    };
    let not_after = Some(Timestamp::from_millis(now.millis() + days * 86_400_000));
    let certificate =
        Some(Certificate { issuer: "Shop <b>CA</b>".into(), not_before: None, not_after, served: true }.into());
    let check = HostCheck {
        subject: CheckSubject::Certificate,
        host: host.into(),
        outcome,
        problem,
        detail: detail.into(),
        certificate,
        ..HostCheck::default()
    };
    let exposure = Exposure {
        via: "ingress web".into(),
        routed: Some(true),
        checks: [check].into(),
        hosts: 1,
        ..Exposure::default()
    };
    altered(workload, "v1", 3, |it| it.exposure = Some(exposure.into()))
}

pub fn as_kind(kind: &str, report: Report) -> Report {
    Report { key: WorkloadKey { kind: Kind::of_word(kind), ..report.key }, ..report }
}

pub fn stateful_set(workload: &str, tag: &str, ready: u32) -> Report {
    as_kind("StatefulSet", report(workload, tag, ready))
}

/// A Job, or a group of them, with these runs. They are newest first, and started an hour apart.
pub fn job(workload: &str, runs: &[(&str, RunStatus)]) -> Report {
    let report = altered(workload, "v1", 3, |it| {
        let run = |(age, &(name, status)): (i64, &(&str, RunStatus))| {
            let started = Timestamp::from_millis(1_767_225_600_000 - age * 3_600_000);
            let ending = Problem::new(Reason::BACKOFF_LIMIT, "backoff limit reached", true);
            Run {
                name: name.into(),
                uid: name.into(),
                template: Some(it.template),
                status,
                started,
                finished: status.is_finished().then(|| started + Duration::from_secs(4)),
                replica: Some(format!("{name}-x7k2p").into()),
                ending: (status == RunStatus::Failed).then(|| ending.into()),
                ..Run::default()
            }
        };
        it.batch = Some(Batch { runs: (0..).zip(runs).map(run).collect(), ..Batch::default() }.into());
        (it.desired, it.endpoint) = (None, None);
    });
    as_kind("Job", report)
}

/// A proof of no age.
pub fn proof(kind: Kind, namespace: Option<&str>) -> ScopeProof {
    ScopeProof { scope: Scope { kind, namespace: namespace.map(Into::into) }, age_ms: Some(0), obstacle: None }
}

pub fn hello(location: &str, instance: &str) -> FromCollector {
    capable_hello(location, instance, &[])
}

pub fn capable_hello(location: &str, instance: &str, capabilities: &[&str]) -> FromCollector {
    FromCollector::Hello(Hello {
        protocol: link::PROTOCOL,
        location: location.parse().unwrap(),
        instance: instance.into(),
        version: "scripted".into(),
        capabilities: link::BASE_CAPABILITIES
            .iter()
            .chain(&[link::KNOWS_RELEASES])
            .chain(capabilities)
            .copied()
            .map(Into::into)
            .collect(),
        sample: false,
    })
}

/// What the gate is told by a collector that has found this.
fn confirmation(found: Option<Observation>) -> ReplyBody {
    ReplyBody::Confirmed(Confirmation { workload: found.map(confirmed) })
}

fn confirmed(Observation { uid, generation, template, .. }: Observation) -> ConfirmedWorkload {
    ConfirmedWorkload { uid, generation, template, ..Default::default() }
}

fn observed(report: &Report) -> Option<Observation> {
    let ReportBody::Observation(json) = &report.body else { return None };
    serde_json::from_str(json.get()).ok()
}

/// The reply of a collector whose cluster holds what these reports say.
pub fn reply<'a>(request: Request, reports: impl IntoIterator<Item = &'a Report>) -> FromCollector {
    let body = match request.question {
        Question::Confirm(asked) => {
            confirmation(reports.into_iter().filter(|it| asked.workload.fits(&it.key)).find_map(observed))
        }
        Question::ConfirmMembers(asked) => {
            let member = |report: &Report| {
                let (key, _) = asked.members.iter().find(|(key, _)| *key == report.key)?;
                Some((key.clone(), ConfirmedMember { workload: confirmed(observed(report)?), annotations: Vec::new() }))
            };
            let members = reports.into_iter().filter_map(member).collect();
            ReplyBody::ConfirmedMembers(ConfirmedMembers { members, time: std::time::SystemTime::now().into() })
        }
        _ => ReplyBody::failed("a scripted collector has no replicas"),
    };
    FromCollector::Reply(Reply { id: request.id, body })
}

pub struct Scripted {
    pub channel: Channel,
    /// The last beat received.
    pub beat: u64,
    reported: BTreeMap<WorkloadKey, Report>,
}

impl Scripted {
    /// Opens the link, and says nothing yet.
    pub async fn dial(endpoint: &Endpoint) -> Self {
        Self { channel: endpoint.open(link::PATH, &()).await.unwrap(), beat: 0, reported: BTreeMap::new() }
    }

    /// Opens the link and waits to hold the location.
    pub async fn connect(endpoint: &Endpoint, location: &str, instance: &str) -> Self {
        let mut collector = Self::dial(endpoint).await;
        collector.send(hello(location, instance)).await;
        collector.await_welcome().await;
        collector
    }

    pub async fn await_welcome(&mut self) {
        while self.beat == 0 {
            self.accepted().await;
        }
    }

    pub async fn send(&mut self, message: FromCollector) {
        self.channel.send(message.encode()).await.unwrap();
    }

    pub async fn receive(&mut self) -> FromAggregator {
        let text = timeout(WAIT_TIMEOUT, self.channel.receive()).await.unwrap().unwrap();
        let message = FromAggregator::decode(&text).unwrap().unwrap();
        if let FromAggregator::Beat(beat) = message {
            self.beat = beat;
        }
        message
    }

    async fn accepted(&mut self) -> FromAggregator {
        match self.receive().await {
            FromAggregator::Refusal(refusal) => panic!("refused: {refusal}"),
            message => message,
        }
    }

    /// Waits to be refused: `code: message`.
    pub async fn refusal(&mut self) -> String {
        loop {
            if let FromAggregator::Refusal(refusal) = self.receive().await {
                return format!("{}: {refusal}", refusal.code);
            }
        }
    }

    /// Names the cluster, and returns the holdings.
    pub async fn sync(&mut self, uid: &str) -> Vec<(WorkloadKey, Digest)> {
        self.send(FromCollector::Sync(ClusterIdentity { uid: Some(uid.into()), version: Some("v1.34.0".into()) }))
            .await;
        let mut held = Vec::new();
        loop {
            if let FromAggregator::StoredDigests(page) = self.accepted().await {
                held.extend(page.records);
                if page.last {
                    return held;
                }
            }
        }
    }

    /// Returns once the reports are committed.
    pub async fn report(&mut self, reports: Vec<Report>) {
        self.reported.extend(reports.iter().map(|report| (report.key.clone(), report.clone())));
        self.send(FromCollector::Reports(reports)).await;
        while !matches!(self.accepted().await, FromAggregator::Ack(_)) {}
    }

    /// Waits for the gate's question, sends these reports, and answers that it found this.
    pub async fn confirm(&mut self, reports: Vec<Report>, found: &Observation) -> ConfirmRequest {
        let request = self.request().await;
        self.report(reports).await;
        self.send(FromCollector::Reply(Reply { id: request.id, body: confirmation(Some(found.clone())) })).await;
        let Question::Confirm(asked) = request.question else { panic!("{request:?}") };
        asked
    }

    /// Does some work, and meanwhile answers every request from what it has reported.
    pub async fn answering<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            let text = tokio::select! {
                done = &mut work => return done,
                Ok(text) = self.channel.receive() => text,
            };
            match FromAggregator::decode(&text).unwrap() {
                Some(FromAggregator::Beat(beat)) => self.beat = beat,
                Some(FromAggregator::Request(request)) => self.send(reply(request, self.reported.values())).await,
                _ => {}
            }
        }
    }

    /// Keeps the link open until the test ends, and reports nothing more.
    pub fn keep_connected(mut self) {
        tokio::spawn(async move {
            while self.channel.send(FromCollector::Reports(Vec::new()).encode()).await.is_ok() {
                tokio::time::sleep(Duration::from_secs(5)).await;
            }
        });
    }

    pub async fn request(&mut self) -> Request {
        loop {
            if let FromAggregator::Request(request) = self.accepted().await {
                return request;
            }
        }
    }

    /// Returns once the heartbeat is committed.
    pub async fn heartbeat(&mut self, since_beat_ms: u64, proofs: Vec<ScopeProof>) {
        self.send(FromCollector::Heartbeat(Heartbeat { beat: self.beat, since_beat_ms, proofs, gaps: Vec::new() }))
            .await;
        self.report(Vec::new()).await;
    }

    /// Proves every kind current as of the aggregator's present.
    pub async fn prove(&mut self) {
        let proofs = [Kind::DEPLOYMENT, Kind::STATEFUL_SET, Kind::DAEMON_SET, Kind::POD].map(|kind| proof(kind, None));
        self.heartbeat(u64::MAX, proofs.into()).await;
    }
}
