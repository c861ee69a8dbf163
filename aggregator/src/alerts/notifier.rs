//! Decides which notifications to queue: for each receiver, one when an alert fires and one when it resolves.

use std::collections::BTreeSet;

use adsum_model::api::AlertStatus;

use super::context::{UpdatedAlerts, ViewAt};
use super::render::for_receivers;
use super::summary::summarise;
use crate::state::alerts::{AlertChange, Delivery, ReceiverId, StoredAlert};

/// A summary resolves once no more than this many of its alerts still fire. Each of those is then sent by itself.
const MAX_LEFT_FIRING: usize = 3;

pub(super) struct Notifier {
    pub(super) receivers: BTreeSet<ReceiverId>,
    /// The last number given to a delivery.
    pub(super) last_number: u64,
}

impl Notifier {
    /// The changes that store the updated alerts, and queue their notifications.
    pub(super) fn changes(&mut self, at: ViewAt<'_>, mut updated: UpdatedAlerts) -> Vec<AlertChange> {
        let state = &at.view.alerts;
        // Another aggregator may have queued deliveries.
        self.last_number = self.last_number.max(state.last_delivery_number());
        // A receiver that is new, or has a new URL, is notified of the alerts that already fire.
        for alert in state.open.values().filter(|it| !self.receivers.is_subset(&it.notified)) {
            updated.entry(alert.id.clone()).or_insert_with(|| alert.clone());
        }
        let mut changes = self.resolve_summaries(at, &mut updated);
        for mut alert in updated.into_values() {
            changes.extend(self.notify(at, &mut alert));
            changes.push(AlertChange::Alert(StoredAlert { updated: at.now, ..alert }));
        }
        // A receiver may have been left out of the flags by mistake, so its queue is kept for as long as any other.
        for queue in state.queues_except(&self.receivers) {
            changes.extend(queue.take_while(|it| it.is_too_old(at.now)).map(|it| it.ended()));
        }
        changes
    }

    fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    /// Queues the alert for the receivers that have yet to be notified of its status.
    fn notify(&mut self, at: ViewAt<'_>, alert: &mut StoredAlert) -> Vec<AlertChange> {
        let receivers: Vec<_> = match alert.resolved {
            None => self.receivers.difference(&alert.notified).cloned().collect(),
            Some(_) => alert.notified.iter().filter(|id| !alert.summaries.contains_key(id)).cloned().collect(),
        };
        let Some(rendered) = receivers.first().and_then(|_| for_receivers(at, alert)) else { return Vec::new() };
        let number = self.next_number();
        alert.notified.extend(receivers.iter().cloned());
        let deliveries = receivers.into_iter().map(|id| Delivery::new(id, number, rendered.clone(), at.now));
        deliveries.map(AlertChange::Delivery).collect()
    }

    /// Queues the resolution of each summary that is now over. Those of its alerts that still fire count as not yet
    /// sent to its receiver.
    fn resolve_summaries(&mut self, at: ViewAt<'_>, updated: &mut UpdatedAlerts) -> Vec<AlertChange> {
        let mut changes = Vec::new();
        for (receiver, id) in BTreeSet::from_iter(updated.values().flat_map(|it| it.summaries.clone())) {
            let stored = at.view.alerts.open.values().chain(at.view.alerts.resolved.values());
            let stored = stored.filter(|it| it.summaries.get(&receiver) == Some(&id));
            let alerts = Vec::from_iter(stored.map(|it| updated.get(&it.id).unwrap_or(it)));
            let open = Vec::from_iter(alerts.iter().copied().filter(|it| it.resolved.is_none()));
            let is_recovering = |it: &&StoredAlert| it.affected().all(|(_, member)| member.recovering);
            if open.len() > MAX_LEFT_FIRING || open.iter().any(is_recovering) {
                continue;
            }
            let rendered = Vec::from_iter(alerts.iter().filter_map(|it| for_receivers(at, it)));
            if let Some(alert) = summarise(&id, AlertStatus::Resolved, &Vec::from_iter(&rendered), at.now) {
                changes.push(AlertChange::Delivery(Delivery::new(receiver.clone(), self.next_number(), alert, at.now)));
            }
            for mut alert in Vec::from_iter(open.into_iter().cloned()) {
                alert.summaries.remove(&receiver);
                alert.notified.remove(&receiver);
                updated.insert(alert.id.clone(), alert);
            }
        }
        changes
    }
}
