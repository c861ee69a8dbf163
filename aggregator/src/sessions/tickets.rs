//! Tickets for dialling back. One is good once, for one location, and only while its session waits for it.

use adsum_model::{LocationName, Text};
use adsum_transport::Tunnel;
use dashmap::DashMap;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::secrets::random_hex;
use crate::state::PeerId;

/// A collector that has dialled back.
pub(crate) struct CollectorTunnel {
    pub(crate) tunnel: Tunnel,
    /// Fires when the collector's token is revoked.
    pub(crate) token_ended: CancellationToken,
}

#[derive(Default)]
pub(crate) struct Tickets(DashMap<Text, (LocationName, oneshot::Sender<CollectorTunnel>)>);

/// A ticket is good until this is dropped.
pub(super) struct Ticket<'a> {
    tickets: &'a Tickets,
    pub(super) secret: Text,
    pub(super) redeemed: oneshot::Receiver<CollectorTunnel>,
}

/// The aggregator whose session waits for a ticket.
pub(crate) fn peer_of_ticket(ticket: &str) -> Option<PeerId> {
    ticket.get(..8)?.parse().ok()
}

impl Tickets {
    pub(super) fn issue(&self, by: PeerId, location: &LocationName) -> Ticket<'_> {
        let secret = Text::from(format!("{by}{}", random_hex::<32>()));
        let (redeem, redeemed) = oneshot::channel();
        self.0.insert(secret.clone(), (location.clone(), redeem));
        Ticket { tickets: self, secret, redeemed }
    }

    /// Uses a ticket up, and returns the channel to the session that waits for it.
    pub(crate) fn redeem(&self, secret: &str, location: &LocationName) -> Option<oneshot::Sender<CollectorTunnel>> {
        self.0.remove_if(secret, |_, (own, _)| own == location).map(|(_, (_, session))| session)
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.tickets.0.remove(&self.secret);
    }
}
