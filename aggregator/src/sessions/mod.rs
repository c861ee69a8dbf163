//! Sessions with replicas, whichever protocol their client speaks: who may have one, its record, and its relay.
//!
//! Every client goes through [`SessionAttempt`], and nothing else sends a collector a ticket. So no session starts before
//! its audit entry is committed.

mod attempt;
mod relay;
mod slots;
mod tickets;

use std::sync::Arc;

use adsum_model::link::Refusal;
use adsum_model::session::code;
use tokio_util::sync::CancellationToken;

pub(crate) use self::attempt::SessionAttempt;
pub(crate) use self::relay::{Session, close_client, first_message};
pub use self::slots::SessionLimits;
pub(crate) use self::slots::{SessionSlots, SocketPermit, out_of_sockets};
pub(crate) use self::tickets::{CollectorTunnel, Tickets, peer_of_ticket};
use crate::link::Links;
use crate::state::{Change, PeerId, SharedView};
use crate::tasks::Tasks;
use crate::writer::{Decide, Isolation, Writer};

pub(crate) fn stopped() -> Refusal {
    Refusal::new(code::AGGREGATOR_STOPPED, "the aggregator is stopping")
}

pub(crate) struct Sessions {
    pub(crate) shared: Arc<SharedView>,
    pub(crate) writer: Arc<Writer>,
    pub(crate) links: Arc<Links>,
    pub(crate) tasks: Tasks,
    /// This aggregator's, which its tickets and its open audit entries name.
    pub(crate) own_id: PeerId,
    pub(crate) slots: SessionSlots,
    pub(crate) tickets: Tickets,
    /// Fires a moment before the aggregator stops, so that sessions can tell their clients and record their ends.
    pub(crate) draining: CancellationToken,
}

impl Sessions {
    /// For the audit log while the store is down.
    fn commit_in_background(&self, decide: impl Decide<Vec<Change>> + Clone) {
        let writer = self.writer.clone();
        self.tasks.spawn(async move { writer.commit_with_retry(Isolation::Independent, decide).await });
    }

    /// Ends every session, and waits until their websockets have closed.
    pub(crate) async fn drain(&self) {
        self.draining.cancel();
        self.slots.all_sockets_closed().await;
    }
}
