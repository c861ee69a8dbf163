//! What judging alerts costs an aggregator whose records do not change.

use std::time::{Duration, Instant};

use adsum_model::reason::Reason;
use adsum_tests::endpoint;
use adsum_tests::process::{Process, User};
use adsum_tests::scripted::failing;
use adsum_tests::usage::cpu;
use futures::future::join_all;
use serde_json::Value;

use crate::figure;
use crate::fleet::{ADMIN, enrol, fill, workload};

const WATCHED_FOR: Duration = Duration::from_secs(20);
const FAILING_WORKLOADS: usize = 10;

async fn share_of_a_core(aggregator: &Process) -> String {
    let (started, before) = (Instant::now(), cpu(aggregator));
    tokio::time::sleep(WATCHED_FOR).await;
    format!("{:.1}% of a core", 100.0 * (cpu(aggregator) - before).as_secs_f64() / started.elapsed().as_secs_f64())
}

pub async fn run(locations: usize, workloads: usize) {
    let mut user = User::default();
    user.set("ADSUM_ALERT_ON", "failed,down");
    let (aggregator, mut collectors) = enrol(&mut user, locations).await;
    fill(&mut collectors, workloads).await;
    figure("Fleet", format!("{} records from {locations} locations", locations * workloads));
    figure("The whole aggregator, with nothing wrong", share_of_a_core(&aggregator).await);

    let broken = |number| failing(&workload(number), "2.0.0", Reason::IMAGE_NOT_FOUND, "the image does not exist");
    let reports: Vec<_> = (0..FAILING_WORKLOADS.min(workloads)).map(broken).collect();
    join_all(collectors.iter_mut().map(|collector| collector.report(reports.clone()))).await;
    figure(&format!("With {} records failed", reports.len() * locations), share_of_a_core(&aggregator).await);

    let (admin, asked) = (endpoint(&aggregator.url(), ADMIN), Instant::now());
    let list: Value = admin.get("/v1/alerts", &()).await.unwrap();
    figure("Listing the alerts then", format!("{:.1?}", asked.elapsed()));
    assert!(!list["held"].as_array().unwrap().is_empty());
}
