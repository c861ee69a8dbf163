//! The built aggregator as it is deployed: two that share PostgreSQL, or one on SQLite, behind a load balancer.

use adsum_transport::Endpoint;
use serde_json::{Value, json};

use crate::background::block_on;
use crate::daemon::Daemon;
use crate::postgres::{Postgres, url_at};
use crate::process::{User, fixed_port};
use crate::relay::Relay;
use crate::{endpoint, eventually};

pub const ADMIN: &str = "an-admin-token-that-is-too-long-to-guess";

pub struct Service {
    pub aggregators: Vec<Daemon>,
    pub ports: Vec<u16>,
    pub balancer: Relay,
    /// What each aggregator reaches PostgreSQL through.
    pub store_links: Vec<Relay>,
    pub postgres: Option<Postgres>,
    pub database: String,
    /// A user whose `ADSUM_ENDPOINT` is the load balancer.
    pub user: User,
}

pub fn url(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}

impl Service {
    /// The aggregators start at the same moment, on an empty store.
    pub fn start(postgres: Option<Postgres>, flags: &str) -> Self {
        let database = postgres.as_ref().map(Postgres::create_database).unwrap_or_default();
        let store_links = Vec::from_iter(postgres.iter().flat_map(|it| [(); 2].map(|()| Relay::before(&[it.port]))));
        let stores = match postgres {
            Some(_) => store_links.iter().map(|it| format!("--database-url {}", url_at(it.port, &database))).collect(),
            None => vec!["--data-dir data".to_owned()],
        };
        let ports: Vec<_> = stores.iter().map(|_| fixed_port()).collect();
        let balancer = Relay::before(&ports);
        let mut user = User::default();
        user.set("ADSUM_TOKEN", ADMIN);
        user.set("ADSUM_ENDPOINT", &url(balancer.port));
        let start =
            |(port, store)| Daemon::start(&user, &format!("aggregator --listen 127.0.0.1:{port} {store} {flags}"), 0);
        let aggregators: Vec<_> = ports.iter().zip(&stores).map(start).collect();
        aggregators.iter().for_each(|it| drop(it.process.url()));
        Self { aggregators, ports, balancer, store_links, postgres, database, user }
    }

    pub fn on_postgres(flags: &str) -> Self {
        Self::start(Some(Postgres::start()), flags)
    }

    /// Names its store, with nothing in between.
    pub fn store_flag(&self) -> String {
        self.postgres
            .as_ref()
            .map_or("--data-dir data".to_owned(), |it| format!("--database-url {}", it.url(&self.database)))
    }

    pub fn postgres(&mut self) -> &mut Postgres {
        self.postgres.as_mut().unwrap()
    }

    /// `kill -9`, and the same command again.
    pub fn restart(&mut self, aggregator: usize) {
        self.aggregators[aggregator].restart(&self.user);
    }

    /// Waits until all listen. One that exits because its database is down is restarted, as Kubernetes would do.
    pub fn await_aggregators(&mut self) {
        for daemon in &mut self.aggregators {
            let look = || {
                let has_ended = daemon.process.has_ended();
                let said = daemon.process.stdout() + &daemon.process.stderr();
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
        self.enrol_through(0, location)
    }

    pub fn enrol_through(&self, aggregator: usize, location: &str) -> String {
        let admin = self.direct(aggregator, ADMIN);
        let grant = json!({"role": "collector", "locations": [location]});
        block_on(admin.post::<Value>("/v1/tokens", &grant)).unwrap()["secret"].as_str().unwrap().to_owned()
    }

    /// One aggregator, with nothing in between.
    pub fn direct(&self, aggregator: usize, token: &str) -> Endpoint {
        endpoint(&url(self.ports[aggregator]), token)
    }

    pub fn admins(&self) -> Vec<Endpoint> {
        (0..self.ports.len()).map(|aggregator| self.direct(aggregator, ADMIN)).collect()
    }

    pub fn balanced(&self, token: &str) -> Endpoint {
        endpoint(&url(self.balancer.port), token)
    }

    /// The `items` of one of an aggregator's lists.
    #[track_caller]
    pub fn list(&self, aggregator: usize, path: &str) -> Vec<Value> {
        let mut list: Value = block_on(self.direct(aggregator, ADMIN).get(path, &())).unwrap();
        serde_json::from_value(list["items"].take()).unwrap()
    }
}
