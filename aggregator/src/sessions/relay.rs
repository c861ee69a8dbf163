//! An open session: data both ways, until either end or either token gives out.

use std::fmt::Display;
use std::time::Duration;

use adsum_model::link::Refusal;
use adsum_model::session::{ChosenReplica, ERRORS, FromReplica, OUTPUT, code};
use adsum_model::{LocationName, excerpt, scrub};
use adsum_transport::{ChannelError, Packet, Tunnel};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::slots::SessionSlot;
use super::{CollectorTunnel, SessionAttempt, stopped};

const FIRST_MESSAGE_DEADLINE: Duration = Duration::from_secs(10);
/// Long, since a client may be suspended or asleep, and its silence costs only its own slot.
const CLIENT_IDLE_TIMEOUT: Duration = Duration::from_secs(600);
/// How long a client with no right to a session gets to read why.
const REFUSAL_DEADLINE: Duration = Duration::from_secs(3);

pub(crate) struct Session {
    pub(crate) picked: ChosenReplica,
    pub(super) attempt: SessionAttempt,
    pub(super) collector: CollectorTunnel,
    pub(super) slot: SessionSlot,
}

pub(super) fn lost(location: &LocationName, why: impl Display) -> Refusal {
    Refusal::new(code::LINK_LOST, format!("lost the link to {location}: {why}"))
}

/// What a collector says, as it may be stored and shown.
pub(super) fn relayed(refusal: &Refusal) -> Refusal {
    Refusal { code: excerpt(&refusal.code), message: scrub(&refusal.message).into() }
}

pub(super) fn from_client(error: ChannelError) -> Refusal {
    match error {
        ChannelError::TooLarge { .. } | ChannelError::NotText => Refusal::new(code::BAD_REQUEST, error.to_string()),
        _ => Refusal::new(code::CLIENT_LEFT, "the client left"),
    }
}

/// The text that a client must begin with.
pub(crate) async fn first_message(client: &mut Tunnel) -> Result<String, Refusal> {
    client.receiver.read_timeout = CLIENT_IDLE_TIMEOUT;
    match timeout(FIRST_MESSAGE_DEADLINE, client.receiver.receive()).await {
        Ok(Ok(Packet::Text(text))) => Ok(text),
        Ok(Err(error)) => Err(from_client(error)),
        _ => Err(Refusal::new(code::BAD_REQUEST, "the first message must be JSON text, and come within 10 s")),
    }
}

/// Sends a client its last messages. One that had a session may take its time, for as long as its token is good.
pub(crate) async fn close_client(client: Tunnel, last: Vec<Packet>, token_ended: Option<CancellationToken>) {
    let out_of_time = async {
        if let Some(ended) = token_ended {
            ended.cancelled().await;
        }
        sleep(REFUSAL_DEADLINE).await;
    };
    tokio::select! {
        () = client.close_with(last) => {}
        () = out_of_time => {}
    }
}

impl Session {
    pub(crate) fn token_ended(&self) -> CancellationToken {
        self.attempt.token.ended.clone()
    }

    /// Sends the replica something ahead of the client's own messages.
    pub(crate) async fn send(&mut self, packet: Option<Packet>) {
        if let Some(packet) = packet {
            let _ = self.collector.tunnel.sender.send(packet).await;
        }
    }

    /// Relays until the session ends. `inbound` and `outbound` turn the client's messages into ours, and ours into its.
    pub(crate) async fn relay(
        &mut self,
        client: &mut Tunnel,
        mut inbound: impl FnMut(Packet) -> Result<Vec<Packet>, Refusal>,
        mut outbound: impl FnMut(Packet) -> Vec<Packet>,
    ) -> Result<i32, Refusal> {
        let location = &self.attempt.entry.location;
        let CollectorTunnel { tunnel: collector, token_ended } = &mut self.collector;
        let input = async {
            loop {
                for packet in inbound(client.receiver.receive().await.map_err(from_client)?)? {
                    // If the collector has gone, the output loop reports why.
                    let _ = collector.sender.send(packet).await;
                }
            }
        };
        let output = async {
            loop {
                let packet = match collector.receiver.receive().await.map_err(|error| lost(location, error))? {
                    Packet::Bytes(data) if matches!(data.first(), Some(&(OUTPUT | ERRORS))) => Packet::Bytes(data),
                    Packet::Bytes(_) => continue,
                    Packet::Text(text) => match FromReplica::decode(&text).map_err(|fault| lost(location, fault))? {
                        Some(FromReplica::Exited(code)) => return Ok(code),
                        Some(FromReplica::Failed(why)) => return Err(relayed(&why)),
                        Some(FromReplica::Note(note)) => Packet::Text(FromReplica::Note(scrub(&note)).encode()),
                        Some(FromReplica::Started(_)) | None => continue,
                    },
                };
                for packet in outbound(packet) {
                    client.sender.send(packet).await.map_err(from_client)?;
                }
            }
        };
        tokio::select! {
            ended = output => ended,
            cut = input => cut,
            () = client.sender.broken() => Err(from_client(ChannelError::Closed)),
            () = self.attempt.token.ended.cancelled() => Err(self.attempt.why_ended()),
            () = self.attempt.sessions.draining.cancelled() => Err(stopped()),
            () = token_ended.cancelled() => Err(lost(location, "its collector's token was revoked, or has expired")),
        }
    }

    /// Hangs up on the collector, frees the slot, and records the end. Do this before the client is told.
    pub(crate) async fn end(self, ended: &Result<i32, Refusal>) {
        drop((self.collector, self.slot));
        self.attempt.end(ended.as_ref().copied()).await;
    }
}
