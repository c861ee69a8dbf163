//! A pod of three containers: an application, a log shipper, and a proxy that a webhook injects.

use serde_json::{Value, json};

use super::{CREATED, condition};
use crate::shape::digits;

fn container(name: &str, image: &str, variables: usize) -> Value {
    let variable = |it| json!({"name": format!("SETTING_{it}"), "value": digits(32, (image.split(':').next(), it))});
    let probe = json!({"httpGet": {"path": "/ready", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10});
    json!({
        "name": name, "image": image, "imagePullPolicy": "IfNotPresent", "env": Vec::from_iter((0..variables).map(variable)),
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
        "readinessProbe": probe, "volumeMounts": [{"name": "settings", "mountPath": "/etc/settings"}],
        "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
    })
}

pub(super) fn template(namespace: &str, name: &str, tag: &str) -> Value {
    let app = container("app", &format!("registry.example/{namespace}/{name}:{tag}"), 12);
    let shipper = container("log-shipper", "registry.example/platform/fluent-bit:3.2.4", 2);
    let metadata = json!({
        "labels": {"app": name, "app.kubernetes.io/name": name, "app.kubernetes.io/version": tag},
        "annotations": {"checksum/settings": digits(64, name), "prometheus.io/scrape": "true"},
    });
    let spec = json!({
        "containers": [app, shipper], "serviceAccountName": name, "restartPolicy": "Always", "dnsPolicy": "ClusterFirst",
        "terminationGracePeriodSeconds": 30, "volumes": [{"name": "settings", "configMap": {"name": name}}],
    });
    json!({"metadata": metadata, "spec": spec})
}

/// A template as it is once it runs.
pub(super) fn running(mut pod: Value, node: &str, crashes: bool) -> Value {
    let proxy = container("istio-proxy", "registry.example/platform/proxyv2:1.24.2", 16);
    pod["metadata"]["annotations"]["sidecar.istio.io/status"] = proxy.to_string().into();
    pod["spec"]["nodeName"] = node.into();
    let containers = pod["spec"]["containers"].as_array_mut().unwrap();
    containers.push(proxy);
    let statuses = Vec::from_iter(containers.iter().map(|it| status(it, node, crashes && it["name"] == "app")));
    let passed = ["PodReadyToStartContainers", "Initialized", "PodScheduled"].map(|kind| condition(kind, true, ""));
    let ready = ["Ready", "ContainersReady"].map(|kind| condition(kind, !crashes, ""));
    pod["status"] = json!({
        "phase": "Running", "conditions": ([&passed[..], &ready].concat()), "containerStatuses": statuses,
        "hostIP": "10.0.0.1", "podIP": "10.244.9.9", "podIPs": [{"ip": "10.244.9.9"}], "qosClass": "Burstable", "startTime": CREATED,
    });
    pod
}

fn status(container: &Value, node: &str, crashes: bool) -> Value {
    let image = container["image"].as_str().unwrap();
    let id = format!("containerd://{}", digits(64, (image, node)));
    let mut status = json!({
        "name": container["name"], "image": image, "imageID": format!("{image}@sha256:{}", digits(64, image)),
        "containerID": id, "ready": !crashes, "started": !crashes, "restartCount": if crashes { 7 } else { 0 },
        "state": {"running": {"startedAt": CREATED}}, "resources": container["resources"], "volumeMounts": container["volumeMounts"],
    });
    if crashes {
        status["state"] = json!({"waiting": {"reason": "CrashLoopBackOff", "message": "back-off 5m0s restarting it"}});
        status["lastState"] =
            json!({"terminated": {"exitCode": 1, "reason": "Error", "startedAt": CREATED, "finishedAt": CREATED}});
    }
    status
}
