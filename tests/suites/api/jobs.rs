//! Jobs that no CronJob owns, in the gate and the history.

use std::time::Duration;

use adsum_model::RunStatus::{Active, Failed, Successful};
use adsum_model::link::Report;
use adsum_tests::scripted::job;

use super::Server;

#[tokio::test]
async fn the_gate_passes_a_job_only_once_it_has_completed() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &[]).await;
    for (status, expected) in [
        (Active, "pending: waiting for run web to complete"),
        (Failed, "failed: run web failed: backoff limit reached"),
        (Successful, "passed: "),
    ] {
        oslo.report(vec![job("shop/web", &[("web", status)])]).await;
        for target in ["current=true", "version=v1", "version=v1&allowIdle=true"] {
            let gate = oslo.answering(server.gate(target)).await;
            assert!(gate.starts_with(expected), "{target}: {gate}");
        }
    }
}

#[tokio::test]
async fn the_gate_on_a_generated_name_is_decided_by_that_run_and_not_by_its_neighbours() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &[]).await;
    let runs = [("build-x7k2p", Successful), ("build-q9z4m", Active), ("build-b5n8t", Failed)];
    oslo.report(vec![job("shop/build", &runs)]).await;
    for (name, verdict) in [
        ("build-x7k2p", "passed"),
        ("build-q9z4m", "pending"),
        ("build-b5n8t", "failed"),
        ("build-zzzzz", "pending"),
        ("build", "pending"),
    ] {
        let gate = oslo.answering(server.get(&format!("/v1/gate?workload=shop/{name}&current=true"))).await;
        assert_eq!(gate["verdict"], verdict, "{name}: {gate}");
    }
}

#[tokio::test]
async fn a_jobs_outcome_outlives_it() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &[]).await;
    let running = job("shop/migrate", &[("migrate", Active)]);
    let deleted = Report::deleted(running.key.clone());
    for report in [running, job("shop/migrate", &[("migrate", Failed)]), deleted] {
        oslo.report(vec![report]).await;
    }
    assert!(server.listed("").await.is_empty());
    assert_eq!(
        server.history("workload=shop/migrate").await,
        ["oslo started v1", "oslo stopped v1 4", "oslo deleted v1"]
    );
}

#[tokio::test]
async fn a_flood_of_outcomes_takes_little_of_the_history_and_ends_in_the_truth() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &[]).await;
    for (number, status) in (0..200).zip([Failed, Successful].into_iter().cycle()) {
        oslo.report(vec![job("shop/build", &[(&format!("build-{number}"), status)])]).await;
    }
    let history = server.history("").await;
    assert_eq!((history.len(), history.last().unwrap().as_str()), (21, "oslo ready v1 4"));

    server.pass(Duration::from_mins(5));
    oslo.report(vec![job("shop/build", &[("build-200", Failed)])]).await;
    assert_eq!(server.history("").await.iter().filter(|it| it.contains("v1")).count(), 22);
}
