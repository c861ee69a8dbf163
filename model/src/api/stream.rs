//! The stream of records: a snapshot, a marker, then numbered changes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::{ErrorBody, MissingWorkload, Unseen};
use crate::names::LocationName;
use crate::record::Record;
use crate::time::Timestamp;

/// A message of `/v1/watch`. Clients must pass over types that they do not know.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum StreamMessage {
    /// A snapshot follows. Forget every record.
    Reset {
        /// Why the stream could not go on from the cursor; absent if there was none.
        reason: Option<String>,
    },
    /// One record of the snapshot.
    Snapshot {
        /// The record.
        record: Box<Record>,
    },
    /// The snapshot is complete, or the cursor was accepted. Changes follow.
    Synced {
        /// Where to resume.
        cursor: String,
    },
    /// A record appeared, changed or, if it says `removed`, left the list.
    Change {
        /// Where to resume.
        cursor: String,
        /// The whole record.
        record: Box<Record>,
    },
    /// Sent after `synced` and then every few seconds, so that a dead stream cannot pass for a quiet one.
    Heartbeat {
        /// Where to resume.
        cursor: String,
        /// The aggregator's time.
        time: Timestamp,
        /// The aggregator's `--silent-after`, so that a client which loses the stream can age what it holds.
        #[serde(rename = "silentAfterMs")]
        silent_after_ms: u64,
        /// For each location with a new proof: a time at which all its live records were current.
        confirmed: BTreeMap<LocationName, Timestamp>,
        /// Locations whose records may be missing or out of date.
        unseen: Vec<Unseen>,
        /// The first 1,000 workloads that are expected somewhere and were not reported.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        missing: Vec<MissingWorkload>,
    },
    /// The stream is about to close.
    Error(ErrorBody),
    /// A type from a newer release.
    #[serde(other)]
    Other,
}
