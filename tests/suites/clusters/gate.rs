//! `adsum wait` after real applies.

use std::time::Duration;

use adsum_tests::eventually;
use adsum_tests::lab::{Cluster, SERVE, probed, workload};
use adsum_tests::lagging_proxy::LaggingProxy;
use serde_json::{Value, json};

use super::SingleCluster;
use crate::assert_mentions;
use crate::binary::AggregatorProcess;

const ROUNDS: u64 = 50;

/// Only a label tells one round's version from the last, so nothing but `--current` can.
fn release(round: u64) -> Value {
    let mut object = workload("Deployment", "web", 1, "v1", SERVE);
    object["spec"]["template"]["metadata"]["labels"]["app.kubernetes.io/version"] = format!("r{round}").into();
    object
}

#[test]
fn current_never_passes_on_the_previous_version_though_the_watch_lags() {
    let cluster = Cluster::up("east");
    let server = AggregatorProcess::start("");
    let lag = LaggingProxy::before(&cluster);
    server.user.write("lagging", &lag.kubeconfig());
    let _collector = server.collector("east", "--kubeconfig lagging");
    cluster.apply(&release(0));
    server.user.run("wait shop/web --current --hold 0s");

    for round in 1..=ROUNDS {
        lag.hold(if round % 2 == 0 { "deployments" } else { "" });
        cluster.apply(&release(round));
        let reads = lag.reads_by_name();
        let mut wait = server.user.start("wait shop/web --current --hold 0s -o json");
        let held = &server.user.items("get-deployments shop/web")[0]["status"];
        assert_eq!(held["versions"][0]["label"], format!("r{}", round - 1), "the watch must really lag");
        assert!(round % 2 == 0 || held["state"] == "ready", "{held}");

        // The lag goes on for a while after the gate has asked, and in some rounds until it has given up on an answer.
        eventually(|| lag.reads_by_name() > reads || !wait.stdout().is_empty(), |asked| *asked);
        std::thread::sleep(Duration::from_millis(round * 37 % 400));
        if round % 10 == 1 {
            eventually(
                || wait.stderr() + &wait.stdout(),
                |said| said.contains("lags behind") || said.contains("verdict"),
            );
        }
        assert_eq!(wait.stdout(), "", "round {round} ended before its version could be seen");
        lag.release();

        assert_eq!(wait.wait(), Some(0), "round {round}: {}", wait.stderr());
        let gate: Value = serde_json::from_str(&wait.stdout()).unwrap();
        assert_eq!(gate["locations"][0]["version"], format!("r{round}"));
        let ready = "jsonpath={.items[*].status.containerStatuses[*].ready}";
        assert_eq!(cluster.kubectl(&format!("get pods -l app.kubernetes.io/version=r{round} -o {ready}")), "true");
    }

    lag.hold("");
    cluster.apply(&release(ROUNDS + 1));
    let (code, _, said) = server.user.try_run("wait shop/web --current --timeout 0s");
    assert_eq!(code, Some(4), "{said}");
    assert_mentions(&said, &["cannot tell", "lags behind the API server"]);
}

fn committed(kind: &str, name: &str, commit: &str, script: &str) -> Value {
    let mut object = workload(kind, name, 1, "v1", script);
    object["metadata"]["annotations"] = json!({"kubernetes.io/change-cause": format!("Merge {commit}")});
    object["spec"]["template"]["metadata"]["annotations"] =
        json!({"adsum/commit": commit, "example.com/build": commit});
    object
}

#[test]
fn a_gate_waits_for_a_later_apply_outlives_a_restart_and_fails_with_the_cause() {
    let mut lab = SingleCluster::start("", "");
    for (kind, name) in [("Deployment", "web"), ("StatefulSet", "db"), ("DaemonSet", "agent")] {
        lab.cluster.apply(&committed(kind, name, "aaa", SERVE));
        lab.server.user.run(&format!("wait {name} -n shop --current --hold 0s --until done"));
    }

    let mut early = lab.server.user.start("wait shop/web --annotation example.com/build=bbb --hold 1s --until done");
    early.await_output("waiting for annotation example.com/build");
    lab.server.process.kill();
    early.await_output("will keep trying");
    lab.cluster.apply(&committed("Deployment", "web", "bbb", SERVE));
    lab.server.crash_and_restart();
    assert_eq!(early.wait(), Some(0), "{}", early.stderr());

    // It is ready until its container exits.
    lab.cluster.apply(&committed("Deployment", "web", "ccc", "sleep 6; exit 3"));
    let (code, _, said) = lab.server.user.try_run("wait shop/web --current --patience 0s");
    assert_eq!(code, Some(1), "{said}");
    assert_mentions(&said, &["shop/web failed", "container app exited with code 3"]);
    assert_mentions(
        &lab.server.user.run("why shop/web"),
        &["container exited", "Last worked: v1#2 (commit bbb: Merge bbb)"],
    );

    // Replicas that have long been up need no second proof, though nothing has watched them since.
    lab.server.user.run("wait shop/db --current");
    lab.restart_both();
    lab.await_verdict("db", "ready Ready", "");
    eventually(
        || lab.server.user.try_run("wait shop/db --current --timeout 0s").0,
        |code| {
            assert_ne!(*code, Some(3));
            *code == Some(0)
        },
    );

    let mut overtaken = lab.server.user.start("wait shop/db --current --hold 5m --patience 0s");
    overtaken.await_output("that it must hold");
    lab.cluster.apply(&committed("StatefulSet", "db", "ddd", SERVE));
    assert_eq!(overtaken.wait(), Some(1));
    assert_mentions(&overtaken.stderr(), &["has been replaced"]);

    let crashes_once = format!("mkdir /dev/shm/once && exit 1; touch /tmp/up; {SERVE}");
    lab.cluster.apply(&probed(committed("DaemonSet", "agent", "eee", &crashes_once), "test -e /tmp/up"));
    lab.server.user.run("wait shop/agent --current --hold 3s");
    assert_eq!(lab.status("agent")["versions"][0]["containers"]["app"]["restarts"]["count"], 1);

    lab.cluster.kubectl("rollout undo deployment/web");
    lab.server.user.run("wait shop/web --annotation adsum/commit=bbb --hold 0s");
    let history = lab.server.user.items("history shop/web");
    let starts = history.iter().rev().filter(|it| it["event"] == "started" || it["event"] == "rolledBack");
    let starts =
        Vec::from_iter(starts.map(|it| format!("{} {}", it["event"], it["release"]["commit"]).replace('"', "")));
    assert!(starts.ends_with(&["started bbb", "started ccc", "rolledBack bbb"].map(String::from)), "{starts:?}");
}
