//! Releases of `tests/chart`, delivered by Helm itself.

use std::process::Command;

use adsum_tests::eventually;
use adsum_tests::lab::Cluster;
use adsum_tests::lagging_proxy::LaggingProxy;
use adsum_tests::process::{Process, User};
use serde_json::Value;

use super::Fleet;
use crate::assert_mentions;
use crate::binary::AggregatorProcess;

const GATE: &str = "wait --release shop/shop --hold 2s";

fn helm(cluster: &Cluster, arguments: &str) -> Command {
    cluster.helm_command(&format!("{arguments} --namespace shop"))
}

/// The chart at this version, and a file with these values.
fn package(user: &User, cluster: &Cluster, version: &str, values: &str) -> String {
    let home = user.home().display();
    let chart = concat!(env!("CARGO_MANIFEST_DIR"), "/chart");
    assert_eq!(
        Process::start(helm(cluster, &format!("package {chart} --version {version} --destination {home}"))).wait(),
        Some(0)
    );
    user.write("values.yaml", values);
    format!("shop {home}/shop-{version}.tgz --values {home}/values.yaml")
}

/// Helm's exit code in each cluster.
fn upgrade(user: &User, clusters: &[&Cluster], version: &str, values: &str) -> Vec<i32> {
    let chart = package(user, clusters[0], version, values);
    let started =
        Vec::from_iter(clusters.iter().map(|it| Process::start(helm(it, &format!("upgrade --install {chart}")))));
    started.into_iter().map(|mut helm| helm.wait().unwrap()).collect()
}

/// Each row of a gate that has ended with this exit code, such as `east shop/web passed v1`.
#[track_caller]
fn rows(wait: Process, code: i32) -> Vec<String> {
    let (ended, json, said) = wait.outcome();
    assert_eq!(ended, Some(code), "{said}{json}");
    let gate: Value = serde_json::from_str(&json).unwrap();
    let of_location = |it: &Value| {
        let row = |member: &Value| {
            format!("{} {} {} {}", it["name"], member["workload"], member["outcome"], member["version"])
        };
        // A hook that succeeded is listed for some seconds after Helm has deleted it.
        let members = it["members"].as_array().unwrap().iter().filter(|member| member["code"] != "Completed");
        Vec::from_iter(members.map(|member| row(member).replace('"', "").trim().to_owned()))
    };
    gate["locations"].as_array().unwrap().iter().flat_map(of_location).collect()
}

fn gate(user: &User, flags: &str) -> Process {
    user.start(&format!("{GATE} {flags} -o json"))
}

/// Such as `east 1.0.0 serving`.
fn stages(user: &User) -> Vec<String> {
    let releases = user.items("releases");
    let locations = releases.iter().flat_map(|release| release["locations"].as_array().unwrap());
    locations.map(|it| format!("{} {} {}", it["location"], it["revision"], it["stage"]).replace('"', "")).collect()
}

