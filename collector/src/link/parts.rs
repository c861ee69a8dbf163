//! The parts of the collector that a link uses, and the link's own metrics.

use std::sync::Arc;

use adsum_model::Text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};

use crate::checks::Checks;
use crate::cluster::ApiServer;
use crate::kinds::Registry;
use crate::settings::Settings;
use crate::watch::ClusterCache;

/// What a connection needs from the rest of the collector.
#[derive(Clone, Copy)]
pub(crate) struct Link<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) kinds: &'a Registry,
    pub(crate) server: &'a Arc<dyn ApiServer>,
    pub(crate) cache: &'a ClusterCache,
    pub(crate) checks: &'a Checks,
    pub(crate) metrics: &'a LinkMetrics,
}

pub(super) fn new_instance() -> Text {
    format!("{:016x}", rand::random::<u64>()).into()
}

/// Clones count into the same numbers.
#[derive(Clone)]
pub(crate) struct LinkMetrics {
    pub(crate) connected: Gauge,
    pub(crate) connections: Counter,
    pub(crate) outbox_queue: Gauge,
    pub(crate) unacknowledged: Gauge,
    pub(crate) reports: Counter,
    pub(crate) ack_duration: Histogram,
}

impl LinkMetrics {
    pub(crate) fn new() -> Self {
        Self {
            connected: Gauge::default(),
            connections: Counter::default(),
            outbox_queue: Gauge::default(),
            unacknowledged: Gauge::default(),
            reports: Counter::default(),
            ack_duration: Histogram::new(exponential_buckets(0.0005, 2.0, 16)),
        }
    }
}
