//! Getting alerts to their receivers: a stored queue for each, and a `courier` that works it off.
//!
//! A delivery is removed only after its receiver has taken it. So a crash can repeat one, under the same `webhook-id`,
//! and cannot lose one.

mod formats;
mod order;
mod receivers;
mod request;
mod signing;
pub(super) mod summaries;
mod test_alert;
mod worker;

use std::collections::{BTreeMap, BTreeSet, btree_map};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use adsum_model::api::{self, Alert};
use adsum_model::time::Timestamp;
use adsum_transport::Reloading;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;

pub use self::receivers::{InvalidReceiver, ReceiverFormat, ReceiverUrl, Receivers};
pub use self::signing::SigningKeys;
pub(crate) use self::test_alert::try_all;
use super::Alerting;
use crate::peers::LocalPeer;
use crate::state::SharedView;
use crate::state::alerts::{AlertChange, AlertState, Delivery, ReceiverId, StoredAlert};
use crate::tasks::Tasks;
use crate::writer::Writer;

/// Long enough for a receiver that breaks on a Friday.
const GIVE_UP_AFTER: Duration = Duration::from_hours(3 * 24);

impl Delivery {
    fn new(receiver: ReceiverId, number: u64, alert: Alert, now: Timestamp) -> Self {
        Self { receiver, number, created: now, not_before: Timestamp::default(), alert }
    }

    fn is_too_old(&self, now: Timestamp) -> bool {
        now.since(self.created) >= GIVE_UP_AFTER
    }

    /// Its number may since have been given to another, under another leader.
    fn still_waits(&self, ledger: &AlertState) -> bool {
        let queued = ledger.queues.get(&self.receiver).and_then(|queue| queue.get(&self.number));
        queued.is_some_and(|it| (&it.alert.id, it.alert.status) == (&self.alert.id, self.alert.status))
    }

    fn ended(&self) -> AlertChange {
        AlertChange::DeliveryEnded(self.receiver.clone(), self.number)
    }
}

/// The last number given to a delivery.
#[derive(Default)]
pub(super) struct Numbering(u64);

impl Numbering {
    fn next(&mut self) -> u64 {
        self.0 += 1;
        self.0
    }

    /// Goes past all that wait, whichever aggregator queued them.
    pub(super) fn pass(&mut self, ledger: &AlertState) {
        self.0 = ledger.queues.values().filter_map(|queue| queue.keys().next_back().copied()).fold(self.0, u64::max);
    }
}

/// One receiver, and how it has been doing since the start.
pub(crate) struct ReceiverClient {
    pub(super) id: ReceiverId,
    pub(crate) name: String,
    url: ReceiverUrl,
    /// Its place among those of all receivers, which are made from one reading of the CA's file.
    client: (Arc<Reloading<Vec<reqwest::Client>>>, usize),
    /// Why the last request failed.
    error: Mutex<Option<String>>,
    pub(crate) delivered: Counter,
    pub(crate) failed: Counter,
    pub(crate) dropped: Counter,
}

impl ReceiverClient {
    pub(crate) fn shown(&self, ledger: &AlertState) -> api::Receiver {
        let (waiting, error) = (ledger.queue(&self.id).len(), self.error.lock().clone());
        api::Receiver { name: self.name.clone(), origin: self.url.origin(), waiting, error }
    }

    /// When the oldest delivery that waits was queued.
    pub(crate) fn waiting_since(&self, ledger: &AlertState) -> Option<Timestamp> {
        ledger.queue(&self.id).next().map(|it| it.created)
    }
}

pub(crate) struct AlertSender {
    pub(crate) receivers: Vec<ReceiverClient>,
    keys: SigningKeys,
    /// The console's address, which may be known only once the aggregator listens.
    base: OnceLock<String>,
}

impl From<Receivers> for AlertSender {
    fn from(Receivers { receivers, keys }: Receivers) -> Self {
        Self { receivers, keys, base: OnceLock::new() }
    }
}

