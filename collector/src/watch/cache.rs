//! The collector's copy of the cluster, which the watches write and everything else reads.

use std::sync::Arc;
use std::time::Duration;

use adsum_model::link::ClusterIdentity;
use adsum_model::{Text, Thresholds, WorkloadKey};
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use super::health::{Visibility, WatchHealth};
use crate::clock::ClusterClock;
use crate::index::Index;
use crate::objects::{Resource, ResourceCatalog};

/// One lock covers the objects and the proofs, so that a proof cannot overtake the changes that it covers.
pub(crate) struct ClusterState {
    pub(crate) index: Index,
    pub(crate) health: WatchHealth,
    pub(crate) clock: ClusterClock,
    /// Absent until the API server has answered.
    pub(crate) cluster: Option<ClusterIdentity>,
    /// The API server has asked for no single reads before this time, and this is why.
    pub(super) throttled_reads: Option<(Instant, Text)>,
}

impl ClusterState {
    /// Why not all of a record's objects are seen as they are now.
    pub(crate) fn require_visible(&self, key: &WorkloadKey) -> Result<(), Text> {
        match self.health.visibility(key) {
            Visibility::Full => Ok(()),
            Visibility::Partial(why) | Visibility::Lost(why) => Err(why),
            Visibility::Unknown => Err(self
                .health
                .obstacle_to(key)
                .cloned()
                .unwrap_or("the collector cannot see the workload at present".into())),
        }
    }
}

pub(crate) struct ClusterCache {
    pub(crate) catalog: Arc<ResourceCatalog>,
    pub(crate) state: Mutex<ClusterState>,
    /// Notified by [`Self::update`].
    pub(crate) changed: Notify,
    /// How often the aggregator wants proof that the cache is current.
    pub(crate) heartbeat_interval: watch::Sender<Duration>,
    pub(crate) lists: ResourceCounters,
    pub(crate) failures: ResourceCounters,
    /// How many times each namespaced resource is watched.
    pub(super) namespace_count: u32,
}

impl ClusterCache {
    /// With no `namespaces`, the cache covers all.
    pub(crate) fn new(catalog: Arc<ResourceCatalog>, namespaces: &[Text]) -> Self {
        let state = ClusterState {
            index: Index::new(catalog.clone()),
            health: WatchHealth::new(catalog.clone(), namespaces),
            clock: ClusterClock::default(),
            cluster: None,
            throttled_reads: None,
        };
        Self {
            state: Mutex::new(state),
            changed: Notify::new(),
            heartbeat_interval: watch::Sender::new(Thresholds::default().heartbeat_interval()),
            lists: ResourceCounters::new(&catalog),
            failures: ResourceCounters::new(&catalog),
            namespace_count: namespaces.len().max(1) as u32,
            catalog,
        }
    }

    /// Changes the state, and wakes whoever waits for `changed`.
    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut ClusterState) -> T) -> T {
        let result = change(&mut self.state.lock());
        self.changed.notify_one();
        result
    }

    pub(crate) fn heartbeat_interval(&self) -> Duration {
        *self.heartbeat_interval.borrow()
    }

    /// The longest wait between attempts: short enough to be back before a record goes silent.
    pub(crate) fn longest_backoff(&self) -> Duration {
        (self.heartbeat_interval() * 2).clamp(Duration::from_secs(1), Duration::from_secs(30))
    }
}

pub(crate) struct ResourceCounters(pub(crate) Family<[(&'static str, String); 1], Counter>);

impl ResourceCounters {
    /// Each counter starts at zero, so that its first increase can be seen.
    fn new(catalog: &ResourceCatalog) -> Self {
        let counters = Self(Family::default());
        catalog.all().filter(|it| !it.is_undiscovered()).for_each(|resource| counters.add(resource, 0));
        counters
    }

    pub(super) fn add(&self, resource: &Resource, count: u64) {
        self.0.get_or_create(&[("resource", resource.to_string())]).inc_by(count);
    }
}
