//! A made-up fleet in the middle of a bad morning, with something of everything that the console can show.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use adsum_aggregator::Clock;
use adsum_model::link::{FromCollector, Gap, Heartbeat, Hello, Report};
use adsum_model::observation::Restarts;
use adsum_model::{
    Batch, Dns, Exposure, Hold, Kind, Observation, Origin, Problem, Reason, Replica, Run, RunStatus, Schedule,
    Strategy, Version, VersionRole, WorkloadKey,
};
use adsum_tests::scripted::{Scripted, capable_hello, key, observation, proof};
use serde_json::json;

use super::super::Server;

const LOCATIONS: [(&str, &str, &str); 9] = [
    ("ap-tokyo", "prod", "ap"),
    ("eu-dublin", "prod", "eu"),
    ("eu-paris", "prod", "eu"),
    ("store-114", "stores", "us"),
    ("us-ohio", "prod", "us"),
    ("us-oregon", "prod", "us"),
    ("store-207", "stores", "us"),
    ("test-1", "staging", "eu"),
    ("test-2", "staging", "us"),
];

const WORKLOADS: [(&str, &str); 19] = [
    ("auth/login", "5.2.1"),
    ("auth/sessions", "1.14.0"),
    ("data/postgres", "17.2"),
    ("data/redis", "7.4.1"),
    ("edge/gateway", "3.8.0"),
    ("edge/images", "0.9.4"),
    ("pay/fraud", "2.0.3"),
    ("pay/ledger", "4.11.2"),
    ("pay/settlement", "1.6.0"),
    ("shop/basket", "1.22.5"),
    ("shop/catalogue", "6.0.1"),
    ("shop/checkout", "2.3.9"),
    ("shop/emails", "1.3.0"),
    ("shop/reviews", "0.41.0"),
    ("shop/search", "8.4.2"),
    ("shop/web", "12.7.0"),
    ("tools/docs", "1.0.8"),
    ("tools/flags", "2.2.0"),
    ("tools/metrics", "3.1.0"),
];

pub struct Fleet<'a> {
    server: &'a Server,
    collectors: BTreeMap<&'static str, Scripted>,
}

fn usual(workload: &str) -> &'static str {
    WORKLOADS.iter().find(|(name, _)| *name == workload).unwrap().1
}

/// A workload at a version, which replaces its usual one for as long as it is short of replicas.
fn at(workload: &str, tag: &str, ready: u32, alter: impl FnOnce(&mut Observation)) -> Report {
    let kind = match workload {
        "data/postgres" | "data/redis" => Kind::STATEFUL_SET,
        "pay/settlement" => Kind::CRON_JOB,
        _ => Kind::DEPLOYMENT,
    };
    let key = WorkloadKey { kind, ..key(workload) };
    let mut it = observation(&key, tag, ready);
    if tag != usual(workload) && ready < 3 {
        it.previous = [observation(&key, usual(workload), 3).wanted].into();
    }
    let host = format!("{}.example.com", key.name);
    it.endpoint = Some(format!("https://{host}").into());
    let via = format!("Ingress {}", key.name).into();
    let host = Some(host.into());
    it.exposure = Some(Exposure { via, routed: Some(true), host, dns: Dns::Resolves, ..Exposure::default() }.into());
    it.strategy = Some(Strategy::named("RollingUpdate").into());
    it.origin = Some(Origin { commit: Some(it.template.to_string()[..7].into()), ..Origin::default() }.into());
    alter(&mut it);
    Report::new(key, Ok(&it))
}

fn stopped(workload: &str, tag: &str, ready: u32, reason: Reason, message: &str) -> Report {
    at(workload, tag, ready, |it| it.wanted.problem = Some(Problem::new(reason, message, true).into()))
}

fn crashing() -> Report {
    at("shop/checkout", "2.4.0", 0, |it| {
        let message = "container app exited with code 1, 7 restarts";
        it.wanted.problem = Some(Problem::new(Reason::CONTAINER_EXITED, message, true).into());
        let replicas = it.wanted.replicas.to_vec().into_iter().zip([3, 2, 2]);
        it.wanted.replicas = replicas.map(|(replica, restarts)| Replica { restarts, ..replica }).collect();
        Arc::make_mut(&mut it.wanted.containers)[0].restarts =
            Some(Restarts { count: 7, exit_code: Some(1), ..Restarts::default() }.into());
    })
}

fn canary() -> Report {
    at("shop/search", "8.5.0", 1, |it| {
        let message = "the canary waits to be promoted at step 2 of 5".into();
        it.hold = Some(Hold { reason: Reason::AWAITING_PROMOTION, message }.into());
        it.strategy =
            Some(Strategy { step: Some(2), steps: Some(5), weight: Some(20), ..Strategy::named("Canary") }.into());
        (it.wanted.role, it.wanted.traffic) = (Some(VersionRole::Canary), Some(20));
        (it.previous[0].role, it.previous[0].traffic) = (Some(VersionRole::Stable), Some(80));
    })
}

