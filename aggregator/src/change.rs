//! The unit of all change: what the store commits and the view applies.

use adsum_model::Text;
use adsum_model::digest::Digest;
use adsum_model::names::{LocationName, WorkloadKey};
use adsum_model::record::Judged;
use adsum_model::time::Timestamp;
use adsum_model::verdict::State;
use serde_json::value::RawValue;

use crate::roster::Location;
use crate::tokens::{StoredToken, TokenHash};

pub(crate) enum Change {
    Record {
        location: LocationName,
        entry: Box<Entry>,
        /// The observation as the collector wrote it; absent if the stored one stands.
        json: Option<Box<RawValue>>,
    },
    RecordDeleted {
        location: LocationName,
        key: WorkloadKey,
    },
    Location(Box<Location>),
    Token(Box<StoredToken>),
    TokenDeleted(TokenHash),
}

/// What is kept of one record. Its freshness is not here but in its location.
#[derive(Debug)]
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
}

// This is held a million times.
const _: () = assert!(size_of::<Entry>() <= 728);

impl Entry {
    /// Its state while it is live.
    pub(crate) fn state(&self) -> State {
        self.judged.as_ref().filter(|_| self.unreadable.is_none()).map_or(State::Unknown, |judged| judged.verdict.state)
    }
}
