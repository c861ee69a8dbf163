//! One worker for each receiver, so that a dead receiver delays no other. Only the leader's workers send anything.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::api::Alert;
use adsum_model::{Text, Timestamp};
use adsum_transport::Backoff;
use tokio::time::{Instant, sleep};

use super::floods;
use super::order::{self, Refusals};
use super::receiver_url::ReceiverFormat;
use super::receivers::ReceiverClient;
use super::sender::SendError;
use crate::alerts::context::ViewAt;
use crate::alerts::{AlertTasks, render};
use crate::state::View;
use crate::state::alerts::{AlertChange, Delivery};
use crate::tasks::{TICK, Tasks};
use crate::writer::Isolation;

/// For each receiver. Past it, the least urgent deliveries are dropped.
const MAX_QUEUED: usize = 10_000;
const MAX_BACKOFF: Duration = Duration::from_secs(60);
/// An Alertmanager whose clock is behind takes a resolution only once that lies in its past, so it is repeated.
const RESEND_RESOLVED_FOR: Duration = Duration::from_mins(15);
const ALERTS_PER_REQUEST: usize = 100;

impl AlertTasks {
    /// Starts a worker for each receiver. A second call does nothing.
    pub(crate) fn start_delivery(&self, tasks: &Tasks, console_url: &str) {
        let receivers = &self.alerting.receivers;
        if receivers.console_url.set(console_url.to_owned()).is_err() {
            return;
        }
        let deliveries: usize = self.shared.read().alerts.queues_except(&receivers.ids()).map(|it| it.len()).sum();
        if deliveries > 0 {
            tracing::warn!(
                deliveries,
                "alerts wait for a receiver that is no longer named, and are given up after 3 days; \
                 `adsum alerts --resolved` lists those to close there by hand"
            );
        }
        for receiver in &receivers.clients {
            tasks.spawn(self.clone().keep_delivering(receiver.clone()));
        }
    }

    async fn keep_delivering(self, receiver: Arc<ReceiverClient>) {
        let mut worker = DeliveryWorker {
            task: self,
            receiver,
            leads: false,
            backoff: Backoff::default(),
            retry_wait: None,
            not_before: Timestamp::default(),
            refusals: Refusals::new(),
            next_resend: Instant::now(),
        };
        loop {
            let idle = worker.step().await;
            sleep(idle).await;
        }
    }
}

/// The wait after a failed request.
struct RetryWait {
    until: Instant,
    /// If the request was only refused, the number of the last delivery queued by then. A later one ends the wait.
    ends_after: Option<u64>,
}

impl RetryWait {
    fn holds(&self, now: Instant, last_queued: u64) -> bool {
        now < self.until && self.ends_after.is_none_or(|last| last_queued <= last)
    }
}

struct DeliveryWorker {
    task: AlertTasks,
    receiver: Arc<ReceiverClient>,
    leads: bool,
    backoff: Backoff,
    retry_wait: Option<RetryWait>,
    /// From the receiver's `Retry-After`.
    not_before: Timestamp,
    refusals: Refusals,
    /// When an Alertmanager is next sent all alerts again.
    next_resend: Instant,
}

impl DeliveryWorker {
    /// Returns how long to sleep before the next step.
    async fn step(&mut self) -> Duration {
        let now = self.task.shared.now();
        // A leader that is cut off from the store may have a successor, which has resolved what still fires here.
        if !self.update_leadership() || !self.task.own.holds_leader_lease(&self.task.shared.read()) {
            return TICK;
        }
        self.drop_old_and_surplus(now).await;
        let is_waiting = |it: &RetryWait| it.holds(Instant::now(), self.last_queued());
        if now < self.not_before || self.retry_wait.as_ref().is_some_and(is_waiting) {
            return TICK;
        }
        self.summarise_floods().await;
        let next = self.next_deliveries();
        if self.is_alertmanager() && !self.is_untried(&next) && Instant::now() >= self.next_resend {
            let outcome = self.resend_all().await;
            // A refused resend is not retried at once, or refused deliveries would never get another attempt.
            if outcome.as_ref().err().is_none_or(|error| error.is_refusal) {
                self.next_resend = Instant::now() + self.max_wait();
            }
            self.record(outcome);
            return Duration::ZERO;
        }
        if next.is_empty() {
            return TICK;
        }
        let outcome = self.deliver(&next).await;
        let has_retry_after = outcome.as_ref().is_err_and(|error| error.retry_after.is_some());
        self.record(outcome);
        if has_retry_after {
            let postponed = Delivery { not_before: self.not_before, ..Delivery::clone(&next[0]) };
            self.commit(&[postponed.into()], |it| AlertChange::Delivery(it.clone())).await;
        }
        Duration::ZERO
    }

