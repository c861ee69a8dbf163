//! The Databases of a real operator, which is in `tests/operator`.

use std::process::Command;

use adsum_tests::eventually;
use adsum_tests::process::Process;
use adsum_tests::receiver::Receiver;
use serde_json::{Value, json};

use super::{SingleCluster, versions};
use crate::{assert_each, assert_mentions};

const PASSWORD: &str = "planted-password";
const CRASH: &str = "container db exited with code 3";
const PODS_ALONE: &str = "judged from its pods alone, so the wanted count is not known";

fn database(name: &str, tag: &str) -> Value {
    let spec = json!({"image": format!("localhost/app:{tag}"), "instances": 2, "password": PASSWORD});
    json!({"apiVersion": "example.com/v1", "kind": "Database", "metadata": {"name": name}, "spec": spec})
}

impl SingleCluster {
    /// Installs the CRD, and runs the operator until it is dropped.
    fn start_operator(&self) -> Process {
        let crd = concat!(env!("CARGO_MANIFEST_DIR"), "/operator/crd.yaml");
        assert!(self.cluster.kubectl_command("apply --filename").arg(crd).output().unwrap().status.success());
        self.cluster.await_crd("databases.example.com");
        let mut kopf = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/kopf"));
        kopf.arg("run").env("KUBECONFIG", &self.cluster.kubeconfig);
        Process::start(kopf)
    }

    /// The status and reason of a Database's Ready condition, such as `True Serving`.
    fn operator_says(&self, name: &str) -> String {
        let fields = "{.status.conditions[0]['status','reason']}";
        self.cluster.kubectl(&format!("get database {name} -o jsonpath={fields}"))
    }

    /// Waits until both instances are ready on this version, and the record says so.
    #[track_caller]
    fn await_serving(&self, workload: &str, tag: &str) {
        let records = || self.server.user.items(&format!("get-deployments shop/{workload}"));
        let serves = |it: &Value| it["status"]["state"] == "ready" && versions(it) == format!("{tag} 2/2");
        eventually(records, |records| records.first().is_some_and(serves));
    }

    /// Makes both instances crash until their pods are replaced.
    fn corrupt(&self, name: &str) {
        for index in 0..2 {
            self.cluster.kubectl(&format!("exec {name}-{index} -- touch /dev/shm/corrupt"));
        }
    }

    /// A workload's history without `degraded` and `cause`, which depend on the order in which its instances crash.
    fn milestones(&self, workload: &str) -> Vec<String> {
        Vec::from_iter(
            self.history(workload).into_iter().filter(|it| !it.starts_with("degraded") && !it.starts_with("cause")),
        )
    }
}

fn is_created_and_upgraded(lab: &SingleCluster) {
    let user = &lab.server.user;
    lab.cluster.apply(&database("orders", "v1"));
    user.run("wait shop/orders --version v1 --hold 0s");
    let record = &user.items("get-deployments shop/orders")[0];
    assert_eq!(json!([record["workloadKind"], record["status"]["podsOnly"]]), json!(["Database", null]));
    assert_eq!(lab.operator_says("orders"), "True Serving");

    lab.cluster.apply(&database("orders", "v2"));
    user.run("wait shop/orders --current --until done --hold 0s --patience 0s");
    let images = lab.cluster.kubectl("get pods -o jsonpath={.items[*].spec.containers[*].image}");
    assert_eq!(images, "localhost/app:v2 localhost/app:v2");
    assert_eq!(lab.pods("orders"), ["orders-0", "orders-1"]);
    assert_eq!(user.run("logs shop/orders"), "serving v2\n");
    assert_eq!(user.run("exec shop/orders --replica orders-1 -- hostname"), "orders-1\n");
}

fn crashes_while_it_says_ready(lab: &SingleCluster) {
    let user = &lab.server.user;
    lab.corrupt("orders");
    lab.await_verdict("orders", "down ContainerExited", CRASH);
    assert_eq!(lab.operator_says("orders"), "True Serving");
    assert_mentions(&user.run("why shop/orders"), &[CRASH, "Nothing serves in east"]);
    assert_mentions(&user.run("matrix --state failed,down"), &["shop/orders", "v2 down"]);
    let (code, _, said) = user.try_run("wait shop/orders --current --patience 0s");
    assert!(code == Some(1) && said.contains(CRASH), "{said}");
    eventually(|| user.try_run("logs shop/orders").1, |log| log.contains("the data is corrupt"));

    lab.cluster.kubectl("delete pods --all");
    lab.await_serving("orders", "v2");
}