#[test]
fn a_release_is_followed_through_a_failed_hook_a_crash_a_rollback_and_a_change_of_members() {
    let fleet = Fleet::start("", "");
    let user = &fleet.server.user;
    let both = [&fleet.east, &fleet.west];

    // A first release must reach both.
    assert_eq!(upgrade(user, &both[..1], "1.0.0", "{}"), [0]);
    let first = gate(user, "--chart-version 1.0.0");
    first.await_output("missing in west");
    assert_eq!(upgrade(user, &both[1..], "1.0.0", "{}"), [0]);
    let east = [
        "shop/cronjob:report installed v1",
        "shop/statefulset:redis passed 7.2",
        "shop/web passed v1",
        "shop/worker passed v1",
    ];
    assert_eq!(rows(first, 0)[..4], east.map(|row| format!("east {row}")));
    assert_eq!(stages(user), ["east 1.0.0 serving", "west 1.0.0 serving"]);

    // The migration fails in the west, and Helm applies nothing there.
    let waiting = gate(user, "--chart-version 1.1.0");
    waiting.await_output("waiting for chart version 1.1.0");
    assert_eq!(upgrade(user, &both[1..], "1.1.0", "{tag: v2, migration: exit 1}"), [1]);
    waiting.await_output("hook failed: job migrate-2 exited with code 1");
    assert!(rows(waiting, 1).contains(&"west shop/job:migrate-2 failed v2".to_owned()));
    assert!(rows(gate(user, "--current --location west"), 1).contains(&"west shop/job:migrate-2 failed v2".to_owned()));
    assert_eq!(stages(user), ["west 1.0.0 hookFailed", "east 1.0.0 serving"]);
    assert_mentions(&user.run("why shop/web"), &["held up in west (hook failed): job migrate-2 exited with code 1"]);
    assert_mentions(
        &user.try_run("wait shop/web --version v2 --location west --timeout 0s").2,
        &["job migrate-2 exited"],
    );

    // That Job stays, and is no fault of the next attempt's. Redis is left as it is.
    assert_eq!(upgrade(user, &both, "1.1.0", "{tag: v2}"), [0, 0]);
    let gates = ["--chart-version 1.1.0", "--version v2", "--current"].map(|target| gate(user, target));
    let others = ["shop/web shop/worker", "--system store"]
        .map(|it| user.start(&format!("wait {it} --version v2 --hold 2s -o json")));
    for wait in gates.into_iter().chain(others) {
        assert!(rows(wait, 0).contains(&"west shop/worker passed v2".to_owned()));
    }
    assert_eq!(
        user.items("get-deployments --release shop/shop --location west --namespace shop")[0]["workload"],
        "migrate-2"
    );

    // A worker that crashes, and the way back.
    assert_eq!(upgrade(user, &both, "1.2.0", "{tag: v3, worker: exit 3}"), [0, 0]);
    let crashing = gate(user, "--chart-version 1.2.0 --patience 0s");
    assert_mentions(&crashing.await_output("release shop/shop failed"), &["shop/worker", "exited with code 3"]);
    assert!(rows(crashing, 1).iter().any(|row| row.ends_with("shop/worker failed v3")));
    for cluster in both {
        assert_eq!(Process::start(helm(cluster, "rollback shop")).wait(), Some(0));
    }
    assert!(rows(gate(user, "--chart-version 1.1.0"), 0).contains(&"east shop/worker passed v2".to_owned()));

    // A workload is added, at first in the east alone, and then removed.
    assert_eq!(upgrade(user, &both[..1], "1.3.0", "{tag: v2, mailer: true}"), [0]);
    assert_eq!(upgrade(user, &both[1..], "1.3.0", "{tag: v2}"), [0]);
    let lacking = gate(user, "--chart-version 1.3.0");
    lacking.await_output("missing in west: shop/mailer: it is not here, and east has it");
    assert_eq!(upgrade(user, &both[1..], "1.3.0", "{tag: v2, mailer: true}"), [0]);
    assert!(rows(lacking, 0).contains(&"west shop/mailer passed v2".to_owned()));
    let dropping = gate(user, "--chart-version 1.4.0");
    dropping.await_output("waiting for chart version 1.4.0");
    assert_eq!(upgrade(user, &both, "1.4.0", "{tag: v2}"), [0, 0]);
    assert_eq!(rows(dropping, 0).len(), 8);
    assert!(
        user.items("history --release shop/shop")
            .iter()
            .any(|it| it["workload"] == "mailer" && it["event"] == "deleted")
    );

    // Helm rolls back by itself when a hook fails after the upgrade.
    let chart = package(user, &fleet.east, "1.5.0", "{tag: v3, hook: post-upgrade, migration: exit 1}");
    assert_eq!(Process::start(helm(&fleet.east, &format!("upgrade --rollback-on-failure {chart}"))).wait(), Some(1));
    user.write("manifest.yaml", &Process::start(helm(&fleet.east, &format!("template {chart}"))).outcome().1);
    for target in ["--release shop/shop --chart-version 1.5.0", "-f manifest.yaml"] {
        let (code, _, said) = user.try_run(&format!("wait {target} --location east --patience 0s"));
        assert_eq!(code, Some(1), "{said}");
        assert_mentions(&said, &["hook failed: job migrate-", "exited with code 1"]);
    }
    rows(gate(user, "--chart-version 1.4.0"), 0);
    assert!(!fleet.server.stored().contains("planted-hunter2"));
}

#[test]
fn a_change_of_configuration_alone_never_passes_on_the_old_pods_though_the_watch_lags() {
    let cluster = Cluster::up("east");
    let server = AggregatorProcess::start("");
    let user = &server.user;
    let lag = LaggingProxy::before(&cluster);
    user.write("lagging", &lag.kubeconfig());
    let _collector = server.collector("east", "--kubeconfig lagging");
    assert_eq!(upgrade(user, &[&cluster], "1.0.0", "{}"), [0]);
    rows(gate(user, "--current"), 0);
    let ready_pods = || {
        cluster.kubectl(
            "get pods -l app=web -o jsonpath={.items[?(@.status.containerStatuses[0].ready==true)].metadata.name}",
        )
    };

    // The manifest's annotation tells the new pods from the old.
    let old = ready_pods();
    let (_, manifest, _) =
        Process::start(helm(&cluster, &format!("template {}", package(user, &cluster, "1.0.0", "{greeting: hej}"))))
            .outcome();
    user.write("manifest.yaml", &manifest);
    let from_file = user.shell("adsum wait -f - --hold 0s --until done -o json <manifest.yaml");
    from_file.await_output("shop/web: waiting for annotation checksum/config");
    assert_mentions(&from_file.stderr(), &["not environment values", "not waited for: ConfigMap (1)"]);
    assert_eq!(upgrade(user, &[&cluster], "1.0.0", "{greeting: hej}"), [0]);
    assert_eq!(rows(from_file, 0).len(), 4);
    assert!(!ready_pods().contains(&old));

    // Neither the change nor the new workload has reached the collector, and every record is ready.
    let old = ready_pods();
    lag.hold("");
    assert_eq!(upgrade(user, &[&cluster], "1.0.0", "{greeting: hola, mailer: true}"), [0]);
    for target in ["--current", "--chart-version 1.0.0"] {
        let (code, _, said) = user.try_run(&format!("wait --release shop/shop {target} --hold 0s --timeout 0s"));
        assert_eq!(code, Some(4), "{said}");
        assert_mentions(&said, &["lags behind the API server"]);
    }
    let current = gate(user, "--current --until done");
    current.await_output("lags behind");
    lag.release();
    assert!(rows(current, 0).contains(&"east shop/mailer passed v1".to_owned()));
    assert!(!ready_pods().contains(&old));

    // A deletion leaves nothing behind for the watch to be compared with.
    lag.hold("deployments");
    cluster.kubectl("delete deployment mailer");
    assert_eq!(user.try_run("wait --release shop/shop --current --hold 0s --timeout 0s").0, Some(4));
    lag.release();
    eventually(|| user.try_run("wait --release shop/shop --current --hold 0s --timeout 0s").0, |code| *code == Some(0));
}
