//! Sends notifications: each receiver has a stored queue of deliveries, and a `worker` that empties it.
//!
//! A delivery is removed only after its receiver has accepted it. So a crash can repeat one, under the same
//! `webhook-id`, and cannot lose one.

mod floods;
mod formats;
mod order;
mod receiver_url;
mod receivers;
mod sender;
mod signing;
mod worker;

pub use self::receiver_url::{InvalidReceiver, ReceiverFormat, ReceiverUrl};
pub use self::receivers::Receivers;
pub use self::signing::SigningKeys;
