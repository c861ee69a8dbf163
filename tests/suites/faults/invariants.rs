//! What must hold: some of it at every moment, and the rest once all is healed.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use adsum_model::Timestamp;
use adsum_tests::background::block_on;
use adsum_tests::checkers::watcher::{self, Watched};
use adsum_tests::checkers::{Checker, IDLE_TIMEOUT};
use adsum_tests::eventually;
use adsum_tests::service::ADMIN;
use adsum_transport::Endpoint;
use futures::future::join_all;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::churn::Contents;
use super::depot::{self, FLAKY, LASTING};
use super::gate::{self, GateAnswers};
use super::testbed::{LOCATIONS, SILENT_AFTER_SECONDS, Testbed};
use super::write_log::{WriteLog, claims_to_be_current, now, serial, time};

const WATCHED: &str = "east,west,numbered";
/// An aggregator learns the database's time a moment late, which may be this long on a busy machine.
const OLDEST_PROOF: Duration = Duration::from_secs(SILENT_AFTER_SECONDS + 1);
/// A stream may hear of ageing a second late.
const OLDEST_PROOF_IN_A_STREAM: Duration = Duration::from_secs(SILENT_AFTER_SECONDS + 2);

/// How many listed records were live, and how many were not.
#[derive(Debug, Default)]
struct Readings {
    live: usize,
    not_live: usize,
}

/// The ids of tokens whose making, or whose revocation, was acknowledged.
#[derive(Default)]
struct Tokens {
    /// Each with the time that its making took.
    made: VecDeque<(String, Range<Timestamp>)>,
    revoked: Vec<String>,
}

pub struct Invariants {
    gate: Checker<GateAnswers>,
    watcher: Checker<Watched>,
    readings: Checker<Readings>,
    tokens: Checker<Tokens>,
}

fn is_in_shop(record: &Value) -> bool {
    record["namespace"] != depot::NAMESPACE
}

/// Whether a restore may have taken away what was written in this time.
fn is_undone(undone: &Mutex<Vec<Range<Timestamp>>>, written: &Range<Timestamp>) -> bool {
    undone.lock().unwrap().iter().any(|it| it.start <= written.end && written.start <= it.end)
}

fn check_live(write_log: &Mutex<WriteLog>, records: &[&Value], earliest: Timestamp) -> usize {
    for status in records.iter().filter(|it| it["workload"] == FLAKY).map(|it| &it["status"]) {
        let is_proved = || {
            let proof = time(&status["confirmedAt"]);
            proof > earliest && write_log.lock().unwrap().may_have_worked(FLAKY, proof)
        };
        assert!(
            status["state"] != "ready" || status["freshness"] != "live" || is_proved(),
            "{FLAKY} had failed: {status}"
        );
    }
    let of = |location| Vec::from_iter(records.iter().copied().filter(|it| it["name"] == location && is_in_shop(it)));
    LOCATIONS.into_iter().map(|location| write_log.lock().unwrap().check(&of(location), earliest)).sum()
}

async fn list(admin: &Endpoint, path: &str, query: &[(&str, &str)]) -> Option<Vec<Value>> {
    let mut list: Value = timeout(IDLE_TIMEOUT, admin.get(path, &query)).await.ok()?.ok()?;
    serde_json::from_value(list["items"].take()).ok()
}

async fn keep_reading(admin: &Endpoint, write_log: &Mutex<WriteLog>, readings: &Mutex<Readings>) {
    loop {
        sleep(Duration::from_millis(400)).await;
        let asked = now();
        let Some(records) = list(admin, "/v1/deployments", &[("location", &LOCATIONS.join(","))]).await else {
            continue;
        };
        let live = check_live(write_log, &Vec::from_iter(&records), asked - OLDEST_PROOF);
        let readings = &mut *readings.lock().unwrap();
        (readings.live, readings.not_live) = (readings.live + live, readings.not_live + records.len() - live);
    }
}

