//! An alert that waits in a receiver's queue.

use adsum_model::Text;
use adsum_model::api::Alert;
use adsum_model::time::Timestamp;
use serde::{Deserialize, Serialize};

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
    /// The receiver asked to be left alone until then.
    pub(crate) not_before: Timestamp,
    /// As it was when it fired, or was resolved.
    pub(crate) alert: Alert,
}
