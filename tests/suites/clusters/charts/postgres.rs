//! Two aggregators on PostgreSQL, as they run behind an Ingress.

use adsum_tests::eventually;
use adsum_tests::postgres::Postgres;
use serde_json::json;

use super::{ADMIN, ChartCluster, await_ready, east, enrol, records};
use crate::{assert_each, assert_mentions};

const WORKLOADS: [&str; 3] = ["adsum-aggregator", "adsum-collector", "web"];

/// Only one holds the collector's link, so the other must reach it at the address that it advertises.
fn assert_each_reaches_the_collector(lab: &ChartCluster) {
    let pods = lab.pod_names("aggregator");
    assert_eq!(pods.len(), 2);
    for pod in pods {
        let asking = format!("--namespace adsum exec {pod} -- adsum replicas shop/web");
        eventually(
            || lab.cluster.kubectl_command(&asking).output().unwrap(),
            |output| String::from_utf8_lossy(&output.stdout).contains("web-"),
        );
    }
}

#[test]
fn two_aggregators_reach_each_other_roll_over_and_stay_in_service_without_their_database() {
    let lab = ChartCluster::new("shared");
    let (user, port) = lab.admin("http");
    let [certificate, key] = ["tls.crt", "tls.key"].map(|it| std::fs::read_to_string(user.home().join(it)).unwrap());
    let mut postgres = Postgres::with_tls(&certificate, &key);
    lab.cluster.command(&format!("reach {}", postgres.port));
    let url = postgres.url(&postgres.create_database()).replace("127.0.0.1", "10.244.0.1");
    let keys = format!("--from-literal admin={ADMIN} --from-literal url={url}?sslrootcert=/etc/adsum/ca.crt");
    lab.kubectl(&format!("create secret generic own {keys}"));
    lab.kubectl(
        "create configmap fleet --from-literal fleet.yaml={\"locations\":{\"east\":{\"labels\":{\"a\":\"b\"}}}}",
    );
    let values = json!({
        "existingSecret": "own", "existingSecretKey": "admin", "database": {"existingSecret": "own"}, "replicas": 2,
        "ca": {"pem": certificate}, "ingress": {"host": "adsum.example.com"}, "existingFleetConfigMap": "fleet",
        "silentAfter": "20s",
    });
    lab.deploy("aggregator", "--values -", &values.to_string());
    // No controller gives the Ingress an address, for which the aggregator's own record would wait.
    let enrolment = format!("location=east,endpoint=http://10.244.0.1:{port},allowPlaintext=true,endpointChecks=false");
    lab.deploy("collector", &format!("--set {enrolment} --set-file token=/dev/stdin"), &enrol(&user, "token"));
    await_ready(&user, &WORKLOADS);
    assert_each_reaches_the_collector(&lab);
    assert_eq!(east(&user)["labels"], json!({"a": "b"}));
    assert_eq!(lab.kubectl("get pvc -o name"), "");
    assert_mentions(&lab.kubectl("describe ingress adsum-aggregator"), &["adsum-aggregator:7410 (10.244.0."]);
    let budget =
        || lab.kubectl("get pdb adsum-aggregator -o jsonpath={.status['currentHealthy','disruptionsAllowed']}");
    eventually(budget, |status| status == "2 1");

    lab.replace("aggregator", "--set image.tag=next");
    await_ready(&user, &WORKLOADS);
    assert_each_reaches_the_collector(&lab);

    // By this age a readiness probe of /readyz would have failed three times, and left the Service with no pod.
    postgres.command("stop");
    eventually(|| east(&user)["ageSeconds"].as_u64(), |age| *age >= Some(30));
    assert_eq!(records(&user), WORKLOADS.map(|name| format!("{name}@east unknown silent")));
    postgres.command("start");
    await_ready(&user, &WORKLOADS);
    for part in ["aggregator", "collector"] {
        assert_each(&lab.pods(part), |pod| pod["status"]["containerStatuses"][0]["restartCount"] == 0);
    }
}
