//! The collector's memory, on an API server whose controllers have made the pods. No node runs them.

use std::time::{Duration, Instant};

use adsum_tests::eventually;
use adsum_tests::lab::{Cluster, SERVE, workload};
use adsum_tests::process::User;
use serde_json::{Value, json};

use crate::figure;
use adsum_tests::usage::{cpu, memory};

const REPLICAS: usize = 10;
/// Deployments made at a time.
const STEP: usize = 200;
/// In five seconds, a cluster at rest renews a few leases.
const QUIET_WRITES: u64 = 5;
const IDLE: Duration = Duration::from_secs(60);

pub fn run(pods: usize) {
    let (cluster, workloads) = (Cluster::without_node("bench"), pods / REPLICAS);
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
    figure("Cluster", format!("{} pods in {workloads} Deployments", pod_count(&cluster)));

    let mut user = User::default();
    user.set("ADSUM_TOKEN", "the-benchmarks-admin-token");
    let aggregator = user.start("aggregator --listen 127.0.0.1:0 --data-dir data");
    user.set("ADSUM_ENDPOINT", &aggregator.url());
    user.write("token", &user.run("token create --role collector --location big"));
    let started = Instant::now();
    let collector =
        user.start(&format!("collector --location big --token-file token --kubeconfig {}", cluster.kubeconfig));
    let location = || user.items("locations").remove(0);
    eventually(location, |it| it["workloads"]["total"] == workloads);
    figure("First report", format!("{:.1?}", started.elapsed()));
    figure("Peak resident memory", format!("{:.1} MiB", memory(&collector, "VmHWM")));

    let cpu_before = cpu(&collector);
    std::thread::sleep(IDLE);
    figure(
        "CPU over a quiet minute",
        format!("{:.2}% of a core", (cpu(&collector) - cpu_before).div_duration_f64(IDLE) * 100.0),
    );

    cluster.command("restart");
    collector.said("can see pods again");
    figure("Peak after listing everything again", format!("{:.1} MiB", memory(&collector, "VmHWM")));
}

/// The controllers go on writing statuses and slices long after the last object is made.
fn await_rest(cluster: &Cluster) {
    let position = || {
        std::thread::sleep(Duration::from_secs(5));
        let page: Value = serde_json::from_str(&cluster.kubectl("get --raw /api/v1/namespaces?limit=1")).unwrap();
        page["metadata"]["resourceVersion"].as_str().unwrap().parse::<u64>().unwrap()
    };
    let (mut before, waiting) = (position(), Instant::now());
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
