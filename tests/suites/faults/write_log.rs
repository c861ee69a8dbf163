//! What the cluster held at any moment, from a log of the writes to it; and so what a live record may say.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use adsum_model::Timestamp;
use serde_json::Value;

use super::depot::FLAKY;

/// The API server gives up on a write within this.
const IN_DOUBT_FOR: Duration = Duration::from_secs(60);

pub fn now() -> Timestamp {
    SystemTime::now().into()
}

pub fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

/// The number in the image of a record's wanted version.
pub fn serial(record: &Value) -> u64 {
    record["status"]["versions"][0]["label"]
        .as_str()
        .and_then(|it| it.parse().ok())
        .unwrap_or_else(|| panic!("{record}"))
}

/// A workload that changed while its collector could see only a part of it is `unknown`, even in a live location.
pub fn claims_to_be_current(record: &Value) -> bool {
    record["status"]["freshness"] == "live" && record["status"]["state"] != "unknown"
}

#[derive(Debug)]
struct Write {
    /// The number in its image; nothing for a deletion, or for the failure of an operator's resource.
    serial: Option<u64>,
    began: Timestamp,
    /// When it was acknowledged.
    done: Option<Timestamp>,
}

/// The writes to each workload.
pub struct WriteLog(BTreeMap<String, Vec<Write>>);

impl WriteLog {
    /// None of them exists yet.
    pub fn of(workloads: impl Iterator<Item = String>) -> Self {
        let absent = || Write { serial: None, began: Timestamp::default(), done: Some(Timestamp::default()) };
        Self(workloads.map(|name| (name, vec![absent()])).collect())
    }

    /// Returns the write's number, for its outcome.
    pub fn begin(&mut self, workload: &str, serial: Option<u64>, began: Timestamp) -> usize {
        let writes = self.0.get_mut(workload).unwrap();
        writes.push(Write { serial, began, done: None });
        writes.len() - 1
    }

    pub fn acknowledge(&mut self, workload: &str, write: usize, done: Timestamp) {
        self.0.get_mut(workload).unwrap()[write].done = Some(done);
    }

    /// It never reached the API server.
    pub fn withdraw(&mut self, workload: &str, write: usize) {
        self.0.get_mut(workload).unwrap()[write].began = Timestamp::default();
    }

    /// What a workload can have been at that moment, or since.
    fn possible(&self, workload: &str, moment: Timestamp) -> Vec<Option<u64>> {
        let writes = &self.0[workload];
        let settled = writes.iter().filter(|it| it.done.is_some_and(|done| done < moment)).map(|it| it.began).max();
        let standing = writes.iter().filter(|it| Some(it.done.unwrap_or(it.began + IN_DOUBT_FOR)) >= settled);
        standing.map(|it| it.serial).collect()
    }

    /// A ReplicaSet has a record of its own while the garbage collector, which may lack its API server, has yet to come.
    fn may_have_lost_its_owner(&self, set: &str, serial: u64) -> bool {
        let writes = set.rsplit_once('-').and_then(|(deployment, _)| self.0.get(deployment));
        writes.into_iter().flatten().skip_while(|it| it.serial != Some(serial)).any(|it| it.serial.is_none())
    }

    /// Whether an operator's resource can have worked at that moment, or since.
    pub fn may_have_worked(&self, resource: &str, moment: Timestamp) -> bool {
        self.possible(resource, moment).iter().any(Option::is_some)
    }

    /// Checks all the records of `shop` that one location was shown with, and says how many were live. A live record must
    /// hold all that was written before its proof, and that proof must be later than `earliest`.
    pub fn check(&self, records: &[&Value], earliest: Timestamp) -> usize {
        let live: Vec<_> = records.iter().filter(|it| it["status"]["freshness"] == "live").collect();
        let proof = |record: &Value| time(&record["status"]["confirmedAt"]);
        for record in &live {
            assert!(proof(record) > earliest, "live, though not proved since {earliest}: {record}");
            if !claims_to_be_current(record) {
                continue;
            }
            let workload = record["workload"].as_str().unwrap();
            if record["workloadKind"] == "ReplicaSet" {
                assert!(self.may_have_lost_its_owner(workload, serial(record)), "its Deployment is there: {record}");
                continue;
            }
            assert!(self.0.contains_key(workload), "live, though the cluster never had it: {record}");
            let possible = self.possible(workload, proof(record));
            assert!(possible.contains(&Some(serial(record))), "live, though the cluster had {possible:?}: {record}");
        }
        if let Some(moment) = live.iter().map(|record| proof(record)).min() {
            for absent in
                self.0.keys().filter(|name| *name != FLAKY && !records.iter().any(|it| it["workload"] == **name))
            {
                let possible = self.possible(absent, moment);
                let location = &live[0]["name"];
                assert!(
                    possible.contains(&None),
                    "{location} is live as of {moment} without {absent}, which was {possible:?}"
                );
            }
        }
        live.len()
    }
}

#[test]
fn the_check_tells_an_honest_answer_from_a_lie() {
    let second = |count: i64| Timestamp::from_millis(1_000_000_000 + count * 1_000);
    let mut write_log = WriteLog::of(["cart", "web"].map(String::from).into_iter());
    for (workload, serial, began) in [("web", 1, 10), ("web", 2, 20), ("cart", 3, 30)] {
        let write = write_log.begin(workload, Some(serial), second(began));
        write_log.acknowledge(workload, write, second(began + 1));
    }
    for (freshness, serial, proved, earliest, is_honest) in [
        ("live", 1, 21, 0, true),
        ("live", 2, 15, 0, true),
        ("silent", 1, 40, 50, true),
        ("live", 1, 22, 0, false),
        ("live", 2, 25, 26, false),
        ("live", 2, 32, 0, false),
    ] {
        let versions = [serde_json::json!({"label": serial.to_string()})];
        let status = serde_json::json!({"freshness": freshness, "confirmedAt": second(proved), "versions": versions});
        let record = serde_json::json!({"workload": "web", "status": status});
        assert_eq!(
            std::panic::catch_unwind(|| write_log.check(&[&record], second(earliest))).is_ok(),
            is_honest,
            "{record}"
        );
    }
}
