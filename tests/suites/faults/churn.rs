//! A real cluster, in which Deployments are made, changed and deleted four times a second.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use adsum_tests::checkers::Checker;
use adsum_tests::lab::{Cluster, SERVE, kubeconfig, workload};
use adsum_tests::process::User;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use reqwest::Client;
use serde_json::{Value, json};

use super::write_log::{WriteLog, now};

/// Enough that a lost change is seldom overwritten before a proof covers it.
const WORKLOADS: u32 = 40;
const PAUSE: Duration = Duration::from_millis(250);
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
}

pub struct Churn {
    pub writer: Checker<Writer>,
    pub write_log: Arc<Mutex<WriteLog>>,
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
        let write_log = Arc::new(Mutex::new(WriteLog::of(names())));
        let log = write_log.clone();
        let writer = Checker::start(Writer::default(), async move |writer| keep_writing(writer, &log, seed).await);
        let churn = Self { writer, write_log, cluster: Cluster::without_node("faults") };
        churn.open(user);
        churn
    }

    /// Lets the collectors and the writer in.
    fn open(&self, user: &User) {
        let (access, admin) = self.cluster.access();
        self.cluster.kubectl("create serviceaccount adsum");
        self.cluster.kubectl("create clusterrole adsum --verb get,list,watch --resource namespaces,pods,deployments,replicasets,statefulsets,daemonsets,cronjobs,jobs");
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
        let each = |deployment: &Value| {
            let spec = &deployment["spec"];
            let own = name(deployment);
            let image = spec["template"]["spec"]["containers"][0]["image"].as_str().unwrap();
            let sets = || of_kind("ReplicaSet").filter(|set| owns(deployment, set));
            let pods = of_kind("Pod").filter(|pod| sets().any(|set| owns(set, pod))).map(name).collect();
            (own, (image.rsplit(':').next().unwrap().parse().unwrap(), spec["replicas"].as_u64().unwrap(), pods))
        };
        of_kind("Deployment").map(each).collect()
    }
}

async fn keep_writing(writer: &Mutex<Writer>, write_log: &Mutex<WriteLog>, seed: u64) {
    let mut random = StdRng::seed_from_u64(seed);
    for serial in 1.. {
        tokio::time::sleep(PAUSE).await;
        let access = writer.lock().map(|it| it.access.clone().filter(|_| !it.is_resting)).unwrap();
        let Some(Access { http, server, token }) = access else { continue };
        let name = names().nth(random.random_range(0..WORKLOADS as usize)).unwrap();
        let url = format!("{server}/apis/apps/v1/namespaces/shop/deployments/{name}");
        let serial = random.random_bool(0.85).then_some(serial);
        let request = serial.map_or(http.delete(&url), |serial| {
            let mut object = workload("Deployment", &name, random.random_range(0..3), &format!("{serial}"), SERVE);
            object["spec"]["strategy"] = json!({"type": "Recreate"});
            object["spec"]["template"]["spec"]["schedulerName"] = "none".into();
            let request = http.patch(format!("{url}?fieldManager=churn&force=true"));
            request.header("content-type", "application/apply-patch+yaml").body(object.to_string())
        });
        let write = write_log.lock().unwrap().begin(&name, serial, now());
        match request.bearer_auth(token).timeout(WRITE_DEADLINE).send().await {
            Ok(answer) if answer.status().is_success() => {
                write_log.lock().unwrap().acknowledge(&name, write, now());
                writer.lock().unwrap().acknowledged += 1;
            }
            Ok(answer) if answer.status().is_client_error() => write_log.lock().unwrap().withdraw(&name, write),
            Err(error) if error.is_connect() => write_log.lock().unwrap().withdraw(&name, write),
            _ => {}
        }
    }
}
