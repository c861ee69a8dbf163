//! Programs that make a new name for each run. This also plays the Job controller and the kubelet, so the cluster's
//! controllers must be stopped.

use std::time::{Duration, SystemTime};

use adsum_model::Timestamp;
use futures::future::join_all;
use rand::{random_bool, random_range};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::time::sleep;

use crate::api_server::ApiServer;

pub const PODS: &str = "/api/v1/namespaces/shop/pods";
const JOBS: &str = "/apis/batch/v1/namespaces/shop/jobs";
/// The first word of each family's names.
pub const FAMILIES: [&str; 5] = ["runner", "build", "pipeline", "spark", "report"];
const FAILING: f64 = 0.05;
const PENDING: Duration = Duration::from_secs(1);
const RUNNING_MILLIS: std::ops::Range<u64> = 2_000..8_000;
/// From a run's end to its deletion.
const LINGERING: Duration = Duration::from_secs(2);
const REQUESTS_AT_ONCE: usize = 16;
const KUBERNETES_ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
/// One in 14 words of eight of these has no digit, and so does not look random.
const LETTERS_AND_DIGITS: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789";
const HEX: &[u8] = b"0123456789abcdef";

pub struct Runners {
    api: ApiServer,
    requests: Semaphore,
}

impl Runners {
    pub fn new(api: ApiServer) -> Self {
        Self { api, requests: Semaphore::new(REQUESTS_AT_ONCE) }
    }

    /// One run, from its creation to its deletion.
    pub async fn run(&self, number: usize) {
        let fails = random_bool(FAILING);
        match number % 10 {
            0 | 3 | 5 | 8 => self.gitlab(number, fails).await,
            1 | 6 => self.delete_soon(self.job(json!({"generateName": "build-"}), "build", fails).await).await,
            2 | 7 => self.workflow(fails).await,
            4 => self.spark(fails).await,
            // Nothing ever deletes these.
            _ => drop(self.job(json!({"name": format!("report-{}", number / 10)}), "report", fails).await),
        }
    }

    async fn gitlab(&self, number: usize, fails: bool) {
        let project = number % 37;
        let slot = number % 23;
        let word = word(LETTERS_AND_DIGITS, 8);
        let name = format!("runner-t3x9ab2c-project-{project}-concurrent-{slot}-{word}");
        self.delete_soon(vec![self.pod(json!({"name": name}), &spec("runner"), fails).await]).await;
    }

    /// Two steps in turn. The cluster does not know the owner's kind, so adsum has only the pods to go by.
    async fn workflow(&self, fails: bool) {
        let name = format!("pipeline-{}", word(KUBERNETES_ALPHABET, 5));
        let workflow = json!({
            "apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "metadata": {"name": name, "uid": word(HEX, 32)},
        });
        let mut steps = Vec::new();
        for (step, fails) in [("fetch", false), ("train", fails)] {
            let name = format!("{name}-{step}-{}", rand::random::<u32>());
            steps.push(
                self.pod(json!({"name": name, "ownerReferences": owned_by(&workflow)}), &spec(step), fails).await,
            );
        }
        self.delete_soon(steps).await;
    }

    /// A driver that owns two executors, and deletes them before it ends.
    async fn spark(&self, fails: bool) {
        let name = format!("spark-etl-{}", word(HEX, 16));
        let driver = self.start_pod(json!({"name": format!("{name}-driver")}), &spec("spark")).await;
        join_all([1, 2].map(async |number| {
            let metadata = json!({"name": format!("{name}-exec-{number}"), "ownerReferences": owned_by(&driver)});
            let executor = self.start_pod(metadata, &spec("spark")).await;
            work().await;
            self.delete(&executor).await;
        }))
        .await;
        self.end_pod(&driver, fails).await;
        self.delete_soon(vec![driver]).await;
    }

