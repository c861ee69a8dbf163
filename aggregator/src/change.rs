//! The unit of all change: what the store commits and the view applies.

use std::sync::Arc;

use adsum_model::Text;
use adsum_model::api::{AuditEntry, Step};
use adsum_model::course::Course;
use adsum_model::digest::Digest;
use adsum_model::freshness::{Currency, Freshness};
use adsum_model::names::{LocationName, WorkloadKey};
use adsum_model::record::Judged;
use adsum_model::time::Timestamp;
use adsum_model::verdict::State;
use serde_json::value::RawValue;

use crate::alerts::AlertChange;
use crate::fleet::Plan;
use crate::passes::Pass;
use crate::peers::{Peer, PeerId};
use crate::roster::Location;
use crate::sign_ins::SignIn;
use crate::tokens::{StoredToken, TokenHash};

pub(crate) enum Change {
    Record {
        location: LocationName,
        entry: Arc<Entry>,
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
    Plan(Box<Plan>),
    Token(Box<StoredToken>),
    TokenDeleted(TokenHash),
    SignIn(Box<SignIn>),
    SignInDeleted(TokenHash),
    Transition(Box<Happening>),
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
pub(crate) struct Happening {
    pub(crate) location: LocationName,
    pub(crate) key: Option<WorkloadKey>,
    pub(crate) time: Timestamp,
    pub(crate) step: Step,
}

impl Happening {
    /// Its namespace, name and kind, which are empty for a location's own.
    pub(crate) fn workload(&self) -> [&str; 3] {
        self.key.as_ref().map_or([""; 3], |key| [&key.namespace, &key.name, &key.kind.0])
    }
}

impl Change {
    pub(crate) fn transition(location: &LocationName, key: Option<&WorkloadKey>, time: Timestamp, step: Step) -> Self {
        Self::Transition(Happening { location: location.clone(), key: key.cloned(), time, step }.into())
    }
}

/// What is kept of one record. Its freshness is not here but in its location.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) key: WorkloadKey,
    /// Which of the clusters that have borne the location's name reported it.
    pub(crate) incarnation: u32,
    /// Of its last report.
    pub(crate) digest: Digest,
    pub(crate) modified: Timestamp,
    /// The number of the change that made it; set by the view.
    pub(crate) number: u64,
    /// The last observation that could be read.
    pub(crate) judged: Option<Judged>,
    /// Why the latest could not.
    pub(crate) unreadable: Option<Text>,
    pub(crate) course: Course,
}

// This is held a million times, and with its two counts it fills one of the allocator's sizes.
const _: () = assert!(size_of::<Entry>() <= 768 - 16);

impl Entry {
    pub(crate) fn system(&self) -> Option<&Text> {
        self.judged.as_ref()?.observation.system()
    }

    /// Its state while it is live.
    pub(crate) fn state(&self) -> State {
        self.judged.as_ref().filter(|_| self.unreadable.is_none()).map_or(State::Unknown, |judged| judged.verdict.state)
    }

    /// Its state in an answer that also counts records which have expired, or were never proved.
    pub(crate) fn state_under(&self, currency: Option<Currency<'_>>) -> State {
        let listed = currency.filter(|it| it.freshness != Freshness::Expired);
        listed.map_or(State::Unknown, |it| self.state().shown(it.freshness))
    }

    /// Its currency, if it is `unknown` for want of a proof and not merely unreadable.
    pub(crate) fn lapse<'a>(&self, currency: Option<Currency<'a>>) -> Option<Currency<'a>> {
        currency.filter(|it| it.freshness != Freshness::Live && self.state_under(currency) == State::Unknown)
    }
}
