//! A made-up fleet of 147 workloads in 21 locations, with names that are long and much alike.

use std::time::Duration;

use adsum_aggregator::AlertRules;
use adsum_model::api::AlertKind;
use adsum_model::link::Report;
use adsum_model::{Problem, Reason};
use adsum_tests::scripted::{Scripted, altered, failing, report, stateful_set};
use serde_json::json;

use super::super::Server;
use super::releases::{OLD, kustomization, location, member, prove};

pub const LONG: [&str; 3] = [
    "aws-eu-central-1-payments-production-blue-cluster-0001",
    "aws-eu-central-1-payments-production-blue-cluster-0002",
    "aws-eu-central-1-payments-production-pink-cluster-0001",
];

pub const ALIKE: [&str; 9] = [
    "team-payments-prod/api",
    "team-payments-sandbox/api",
    "team-payments-prod/settlement-reconciliation-worker-eu",
    "team-payments-prod/settlement-reconciliation-worker-us",
    "team-payments-prod/settlement-reconciliation-backfill-worker-eu",
    "team-platform-observability-prod-europe-west/collector",
    "team-platform-observability-prod-america-west/collector",
    "team-platform-observability-test-europe-west/collector",
    "team-platform-observability-test-america-west/collector",
];

fn workloads(name: &str) -> Vec<Report> {
    let mut reports = Vec::from_iter(ALIKE.map(|it| report(it, "2026.01.02-release-candidate.1", 3)));
    reports.extend((0..135).map(|number| report(&format!("tools/app-{number:03}"), "v1", 3)));
    reports.extend([member("shop/checkout", "2.3.9", 3), member("shop/web", "12.7.0", 3)]);
    reports.extend([stateful_set("shop/postgres", "17.2", 3), kustomization("shop", OLD, |_, _| {})]);
    if name == LONG[1] {
        reports[0] = report(ALIKE[0], "2026.01.02-release-candidate.2", 3);
    }
    reports
}

/// `shop/checkout` has failed in the 15 locations of prod that can be seen, `us-9` has just died, and two locations
/// never connected.
pub async fn start() -> Server {
    let server = Server::with_alert_rules(AlertRules::raising([AlertKind::Failed])).await;
    let numbered = |region: &'static str, last| (1..=last).map(move |number| format!("{region}-{number}"));
    let prod = LONG.map(String::from).into_iter().chain(numbered("eu", 4)).chain(numbered("us", 9));
    let all = prod.map(|name| (name, "prod")).chain(numbered("test", 3).map(|name| (name, "staging")));
    let mut collectors: Vec<(Scripted, &str)> = Vec::new();
    for (name, env) in all {
        let collector = location(&server, &name, workloads(&name)).await;
        server.label(&name, json!({"env": env, "region": name[..2], "owner": "platform-engineering"})).await;
        collectors.extend((name != "us-9").then_some((collector, env)));
    }
    for env in ["prod", "staging"] {
        server.environment(env, json!(format!("env={env}"))).await;
    }
    for name in ["ap-1", "ap-2"] {
        server.enrol(name).await;
    }
    for (collector, _) in collectors.iter_mut().filter(|(_, env)| *env == "prod") {
        let crashing = failing("shop/checkout", "2.4.0-rc.12", Reason::CONTAINER_EXITED, "it exited with code 1");
        collector.report(vec![crashing]).await;
    }
    let short_of_memory = altered(ALIKE[1], "2026.01.02-release-candidate.1", 2, |it| {
        it.wanted.problem = Some(Problem::new(Reason::OUT_OF_MEMORY, "it ran out of memory", true).into());
    });
    collectors[0].0.report(vec![short_of_memory]).await;
    for _ in 0..12 {
        server.judged().await;
        server.pass(Duration::from_secs(30));
        for (collector, _) in &mut collectors {
            prove(collector, true).await;
        }
    }
    collectors.into_iter().for_each(|(collector, _)| collector.keep_connected());
    server
}
