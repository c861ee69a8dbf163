//! The collector, on an API server whose controllers have made the pods. No node runs them.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use adsum_tests::eventually;
use adsum_tests::lab::{Cluster, SERVE, workload};
use adsum_tests::usage::{cpu, memory};
use serde_json::{Value, json};

use crate::figures::Figures;
use crate::fleet::{Aggregator, Store, share_of_a_core};

pub const SCOPE: &str = "Collector";
const REPLICAS: usize = 10;
/// Deployments made at a time.
const STEP: usize = 200;
/// In five seconds, a cluster at rest renews a few leases.
const QUIET_WRITES: u64 = 5;
const AT_REST: Duration = Duration::from_secs(60);
/// IPv4 and TCP, with its timestamps.
const PACKET_HEADERS: usize = 52;

pub fn run(figures: &mut Figures, pods: usize) {
    figures.begin(SCOPE);
    let cluster = Cluster::without_node("bench");
    let workloads = pods / REPLICAS;
    let apply = |items: Vec<Value>| cluster.apply(&json!({"apiVersion": "v1", "kind": "List", "items": items}));
    for first in (0..workloads).step_by(STEP) {
        let last = workloads.min(first + STEP);
        apply((first..last).map(deployment).collect());
        eventually(|| pod_count(&cluster), |count| *count == last * REPLICAS);
    }
    // Services come last. Matching each new pod against them all puts the controllers minutes behind.
    await_rest(&cluster);
    apply((0..workloads).map(service).collect());
    await_rest(&cluster);
    figures.note("pods", pod_count(&cluster) as f64, "");

    let list = |_| {
        let started = Instant::now();
        assert!(cluster.kubectl_command("get --raw /api/v1/pods").stdout(Stdio::null()).status().unwrap().success());
        started.elapsed()
    };
    figures.note("kubectl's list", (0..3).map(list).min().unwrap().as_secs_f64(), "s");

    let aggregator = Aggregator::start(Store::Sqlite, "");
    let collector = aggregator.collector("big", &cluster.kubeconfig);
    let started = Instant::now();
    eventually(|| aggregator.records("big"), |records| *records == Some(workloads));
    figures.note("first report", started.elapsed().as_secs_f64(), "s");
    figures.note("peak", memory(collector.id(), "VmHWM"), "MiB");

    // Until the first watches have run their time, a heartbeat is also sent whenever a watch's health changes.
    std::thread::sleep(AT_REST / 3);
    let url = aggregator.process.url();
    let before = on_the_wire(&url);
    figures.note("at rest", share_of_a_core(AT_REST, || cpu(collector.id())), "% of a core");
    figures.note("on the wire at rest", (on_the_wire(&url) - before) as f64, "bytes a minute");

    cluster.command("restart");
    collector.await_output("can see pods again");
    // The other kinds may take longer.
    std::thread::sleep(AT_REST / 3);
    figures.note("peak after listing again", memory(collector.id(), "VmHWM"), "MiB");
}

/// The bytes of every packet so far, both ways, of the one connection to an aggregator.
fn on_the_wire(url: &str) -> usize {
    let port = url.rsplit(':').next().unwrap();
    let sockets = Command::new("ss").args(["-Hti", "state", "established", &format!("dport = :{port}")]).output();
    let sockets = String::from_utf8(sockets.unwrap().stdout).unwrap();
    let counter = |name: &str| {
        let values: Vec<_> = sockets.split_whitespace().filter_map(|word| word.strip_prefix(name)).collect();
        assert_eq!(values.len(), 1, "{sockets}");
        values[0].parse::<usize>().unwrap()
    };
    counter("bytes_sent:") + counter("bytes_received:") + (counter("segs_out:") + counter("segs_in:")) * PACKET_HEADERS
}

/// The controllers go on writing statuses and slices long after the last object is made.
pub fn await_rest(cluster: &Cluster) {
    let position = || {
        std::thread::sleep(Duration::from_secs(5));
        let page: Value = serde_json::from_str(&cluster.kubectl("get --raw /api/v1/namespaces?limit=1")).unwrap();
        page["metadata"]["resourceVersion"].as_str().unwrap().parse::<u64>().unwrap()
    };
    let mut before = position();
    let waiting = Instant::now();
    loop {
        let now = position();
        if now - std::mem::replace(&mut before, now) <= QUIET_WRITES {
            return;
        }
        assert!(waiting.elapsed() < Duration::from_secs(900), "the cluster does not come to rest");
    }
}

fn deployment(number: usize) -> Value {
    let mut object = workload("Deployment", &format!("storefront-service-{number}"), REPLICAS as u32, "v1", SERVE);
    let spec = &mut object["spec"]["template"]["spec"];
    spec["schedulerName"] = "none".into();
    spec["containers"][0]["image"] = format!("registry.example/storefront/service-{number}:1.0.0").into();
    spec["containers"][0]["env"] =
        (0..20).map(|number| json!({"name": format!("SETTING_{number}"), "value": "x".repeat(60)})).collect();
    object
}

fn service(number: usize) -> Value {
    let name = format!("storefront-service-{number}");
    let spec = json!({"selector": {"app": name}, "ports": [{"port": 80}]});
    json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec})
}

fn pod_count(cluster: &Cluster) -> usize {
    let page: Value = serde_json::from_str(&cluster.kubectl("get --raw /api/v1/pods?limit=1")).unwrap();
    page["items"].as_array().unwrap().len() + page["metadata"]["remainingItemCount"].as_u64().unwrap_or(0) as usize
}
