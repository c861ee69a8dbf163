//! The built binary against real Kubernetes. These need root and Debian; `tests/run` skips them elsewhere.

mod access;
mod alerts;
mod argo_cd;
mod causes;
mod charts;
mod console;
mod cpln;
mod cron;
mod custom_kinds;
mod endpoints;
mod enrolment;
mod exec;
mod flux;
mod gate;
mod helm;
mod jobs;
mod neighbours;
mod on_call;
mod operators;
mod outages;
mod postgres;
mod replicas;
mod rollouts;
mod session_guards;
mod sign_in;
mod traefik;

use std::io::{Read, Write};
use std::net::TcpStream;

use adsum_tests::eventually;
use adsum_tests::lab::{Cluster, SERVE, workload};
use adsum_tests::process::Process;
use serde_json::Value;

use crate::binary::AggregatorProcess;
use crate::{await_line, gists};

/// Two clusters, each with its collector, and their aggregator.
struct Fleet {
    collectors: [Process; 2],
    server: AggregatorProcess,
    east: Cluster,
    west: Cluster,
    flags: &'static str,
}

impl Fleet {
    /// `flags` go to all three processes, and `thresholds` to the aggregator.
    fn start(thresholds: &str, flags: &'static str) -> Self {
        let (east, west) = std::thread::scope(|scope| {
            let west = scope.spawn(|| Cluster::up("west"));
            (Cluster::up("east"), west.join().unwrap())
        });
        let server = AggregatorProcess::start(&format!("{thresholds} {flags}"));
        let collectors = [("east", &east), ("west", &west)]
            .map(|(name, it)| server.collector(name, &format!("--kubeconfig {} {flags}", it.kubeconfig)));
        Self { collectors, server, east, west, flags }
    }

    fn apply_to_both(&self, object: &Value) {
        self.east.apply(object);
        self.west.apply(object);
    }

    fn restart_east_collector(&mut self) {
        self.collectors[0].kill();
        self.collectors[0] =
            self.server.collector("east", &format!("--kubeconfig {} {}", self.east.kubeconfig, self.flags));
    }
}

/// One cluster, its collector and their aggregator.
struct SingleCluster {
    collector: Process,
    server: AggregatorProcess,
    cluster: Cluster,
    flags: String,
}

impl SingleCluster {
    /// `thresholds` go to the aggregator, and `flags` to the collector.
    fn start(thresholds: &str, flags: &str) -> Self {
        let cluster = Cluster::up("east");
        let server = AggregatorProcess::start(thresholds);
        let flags = format!("--kubeconfig {} {flags}", cluster.kubeconfig);
        Self { collector: server.collector("east", &flags), server, cluster, flags }
    }

    /// Kills both sides, and waits until the new collector has proved its data.
    fn restart_both(&mut self) {
        self.collector.kill();
        self.server.crash_and_restart();
        let confirmed = |server: &AggregatorProcess| server.user.items("locations")[0]["confirmedAt"].to_string();
        let before = confirmed(&self.server);
        self.collector = self.server.collector("east", &self.flags);
        eventually(|| confirmed(&self.server), |now| *now > before);
    }

    /// The same, with other flags for the collector.
    fn restart_with(&mut self, flags: &str) {
        self.flags = flags.to_owned();
        self.restart_both();
    }

    /// The same, with no rights but those that the collector's chart grants.
    fn use_the_charts_rights(&mut self) {
        self.server.user.write("account", &grant_the_charts_rights(&self.cluster));
        self.restart_with("--kubeconfig account");
    }

    #[track_caller]
    fn await_where(&self, commit: &str, words: &str) {
        eventually(|| self.server.user.run(&format!("where {commit}")), |said| said.contains(words));
    }

    fn status(&self, workload: &str) -> Value {
        let records = self.server.user.items(&format!("get-deployments shop/{workload}"));
        records.first().map_or(Value::Null, |record| record["status"].clone())
    }

    /// Waits for a state and reason, such as `failed ConfigError`, with these words in the message.
    #[track_caller]
    fn await_verdict(&self, workload: &str, standing: &str, words: &str) -> Value {
        eventually(
            || self.status(workload),
            |status| {
                let text = |field| status[field].as_str().unwrap_or_default();
                format!("{} {}", text("state"), text("reason")) == standing && text("message").contains(words)
            },
        )
    }

    /// Rolls out `web`, whose pods serve their image's tag on port 80, and waits until it is ready.
    fn serve_web(&self, replicas: u32) {
        self.cluster.apply(&workload("Deployment", "web", replicas, "v1", &format!("httpd -h /www; {SERVE}")));
        self.await_verdict("web", "ready Ready", "");
    }

    /// The names of a workload's pods.
    fn pods(&self, workload: &str) -> Vec<String> {
        let replicas = self.server.user.items(&format!("replicas shop/{workload}"));
        replicas.iter().map(|replica| replica["name"].as_str().unwrap().to_owned()).collect()
    }

    /// A workload's events and their versions, such as `ready v1`, oldest first.
    fn history(&self, workload: &str) -> Vec<String> {
        let each = |it: &Value| format!("{} {}", it["event"], it["release"]["version"]).replace('"', "");
        self.server.user.items(&format!("history shop/{workload}")).iter().rev().map(each).collect()
    }
}

/// Returns a kubeconfig that has them.
fn grant_the_charts_rights(cluster: &Cluster) -> String {
    let chart = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/helm/adsum-collector");
    let values = "--set location=any,endpoint=https://adsum.example.com,existingSecret=none";
    let rights = cluster.helm(
        &format!("template adsum-collector {chart} --namespace shop --show-only templates/rbac.yaml {values}"),
        "",
    );
    serde_saphyr::from_multiple::<Value>(&rights).unwrap().iter().for_each(|object| cluster.apply(object));
    cluster.kubeconfig_of("adsum-collector")
}

/// Asks a local port for its front page, and reads to the connection's end.
fn front_page(address: &str) -> std::io::Result<String> {
    let mut socket = TcpStream::connect(address)?;
    let mut answer = String::new();
    socket.set_read_timeout(Some(adsum_tests::WAIT_TIMEOUT))?;
    socket.write_all(b"GET / HTTP/1.0\r\n\r\n")?;
    socket.read_to_string(&mut answer)?;
    Ok(answer.rsplit("\r\n").next().unwrap().to_owned())
}

/// Each condition of a status, such as `Routed=False`.
fn conditions(status: &Value) -> String {
    let each = |it: &Value| format!("{}={}", it["type"].as_str().unwrap(), it["status"].as_str().unwrap());
    status["conditions"].as_array().unwrap().iter().map(each).collect::<Vec<_>>().join(" ")
}

impl AggregatorProcess {
    /// Waits until the records are these, and returns them.
    #[track_caller]
    fn await_records(&self, expected: &[&str]) -> Vec<Value> {
        eventually(|| self.user.items("get-deployments"), |records| gists(records) == expected)
    }

    /// Starts a `--watch -o json`, and waits for its snapshot.
    fn watch(&self, arguments: &str) -> Process {
        let watch = self.user.start(&format!("get-deployments {arguments} --watch -o json"));
        eventually(|| watch.records().len(), |records| *records > 0);
        watch
    }
}

/// Such as `v2 1/2, v1 2/2`.
fn versions(record: &Value) -> String {
    let each = |it: &Value| format!("{} {}/{}", it["label"].as_str().unwrap(), it["replicasReady"], it["desiredScale"]);
    record["status"]["versions"].as_array().unwrap().iter().map(each).collect::<Vec<_>>().join(", ")
}
