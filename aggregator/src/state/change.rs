//! The unit of all change: what the store commits and the view applies.

use std::sync::Arc;

use adsum_model::api::{AuditEntry, TransitionDetail};
use adsum_model::names::{LocationName, WorkloadKey};
use adsum_model::time::Timestamp;
use serde_json::value::RawValue;

use super::alerts::AlertChange;
use super::entry::RecordEntry;
use super::fleet_config::FleetConfig;
use super::location::Location;
use super::pass::Pass;
use super::peer::{Peer, PeerId};
use super::sign_in::SignIn;
use super::token::StoredToken;
use crate::secrets::TokenHash;

pub(crate) enum Change {
    Record {
        location: LocationName,
        entry: Arc<RecordEntry>,
        /// The observation as the collector wrote it; absent if the stored one stands.
        json: Option<Box<RawValue>>,
    },
    RecordDeleted {
        location: LocationName,
        key: WorkloadKey,
    },
    Location(Box<Location>),
    /// It goes, and its records with it.
    LocationRetired(LocationName),
    FleetConfig(Box<FleetConfig>),
    Token(Box<StoredToken>),
    TokenDeleted(TokenHash),
    SignIn(Box<SignIn>),
    SignInDeleted(TokenHash),
    Transition(Box<HistoryEntry>),
    /// A new entry, or the end of one that was open; and the aggregator whose session it is.
    Audit(Box<AuditEntry>, PeerId),
    Alerting(Box<AlertChange>),
    Peer(Box<Peer>),
    PeerLeft(PeerId),
    /// By the hash of its secret; absent once it has expired.
    Pass(TokenHash, Option<Box<Pass>>),
    /// Another aggregator has committed an audit entry that is not open.
    SessionClosed(String),
    /// Another aggregator has committed something that no view holds.
    Archived,
}

/// An entry for the history. Without a key it is of the location itself.
pub(crate) struct HistoryEntry {
    pub(crate) location: LocationName,
    pub(crate) key: Option<WorkloadKey>,
    pub(crate) time: Timestamp,
    pub(crate) step: TransitionDetail,
}

impl HistoryEntry {
    /// Its namespace, name and kind, which are empty for a location's own.
    pub(crate) fn workload(&self) -> [&str; 3] {
        self.key.as_ref().map_or([""; 3], |key| [&key.namespace, &key.name, &key.kind.0])
    }
}

impl Change {
    pub(crate) fn transition(
        location: &LocationName,
        key: Option<&WorkloadKey>,
        time: Timestamp,
        step: TransitionDetail,
    ) -> Self {
        Self::Transition(HistoryEntry { location: location.clone(), key: key.cloned(), time, step }.into())
    }

    /// Puts a location in place of what it was, with the transitions between the two.
    pub(crate) fn replacing(before: &Location, after: Location, why: Option<&str>, now: Timestamp) -> Vec<Self> {
        let transitions = after.transitions_since(before, why, now).into_iter();
        let mut changes = Vec::from_iter(transitions.map(|it| Self::transition(&after.name, None, now, it)));
        changes.push(Self::Location(after.into()));
        changes
    }
}

impl From<AlertChange> for Change {
    fn from(change: AlertChange) -> Self {
        Self::Alerting(change.into())
    }
}
