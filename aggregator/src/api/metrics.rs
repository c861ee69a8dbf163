//! Prometheus metrics, within the caller's limits. The number of series grows with locations, and is otherwise capped.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use adsum_model::api::{AlertKind, LinkState};
use adsum_model::{Freshness, Timestamp, verdict};
use axum::http::header;
use axum::response::IntoResponse;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::{Metric, Registry};

use super::error::ApiError;
use super::extract::Part;
use super::sockets::Sockets;
use super::{host_metrics, workload_metrics};
use crate::alerts::{AlertReader, Alerting, silences};
use crate::files::WatchedFiles;
use crate::metrics::Metrics;
use crate::peers::LocalPeer;
use crate::query::checked::CheckedRecords;
use crate::query::locations::summary;
use crate::query::{Reader, Sources};
use crate::selection::{SelectedView, Selection};
use crate::tasks::off_the_async_threads;
use crate::tls::Tls;
use crate::writer::Writer;

/// The encoder does not escape, so a value is only ever a checked name or a word of ours.
type Labels = Vec<(&'static str, String)>;

/// What the metrics of the process itself are read from, beside what a reader has.
pub(crate) struct ProcessMetrics {
    pub(crate) metrics: Metrics,
    pub(crate) writer: Arc<Writer>,
    pub(crate) own: Arc<LocalPeer>,
    pub(crate) sockets: Arc<Sockets>,
    pub(crate) watched_files: WatchedFiles,
    /// Set once the aggregator listens, if it serves TLS.
    pub(crate) tls: OnceLock<Tls>,
}

struct Scrape<'a> {
    registry: Registry,
    selected: SelectedView<'a>,
}

/// Metrics, in the OpenMetrics text format
///
/// Those of the process itself are only for a token with no limits.
#[utoipa::path(get, path = "/metrics", tag = "service", responses((status = OK, description = "The metrics", body = String), ApiError))]
pub(super) async fn scrape(reader: Reader, process: Part<ProcessMetrics>) -> impl IntoResponse {
    let (mut registry, checked, now) = reader.read_all(|selected| {
        let mut scrape = Scrape { registry: Registry::with_prefix("adsum"), selected };
        scrape.locations();
        scrape.alerts();
        workload_metrics::register(&mut scrape.registry, selected);
        let is_refused = reader.sources.fleet_file.error().is_some();
        scrape.gauge("fleet_file_refused", "Whether the fleet file as it now stands was refused", is_refused);
        if reader.access().is_unlimited() {
            scrape.process(&process, &reader.sources);
            scrape.receivers(&reader.sources.alerting);
        }
        (scrape.registry, CheckedRecords::gather(selected), selected.now)
    });
    let registry = off_the_async_threads(move || {
        let selection = Selection::all_of(reader.access().clone());
        host_metrics::register(&mut registry, checked.iter(&selection, reader.shared.policy.at(now)));
        registry
    })
    .await;
    let mut text = String::new();
    encode(&mut text, &registry).expect("writing to a string cannot fail");
    ([(header::CONTENT_TYPE, adsum_transport::OPEN_METRICS)], text)
}

fn with(labels: &Labels, key: &'static str, value: &str) -> Labels {
    labels.iter().cloned().chain([(key, value.to_owned())]).collect()
}

