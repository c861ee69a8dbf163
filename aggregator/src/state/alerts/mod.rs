//! What is stored of alerts: those that have fired, the silences, and each receiver's queue.

mod delivery;
mod episode;
mod ledger;
mod silence;

pub(crate) use self::delivery::{Delivery, ReceiverId};
pub(crate) use self::episode::{Ailment, Complaint, Episode, Member, Outcome, in_common};
pub(crate) use self::ledger::{AlertChange, Ledger};
pub(crate) use self::silence::StoredSilence;
