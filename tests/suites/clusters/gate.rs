//! `adsum wait` after real applies.

use std::time::Duration;

use adsum_tests::eventually;
use adsum_tests::lab::{Cluster, SERVE, probed, workload};
use adsum_tests::lag::Lag;
use serde_json::{Value, json};

use super::Site;
use crate::assert_mentions;
use crate::binary::Hub;

const ROUNDS: u64 = 50;

/// Only a label tells one round's version from the last, so nothing but `--current` can.
fn release(round: u64) -> Value {
    let mut object = workload("Deployment", "web", 1, "v1", SERVE);
    object["spec"]["template"]["metadata"]["labels"]["app.kubernetes.io/version"] = format!("r{round}").into();
    object
}

#[test]
fn current_never_passes_on_the_previous_version_though_the_watch_lags() {
    let (cluster, hub) = (Cluster::up("east"), Hub::start(""));
    let lag = Lag::before(&cluster);
    hub.user.write("lagging", &lag.kubeconfig());
    let _collector = hub.collector("east", "--kubeconfig lagging");
    cluster.apply(&release(0));
    hub.user.run("wait shop/web --current --hold 0s");

    for round in 1..=ROUNDS {
        lag.hold(if round % 2 == 0 { "deployments" } else { "" });
        cluster.apply(&release(round));
        let (reads, mut wait) = (lag.reads_by_name(), hub.user.start("wait shop/web --current --hold 0s -o json"));
        let held = &hub.user.items("get-deployments shop/web")[0]["status"];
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
    let (code, _, said) = hub.user.try_run("wait shop/web --current --timeout 0s");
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
    let mut site = Site::start("", "");
    for (kind, name) in [("Deployment", "web"), ("StatefulSet", "db"), ("DaemonSet", "agent")] {
        site.cluster.apply(&committed(kind, name, "aaa", SERVE));
        site.hub.user.run(&format!("wait {name} -n shop --current --hold 0s --until done"));
    }

    let mut early = site.hub.user.start("wait shop/web --annotation example.com/build=bbb --hold 1s --until done");
    early.said("waiting for annotation example.com/build");
    site.hub.process.kill();
    early.said("will keep trying");
    site.cluster.apply(&committed("Deployment", "web", "bbb", SERVE));
    site.hub.crash_and_restart();
    assert_eq!(early.wait(), Some(0), "{}", early.stderr());

    // It is ready until its container exits.
    site.cluster.apply(&committed("Deployment", "web", "ccc", "sleep 6; exit 3"));
    let (code, _, said) = site.hub.user.try_run("wait shop/web --current --patience 0s");
    assert_eq!(code, Some(1), "{said}");
    assert_mentions(&said, &["shop/web failed", "container app exited with code 3"]);
    assert_mentions(
        &site.hub.user.run("why shop/web"),
        &["container exited", "Last worked: v1#2 (commit bbb: Merge bbb)"],
    );

    // Replicas that have long been up need no second proof, though nothing has watched them since.
    site.hub.user.run("wait shop/db --current");
    site.restart_both();
    site.await_verdict("db", "ready Ready", "");
    eventually(
        || site.hub.user.try_run("wait shop/db --current --timeout 0s").0,
        |code| {
            assert_ne!(*code, Some(3));
            *code == Some(0)
        },
    );

    let mut overtaken = site.hub.user.start("wait shop/db --current --hold 5m --patience 0s");
    overtaken.said("that it must hold");
    site.cluster.apply(&committed("StatefulSet", "db", "ddd", SERVE));
    assert_eq!(overtaken.wait(), Some(1));
    assert_mentions(&overtaken.stderr(), &["has been replaced"]);

    let crashes_once = format!("mkdir /dev/shm/once && exit 1; touch /tmp/up; {SERVE}");
    site.cluster.apply(&probed(committed("DaemonSet", "agent", "eee", &crashes_once), "test -e /tmp/up"));
    site.hub.user.run("wait shop/agent --current --hold 3s");
    assert_eq!(site.status("agent")["versions"][0]["containers"]["app"]["restarts"]["count"], 1);

    site.cluster.kubectl("rollout undo deployment/web");
    site.hub.user.run("wait shop/web --annotation adsum/commit=bbb --hold 0s");
    let history = site.hub.user.items("history shop/web");
    let starts = history.iter().rev().filter(|it| it["event"] == "started" || it["event"] == "rolledBack");
    let starts =
        Vec::from_iter(starts.map(|it| format!("{} {}", it["event"], it["release"]["commit"]).replace('"', "")));
    assert!(starts.ends_with(&["started bbb", "started ccc", "rolledBack bbb"].map(String::from)), "{starts:?}");
}
