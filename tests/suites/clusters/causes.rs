//! Causes that only Events hold, `describe`, and `inspect` on what kubectl really prints.

use adsum_tests::eventually;
use adsum_tests::lab::{SERVE, workload};
use serde_json::{Value, json};

use super::{SingleCluster, conditions};
use crate::assert_mentions;

#[test]
fn causes_are_named_live_and_from_saved_objects_alike() {
    let lab = SingleCluster::start("", "--no-endpoint-checks");
    let broken = |kind: &str, name: &str, script: &str, edit: &dyn Fn(&mut Value)| {
        let mut object = workload(kind, name, 1, "v1", script);
        edit(&mut object["spec"]["template"]["spec"]);
        lab.cluster.apply(&object);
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
    broken("StatefulSet", "claimant", SERVE, &|spec| {
        let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
        spec["volumes"] = json!([{"name": "data", "ephemeral": {"volumeClaimTemplate": {"spec": claim}}}]);
    });
    broken("DaemonSet", "well", SERVE, &|_| {});
    lab.cluster.kubectl("expose deployment keyless --port 80");

    lab.await_verdict("keyless", "failed ConfigError", r#"secret "tls-key" not found"#);
    let expected =
        "Accepted=True Observed=True Created=True ReplicasReady=False Routed=False Resolved=Unknown Fresh=True";
    eventually(|| conditions(&lab.status("keyless")), |steps| steps == expected);
    lab.await_verdict("refused", "failed PodsRefused", r#"serviceaccount "latecomer" not found"#);
    lab.await_verdict("unanswered", "deploying NotReady", "readiness probe (HTTP 404)");
    lab.await_verdict("well", "ready Ready", "");
    // Only a Normal Event says this.
    lab.await_verdict(
        "claimant",
        "deploying VolumeUnavailable",
        "claimant-0-data has no volume: no persistent volumes",
    );

    let describe = |workload: &str| lab.server.user.run(&format!("describe shop/{workload} --location east"));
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
    let live = verdicts(lab.server.user.items("get-deployments"));
    assert_eq!(live.len(), 5);
    for (kinds, format) in [("all,controllerrevisions,events", "json"), ("deploy,sts,ds,pods,services,events", "yaml")]
    {
        lab.server.user.write("saved", &lab.cluster.kubectl(&format!("get {kinds} -o {format}")));
        assert_eq!(verdicts(lab.server.user.items("inspect saved")), live, "{kinds}");
    }

    lab.cluster.kubectl("create secret generic tls-key");
    lab.cluster.kubectl("create serviceaccount latecomer");
    lab.await_verdict("keyless", "ready Ready", "");
    lab.await_verdict("refused", "ready Ready", "");
}

#[test]
fn a_policy_that_quotes_a_value_keeps_its_name_and_its_reason() {
    let lab = SingleCluster::start("", "--no-endpoint-checks");
    let served = lab.cluster.kubectl("api-resources --api-group admissionregistration.k8s.io");
    let version = served.lines().find(|it| it.starts_with("validatingadmissionpolicies ")).unwrap();
    let version = version.split_whitespace().find(|word| word.contains('/')).unwrap();
    let admission = |kind: &str, spec: Value| {
        let metadata = json!({"name": "no-literals"});
        lab.cluster.apply(&json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}));
    };
    let pods = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
    let quoting = json!({"expression": "false", "messageExpression": "'move ' + object.spec.containers[0].env[0].value + ' to a Secret'"});
    admission(
        "ValidatingAdmissionPolicy",
        json!({"matchConstraints": {"resourceRules": [pods]}, "validations": [quoting]}),
    );
    admission("ValidatingAdmissionPolicyBinding", json!({"policyName": "no-literals", "validationActions": ["Deny"]}));

    for (kind, name) in [("Deployment", "web"), ("StatefulSet", "db"), ("DaemonSet", "agent")] {
        let mut object = workload(kind, name, 1, "v1", SERVE);
        object["spec"]["template"]["spec"]["containers"][0]["env"] =
            json!([{"name": "KEY", "value": "plum-7741-walrus"}]);
        lab.cluster.apply(&object);
    }
    for name in ["web", "db", "agent"] {
        // A pod may get in before the policy is in force.
        let message = || {
            lab.cluster.kubectl("delete pods --all --wait=false");
            lab.server.user.run(&format!("get-deployments shop/{name} -o json"))
        };
        let said = eventually(message, |said| said.contains("PodsRefused"));
        assert_mentions(&said, &["'no-literals' denied request: move [value] to a Secret"]);
    }
    assert!(lab.cluster.kubectl("get events").contains("walrus"));
    let history = lab.server.user.run("history -o json");
    assert!(history.contains("move [value] to a Secret") && !history.contains("walrus"), "{history}");
}
