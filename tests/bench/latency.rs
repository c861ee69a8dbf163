//! From a write of a pod's status in a real API server to a line of `--watch`, through a real collector and an
//! aggregator that holds a large fleet.

use std::time::{Duration, Instant};

use adsum_tests::background::block_on;
use adsum_tests::eventually;
use adsum_tests::lab::{Cluster, SERVE, workload};
use reqwest::Method;
use serde_json::{Value, json};

use crate::api_server::ApiServer;
use crate::figures::Figures;
use crate::fleet::{Aggregator, Build, Size, Store};
use crate::load::{self, Pattern};
use crate::streams::{GIVEN_UP_AFTER, Streams, never_reading};
use crate::timed::Timed;

pub const SCOPE: &str = "Latency";
pub const RATE: usize = 5_000;
const WRITES: usize = 1_000;
/// Writes are this far apart even if earlier ones are not yet shown, so that a stall is counted for as long as it lasts.
const APART: Duration = Duration::from_millis(80);
const READING: usize = 900;
const NEVER_READING: usize = 100;

struct Probe {
    cluster: Cluster,
    pod: String,
    kubectl: Timed,
    adsum: Timed,
    /// Each write raises this.
    restarts: usize,
}

pub fn run(figures: &mut Figures, build: &Build, size: Size) {
    figures.begin(&build.scope(SCOPE));
    let aggregator = Aggregator::start(build, Store::Sqlite, "");
    let cluster = Cluster::without_node("latency");
    let load = aggregator.fill(size);
    let _collector = aggregator.collector("real", &cluster.kubeconfig, "");
    let mut probe = Probe::new(cluster, &aggregator);
    probe.measure(figures, "at rest");

    // With a few seconds to spare.
    let updates = RATE * (APART * WRITES as u32).as_secs() as usize * 11 / 10;
    load.prepare(Pattern::Rollouts, updates);
    let ((), rate) = load.beside(Pattern::Rollouts, RATE, || probe.measure(figures, "beside updates"));
    figures.note("beside updates, rate", rate, "updates a second");

    load.prepare(Pattern::Rollouts, updates);
    let of_workload = |number| vec![("workload", load::workload::name(number % size.everywhere()))];
    let reading = Streams::reading(&aggregator, (0..READING).map(of_workload).collect());
    let all_or_a_namespace =
        |number: usize| Vec::from_iter((!number.is_multiple_of(10)).then(|| ("namespace", "team-1".to_owned())));
    let _stuck = never_reading(aggregator.admin(), (0..NEVER_READING).map(all_or_a_namespace).collect());
    std::thread::sleep(GIVEN_UP_AFTER);
    let started = Instant::now();
    let cpu_before = aggregator.cpu();
    let ((), rate) = load.beside(Pattern::Rollouts, RATE, || probe.measure(figures, "beside streams"));
    figures.note("beside streams, rate", rate, "updates a second");
    figures.note(
        "beside streams, sent",
        reading.changes.get() as f64 / started.elapsed().as_secs_f64(),
        "changes a second",
    );
    figures.note(
        "beside streams, CPU",
        100.0 * (aggregator.cpu() - cpu_before).div_duration_f64(started.elapsed()),
        "% of a core",
    );
    figures.note("streams that fell behind", (reading.snapshots.get() - READING) as f64, "");
    figures.note("peak", aggregator.peak(), "MiB");
}

impl Probe {
    fn new(cluster: Cluster, aggregator: &Aggregator) -> Self {
        let mut deployment = workload("Deployment", "probe", 1, "v1", SERVE);
        deployment["spec"]["template"]["spec"]["schedulerName"] = "none".into();
        cluster.apply(&deployment);
        let pod = eventually(|| cluster.kubectl("get pods -o name"), |it| !it.is_empty()).trim().replace("pod/", "");
        let kubectl = Timed::start(cluster.kubectl_command("get pods --watch"));
        let adsum = Timed::start(aggregator.command("get-deployments shop/probe --watch -o json"));
        let _ = [&kubectl, &adsum].map(|watcher| watcher.first(&[&pod]));
        Self { cluster, pod, kubectl, adsum, restarts: 0 }
    }

    fn measure(&mut self, figures: &mut Figures, what: &str) {
        let api = ApiServer::of(&self.cluster);
        let path = format!("/api/v1/namespaces/shop/pods/{}/status", self.pod);
        let writes = block_on(async {
            let mut interval = tokio::time::interval(APART);
            let mut writes = Vec::new();
            for _ in 0..WRITES {
                interval.tick().await;
                self.restarts += 1;
                writes.push((self.restarts, Instant::now()));
                api.send(Method::PATCH, &path, Some(&status(self.restarts))).await;
            }
            writes
        });
        let in_a_table: fn(&str) -> Option<usize> = |line| line.split_whitespace().nth(3)?.parse().ok();
        figures.note_times(&format!("{what}, kubectl"), self.kubectl.lags(&writes, in_a_table));
        figures.note_times(&format!("{what}, adsum"), self.adsum.lags(&writes, restarts_in_a_record));
    }
}

pub fn restarts_in_a_record(line: &str) -> Option<usize> {
    let record: Value = serde_json::from_str(line).ok()?;
    Some(record.pointer("/status/versions/0/replicas/0/restarts")?.as_u64()? as usize)
}

fn status(restarts: usize) -> Value {
    let container = json!({
        "name": "app", "image": "localhost/app:v1", "imageID": "", "ready": true, "restartCount": restarts,
        "state": {"running": {"startedAt": "2026-01-01T00:00:00Z"}},
    });
    let ready = json!({"type": "Ready", "status": "True"});
    json!({"status": {"phase": "Running", "conditions": [ready], "containerStatuses": [container]}})
}
