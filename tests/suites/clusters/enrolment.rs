//! What a cluster's owner does before a collector runs: a dry run, and the doctor.

use adsum_model::link::FromCollector;
use adsum_tests::eventually;
use adsum_tests::lab::{Cluster, SERVE, kubeconfig, workload};
use adsum_tests::nginx::Nginx;
use adsum_tests::process::User;
use adsum_tests::tinyproxy::Tinyproxy;
use serde_json::{Value, json};

use crate::assert_mentions;
use crate::binary::AggregatorProcess;
use crate::binary::doctor::problems;

#[test]
fn a_dry_run_shows_what_is_then_stored_and_the_doctor_names_each_missing_right() {
    let cluster = Cluster::up("east");
    let mut server = AggregatorProcess::on(None, "");
    let mut web = workload("Deployment", "web", 2, "v1", &format!("true planted-argument; {SERVE}"));
    web["spec"]["template"]["spec"]["containers"][0]["env"] = json!([{"name": "PASSWORD", "value": "planted-value"}]);
    cluster.apply(&web);
    cluster.kubectl("-n default create deployment ledger --image localhost/app:v1 --replicas 0");
    cluster.kubectl("rollout status deployment/web");

    let dry_run = format!("collector --dry-run --kubeconfig {}", cluster.kubeconfig);
    let (code, shown, said) = User::default().try_run(&dry_run);
    assert!(code == Some(0) && said.contains("on 2 workloads") && !shown.contains("planted"), "{said}{shown}");
    assert!(!said.contains("connected"), "{said}");
    let kind = |line| serde_json::from_str::<Value>(line).unwrap().as_object().unwrap().keys().next().unwrap().clone();
    assert_eq!(Vec::from_iter(shown.lines().map(kind)), ["hello", "sync", "reports", "heartbeat"]);
    let of_shop = server.user.run(&format!("{dry_run} --location east --namespace shop"));
    assert!(of_shop.contains("web") && !of_shop.contains("ledger"), "{of_shop}");
    assert_eq!(server.user.items("locations").len(), 0);

    // The aggregator stores an observation as it was sent.
    let proxy = Tinyproxy::start();
    server.user.set("HTTPS_PROXY", &proxy.url());
    let _collector = server.collector("east", &format!("--kubeconfig {} --allow-exec", cluster.kubeconfig));
    server.await_records(&["ledger@east idle live", "web@east ready live"]);
    let is_stored = |shown: &String| {
        let Ok(Some(FromCollector::Reports(reports))) = FromCollector::decode(shown.lines().nth(2).unwrap()) else {
            return false;
        };
        reports.len() == 2 && reports.iter().all(|report| server.stored().contains(report.content()))
    };
    eventually(|| server.user.run(&dry_run), is_stored);
    assert_eq!(server.user.run("exec shop/web -- echo through"), "through\n");
    assert_mentions(&proxy.log(), &[&format!("CONNECT 127.0.0.1:{}", server.port)]);

    cluster.kubectl("create serviceaccount adsum");
    let account = json!({"token": cluster.kubectl("create token adsum").trim()});
    server.user.write("limited", &kubeconfig(&[("east", cluster.access().0, account)]));
    let doctor = |flags: &str| problems(server.user.try_run(&format!("doctor -o json --token-file east {flags}")));
    assert_eq!(doctor(&format!("--kubeconfig {} --allow-exec --allow-logs", cluster.kubeconfig)), "");
    let grant = |name: &str, verbs: &str, resources: &str| {
        cluster.kubectl(&format!("create role {name} --verb {verbs} --resource {resources}"));
        cluster.kubectl(&format!("create rolebinding {name} --role {name} --serviceaccount shop:adsum"));
    };
    grant("most", "get,list,watch", "deployments,replicasets,statefulsets,daemonsets,cronjobs,jobs");
    grant("pods", "get,list", "pods,pods/log");
    let limited = "--kubeconfig limited --namespace shop";
    eventually(
        || doctor(limited),
        |it| it.starts_with("rbac failed: it must be allowed to watch pods in shop; it does"),
    );
    assert_mentions(&server.user.fail("collector --dry-run --kubeconfig limited"), &["more would leave", "forbidden"]);
    grant("watch", "watch", "pods");
    let found =
        eventually(|| doctor(&format!("{limited} --allow-logs --allow-exec")), |it| it.starts_with("rbac warning"));
    assert_mentions(&found, &["list and watch nodes,", "events in shop", "get pods/exec in shop", "kube-system"]);
    assert!(!found.contains("pods/log") && !found.contains("argoproj"), "{found}");

    let upstream = format!("https://127.0.0.1:{}", server.port);
    let nginx = Nginx::before(&upstream, "if ($http_upgrade) { return 400; }", &server.user, &cluster);
    let found = problems(server.user.try_run(&format!("doctor -o json --endpoint {}", nginx.url)));
    assert_mentions(&found, &["websocket failed", "must pass websockets"]);
}
