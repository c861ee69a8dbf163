//! Alerts for what happens to a real cluster.

use adsum_tests::eventually;
use adsum_tests::lab::{SERVE, probed, workload};
use adsum_tests::receiver::Receiver;

use super::SingleCluster;
use crate::{assert_mentions, fetch, sample};

#[test]
fn a_bad_rollout_and_a_frozen_api_server_each_fire_once_and_resolve_once_across_a_crash() {
    let receiver = Receiver::start();
    // The collector must have given up on its request before the alert can name the cause.
    let delays = "--alert-delay 5s --alert-delay blind=15s";
    let alerts = format!("--alert-on failed,down {delays} --alert-webhook {}", receiver.url);
    let mut lab = SingleCluster::start(&format!("--silent-after 12s {alerts}"), "--metrics-listen 127.0.0.1:0");
    let mut expected = Vec::new();
    let mut await_next = |gist: &'static str| {
        expected.push(gist);
        assert_eq!(eventually(|| receiver.gists(), |seen| seen.len() >= expected.len()), expected);
        receiver.taken()[expected.len() - 1]["message"].as_str().unwrap().to_owned()
    };
    lab.serve_web(1);
    let url = lab.collector.await_output("Serving metrics on ");
    let own = |metrics: &str, name: &str| sample(metrics, &format!(r#"adsum_collector_{name}{{location="east"}}"#));
    let metrics = eventually(|| fetch(&url).unwrap(), |it| own(it, "unacknowledged") == Some(0.0));
    for name in ["proof_age_seconds", "reports_total", "ack_duration_seconds_count"] {
        assert!(own(&metrics, name) > Some(0.0), "{name}: {metrics}");
    }

    lab.cluster.apply(&probed(workload("Deployment", "web", 1, "v2", "exit 3"), "false"));
    assert_mentions(&await_next("firing failed east"), &["shop/web has failed in east", "exited with code 3"]);
    lab.cluster.command("cut");
    assert_eq!(await_next("firing blind east"), "east is blind: the API server does not answer");

    eventually(
        || sample(&lab.server.metrics(), r#"adsum_receiver_queue{receiver="webhook-1"}"#),
        |it| *it == Some(0.0),
    );
    lab.server.crash_and_restart();
    lab.cluster.command("mend");
    assert_mentions(&await_next("resolved blind east"), &["east is back after"]);
    lab.cluster.apply(&workload("Deployment", "web", 1, "v3", SERVE));
    assert_mentions(&await_next("resolved failed east"), &["shop/web has recovered in east"]);
}
