//! An aggregator as it is deployed, with TLS, tokens and a durable store, and a simulated fleet reporting to it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use adsum_tests::background::block_on;
use adsum_tests::lab::Cluster;
use adsum_tests::postgres::Postgres;
use adsum_tests::process::{Process, User, binary, fixed_port};
use adsum_tests::usage::{cpu, memory};
use adsum_transport::{Endpoint, EndpointSettings, TokenSource};
use serde_json::{Value, json};

use crate::load::{Load, location};

pub const ADMIN: &str = "the-benchmarks-admin-token";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Store {
    Sqlite,
    Postgres,
}

#[derive(Clone, Copy)]
pub struct Size {
    pub records: usize,
    pub locations: usize,
}

impl Size {
    /// Of ten locations, in tenths of the mean.
    const TENTHS: [usize; 10] = [10, 2, 13, 5, 25, 3, 8, 18, 6, 10];

    /// How many workloads a location has. Each ring has locations of every size.
    pub fn of_location(self, number: usize) -> usize {
        (self.records / self.locations * Self::TENTHS[(number + number / 10) % 10]).div_ceil(10)
    }

    /// How many workloads are in every location.
    pub fn everywhere(self) -> usize {
        (0..10).map(|number| self.of_location(number)).min().unwrap()
    }

    /// The records that there are, which rounding may make a few more than were asked for.
    pub fn total(self) -> usize {
        (0..self.locations).map(|number| self.of_location(number)).sum()
    }
}

/// Which `adsum` is measured.
#[derive(Clone)]
pub struct Build {
    pub binary: PathBuf,
    pub is_released: bool,
}

impl Build {
    pub fn current() -> Self {
        Self { binary: binary().to_owned(), is_released: false }
    }

    pub fn scope(&self, what: &str) -> String {
        if self.is_released { format!("{what}, released") } else { what.to_owned() }
    }
}

pub struct Aggregator {
    pub process: Process,
    /// A user whose shell points at the aggregator.
    pub user: User,
    binary: PathBuf,
    arguments: String,
    url: String,
    postgres: Option<(Postgres, String)>,
}

impl Aggregator {
    pub fn start(build: &Build, store: Store, flags: &str) -> Self {
        Self::start_at(build, "https", store, &format!("--tls-cert tls.crt --tls-key tls.key {flags}"))
    }

    /// For a browser, which would not trust the certificate.
    pub fn without_tls() -> Self {
        Self::start_at(&Build::current(), "http", Store::Sqlite, "")
    }

    fn start_at(build: &Build, scheme: &str, store: Store, flags: &str) -> Self {
        let mut user = User::default();
        let address = format!("127.0.0.1:{}", fixed_port());
        let postgres = (store == Store::Postgres).then(Postgres::start).map(|server| {
            let database = server.create_database();
            user.set("ADSUM_DATABASE_URL", &server.url(&database));
            (server, database)
        });
        user.make_certificate();
        user.set("ADSUM_TOKEN", ADMIN);
        user.set("ADSUM_CA_FILE", "tls.crt");
        user.set("ADSUM_ENDPOINT", &format!("{scheme}://{address}"));
        let arguments = format!("aggregator --listen {address} --data-dir data --log-level warn {flags}");
        let mut command = user.program(&build.binary);
        command.args(arguments.split_whitespace());
        let process = Process::start(command);
        Self { url: process.url(), process, user, binary: build.binary.clone(), arguments, postgres }
    }

