//! What is stored of alerts: those that have fired, the silences, and each receiver's queue.

mod alert;
mod delivery;
mod silence;

use std::collections::{BTreeMap, BTreeSet, btree_map};
use std::sync::Arc;

use adsum_model::Text;

pub(crate) use self::alert::{AlertCondition, AlertMember, LeaveReason, ProblemDetail, StoredAlert, common_labels};
pub(crate) use self::delivery::{Delivery, ReceiverId};
pub(crate) use self::silence::StoredSilence;

pub(crate) type Queue<'a> = btree_map::Values<'a, u64, Arc<Delivery>>;

pub(crate) enum AlertChange {
    Alert(StoredAlert),
    AlertDeleted(Text),
    Silence(StoredSilence),
    SilenceEnded(Text),
    Delivery(Delivery),
    /// It was delivered, or dropped.
    DeliveryEnded(ReceiverId, u64),
}

impl Delivery {
    pub(crate) fn ended(&self) -> AlertChange {
        AlertChange::DeliveryEnded(self.receiver.clone(), self.number)
    }
}

#[derive(Default)]
pub(crate) struct AlertState {
    pub(crate) open: BTreeMap<Text, StoredAlert>,
    pub(crate) resolved: BTreeMap<Text, StoredAlert>,
    pub(crate) silences: BTreeMap<Text, StoredSilence>,
    /// Each receiver's deliveries, by number. No queue is empty.
    queues: BTreeMap<ReceiverId, BTreeMap<u64, Arc<Delivery>>>,
    /// Counts the changes to alerts.
    pub(crate) revision: u64,
}

impl AlertState {
    pub(crate) fn apply(&mut self, change: AlertChange) {
        match change {
            AlertChange::Alert(alert) => {
                self.revision += 1;
                self.open.remove(&alert.id);
                let alerts = if alert.resolved.is_some() { &mut self.resolved } else { &mut self.open };
                alerts.insert(alert.id.clone(), alert);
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
    pub(crate) fn queue(&self, receiver: &ReceiverId) -> Queue<'_> {
        self.queues.get(receiver).map(BTreeMap::values).unwrap_or_default()
    }

    pub(crate) fn queues_except(&self, receivers: &BTreeSet<ReceiverId>) -> impl Iterator<Item = Queue<'_>> {
        self.queues.iter().filter(|(id, _)| !receivers.contains(id)).map(|(_, queue)| queue.values())
    }

    /// The number is not enough to tell, since another leader may have given it to another delivery.
    pub(crate) fn is_queued(&self, Delivery { receiver, number, alert, .. }: &Delivery) -> bool {
        let queued = self.queues.get(receiver).and_then(|queue| queue.get(number));
        queued.is_some_and(|it| it.alert.id == alert.id && it.alert.status == alert.status)
    }

    pub(crate) fn last_delivery_number(&self) -> u64 {
        self.queues.values().filter_map(|queue| queue.keys().next_back().copied()).max().unwrap_or(0)
    }
}
