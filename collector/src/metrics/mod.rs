//! The collector's own metrics. They name no namespace or workload, and their number is the same in every cluster.

mod server;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

pub(crate) use self::server::serve;
use crate::objects::{Api, Resource};
use crate::shared::Shared;
use crate::watch::WATCH_STATES;

/// A counter for each resource.
#[derive(Clone)]
pub(crate) struct ByResource(Family<[(&'static str, String); 1], Counter>);

impl ByResource {
    /// Each starts at zero, so that its first increase can be seen.
    fn new() -> Self {
        let counters = Self(Family::default());
        Api::all().for_each(|resource| counters.add(resource, 0));
        counters
    }

    pub(crate) fn add(&self, resource: Resource, count: u64) {
        self.0.get_or_create(&[("resource", resource.to_string())]).inc_by(count);
    }
}

/// What is counted and timed as it happens. Every copy counts into the same numbers.
#[derive(Clone)]
pub(crate) struct Meters {
    pub(crate) connected: Gauge,
    pub(crate) connections: Counter,
    pub(crate) outbox_queue: Gauge,
    pub(crate) unacknowledged: Gauge,
    pub(crate) reports: Counter,
    pub(crate) ack_duration: Histogram,
    pub(crate) lists: ByResource,
    pub(crate) watch_failures: ByResource,
}

impl Meters {
    pub(crate) fn new() -> Self {
        Self {
            connected: Gauge::default(),
            connections: Counter::default(),
            outbox_queue: Gauge::default(),
            unacknowledged: Gauge::default(),
            reports: Counter::default(),
            ack_duration: Histogram::new(exponential_buckets(0.0005, 2.0, 16)),
            lists: ByResource::new(),
            watch_failures: ByResource::new(),
        }
    }

    /// What waited on a link goes with it: the next starts by comparing digests.
    pub(crate) fn link_ended(&self) {
        for gauge in [&self.connected, &self.outbox_queue, &self.unacknowledged] {
            gauge.set(0);
        }
    }
}

fn scrape(shared: &Shared) -> String {
    let location = ("location".into(), shared.settings.location.to_string().into());
    let mut registry = Registry::with_prefix_and_labels("adsum_collector", [location].into_iter());
    let meters = shared.meters.clone();
    let release = ("version".into(), env!("CARGO_PKG_VERSION").into());
    registry.sub_registry_with_label(release).register("build_info", "The release", ConstGauge::new(1));
    registry.register("connected", "Whether it holds its location's link", meters.connected);
    registry.register("connections", "Links that the aggregator welcomed", meters.connections);
    registry.register("outbox_queue", "Workloads that wait to be reported", meters.outbox_queue);
    registry.register("unacknowledged", "Messages of reports that await their commit", meters.unacknowledged);
    registry.register("reports", "Reports sent", meters.reports);
    registry.register(
        "ack_duration_seconds",
        "Time from sending reports to hearing of their commit",
        meters.ack_duration,
    );
    registry.register("lists", "Lists of the resource that were read whole", meters.lists.0);
    registry.register("watch_failures", "Lists and watches of the resource that failed", meters.watch_failures.0);

    let watches = Family::<[(&str, String); 2], Gauge>::default();
    let count = |resource: Resource, state: &str, step| {
        watches.get_or_create(&[("resource", resource.to_string()), ("state", state.to_owned())]).inc_by(step);
    };
    Api::all().for_each(|resource| WATCH_STATES.into_iter().for_each(|state| count(resource, state, 0)));
    let proofs = {
        let health = &shared.known.lock().health;
        health.states().for_each(|(resource, state)| count(resource, state, 1));
        health.proof_set(shared.pace()).proofs()
    };
    registry.register("watches", "Watches of the resource, by their state", watches);
    let ages = proofs.iter().map(|proof| proof.age_ms).collect::<Option<Vec<_>>>();
    if let Some(oldest) = ages.into_iter().flatten().max() {
        registry.register("proof_age_seconds", "The age of its oldest proof", ConstGauge::new(oldest as f64 / 1_000.0));
    }
    let mut text = String::new();
    encode(&mut text, &registry).expect("writing to a string cannot fail");
    text
}
