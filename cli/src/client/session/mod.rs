//! The commands that reach into a replica, and the session that each of them opens.

pub(crate) mod exec;
pub(crate) mod forward;
mod half_closed;
pub(crate) mod logs;
mod stdio;

use std::collections::BTreeSet;
use std::time::Duration;

use adsum_model::api::Filter;
use adsum_model::link::Refusal;
use adsum_model::session::{Action, ChosenReplica, FromReplica, INPUT, ReplicaChoice, SessionRequest, ToReplica, code};
use adsum_model::{LocationName, Record, Text, WorkloadRef, first_few};
use adsum_transport::{Endpoint, Packet, Tunnel, TunnelReceiver, TunnelSender};
use anyhow::bail;
use bytes::Bytes;

use super::deployments::{fetch, no_records};
use super::selection::in_one_namespace;
use crate::connection::Connection;
use crate::exit::Exit;
use crate::output;

/// Longer than the aggregator waits for a collector, so that the aggregator's error arrives first.
const READ_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub(crate) struct ReplicaFlags {
    /// The workload
    #[arg(value_name = "NS/NAME")]
    workload: WorkloadRef,
    /// The location [default: the only one that has the workload]
    #[arg(long, value_name = "NAME", help_heading = "Selecting")]
    location: Option<LocationName>,
    /// The workload's namespace
    #[arg(short, long, value_name = "NS", help_heading = "Selecting")]
    namespace: Option<String>,
    /// This replica, from `adsum replicas`
    #[arg(long, value_name = "POD", help_heading = "Selecting")]
    replica: Option<Text>,
    /// A replica of this version
    #[arg(long, value_name = "VERSION", help_heading = "Selecting")]
    version: Option<Text>,
}

/// A target with its namespace and location settled.
#[derive(Clone)]
struct ResolvedTarget {
    endpoint: Endpoint,
    location: LocationName,
    workload: WorkloadRef,
    choice: ReplicaChoice,
}

impl ReplicaFlags {
    async fn resolve(self, container: Option<Text>, connection: Connection) -> anyhow::Result<ResolvedTarget> {
        let Self { mut workload, location, namespace, replica, version } = self;
        in_one_namespace(Some(&workload), namespace.as_deref())?;
        workload.namespace = workload.namespace.or(namespace.map(Text::from));
        let endpoint = connection.for_client()?;
        let location = match location {
            Some(location) if workload.namespace.is_some() => location,
            location => {
                let location = location.map(|it| it.to_string());
                let filter = Filter { workload: Some(workload.to_string()), location, ..Filter::default() };
                let record = only_record(&endpoint, &filter).await?;
                workload.namespace = Some(record.namespace.into());
                record.name
            }
        };
        Ok(ResolvedTarget { endpoint, location, workload, choice: ReplicaChoice { replica, version, container } })
    }
}

/// A command that can change things never guesses between clusters.
async fn only_record(endpoint: &Endpoint, filter: &Filter) -> anyhow::Result<Record> {
    let list = fetch(endpoint, filter).await?;
    let namespaces = BTreeSet::from_iter(list.items.iter().map(|it| format!("{}/{}", it.namespace, it.workload)));
    match &list.items[..] {
        [only] => Ok(only.clone()),
        [] => {
            output::note_unseen(&list.unseen);
            bail!(no_records(filter, &list.suggestions))
        }
        _ if namespaces.len() > 1 => {
            bail!(Exit::usage(format!("several namespaces have that name; choose one of {}", first_few(namespaces))))
        }
        several => {
            let names = first_few(several.iter().map(|record| &record.name));
            let workload = filter.workload.as_deref().unwrap_or_default();
            bail!(Exit::usage(format!("{workload} runs in {names}; choose one with --location")))
        }
    }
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
