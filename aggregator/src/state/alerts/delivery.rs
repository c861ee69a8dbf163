//! A notification that waits in a receiver's queue.

use std::time::Duration;

use adsum_model::api::Alert;
use adsum_model::{Text, Timestamp};
use serde::{Deserialize, Serialize};

/// Long enough for a receiver that breaks on a Friday.
const GIVE_UP_AFTER: Duration = Duration::from_hours(3 * 24);

/// A hash of a receiver's format and URL, so that the store holds no secret and the order of the flags does not matter.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct ReceiverId(pub(crate) Text);

/// This is a stored format: a new field needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Delivery {
    pub(crate) receiver: ReceiverId,
    pub(crate) number: u64,
    pub(crate) created: Timestamp,
    /// From the receiver's `Retry-After`.
    pub(crate) not_before: Timestamp,
    /// As it was when it fired, or was resolved.
    pub(crate) alert: Alert,
}

impl Delivery {
    pub(crate) fn new(receiver: ReceiverId, number: u64, alert: Alert, now: Timestamp) -> Self {
        Self { receiver, number, created: now, not_before: Timestamp::default(), alert }
    }

    pub(crate) fn is_too_old(&self, now: Timestamp) -> bool {
        now.since(self.created) >= GIVE_UP_AFTER
    }
}