/// Makes a token through one aggregator, and later revokes it through the next.
async fn keep_rotating(admins: &[Endpoint], undone: &Mutex<Vec<Range<Timestamp>>>, tokens: &Mutex<Tokens>) {
    for admin in admins.iter().cycle() {
        sleep(Duration::from_millis(500)).await;
        let asked = now();
        if let Ok(made) = admin.post::<Value>("/v1/tokens", &json!({"role": "reader"})).await {
            tokens.lock().unwrap().made.push_back((made["id"].as_str().unwrap().to_owned(), asked..now()));
        }
        let oldest = tokens.lock().map(|mut it| if it.made.len() > 11 { it.made.pop_front() } else { None }).unwrap();
        let Some((id, made)) = oldest else { continue };
        match admin.delete::<Value>(&format!("/v1/tokens/{id}")).await {
            Ok(_) => tokens.lock().unwrap().revoked.push(id),
            Err(adsum_transport::EndpointError::Refused(why)) => {
                assert!(why.status != 404 || is_undone(undone, &made), "token {id} was lost");
            }
            Err(_) => {}
        }
    }
}

/// What a location's records say of the cluster. Those of a replaced cluster are left to age out.
fn contents(records: &[Value], location: &str) -> Contents {
    let each = |record: &Value| {
        let versions = record["status"]["versions"].as_array().unwrap().iter();
        let replicas = versions.flat_map(|version| version["replicas"].as_array().into_iter().flatten());
        let pods: BTreeSet<_> = replicas.map(|it| it["name"].as_str().unwrap().to_owned()).collect();
        let said = (serial(record), record["status"]["desiredScale"].as_u64().unwrap(), pods.into_iter().collect());
        (record["workload"].as_str().unwrap().to_owned(), said)
    };
    records.iter().filter(|it| it["name"] == location && is_in_shop(it) && claims_to_be_current(it)).map(each).collect()
}

impl Invariants {
    pub fn watch(testbed: &Testbed) -> Self {
        let [for_streams, for_lists, for_gates]: [Arc<_>; 3] = [(); 3].map(|()| testbed.churn.write_log.clone());
        let [readers, askers, admins] = [(); 3].map(|()| testbed.service.admins());
        let undone = testbed.undone.clone();
        let writer = testbed.churn.writer.shared();
        Self {
            gate: Checker::start(GateAnswers::default(), async move |answers| {
                gate::keep_asking(&askers, || writer.lock().unwrap().commit, &for_gates, answers).await;
            }),
            watcher: watcher::start(testbed.through_link(0, ADMIN), WATCHED, move |records, sent| {
                check_live(&for_streams, &records, time(sent) - OLDEST_PROOF_IN_A_STREAM);
            }),
            readings: Checker::start(Readings::default(), async move |readings| {
                join_all(readers.iter().map(|admin| keep_reading(admin, &for_lists, readings))).await;
            }),
            tokens: Checker::start(Tokens::default(), async move |tokens| {
                keep_rotating(&admins, &undone, tokens).await
            }),
        }
    }

