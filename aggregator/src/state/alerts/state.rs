//! The part of the view that alerts keep.

use std::collections::{BTreeMap, btree_map};
use std::sync::Arc;

use adsum_model::Text;

use super::alert::StoredAlert;
use super::delivery::{Delivery, ReceiverId};
use super::silence::StoredSilence;

pub(crate) enum AlertChange {
    Alert(StoredAlert),
    AlertDeleted(Text),
    Silence(StoredSilence),
    SilenceEnded(Text),
    Delivery(Delivery),
    /// It was made, or given up.
    DeliveryEnded(ReceiverId, u64),
}

#[derive(Default)]
pub(crate) struct AlertState {
    pub(crate) open: BTreeMap<Text, StoredAlert>,
    pub(crate) resolved: BTreeMap<Text, StoredAlert>,
    pub(crate) silences: BTreeMap<Text, StoredSilence>,
    /// By their numbers. No queue is empty.
    pub(crate) queues: BTreeMap<ReceiverId, BTreeMap<u64, Arc<Delivery>>>,
    /// Counts the changes to episodes.
    pub(crate) revision: u64,
}

impl AlertState {
    pub(crate) fn apply(&mut self, change: AlertChange) {
        match change {
            AlertChange::Alert(episode) => {
                self.revision += 1;
                self.open.remove(&episode.id);
                let shelf = if episode.resolved.is_some() { &mut self.resolved } else { &mut self.open };
                shelf.insert(episode.id.clone(), episode);
            }
            AlertChange::AlertDeleted(id) => drop(self.resolved.remove(&id)),
            AlertChange::Silence(silence) => drop(self.silences.insert(silence.id.clone(), silence)),
            AlertChange::SilenceEnded(id) => drop(self.silences.remove(&id)),
            AlertChange::Delivery(delivery) => {
                self.queues.entry(delivery.receiver.clone()).or_default().insert(delivery.number, delivery.into());
            }
            AlertChange::DeliveryEnded(receiver, number) => {
                self.queues.entry(receiver).or_default().remove(&number);
                self.queues.retain(|_, queue| !queue.is_empty());
            }
        }
    }

    /// Oldest first.
    pub(crate) fn queue(&self, receiver: &ReceiverId) -> btree_map::Values<'_, u64, Arc<Delivery>> {
        self.queues.get(receiver).map(BTreeMap::values).unwrap_or_default()
    }
}