impl Scrape<'_> {
    fn family<M: Default>(&mut self, name: &str, help: &str) -> Family<Labels, M>
    where
        Family<Labels, M>: Metric,
    {
        let family = Family::default();
        self.registry.register(name, help, family.clone());
        family
    }

    fn gauges<T: TryInto<i64>>(&mut self, name: &str, help: &str) -> impl Fn(&Labels, T) + use<T> {
        let family = self.family::<Gauge>(name, help);
        move |labels, value| {
            family.get_or_create(labels).set(value.try_into().unwrap_or(i64::MAX));
        }
    }

    fn gauge(&mut self, name: &str, help: &str, value: impl TryInto<i64>) {
        self.registry.register(name, help, ConstGauge::new(value.try_into().unwrap_or(i64::MAX)));
    }

    fn seconds(&mut self, name: &str, help: &str, value: Duration) {
        self.registry.register(name, help, ConstGauge::new(value.as_secs_f64()));
    }

    fn locations(&mut self) {
        let connected = self.gauges("location_connected", "Whether the location's collector is connected");
        let live = self.gauges("location_live", "Whether all that the location's collector watches is proven current");
        let age = self.gauges("location_age_seconds", "Time since the location last proved any of its data current");
        let freshness = self.gauges("location_freshness", "1 for the freshness that the location has");
        let conflict = self.gauges("location_conflict", "Whether two collectors claim the location");
        let scopes = self.gauges("location_scopes", "Kinds of workload that its collector watches, by namespace");
        let unproven = self.gauges("location_scopes_unproven", "Those of them that are not proven current");
        let gaps = self.gauges("location_gaps", "Optional resources that its collector cannot see");
        let connections = self.family::<Counter>("location_connections", "Links that were given the location");
        let records = self.gauges("records", "Records, by the state that they show");
        let expired = self.gauges("records_expired", "Records that have left the lists for their age");
        let environment = self.gauges("location_environment", "1 for each environment that the location is in");

        let SelectedView { view, selection, policy, now, .. } = self.selected;
        for stored in self.selected.locations() {
            let location = summary(self.selected, stored);
            let labels = vec![("location", location.name.to_string())];
            let (watched, lagging) = stored.scope_counts(|it| selection.has_namespace(&stored.name, it), policy, now);
            connected(&labels, location.link == LinkState::Connected);
            live(&labels, location.freshness == Freshness::Live);
            location.age_seconds.into_iter().for_each(|seconds| age(&labels, seconds));
            for stage in [Freshness::Live, Freshness::Silent, Freshness::Stale, Freshness::Expired] {
                freshness(&with(&labels, "freshness", stage.as_str()), location.freshness == stage);
            }
            conflict(&labels, location.conflict);
            scopes(&labels, watched);
            unproven(&labels, lagging);
            gaps(&labels, location.gaps.len());
            connections.get_or_create(&labels).inc_by(stored.links);
            for state in verdict::State::ALL {
                let count = location.workloads.states.get(&state).copied().unwrap_or(0);
                records(&with(&labels, "state", state.as_str()), count);
            }
            expired(&labels, location.workloads.expired);
            for name in view.fleet_config().environments_of(stored) {
                environment(&with(&labels, "environment", name), 1);
            }
        }
    }

    fn alerts(&mut self) {
        let SelectedView { view, selection, policy, now, .. } = self.selected;
        let kinds = AlertReader::new(view, selection, policy, now).firing_kinds();
        let firing = self.gauges("alerts_firing", "Alerts that fire");
        for kind in AlertKind::RAISED {
            firing(&vec![("kind", kind.as_str().to_owned())], kinds.iter().filter(|it| **it == kind).count());
        }
        self.gauge("silences", "Silences that have not ended", silences::list(view, selection.access(), now).len());
    }

    fn process(&mut self, process: &ProcessMetrics, Sources { links, alerting, .. }: &Sources) {
        let SelectedView { view, policy, now, .. } = self.selected;
        let ProcessMetrics { metrics, writer, own, sockets, watched_files, tls } = process;
        let Metrics { commit_duration, commit_failures, changes, stream_delay, stream_overruns } = metrics.clone();
        let registry = &mut self.registry;
        registry.register("commit_duration_seconds", "Time to commit a batch to the store", commit_duration);
        registry.register("commit_failures", "Batches that the store did not take", commit_failures);
        registry.register("changes", "Changes committed", changes);
        let help = "Time from a change's commit to its being written to a stream";
        registry.register("stream_delay_seconds", help, stream_delay);
        let help = "Streams that fell too far behind, and got a new snapshot";
        registry.register("stream_overruns", help, stream_overruns);

        self.gauges("build_info", "The release")(&vec![("version", env!("CARGO_PKG_VERSION").to_owned())], 1);
        let judged = alerting.last_evaluation().at.unwrap_or(policy.started);
        self.seconds("start_time_seconds", "When it started, since 1970", policy.started.since(Timestamp::default()));
        self.seconds("alerts_judged_age_seconds", "Time since alerts were last judged", now.since(judged));
        if let Some(expires) = tls.get().and_then(Tls::expires) {
            let help = "When the certificate that it serves expires, since 1970";
            self.seconds("certificate_expiry_time_seconds", help, expires.since(Timestamp::default()));
        }
        let refused = self.gauges("file_refused", "Whether the file of a flag, as it now stands, was refused");
        watched_files.refusals().iter().for_each(|(flag, it)| refused(&vec![("flag", (*flag).to_owned())], *it));
        self.gauge("store_writable", "Whether the store takes writes", writer.failure().is_none());
        self.gauge("writer_queue", "Decisions that wait for the store", writer.queued());
        let intake_bytes = links.intake_bytes();
        self.gauge("intake_bytes", "Collectors' messages that are being parsed, or await their commit", intake_bytes);
        self.gauge("links", "Open links of collectors", sockets.links.in_use());
        self.gauge("streams", "Open watches and consoles", sockets.streams.in_use());
        self.gauge("aggregators", "Running aggregators of this store, this one included", view.peers.all().len());
        self.gauge("leader", "Whether this aggregator is the one that sends alerts", view.peers.is_led_by(own.id));
        let settings_differ = own.settings_differ(view);
        self.gauge("aggregators_differ", "Whether another has other flags, or another fleet file", settings_differ);
    }

    fn receivers(&mut self, alerting: &Alerting) {
        let SelectedView { view, now, .. } = self.selected;
        let queue = self.gauges("receiver_queue", "Deliveries that wait for the receiver");
        let oldest = self.gauges("receiver_oldest_seconds", "The age of the oldest of them");
        let up = self.gauges("receiver_up", "0 if the last request to the receiver failed");
        let deliveries =
            self.family::<Counter>("deliveries", "Deliveries made, attempts that failed, and deliveries given up");
        for receiver in &alerting.receivers.clients {
            let status = receiver.status(view);
            let labels = vec![("receiver", status.name)];
            queue(&labels, status.waiting);
            oldest(&labels, receiver.waiting_since(view).map_or(0, |since| now.since(since).as_secs()));
            up(&labels, status.error.is_none());
            for (outcome, count) in receiver.delivery_counts() {
                deliveries.get_or_create(&with(&labels, "outcome", outcome)).inc_by(count);
            }
        }
    }
}
