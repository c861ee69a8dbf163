//! The baseline: the same records as custom resources in a hub's kube-apiserver and etcd, which is where Karmada, Open
//! Cluster Management and Fleet keep theirs.
//!
//! Each choice favours the hub. Its status has no schema and no subresource, a write is one `PUT`, and its
//! controllers are stopped.

use std::cell::Cell;
use std::time::{Duration, Instant};

use adsum_tests::background::block_on;
use adsum_tests::lab::Cluster;
use adsum_tests::usage::{cpu, memory};
use futures::future::join_all;
use reqwest::{Method, Response};
use serde_json::{Value, json};

use crate::api_server::ApiServer;
use crate::figures::Figures;
use crate::fleet::Size;
use crate::load::location;
use crate::load::workload::Workload;

pub const SCOPE: &str = "Hub";
const RECORDS: usize = 20_000;
const LOCATIONS: usize = 100;
const WRITERS: usize = 32;
/// Each writer takes so many records through four steps of their rollouts.
const ROLLOUTS: usize = 80;
const TIMED_WRITES: usize = 200;
const PATH: &str = "/apis/bench.adsum.example/v1/namespaces/shop/statuses";

struct Status {
    workload: Workload,
    name: String,
    resource_version: Value,
}

impl Status {
    fn new(number: usize) -> Self {
        let workload =
            Workload::new(Size { records: RECORDS, locations: LOCATIONS }, number % LOCATIONS, number / LOCATIONS);
        let name = format!("{}.{}", workload.key().name, location(number % LOCATIONS));
        Self { workload, name, resource_version: Value::Null }
    }

    async fn write(&mut self, hub: &ApiServer) {
        let object = json!({
            "apiVersion": "bench.adsum.example/v1", "kind": "Status", "status": self.workload.observation(),
            "metadata": {"name": self.name, "resourceVersion": self.resource_version},
        });
        let (method, path) = match self.resource_version {
            Value::Null => (Method::POST, PATH.to_owned()),
            _ => (Method::PUT, format!("{PATH}/{}", self.name)),
        };
        let mut written: Value = hub.send(method, &path, Some(&object)).await.json().await.unwrap();
        self.resource_version = written["metadata"]["resourceVersion"].take();
    }

    async fn step(&mut self, hub: &ApiServer) {
        self.workload.step();
        self.write(hub).await;
    }
}

fn definition() -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "statuses.bench.adsum.example"},
        "spec": {
            "group": "bench.adsum.example", "scope": "Namespaced", "names": {"plural": "statuses", "kind": "Status"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

pub fn run(figures: &mut Figures) {
    figures.begin(SCOPE);
    let cluster = Cluster::without_node("hub");
    cluster.command("stop controllers");
    cluster.apply(&definition());
    cluster.kubectl("wait --for condition=Established crd/statuses.bench.adsum.example");
    let hub = ApiServer::of(&cluster);
    let servers = ["kube-apiserver", "etcd"].map(|it| cluster.process_id(it));
    let resident = || servers.iter().map(|id| memory(*id, "VmRSS")).sum::<f64>();
    let used = || servers.into_iter().map(cpu).sum::<Duration>();
    let mut statuses: Vec<Status> = (0..RECORDS).map(Status::new).collect();

    block_on(async {
        let empty = resident();
        join_all(statuses.chunks_mut(RECORDS / WRITERS).map(async |own| {
            for status in own {
                status.write(&hub).await;
            }
        }))
        .await;
        figures.note("memory a record", (resident() - empty) * 1_024.0 / RECORDS as f64, "KiB");

        let one = format!("&fieldSelector=metadata.name={}", statuses[0].name);
        for (what, selector, expected) in
            [("rollouts", one.as_str(), 4), ("rollouts, all streamed", "", WRITERS * ROLLOUTS * 4)]
        {
            let mut events = watch(&hub, selector).await;
            let before = used();
            let updates = Cell::new(0.0);
            let writing = join_all(statuses.chunks_mut(RECORDS / WRITERS).map(async |own| {
                for step in 0..ROLLOUTS * 4 {
                    own[step / 4].step(&hub).await;
                    updates.set(updates.get() + 1.0);
                }
            }));
            tokio::join!(writing, read_lines(&mut events, expected));
            figures.note(what, updates.get() / (used() - before).as_secs_f64(), "updates a CPU second");
        }

        let mut events = watch(&hub, &one).await;
        let mut lags = Vec::new();
        for _ in 0..TIMED_WRITES {
            let started = Instant::now();
            let heard = async {
                read_lines(&mut events, 1).await;
                started.elapsed()
            };
            lags.push(tokio::join!(statuses[0].step(&hub), heard).1);
        }
        figures.note_times("write to watcher", lags);
    });
}

/// Watches the changes from now on.
async fn watch(hub: &ApiServer, selector: &str) -> Response {
    let page: Value = hub.send(Method::GET, &format!("{PATH}?limit=1"), None).await.json().await.unwrap();
    let now = page["metadata"]["resourceVersion"].as_str().unwrap();
    hub.send(Method::GET, &format!("{PATH}?watch=true&resourceVersion={now}{selector}"), None).await
}

async fn read_lines(events: &mut Response, wanted: usize) {
    let mut read = 0;
    while read < wanted {
        let piece = events.chunk().await.unwrap().expect("the hub ended the watch");
        read += piece.iter().filter(|byte| **byte == b'\n').count();
    }
}