    /// A command of the same build.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.user.program(&self.binary);
        command.args(arguments.split_whitespace());
        command
    }

    /// `kill -9`, and the same command again.
    pub fn restart(&mut self) {
        self.process.kill();
        self.process = Process::start(self.command(&self.arguments));
    }

    pub fn endpoint(&self, token: &str) -> Endpoint {
        let token = TokenSource::Value(token.into());
        let ca_file = Some(self.user.home().join("tls.crt"));
        Endpoint::new(EndpointSettings { url: self.url.clone(), token, ca_file, allow_plaintext: false }).unwrap()
    }

    pub fn admin(&self) -> Endpoint {
        self.endpoint(ADMIN)
    }

    /// A real collector.
    pub fn collector(&self, location: &str, kubeconfig: &str, flags: &str) -> Process {
        self.user.write(location, &self.user.run(&format!("token create --role collector --location {location}")));
        let own = format!("--location {location} --token-file {location} --kubeconfig {kubeconfig}");
        Process::start(self.command(&format!("collector {own} {flags}")))
    }

    /// The same, in the cluster's own network.
    pub fn collector_inside(&self, location: &str, cluster: &Cluster, flags: &str) -> Process {
        self.user.write(location, &self.user.run(&format!("token create --role collector --location {location}")));
        let port = self.url.rsplit(':').next().unwrap();
        cluster.command(&format!("reach {port}"));
        let mut command = cluster.enter(&self.binary);
        command.current_dir(self.user.home()).args(["collector", "--location", location, "--token-file", location]);
        command
            .args(["--ca-file=tls.crt", &format!("--endpoint=https://10.244.0.1:{port}")])
            .args(flags.split_whitespace());
        command.arg("--kubeconfig").arg(Path::new(&cluster.kubeconfig).with_file_name("inner.kubeconfig"));
        Process::start(command)
    }

    /// The body of its answer, whatever the status; empty if there is none.
    pub fn get(&self, path: &str) -> String {
        let mut curl = self.user.program("curl");
        curl.args(["--silent", "--cacert", "tls.crt", "--oauth2-bearer", ADMIN, &format!("{}{path}", self.url)]);
        String::from_utf8(curl.output().unwrap().stdout).unwrap()
    }

    /// A collector's endpoint for each of so many locations, which form ten rings.
    pub fn enrol(&self, locations: usize) -> Vec<Endpoint> {
        block_on(async {
            let admin = self.admin();
            let mut endpoints = Vec::new();
            for number in 0..locations {
                let labels = json!({"ring": (number % 10).to_string()});
                let grant = json!({"role": "collector", "locations": [location(number)], "labels": labels});
                let token: Value = admin.post("/v1/tokens", &grant).await.unwrap();
                endpoints.push(self.endpoint(token["secret"].as_str().unwrap()));
            }
            endpoints
        })
    }

    pub fn fill(&self, size: Size) -> Load {
        Load::start(self.enrol(size.locations), size)
    }

    /// How many records are listed in the locations whose names begin so; nothing while it does not answer.
    pub fn records(&self, prefix: &str) -> Option<usize> {
        let roster: Value = block_on(self.admin().get("/v1/locations", &())).ok()?;
        let locations =
            roster["items"].as_array()?.iter().filter(|it| it["name"].as_str().unwrap().starts_with(prefix));
        Some(locations.map(|it| it["workloads"]["total"].as_u64().unwrap() as usize).sum())
    }

    /// CPU time, including PostgreSQL's.
    pub fn cpu(&self) -> Duration {
        cpu(self.process.id()) + self.postgres.as_ref().map(|(server, _)| cpu(server.id())).unwrap_or_default()
    }

    /// Does at once what PostgreSQL does by itself for some minutes after a burst of updates.
    pub fn vacuum(&self) {
        self.postgres.iter().for_each(|(server, name)| drop(server.sql(name, "VACUUM ANALYZE")));
    }

    pub fn resident(&self) -> f64 {
        memory(self.process.id(), "VmRSS")
    }

    pub fn peak(&self) -> f64 {
        memory(self.process.id(), "VmHWM")
    }

    /// In MiB. PostgreSQL's write-ahead log is left out, since its settings fix its size.
    pub fn disk(&self) -> f64 {
        let files =
            || self.user.home().join("data").read_dir().unwrap().map(|it| it.unwrap().metadata().unwrap().len());
        let bytes: u64 = match &self.postgres {
            Some((server, name)) => server.sql(name, "SELECT pg_database_size(current_database())").parse().unwrap(),
            None => files().sum(),
        };
        bytes as f64 / 1_048_576.0
    }
}

/// The percentage of a core that is used over a time.
pub fn share_of_a_core(over: Duration, cpu: impl Fn() -> Duration) -> f64 {
    let started = Instant::now();
    let before = cpu();
    std::thread::sleep(over);
    100.0 * (cpu() - before).div_duration_f64(started.elapsed())
}

/// The deadline is only there to turn a hang into a failure.
#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_mins(20), "it does not come to that");
        std::thread::sleep(Duration::from_millis(5).max(started.elapsed() / 200));
    }
}
