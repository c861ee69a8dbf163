//! Whether records, history and memory stay flat while thousands of Jobs and pods with generated names come and go.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use adsum_tests::background::block_on;
use adsum_tests::eventually;
use adsum_tests::lab::{Cluster, SERVE, workload};
use adsum_tests::process::Process;
use adsum_tests::usage::{cpu, memory};
use futures::{StreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};

use crate::api_server::ApiServer;
use crate::figures::{Figures, print};
use crate::fleet::{Aggregator, Build, Store};
use crate::runners::{FAMILIES, PODS, Runners};

const LOCATION: &str = "busy";
const DEPLOYMENTS: [&str; 3] = ["web", "cart", "search"];
/// The whole history, which is also one page of it.
const HISTORY_COUNT: usize = 1_000;
const SAMPLES: usize = 10;
/// If the API server cannot keep up, the rate gives way.
const RUNS_AT_ONCE: usize = 500;
/// A run whose name does not look generated has its own record for a while, so the count wavers.
const STRAY_RECORDS: usize = 5;

struct Sample {
    runs: usize,
    time: Duration,
    /// The most since the sample before.
    records: usize,
    /// Of the collector, and of the aggregator.
    resident: [f64; 2],
    cpu: [Duration; 2],
}

pub fn run(figures: &mut Figures, runs: usize, per_hour: u32) {
    figures.begin("Runs");
    let cluster = Cluster::without_node("runs");
    let aggregator = Aggregator::start(&Build::current(), Store::Sqlite, &format!("--history-count {HISTORY_COUNT}"));
    let mut collector = aggregator.collector(LOCATION, &cluster.kubeconfig, "");
    let earlier = make_history(&cluster, &aggregator);
    figures.note("other workloads' history", earlier.len() as f64, "entries");

    let started = AtomicUsize::new(0);
    let samples = std::thread::scope(|scope| {
        let load = scope.spawn(|| make_runs(&cluster, runs, per_hour, &started));
        let progress = || {
            let ended = load.is_finished();
            let so_far = started.load(Ordering::Relaxed);
            assert!(!ended || so_far == runs, "the load has failed");
            so_far
        };
        sample(&aggregator, &collector, runs, progress)
    });
    let middle = &samples[SAMPLES / 2];
    let last = &samples[SAMPLES];
    figures.note("rate", last.runs as f64 * 3_600.0 / last.time.as_secs_f64(), "runs an hour");
    for (column, who) in ["collector", "aggregator"].into_iter().enumerate() {
        let growth = last.resident[column] - middle.resident[column];
        figures.note(&format!("{who}'s memory, growth in the second half"), growth, "MiB");
        let used = last.cpu[column] - samples[0].cpu[column];
        figures.note(&format!("{who}'s CPU"), 100.0 * used.div_duration_f64(last.time), "% of a core");
    }
    figures.note("a new workload shown after", time_to_show(&cluster, &aggregator, "after").as_secs_f64(), "s");
    figures.note("collector's peak", memory(collector.id(), "VmHWM"), "MiB");
    let records = items(&aggregator, "deployments");
    let names = Vec::from_iter(records.iter().map(|it| it["workload"].as_str().unwrap()));
    print("records at the end", names.join(" "));

    // A new collector has to list all the runs that were never deleted.
    collector.kill();
    let collector = aggregator.collector(LOCATION, &cluster.kubeconfig, "");
    figures.note("the same, by a new collector", time_to_show(&cluster, &aggregator, "again").as_secs_f64(), "s");
    figures.note("its peak", memory(collector.id(), "VmHWM"), "MiB");

    let history = items(&aggregator, "history");
    figures.note("history at the end", history.len() as f64, "entries");
    for family in FAMILIES {
        let entries = history.iter().filter(|it| it["workload"].as_str().is_some_and(|it| it.starts_with(family)));
        figures.note(&format!("of those, {family}"), entries.count() as f64, "entries");
    }
    let lost = Vec::from_iter(earlier.iter().filter(|it| !history.contains(it)));
    assert!(lost.is_empty(), "the runs pushed these out of the history: {lost:#?}");
    let most = |half: &[Sample]| half.iter().map(|it| it.records).max().unwrap();
    let (first, second) = samples.split_at(SAMPLES / 2 + 1);
    assert!(most(second) <= most(first) + STRAY_RECORDS, "records grew from {} to {}", most(first), most(second));
    for family in FAMILIES {
        assert!(names.iter().any(|it| it.starts_with(family)), "the runs of {family} have no record");
    }
}