    /// Fails if an invariant was broken so far, and otherwise says how much has been checked.
    pub fn counts(&self, testbed: &Testbed) -> BTreeMap<&'static str, u64> {
        let reporter = testbed.reporter.seen();
        let gate = self.gate.seen();
        let watched = self.watcher.seen();
        let readings = self.readings.seen();
        BTreeMap::from([
            ("writes to the cluster", testbed.churn.writer.seen().acknowledged),
            ("acknowledged reports", reporter.acknowledged),
            ("checks that those were kept", reporter.links.into()),
            ("tokens revoked", self.tokens.seen().revoked.len() as u64),
            ("streamed changes", watched.changes),
            ("gates passed", gate.passed),
            ("gates not passed", gate.not_passed),
            ("snapshots", watched.resets.len() as u64),
            ("starts of the stream", watched.starts as u64),
            ("live records checked", readings.live as u64),
            ("records not live", readings.not_live as u64),
        ])
    }

    /// A gate that never passed would never be wrong.
    pub fn await_a_passed_gate(&self) {
        eventually(|| self.gate.seen().passed, |passed| *passed > 0);
    }

    /// Stops the changes until every aggregator, the stream and the cluster agree.
    pub fn settle(&self, testbed: &Testbed) {
        let written = testbed.reporter.seen().acknowledged;
        eventually(|| testbed.reporter.seen().acknowledged, |now| *now > written);
        (testbed.churn.writer.seen().is_resting, testbed.reporter.seen().wanted) = (true, 0);
        let look = || {
            self.counts(testbed);
            let cluster = testbed.churn.contents();
            testbed
                .service
                .admins()
                .iter()
                .find_map(|admin| block_on(self.disagreement(testbed, admin, &cluster)).err())
        };
        eventually(look, Option::is_none);
        (testbed.churn.writer.seen().is_resting, testbed.reporter.seen().wanted) = (false, u64::MAX);
    }

    async fn disagreement(&self, testbed: &Testbed, admin: &Endpoint, cluster: &Contents) -> Result<(), String> {
        let records = list(admin, "/v1/deployments", &[("location", WATCHED)]).await.ok_or("no list")?;
        if let Some(other) = LOCATIONS.map(|it| contents(&records, it)).iter().find(|listed| *listed != cluster) {
            return Err(format!("the cluster has {cluster:?}, and the list {other:?}"));
        }
        let verdicts = LOCATIONS.map(|location| {
            let own = records.iter().filter(|it| it["name"] == location && claims_to_be_current(it));
            // Only a location that saw a version work calls it down.
            Vec::from_iter(own.map(|it| (&it["workload"], it["status"]["state"].to_string().replace("down", "failed"))))
        });
        if verdicts[0] != verdicts[1] {
            return Err(format!("one cluster is judged in two ways: {verdicts:?}"));
        }
        let is_troubled = testbed.churn.depot.is_troubled();
        let lasting = records.iter().filter(|it| LASTING.iter().any(|name| it["workload"] == *name));
        let states = Vec::from_iter(lasting.filter(|it| claims_to_be_current(it)).map(|it| &it["status"]));
        if states.len() < LASTING.len() * LOCATIONS.len()
            || states.iter().any(|it| (it["state"] == "ready") == is_troubled)
        {
            return Err(format!("the depot's trouble is {is_troubled}, and its records say {states:?}"));
        }
        let lingers =
            |it: &&Value| !it["status"].to_string().contains("was replaced") && it["status"]["freshness"] == "silent";
        if let Some(record) = records.iter().find(lingers) {
            return Err(format!("not live: {record}"));
        }
        if let Some(difference) = self.watcher.seen().differences(&records).first() {
            return Err(format!("the stream and the list differ: {difference:?}"));
        }
        if self.watcher.seen().last_report != Some(testbed.reporter.seen().acknowledged) {
            return Err("the last numbered report is not listed".into());
        }
        let (made, revoked) = Some(self.tokens.seen()).map(|it| (it.made.clone(), it.revoked.clone())).unwrap();
        let tokens = list(admin, "/v1/tokens", &[]).await.ok_or("no tokens")?;
        let listed: BTreeSet<_> =
            tokens.iter().filter(|it| it["revokedAt"].is_null()).map(|it| it["id"].as_str().unwrap()).collect();
        let is_lost = |token @ (id, made): &&(String, _)| {
            !listed.contains(id.as_str())
                && !is_undone(&testbed.undone, made)
                && self.tokens.seen().made.contains(token)
        };
        match made.iter().find(is_lost).map(|(id, _)| id).or(revoked.iter().find(|id| listed.contains(id.as_str()))) {
            Some(id) => Err(format!("token {id} is not as was acknowledged")),
            None => Ok(()),
        }
    }
}
