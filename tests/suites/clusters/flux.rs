//! Flux's objects under its own CRDs. Its controllers cannot run here, so the tests write the statuses that they would.

use adsum_tests::lab::{SERVE, workload};
use adsum_tests::process::packaging_tool;
use serde_json::{Value, json};

use super::SingleCluster;
use crate::assert_mentions;

const OLD: &str = "1111111aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa";
const NEW: &str = "870efcbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb";
const URL: &str = "https://bot:planted-hunter2@git.example/acme/fleet";
const TIME: &str = "2026-01-01T00:00:00Z";

fn install_crds(lab: &SingleCluster) {
    let mut flux = lab.server.user.program(packaging_tool("flux"));
    flux.args(["install", "--export", "--components", "source-controller,kustomize-controller,helm-controller"]);
    let objects: Vec<Value> =
        serde_saphyr::from_multiple(&String::from_utf8(flux.output().unwrap().stdout).unwrap()).unwrap();
    let crds = Vec::from_iter(objects.iter().filter(|it| it["kind"] == "CustomResourceDefinition"));
    lab.cluster.apply(&json!({"apiVersion": "v1", "kind": "List", "items": crds}));
    crds.iter().for_each(|crd| lab.cluster.await_crd(crd["metadata"]["name"].as_str().unwrap()));
}

fn condition(subject: &str, status: &str, reason: &str, message: &str) -> Value {
    json!({"type": subject, "status": status, "reason": reason, "message": message, "lastTransitionTime": TIME, "observedGeneration": 1})
}

fn ready() -> Value {
    condition("Ready", "True", "Succeeded", "done")
}

fn artifact(revision: &str) -> Value {
    let digest = format!("sha256:{}", "a".repeat(64));
    json!({"revision": revision, "digest": digest, "path": "a.tgz", "url": "http://source/a.tgz", "lastUpdateTime": TIME})
}

fn on_main(commit: &str) -> String {
    format!("main@sha1:{commit}")
}

fn labels(group: &str, name: &str) -> Value {
    json!({format!("{group}.toolkit.fluxcd.io/name"): name, format!("{group}.toolkit.fluxcd.io/namespace"): "shop"})
}

impl SingleCluster {
    fn create_flux(&self, api_version: &str, kind: &str, metadata: Value, mut spec: Value) {
        spec["interval"] = "1m".into();
        self.cluster.apply(&json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}));
    }

    /// The CRD refuses a value that does not fit, and drops a field that it does not have.
    fn write_valid_status(&self, object: &str, status: Value) {
        self.cluster.write_status(object, status.clone());
        let kept: Value = serde_json::from_str(&self.cluster.kubectl(&format!("get {object} -o json"))).unwrap();
        status
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(field, value)| assert_eq!(kept["status"][field], *value, "{field}"));
    }

    fn deliver(&self, name: &str, tag: &str, labels: Value) {
        let mut object = workload("Deployment", name, 1, tag, SERVE);
        object["metadata"]["labels"] = labels;
        self.cluster.apply(&object);
    }
}

