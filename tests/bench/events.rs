//! What a change costs a collector, where it concerns a large workload or many workloads.

use std::time::{Duration, Instant};

use adsum_tests::background::block_on;
use adsum_tests::eventually;
use adsum_tests::usage::cpu;
use futures::StreamExt;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::{interval, sleep_until};

use crate::api_server::ApiServer;
use crate::etcd;
use crate::figures::Figures;
use crate::fleet::{Aggregator, Build, Store};
use crate::latency::restarts_in_a_record;
use crate::objects::{self, Deployment};
use crate::timed::Timed;

pub const SCOPE: &str = "Events";
const REPLICAS: u32 = 5_000;
const EVENTS_PER_SECOND: u32 = 100;
const EVENTS: u32 = 3_000;
const PROBES: u32 = 100;
const PROBES_APART: Duration = Duration::from_millis(290);
pub const BACKENDS: [usize; 2] = [100, 1_000];
const INGRESS_UPDATES: u32 = 40;
/// Long enough for the slowest collector to have dealt with each alone.
const INGRESS_UPDATES_APART: Duration = Duration::from_millis(750);

pub fn run(figures: &mut Figures, builds: &[Build]) {
    let large = Deployment::new("shop", "large", REPLICAS);
    let small = Deployment::new("shop", "small", 1);
    let all = [objects::node(0)].into_iter().chain(large.objects()).chain(small.objects());
    let cluster = etcd::cluster_with(all.chain(BACKENDS.into_iter().flat_map(behind_one_ingress)));
    let api = ApiServer::of(&cluster);
    for (round, build) in (1..).zip(builds) {
        figures.begin(&build.scope(SCOPE));
        let aggregator = Aggregator::start(build, Store::Sqlite, "");
        let collector = aggregator.collector_inside("big", &cluster, "");
        eventually(|| aggregator.records("big"), |records| *records == Some(2 + BACKENDS.iter().sum::<usize>()));
        let watch = Timed::start(aggregator.command("get-deployments shop/small --watch -o json"));
        watch.first(&["small"]);

        let alone = block_on(probe(&api, &small, 2 * round * PROBES));
        figures.note_times("a small workload's change, alone", watch.lags(&alone, restarts_in_a_record));
        let started = Instant::now();
        let before = cpu(collector.id());
        let storm = restart_pods(&api, &large, round);
        let (beside, ()) = block_on(async { tokio::join!(probe(&api, &small, (2 * round + 1) * PROBES), storm) });
        let seconds = started.elapsed().as_secs_f64();
        figures.note("pod events", f64::from(EVENTS) / seconds, "a second");
        figures.note("CPU", 100.0 * (cpu(collector.id()) - before).as_secs_f64() / seconds, "% of a core");
        figures.note_times("a small workload's change, beside them", watch.lags(&beside, restarts_in_a_record));

        for backends in BACKENDS {
            let before = cpu(collector.id());
            block_on(update_ingress(&api, backends));
            let each = (cpu(collector.id()) - before) / INGRESS_UPDATES;
            figures.note(&format!("an Ingress with {backends} backends"), each.as_secs_f64() * 1_000.0, "ms an update");
        }
    }
}

fn behind_one_ingress(backends: usize) -> Vec<Value> {
    let namespace = format!("behind-{backends}");
    let names = Vec::from_iter((0..backends).map(|number| format!("backend-{number}")));
    let workloads = names.iter().flat_map(|name| Deployment::new(&namespace, name, 1).objects());
    workloads.chain([objects::namespace(&namespace), objects::ingress(&namespace, &namespace, &names)]).collect()
}

async fn set_restarts(api: &ApiServer, deployment: &Deployment, pod: u32, restarts: u32) {
    let mut statuses = deployment.pod(pod)["status"]["containerStatuses"].take();
    statuses[0]["restartCount"] = restarts.into();
    let path = format!("/api/v1/namespaces/shop/pods/{}/status", deployment.pod_name(pod));
    api.send(Method::PATCH, &path, Some(&json!({"status": {"containerStatuses": statuses}}))).await;
}

/// Raises the restarts of a workload's one pod, and returns when each number was written.
async fn probe(api: &ApiServer, deployment: &Deployment, first: u32) -> Vec<(usize, Instant)> {
    let mut interval = interval(PROBES_APART);
    let mut writes = Vec::new();
    for restarts in first..first + PROBES {
        interval.tick().await;
        writes.push((restarts as usize, Instant::now()));
        set_restarts(api, deployment, 0, restarts).await;
    }
    writes
}

async fn restart_pods(api: &ApiServer, deployment: &Deployment, restarts: u32) {
    let started = tokio::time::Instant::now();
    let restart = async |pod| {
        sleep_until(started + Duration::from_secs(1) * pod / EVENTS_PER_SECOND).await;
        set_restarts(api, deployment, pod, restarts).await;
    };
    futures::stream::iter(0..EVENTS).for_each_concurrent(8, restart).await;
}

async fn update_ingress(api: &ApiServer, backends: usize) {
    let path = format!("/apis/networking.k8s.io/v1/namespaces/behind-{backends}/ingresses/behind-{backends}");
    for update in 0..INGRESS_UPDATES {
        api.send(Method::PATCH, &path, Some(&json!({"metadata": {"annotations": {"update": update.to_string()}}})))
            .await;
        tokio::time::sleep(INGRESS_UPDATES_APART).await;
    }
}
