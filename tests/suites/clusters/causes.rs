//! Causes that only Events hold, `describe`, and `inspect` on what kubectl really prints.

use adsum_tests::eventually;
use adsum_tests::lab::{SERVE, workload};
use serde_json::{Value, json};

use super::{Site, conditions};
use crate::assert_mentions;

#[test]
fn causes_are_named_live_and_from_saved_objects_alike() {
    let site = Site::start("", "--no-endpoint-checks");
    let broken = |kind: &str, name: &str, script: &str, edit: &dyn Fn(&mut Value)| {
        let mut object = workload(kind, name, 1, "v1", script);
        edit(&mut object["spec"]["template"]["spec"]);
        site.cluster.apply(&object);
    };
    broken("Deployment", "keyless", SERVE, &|spec| {
        spec["volumes"] = json!([{"name": "key", "secret": {"secretName": "tls-key"}}]);
        spec["containers"][0]["volumeMounts"] = json!([{"name": "key", "mountPath": "/key"}]);
    });
    broken("StatefulSet", "refused", SERVE, &|spec| spec["serviceAccountName"] = "latecomer".into());
    broken("Deployment", "unanswered", "httpd -f -p 8080 -h /www", &|spec| {
        spec["containers"][0]["readinessProbe"] =
            json!({"httpGet": {"port": 8080, "path": "/absent"}, "periodSeconds": 2, "failureThreshold": 300});
    });
    broken("DaemonSet", "well", SERVE, &|_| {});
    site.cluster.kubectl("expose deployment keyless --port 80");

    site.await_verdict("keyless", "failed ConfigError", r#"secret "tls-key" not found"#);
    let expected =
        "Accepted=True Observed=True Created=True ReplicasReady=False Routed=False Resolved=Unknown Fresh=True";
    eventually(|| conditions(&site.status("keyless")), |steps| steps == expected);
    site.await_verdict("refused", "failed PodsRefused", r#"serviceaccount "latecomer" not found"#);
    site.await_verdict("unanswered", "deploying NotReady", "readiness probe (HTTP 404)");
    site.await_verdict("well", "ready Ready", "");

    let describe = |workload: &str| site.hub.user.run(&format!("describe shop/{workload} --location east"));
    assert_mentions(
        &describe("keyless"),
        &["First missing step  ReplicasReady is false", "├─ container app", "└─ replica keyless-"],
    );
    assert_mentions(
        &describe("refused"),
        &["shop/refused (StatefulSet) in east", "First missing step  Created is false"],
    );

    let verdicts = |records: Vec<Value>| -> Vec<Value> {
        records
            .iter()
            .map(|it| json!([it["workload"], it["status"]["state"], it["status"]["message"], it["status"]["endpoint"]]))
            .collect()
    };
    let live = verdicts(site.hub.user.items("get-deployments"));
    for (kinds, format) in [("all,controllerrevisions,events", "json"), ("deploy,sts,ds,pods,services,events", "yaml")]
    {
        site.hub.user.write("saved", &site.cluster.kubectl(&format!("get {kinds} -o {format}")));
        assert_eq!(verdicts(site.hub.user.items("inspect saved")), live, "{kinds}");
    }

    site.cluster.kubectl("create secret generic tls-key");
    site.cluster.kubectl("create serviceaccount latecomer");
    site.await_verdict("keyless", "ready Ready", "");
    site.await_verdict("refused", "ready Ready", "");
}
