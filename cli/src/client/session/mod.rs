//! The commands that reach into a replica, and the session that each of them opens.

pub(crate) mod exec;
pub(crate) mod forward;
mod half_closed;
pub(crate) mod logs;
mod stdio;
mod target;

use std::time::Duration;

use adsum_model::link::Refusal;
use adsum_model::session::{Action, ChosenReplica, FromReplica, INPUT, ReplicaChoice, SessionRequest, ToReplica, code};
use adsum_model::{LocationName, WorkloadRef};
use adsum_transport::{Endpoint, Packet, Tunnel, TunnelReceiver, TunnelSender};
use bytes::Bytes;

use self::target::{IfSeveral, ReplicaFlags};
use crate::output;

/// Longer than the aggregator waits for a collector, so that the aggregator's error arrives first.
const READ_TIMEOUT: Duration = Duration::from_secs(30);

/// A target with its namespace and location settled.
#[derive(Clone)]
struct ResolvedTarget {
    endpoint: Endpoint,
    location: LocationName,
    /// The other locations that were selected.
    passed_over: Vec<LocationName>,
    workload: WorkloadRef,
    choice: ReplicaChoice,
}

fn lost(why: impl ToString) -> Refusal {
    Refusal::new(code::LINK_LOST, why.to_string())
}

impl ResolvedTarget {
    async fn open(&self, action: Action) -> Result<(ChosenReplica, Input, Output), Refusal> {
        let request = SessionRequest { workload: self.workload.clone(), choice: self.choice.clone(), action };
        request.check().map_err(|fault| Refusal::new(code::BAD_REQUEST, fault))?;
        let opening = self.endpoint.tunnel(&format!("/v1/locations/{}/session", self.location), &()).await;
        let Tunnel { sender, mut receiver } = opening.map_err(lost)?;
        receiver.read_timeout = READ_TIMEOUT;
        let input = Input(sender);
        let mut output = Output(receiver);
        input.tell(ToReplica::Open(request.into())).await;
        match output.next().await? {
            SessionEvent::Started(chosen) => Ok((chosen, input, output)),
            _ => Err(lost("the aggregator did not say where the session went")),
        }
    }

    /// Such as `web-5d8f-x2k9q (2.4.0) in eu-1`.
    fn describe(&self, chosen: &ChosenReplica) -> String {
        let unready = if chosen.ready { "" } else { ", not ready" };
        format!("{} ({}{unready}) in {}", chosen.replica, chosen.version, self.location)
    }
}

/// Sends to the replica. Errors are ignored, since the output reports a broken connection.
struct Input(TunnelSender);

impl Input {
    async fn tell(&self, message: ToReplica) {
        let _ = self.0.send(Packet::Text(message.encode())).await;
    }

    async fn send(&self, data: &[u8]) {
        let _ = self.0.send(Packet::of_stream(INPUT, data)).await;
    }
}

enum SessionEvent {
    Started(ChosenReplica),
    /// A stream's number, and some of its data.
    Data(u8, Bytes),
    Exited(i32),
}

struct Output(TunnelReceiver);

impl Output {
    async fn next(&mut self) -> Result<SessionEvent, Refusal> {
        loop {
            match self.0.receive().await.map_err(|why| lost(format!("lost the connection to the aggregator: {why}")))? {
                Packet::Bytes(data) if data.is_empty() => {}
                Packet::Bytes(data) => return Ok(SessionEvent::Data(data[0], data.slice(1..))),
                Packet::Text(text) => match FromReplica::decode(&text) {
                    Ok(Some(FromReplica::Started(chosen))) => return Ok(SessionEvent::Started(chosen)),
                    Ok(Some(FromReplica::Exited(code))) => return Ok(SessionEvent::Exited(code)),
                    Ok(Some(FromReplica::Failed(why))) => return Err(why),
                    Ok(Some(FromReplica::Note(note))) => output::note(format!("adsum: {note}")),
                    Ok(None) => {}
                    Err(fault) => return Err(lost(format!("the aggregator sent a malformed message: {fault}"))),
                },
            }
        }
    }
}
