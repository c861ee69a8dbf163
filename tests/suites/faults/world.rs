//! Everything that faults happen to.
//!
//! ```text
//! cluster ── east ── relay ── nginx ──┐           ┌─ aggregator ── relay ─┐
//!        └── west ── relay ───────────┴─ balancer ┴─ aggregator ── relay ─┴─ PostgreSQL
//! ```
//!
//! With SQLite there is one aggregator.

use adsum_tests::background::block_on;
use adsum_tests::daemon::Daemon;
use adsum_tests::postgres::{Postgres, url_at};
use adsum_tests::process::{User, fixed_port};
use adsum_tests::proxy::Proxy;
use adsum_tests::relay::Relay;
use adsum_tests::{endpoint, eventually};
use adsum_transport::{Channel, Endpoint, EndpointSettings, TokenSource};
use serde_json::{Value, json};

use super::churn::{Churn, KUBECONFIG};
use super::herd::Herd;

pub const ADMIN: &str = "an-admin-token-that-is-too-long-to-guess";
pub const SILENT_AFTER_SECONDS: u64 = 12;
/// Both watch the one cluster.
pub const LOCATIONS: [&str; 2] = ["east", "west"];

pub struct World {
    pub collectors: Vec<Daemon>,
    pub aggregators: Vec<Daemon>,
    ports: Vec<u16>,
    /// What east's collector and the follower go through, and what west's and the ledger do.
    pub links: [Relay; 2],
    pub proxy: Option<Proxy>,
    balancer: Relay,
    pub store_links: Vec<Relay>,
    pub postgres: Option<Postgres>,
    pub herd: Herd,
    /// Streams that are never read.
    pub stalled: Vec<Channel>,
    /// Theirs.
    pub runtime: tokio::runtime::Runtime,
    pub churn: Churn,
    pub user: User,
}

fn url(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}

impl World {
    pub fn start(postgres: Option<Postgres>, seed: u64) -> Self {
        let mut user = User::default();
        user.make_certificate();
        user.set("ADSUM_TOKEN", ADMIN);
        user.set("ADSUM_CA_FILE", "tls.crt");
        let (mut stores, mut store_links) = (vec!["--data-dir data".to_owned()], Vec::new());
        if let Some(postgres) = &postgres {
            let database = postgres.create_database();
            store_links = Vec::from([(); 2].map(|()| Relay::before(&[postgres.port])));
            stores = store_links.iter().map(|it| format!("--database-url {}", url_at(it.port, &database))).collect();
        }
        let ports: Vec<_> = stores.iter().map(|_| fixed_port()).collect();
        let ages = format!("--silent-after {SILENT_AFTER_SECONDS}s --stale-after 20s --expire-after 90s");
        let aggregator = |(port, store)| Daemon::start(&user, &format!("aggregator --listen 127.0.0.1:{port} {store} {ages}"), 0);
        let balancer = Relay::before(&ports);
        let mut world = Self {
            collectors: Vec::new(),
            aggregators: ports.iter().zip(&stores).map(aggregator).collect(),
            links: [Relay::before(&[]), Relay::before(&[balancer.port])],
            proxy: None,
            balancer,
            store_links,
            postgres,
            herd: Herd::before(&ports),
            ports,
            stalled: Vec::new(),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
            churn: Churn::start(&user, seed),
            user,
        };
        world.await_aggregators();
        world.start_proxy();
        for (position, location) in LOCATIONS.into_iter().enumerate() {
            world.user.write(location, &world.enrol(location));
            world.collectors.push(world.start_collector(position));
        }
        world.herd.tokens = Herd::locations().map(|location| world.enrol(&location)).collect();
        world
    }

    pub fn start_proxy(&mut self) {
        let proxy = Proxy::before(&url(self.balancer.port), "", &self.user, &self.churn.cluster);
        self.links[0].point_at(&[proxy.port]);
        self.proxy = Some(proxy);
    }

    /// West's is limited to the one namespace.
    pub fn start_collector(&self, position: usize) -> Daemon {
        let (location, limit) = (LOCATIONS[position], ["", "--namespace shop"][position]);
        let (cluster, aggregator) = (format!("--kubeconfig {KUBECONFIG} --context faults {limit}"), self.link_url(position));
        let arguments = format!("collector --location {location} --token-file {location} --endpoint {aggregator} {cluster}");
        Daemon::start(&self.user, &arguments, 0)
    }

    /// One that finds its database away as it starts gives up, and is started again as an orchestrator would.
    pub fn await_aggregators(&mut self) {
        for daemon in &mut self.aggregators {
            let look = || {
                let (has_ended, said) = (daemon.process.has_ended(), daemon.process.stdout() + &daemon.process.stderr());
                let has_listened = said.contains("Listening on");
                if has_ended {
                    assert!(!has_listened && said.contains("PostgreSQL"), "an aggregator ended by itself: {said}");
                    daemon.restart(&self.user);
                }
                has_listened
            };
            eventually(look, |has_listened| *has_listened);
        }
    }

    /// A new collector token.
    pub fn enrol(&self, location: &str) -> String {
        let (admin, grant) = (&self.admins()[0], json!({"role": "collector", "locations": [location]}));
        block_on(admin.post::<Value>("/v1/tokens", &grant)).unwrap()["secret"].as_str().unwrap().to_owned()
    }

    /// Each aggregator, with nothing in between.
    pub fn admins(&self) -> Vec<Endpoint> {
        self.ports.iter().map(|port| endpoint(&url(*port), ADMIN)).collect()
    }

    fn link_url(&self, position: usize) -> String {
        let port = self.links[position].port;
        if position == 0 { format!("https://127.0.0.1:{port}/status") } else { url(port) }
    }

    pub fn through_link(&self, position: usize, token: &str) -> Endpoint {
        let (token, ca_file) = (TokenSource::Value(token.into()), Some(self.user.home().join("tls.crt")));
        Endpoint::new(EndpointSettings { url: self.link_url(position), token, ca_file, allow_plaintext: false }).unwrap()
    }
}
