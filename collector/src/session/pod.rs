//! Requests about one pod.

use std::time::Duration;

use adsum_model::link::Refusal;
use adsum_model::session::{ChosenReplica, code};
use adsum_model::{Text, scrub};
use adsum_transport::{ChannelError, Packet, Tunnel, TunnelReceiver, TunnelSender};
use bytes::Bytes;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::time::timeout;

use super::choose::PodOwner;
use crate::cluster::{ApiServer, NO_ANSWER, Response, Retries, Upgrade, get_with_retries};
use crate::objects::{Body, Object, PODS, Pod, ResourceCatalog};
use crate::watch::{ApiStatus, read_body};

const ANSWER_DEADLINE: Duration = Duration::from_secs(10);
/// Someone is waiting, so a request that stays throttled is soon refused.
const RETRY_WITHIN: Duration = Duration::from_secs(5);

type Query<'a> = [(&'static str, &'a str)];

pub(super) struct PodApi<'a> {
    server: &'a dyn ApiServer,
    pub(super) target: ChosenReplica,
    path: String,
}

fn unreachable(why: &str) -> Refusal {
    Refusal::new(code::LOCATION_UNAVAILABLE, format!("the collector cannot reach its cluster: {why}"))
}

pub(super) fn connection_lost(why: impl std::fmt::Display) -> Refusal {
    Refusal::new(code::LINK_LOST, format!("the collector lost its connection to the replica: {why}"))
}

impl<'a> PodApi<'a> {
    pub(super) fn new(server: &'a dyn ApiServer, namespace: &str, target: ChosenReplica) -> Self {
        Self { server, path: format!("/api/v1/namespaces/{namespace}/pods/{}", target.replica), target }
    }

    /// The pod as it is now. A watch lags, and meanwhile the pod may have been disowned, or its name taken by another.
    pub(super) async fn read_owned(&self, catalog: &ResourceCatalog, owner: Option<&PodOwner>) -> Result<Pod, Refusal> {
        let reading = async {
            let response = self.get(&self.path).await?;
            if response.status != 200 {
                return Err(self.refused(response, "get on pods").await);
            }
            read_body(response).await.map_err(|_| unreachable(&NO_ANSWER))
        };
        let body = timeout(ANSWER_DEADLINE, reading).await.map_err(|_| unreachable(&NO_ANSWER))??;
        let name = &self.target.replica;
        match catalog.read(&PODS, &String::from_utf8_lossy(&body)) {
            Ok(Object { meta, body: Body::Pod(pod), .. }) => {
                let is_owned = PodOwner::of(&meta).is_some_and(|it| Some(&it) == owner);
                let disowned = || Refusal::new(code::NO_REPLICA, format!("{name} is no longer the workload's"));
                is_owned.then_some(pod).ok_or_else(disowned)
            }
            _ => Err(Refusal::new(code::CANNOT_START, format!("the collector cannot read the pod {name}"))),
        }
    }

    async fn get(&self, path: &str) -> Result<Response, Refusal> {
        get_with_retries(self.server, path, RETRY_WITHIN).await.map_err(|why| unreachable(&why))
    }

    fn path_of(&self, part: &str, query: &Query<'_>) -> String {
        let pairs =
            query.iter().map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC)));
        format!("{}/{part}?{}", self.path, Vec::from_iter(pairs).join("&"))
    }

    pub(super) async fn log(&self, query: &Query<'_>) -> Result<Response, Refusal> {
        let response = self.get(&self.path_of("log", query)).await?;
        if response.status == 200 { Ok(response) } else { Err(self.refused(response, "get on pods/log").await) }
    }

    /// Opens `exec` or `portforward`, and says which of the protocols on offer was agreed on.
    pub(super) async fn attach(&self, part: &str, query: &Query<'_>, offer: &str) -> Result<(Tunnel, Text), Refusal> {
        let path = self.path_of(part, query);
        let mut retries = Retries::new();
        loop {
            let response = match self.server.upgrade(&path, offer).await.map_err(|why| unreachable(&why))? {
                Upgrade::Done(tunnel, protocol) => return Ok((tunnel, protocol)),
                Upgrade::Refused(response) => response,
            };
            if !retries.wait_out(response.throttled_for(), RETRY_WITHIN).await {
                return Err(self.refused(response, &format!("get and create on pods/{part}")).await);
            }
        }
    }

    async fn refused(&self, response: Response, right: &str) -> Refusal {
        let name = &self.target.replica;
        let status = response.status;
        let body = read_body(response).await.unwrap_or_default();
        // A kubelet's answer comes through as plain text.
        let text = match serde_json::from_slice::<ApiStatus>(&body) {
            Ok(status) => scrub(&status.message),
            Err(_) => scrub(String::from_utf8_lossy(&body).trim()),
        };
        let cause = if text.is_empty() { String::new() } else { format!(": {text}") };
        match status {
            403 if text.contains("cannot ") => {
                Refusal::new(code::NOT_ALLOWED, format!("Kubernetes forbids it; grant the collector {right}"))
            }
            404 => Refusal::new(code::NO_REPLICA, format!("replica {name} is gone")),
            _ => Refusal::new(code::CANNOT_START, format!("Kubernetes answered {status} for {name}{cause}")),
        }
    }

    /// Tells a quiet replica from a lost cluster. Pings cannot: they queue behind input that a command has yet to read.
    pub(super) async fn check_presence(&self) -> Result<(), Refusal> {
        match timeout(ANSWER_DEADLINE, self.server.get("/version")).await {
            Ok(answer) => answer.map(drop).map_err(connection_lost),
            Err(_) => Err(connection_lost(NO_ANSWER)),
        }
    }

    /// The next message from the pod, with its channel first; nothing once Kubernetes has hung up.
    pub(super) async fn receive(
        &self,
        receiver: &mut TunnelReceiver,
        sender: &TunnelSender,
    ) -> Result<Option<Bytes>, Refusal> {
        loop {
            match receiver.receive().await {
                Ok(Packet::Bytes(message)) if message.len() > 1 => return Ok(Some(message)),
                Ok(_) => {}
                Err(ChannelError::Silent(_)) => {
                    // Keeps a load balancer from closing the idle connection. No data is in flight that a ping could
                    // disturb.
                    sender.ping();
                    self.check_presence().await?;
                }
                Err(ChannelError::Closed) => return Ok(None),
                Err(error) => return Err(connection_lost(error)),
            }
        }
    }
}