#[test]
fn a_commit_is_followed_from_its_repository_through_a_kustomization_and_a_helm_release() {
    let mut lab = SingleCluster::start("", "");
    install_crds(&lab);
    lab.use_the_charts_rights();
    let user = &lab.server.user;
    let sources = "source.toolkit.fluxcd.io/v1";
    lab.create_flux(sources, "GitRepository", json!({"name": "fleet"}), json!({"url": URL}));
    let from_git = json!({"prune": true, "sourceRef": {"kind": "GitRepository", "name": "fleet"}});
    lab.create_flux("kustomize.toolkit.fluxcd.io/v1", "Kustomization", json!({"name": "apps"}), from_git);
    let fetched =
        |commit| json!({"artifact": artifact(&on_main(commit)), "conditions": [ready()], "observedGeneration": 1});
    let applied = |tried, applied, conditions: Value| {
        let inventory =
            json!({"entries": [{"id": "shop_web_apps_Deployment", "v": "v1"}, {"id": "shop_web__Service", "v": "v1"}]});
        let status = json!({
            "lastAttemptedRevision": on_main(tried), "lastAppliedRevision": on_main(applied), "inventory": inventory,
            "conditions": conditions, "observedGeneration": 1
        });
        lab.write_valid_status("kustomization/apps", status);
    };
    lab.write_valid_status("gitrepository/fleet", fetched(OLD));
    applied(OLD, OLD, json!([ready()]));
    lab.await_where(OLD, "missing          east: the location lacks shop/web");
    lab.deliver("web", "v1", labels("kustomize", "apps"));
    lab.await_where(OLD, "1111111 is serving in 1 of 1 location");

    let watch = user.start(&format!("where {NEW} --watch"));
    watch
        .await_output("cannot tell      east: Flux is at 1111111, and adsum cannot tell whether that contains 870efcb");
    let refused =
        format!("failed to checkout and determine revision: unable to clone '{URL}': authentication required");
    let conditions = [
        condition("Ready", "False", "GitOperationFailed", &refused),
        condition("FetchFailed", "True", "GitOperationFailed", &refused),
    ];
    lab.write_valid_status("gitrepository/fleet", json!({"conditions": conditions}));
    let cause = "Flux cannot fetch the repository: failed to checkout and determine revision: unable to clone 'https://git.example/acme/fleet': authentication required";
    watch.await_output(&format!("1  not picked up    east: {cause}"));
    let (code, _, said) = user.try_run(&format!("wait --release shop/apps --commit {NEW} --timeout 0s"));
    assert_eq!(code, Some(3), "{said}");
    assert_mentions(&said, &[cause]);
    assert_mentions(&user.try_run("wait shop/web --version v2 --timeout 0s").2, &[cause]);
    assert!(super::conditions(&lab.status("web")).starts_with("Fetched=False Applied=True Accepted=True"));

    lab.write_valid_status("gitrepository/fleet", fetched(NEW));
    let invalid = "Deployment/shop/web dry-run failed (Invalid): spec.replicas: Invalid value: \"planted-hunter2\"";
    applied(NEW, OLD, json!([condition("Ready", "False", "ReconciliationFailed", invalid)]));
    watch.await_output("sync failed      east: Flux cannot apply 870efcb: Deployment/shop/web dry-run failed");
    assert_eq!(user.try_run(&format!("wait --release shop/apps --commit {NEW} --patience 0s")).0, Some(1));

    // The commit also adds a HelmRelease, which the Kustomization has applied long before Helm has.
    let repository = json!({"kind": "HelmRepository", "name": "charts"});
    lab.create_flux(sources, "HelmRepository", json!({"name": "charts"}), json!({"url": "https://charts.example"}));
    lab.create_flux(
        sources,
        "HelmChart",
        json!({"name": "shop-cart"}),
        json!({"chart": "cart", "sourceRef": repository}),
    );
    let release = json!({"chart": {"spec": {"chart": "cart", "sourceRef": repository}}, "values": {"db": {"user": "planted-hunter2"}}});
    lab.create_flux(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        json!({"name": "cart", "labels": labels("kustomize", "apps")}),
        release,
    );
    lab.write_valid_status("helmchart/shop-cart", json!({"artifact": artifact("1.1.0"), "conditions": [ready()]}));
    lab.deliver("web", "v2", labels("kustomize", "apps"));
    applied(NEW, NEW, json!([ready()]));
    watch.await_output("applying         east: Flux has yet to begin on the latest edit to HelmRelease shop/cart");
    let failed = "Helm install failed for release shop/cart with chart cart@1.1.0: user planted-hunter2 may not log in";
    let conditions =
        [condition("Ready", "False", "InstallFailed", failed), condition("Released", "False", "InstallFailed", failed)];
    lab.write_valid_status("helmrelease/cart", json!({"lastAttemptedRevision": "1.1.0", "conditions": conditions}));
    watch.await_output(
        "Flux cannot apply 1.1.0: Helm install failed for release shop/cart with chart cart@1.1.0: user [value] may",
    );

    let gates = [
        format!("shop/apps --commit {NEW}"),
        format!("shop/cart --commit {NEW}"),
        "shop/cart --chart-version 1.1.0".into(),
    ];
    let gates = gates.map(|it| user.start(&format!("wait --release {it} --hold 1s --patience 5m")));
    gates.iter().for_each(|gate| drop(gate.await_output("Helm install failed")));
    lab.deliver("cart", "v2", labels("helm", "cart"));
    let snapshot = json!({
        "name": "cart", "namespace": "shop", "chartName": "cart", "chartVersion": "1.1.0", "status": "deployed", "version": 1,
        "digest": "sha256:a", "configDigest": "sha256:b", "firstDeployed": TIME, "lastDeployed": TIME
    });
    lab.write_valid_status(
        "helmrelease/cart",
        json!({"history": [snapshot], "conditions": [ready()], "observedGeneration": 1}),
    );
    for gate in gates {
        let (code, table, said) = gate.outcome();
        assert!(code == Some(0) && table.contains("shop/cart"), "{table}{said}");
    }
    watch.await_output("870efcb is serving in 1 of 1 location");
    let members = user.items("get-deployments --release shop/apps");
    assert_eq!(Vec::from_iter(members.iter().map(|it| it["release"].as_str().unwrap())), ["shop/cart", "shop/apps"]);

    lab.cluster.kubectl(r#"patch kustomization/apps --type merge --patch {"spec":{"suspend":true}}"#);
    lab.await_where("2222222", "not picked up    east: Kustomization shop/apps is suspended");
    lab.await_where(NEW, "870efcb is serving in 1 of 1 location");
    let sent = user.run(&format!("collector --dry-run {}", lab.flags));
    assert!(sent.contains("git.example/acme/fleet"), "{sent}");
    assert!(![sent, lab.server.stored(), watch.stdout()].concat().contains("hunter2"));
}
