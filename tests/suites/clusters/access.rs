//! The ways into a cluster: kubeconfig contexts, credential plugins, and a pod's own service account.

use adsum_tests::lab::{Cluster, SERVE, kubeconfig, workload};
use adsum_tests::process::{User, fixed_port};
use adsum_tests::{endpoint, eventually};
use serde_json::{Value, json};

use crate::binary::AggregatorProcess;
use crate::{assert_mentions, gists};

fn plugin(script: &str) -> Value {
    json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script]}})
}

#[test]
fn up_makes_a_location_of_each_context_and_the_broken_ones_hold_up_no_other() {
    let real = Cluster::up("real");
    real.apply(&workload("Deployment", "web", 22, "v1", SERVE));
    let (cluster, credential) = real.access();
    let closed = json!({"server": format!("https://127.0.0.1:{}", fixed_port()), "insecure-skip-tls-verify": true});
    let mut user = User::default();
    user.write(
        "contexts",
        &kubeconfig(&[
            ("hanging", cluster.clone(), plugin("exec sleep 60")),
            ("signed-out", cluster.clone(), plugin("echo 'SSO session expired' >&2; exit 1")),
            ("unreachable", closed, credential.clone()),
            (
                "arn:aws:eks:eu-west-1:111122223333:cluster/prod",
                cluster.clone(),
                plugin(&format!("echo '{}'", json!({"status": credential}))),
            ),
            ("gke_shop_us-central1_prod", cluster, credential),
        ]),
    );
    user.set("KUBECONFIG", "absent:contexts");
    let up = user.start("up --listen 127.0.0.1:0 --credential-timeout 5s");
    up.await_output("In another terminal");

    let expected = ["web@prod-eu-west-1 ready live", "web@prod-us-central1 ready live"];
    let records = eventually(|| user.items("get-deployments"), |records| gists(records) == expected);
    let causes = ["plugin sh gave no answer in 5s", "SSO session expired", "Connection refused"];
    eventually(|| user.run("locations"), |table| causes.iter().all(|cause| table.contains(cause)));

    let version = &records[0]["status"]["versions"][0];
    assert_eq!((version["replicas"].as_array().unwrap().len(), &version["replicasReady"]), (20, &json!(22)));
    let client = endpoint(&up.url(), &up.await_output("shown this once: "));
    let asking = client.get::<Value>("/v1/locations/prod-eu-west-1/replicas", &[("workload", "shop/web")]);
    let replicas = tokio::runtime::Runtime::new().unwrap().block_on(asking).unwrap();
    assert_eq!(replicas["items"].as_array().unwrap().len(), 22);
    up.signal("TERM");
    { up }.wait();
}

#[test]
fn in_a_pod_with_least_rights_a_withdrawn_namespace_ages_alone() {
    let cluster = Cluster::up("inner");
    let server = AggregatorProcess::start("--silent-after 12s");
    cluster.load_adsum(adsum_tests::process::binary(), &["test"]);
    cluster.kubectl(&format!("create configmap ca --from-file {}/tls.crt", server.user.home().display()));
    cluster.command(&format!("reach {}", server.port));

    cluster.kubectl("create serviceaccount adsum");
    cluster.kubectl("create clusterrole adsum --verb list,watch --resource pods,deployments,replicasets,statefulsets,daemonsets,cronjobs,jobs");
    let grant = |namespace: &str| {
        cluster.kubectl(&format!(
            "-n {namespace} create rolebinding adsum --clusterrole adsum --serviceaccount shop:adsum"
        ))
    };
    for (namespace, name) in [("default", "ledger"), ("shop", "web"), ("kube-public", "unwatched")] {
        grant(namespace);
        cluster.kubectl(&format!("-n {namespace} create deployment {name} --image localhost/app:v1"));
    }
    let token = server.user.run("token create --role collector --location inner");
    let variables = [
        ("ADSUM_LOCATION", "inner"),
        ("ADSUM_NAMESPACE", "default,shop"),
        ("ADSUM_ENDPOINT", &format!("https://10.244.0.1:{}", server.port)),
        ("ADSUM_CA_FILE", "/ca/tls.crt"),
        ("ADSUM_TOKEN", &token),
    ];
    let env = variables.map(|(name, value)| json!({"name": name, "value": value}));
    let container = json!({
        "name": "adsum", "image": "localhost/adsum:test", "command": ["adsum", "collector"], "env": env,
        "volumeMounts": [{"name": "ca", "mountPath": "/ca"}],
    });
    let volumes = json!([{"name": "ca", "configMap": {"name": "ca"}}]);
    let spec = json!({"serviceAccountName": "adsum", "containers": [container], "volumes": volumes});
    cluster.apply(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "adsum"}, "spec": spec}));
    server.await_records(&["ledger@inner ready live", "adsum@inner ready live", "web@inner ready live"]);
    assert_mentions(&server.user.run("locations -o wide"), &["cannot see nodes", "cannot see events in shop"]);
    assert_eq!(
        server.user.items("locations")[0]["freshness"],
        "live",
        "a forbidden kind whose CRD is absent is no loss"
    );

    cluster.kubectl("-n default delete rolebinding adsum");
    let records =
        server.await_records(&["ledger@inner unknown silent", "adsum@inner ready live", "web@inner ready live"]);
    assert_mentions(records[0]["status"]["message"].as_str().unwrap(), &["in default: forbidden"]);
    assert_eq!(records[0]["status"]["serving"], 1);
    grant("default");
    server.await_records(&["ledger@inner ready live", "adsum@inner ready live", "web@inner ready live"]);
}
