//! The unit of all change: what the store commits and the view applies.

use std::sync::Arc;

use adsum_model::api::{AuditEntry, TransitionDetail};
use adsum_model::{LocationName, Timestamp, WorkloadKey};
use serde_json::value::RawValue;

use super::alerts::AlertChange;
use super::entry::RecordEntry;
use super::fleet_config::FleetConfig;
use super::location::Location;
use super::past::Before;
use super::peer::{Peer, PeerId};
use super::sign_in::SignIn;
use super::sync_entry::SyncEntry;
use super::token::StoredToken;
use crate::secrets::TokenHash;

/// The store's encoding and the view each match on every variant, so the compiler finds what a new one needs.
pub(crate) enum Change {
    Record {
        location: LocationName,
        entry: Arc<RecordEntry>,
        /// The observation as the collector wrote it; absent if the stored one stays.
        json: Option<Box<RawValue>>,
    },
    RecordDeleted {
        location: LocationName,
        key: WorkloadKey,
    },
    Sync(Arc<SyncEntry>),
    SyncDeleted {
        location: LocationName,
        key: WorkloadKey,
    },
    Location(Box<Location>),
    /// Removes the location and its records.
    LocationRetired(LocationName),
    FleetConfig(Box<FleetConfig>),
    Token(Box<StoredToken>),
    TokenDeleted(TokenHash),
    SignIn(Box<SignIn>),
    SignInDeleted(TokenHash),
    /// With the aggregator that has the session.
    SessionOpened(PeerId, Box<AuditEntry>),
    /// By the id of its audit entry.
    SessionClosed(String),
    Alerting(Box<AlertChange>),
    Peer(Box<Peer>),
    PeerLeft(PeerId),
    /// This and the next are only stored. The view holds neither the history nor the audit log.
    Transition(Box<HistoryEntry>),
    /// A new entry, or the end of one that was open. [`Change::audit`] makes it.
    Audit(Box<AuditEntry>),
}

/// An entry for the history. Without a key it is of the location itself.
pub(crate) struct HistoryEntry {
    pub(crate) location: LocationName,
    pub(crate) key: Option<WorkloadKey>,
    pub(crate) time: Timestamp,
    pub(crate) detail: TransitionDetail,
    pub(crate) before: Option<Before>,
}

impl Change {
    pub(crate) fn transition(
        location: &LocationName,
        key: Option<&WorkloadKey>,
        time: Timestamp,
        detail: TransitionDetail,
    ) -> Self {
        Self::Transition(
            HistoryEntry { location: location.clone(), key: key.cloned(), time, detail, before: None }.into(),
        )
    }

    /// Keeps a location, and those of its records that go without a transition, for questions about the past.
    pub(crate) fn snapshot<'a>(
        location: &Location,
        lost: impl Iterator<Item = &'a Arc<RecordEntry>>,
        time: Timestamp,
    ) -> Self {
        let records = lost.map(|entry| (entry.key.clone(), (&**entry).into())).collect();
        let before = Some(Before::Location(location.clone().into(), records));
        Self::Transition(
            HistoryEntry {
                location: location.name.clone(),
                key: None,
                time,
                detail: TransitionDetail::default(),
                before,
            }
            .into(),
        )
    }

    pub(crate) fn deleting(sync: &SyncEntry) -> Self {
        Self::SyncDeleted { location: sync.location.clone(), key: sync.key() }
    }

    /// Writes an audit entry, and opens or closes its session on the aggregator `peer`.
    pub(crate) fn audit(entry: AuditEntry, peer: PeerId) -> Vec<Self> {
        let session = match entry.is_open() {
            true => Self::SessionOpened(peer, entry.clone().into()),
            false => Self::SessionClosed(entry.id.clone()),
        };
        vec![Self::Audit(entry.into()), session]
    }

    /// Puts a location in place of what it was, with the transitions between the two.
    pub(crate) fn replacing(before: &Location, after: Location, why: Option<&str>, now: Timestamp) -> Vec<Self> {
        let transitions = after.transitions_since(before, why, now).into_iter();
        let mut changes = Vec::from_iter(transitions.map(|it| Self::transition(&after.name, None, now, it)));
        changes.extend(after.forgets_a_proof_of(before).then(|| Self::snapshot(before, [].iter(), now)));
        changes.push(Self::Location(after.into()));
        changes
    }
}

impl From<AlertChange> for Change {
    fn from(change: AlertChange) -> Self {
        Self::Alerting(change.into())
    }
}