impl AlertSender {
    /// Signs with a shared store's key, unless it was given its own.
    pub(crate) fn fall_back_on(&mut self, stored_key: &str) -> Result<(), InvalidReceiver> {
        if self.keys.is_empty() && self.receivers.iter().any(|receiver| receiver.url.format == ReceiverFormat::Webhook)
        {
            self.keys = SigningKeys::parse(stored_key, "webhook_key in the table adsum_store")?;
        }
        Ok(())
    }

    pub(crate) fn errors(&self) -> BTreeMap<ReceiverId, String> {
        self.receivers
            .iter()
            .filter_map(|receiver| Some((receiver.id.clone(), receiver.error.lock().clone()?)))
            .collect()
    }

    /// A receiver that is new, or has a new URL, has yet to hear of what was firing before.
    pub(super) fn has_yet_to_tell(&self, notified: &BTreeSet<ReceiverId>) -> bool {
        self.receivers.iter().any(|receiver| !notified.contains(&receiver.id))
    }

    /// The deliveries that an episode needs, and who will then have been told that it fires.
    pub(super) fn address(
        &self,
        StoredAlert { notified, summaries, resolved, .. }: &StoredAlert,
        alert: impl FnOnce() -> Option<Alert>,
        numbering: &mut Numbering,
        now: Timestamp,
    ) -> (BTreeSet<ReceiverId>, Vec<Delivery>) {
        let untold = self.receivers.iter().map(|receiver| &receiver.id).filter(|id| !notified.contains(id));
        let told_singly = notified.iter().filter(|id| !summaries.contains_key(id));
        let to: Vec<_> = if resolved.is_some() { told_singly.collect() } else { untold.collect() };
        let Some(alert) = (!to.is_empty()).then(alert).flatten() else { return (notified.clone(), Vec::new()) };
        let number = numbering.next();
        let delivery = |receiver: &&ReceiverId| Delivery::new((*receiver).clone(), number, alert.clone(), now);
        (notified.iter().chain(to.iter().copied()).cloned().collect(), to.iter().map(delivery).collect())
    }

    /// The queues of receivers that are no longer named.
    fn orphaned<'a>(
        &'a self,
        ledger: &'a AlertState,
    ) -> impl Iterator<Item = btree_map::Values<'a, u64, Arc<Delivery>>> {
        ledger
            .queues
            .keys()
            .filter(|id| self.receivers.iter().all(|receiver| receiver.id != **id))
            .map(|id| ledger.queue(id))
    }

    /// Gives up on what waits for a receiver that is no longer named. Until then, it may have been left out by mistake.
    pub(super) fn unclaimed<'a>(&'a self, ledger: &'a AlertState, now: Timestamp) -> impl Iterator<Item = AlertChange> {
        self.orphaned(ledger).flat_map(move |queue| queue.take_while(move |it| it.is_too_old(now))).map(|it| it.ended())
    }
}

/// Starts the couriers, with links that begin with `base`. A second call does nothing.
pub(crate) fn start(
    alerting: &Arc<Alerting>,
    shared: &Arc<SharedView>,
    writer: &Arc<Writer>,
    own: &Arc<LocalPeer>,
    tasks: &Tasks,
    base: &str,
) {
    let sender = &alerting.sender;
    if sender.base.set(base.to_owned()).is_err() {
        return;
    }
    let deliveries: usize = sender.orphaned(&shared.read().alerts).map(|queue| queue.len()).sum();
    if deliveries > 0 {
        tracing::warn!(
            deliveries,
            "alerts wait for a receiver that is no longer named, and are given up after 3 days; \
             `adsum alerts --resolved` lists those to close there by hand"
        );
    }
    for position in 0..sender.receivers.len() {
        tasks.spawn(worker::run(alerting.clone(), position, shared.clone(), writer.clone(), own.clone()));
    }
}
