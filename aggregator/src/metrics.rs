//! What is counted and timed as it happens. All other metrics are read from the view when they are asked for.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};

/// Clones share the same counters.
#[derive(Clone)]
pub(crate) struct Metrics {
    pub(crate) commit_duration: Histogram,
    pub(crate) commit_failures: Counter,
    pub(crate) changes: Counter,
    pub(crate) stream_delay: Histogram,
    pub(crate) stream_overruns: Counter,
}

impl Default for Metrics {
    fn default() -> Self {
        let seconds = || Histogram::new(exponential_buckets(0.0005, 2.0, 16));
        Self {
            commit_duration: seconds(),
            commit_failures: Counter::default(),
            changes: Counter::default(),
            stream_delay: seconds(),
            stream_overruns: Counter::default(),
        }
    }
}
