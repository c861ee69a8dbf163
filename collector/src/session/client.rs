//! The two directions of a session's tunnel, which leads to the user's client.

use std::convert::Infallible;

use adsum_model::link::Refusal;
use adsum_model::session::{FromReplica, INPUT, TerminalSize, ToReplica, code};
use adsum_transport::{ChannelError, Packet, TunnelReceiver, TunnelSender};
use bytes::Bytes;

fn aggregator_gone(error: ChannelError) -> Refusal {
    Refusal::new(code::LINK_LOST, format!("the collector lost the aggregator: {error}"))
}

pub(super) struct Client<'a> {
    pub(super) input: ClientInput<'a>,
    pub(super) output: ClientOutput<'a>,
}

/// Sends to whoever opened the session.
#[derive(Clone, Copy)]
pub(super) struct ClientOutput<'a>(pub(super) &'a TunnelSender);

impl ClientOutput<'_> {
    pub(super) async fn send(self, packet: Packet) -> Result<(), Refusal> {
        self.0.send(packet).await.map_err(aggregator_gone)
    }

    pub(super) async fn send_message(self, message: FromReplica) -> Result<(), Refusal> {
        self.send(Packet::Text(message.encode())).await
    }
}

pub(super) enum Input {
    /// The first byte is [`INPUT`], which is also Kubernetes' number for that stream.
    Data(Bytes),
    Resize(TerminalSize),
    End,
}

pub(super) struct ClientInput<'a>(pub(super) &'a mut TunnelReceiver);

impl ClientInput<'_> {
    pub(super) async fn next(&mut self) -> Result<Input, Refusal> {
        loop {
            match self.0.receive().await.map_err(aggregator_gone)? {
                Packet::Bytes(data) if data.first() == Some(&INPUT) => return Ok(Input::Data(data)),
                Packet::Bytes(_) => {}
                Packet::Text(text) => match ToReplica::decode(&text) {
                    Ok(Some(ToReplica::Resize(size))) => return Ok(Input::Resize(size)),
                    Ok(Some(ToReplica::Eof(true))) => return Ok(Input::End),
                    Ok(_) => {}
                    Err(fault) => {
                        return Err(Refusal::new(code::BAD_REQUEST, format!("a message is malformed: {fault}")));
                    }
                },
            }
        }
    }

    /// Nothing may start for a user who has given up waiting.
    pub(super) async fn unless_disconnected<T>(
        &mut self,
        work: impl Future<Output = Result<T, Refusal>>,
    ) -> Result<T, Refusal> {
        tokio::select! {
            biased;
            error = self.0.hung_up() => Err(aggregator_gone(error)),
            done = work => done,
        }
    }

    /// Reading is how a user who has left is noticed.
    pub(super) async fn discard(&mut self) -> Result<Infallible, Refusal> {
        loop {
            self.next().await?;
        }
    }
}
