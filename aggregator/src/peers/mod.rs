//! The aggregators that share a store. With an embedded one, this process is the only one.
//!
//! Each commits a `pulse` every second. What belongs to one whose pulse has stopped is released by the others. The one
//! that has been there longest leads: it alone fires and sends alerts. What needs a collector goes to the aggregator
//! that holds its link, which the others `reach` directly.

mod pulse;
mod reach;

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;
use std::time::{Duration, Instant};

use adsum_model::Text;
use adsum_model::digest::Digest;
use adsum_model::text::hex;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

pub(crate) use self::pulse::{beat, join, keep_beating, leave};
pub(crate) use self::reach::{Address, Reach};
use crate::alerts::delivery::ReceiverId;
use crate::tokens::{self, random_hex};
use crate::view::View;

/// How long after a pulse began nobody can have taken this aggregator for dead, with a margin for their clocks' rates.
const LEASE: Duration = Duration::from_secs(6);

/// Random for each start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct PeerId(u32);

impl PeerId {
    /// No aggregator has it.
    pub(crate) const NOBODY: Self = Self(0);

    pub(crate) fn of_epoch(epoch: u64) -> Self {
        Self((epoch >> 32) as u32)
    }
}

impl fmt::Display for PeerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

impl FromStr for PeerId {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        u32::from_str_radix(text, 16).map(Self)
    }
}

/// This is a stored format: a new field needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Peer {
    pub(crate) id: PeerId,
    /// The least leads.
    seniority: u64,
    /// Differs with each pulse.
    pulse: u64,
    /// Absent until it listens.
    pub(crate) address: Option<Address>,
    /// Of the secret that it shows to the others.
    secret_hash: Text,
    /// Of the settings and the fleet file, which must be the same for all.
    terms: Text,
    /// Why its last request to each receiver failed.
    pub(crate) receiver_errors: BTreeMap<ReceiverId, String>,
}

/// The part of the view that lists them.
#[derive(Default)]
pub(crate) struct Peers {
    by_id: BTreeMap<PeerId, Peer>,
    /// Rises when one comes, goes or changes its terms.
    pub(crate) turnover: u64,
}

impl Peers {
    pub(crate) fn put(&mut self, peer: Peer) {
        self.turnover += u64::from(self.get(peer.id).is_none_or(|before| before.terms != peer.terms));
        self.by_id.insert(peer.id, peer);
    }

    pub(crate) fn remove(&mut self, id: PeerId) {
        self.turnover += 1;
        self.by_id.remove(&id);
    }

    pub(crate) fn get(&self, id: PeerId) -> Option<&Peer> {
        self.by_id.get(&id)
    }

    pub(crate) fn all(&self) -> impl ExactSizeIterator<Item = &Peer> {
        self.by_id.values()
    }

    pub(crate) fn leader(&self) -> Option<&Peer> {
        self.all().min_by_key(|peer| peer.seniority)
    }

    pub(crate) fn is_led_by(&self, id: PeerId) -> bool {
        self.leader().is_some_and(|leader| leader.id == id)
    }

    /// Whether a secret is that of a running aggregator.
    pub(crate) fn admit(&self, secret: &str) -> bool {
        let hash = hex(&tokens::hash(secret));
        self.all().any(|peer| peer.secret_hash == hash)
    }
}

/// This aggregator, as one of them.
pub(crate) struct Own {
    pub(crate) id: PeerId,
    /// Others may share its store.
    pub(crate) is_shared: bool,
    pub(crate) address: Mutex<Option<Address>>,
    pub(crate) reach: Reach,
    secret_hash: Text,
    settings: Digest,
    /// Of the fleet file as it last read it.
    pub(crate) fleet_file: Mutex<Option<Digest>>,
    /// Those of its links that have not ended.
    epochs: Mutex<HashSet<u64>>,
    /// When its last committed pulse began.
    pulsed: Mutex<Option<Instant>>,
}

impl Own {
    pub(crate) fn new(is_shared: bool, settings: Digest) -> Self {
        let secret = SecretString::from(random_hex::<32>());
        Self {
            id: PeerId(rand::random_range(1..=u32::MAX)),
            is_shared,
            address: Mutex::default(),
            secret_hash: hex(&tokens::hash(secret.expose_secret())).into(),
            reach: Reach::new(secret),
            settings,
            fleet_file: Mutex::default(),
            epochs: Mutex::default(),
            pulsed: Mutex::default(),
        }
    }

    /// For a new link. It tells whose that is.
    pub(crate) fn begin_epoch(&self) -> u64 {
        let epoch = u64::from(self.id.0) << 32 | u64::from(rand::random::<u32>());
        self.epochs.lock().insert(epoch);
        epoch
    }

    pub(crate) fn end_epoch(&self, epoch: u64) {
        self.epochs.lock().remove(&epoch);
    }

    fn terms(&self) -> Text {
        self.fleet_file.lock().iter().chain([&self.settings]).map(Digest::to_string).collect()
    }

    /// Whether it leads, and no other can yet have begun to.
    pub(crate) fn surely_leads(&self, view: &View) -> bool {
        let is_leased = !self.is_shared || self.pulsed.lock().is_some_and(|time| time.elapsed() < LEASE);
        is_leased && view.peers.is_led_by(self.id)
    }

    /// Whether another has other thresholds, alert rules or receivers, or another fleet file.
    pub(crate) fn is_at_odds(&self, view: &View) -> bool {
        let terms = self.terms();
        view.peers.all().any(|peer| peer.id != self.id && peer.terms != terms)
    }
}
