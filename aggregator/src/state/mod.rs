//! What is committed: the stored types, the [`Change`]s to them, and the [`View`] that holds them all in memory.
//!
//! Nothing here decides a change or does IO. The features above hold the behaviour.

pub(crate) mod alerts;
mod change;
mod claims;
mod entry;
mod feed;
mod fleet_config;
pub(crate) mod interning;
mod location;
mod past;
mod peer;
mod sign_in;
mod subscribers;
mod sync_entry;
mod token;
mod view;

pub(crate) use self::change::{Change, HistoryEntry};
pub(crate) use self::claims::{Claims, scalar};
pub(crate) use self::entry::{LocatedEntry, RecordEntry, freshness_proof, listed, why_not_current};
pub(crate) use self::feed::{Cursor, CursorError, FeedEvent, FeedItem};
pub(crate) use self::fleet_config::{Expectation, FleetConfig, StoredEnvironment};
pub(crate) use self::location::{
    AGGREGATOR_STOPPED, CONTESTED, DatedProof, FreshnessBasis, FreshnessPolicy, Location, NOT_CONNECTED, REFUSED,
};
pub(crate) use self::past::{Before, PastRecord};
pub(crate) use self::peer::{Peer, PeerAddress, PeerId, Peers, fingerprint};
pub(crate) use self::sign_in::{Form, SignIn};
pub(crate) use self::subscribers::{FeedSubscription, Topic};
pub(crate) use self::sync_entry::SyncEntry;
pub(crate) use self::token::{REVOKED, SignInEnds, StoredToken, expiry};
pub(crate) use self::view::{
    AtLocation, ByLocation, Facet, LocationCursor, NamespacedName, SharedView, View, expected_key, name_of,
    namespaced_name, next_name, next_namespace,
};
