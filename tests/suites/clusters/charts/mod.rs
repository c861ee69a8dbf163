//! The charts in `deploy/helm`, installed by Helm with an image of the built binary.

mod confined;
mod postgres;
mod released_charts;
mod restore;
mod sqlite;
mod upgrades;

use std::os::unix::fs::chown;

use adsum_tests::lab::{Cluster, SERVE, workload};
use adsum_tests::process::{Process, User, binary, fixed_port};
use adsum_tests::{WAIT_TIMEOUT, eventually};
use serde_json::{Value, json};

use crate::binary::doctor::problems;
use crate::gists;

const ADMIN: &str = "an-admin-token-that-is-long-enough";
const COLLECTOR_ACCOUNT: &str = "system:serviceaccount:adsum:adsum-collector";

/// A cluster that runs `shop/web`, and whose namespace `adsum` admits only `restricted` pods.
struct ChartCluster {
    cluster: Cluster,
}

impl ChartCluster {
    /// It has the image that the charts name, and the same again as `next`.
    fn new(name: &str) -> Self {
        let cluster = Cluster::up(name);
        cluster.load_adsum(binary(), &[env!("CARGO_PKG_VERSION"), "next"]);
        cluster.kubectl("create namespace adsum");
        cluster.kubectl("label namespace adsum pod-security.kubernetes.io/enforce=restricted");
        cluster.apply(&workload("Deployment", "web", 1, "v1", &format!("echo started; httpd -h /www; {SERVE}")));
        Self { cluster }
    }

    #[track_caller]
    fn kubectl(&self, arguments: &str) -> String {
        self.cluster.kubectl(&format!("--namespace adsum {arguments}"))
    }

    /// Installs `collector` or `aggregator`, or upgrades it with these values added.
    #[track_caller]
    fn start_deploying(&self, part: &str, values: &str, input: &str) {
        let chart = format!("{}/../deploy/helm/adsum-{part}", env!("CARGO_MANIFEST_DIR"));
        self.cluster.helm(&format!("upgrade --install adsum-{part} {chart} --reset-then-reuse-values {values}"), input);
    }

    /// Waits until the new pods are ready, and the old ones gone.
    #[track_caller]
    fn await_rollout(&self, part: &str) {
        self.kubectl(&format!("rollout status deployment/adsum-{part} --timeout {}s", WAIT_TIMEOUT.as_secs()));
        let stays = |pod: &Value| pod["metadata"]["deletionTimestamp"].is_null();
        eventually(|| self.pods(part), |pods| !pods.is_empty() && pods.iter().all(stays));
    }

    #[track_caller]
    fn deploy(&self, part: &str, values: &str, input: &str) {
        self.start_deploying(part, values, input);
        self.await_rollout(part);
    }

    fn pods(&self, part: &str) -> Vec<Value> {
        let list = self.kubectl(&format!("get pods -l app.kubernetes.io/name=adsum-{part} -o json"));
        serde_json::from_str::<Value>(&list).unwrap()["items"].as_array().unwrap().clone()
    }

    fn pod_names(&self, part: &str) -> Vec<String> {
        self.pods(part).iter().map(|pod| pod["metadata"]["name"].as_str().unwrap().to_owned()).collect()
    }

    /// Upgrades, and sees that this replaced every pod, and that each had run once and stopped cleanly.
    #[track_caller]
    fn replace(&self, part: &str, values: &str) {
        // A finalizer keeps a pod's last status to be read.
        let hold = |pod: &String, finalizers: &[&str]| {
            self.kubectl(&format!(
                "patch pod {pod} --type merge -p {}",
                json!({"metadata": {"finalizers": finalizers}})
            ));
        };
        let old = self.pod_names(part);
        assert!(!old.is_empty(), "no {part} runs");
        old.iter().for_each(|pod| hold(pod, &["example.com/keep"]));
        self.start_deploying(part, values, "");
        for pod in &old {
            let get = |path| self.kubectl(&format!("get pod {pod} -o jsonpath={{.status.{path}}}"));
            eventually(|| get("phase"), |phase| phase != "Running");
            assert_eq!(get("containerStatuses[0]['restartCount','state.terminated.exitCode']"), "0 0");
            hold(pod, &[]);
        }
        self.await_rollout(part);
    }

