//! Questions for the collector that holds a location.

use std::time::Duration;

use adsum_model::Text;
use adsum_model::link::{Question, Reply};
use adsum_model::names::LocationName;
use dashmap::DashMap;
use tokio::sync::{mpsc, oneshot};

pub(super) const REQUEST_DEADLINE: Duration = Duration::from_secs(10);

pub(super) type Asked = (Question, oneshot::Sender<Reply>);

struct Holder {
    epoch: u64,
    capabilities: Vec<Text>,
    requests: mpsc::Sender<Asked>,
}

/// The links that this process holds.
#[derive(Default)]
pub(crate) struct Registry(DashMap<LocationName, Holder>);

impl Registry {
    /// Registers a link. The one that it replaces finds its queue closed, and ends.
    pub(super) fn insert(&self, location: LocationName, epoch: u64, capabilities: Vec<Text>) -> mpsc::Receiver<Asked> {
        let (requests, queue) = mpsc::channel(16);
        self.0.insert(location, Holder { epoch, capabilities, requests });
        queue
    }

    pub(super) fn remove(&self, location: &LocationName, epoch: u64) {
        self.0.remove_if(location, |_, holder| holder.epoch == epoch);
    }

    /// Asks a collector, or says why there is no reply.
    pub(crate) async fn ask(
        &self,
        location: &LocationName,
        capability: &str,
        question: Question,
    ) -> Result<Reply, &'static str> {
        let (asker, reply) = oneshot::channel();
        match self.0.get(location) {
            None => return Err("its collector is not connected"),
            Some(holder) if !holder.capabilities.iter().any(|own| own == capability) => {
                return Err("its collector is too old for this request; upgrade it");
            }
            Some(holder) => {
                holder.requests.try_send((question, asker)).map_err(|_| "its collector is busy; try again")?
            }
        }
        tokio::time::timeout(REQUEST_DEADLINE, reply)
            .await
            .ok()
            .and_then(Result::ok)
            .ok_or("its collector did not answer")
    }
}
