//! The aggregator: memory per record, CPU per update, reads, and a restart.

use std::time::{Duration, Instant};

use adsum_tests::endpoint;
use adsum_tests::postgres::Database;
use adsum_tests::process::{Process, User};
use adsum_tests::scripted::{Scripted, report};
use futures::future::join_all;
use serde_json::{Value, json};

use crate::figure;
use adsum_tests::usage::{cpu, memory};

pub const ADMIN: &str = "the-benchmarks-admin-token";
/// With this, no link is dropped and no record goes silent for lack of the heartbeats that are not being measured.
const COMMAND: &str = "aggregator --listen 127.0.0.1:0 --data-dir data --silent-after 40m --log-level warn";
const UPDATES: usize = 200_000;
/// As many reports of this size as a real collector puts in a message.
const FULL_MESSAGE: usize = 32;

pub fn workload(number: usize) -> String {
    format!("team-{}/service-{number}", number % 20)
}

/// An aggregator, with a collector connected for each location.
pub async fn enrol(user: &mut User, locations: usize) -> (Process, Vec<Scripted>) {
    user.set("ADSUM_TOKEN", ADMIN);
    let aggregator = user.start(COMMAND);
    let url = aggregator.url();
    let admin = endpoint(&url, ADMIN);
    let mut collectors = Vec::new();
    for number in 0..locations {
        let name = format!("location-{number}");
        let token: Value = admin
            .post(
                "/v1/tokens",
                &json!({"role": "collector", "locations": [name], "labels": {"ring": (number % 10).to_string()}}),
            )
            .await
            .unwrap();
        collectors.push(Scripted::connect(&endpoint(&url, token["secret"].as_str().unwrap()), &name, "bench").await);
    }
    (aggregator, collectors)
}

pub async fn fill(collectors: &mut [Scripted], workloads: usize) {
    let first_report: Vec<_> = (0..workloads).map(|number| report(&workload(number), "1.0.0", 3)).collect();
    join_all(collectors.iter_mut().map(async |collector| {
        collector.sync("cluster").await;
        for message in first_report.chunks(FULL_MESSAGE) {
            collector.report(message.to_vec()).await;
        }
        collector.prove().await;
    }))
    .await;
}

pub async fn run(locations: usize, workloads: usize, on_postgres: bool) {
    let (mut user, database) = (User::default(), on_postgres.then(Database::default));
    database.iter().for_each(|it| user.set("ADSUM_DATABASE_URL", &it.url()));
    let (mut aggregator, mut collectors) = enrol(&mut user, locations).await;
    let (admin, records) = (endpoint(&aggregator.url(), ADMIN), locations * workloads);
    figure("Fleet", format!("{records} records from {locations} locations"));
    let empty = memory(&aggregator, "VmRSS");

    let started = Instant::now();
    fill(&mut collectors, workloads).await;
    figure("First report of all locations at once", format!("{:.1?}", started.elapsed()));
    let loaded = memory(&aggregator, "VmRSS");
    figure(
        "Resident memory",
        format!(
            "{loaded:.0} MiB, {:.0} bytes a record over the idle links' {empty:.0} MiB",
            (loaded - empty) * 1_048_576.0 / records as f64
        ),
    );

    for per_message in [1, 20] {
        churn(&aggregator, &mut collectors, workloads, per_message).await;
    }
    figure("Peak resident memory", format!("{:.0} MiB", memory(&aggregator, "VmHWM")));
    figure("The store on disk", format!("{} MiB", stored_bytes(&user, database.as_ref()) >> 20));

    let mut reads = Vec::new();
    for number in 0..51 {
        let asked = Instant::now();
        let places: Vec<String> = (0..locations.min(100)).map(|number| format!("location-{number}")).collect();
        let query = [("workload", workload(number % workloads)), ("location", places.join(","))];
        let list: Value = admin.get("/v1/deployments", &query).await.unwrap();
        reads.push(asked.elapsed());
        assert_eq!(list["items"].as_array().unwrap().len(), places.len());
    }
    reads.sort();
    figure("One workload over 100 locations, median", format!("{:.1?}", reads[reads.len() / 2]));

    crate::questions::run(&admin, &mut collectors, workloads).await;

    aggregator.kill();
    let started = Instant::now();
    let restarted = user.start(COMMAND);
    let roster: Value = endpoint(&restarted.url(), ADMIN).get("/v1/locations", &()).await.unwrap();
    figure(
        "Serving again after kill -9",
        format!("{:.1?}, in {:.0} MiB", started.elapsed(), memory(&restarted, "VmRSS")),
    );
    let back: u64 =
        roster["items"].as_array().unwrap().iter().map(|it| it["workloads"]["total"].as_u64().unwrap()).sum();
    assert_eq!(back, records as u64);
}

/// PostgreSQL's write-ahead log is left out, since its settings fix its size.
fn stored_bytes(user: &User, database: Option<&Database>) -> u64 {
    match database {
        Some(database) => database.sql("SELECT pg_database_size(current_database())").parse().unwrap(),
        None => user.home().join("data").read_dir().unwrap().map(|it| it.unwrap().metadata().unwrap().len()).sum(),
    }
}

/// Every location sends updates as fast as they are acknowledged, each to a different workload than its neighbour's.
async fn churn(aggregator: &Process, collectors: &mut [Scripted], workloads: usize, per_message: usize) {
    let per_message = per_message.min(workloads);
    let messages = (UPDATES / collectors.len() / per_message).max(1);
    let (started, cpu_before) = (Instant::now(), cpu(aggregator));
    join_all(collectors.iter_mut().enumerate().map(async |(location, collector)| {
        for message in 0..messages {
            // A prime stride scatters the updates over the store's pages, and a new tag makes each a real change.
            let target = |item| workload((location + (message * per_message + item) * 7_919) % workloads);
            let tag = format!("2.{per_message}.{message}");
            collector.report((0..per_message).map(|item| report(&target(item), &tag, 2)).collect()).await;
        }
    }))
    .await;
    let updates = (collectors.len() * messages * per_message) as u32;
    let (each, elapsed): (Duration, _) = ((cpu(aggregator) - cpu_before) / updates, started.elapsed());
    let rate = f64::from(updates) / elapsed.as_secs_f64();
    figure(&format!("CPU an update, {per_message} to a message"), format!("{each:.1?}, at {rate:.0} a second"));
}