impl<'a> Fleet<'a> {
    pub async fn play(server: &'a Server) -> Self {
        let mut fleet = Self { server, collectors: BTreeMap::new() };
        for env in ["prod", "staging", "stores"] {
            server.environment(env, json!(format!("env={env}"))).await;
        }
        for (name, env, region) in LOCATIONS {
            fleet.enrol(name).await;
            server.label(name, json!({"env": env, "region": region})).await;
        }
        fleet.pass(4).await;
        fleet.roll("test-1 test-2", "shop/checkout", "2.4.0").await;
        fleet.collectors.remove("store-114");
        fleet.roll("ap-tokyo eu-dublin eu-paris us-oregon", "edge/gateway", "3.8.1").await;
        fleet.report("eu-paris us-ohio", canary()).await;
        fleet.roll("ap-tokyo", "shop/checkout", "2.4.0").await;
        fleet.report("us-ohio us-oregon", at("shop/checkout", "2.4.0", 0, |_| {})).await;
        fleet.pass(1).await;
        fleet.report("us-ohio us-oregon", crashing()).await;
        let memory = "container app was killed for exceeding its memory limit of 128 MiB";
        fleet.report("eu-dublin", stopped("data/redis", "7.4.1", 2, Reason::OUT_OF_MEMORY, memory)).await;
        fleet.pass(2).await;
        let secret = r#"container app: secret "ledger-db" not found"#;
        fleet.report("eu-paris", stopped("pay/ledger", "4.11.2", 0, Reason::CONFIG_ERROR, secret)).await;
        fleet.report("eu-dublin", at("shop/checkout", "2.4.0", 2, |_| {})).await;
        fleet.report("eu-paris", at("shop/checkout", "2.4.0", 1, |_| {})).await;
        fleet.pass(2).await;
        fleet
    }

    async fn enrol(&mut self, name: &'static str) {
        let mut collector = Scripted::dial(&self.server.enrol(name).await).await;
        let FromCollector::Hello(hello) = capable_hello(name, "first", &["exec", "logs"]) else { unreachable!() };
        collector.send(FromCollector::Hello(Hello { version: env!("CARGO_PKG_VERSION").into(), ..hello })).await;
        collector.await_welcome().await;
        collector.sync("cluster").await;
        let is_there = |workload: &str| !name.starts_with("store") || !["pay", "too"].contains(&&workload[..3]);
        let report = |(workload, tag): &(&str, &str)| match *workload {
            "pay/settlement" => self.nightly(),
            "tools/docs" if name != "eu-dublin" => at(workload, tag, 0, |it| {
                it.desired = Some(0);
                it.wanted = Version { label: it.wanted.label.clone(), ..Version::default() };
            }),
            _ => at(workload, tag, 3, |_| {}),
        };
        collector.report(WORKLOADS.iter().filter(|(workload, _)| is_there(workload)).map(report).collect()).await;
        self.collectors.insert(name, collector);
        self.prove().await;
    }

    fn nightly(&self) -> Report {
        at("pay/settlement", "1.6.0", 0, |it| {
            let run = |days: u64| {
                let started = self.server.clock.now() - Duration::from_hours(24 * days + 1);
                let refused = Problem::new(Reason::RUN_FAILED, "container app exited with code 2", true);
                Run {
                    name: format!("settlement-2945{}", 5320 - days * 1440).into(),
                    uid: days.to_string().into(),
                    template: Some(it.template),
                    label: "1.6.0".into(),
                    status: if days == 2 { RunStatus::Failed } else { RunStatus::Successful },
                    started,
                    finished: Some(started + Duration::from_secs(200 + 40 * days)),
                    cause: (days == 2).then(|| refused.into()),
                    ..Run::default()
                }
            };
            let schedule = Schedule { cron: "0 2 * * *".into(), history_limit: 5, ..Schedule::default() };
            it.batch =
                Some(Batch { schedule: Some(schedule), runs: (0..4).map(run).collect(), ..Batch::default() }.into());
            (it.desired, it.endpoint, it.exposure, it.strategy) = (None, None, None, None);
            it.wanted = Version { label: "1.6.0".into(), ..Version::default() };
        })
    }

    async fn report(&mut self, locations: &str, report: Report) {
        for name in locations.split(' ') {
            self.collectors.get_mut(name).unwrap().report(vec![report.clone()]).await;
        }
    }

    async fn roll(&mut self, locations: &str, workload: &str, tag: &str) {
        for ready in [1, 3] {
            self.report(locations, at(workload, tag, ready, |_| {})).await;
            self.pass(ready.min(2)).await;
        }
    }

    /// In steps too short for anything to go silent.
    async fn pass(&mut self, minutes: u32) {
        for _ in 0..minutes * 2 {
            self.server.pass(Duration::from_secs(30));
            self.prove().await;
        }
    }

    async fn prove(&mut self) {
        for (name, collector) in &mut self.collectors {
            let proofs = [Kind::DEPLOYMENT, Kind::STATEFUL_SET, Kind::CRON_JOB].map(|kind| proof(kind, None)).into();
            let gap = Gap { namespace: None, message: "cannot see events: forbidden".into() };
            let gaps = Vec::from_iter((*name == "test-2").then_some(gap));
            let heartbeat = Heartbeat { beat: collector.beat, since_beat_ms: u64::MAX, proofs, gaps };
            collector.send(FromCollector::Heartbeat(heartbeat)).await;
            collector.report(Vec::new()).await;
        }
    }

    /// Keeps the links open while a test looks around, since the aggregator drops a quiet one.
    pub fn linger(self) {
        self.collectors.into_values().for_each(Scripted::keep_connected);
    }
}
