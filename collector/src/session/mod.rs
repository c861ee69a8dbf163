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
use adsum_model::session::{Action, DialBack, FromReplica, SessionSpec, code};
use adsum_model::text::scrub;
use adsum_transport::{Packet, Tunnel};
use futures::future::BoxFuture;
use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinSet;
use tracing::Instrument;

use self::choose::{ChosenPod, choose_pod};
use self::client::{ClientInput, ClientOutput};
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
    settings: &'a Settings,
    kinds: &'a Registry,
    server: &'a Arc<dyn ApiServer>,
    cache: &'a ClusterCache,
    dial: &'a (dyn Fn(&str) -> PendingTunnel + Sync),
    slots: Arc<Semaphore>,
    tasks: JoinSet<()>,
}

impl<'a> Sessions<'a> {
    pub(crate) fn new(
        settings: &'a Settings,
        kinds: &'a Registry,
        server: &'a Arc<dyn ApiServer>,
        cache: &'a ClusterCache,
        dial: &'a (dyn Fn(&str) -> PendingTunnel + Sync),
    ) -> Self {
        Self {
            settings,
            kinds,
            server,
            cache,
            dial,
            slots: Arc::new(Semaphore::new(MAX_SESSIONS)),
            tasks: JoinSet::new(),
        }
    }

    /// The pod and container that a session would go to.
    pub(crate) fn choose(&self, spec: &SessionSpec) -> Result<ChosenPod, Refusal> {
        choose_pod(self.settings, self.kinds, &self.cache.state.lock(), spec)
    }

    /// Starts a session. The future says whether its tunnel was opened; all else is told through that.
    pub(crate) fn start(&mut self, order: DialBack) -> Result<BoxFuture<'static, Result<(), Refusal>>, Refusal> {
        while self.tasks.try_join_next().is_some() {}
        let DialBack { ticket, requester, spec } = order;
        let chosen = self.choose(&spec)?;
        let location = self.settings.location.clone();
        let slot = self.slots.clone().try_acquire_owned().map_err(|_| {
            Refusal::new(
                code::TOO_MANY_SESSIONS,
                format!("the collector of {location} has {MAX_SESSIONS} sessions open"),
            )
        })?;
        let pending_tunnel = (self.dial)(&ticket);
        let server = self.server.clone();
        let catalog = self.kinds.catalog().clone();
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
            serve(server.as_ref(), &catalog, &spec, chosen, tunnel).await;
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

async fn serve(
    server: &dyn ApiServer,
    catalog: &ResourceCatalog,
    spec: &SessionSpec,
    chosen: ChosenPod,
    mut tunnel: Tunnel,
) {
    let client = ClientOutput(&tunnel.sender);
    let mut input = ClientInput(&mut tunnel.receiver);
    let running = async {
        let api = PodApi::new(server, &spec.workload.namespace, &chosen.target.replica);
        let pod = input.unless_disconnected(api.read_if_owned_by(catalog, chosen.owner.as_ref())).await?;
        match &spec.action {
            Action::Exec(exec) => exec::run(&api, chosen.target, exec, client, input).await,
            Action::Logs(logs) => logs::read(&api, &pod, chosen, logs, client, input).await,
            Action::Connection { port } => forward::run(&api, chosen.target, *port, client, input).await,
            Action::PortForward { .. } | Action::Other => {
                client.send_message(FromReplica::Started(chosen.target)).await?;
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