fn fills_its_disk_over_healthy_pods(lab: &SingleCluster) {
    let user = &lab.server.user;
    let complaint =
        "its operator says: Ready is False (DiskFull): the volume is full, so admin with [value] cannot write";
    lab.cluster.kubectl("label database orders disk=full");
    assert_eq!(lab.await_verdict("orders", "failed OperatorFailure", complaint)["serving"], 2);
    assert_mentions(&lab.cluster.kubectl("get database orders -o jsonpath={.status}"), &[PASSWORD]);
    assert_mentions(&user.run("matrix --state failed,down"), &["shop/orders", "v2 failed"]);
    let (code, _, said) = user.try_run("wait shop/orders --current --patience 0s");
    assert_eq!(code, Some(1), "{said}");
    let shown = [
        said,
        user.run("why shop/orders"),
        user.run("history shop/orders"),
        user.run(&format!("collector --dry-run {}", lab.flags)),
        eventually(|| lab.server.stored(), |stored| stored.contains("DiskFull")),
    ];
    assert_each(&shown, |text| text.contains("DiskFull") && !text.contains(PASSWORD));

    lab.cluster.kubectl("label database orders disk-");
    lab.await_serving("orders", "v2");
    assert_mentions(&user.try_run("matrix --state failed,down").2, &["Nothing matches"]);
}

#[test]
fn a_database_is_created_upgraded_broken_mended_and_deleted() {
    let lab = SingleCluster::start("", "--kind Database.example.com --allow-exec --allow-logs");
    let locations = || lab.server.user.run("locations -o wide");
    eventually(locations, |table| table.contains("cannot see Database.example.com: not served by this cluster"));
    let _operator = lab.start_operator();
    eventually(locations, |table| table.contains("live") && !table.contains("cannot see"));

    is_created_and_upgraded(&lab);
    crashes_while_it_says_ready(&lab);
    fills_its_disk_over_healthy_pods(&lab);

    lab.cluster.kubectl("delete database orders");
    eventually(|| lab.cluster.kubectl("get pods -o name"), String::is_empty);
    lab.server.await_records(&[]);
    assert!(!lab.server.stored().contains(PASSWORD));
    let history = lab.milestones("orders");
    let upgrade = ["started v1", "ready v1", "started v2", "ready v2"];
    let faults = ["down v2", "recovered v2", "stopped v2", "recovered v2", "deleted v2"];
    assert_eq!(history, [&upgrade[..], &faults].concat(), "{}", lab.server.user.run("history"));
}

/// Restarts the collector with the rights that the first release's chart grants.
fn use_released_rights(lab: &mut SingleCluster) {
    let watched = [
        ("", "pods events services nodes"),
        ("apps", "deployments replicasets statefulsets daemonsets controllerrevisions"),
        ("batch", "cronjobs jobs"),
        ("autoscaling", "horizontalpodautoscalers"),
        ("discovery.k8s.io", "endpointslices"),
        ("networking.k8s.io", "ingresses"),
        ("gateway.networking.k8s.io", "httproutes gateways"),
        ("argoproj.io", "rollouts"),
        ("serving.knative.dev", "services revisions"),
    ];
    let mut rules = Vec::from(watched.map(|(group, resources)| {
        json!({"apiGroups": [group], "resources": Vec::from_iter(resources.split(' ')), "verbs": ["list", "watch"]})
    }));
    rules.push(
        json!({"apiGroups": [""], "resources": ["namespaces"], "resourceNames": ["kube-system"], "verbs": ["get"]}),
    );
    lab.cluster.apply(&json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "adsum"}, "rules": rules,
    }));
    lab.cluster.kubectl("create serviceaccount adsum");
    lab.cluster.kubectl("create clusterrolebinding adsum --clusterrole adsum --serviceaccount shop:adsum");
    lab.server.user.write("released", &lab.cluster.kubeconfig_of("adsum"));
    lab.restart_with("--kubeconfig released");
}

