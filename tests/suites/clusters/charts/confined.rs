//! The collector's chart where it is given little: some namespaces, a Secret that exists, and a proxy as the only way out.

use adsum_tests::eventually;
use adsum_tests::tinyproxy::Tinyproxy;
use serde_json::json;

use super::{ChartCluster, await_new_proof, await_ready, east, enrol};
use crate::assert_mentions;
use crate::binary::AggregatorProcess;

#[test]
fn a_collector_with_two_namespaces_reports_through_a_proxy_and_has_no_right_elsewhere() {
    let lab = ChartCluster::new("confined");
    let server = AggregatorProcess::start("--silent-after 20s");
    // Bound to loopback, it could not take a request for the API server's address off this machine.
    let proxy = Tinyproxy::with("Bind 127.0.0.1\nBasicAuth collector password");
    let user = &server.user;
    for (namespace, name) in [("default", "ledger"), ("kube-public", "unwatched")] {
        lab.cluster.kubectl(&format!("--namespace {namespace} create deployment {name} --image localhost/app:v1"));
    }
    user.write("token", &enrol(user, "token"));
    let home = user.home().display();
    let proxy_url = format!("http://collector:password@10.244.0.1:{}", proxy.port);
    lab.kubectl(&format!("create secret generic own --from-file {home}/token --from-literal url={proxy_url}"));
    lab.kubectl(&format!("create configmap trust --from-file bundle={home}/tls.crt"));
    // To a pod, this address leads to the aggregator only by way of the proxy.
    let target = format!("127.0.0.1:{}", server.port);
    let values = json!({
        "location": "east", "endpoint": format!("https://{target}"), "existingSecret": "own",
        "proxy": {"existingSecret": "own"}, "ca": {"existingConfigMap": "trust", "key": "bundle"},
        "namespaces": ["default", "shop"], "allowExec": true, "sessionNamespaces": ["shop"],
    });
    // Pods cannot reach the proxy yet, and this waits until the collector's is ready all the same.
    lab.deploy("collector", "--values -", &values.to_string());
    assert_ne!(east(user)["link"], "connected");
    let found = lab.doctor();
    assert!(found.contains("check HTTPS_PROXY") && !found.contains("password@"), "{found}");
    lab.cluster.command(&format!("reach {}", proxy.port));
    await_ready(user, &["ledger", "web"]);
    await_new_proof(user);

    let gaps = east(user)["gaps"].as_array().unwrap().clone();
    assert!(gaps.len() == 1 && gaps[0].as_str().unwrap().starts_with("cannot see nodes"), "{gaps:?}");
    assert_eq!(lab.kubectl("get clusterroles,clusterrolebindings -l app.kubernetes.io/part-of=adsum -o name"), "");
    let actions = ["list pods", "list pods --all-namespaces", "list pods --namespace adsum", "list nodes"];
    assert_eq!(lab.allowed(&actions), ["list pods"]);
    assert_eq!(user.run("exec shop/web -- cat /www/index.html"), "v1\n");
    assert_mentions(&user.try_run("exec default/ledger -- true").2, &["Kubernetes forbids it"]);

    lab.deploy("collector", "--set rbac.nodesAndIdentity=true", "");
    eventually(|| lab.allowed(&actions), |allowed| *allowed == ["list pods", "list nodes"]);
    eventually(|| east(user), |it| it["gaps"] == json!([]) && it["clusterUid"].is_string());

    let log = proxy.log();
    let tunnels = Vec::from_iter(log.lines().filter_map(|line| line.split_once("): CONNECT ")).map(|(_, rest)| rest));
    assert!(!tunnels.is_empty() && tunnels.iter().all(|to| to.starts_with(&target)), "{log}");
}
