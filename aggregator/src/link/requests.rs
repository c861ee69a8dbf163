//! Questions for the collector that holds a location, through whichever aggregator has its link.

use std::time::Duration;

use adsum_model::Text;
use adsum_model::api::STORE_FAILS;
use adsum_model::link::{Question, Reply};
use adsum_model::names::LocationName;
use adsum_model::time::millis;
use adsum_transport::EndpointError;
use dashmap::DashMap;
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot};

use super::Links;
use crate::state::{NOT_CONNECTED, PeerId};

/// Caps the deadline of a forwarded question.
const LONGEST_DEADLINE: Duration = Duration::from_secs(60);

pub(super) type PendingRequest = (Question, Duration, oneshot::Sender<Reply>);

/// Why a collector gave no reply.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Unanswered {
    #[error("{NOT_CONNECTED}")]
    NotConnected,
    #[error("its collector did not answer")]
    Silent,
    #[error("cannot ask the aggregator that holds its link: {0}")]
    Elsewhere(String),
    #[error("{STORE_FAILS}, and so holds no link")]
    StoreFails,
}

/// A question on its way from one aggregator to another. Two releases may exchange it during an upgrade.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ForwardedRequest {
    to: PeerId,
    location: LocationName,
    /// Only an aggregator of the first release reads it, and needs it.
    capability: Text,
    question: Question,
    deadline_ms: u64,
}

/// The other aggregator's address is for the log, and not for whoever asked.
fn unreached(error: EndpointError) -> Unanswered {
    tracing::debug!("{error}");
    let cause = match error {
        EndpointError::Unreachable { cause, .. } | EndpointError::NotAnAggregator { what: cause, .. } => cause,
        other => other.to_string(),
    };
    Unanswered::Elsewhere(format!("{cause}; if it is running, check its --advertise-address"))
}

struct RegisteredLink {
    epoch: u64,
    requests: mpsc::Sender<PendingRequest>,
}

/// The links that this process holds.
#[derive(Default)]
pub(super) struct Registry(DashMap<LocationName, RegisteredLink>);

impl Registry {
    /// Registers a link. The one that it replaces finds its queue closed, and ends.
    pub(super) fn insert(&self, location: LocationName, epoch: u64) -> mpsc::Receiver<PendingRequest> {
        let (requests, queue) = mpsc::channel(16);
        self.0.insert(location, RegisteredLink { epoch, requests });
        queue
    }

    pub(super) fn remove(&self, location: &LocationName, epoch: u64) {
        self.0.remove_if(location, |_, holder| holder.epoch == epoch);
    }

    async fn ask(&self, location: &LocationName, question: Question, deadline: Duration) -> Result<Reply, Unanswered> {
        let requests = self.0.get(location).ok_or(Unanswered::NotConnected)?.requests.clone();
        let asking = async move {
            let (asker, reply) = oneshot::channel();
            requests.send((question, deadline, asker)).await.ok()?;
            // A link that has been replaced learns of it when the last sender is gone.
            drop(requests);
            reply.await.ok()
        };
        tokio::time::timeout(deadline, asking).await.ok().flatten().ok_or(Unanswered::Silent)
    }
}

impl Links {
    /// Asks a collector, or says why there is no reply. The view then holds what the collector reported before it.
    pub(crate) async fn ask(
        &self,
        location: &LocationName,
        question: Question,
        deadline: Duration,
    ) -> Result<Reply, Unanswered> {
        let holder = self.shared.read().location(location).and_then(|it| it.held_through());
        let outcome = match holder {
            None => Err(Unanswered::NotConnected),
            Some(to) if to == self.own.id => self.registry.ask(location, question, deadline).await,
            Some(to) => {
                // A shorter deadline lets the other aggregator answer that it is the collector which is silent.
                let deadline_ms = millis(deadline * 9 / 10);
                let capability = question.capability().into();
                let request = ForwardedRequest { to, location: location.clone(), capability, question, deadline_ms };
                self.forward(request, deadline).await
            }
        };
        outcome.map_err(|why| if self.writer.failure().is_some() { Unanswered::StoreFails } else { why })
    }

    async fn forward(&self, forwarded: ForwardedRequest, deadline: Duration) -> Result<Reply, Unanswered> {
        let endpoint = self.own.endpoint(&self.shared.read(), forwarded.to).map_err(Unanswered::Elsewhere)?;
        let forwarding = async {
            let answer: Result<Reply, Unanswered> =
                endpoint.post("/v1/peer/ask", &forwarded).await.map_err(unreached)?;
            if matches!(forwarded.question, Question::Confirm(_)) {
                self.writer.catch_up().await.map_err(|why| Unanswered::Elsewhere(why.to_string()))?;
            }
            answer
        };
        tokio::time::timeout(deadline, forwarding)
            .await
            .unwrap_or_else(|_| Err(Unanswered::Elsewhere("it did not answer".into())))
    }

    /// Answers a question that another aggregator has forwarded. Answers a question that another aggregator has forwarded. It is never forwarded again.
    pub(crate) async fn ask_for_peer(&self, asked: ForwardedRequest) -> Result<Reply, Unanswered> {
        if asked.to != self.own.id {
            return Err(Unanswered::Elsewhere(
                "another answers at its address; if it is running, check its --advertise-address".into(),
            ));
        }
        let deadline = Duration::from_millis(asked.deadline_ms).min(LONGEST_DEADLINE);
        self.registry.ask(&asked.location, asked.question, deadline).await
    }
}