    /// Takes a Job to its end, and returns it and its pod.
    pub async fn job(&self, metadata: Value, image: &str, fails: bool) -> Vec<Value> {
        let spec = spec(image);
        let job = json!({"metadata": metadata, "spec": {"backoffLimit": 0, "template": {"spec": spec}}});
        let job = self.send(Method::POST, JOBS, Some(&job)).await;
        self.set_status(&job, json!({"startTime": now(), "active": 1})).await;
        let metadata = json!({
            "generateName": format!("{}-", name_of(&job)), "ownerReferences": owned_by(&job),
            "labels": job["spec"]["template"]["metadata"]["labels"],
        });
        let pod = self.pod(metadata, &spec, fails).await;
        let conditions = |types: [&str; 2], reason: &str| {
            types.map(|it| json!({"type": it, "status": "True", "reason": reason, "lastTransitionTime": now()}))
        };
        let status = if fails {
            json!({"active": 0, "failed": 1, "conditions": conditions(["FailureTarget", "Failed"], "BackoffLimitExceeded")})
        } else {
            let conditions = conditions(["SuccessCriteriaMet", "Complete"], "CompletionsReached");
            json!({"active": 0, "succeeded": 1, "completionTime": now(), "conditions": conditions})
        };
        self.set_status(&job, status).await;
        vec![job, pod]
    }

    async fn pod(&self, metadata: Value, spec: &Value, fails: bool) -> Value {
        let pod = self.start_pod(metadata, spec).await;
        work().await;
        self.end_pod(&pod, fails).await;
        pod
    }

    async fn start_pod(&self, metadata: Value, spec: &Value) -> Value {
        let pod = self.send(Method::POST, PODS, Some(&json!({"metadata": metadata, "spec": spec}))).await;
        sleep(PENDING).await;
        self.set_running(&pod).await
    }

    pub async fn set_running(&self, pod: &Value) -> Value {
        self.set_status(pod, pod_status(pod, "Running", json!({"running": {"startedAt": now()}}))).await
    }

    async fn end_pod(&self, pod: &Value, fails: bool) {
        let (phase, reason) = if fails { ("Failed", "Error") } else { ("Succeeded", "Completed") };
        let started = &pod["status"]["containerStatuses"][0]["state"]["running"]["startedAt"];
        let exit = json!({"exitCode": u8::from(fails), "reason": reason, "startedAt": started, "finishedAt": now()});
        self.set_status(pod, pod_status(pod, phase, json!({"terminated": exit}))).await;
    }

    pub async fn delete_soon(&self, objects: Vec<Value>) {
        sleep(LINGERING).await;
        for object in &objects {
            self.delete(object).await;
        }
    }

    /// By default a Job would wait for the garbage collector.
    async fn delete(&self, object: &Value) {
        self.send(Method::DELETE, &format!("{}?propagationPolicy=Background", path_of(object)), None).await;
    }

    async fn set_status(&self, object: &Value, status: Value) -> Value {
        self.send(Method::PATCH, &format!("{}/status", path_of(object)), Some(&json!({"status": status}))).await
    }

    pub async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Value {
        let _turn = self.requests.acquire().await.unwrap();
        self.api.send(method, path, body).await.json().await.unwrap()
    }
}

async fn work() {
    sleep(Duration::from_millis(random_range(RUNNING_MILLIS))).await;
}

fn word(alphabet: &[u8], length: usize) -> String {
    (0..length).map(|_| char::from(alphabet[random_range(0..alphabet.len())])).collect()
}

fn now() -> String {
    Timestamp::from(SystemTime::now()).to_seconds()
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

fn path_of(object: &Value) -> String {
    format!("{}/{}", if object["kind"] == "Job" { JOBS } else { PODS }, name_of(object))
}

fn owned_by(owner: &Value) -> Value {
    json!([{
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name_of(owner),
        "uid": owner["metadata"]["uid"], "controller": true,
    }])
}

/// No two runs have a value in common.
fn spec(image: &str) -> Value {
    let env = Vec::from_iter((0..10).map(|it| json!({"name": format!("SETTING_{it}"), "value": word(HEX, 40)})));
    let container = json!({"name": "app", "image": format!("registry.example/{image}:1.0.0"), "env": env});
    json!({"restartPolicy": "Never", "schedulerName": "none", "containers": [container]})
}

fn pod_status(pod: &Value, phase: &str, state: Value) -> Value {
    let is_ready = phase == "Running";
    let container = json!({
        "name": "app", "image": pod["spec"]["containers"][0]["image"], "imageID": "", "ready": is_ready,
        "restartCount": 0, "state": state,
    });
    let ready =
        json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }, "lastTransitionTime": now()});
    json!({"phase": phase, "conditions": [ready], "containerStatuses": [container]})
}
