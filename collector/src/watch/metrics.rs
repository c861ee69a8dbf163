//! Counts lists and failures for each resource.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;

use crate::objects::{Resource, ResourceCatalog};

pub(crate) struct WatchMetrics {
    pub(crate) lists: ResourceCounters,
    pub(crate) failures: ResourceCounters,
}

impl WatchMetrics {
    pub(super) fn new(catalog: &ResourceCatalog) -> Self {
        Self { lists: ResourceCounters::new(catalog), failures: ResourceCounters::new(catalog) }
    }
}

pub(crate) struct ResourceCounters(pub(crate) Family<[(&'static str, String); 1], Counter>);

impl ResourceCounters {
    /// Each counter starts at zero, so that its first increase can be seen.
    fn new(catalog: &ResourceCatalog) -> Self {
        let counters = Self(Family::default());
        catalog.all().for_each(|resource| counters.add(resource, 0));
        counters
    }

    pub(super) fn add(&self, resource: &Resource, count: u64) {
        self.0.get_or_create(&[("resource", resource.to_string())]).inc_by(count);
    }
}
