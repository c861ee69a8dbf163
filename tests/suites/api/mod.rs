//! A real aggregator in this process, on a clock that the test moves, with scripted collectors.
//!
//! On PostgreSQL there are two. Clients go to one and collectors to the other, so everything has to cross between them.

mod access;
mod ageing;
mod alerts;
mod audit;
mod backups;
mod certificates;
mod changes;
mod console;
mod cpln;
mod fleet;
mod fleet_file;
mod gate;
mod history;
mod jobs;
mod lasting_trouble;
mod limits;
mod link;
mod live;
mod loading;
mod matrix;
mod mcp;
mod names;
mod namespaces;
mod oidc;
mod operators;
mod parameters;
mod past;
mod postgres;
mod records;
mod released_stores;
mod releases;
mod restarts;
mod routes;
mod sessions;
mod sign_in;
mod status;
mod store;
mod stream;
mod tokens;
mod versions;
mod wording;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use adsum_aggregator::{
    Aggregator, AlertRules, AlertSettings, Clock, Limits, PublicAddress, Retention, SessionLimits, Settings,
};
use adsum_model::{Thresholds, Timestamp};
use adsum_tests::scripted::{Scripted, report};
use adsum_tests::{WAIT_TIMEOUT, endpoint};
use adsum_transport::{Channel, Endpoint};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use self::store::Store;

const ADMIN: &str = "the-first-admin-token";
const HISTORY_COUNT: u32 = 500;
const START: &str = "2026-01-02T03:00:00.000Z";

struct FakeClock(AtomicI64);

impl Clock for FakeClock {
    fn now(&self) -> Timestamp {
        Timestamp::from_millis(self.0.load(Ordering::SeqCst))
    }
}

async fn until(what: &str, holds: impl AsyncFn() -> bool) {
    let waiting = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(WAIT_TIMEOUT, waiting).await.unwrap_or_else(|_| panic!("gave up waiting until {what}"));
}

/// What lasts from one start to the next.
struct Setup {
    clock: Arc<FakeClock>,
    store: Store,
    limits: Limits,
    public_address: PublicAddress,
    /// Called at each start of an aggregator.
    alerts: Box<dyn Fn() -> AlertSettings>,
}

impl Setup {
    fn on(store: Store) -> Self {
        let clock = FakeClock(START.parse::<Timestamp>().unwrap().millis().into()).into();
        let (limits, public_address) = Default::default();
        Self { clock, store, limits, public_address, alerts: Box::new(AlertSettings::default) }
    }

    async fn start(self) -> Server {
        let (aggregator, url) = self.aggregator().await;
        let other = if self.store.is_shared() { Some(self.aggregator().await) } else { None };
        Server { aggregator, url, other, setup: self }
    }

    async fn aggregator(&self) -> (Aggregator, String) {
        let settings = Settings {
            storage: self.store.storage(),
            advertise: None,
            org: "acme".into(),
            thresholds: Thresholds::default(),
            retention: Retention {
                age: Duration::from_hours(7 * 24),
                count: HISTORY_COUNT,
                audit_age: Duration::from_hours(30 * 24),
            },
            session_limits: SessionLimits { per_token: 2, per_location: 3 },
            limits: self.limits,
            public_address: self.public_address.clone(),
            alerts: (self.alerts)(),
            clock: self.clock.clone(),
        };
        let aggregator = Aggregator::start(settings).await.unwrap();
        aggregator.adopt_admin_token(&ADMIN.into()).await.unwrap();
        let url = aggregator.listen(TcpListener::bind("127.0.0.1:0").await.unwrap(), None);
        (aggregator, url)
    }
}

struct Server {
    aggregator: Aggregator,
    url: String,
    /// On PostgreSQL, the aggregator that collectors connect to, and its URL.
    other: Option<(Aggregator, String)>,
    setup: Setup,
}

impl std::ops::Deref for Server {
    type Target = Setup;

    fn deref(&self) -> &Setup {
        &self.setup
    }
}

impl Server {
    async fn new() -> Self {
        Setup::on(Store::under_test()).start().await
    }

    async fn alerting(alerts: impl Fn() -> AlertSettings + 'static) -> Self {
        Setup { alerts: Box::new(alerts), ..Setup::on(Store::under_test()) }.start().await
    }

    async fn with_alert_rules(rules: AlertRules) -> Self {
        Self::alerting(move || AlertSettings { rules: rules.clone(), ..AlertSettings::default() }).await
    }

    /// On a store that is made from one of the repository's SQL files.
    async fn from_dump(path: &str) -> Self {
        Setup::on(Store::from_dump(path)).start().await
    }

    /// Stops, and starts again with the clock this many seconds on.
    async fn restart(self, downtime: i64) -> Self {
        self.aggregator.stop().await;
        if let Some((other, _)) = &self.other {
            other.stop().await;
        }
        self.clock.0.fetch_add(downtime * 1_000, Ordering::SeqCst);
        self.setup.start().await
    }

