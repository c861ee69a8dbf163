//! From the evidence of a failure to its cause on a user's screen, for real failures of real pods.
//!
//! `kubectl get --watch` stands for the moment at which the API server has the evidence.

use adsum_tests::lab::{Cluster, SERVE, workload};
use adsum_tests::process::User;
use serde_json::{Value, json};

use crate::figures::print;
use crate::timed::Timed;

/// What is measured, the workload's kind, what breaks its pods, the evidence, and the reason that must be shown.
fn failures() -> [(&'static str, &'static str, Value, &'static str, &'static str); 4] {
    let container = |patch: (&str, Value)| {
        let mut container = json!({"name": "app", "image": "localhost/app:v1"});
        container[patch.0] = patch.1;
        json!({"containers": [container]})
    };
    let volume = json!({"name": "key", "secret": {"secretName": "absent"}});
    let mut mounting = container(("volumeMounts", json!([{"name": "key", "mountPath": "/key"}])));
    mounting["volumes"] = json!([volume]);
    let mut accountless = container(("args", json!([])));
    accountless["serviceAccountName"] = "absent".into();
    [
        (
            "A container exits",
            "Deployment",
            container(("command", json!(["false"]))),
            r#""exitCode":1"#,
            "ContainerExited",
        ),
        (
            "An image cannot be pulled",
            "Deployment",
            container(("image", "localhost/absent".into())),
            "ErrImagePull",
            "ImagePullFailed",
        ),
        ("A volume's Secret is missing", "Deployment", mounting, "FailedMount", "ConfigError"),
        ("A StatefulSet's pod is refused", "StatefulSet", accountless, "FailedCreate", "PodsRefused"),
    ]
}

pub fn run(rounds: usize) {
    let cluster = Cluster::up("bench");
    let user = User::default();
    let up = user.start(&format!("up --listen 127.0.0.1:0 --no-endpoint-checks --kubeconfig {}", cluster.kubeconfig));
    up.await_output("In another terminal");
    let shown = Timed::start(user.command("get-deployments --watch -o json"));
    let raw = |resource| Timed::start(cluster.kubectl_command(&format!("get --raw /api/v1/{resource}?watch=true")));
    let pods = raw("pods");
    let events = raw("events");
    for (number, (what, kind, spec, evidence, reason)) in failures().into_iter().enumerate() {
        let lag = |round| {
            let name = format!("case-{number}-{round}-x");
            let mut object = workload(kind, &name, 1, "v1", SERVE);
            object["spec"]["template"]["spec"] = spec.clone();
            cluster.apply(&object);
            let seen = if evidence.starts_with("Failed") { &events } else { &pods }.first(&[&name, evidence]);
            let told = shown.first(&[&name, &format!(r#""reason":"{reason}""#)]);
            cluster.kubectl(&format!("delete {kind} {name}"));
            told.saturating_duration_since(seen)
        };
        let mut lags: Vec<_> = (0..rounds).map(lag).collect();
        lags.sort();
        print(what, format!("median {:.1?}, worst {:.1?}", lags[rounds / 2], lags[rounds - 1]));
    }
}
