//! A real cluster, in which Deployments are made, changed and deleted four times a second. Less often, an
//! operator's resource fails or recovers, and Flux tries a commit.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use adsum_tests::checkers::Checker;
use adsum_tests::lab::{Cluster, SERVE, kubeconfig, workload};
use adsum_tests::process::User;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

use super::depot::{self, Depot, FLAKY};
use super::write_log::{WriteLog, now};

/// Enough that a lost change is seldom overwritten before a proof covers it.
const WORKLOADS: u32 = 40;
const PAUSE: Duration = Duration::from_millis(250);
/// Every so many writes, the depot changes too.
const DEPOT_EVERY: u64 = 12;
const WRITE_DEADLINE: Duration = Duration::from_secs(5);
/// The collectors' kubeconfig, in the user's home.
pub const KUBECONFIG: &str = "kubeconfig";

/// The number in a workload's image, its wanted replicas, and its pods.
pub type Contents = BTreeMap<String, (u64, u64, Vec<String>)>;

#[derive(Clone)]
struct Access {
    http: Client,
    server: String,
    token: String,
}

#[derive(Default)]
pub struct Writer {
    access: Option<Access>,
    pub is_resting: bool,
    pub acknowledged: u64,
    /// The number of the last commit that Flux has begun to try.
    pub commit: u64,
}

pub struct Churn {
    pub writer: Checker<Writer>,
    pub write_log: Arc<Mutex<WriteLog>>,
    pub depot: Depot,
    pub cluster: Cluster,
}

fn names() -> impl Iterator<Item = String> {
    (0..WORKLOADS).map(|number| format!("app-{number}"))
}

/// Pods of an earlier Deployment of the same name can outlast it.
fn owns(owner: &Value, object: &Value) -> bool {
    object["metadata"]["ownerReferences"][0]["uid"] == owner["metadata"]["uid"]
}

impl Churn {
    pub fn start(user: &User, seed: u64) -> Self {
        let write_log = Arc::new(Mutex::new(WriteLog::of(names().chain([FLAKY.to_owned()]))));
        let log = write_log.clone();
        let writer = Checker::start(Writer::default(), async move |writer| keep_writing(writer, &log, seed).await);
        let churn = Self { writer, write_log, depot: Depot::new(), cluster: Cluster::without_node("faults") };
        churn.open(user);
        churn
    }

    /// Lets the collectors and the writer in.
    fn open(&self, user: &User) {
        let (access, admin) = self.cluster.access();
        self.cluster.kubectl("create serviceaccount adsum");
        self.depot.install(&self.cluster);
        let built_in = "namespaces,pods,deployments,replicasets,statefulsets,daemonsets,cronjobs,jobs";
        let resources = format!("{built_in},{}", depot::RESOURCES);
        self.cluster.kubectl(&format!("create clusterrole adsum --verb get,list,watch --resource {resources}"));
        self.grant();
        // To a collector whose clock is behind, the new certificate is not valid yet.
        let unchecked = json!({"server": access["server"], "insecure-skip-tls-verify": true});
        let token = self.cluster.kubectl("create token adsum --duration 24h");
        user.write(KUBECONFIG, &kubeconfig(&[("faults", unchecked, json!({"token": token.trim()}))]));

        let http = crate::https(&Path::new(&self.cluster.kubeconfig).with_file_name("ca.crt"));
        let [server, token] = [&access["server"], &admin["token"]].map(|it| it.as_str().unwrap().to_owned());
        self.writer.seen().access = Some(Access { http, server, token });
    }

    pub fn grant(&self) {
        self.cluster.kubectl("create clusterrolebinding adsum --clusterrole adsum --serviceaccount shop:adsum");
    }

    pub fn withdraw_rights(&self) {
        self.cluster.kubectl("delete clusterrolebinding adsum");
    }

    pub fn rebuild(&mut self, user: &User) {
        let deletions =
            Vec::from_iter(names().map(|name| (self.write_log.lock().unwrap().begin(&name, None, now()), name)));
        self.cluster.rebuild();
        deletions.iter().for_each(|(write, name)| self.write_log.lock().unwrap().acknowledge(name, *write, now()));
        self.open(user);
    }

