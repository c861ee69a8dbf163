//! Questions for the collector that holds a location, through whichever aggregator has its link.

use std::time::Duration;

use adsum_model::api::STORE_FAILS;
use adsum_model::link::{Question, Reply};
use adsum_model::{LocationName, millis};
use adsum_transport::EndpointError;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::Links;
use crate::state::{NOT_CONNECTED, PeerId};

/// Caps the deadline of a forwarded question.
const LONGEST_DEADLINE: Duration = Duration::from_secs(60);

pub(super) type PendingRequest = (Question, Duration, oneshot::Sender<Reply>);
type Answer = Result<Reply, Unanswered>;

/// Why a collector gave no reply.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Unanswered {
    #[error("{NOT_CONNECTED}")]
    NotConnected,
    /// Why no aggregator holds its link. It is never sent to another aggregator.
    #[error("{0}")]
    Disconnected(String),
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
    question: Question,
    deadline_ms: u64,
}

/// The other aggregator's address is for the log, and not for whoever asked.
fn unreached(error: EndpointError) -> Unanswered {
    tracing::debug!("{error}");
    match error {
        EndpointError::Unreachable { cause, .. } => misaddressed(&cause),
        EndpointError::NotAnAggregator { what, .. } => misaddressed(&what),
        other => misaddressed(&other.to_string()),
    }
}

fn misaddressed(cause: &str) -> Unanswered {
    Unanswered::Elsewhere(format!("{cause}; if it is running, check its --advertise-address"))
}

impl Links {
    /// Asks over a link that this aggregator holds.
    async fn ask_here(&self, location: &LocationName, question: Question, deadline: Duration) -> Answer {
        let requests = self.registry.get(location).ok_or(Unanswered::NotConnected)?.1.clone();
        let asking = async move {
            let (asker, reply) = oneshot::channel();
            requests.send((question, deadline, asker)).await.ok()?;
            // A link that has been replaced learns of it when the last sender is gone.
            drop(requests);
            reply.await.ok()
        };
        timeout(deadline, asking).await.ok().flatten().ok_or(Unanswered::Silent)
    }

    /// Asks a collector, or says why there is no reply. The view then holds what the collector reported before it.
    pub(crate) async fn ask(&self, location: &LocationName, question: Question, deadline: Duration) -> Answer {
        let holder = self.shared.read().location(location).and_then(|it| it.held_through());
        let outcome = match holder {
            None => {
                let view = self.shared.read();
                Err(Unanswered::Disconnected(
                    view.location(location).map_or(NOT_CONNECTED, |it| it.why_disconnected()).into(),
                ))
            }
            Some(to) if to == self.own.id => self.ask_here(location, question, deadline).await,
            Some(to) => {
                // A shorter deadline lets the other aggregator answer that it is the collector which is silent.
                let deadline_ms = millis(deadline * 9 / 10);
                let request = ForwardedRequest { to, location: location.clone(), question, deadline_ms };
                self.forward(request, deadline).await
            }
        };
        outcome.map_err(|why| if self.writer.failure().is_some() { Unanswered::StoreFails } else { why })
    }

    async fn forward(&self, forwarded: ForwardedRequest, deadline: Duration) -> Answer {
        let endpoint = self.own.endpoint(&self.shared.read(), forwarded.to).map_err(Unanswered::Elsewhere)?;
        let forwarding = async {
            let answer: Answer = endpoint.post("/v1/peer/ask", &forwarded).await.map_err(unreached)?;
            if matches!(forwarded.question, Question::Confirm(_)) {
                self.writer.catch_up().await.map_err(|why| Unanswered::Elsewhere(why.to_string()))?;
            }
            answer
        };
        timeout(deadline, forwarding).await.unwrap_or_else(|_| Err(Unanswered::Elsewhere("it did not answer".into())))
    }

    /// Answers a question that another aggregator has forwarded. It is never forwarded again.
    pub(crate) async fn ask_for_peer(&self, asked: ForwardedRequest) -> Answer {
        if asked.to != self.own.id {
            return Err(misaddressed("another answers at its address"));
        }
        let deadline = Duration::from_millis(asked.deadline_ms).min(LONGEST_DEADLINE);
        self.ask_here(&asked.location, asked.question, deadline).await
    }
}
