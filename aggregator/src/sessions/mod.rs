//! Sessions with replicas, whichever protocol their client speaks: who may have one, its record, and its relay.
//!
//! Every client goes through [`Attempt`], and nothing else sends a collector a ticket. So no session starts before
//! its audit entry is committed.

mod attempt;
mod places;
mod relay;
mod tickets;

use adsum_model::link::Refusal;
use adsum_model::session::code;

pub(crate) use self::attempt::Attempt;
pub use self::places::SessionLimits;
pub(crate) use self::places::{Places, Socket, out_of_sockets};
pub(crate) use self::relay::{Session, first_message, part};
pub(crate) use self::tickets::{FarEnd, Tickets, issuer};

pub(crate) fn stopped() -> Refusal {
    Refusal::new(code::AGGREGATOR_STOPPED, "the aggregator is stopping")
}
