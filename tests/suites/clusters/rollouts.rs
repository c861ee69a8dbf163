//! Rollouts, restarts and secrets.

use adsum_aggregator::{Clock, SystemClock};
use adsum_tests::eventually;
use adsum_tests::lab::{SERVE, probed, workload};
use serde_json::json;

use super::{Fleet, await_line, versions};
use crate::{assert_mentions, gist, gists};

#[test]
fn a_rollout_shows_two_versions_and_then_one_while_a_crash_elsewhere_fails() {
    let fleet = Fleet::start("", "");
    fleet.apply_to_both(&workload("Deployment", "web", 2, "v1", SERVE));
    fleet.east.kubectl("expose deployment web --port 80");
    fleet.server.await_records(&["web@east ready live", "web@west ready live"]);
    let [east, west] = ["east", "west"].map(|location| fleet.server.watch(&format!("shop/web --location {location}")));

    fleet.east.apply(&workload("Deployment", "web", 2, "v2", SERVE));
    fleet.west.apply(&probed(workload("Deployment", "web", 2, "v2", "exit 3"), "false"));

    let seen = eventually(|| east.records(), |seen| versions(seen.last().unwrap()) == "v2 2/2");
    assert!(
        seen.iter().any(|it| gist(it) == "web@east deploying live" && versions(it) == "v2 0/2, v1 2/2"),
        "{seen:#?}"
    );
    assert_eq!(
        await_line(&east, "web@east ready live"),
        ["web@east ready live", "web@east deploying live", "web@east ready live"]
    );
    let status = &seen.last().unwrap()["status"];
    assert_eq!(
        (&status["endpoint"], &status["expectedDeploymentVersion"]),
        (&json!("http://web.shop.svc.cluster.local:80"), &json!(2))
    );

    let restarts = "/status/versions/0/containers/app/restarts/exitCode";
    let seen = eventually(|| west.records(), |seen| seen.last().unwrap().pointer(restarts) == Some(&json!(3)));
    let failed = seen.last().unwrap();
    let status = &seen.last().unwrap()["status"];
    assert_eq!((gist(failed).as_str(), versions(failed).as_str()), ("web@west failed live", "v2 0/2, v1 2/2"));
    assert_eq!([&status["ready"], &status["deploying"], &status["serving"]], [&json!(false), &json!(false), &json!(2)]);
    assert_mentions(status["message"].as_str().unwrap(), &["container app exited with code 3", "v1 still serving"]);

    fleet.west.kubectl("rollout undo deployment/web");
    await_line(&west, "web@west ready live");
    fleet.west.kubectl("delete deployment web");
    await_line(&west, "web@west removed Deleted");
}

#[test]
fn a_restart_of_either_side_changes_no_verdict() {
    let mut fleet = Fleet::start("--silent-after 3m", "");
    fleet.east.apply(&workload("DaemonSet", "agent", 0, "v1", SERVE));
    fleet.east.apply(&workload("Deployment", "never-up", 1, "missing", SERVE));
    fleet.apply_to_both(&probed(workload("StatefulSet", "was-up", 1, "v1", SERVE), "test ! -e /tmp/sick"));
    fleet.server.await_records(&[
        "agent@east ready live",
        "never-up@east failed live",
        "was-up@east ready live",
        "was-up@west ready live",
    ]);
    // Nothing in the cluster says that this one was ever up, so only the stored memo makes it `down`.
    fleet.east.kubectl("exec was-up-0 -- touch /tmp/sick");
    let settled =
        ["agent@east ready live", "never-up@east failed live", "was-up@east down live", "was-up@west ready live"];
    fleet.server.await_records(&settled);
    let watch = fleet.server.watch("");

    let confirmed = |fleet: &Fleet| fleet.server.user.items("locations")[0]["confirmedAt"].as_str().unwrap().to_owned();
    let await_new_proof = |fleet: &Fleet| {
        let before = SystemClock::default().now().to_string();
        eventually(|| confirmed(fleet), |now| *now > before);
    };
    fleet.collectors[0].kill();
    eventually(|| fleet.server.user.items("locations")[0]["link"].clone(), |link| link == "disconnected");
    let of_east = |fleet: &Fleet| fleet.server.user.items("get-deployments --location east");
    let before = of_east(&fleet);
    fleet.server.crash_and_restart();
    assert_eq!(of_east(&fleet), before, "the records are back with their true ages, before any collector is");

    fleet.restart_east_collector();
    await_new_proof(&fleet);
    fleet.east.command("restart");
    await_new_proof(&fleet);
    assert_eq!(gists(&fleet.server.user.items("get-deployments")), settled);
    watch.await_output("Reconnected.");
    assert!(gists(&watch.records()).iter().all(|line| settled.contains(&line.as_str())), "{}", watch.stdout());
}

#[test]
fn planted_secrets_reach_no_record_stored_file_or_log() {
    let fleet = Fleet::start("", "--log-level debug");
    let leak = "echo $PASSWORD $0 | tee /dev/termination-log; exit 9";
    let mut unstartable = workload("Deployment", "unstartable", 1, "v1", "");
    unstartable["spec"]["template"]["spec"]["containers"][0]["command"] = json!(["/planted-command"]);
    for mut object in [
        probed(workload("Deployment", "crashing", 1, "v1", leak), "echo $PASSWORD planted-probe; false"),
        workload("StatefulSet", "db", 1, "v1", SERVE),
        workload("DaemonSet", "agent", 0, "v1", SERVE),
        unstartable,
    ] {
        let template = &mut object["spec"]["template"];
        template["metadata"]["annotations"] = json!({"note": "planted-annotation"});
        template["spec"]["containers"][0]["env"] = json!([{"name": "PASSWORD", "value": "planted-value"}]);
        template["spec"]["containers"][0]["args"] = json!(["--password=planted-argument"]);
        fleet.apply_to_both(&object);
    }
    let states =
        || Vec::from_iter(fleet.server.user.items("get-deployments").iter().map(|it| it["status"]["state"].clone()));
    eventually(states, |states| {
        states == &["ready", "ready", "failed", "failed", "ready", "ready", "failed", "failed"]
    });
    assert_mentions(&fleet.east.kubectl("get pods -o json"), &["planted-value --password=planted-argument"]);

    let logs = [&fleet.collectors[0], &fleet.collectors[1], &fleet.server.process]
        .map(|it| it.stdout() + &it.stderr())
        .concat();
    let records = fleet.server.user.run("get-deployments -o json");
    let stored = fleet.server.stored();
    for (text, known) in [(records, "exited with code 9"), (stored, "exited with code 9"), (logs, "connected")] {
        assert!(text.contains(known) && !text.contains("planted"), "{known}");
    }
}
