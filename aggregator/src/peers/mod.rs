//! The aggregators that share a store. With an embedded one, this process is the only one.
//!
//! Each commits a heartbeat every second. When one's heartbeats stop, the others release its links and sessions. The
//! one that joined first leads: it alone fires and sends alerts. A question for a collector is sent directly to the
//! aggregator that holds its link.

mod clients;
mod heartbeat;

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use adsum_model::{Digest, Text};
use adsum_transport::Endpoint;
use parking_lot::Mutex;
use secrecy::SecretString;

pub(crate) use self::heartbeat::{PeerHeartbeat, join};
use crate::secrets::random_hex;
use crate::state::{PeerAddress, PeerId, View};

/// How long after a heartbeat began nobody can have taken this aggregator for dead, with a margin for their clocks' rates.
const LEASE: Duration = Duration::from_secs(6);

/// This aggregator, as one of those that share the store.
pub(crate) struct LocalPeer {
    pub(crate) id: PeerId,
    /// Others may share its store.
    pub(crate) is_shared: bool,
    pub(crate) address: Mutex<Option<PeerAddress>>,
    /// What it shows to the other aggregators.
    secret: SecretString,
    /// Kept for their open connections.
    endpoints: Mutex<HashMap<PeerAddress, Endpoint>>,
    settings: Digest,
    /// The digest of the fleet file as it was last read.
    pub(crate) fleet_file: Mutex<Option<Digest>>,
    /// The epochs of its links that have not ended.
    epochs: Mutex<HashSet<u64>>,
    /// When its last committed heartbeat began.
    last_heartbeat: Mutex<Option<Instant>>,
}

impl LocalPeer {
    pub(crate) fn new(is_shared: bool, settings: Digest) -> Self {
        Self {
            id: PeerId(rand::random_range(1..=u32::MAX)),
            is_shared,
            address: Mutex::default(),
            secret: random_hex::<32>().into(),
            endpoints: Mutex::default(),
            settings,
            fleet_file: Mutex::default(),
            epochs: Mutex::default(),
            last_heartbeat: Mutex::default(),
        }
    }

    /// Makes the epoch of a new link. Its upper half is this aggregator's id.
    pub(crate) fn begin_epoch(&self) -> u64 {
        let epoch = u64::from(self.id.0) << 32 | u64::from(rand::random::<u32>());
        self.epochs.lock().insert(epoch);
        epoch
    }

    pub(crate) fn end_epoch(&self, epoch: u64) {
        self.epochs.lock().remove(&epoch);
    }

    fn settings_digest(&self) -> Text {
        self.fleet_file.lock().iter().chain([&self.settings]).map(Digest::to_string).collect()
    }

    /// Whether it leads, and its last heartbeat is so recent that no other can have taken over.
    pub(crate) fn holds_leader_lease(&self, view: &View) -> bool {
        let is_leased = !self.is_shared || self.last_heartbeat.lock().is_some_and(|time| time.elapsed() < LEASE);
        is_leased && view.peers.is_led_by(self.id)
    }

    /// Whether another has other thresholds, alert rules or receivers, or another fleet file.
    pub(crate) fn settings_differ(&self, view: &View) -> bool {
        let settings_digest = self.settings_digest();
        view.peers.all().any(|peer| peer.id != self.id && peer.settings_digest != settings_digest)
    }
}