    pub fn contents(&self) -> Contents {
        let listed: Value =
            serde_json::from_str(&self.cluster.kubectl("get deployments,replicasets,pods -o json")).unwrap();
        let of_kind =
            |kind: &'static str| listed["items"].as_array().unwrap().iter().filter(move |it| it["kind"] == kind);
        let name = |object: &Value| object["metadata"]["name"].as_str().unwrap().to_owned();
        let each = |workload: &Value| {
            let spec = &workload["spec"];
            let own = name(workload);
            let image = spec["template"]["spec"]["containers"][0]["image"].as_str().unwrap();
            let sets = || of_kind("ReplicaSet").filter(|set| *set == workload || owns(workload, set));
            let pods = of_kind("Pod").filter(|pod| sets().any(|set| owns(set, pod))).map(name).collect();
            (own, (image.rsplit(':').next().unwrap().parse().unwrap(), spec["replicas"].as_u64().unwrap(), pods))
        };
        // The garbage collector can miss a deletion, and leave a ReplicaSet behind for good.
        let is_orphan = |set: &&Value| set["spec"]["replicas"] != 0 && !of_kind("Deployment").any(|it| owns(it, set));
        of_kind("Deployment").chain(of_kind("ReplicaSet").filter(is_orphan)).map(each).collect()
    }
}

impl Access {
    fn patch_status(&self, path: &str, status: Value) -> RequestBuilder {
        let request = self.http.patch(format!("{}/{path}", self.server));
        request.header("content-type", "application/merge-patch+json").body(json!({"status": status}).to_string())
    }

    fn change_deployment(&self, name: &str, serial: Option<u64>, replicas: u32) -> RequestBuilder {
        let url = format!("{}/apis/apps/v1/namespaces/shop/deployments/{name}", self.server);
        let Some(serial) = serial else { return self.http.delete(url) };
        let mut object = workload("Deployment", name, replicas, &format!("{serial}"), SERVE);
        object["spec"]["strategy"] = json!({"type": "Recreate"});
        object["spec"]["template"]["spec"]["schedulerName"] = "none".into();
        let request = self.http.patch(format!("{url}?fieldManager=churn&force=true"));
        request.header("content-type", "application/apply-patch+yaml").body(object.to_string())
    }

    /// Whether the write was taken; nothing if that is not known.
    async fn send(&self, request: RequestBuilder) -> Option<bool> {
        match request.bearer_auth(&self.token).timeout(WRITE_DEADLINE).send().await {
            Ok(answer) if answer.status().is_server_error() => None,
            Ok(answer) => Some(answer.status().is_success()),
            Err(error) => error.is_connect().then_some(false),
        }
    }
}

async fn keep_writing(writer: &Mutex<Writer>, write_log: &Mutex<WriteLog>, seed: u64) {
    let mut random = StdRng::seed_from_u64(seed);
    for serial in 1_u64.. {
        tokio::time::sleep(PAUSE).await;
        let access = writer.lock().map(|it| it.access.clone().filter(|_| !it.is_resting)).unwrap();
        let Some(access) = access else { continue };
        let logged = async |name: &str, serial, request| {
            let write = write_log.lock().unwrap().begin(name, serial, now());
            match access.send(request).await {
                Some(true) => {
                    write_log.lock().unwrap().acknowledge(name, write, now());
                    writer.lock().unwrap().acknowledged += 1;
                }
                Some(false) => write_log.lock().unwrap().withdraw(name, write),
                None => {}
            }
        };
        let name = names().nth(random.random_range(0..WORKLOADS as usize)).unwrap();
        let kept = random.random_bool(0.85).then_some(serial);
        logged(&name, kept, access.change_deployment(&name, kept, random.random_range(0..3))).await;

        if serial % DEPOT_EVERY == 1 {
            let works = random.random_bool(0.7);
            let path = format!("apis/example.com/v1/namespaces/{}/widgets/{FLAKY}/status", depot::NAMESPACE);
            logged(FLAKY, works.then_some(serial), access.patch_status(&path, depot::widget_status(works))).await;
            writer.lock().unwrap().commit += 1;
            let statuses = depot::flux_statuses(writer.lock().unwrap().commit);
            for (path, status) in statuses {
                access.send(access.patch_status(&path, status)).await;
            }
        }
    }
}
