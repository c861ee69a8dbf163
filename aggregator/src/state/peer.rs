//! The aggregators that share a store, as the store lists them.

use std::collections::BTreeMap;
use std::num::ParseIntError;
use std::str::FromStr;

use adsum_model::{Text, hex};
use derive_more::Display;
use rustls::pki_types::CertificateDer;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::alerts::ReceiverId;
use crate::secrets;

/// Random for each start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display)]
#[display("{_0:08x}")]
pub(crate) struct PeerId(pub(crate) u32);

impl PeerId {
    pub(crate) fn of_epoch(epoch: u64) -> Self {
        Self((epoch >> 32) as u32)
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
    /// The aggregator with the lowest number leads.
    pub(crate) seniority: u64,
    /// Differs with each heartbeat.
    #[serde(rename = "pulse")]
    pub(crate) heartbeat: u64,
    /// Absent until it listens.
    pub(crate) address: Option<PeerAddress>,
    /// The hash of the secret that it shows to the other aggregators.
    pub(crate) secret_hash: Text,
    /// Covers the settings and the fleet file, which must be the same for all aggregators.
    #[serde(rename = "terms")]
    pub(crate) settings_digest: Text,
    /// Why its last request to each receiver failed.
    pub(crate) receiver_errors: BTreeMap<ReceiverId, String>,
}

/// The running aggregators.
#[derive(Default)]
pub(crate) struct Peers {
    by_id: BTreeMap<PeerId, Peer>,
    /// Rises when one comes, goes or changes its settings.
    pub(crate) revision: u64,
}

impl Peers {
    pub(crate) fn put(&mut self, peer: Peer) {
        self.revision +=
            u64::from(self.get(peer.id).is_none_or(|before| before.settings_digest != peer.settings_digest));
        self.by_id.insert(peer.id, peer);
    }

    pub(crate) fn remove(&mut self, id: PeerId) {
        self.revision += 1;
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
        let hash = hex(&secrets::hash(secret));
        self.all().any(|peer| peer.secret_hash == hash)
    }
}

/// Where other aggregators reach an aggregator. This is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct PeerAddress {
    pub(crate) url: String,
    /// The SHA-256 of its certificate, if it serves TLS.
    pub(crate) certificate: Option<Text>,
    /// The SHA-256 of the certificate that it is about to serve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) next_certificate: Option<Text>,
}

impl PeerAddress {
    /// `authority` is `HOST:PORT`.
    pub(crate) fn new(authority: &str, certificate: Option<&CertificateDer<'_>>) -> Self {
        let scheme = if certificate.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{authority}");
        Self { url, certificate: certificate.map(fingerprint), next_certificate: None }
    }
}

pub(crate) fn fingerprint(certificate: &CertificateDer<'_>) -> Text {
    hex(&Sha256::digest(certificate)).into()
}
