//! What is stored of alerts: those that have fired, the silences, and each receiver's queue.

mod alert;
mod delivery;
mod silence;
mod state;

pub(crate) use self::alert::{AlertCondition, AlertMember, LeaveReason, ProblemDetail, StoredAlert, common_labels};
pub(crate) use self::delivery::{Delivery, ReceiverId};
pub(crate) use self::silence::StoredSilence;
pub(crate) use self::state::{AlertChange, AlertState, Queue};
