//! The collector's own metrics. They name no namespace or workload, so their number does not grow with a cluster.

mod server;

use adsum_model::LocationName;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use crate::link::LinkMetrics;
use crate::objects::Resource;
use crate::settings::Settings;
use crate::watch::{ClusterCache, WATCH_STATES};

/// Serves the metrics, if the settings have a listener for them.
pub(crate) async fn serve(settings: &Settings, cache: &ClusterCache, link: &LinkMetrics) {
    if let Some(listener) = &settings.metrics {
        server::serve(listener, &|| scrape(&settings.location, cache, link.clone())).await;
    }
}

fn scrape(location: &LocationName, cache: &ClusterCache, link: LinkMetrics) -> String {
    let location = ("location".into(), location.to_string().into());
    let mut registry = Registry::with_prefix_and_labels("adsum_collector", [location].into_iter());

    let release = ("version".into(), env!("CARGO_PKG_VERSION").into());
    registry.sub_registry_with_label(release).register("build_info", "The release", ConstGauge::new(1));
    registry.register("connected", "Whether it holds its location's link", link.connected);
    registry.register("connections", "Links that the aggregator welcomed", link.connections);
    registry.register("outbox_queue", "Workloads that wait to be reported", link.outbox_queue);
    registry.register("unacknowledged", "Messages of reports that await their commit", link.unacknowledged);
    registry.register("reports", "Reports sent", link.reports);
    let help = "Time from sending reports to hearing of their commit";
    registry.register("ack_duration_seconds", help, link.ack_duration);
    registry.register("lists", "Lists of the resource that were read whole", cache.lists.0.clone());
    registry.register("watch_failures", "Lists and watches of the resource that failed", cache.failures.0.clone());

    let watches = Family::<[(&str, String); 2], Gauge>::default();
    let count = |resource: &Resource, state: &str, step| {
        watches.get_or_create(&[("resource", resource.to_string()), ("state", state.to_owned())]).inc_by(step);
    };
    let known = cache.catalog.all().filter(|resource| !resource.is_undiscovered());
    known.for_each(|resource| WATCH_STATES.into_iter().for_each(|state| count(resource, state, 0)));
    let proofs = {
        let health = &cache.state.lock().health;
        health.states().for_each(|(resource, state)| count(resource, state, 1));
        health.proof_set(cache.heartbeat_interval()).proofs()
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
