//! The far end of sessions. Nothing else in a collector does more than get, list and watch.
//!
//! Each session has a task and a connection of its own, so a large copy delays no report, and outlasts the link.

mod choose;
mod client;
mod data_loss;
mod exec;
mod forward;
mod logs;
mod pod;

use std::sync::Arc;

use adsum_model::link::Refusal;
use adsum_model::scrub;
use adsum_model::session::{Action, DialBack, FromReplica, code};
use adsum_transport::{Packet, Tunnel};
use futures::future::BoxFuture;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tracing::Instrument;

use self::choose::ChosenPod;
use self::client::{Client, ClientInput, ClientOutput};
use self::pod::PodApi;
use crate::cluster::ApiServer;
use crate::dial::PendingTunnel;
use crate::kinds::Registry;
use crate::objects::ResourceCatalog;
use crate::settings::Settings;
use crate::watch::ClusterCache;

/// The aggregator has caps too, but the cluster's owner need not rely on those.
const MAX_SESSIONS: usize = 256;

/// The open sessions. Dropping this ends them.
pub(crate) struct Sessions<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) kinds: &'a Registry,
    pub(crate) server: &'a Arc<dyn ApiServer>,
    pub(crate) cache: &'a ClusterCache,
    pub(crate) dial: &'a (dyn Fn(&str) -> PendingTunnel + Sync),
    pub(crate) tasks: JoinSet<()>,
}

impl Sessions<'_> {
    /// Starts a session. The future says whether its tunnel was opened; all else is told through that.
    pub(crate) fn start(&mut self, dial_back: DialBack) -> Result<BoxFuture<'static, Result<(), Refusal>>, Refusal> {
        while self.tasks.try_join_next().is_some() {}
        let DialBack { ticket, requester, spec } = dial_back;
        let chosen = self.choose(&spec)?;
        let location = self.settings.location.clone();
        if self.tasks.len() >= MAX_SESSIONS {
            let why = format!("the collector of {location} has {MAX_SESSIONS} sessions open");
            return Err(Refusal::new(code::TOO_MANY_SESSIONS, why));
        }
        let pending_tunnel = (self.dial)(&ticket);
        let server = self.server.clone();
        let catalog = self.kinds.catalog.clone();
        let (failed, failure) = oneshot::channel();
        let session = async move {
            let tunnel = match pending_tunnel.await {
                Ok(tunnel) => tunnel,
                Err(why) => return drop(failed.send(why)),
            };
            drop(failed);
            let verb = spec.action.verb();
            let namespace = &spec.workload.namespace;
            tracing::info!("{verb} in {namespace}/{}, for {}", chosen.target.replica, scrub(&requester));
            let api = PodApi::new(server.as_ref(), namespace, chosen.target.clone());
            serve(api, &catalog, &spec.action, chosen, tunnel).await;
        };
        self.tasks.spawn(session.in_current_span());
        Ok(Box::pin(async move {
            let Ok(why) = failure.await else { return Ok(()) };
            let why = format!("the collector of {location} cannot dial back: {why}");
            Err(Refusal::new(code::LOCATION_UNAVAILABLE, why))
        }))
    }
}

async fn serve(api: PodApi<'_>, catalog: &ResourceCatalog, action: &Action, chosen: ChosenPod, mut tunnel: Tunnel) {
    let mut client = Client { input: ClientInput(&mut tunnel.receiver), output: ClientOutput(&tunnel.sender) };
    let running = async {
        let pod = client.input.unless_disconnected(api.read_owned(catalog, chosen.owner.as_ref())).await?;
        match action {
            Action::Exec(exec) => exec::run(&api, exec, client).await,
            Action::Logs(logs) => logs::read(&api, &pod, chosen.crashed, logs, client).await,
            Action::Connection { port } => forward::run(&api, *port, client).await,
            Action::PortForward { .. } | Action::Other => {
                client.output.send_message(FromReplica::Started(chosen.target)).await?;
                client.input.discard().await.map(|never| match never {})
            }
        }
    };
    let last = tokio::select! {
        ended = running => ended.map_or_else(FromReplica::Failed, FromReplica::Exited),
        () = tunnel.sender.broken() => return,
    };
    tunnel.close_with(vec![Packet::Text(last.encode())]).await;
}
