//! What the watches and the link have in common.

use std::time::Duration;

use adsum_model::Text;
use adsum_model::freshness::Thresholds;
use adsum_model::link::ClusterIdentity;
use adsum_model::names::WorkloadKey;
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use crate::Settings;
use crate::clock::ClusterClock;
use crate::dns::Lookups;
use crate::index::Index;
use crate::metrics::Meters;
use crate::objects::Object;
use crate::watch::{Visibility, WatchHealth};

/// One lock covers the objects and the proofs, so that a proof cannot overtake the changes that it covers.
pub(crate) struct ClusterState {
    pub(crate) index: Index,
    pub(crate) health: WatchHealth,
    pub(crate) clock: ClusterClock,
    pub(crate) lookups: Lookups,
    /// Absent until the API server has answered.
    pub(crate) cluster: Option<ClusterIdentity>,
}

impl ClusterState {
    /// A workload all of whose objects are seen as they are now, or else why not.
    pub(crate) fn visible_workload(&self, key: &WorkloadKey) -> Result<&Object, Text> {
        match self.health.visibility(key) {
            Visibility::Full => self.index.workload(key).ok_or_else(|| "the workload no longer exists".into()),
            Visibility::Partial(why) => Err(why),
            Visibility::Unknown => Err("the collector cannot see the workload at present".into()),
        }
    }
}

pub(crate) struct Shared {
    pub(crate) settings: Settings,
    pub(crate) known: Mutex<ClusterState>,
    /// Wakes the link.
    pub(crate) changed: Notify,
    /// Wakes the DNS checks.
    pub(crate) new_host: Notify,
    /// Set by the aggregator.
    pub(crate) pace: watch::Sender<Duration>,
    /// Until when no single object is read afresh, and why.
    pub(crate) throttled_reads: Mutex<Option<(Instant, Text)>>,
    pub(crate) meters: Meters,
}

impl Shared {
    pub(crate) fn new(settings: Settings) -> Self {
        let health = WatchHealth::new(&settings.namespaces);
        Self {
            settings,
            known: Mutex::new(ClusterState {
                index: Index::default(),
                health,
                clock: ClusterClock::new(),
                lookups: Lookups::default(),
                cluster: None,
            }),
            changed: Notify::new(),
            new_host: Notify::new(),
            pace: watch::Sender::new(Thresholds::default().heartbeat_interval()),
            throttled_reads: Mutex::default(),
            meters: Meters::new(),
        }
    }

    /// Changes what is known, and wakes the link.
    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut ClusterState) -> T) -> T {
        let result = change(&mut self.known.lock());
        self.changed.notify_one();
        result
    }

    pub(crate) fn pace(&self) -> Duration {
        *self.pace.borrow()
    }

    /// How many times over each resource is watched.
    pub(crate) fn namespaces(&self) -> u32 {
        self.settings.namespaces.len().max(1) as u32
    }

    /// The longest wait between attempts: short enough to be back before a record goes silent.
    pub(crate) fn longest_backoff(&self) -> Duration {
        (self.pace() * 2).clamp(Duration::from_secs(1), Duration::from_secs(30))
    }
}