    /// Sends these in one request.
    async fn deliver(&mut self, deliveries: &[Arc<Delivery>]) -> Result<(), SendError> {
        let alerts = Vec::from_iter(deliveries.iter().map(|it| it.alert.clone()));
        let outcome = self.task.alerting.receivers.send(&self.receiver, &alerts).await;
        if outcome.is_ok() {
            self.receiver.delivered.inc_by(deliveries.len() as u64);
            self.dequeue(deliveries).await;
        } else if outcome.as_ref().is_err_and(|error| error.is_refusal) {
            deliveries.iter().for_each(|it| *self.refusals.entry(it.number).or_default() += 1);
        }
        outcome
    }

    /// If the store fails, the alerts are sent one by one.
    async fn summarise_floods(&self) {
        let AlertTasks { shared, writer, own, .. } = &self.task;
        if floods::replace(&shared.read(), &self.receiver, &self.refusals, shared.now()).is_empty() {
            return;
        }
        let receiver = self.receiver.clone();
        let refusals = self.refusals.clone();
        let own_id = own.id;
        let decide = move |view: &View, now| {
            let changes = floods::replace(view, &receiver, &refusals, now).into_iter();
            changes.filter(|_| view.peers.is_led_by(own_id)).map(Into::into).collect()
        };
        _ = writer.commit(Isolation::Exclusive, decide).await;
    }

    /// Returns whether this aggregator leads. While another does, the receiver's error is copied from that one.
    fn update_leadership(&mut self) -> bool {
        let view = self.task.shared.read();
        let id = &self.receiver.id;
        let led = std::mem::replace(&mut self.leads, view.peers.is_led_by(self.task.own.id));
        if !self.leads {
            *self.receiver.error.lock() = view.peers.leader().and_then(|it| it.receiver_errors.get(id).cloned());
        } else if !led {
            self.not_before = view.alerts.queue(id).map(|it| it.not_before).max().unwrap_or_default();
            self.refusals.clear();
        }
        self.leads
    }

    fn is_alertmanager(&self) -> bool {
        self.receiver.url.format == ReceiverFormat::Alertmanager
    }

    fn max_wait(&self) -> Duration {
        self.task.shared.policy.thresholds.silent_after().min(MAX_BACKOFF)
    }

    fn last_queued(&self) -> u64 {
        self.task.shared.read().alerts.queue(&self.receiver.id).next_back().map_or(0, |it| it.number)
    }

    fn next_deliveries(&self) -> Vec<Arc<Delivery>> {
        let limit = if self.is_alertmanager() { ALERTS_PER_REQUEST } else { 1 };
        order::next(self.task.shared.read().alerts.queue(&self.receiver.id), &self.refusals, limit)
    }

    fn is_untried(&self, deliveries: &[Arc<Delivery>]) -> bool {
        deliveries.first().is_some_and(|it| !self.refusals.contains_key(&it.number))
    }

    /// Alertmanager keeps alerts only in memory, and only until they expire, so all are sent again and again. With no
    /// alerts, an empty list checks that it is reachable.
    async fn resend_all(&mut self) -> Result<(), SendError> {
        let ids: Vec<Text> = {
            let view = self.task.shared.read();
            let lately = Some(self.task.shared.now() - RESEND_RESOLVED_FOR);
            let resolved = view.alerts.resolved.values().filter(|it| it.resolved > lately);
            let alerts = view.alerts.open.values().chain(resolved);
            alerts.filter(|it| it.notified.contains(&self.receiver.id)).map(|it| it.id.clone()).collect()
        };
        let mut outcome = Ok(());
        for chunk in ids.chunks(ALERTS_PER_REQUEST).chain(ids.is_empty().then_some(&[][..])) {
            // A new notification does not wait for a hundred requests of repeats.
            let queued = self.next_deliveries();
            if self.is_untried(&queued) {
                self.deliver(&queued).await?;
            }
            match self.task.alerting.receivers.send(&self.receiver, &self.render_unqueued(chunk)).await {
                Err(error) if error.is_refusal && error.retry_after.is_none() => {
                    outcome = Err(error);
                }
                other => other?,
            }
        }
        outcome
    }

