//! A location that cannot be seen, for each reason, and its return.

use adsum_tests::daemon::Daemon;
use adsum_tests::eventually;
use adsum_tests::lab::{Cluster, SERVE, kubeconfig, workload};
use adsum_tests::process::Process;
use serde_json::json;

use super::{Fleet, await_line, versions};
use crate::assert_mentions;
use crate::binary::AggregatorProcess;

const AGEING: [&str; 4] =
    ["web@east ready live", "web@east unknown silent", "web@east unknown stale", "web@east removed Expired"];

fn fleet_and_watch() -> (Fleet, Process) {
    let fleet = Fleet::start("--silent-after 12s --stale-after 20s --expire-after 28s", "");
    fleet.apply_to_both(&workload("Deployment", "web", 1, "v1", SERVE));
    fleet.server.await_records(&["web@east ready live", "web@west ready live"]);
    let watch = fleet.server.watch("--location east");
    (fleet, watch)
}

/// Waits for east's record to age out while west's stays, and returns east's link and message.
#[track_caller]
fn await_expiry(fleet: &Fleet, watch: &Process) -> String {
    let seen = await_line(watch, AGEING[3]);
    assert!(seen.ends_with(&AGEING.map(str::to_owned)), "{seen:?}");
    let stale = watch.records().into_iter().find(|record| record["status"]["freshness"] == "stale").unwrap();
    assert_eq!(stale["status"]["message"], "Status details are stale");
    fleet.server.await_records(&["web@west ready live"]);
    let east = &fleet.server.user.items("locations")[0];
    assert_eq!(east["workloads"]["expired"], 1);
    format!("{}: {}", east["link"].as_str().unwrap(), east["message"].as_str().unwrap())
}

#[test]
fn a_killed_collector_goes_silent_stale_and_expired_and_then_catches_up() {
    let (mut fleet, watch) = fleet_and_watch();
    fleet.collectors[0].kill();
    fleet.east.apply(&workload("Deployment", "web", 1, "v2", SERVE));
    assert_eq!(await_expiry(&fleet, &watch), "disconnected: its collector is not connected");

    let lines_before = watch.records().len();
    fleet.restart_east_collector();
    await_line(&watch, AGEING[0]);
    assert!(
        versions(&watch.records()[lines_before]).starts_with("v2 "),
        "what it knew before is never shown as live again"
    );
}

#[test]
fn a_frozen_api_server_does_the_same_under_a_connected_collector() {
    let (fleet, watch) = fleet_and_watch();
    fleet.east.command("cut");
    assert_eq!(await_expiry(&fleet, &watch), "connected: the API server does not answer");
    fleet.east.command("mend");
    await_line(&watch, AGEING[0]);
}

#[test]
fn so_does_frozen_storage_though_watches_still_end_cleanly() {
    let (fleet, watch) = fleet_and_watch();
    fleet.east.command("freeze");
    assert_mentions(&await_expiry(&fleet, &watch), &["connected: the API server"]);
    fleet.east.command("thaw");
    await_line(&watch, AGEING[0]);
}

#[test]
fn a_cluster_rebuilt_under_its_name_is_recorded_and_its_old_workloads_age_out() {
    let (mut fleet, watch) = fleet_and_watch();
    fleet.east.rebuild();
    fleet.east.apply(&workload("Deployment", "cart", 1, "v1", SERVE));
    fleet.server.await_records(&["cart@east ready live", "web@west ready live"]);
    assert!(fleet.server.user.items("locations")[0]["clusterReplacedAt"].is_string());
    assert!(!crate::gists(&watch.records()).contains(&"web@east removed Deleted".to_owned()));
    eventually(|| crate::gists(&watch.records()), |seen| seen.contains(&AGEING[3].to_owned()));
}

#[test]
fn a_leap_of_the_collectors_clock_fails_no_rollout() {
    let cluster = Cluster::without_node("east");
    let server = AggregatorProcess::start("--silent-after 8s");
    let mut web = workload("Deployment", "web", 1, "v1", SERVE);
    web["spec"]["template"]["spec"]["schedulerName"] = "none".into();
    cluster.apply(&web);
    // Its certificate would not be valid on every clock.
    let (access, credential) = cluster.access();
    let unchecked = json!({"server": access["server"], "insecure-skip-tls-verify": true});
    server.user.write("east.yaml", &kubeconfig(&[("east", unchecked, credential)]));
    server.user.write("east", &server.user.run("token create --role collector --location east"));
    let collector = Daemon::start(
        &server.user,
        "collector --location east --token-file east --kubeconfig east.yaml --context east",
        0,
    );
    server.await_records(&["web@east deploying live"]);
    let watch = server.watch("shop/web");
    // Now no answer of the API server tells it the time.
    cluster.command("cut");
    collector.set_clock(&server.user, 1);
    await_line(&watch, "web@east unknown silent");
    cluster.command("mend");
    await_line(&watch, "web@east deploying live");
    assert!(!watch.stdout().contains(r#""state":"failed""#), "{}", watch.stdout());
}
