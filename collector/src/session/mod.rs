//! The far end of sessions. Nothing else in a collector does more than get, list and watch.
//!
//! Each session has a task and a connection of its own, so a large copy delays no report, and outlasts the link.

mod data_loss;
mod exec;
mod forward;
mod logs;
mod pick;
mod pod;

use std::convert::Infallible;
use std::sync::Arc;

use adsum_model::link::Refusal;
use adsum_model::session::{Action, DialBack, FromReplica, INPUT, SessionSpec, TerminalSize, ToReplica, code};
use adsum_model::text::scrub;
use adsum_transport::{ChannelError, Packet, Tunnel, TunnelReceiver, TunnelSender};
use bytes::Bytes;
use futures::future::BoxFuture;
use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinSet;
use tracing::Instrument;

use self::pick::ChosenPod;
pub(crate) use self::pick::choose;
use self::pod::PodApi;
use crate::cluster::ApiServer;
use crate::link::Dialling;
use crate::shared::Shared;

/// The aggregator has caps too, but the cluster's owner need not rely on those.
const MAX_SESSIONS: usize = 256;

/// The open sessions. Dropping this ends them.
pub(crate) struct Sessions<'a> {
    shared: Arc<Shared>,
    cluster: Arc<dyn ApiServer>,
    dial: &'a (dyn Fn(&str) -> Dialling + Sync),
    slots: Arc<Semaphore>,
    tasks: JoinSet<()>,
}

impl<'a> Sessions<'a> {
    pub(crate) fn new(
        shared: Arc<Shared>,
        cluster: Arc<dyn ApiServer>,
        dial: &'a (dyn Fn(&str) -> Dialling + Sync),
    ) -> Self {
        Self { shared, cluster, dial, slots: Arc::new(Semaphore::new(MAX_SESSIONS)), tasks: JoinSet::new() }
    }

    /// Starts a session. The future says whether its tunnel was opened; all else is told through that.
    pub(crate) fn start(&mut self, order: DialBack) -> Result<BoxFuture<'static, Result<(), Refusal>>, Refusal> {
        while self.tasks.try_join_next().is_some() {}
        let DialBack { ticket, requester: who, spec: pick } = order;
        let chosen = choose(&self.shared, &pick)?;
        let location = self.shared.settings.location.clone();
        let slot = self.slots.clone().try_acquire_owned().map_err(|_| {
            Refusal::new(
                code::TOO_MANY_SESSIONS,
                format!("the collector of {location} has {MAX_SESSIONS} sessions open"),
            )
        })?;
        let (dialling, cluster, (failed, failure)) = ((self.dial)(&ticket), self.cluster.clone(), oneshot::channel());
        let session = async move {
            let tunnel = match dialling.await {
                Ok(tunnel) => tunnel,
                Err(why) => return drop(failed.send(why)),
            };
            drop(failed);
            let (verb, namespace) = (pick.action.verb(), &pick.workload.namespace);
            tracing::info!("{verb} in {namespace}/{}, for {}", chosen.picked.replica, scrub(&who));
            serve(cluster.as_ref(), &pick, chosen, tunnel).await;
            drop(slot);
        };
        self.tasks.spawn(session.in_current_span());
        Ok(Box::pin(async move {
            let Ok(why) = failure.await else { return Ok(()) };
            Err(Refusal::new(
                code::LOCATION_UNAVAILABLE,
                format!("the collector of {location} cannot dial back: {why}"),
            ))
        }))
    }
}

async fn serve(cluster: &dyn ApiServer, pick: &SessionSpec, chosen: ChosenPod, mut tunnel: Tunnel) {
    let (client, mut input) = (ClientOutput(&tunnel.sender), ClientInput(&mut tunnel.receiver));
    let running = async {
        let api = PodApi::new(cluster, &pick.workload.namespace, &chosen.picked.replica);
        let pod = input.unless_disconnected(api.read_if_owned_by(chosen.owner.as_ref())).await?;
        match &pick.action {
            Action::Exec(exec) => exec::run(&api, chosen.picked, exec, client, input).await,
            Action::Logs(logs) => logs::read(&api, &pod, chosen, logs, client, input).await,
            Action::Connection { port } => forward::run(&api, chosen.picked, *port, client, input).await,
            Action::PortForward { .. } | Action::Other => {
                client.send_message(FromReplica::Started(chosen.picked)).await?;
                input.discard().await.map(|never| match never {})
            }
        }
    };
    let last = tokio::select! {
        ended = running => ended.map_or_else(FromReplica::Failed, FromReplica::Exited),
        () = tunnel.sender.broken() => return,
    };
    tunnel.close_with(vec![Packet::Text(last.encode())]).await;
}

fn aggregator_gone(error: ChannelError) -> Refusal {
    Refusal::new(code::LINK_LOST, format!("the collector lost the aggregator: {error}"))
}

/// The way to whoever opened the session.
#[derive(Clone, Copy)]
struct ClientOutput<'a>(&'a TunnelSender);

impl ClientOutput<'_> {
    async fn send(self, packet: Packet) -> Result<(), Refusal> {
        self.0.send(packet).await.map_err(aggregator_gone)
    }

    async fn send_message(self, message: FromReplica) -> Result<(), Refusal> {
        self.send(Packet::Text(message.encode())).await
    }
}

enum Input {
    /// It begins with [`INPUT`], which is also what Kubernetes calls that stream.
    Data(Bytes),
    Resize(TerminalSize),
    End,
}

struct ClientInput<'a>(&'a mut TunnelReceiver);

impl ClientInput<'_> {
    async fn next(&mut self) -> Result<Input, Refusal> {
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
    async fn unless_disconnected<T>(&mut self, work: impl Future<Output = Result<T, Refusal>>) -> Result<T, Refusal> {
        tokio::select! {
            biased;
            error = self.0.hung_up() => Err(aggregator_gone(error)),
            done = work => done,
        }
    }

    /// Reading is how a user who has left is noticed.
    async fn discard(mut self) -> Result<Infallible, Refusal> {
        loop {
            self.next().await?;
        }
    }
}