    /// These alerts as they are now. Those with a queued delivery are left to the queue, which keeps their order, and
    /// sends a refused one alone.
    fn render_unqueued(&self, ids: &[Text]) -> Vec<Alert> {
        let shared = &self.task.shared;
        let view = shared.read();
        let at = ViewAt { view: &view, policy: &shared.policy, now: shared.now() };
        let queued: HashSet<_> = view.alerts.queue(&self.receiver.id).map(|it| it.alert.id.as_str()).collect();
        let ids = ids.iter().filter(|id| !queued.contains(id.as_str()));
        let stored = ids.filter_map(|id| view.alerts.open.get(id).or(view.alerts.resolved.get(id)));
        stored.filter_map(|it| render::for_receivers(at, it)).collect()
    }

    /// Notes how a request went, and how long to wait after a failure.
    fn record(&mut self, outcome: Result<(), SendError>) {
        let ReceiverClient { name, url, error, failed, .. } = &*self.receiver;
        let Err(SendError { is_refusal, why, retry_after }) = outcome else {
            self.backoff.reset();
            self.retry_wait = None;
            if error.lock().take().is_some() {
                tracing::info!(receiver = name, "alerts reach {} again", url.origin());
            }
            return;
        };
        failed.inc();
        if error.lock().replace(why.clone()).as_ref() != Some(&why) {
            tracing::warn!(receiver = name, "cannot send alerts to {}: {why} (will keep trying)", url.origin());
        }
        self.not_before = retry_after.map_or(self.not_before, |wait| self.task.shared.now() + wait);
        let until = Instant::now() + self.backoff.next(self.max_wait());
        self.retry_wait = Some(RetryWait { until, ends_after: is_refusal.then(|| self.last_queued()) });
    }

    async fn drop_old_and_surplus(&mut self, now: Timestamp) {
        let dropped: Vec<Arc<Delivery>> = {
            let view = self.task.shared.read();
            let queue = view.alerts.queue(&self.receiver.id);
            let surplus = queue.len().saturating_sub(MAX_QUEUED);
            let mut dropped: Vec<_> = queue.take_while(|it| surplus > 0 || it.is_too_old(now)).cloned().collect();
            if surplus > 0 {
                dropped.sort_by_key(|it| Reverse(order::priority(&it.alert)));
                dropped.truncate(surplus);
            }
            dropped
        };
        if !dropped.is_empty() {
            self.dequeue(&dropped).await;
            self.receiver.dropped.inc_by(dropped.len() as u64);
            let origin = self.receiver.url.origin();
            let deliveries = dropped.len();
            tracing::error!(receiver = self.receiver.name, deliveries, "gave up on alerts for {origin}");
        }
    }

    async fn dequeue(&mut self, deliveries: &[Arc<Delivery>]) {
        deliveries.iter().for_each(|it| _ = self.refusals.remove(&it.number));
        self.commit(deliveries, Delivery::ended).await;
    }

    /// Retries until the store takes the changes. Sending on meanwhile would repeat the same alert without end.
    async fn commit(&self, deliveries: &[Arc<Delivery>], change: fn(&Delivery) -> AlertChange) {
        let deliveries = deliveries.to_vec();
        let decide = move |view: &View, _| {
            deliveries.iter().filter(|it| view.alerts.is_queued(it)).map(|it| change(it).into()).collect()
        };
        self.task.writer.commit_with_retry(Isolation::Independent, decide).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_message_ends_the_wait_after_a_refusal_but_not_after_an_outage() {
        let now = Instant::now();
        let until = now + MAX_BACKOFF;
        let holds = |ends_after| {
            [(now, 7), (now, 8), (until, 7)].map(|(at, last)| RetryWait { until, ends_after }.holds(at, last))
        };
        assert_eq!(holds(Some(7)), [true, false, false]);
        assert_eq!(holds(None), [true, true, false]);
    }
}