/// Rolls out each Deployment twice, and fails and deletes a Job. It returns the history, with the controllers stopped.
fn make_history(cluster: &Cluster, aggregator: &Aggregator) -> Vec<Value> {
    let count = |event: &str| items(aggregator, "history").iter().filter(|it| it["event"] == event).count();
    time_to_show(cluster, aggregator, "before");
    for (round, tag) in ["v1", "v2"].into_iter().enumerate() {
        for name in DEPLOYMENTS {
            cluster.apply(&deployment(name, 1, tag));
        }
        let look = || {
            start_pending_pods(cluster);
            count("ready")
        };
        eventually(look, |ready| *ready >= (round + 1) * DEPLOYMENTS.len());
    }
    cluster.command("stop controllers");
    block_on(async {
        let runners = Runners::new(ApiServer::of(cluster));
        runners.delete_soon(runners.job(json!({"name": "migrate"}), "migrate", true).await).await;
    });
    eventually(|| aggregator.records(LOCATION), |records| *records == Some(DEPLOYMENTS.len() + 1));
    assert!(count("stopped") > 0, "the Job's failure is not in the history");
    items(aggregator, "history")
}

fn start_pending_pods(cluster: &Cluster) {
    block_on(async {
        let runners = Runners::new(ApiServer::of(cluster));
        let pending = runners.send(Method::GET, &format!("{PODS}?fieldSelector=status.phase=Pending"), None).await;
        for pod in pending["items"].as_array().unwrap() {
            runners.set_running(pod).await;
        }
    });
}

fn make_runs(cluster: &Cluster, runs: usize, per_hour: u32, started: &AtomicUsize) {
    block_on(async {
        let runners = Runners::new(ApiServer::of(cluster));
        let first = tokio::time::Instant::now();
        let due = stream::iter(0..runs).then(async |number| {
            tokio::time::sleep_until(first + Duration::from_hours(1) / per_hour * number as u32).await;
            started.fetch_add(1, Ordering::Relaxed);
            number
        });
        due.for_each_concurrent(RUNS_AT_ONCE, |number| runners.run(number)).await;
    });
}

/// One sample before the runs, and one after each tenth of them has started.
fn sample(aggregator: &Aggregator, collector: &Process, runs: usize, progress: impl Fn() -> usize) -> Vec<Sample> {
    let started = Instant::now();
    let mut samples = Vec::<Sample>::new();
    println!("     runs  seconds  records  history  collector: MiB  CPU ms a run  aggregator: MiB  CPU ms a run");
    for number in 0..=SAMPLES {
        let mut records = aggregator.records(LOCATION).unwrap();
        while progress() < runs * number / SAMPLES {
            std::thread::sleep(Duration::from_secs(1));
            records = records.max(aggregator.records(LOCATION).unwrap());
        }
        let resident = [memory(collector.id(), "VmRSS"), aggregator.resident()];
        let cpu = [cpu(collector.id()), aggregator.cpu()];
        let now = Sample { runs: progress(), time: started.elapsed(), records, resident, cpu };
        let before = samples.last().unwrap_or(&now);
        let each =
            [0, 1].map(|it| (cpu[it] - before.cpu[it]).as_secs_f64() * 1e3 / (now.runs - before.runs).max(1) as f64);
        let seconds = now.time.as_secs();
        let history = items(aggregator, "history").len();
        println!(
            "  {:>7}  {seconds:>7}  {records:>7}  {history:>7}  {:>14.1}  {:>12.1}  {:>15.1}  {:>12.1}",
            now.runs, resident[0], each[0], resident[1], each[1]
        );
        samples.push(now);
    }
    samples
}

/// From making a Deployment to its record, which shows whether the collector has kept up.
fn time_to_show(cluster: &Cluster, aggregator: &Aggregator, name: &str) -> Duration {
    let started = Instant::now();
    cluster.apply(&deployment(name, 0, "v1"));
    eventually(|| items(aggregator, "deployments").iter().any(|it| it["workload"] == name), |is_shown| *is_shown);
    started.elapsed()
}

fn deployment(name: &str, replicas: u32, tag: &str) -> Value {
    let mut object = workload("Deployment", name, replicas, tag, SERVE);
    object["spec"]["template"]["spec"]["schedulerName"] = "none".into();
    object
}

fn items(aggregator: &Aggregator, route: &str) -> Vec<Value> {
    let query = [("limit", HISTORY_COUNT)];
    let page: Value = block_on(aggregator.admin().get(&format!("/v1/{route}"), &query)).unwrap();
    page["items"].as_array().unwrap().clone()
}
