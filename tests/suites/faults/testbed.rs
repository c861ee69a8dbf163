//! Everything that faults happen to.
//!
//! ```text
//! cluster ── east ── relay ── nginx ──┐           ┌─ aggregator ── relay ─┐
//!        └── west ── relay ───────────┴─ balancer ┴─ aggregator ── relay ─┴─ PostgreSQL
//! ```
//!
//! With SQLite there is one aggregator.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use adsum_model::Timestamp;
use adsum_tests::checkers::Checker;
use adsum_tests::checkers::reporter::{self, ReportCounts};
use adsum_tests::daemon::Daemon;
use adsum_tests::nginx::Nginx;
use adsum_tests::postgres::Postgres;
use adsum_tests::receiver::Receiver;
use adsum_tests::relay::Relay;
use adsum_tests::service::{Service, url};
use adsum_transport::{Channel, Endpoint, EndpointSettings, TokenSource};

use super::churn::{Churn, KUBECONFIG};
use super::depot;
use super::many_collectors::ManyCollectors;
use super::trouble::ALERT_FLAGS;

pub const SILENT_AFTER_SECONDS: u64 = 12;
/// Both collectors watch the one cluster.
pub const LOCATIONS: [&str; 2] = ["east", "west"];

pub struct Testbed {
    pub collectors: Vec<Daemon>,
    pub reporter: Checker<ReportCounts>,
    /// From each backup to its restore. What was written then is lost with good reason.
    pub undone: Arc<Mutex<Vec<Range<Timestamp>>>>,
    /// Of alerts.
    pub receiver: Receiver,
    /// East's collector and the watcher go through the first, and west's and the reporter through the second.
    pub links: [Relay; 2],
    pub proxy: Option<Nginx>,
    pub many_collectors: ManyCollectors,
    /// Streams that are never read.
    pub stalled: Vec<Channel>,
    /// The runtime of the stalled streams.
    pub runtime: tokio::runtime::Runtime,
    pub churn: Churn,
    pub service: Service,
}

impl Testbed {
    pub fn start(postgres: Option<Postgres>, seed: u64) -> Self {
        // Expiry comes later than settling is waited for, or it would hide a record on which they disagree.
        let ages = format!("--silent-after {SILENT_AFTER_SECONDS}s --stale-after 20s --expire-after 4m");
        let receiver = Receiver::start();
        let mut service = Service::start(postgres, &format!("{ages} {ALERT_FLAGS} --alert-webhook {}", receiver.url));
        service.user.make_certificate();
        service.user.set("ADSUM_CA_FILE", "tls.crt");
        let links = [Relay::before(&[]), Relay::before(&[service.balancer.port])];
        let mut testbed = Self {
            collectors: Vec::new(),
            reporter: reporter::start(adsum_tests::endpoint(&url(links[1].port), &service.enrol(reporter::LOCATION))),
            undone: Arc::default(),
            receiver,
            links,
            proxy: None,
            many_collectors: ManyCollectors::of(&service),
            stalled: Vec::new(),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
            churn: Churn::start(&service.user, seed),
            service,
        };
        testbed.start_proxy();
        for (position, location) in LOCATIONS.into_iter().enumerate() {
            testbed.service.user.write(location, &testbed.service.enrol(location));
            testbed.collectors.push(testbed.start_collector(position));
        }
        testbed
    }

    pub fn start_proxy(&mut self) {
        let proxy = Nginx::before(&url(self.service.balancer.port), "", &self.service.user, &self.churn.cluster);
        self.links[0].point_at(&[proxy.port]);
        self.proxy = Some(proxy);
    }

    /// West's collector watches only two namespaces.
    pub fn start_collector(&self, position: usize) -> Daemon {
        let location = LOCATIONS[position];
        let limit = ["", "--namespace shop --namespace depot"][position];
        let cluster = format!("--kubeconfig {KUBECONFIG} --context faults {limit} {}", depot::COLLECTOR_FLAGS);
        let aggregator = self.link_url(position);
        let arguments =
            format!("collector --location {location} --token-file {location} --endpoint {aggregator} {cluster}");
        Daemon::start(&self.service.user, &arguments, 0)
    }

    fn link_url(&self, position: usize) -> String {
        let port = self.links[position].port;
        if position == 0 { format!("https://127.0.0.1:{port}/status") } else { url(port) }
    }

    pub fn through_link(&self, position: usize, token: &str) -> Endpoint {
        let token = TokenSource::Value(token.into());
        let ca_file = Some(self.service.user.home().join("tls.crt"));
        Endpoint::new(EndpointSettings { url: self.link_url(position), token, ca_file, allow_plaintext: false })
            .unwrap()
    }
}