#[test]
fn with_the_released_rights_pods_alone_tell_and_the_collector_says_what_more_it_could_see() {
    let mut lab = SingleCluster::start("", "");
    use_released_rights(&mut lab);
    let user = &lab.server.user;
    let _operator = lab.start_operator();
    lab.cluster.install_crd("rabbitmq.com/v1beta1", "RabbitmqCluster");
    lab.cluster.apply(&database("orders", "v1"));
    lab.await_serving("orders", "v1");
    assert_eq!(lab.await_verdict("orders", "ready Ready", PODS_ALONE)["podsOnly"], true);
    assert_eq!(user.items("get-deployments shop/orders")[0]["workloadKind"], "Database");

    lab.cluster.apply(&database("orders", "v2"));
    lab.await_serving("orders", "v2");
    lab.cluster.kubectl("label database orders disk=full");
    eventually(|| lab.operator_says("orders"), |said| said == "False DiskFull");
    user.run("wait shop/orders --version v2 --hold 0s");

    lab.corrupt("orders");
    lab.await_verdict("orders", "down ContainerExited", CRASH);
    assert_mentions(&user.run("matrix --state failed,down"), &["shop/orders", "v2 down"]);
    lab.cluster.kubectl("delete pods --all");
    lab.await_serving("orders", "v2");
    let history = lab.milestones("orders");

    let gap = "cannot see rabbitmqclusters.rabbitmq.com: forbidden; grant the collector list and watch";
    eventually(|| user.run("locations -o wide"), |table| table.contains(gap));
    assert_mentions(
        &user.run("doctor --token-file east --kubeconfig released"),
        &["it does without the rights to list and watch rabbitmqclusters.rabbitmq.com"],
    );
    assert_eq!(user.items("locations")[0]["freshness"], "live");

    lab.cluster.kubectl("delete database orders");
    lab.server.await_records(&[]);
    assert_eq!(history, ["started v1", "ready v1", "started v2", "ready v2", "down v2", "recovered v2"]);
}

#[test]
fn a_database_and_its_stateful_set_name_each_other_and_fire_one_alert() {
    let receiver = Receiver::start();
    let alerts = format!("--alert-on failed,down --alert-delay 3s --alert-webhook {}", receiver.url);
    let lab = SingleCluster::start(
        &format!("--silent-after 12s {alerts}"),
        "--kind Database.example.com --allow-exec --allow-logs",
    );
    let user = &lab.server.user;
    let _operator = lab.start_operator();
    eventually(|| user.run("locations -o wide"), |table| table.contains("live") && !table.contains("cannot see"));
    let mut ledger = database("ledger", "v1");
    ledger["spec"]["statefulSet"] = true.into();
    lab.cluster.apply(&ledger);
    ["database:ledger", "sts:ledger"].into_iter().for_each(|it| lab.await_serving(it, "v1"));
    assert_mentions(&user.run("describe shop/database:ledger"), &["Parts", "StatefulSet ledger"]);
    assert_mentions(&user.run("describe shop/sts:ledger"), &["Part of", "Database ledger"]);
    assert_eq!(user.run("logs shop/database:ledger"), "serving v1\n");
    assert_eq!(user.run("exec shop/database:ledger --replica ledger-1 -- hostname"), "ledger-1\n");

    lab.corrupt("ledger");
    lab.await_verdict("database:ledger", "down ContainerExited", &format!("StatefulSet ledger: {CRASH}"));
    lab.await_verdict("sts:ledger", "down ContainerExited", "part of Database ledger");
    assert_mentions(&user.run("why shop/database:ledger"), &[CRASH, "Its parts: shop/statefulset:ledger"]);
    assert_mentions(&user.run("why shop/sts:ledger"), &[CRASH, "Part of shop/database:ledger"]);
    eventually(|| receiver.gists(), |seen| !seen.is_empty());

    lab.cluster.kubectl("delete database ledger");
    lab.server.await_records(&[]);
    let seen = eventually(|| receiver.gists(), |seen| seen.iter().any(|it| it.starts_with("resolved")));
    assert_eq!(seen, ["firing down east", "resolved down east"], "{:#?}", receiver.taken());
    assert_mentions(receiver.taken()[0]["message"].as_str().unwrap(), &["ledger", CRASH]);
}
