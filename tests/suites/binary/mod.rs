//! The built binary, without a cluster.

mod alerts;
mod aliases;
mod backup;
mod bad_input;
mod certificates;
mod client;
mod completion;
mod console;
mod demo;
mod demo_story;
pub mod doctor;
mod enrolment;
mod faketime;
mod inspect;
mod kinds_file;
mod lists;
mod manifests;
mod metrics;
mod open_files;
mod pages;
mod postgres;
mod releases;
mod reloading;
mod sign_in;
mod stalled_readers;
mod store_file;
mod tinyproxy;
mod tmux;
mod typos;
mod unseen;

use adsum_model::link::Report;
use adsum_tests::background::block_on;
use adsum_tests::eventually;
use adsum_tests::lab::kubeconfig;
use adsum_tests::live_collector::LiveCollector;
use adsum_tests::postgres::{Database, database_under_test};
use adsum_tests::process::{Process, User, fixed_port};
use adsum_tests::scripted::report;
use adsum_transport::{Endpoint, EndpointSettings, TokenSource};
use serde_json::json;

pub const ADMIN: &str = "the-first-admin-token";

/// A kubeconfig whose cluster is a closed port.
fn write_dead_kubeconfig(user: &User) {
    let cluster = json!({"server": format!("http://127.0.0.1:{}", fixed_port())});
    user.write("dead", &kubeconfig(&[("dead", cluster, json!({}))]));
}

/// Waits until a collector has connected this many times.
#[track_caller]
fn await_connections(collector: &Process, count: usize) {
    eventually(|| collector.stderr(), |log| log.matches("connected to the aggregator").count() == count);
}

/// The built aggregator, serving TLS, and a user whose shell points at it.
pub struct AggregatorProcess {
    pub process: Process,
    pub user: User,
    pub port: u16,
    command: String,
    /// Its store, if that is not in the folder `data`.
    database: Option<Database>,
}

impl AggregatorProcess {
    pub fn start(flags: &str) -> Self {
        Self::on(database_under_test(), flags)
    }

    pub fn on(database: Option<Database>, flags: &str) -> Self {
        let mut user = User::default();
        let port = fixed_port();
        user.make_certificate();
        user.set("ADSUM_TOKEN", ADMIN);
        user.set("ADSUM_ENDPOINT", &format!("https://127.0.0.1:{port}"));
        user.set("ADSUM_CA_FILE", "tls.crt");
        let shared = database.as_ref().map(|it| format!("--database-url {}", it.url())).unwrap_or_default();
        let command = format!(
            "aggregator --listen 127.0.0.1:{port} --data-dir data --tls-cert tls.crt --tls-key tls.key {shared} {flags}"
        );
        let process = user.start(&command);
        process.url();
        Self { process, user, port, command, database }
    }

    /// `kill -9`, and the same command again.
    pub fn crash_and_restart(&mut self) {
        self.process.kill();
        self.process = self.user.start(&self.command);
        self.process.url();
    }

    /// Another aggregator on its database, and that one's port.
    pub fn replica(&self) -> (Process, u16) {
        let port = fixed_port();
        let process = self.user.start(&self.command.replacen(&format!(":{} ", self.port), &format!(":{port} "), 1));
        process.url();
        (process, port)
    }

    fn signing_key(&self) -> String {
        match &self.database {
            Some(database) => database.sql("SELECT webhook_key FROM adsum_store"),
            None => std::fs::read_to_string(self.user.home().join("data/webhook.key")).unwrap(),
        }
    }

    /// All that its database holds, or every file in the data folder.
    pub fn stored(&self) -> String {
        match &self.database {
            Some(database) => database.dump(),
            None => crate::data_folder::contents(&self.user.home().join("data")),
        }
    }

    /// Starts a collector with a new token for its location.
    pub fn collector(&self, location: &str, flags: &str) -> Process {
        self.user.write(location, &self.user.run(&format!("token create --role collector --location {location}")));
        self.user.start(&format!("collector --location {location} --token-file {location} {flags}"))
    }

    /// The same, with no cluster behind it. Also returns the URL of its metrics.
    pub fn blind_collector(&self, location: &str, flags: &str) -> (Process, String) {
        write_dead_kubeconfig(&self.user);
        let collector = self.collector(location, &format!("--kubeconfig dead --metrics-listen 127.0.0.1:0 {flags}"));
        let url = collector.await_output("Serving metrics on ");
        (collector, url)
    }

    /// A live location in which this many workloads are ready.
    pub fn live_collector(&self, location: &str, workloads: u32) -> LiveCollector {
        self.live_collector_with(location, move || {
            (0..workloads).map(|it| report(&format!("shop/app-{it}"), "v1", 3)).collect()
        })
    }

    pub fn live_collector_with(
        &self,
        location: &str,
        reports: impl Fn() -> Vec<Report> + Send + 'static,
    ) -> LiveCollector {
        let token = self.user.run(&format!("token create --role collector --location {location}"));
        let endpoint = Endpoint::new(EndpointSettings {
            url: format!("https://127.0.0.1:{}", self.port),
            token: TokenSource::Value(token.into()),
            ca_file: Some(self.user.home().join("tls.crt")),
            allow_plaintext: false,
        });
        let live_collector = LiveCollector::start(endpoint.unwrap(), location, reports);
        eventually(|| self.user.items(&format!("locations --location {location}")), |it| it[0]["freshness"] == "live");
        live_collector
    }

    pub fn metrics(&self) -> String {
        self.metrics_for(ADMIN)
    }

    pub fn metrics_for(&self, token: &str) -> String {
        crate::answer(self.request("/metrics").bearer_auth(token)).unwrap()
    }

    /// The body of an admin's answer, whatever its status.
    fn get(&self, path: &str) -> String {
        block_on(async { self.request(path).bearer_auth(ADMIN).send().await?.text().await }).unwrap()
    }

    fn request(&self, path: &str) -> reqwest::RequestBuilder {
        crate::https(&self.user.home().join("tls.crt")).get(format!("https://127.0.0.1:{}{path}", self.port))
    }
}
