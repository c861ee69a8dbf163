//! A client that applies `/v1/watch`, resumes it from its cursor, and checks that it misses none of the numbered reports.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Mutex;

use adsum_transport::Endpoint;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::{Checker, ConnectionError, IDLE_TIMEOUT, REDIAL, reporter};

#[derive(Debug, Default)]
pub struct Watched {
    /// By location and workload.
    pub records: BTreeMap<(String, String), Value>,
    /// Why each snapshot came; empty for one that was asked for.
    pub resets: Vec<String>,
    /// How often the stream began, with a snapshot or without.
    pub starts: usize,
    pub changes: u64,
    /// Changes after which a record was not live.
    pub not_live: u64,
    /// The number of the latest numbered report.
    pub last_report: Option<u64>,
    cursor: Option<String>,
}

/// `locations` are separated by commas. `on_heartbeat` is given the records, and the aggregator's time.
pub fn start(
    endpoint: Endpoint,
    locations: &'static str,
    on_heartbeat: impl Fn(Vec<&Value>, &Value) + Send + 'static,
) -> Checker<Watched> {
    Checker::start(Watched::default(), async move |watched| {
        loop {
            let _ = follow(&endpoint, locations, watched, &on_heartbeat).await;
            sleep(REDIAL).await;
        }
    })
}

async fn follow(
    endpoint: &Endpoint,
    locations: &str,
    watched: &Mutex<Watched>,
    on_heartbeat: &impl Fn(Vec<&Value>, &Value),
) -> Result<Infallible, ConnectionError> {
    let cursor = watched.lock().unwrap().cursor.clone();
    let query = [("location", Some(locations)), ("cursor", cursor.as_deref())];
    let query: Vec<_> = query.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    let mut channel = timeout(IDLE_TIMEOUT, endpoint.open("/v1/watch", &query)).await??;
    loop {
        let message: Value = serde_json::from_str(&timeout(IDLE_TIMEOUT, channel.receive()).await??).unwrap();
        let watched = &mut *watched.lock().unwrap();
        watched.apply(&message);
        if message["type"] == "heartbeat" {
            on_heartbeat(watched.records.values().collect(), &message["time"]);
        }
    }
}

fn key(record: &Value) -> (String, String) {
    (record["name"].as_str().unwrap().to_owned(), record["workload"].as_str().unwrap().to_owned())
}

impl Watched {
    fn apply(&mut self, message: &Value) {
        let record = &message["record"];
        match message["type"].as_str().unwrap() {
            "reset" => {
                (self.records, self.cursor, self.last_report) = Default::default();
                self.resets.push(message["reason"].as_str().unwrap_or_default().to_owned());
            }
            "snapshot" => self.put(record),
            "synced" => self.starts += 1,
            "change" => {
                let before = self.last_report;
                self.put(record);
                assert!(
                    before.is_none_or(|it| self.last_report <= Some(it + 1)),
                    "a stream went from report {before:?} to {message}"
                );
                self.changes += 1;
                self.not_live += u64::from(record["status"]["freshness"] != "live");
            }
            "heartbeat" => {
                for ((location, _), record) in &mut self.records {
                    let status = &mut record["status"];
                    let proof = &message["confirmed"][location];
                    if status["freshness"] == "live" && proof.as_str() > status["confirmedAt"].as_str() {
                        status["confirmedAt"] = proof.clone();
                    }
                }
            }
            _ => {}
        }
        self.cursor = message["cursor"].as_str().map(str::to_owned).or(self.cursor.take());
    }

    fn put(&mut self, record: &Value) {
        if record["removed"] == true {
            self.records.remove(&key(record));
            return;
        }
        if record["name"] == reporter::LOCATION {
            self.last_report =
                self.last_report.max(record["status"]["versions"][0]["label"].as_str().unwrap().parse().ok());
        }
        self.records.insert(key(record), record.clone());
    }

    /// Each record that differs from a list's: the watched one, then the listed one. `confirmedAt` is ignored, and so
    /// are the conditions that only a list has.
    pub fn differences(&self, listed: &[Value]) -> Vec<[Option<String>; 2]> {
        let listed: BTreeMap<_, _> = listed.iter().map(|record| (key(record), record.clone())).collect();
        let timeless = |record: &Value| {
            let mut record = record.clone();
            record["status"]["confirmedAt"].take();
            let conditions = record["status"]["conditions"].as_array_mut().into_iter();
            conditions.for_each(|all| all.retain(|it| it["type"] != "Fetched" && it["type"] != "Applied"));
            record.to_string()
        };
        let both = |key| [&self.records, &listed].map(|records| records.get(key).map(timeless));
        let keys = self.records.keys().chain(listed.keys().filter(|key| !self.records.contains_key(*key)));
        keys.map(both).filter(|[own, theirs]| own != theirs).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    #[should_panic = "a stream went from report Some(2)"]
    fn it_notices_a_missed_change() {
        let mut watched = Watched::default();
        for label in ["1", "2", "4"] {
            let record =
                json!({"name": reporter::LOCATION, "workload": "app", "status": {"versions": [{"label": label}]}});
            watched.apply(&json!({"type": "change", "record": record}));
        }
    }
}