    /// A user whose shell points at the aggregator's Service, and the port at which pods reach that too.
    fn admin(&self, scheme: &str) -> (User, u16) {
        let mut user = User::default();
        let port = fixed_port();
        self.cluster.command(&format!("expose {port} adsum/adsum-aggregator"));
        self.cluster.command(&format!("reach {port}"));
        user.make_certificate();
        user.set("ADSUM_ENDPOINT", &format!("{scheme}://127.0.0.1:{port}"));
        user.set("ADSUM_TOKEN", ADMIN);
        user.set("ADSUM_CA_FILE", "tls.crt");
        (user, port)
    }

    /// The lab has no provisioner, and the kubelet applies no `fsGroup` to a host's folder.
    fn provide_volume(&self, user: &User, claim: &str) {
        let folder = user.home().join(claim);
        std::fs::create_dir(&folder).unwrap();
        chown(&folder, Some(65_532), None).unwrap();
        let spec = json!({
            "capacity": {"storage": "10Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": folder},
            "claimRef": {"namespace": "adsum", "name": claim},
        });
        let name = json!({"name": claim});
        self.cluster.apply(&json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": name, "spec": spec}));
    }

    /// What `adsum doctor` finds amiss in the collector's pod.
    fn doctor(&self) -> String {
        let asking = "--namespace adsum exec deploy/adsum-collector -- adsum doctor -o json";
        problems(Process::start(self.cluster.kubectl_command(asking)).outcome())
    }

    /// Which of these the collector's ServiceAccount may do in `shop`, by `kubectl auth can-i`.
    fn allowed<'a>(&self, actions: &[&'a str]) -> Vec<&'a str> {
        let is_allowed = |action: &&str| {
            let mut asking = self.cluster.kubectl_command(&format!("auth can-i --as {COLLECTOR_ACCOUNT} {action}"));
            let answer = String::from_utf8(asking.output().unwrap().stdout).unwrap();
            assert!(answer == "yes\n" || answer.starts_with("no"), "can-i {action}: {answer}");
            answer == "yes\n"
        };
        actions.iter().copied().filter(is_allowed).collect()
    }
}

impl Drop for ChartCluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let asking = "--namespace adsum logs -l app.kubernetes.io/part-of=adsum --prefix --tail 30";
            if let Ok(output) = self.cluster.kubectl_command(asking).output() {
                eprintln!("--- its pods said:\n{}", String::from_utf8_lossy(&output.stdout));
            }
        }
    }
}

/// The records, or none while the Service has no pod.
fn records(user: &User) -> Vec<String> {
    let list: Value = serde_json::from_str(&user.try_run("get-deployments -o json").1).unwrap_or_default();
    list["items"].as_array().map(|items| gists(items)).unwrap_or_default()
}

#[track_caller]
fn await_ready(user: &User, workloads: &[&str]) {
    let expected = Vec::from_iter(workloads.iter().map(|name| format!("{name}@east ready live")));
    eventually(|| records(user), |seen| *seen == expected);
}

/// Waits until a Service that has just got its pod answers, and enrols `east`. Returns one field of the answer.
fn enrol(user: &User, field: &str) -> String {
    eventually(|| user.try_run("locations"), |(code, ..)| *code == Some(0));
    let enrolment: Value = serde_json::from_str(&user.run("location add east -o json")).unwrap();
    enrolment[field].as_str().unwrap().to_owned()
}

fn east(user: &User) -> Value {
    user.items("locations").remove(0)
}

/// Waits for a proof that whichever collector runs now has made.
fn await_new_proof(user: &User) {
    let confirmed = || east(user)["confirmedAt"].to_string();
    // The first change may be a last word of the collector before.
    for _ in 0..2 {
        let before = confirmed();
        eventually(confirmed, |now| *now > before);
    }
}
