//! Alerts, as a webhook's receiver and the API see them.

mod causes;
mod certificates;
mod delivery;
mod environments;
mod fleet;
mod floods;
mod gaps;
mod locations;
mod missing;
mod operators;
mod restarts;
mod scopes;
mod silences;
mod workloads;

use std::cell::Cell;
use std::time::Duration;

use adsum_aggregator::{AlertRules, AlertSettings, ReceiverFormat, ReceiverUrl, Receivers, SigningKeys};
use adsum_model::api::AlertKind;
use adsum_model::link::{Report, ScopeProof};
use adsum_model::{Kind, Reason};
use adsum_tests::receiver::{Receiver, gist};
use adsum_tests::scripted::{Scripted, failing, proof};
use serde_json::{Value, json};

use super::{ADMIN, Server, until};

const KEYS: [&str; 2] = ["whsec_vMdlVSauoURqCiDLIwJzSkQe8GAH2vVa", "whsec_CyiBJWNIGpCdoRoaQBH5Y7b+KNzKpi5p"];
const WEB: &[&str] = &["shop/web"];
const GRACE: Duration = minutes(2);

const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

const fn minutes(count: u64) -> Duration {
    Duration::from_mins(count)
}

fn delays(texts: &[&str]) -> AlertRules {
    AlertRules { delays: texts.iter().map(|text| text.parse().unwrap()).collect(), ..AlertRules::default() }
}

fn on_failed() -> AlertRules {
    AlertRules::raising([AlertKind::Failed])
}

fn settings(rules: &AlertRules, receivers: &[(ReceiverFormat, String)]) -> AlertSettings {
    let urls = receivers.iter().map(|(format, url)| ReceiverUrl::new(*format, url).unwrap()).collect();
    let keys = SigningKeys::parse(&KEYS.join(" "), "the test").unwrap();
    AlertSettings { rules: rules.clone(), receivers: Receivers::new(urls, keys, None).unwrap() }
}

fn webhook(receiver: &Receiver) -> (ReceiverFormat, String) {
    (ReceiverFormat::Webhook, receiver.url.clone())
}

fn out_of_memory(workload: &str) -> Report {
    failing(workload, "v2", Reason::OUT_OF_MEMORY, "container app ran out of memory")
}

fn seen(namespace: &str) -> ScopeProof {
    proof(Kind::DEPLOYMENT, Some(namespace))
}

fn forbidden(namespace: &str) -> ScopeProof {
    ScopeProof {
        age_ms: None,
        obstacle: Some(format!("it may not list pods in {namespace}").into()),
        ..seen(namespace)
    }
}

/// One field of each.
fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|it| it[field].clone()).collect()
}

fn gists(list: &Value) -> Vec<String> {
    list["items"].as_array().unwrap().iter().map(gist).collect()
}

/// A server whose first receiver is a webhook.
struct Alerting {
    server: Server,
    pager: Receiver,
    /// How many of the pager's messages have been expected.
    read: Cell<usize>,
}

impl std::ops::Deref for Alerting {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl Alerting {
    async fn new() -> Self {
        Self::with(AlertRules::default(), &[]).await
    }

    /// It is past the grace of its start.
    async fn with(rules: AlertRules, others: &[(ReceiverFormat, String)]) -> Self {
        let pager = Receiver::start();
        let receivers = [&[webhook(&pager)], others].concat();
        let server = Server::alerting(move || settings(&rules, &receivers)).await;
        server.pass(GRACE);
        Self { server, pager, read: Cell::new(0) }
    }

    async fn restart(self, downtime: Duration) -> Self {
        Self { server: self.server.restart(downtime.as_secs() as i64).await, ..self }
    }

    /// Expects the pager to have been sent these, in any order, since this was last asked. Returns them, sorted.
    async fn expect(&self, expected: &[&str]) -> Vec<Value> {
        self.judged().await;
        self.await_receiver(0, "waiting", json!(0)).await;
        let mut taken = self.pager.taken();
        let mut new = taken.split_off(self.read.replace(taken.len()));
        new.sort_by_key(gist);
        assert_eq!(Vec::from_iter(new.iter().map(gist)), expected, "{new:#?}");
        new
    }

    async fn expect_one(&self, expected: &str) -> Value {
        self.expect(&[expected]).await.remove(0)
    }

    async fn await_receiver(&self, position: usize, field: &str, wanted: Value) {
        let holds = async || self.get("/v1/alerts").await["receivers"][position][field] == wanted;
        until(&format!("{field} of receiver {position} is {wanted}"), holds).await;
    }

    /// Moves the clock in steps short enough for these collectors to stay live. The judge first sees how things stand.
    async fn run<'a>(&self, time: Duration, live: impl IntoIterator<Item = &'a mut Scripted>) {
        let mut live = Vec::from_iter(live);
        self.stepping(time, async || {
            for collector in &mut live {
                collector.prove().await;
            }
        })
        .await;
    }

    async fn run_proving(&self, time: Duration, collector: &mut Scripted, proofs: &[ScopeProof]) {
        collector.heartbeat(u64::MAX, proofs.into()).await;
        self.stepping(time, async || collector.heartbeat(u64::MAX, proofs.into()).await).await;
    }

    async fn stepping(&self, mut time: Duration, mut after_each: impl AsyncFnMut()) {
        self.judged().await;
        while !time.is_zero() {
            let step = time.min(seconds(30));
            time -= step;
            self.pass(step);
            after_each().await;
        }
    }

    /// A collector that holds its location, and has said nothing yet.
    async fn connect(&self, location: &str) -> Scripted {
        Scripted::connect(&self.enrol(location).await, location, "first").await
    }

    async fn cut(&self, location: &str, collector: Scripted) {
        drop(collector);
        self.await_value(&format!("/v1/locations/{location}"), "link", json!("disconnected")).await;
    }

    /// Each was proven just now, and its collector has gone.
    async fn lose(&self, locations: &[&str]) {
        for location in locations {
            self.cut(location, self.location(location, WEB).await).await;
        }
    }

    async fn bring_back(&self, locations: &[&str]) -> Vec<Scripted> {
        futures::future::join_all(locations.iter().map(|location| self.location(location, WEB))).await
    }

    async fn retire(&self, location: &str) {
        assert_eq!(self.request(ADMIN, "POST", &format!("/v1/locations/{location}/retire"), None).await.0, 200);
    }

    async fn silence(&self, request: Value) -> Value {
        let (status, silence) = self.request(ADMIN, "POST", "/v1/silences", Some(request)).await;
        assert_eq!(status, 201, "{silence}");
        silence
    }
}