    fn pass(&self, time: Duration) {
        self.clock.0.fetch_add(time.as_millis() as i64, Ordering::SeqCst);
    }

    fn client(&self, token: &str) -> Endpoint {
        endpoint(&self.url, token)
    }

    fn collector(&self, token: &str) -> Endpoint {
        endpoint(self.other.as_ref().map_or(&self.url, |(_, url)| url), token)
    }

    /// A request's status and body, which is JSON or else a string.
    async fn request(&self, token: &str, method: &str, path: &str, body: Option<Value>) -> (u16, Value) {
        let mut request = crate::http().request(method.parse().unwrap(), format!("{}{path}", self.url));
        if !token.is_empty() {
            request = request.bearer_auth(token);
        }
        if let Some(body) = body {
            request = request.json(&body);
        }
        let response = request.send().await.unwrap();
        let status = response.status().as_u16();
        let text = response.text().await.unwrap();
        (status, serde_json::from_str(&text).unwrap_or(text.into()))
    }

    async fn get_as(&self, token: &str, path: &str) -> Value {
        let (status, body) = self.request(token, "GET", path, None).await;
        assert_eq!(status, 200, "{path}: {body}");
        body
    }

    async fn get(&self, path: &str) -> Value {
        self.get_as(ADMIN, path).await
    }

    /// Waits for what happens after a connection ends, which nothing acknowledges.
    async fn await_value(&self, path: &str, field: &str, wanted: Value) {
        until(&format!("{field} of {path} is {wanted}"), async || self.get(path).await[field] == wanted).await;
    }

    /// The alerts, once a round of judging that began after this call is committed. It moves the clock by 1 ms.
    async fn judged(&self) -> Value {
        self.pass(Duration::from_millis(1));
        self.await_value("/v1/alerts", "judgedAt", json!(self.clock.now())).await;
        self.get("/v1/alerts").await
    }

    async fn listed(&self, query: &str) -> Vec<String> {
        crate::gists(self.get(&format!("/v1/deployments?{query}")).await["items"].as_array().unwrap())
    }

    async fn status(&self, workload: &str) -> Value {
        self.get(&format!("/v1/deployments?workload={workload}")).await["items"][0]["status"].clone()
    }

    /// A new token's secret and id.
    async fn token(&self, grant: Value) -> (String, String) {
        let (status, made) = self.request(ADMIN, "POST", "/v1/tokens", Some(grant)).await;
        assert_eq!(status, 201, "{made}");
        (made["secret"].as_str().unwrap().to_owned(), made["id"].as_str().unwrap().to_owned())
    }

    async fn label(&self, location: &str, labels: Value) {
        let path = format!("/v1/locations/{location}/labels");
        assert_eq!(self.request(ADMIN, "PATCH", &path, Some(json!({"set": labels}))).await.0, 200);
    }

    async fn environment(&self, name: &str, selector: Value) {
        let path = format!("/v1/environments/{name}");
        assert_eq!(self.request(ADMIN, "PUT", &path, Some(json!({"selector": selector}))).await.0, 200);
    }

    async fn enrol(&self, location: &str) -> Endpoint {
        self.collector(&self.token(json!({"role": "collector", "locations": [location]})).await.0)
    }

    /// A live location in which these workloads are ready.
    async fn location(&self, name: &str, workloads: &[&str]) -> Scripted {
        let mut collector = Scripted::connect(&self.enrol(name).await, name, "first").await;
        collector.sync("cluster").await;
        collector.report(workloads.iter().map(|workload| report(workload, "v1", 3)).collect()).await;
        collector.prove().await;
        collector
    }

    async fn watch(&self, token: &str, query: &[(&str, &str)]) -> Stream {
        Stream { channel: self.client(token).open("/v1/watch", &query).await.unwrap(), cursor: String::new() }
    }
}

struct Stream {
    channel: Channel,
    cursor: String,
}

impl Stream {
    async fn message(&mut self) -> Value {
        let text = tokio::time::timeout(WAIT_TIMEOUT, self.channel.receive()).await.unwrap().unwrap();
        serde_json::from_str(&text).unwrap()
    }

    /// Expects these messages next, heartbeats aside: a record's gist, or else the type and any reason.
    async fn expect(&mut self, expected: &[&str]) {
        let mut seen = Vec::new();
        while seen.len() < expected.len() {
            let message = self.message().await;
            let detail = message["reason"].as_str().or(message["code"].as_str()).unwrap_or_default();
            match message["type"].as_str().unwrap() {
                "heartbeat" => continue,
                "snapshot" | "change" => seen.push(crate::gist(&message["record"])),
                other => seen.push(format!("{other} {detail}").trim().to_owned()),
            }
            self.cursor = message["cursor"].as_str().unwrap_or(&self.cursor).to_owned();
        }
        assert_eq!(seen, expected);
    }
}
