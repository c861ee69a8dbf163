//! A namespace of what is no Deployment's own doing: an operator's resources, a release of Flux's, and a checked route.
//!
//! The test writes what the operator, Flux and a kubelet would.

use adsum_tests::eventually;
use adsum_tests::lab::{Cluster, SERVE, workload};
use adsum_tests::receiver::{Answer, Receiver};
use serde_json::{Value, json};

pub const NAMESPACE: &str = "depot";
/// It works and fails by turns, and is the one member of the release `apps`.
pub const FLAKY: &str = "flaky";
/// These fail for as long as the test wants: one by its operator's word, and one by its check.
pub const LASTING: [&str; 2] = ["ailing", "site"];
pub const COLLECTOR_FLAGS: &str = "--kind Widget.example.com --allow-checks --check-network 127.0.0.1/32";
pub const RESOURCES: &str =
    "services,widgets.example.com,kustomizations.kustomize.toolkit.fluxcd.io,gitrepositories.source.toolkit.fluxcd.io";

const WIDGET: (&str, &str) = ("example.com/v1", "Widget");
const KUSTOMIZATION: (&str, &str) = ("kustomize.toolkit.fluxcd.io/v1", "Kustomization");
const SOURCE: (&str, &str) = ("source.toolkit.fluxcd.io/v1", "GitRepository");

/// Flux fails to apply the commits with odd numbers.
pub fn commit(number: u64) -> String {
    format!("{number:07}{}", "c".repeat(33))
}

fn condition(kind: &str, holds: bool, reason: &str) -> Value {
    json!({"type": kind, "status": if holds { "True" } else { "False" }, "reason": reason})
}

pub fn widget_status(works: bool) -> Value {
    let conditions = [condition("Ready", works, "Checked"), condition("Stalled", !works, "Checked")];
    json!({"observedGeneration": 1, "conditions": conditions})
}

/// The path of each of Flux's objects, and its status once this commit has been tried.
pub fn flux_statuses(number: u64) -> [(String, Value); 2] {
    let revision = |number| format!("main@sha1:{}", commit(number));
    let path = |(group, _), plural| format!("apis/{group}/namespaces/{NAMESPACE}/{plural}/apps/status");
    let is_applied = number.is_multiple_of(2);
    let fetched = json!({
        "observedGeneration": 1, "artifact": {"revision": revision(number)}, "conditions": [condition("Ready", true, "Succeeded")],
    });
    let reason = if is_applied { "ReconciliationSucceeded" } else { "ReconciliationFailed" };
    let tried = json!({
        "observedGeneration": 1, "conditions": [condition("Ready", is_applied, reason)],
        "lastAttemptedRevision": revision(number), "lastAppliedRevision": revision(number - number % 2),
    });
    [(path(SOURCE, "gitrepositories"), fetched), (path(KUSTOMIZATION, "kustomizations"), tried)]
}

pub struct Depot {
    /// Where the load balancer of `site` leads.
    site: Receiver,
    is_troubled: bool,
}

impl Depot {
    pub fn new() -> Self {
        Self { site: Receiver::start(), is_troubled: false }
    }

    pub fn install(&self, cluster: &Cluster) {
        [WIDGET, KUSTOMIZATION, SOURCE].into_iter().for_each(|(group, kind)| cluster.install_crd(group, kind));
        cluster.kubectl(&format!("create namespace {NAMESPACE}"));
        let custom = |(group, kind), name: &str, spec| json!({"apiVersion": group, "kind": kind, "metadata": {"name": name}, "spec": spec});
        let mut member = custom(WIDGET, FLAKY, json!({}));
        member["metadata"]["labels"] =
            json!({"kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": NAMESPACE});
        let port: u16 = self.site.url.rsplit(':').next().unwrap().parse().unwrap();
        let balancer =
            json!({"type": "LoadBalancer", "selector": {"app": "site"}, "ports": [{"name": "http", "port": port}]});
        let mut site = workload("Deployment", "site", 1, "v1", SERVE);
        site["metadata"]["annotations"] = json!({"adsum/check": "/healthz 200"});
        site["spec"]["template"]["spec"]["schedulerName"] = "none".into();
        let items = [
            member,
            custom(WIDGET, LASTING[0], json!({})),
            custom(SOURCE, "apps", json!({"url": "https://git.example/depot"})),
            custom(KUSTOMIZATION, "apps", json!({"sourceRef": {"kind": SOURCE.1, "name": "apps"}})),
            custom(("v1", "Service"), "site", balancer),
            site,
        ];
        cluster.apply_in(NAMESPACE, &json!({"apiVersion": "v1", "kind": "List", "items": items}));

        write_status(cluster, "service/site", json!({"loadBalancer": {"ingress": [{"ip": "127.0.0.1"}]}}));
        let pod = eventually(|| cluster.kubectl(&format!("get pods -n {NAMESPACE} -o name")), |it| !it.is_empty());
        let container = json!({"name": "app", "ready": true, "restartCount": 0, "image": "app", "imageID": "", "state": {"running": {}}});
        let running =
            json!({"phase": "Running", "conditions": [condition("Ready", true, "")], "containerStatuses": [container]});
        write_status(cluster, pod.trim(), running);
        write_status(cluster, &format!("widget/{}", LASTING[0]), widget_status(!self.is_troubled));
    }

    pub fn set_troubled(&mut self, cluster: &Cluster, is_troubled: bool) {
        self.is_troubled = is_troubled;
        self.site.answer(Answer::Status(if is_troubled { 500 } else { 200 }));
        write_status(cluster, &format!("widget/{}", LASTING[0]), widget_status(!is_troubled));
    }

    pub fn is_troubled(&self) -> bool {
        self.is_troubled
    }
}

fn write_status(cluster: &Cluster, object: &str, status: Value) {
    cluster.write_status(&format!("{object} --namespace {NAMESPACE}"), status);
}
