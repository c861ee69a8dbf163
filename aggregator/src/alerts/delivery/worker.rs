//! One task for each receiver, so that a dead one delays no other. Only the leader's send anything.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use adsum_model::Text;
use adsum_model::api::Alert;
use adsum_model::time::Timestamp;
use adsum_transport::Backoff;
use tokio::time::{Instant, sleep};

use super::request::SendError;
use super::{AlertSender, ReceiverClient, ReceiverFormat, order, summaries};
use crate::alerts::{Alerting, render};
use crate::peers::LocalPeer;
use crate::state::alerts::{AlertChange, Delivery};
use crate::state::{SharedView, View};
use crate::tasks::TICK;
use crate::writer::{Isolation, STORE_RETRY, Writer};

/// For each receiver. Past it, the least urgent are given up.
const MAX_WAITING: usize = 10_000;
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// An Alertmanager whose clock is behind takes a resolution only once that lies in its past, so it is repeated.
const REPEAT_RESOLVED_FOR: Duration = Duration::from_mins(15);
const ALERTS_PER_REQUEST: usize = 100;

/// The wait after a failure.
struct Pause {
    until: Instant,
    /// If only a message was refused, the last one queued by then. A later one does not wait.
    ends_after: Option<u64>,
}

impl Pause {
    fn holds(&self, now: Instant, last_queued: u64) -> bool {
        now < self.until && self.ends_after.is_none_or(|last| last_queued <= last)
    }
}

struct DeliveryWorker<'a> {
    sender: &'a AlertSender,
    shared: Arc<SharedView>,
    writer: Arc<Writer>,
    own: Arc<LocalPeer>,
    receiver: &'a ReceiverClient,
    leads: bool,
    backoff: Backoff,
    pause: Option<Pause>,
    /// The receiver asked to be left alone until then.
    not_before: Timestamp,
    /// How often each delivery was refused, by its number.
    refusals: HashMap<u64, u32>,
    next_refresh: Instant,
}

pub(super) async fn run(
    alerting: Arc<Alerting>,
    position: usize,
    shared: Arc<SharedView>,
    writer: Arc<Writer>,
    own: Arc<LocalPeer>,
) {
    let receiver = &alerting.sender.receivers[position];
    let (backoff, refusals, next_refresh) = (Backoff::default(), HashMap::new(), Instant::now());
    let not_before = Timestamp::default();
    let mut worker = DeliveryWorker {
        sender: &alerting.sender,
        shared,
        writer,
        own,
        receiver,
        leads: false,
        backoff,
        pause: None,
        not_before,
        refusals,
        next_refresh,
    };
    loop {
        let rest = worker.step().await;
        sleep(rest).await;
    }
}

impl DeliveryWorker<'_> {
    /// Returns how long to rest.
    async fn step(&mut self) -> Duration {
        let now = self.shared.now();
        // Cut off from the store, it may have been replaced by one that has resolved what still fires here.
        if !self.takes_the_lead() || !self.own.holds_leader_lease(&self.shared.read()) {
            return TICK;
        }
        self.give_up(now).await;
        if now < self.not_before || self.pause.as_ref().is_some_and(|it| it.holds(Instant::now(), self.last_queued())) {
            return TICK;
        }
        self.summarise().await;
        let next = self.next();
        if self.receiver.url.format == ReceiverFormat::Alertmanager
            && !self.is_untried(&next)
            && Instant::now() >= self.next_refresh
        {
            let outcome = self.refresh().await;
            // A reminder that is refused has had its turn, or no delivery that was refused would get one.
            if outcome.as_ref().err().is_none_or(|failure| failure.of_the_message) {
                self.next_refresh = Instant::now() + self.longest_wait();
            }
            match outcome {
                Ok(()) => self.succeeded(),
                Err(failure) => self.failed(failure),
            }
            return Duration::ZERO;
        }
        if next.is_empty() {
            return TICK;
        }
        match self.deliver(&next).await {
            Ok(()) => self.succeeded(),
            Err(failure) => {
                let asked = failure.retry_after.is_some();
                self.failed(failure);
                if asked {
                    let later = Delivery { not_before: self.not_before, ..Delivery::clone(&next[0]) };
                    self.commit(&[later.into()], |it| AlertChange::Delivery(it.clone())).await;
                }
            }
        }
        Duration::ZERO
    }

    /// Sends these in one request.
    async fn deliver(&mut self, deliveries: &[Arc<Delivery>]) -> Result<(), SendError> {
        let alerts = Vec::from_iter(deliveries.iter().map(|it| it.alert.clone()));
        let outcome = self.sender.send(self.receiver, &alerts).await;
        match &outcome {
            Ok(()) => {
                self.receiver.delivered.inc_by(deliveries.len() as u64);
                deliveries.iter().for_each(|it| _ = self.refusals.remove(&it.number));
                self.commit(deliveries, Delivery::ended).await;
            }
            Err(failure) if failure.of_the_message => {
                deliveries.iter().for_each(|it| *self.refusals.entry(it.number).or_default() += 1);
            }
            Err(_) => {}
        }
        outcome
    }

    /// An Alertmanager takes many alerts in a request, and groups them itself. If the store fails, all go as they are.
    async fn summarise(&self) {
        let format = self.receiver.url.format;
        let receiver = self.receiver.id.clone();
        let has_flood = |view: &View| {
            view.alerts.queue(&receiver).len() > summaries::FLOOD
                && !summaries::condense(view, &receiver, format, &self.refusals, self.shared.now()).is_empty()
        };
        if format == ReceiverFormat::Alertmanager || !has_flood(&self.shared.read()) {
            return;
        }
        let refusals = self.refusals.clone();
        let own = self.own.id;
        let decide = move |view: &View, now| {
            let changes = summaries::condense(view, &receiver, format, &refusals, now).into_iter();
            (changes.filter(|_| view.peers.is_led_by(own)).map(Into::into).collect(), ())
        };
        _ = self.writer.submit(Isolation::Exclusive, decide).await;
    }

    /// Says whether this aggregator leads. While another does, the receiver is shown as that one finds it.
    fn takes_the_lead(&mut self) -> bool {
        let view = self.shared.read();
        let led = std::mem::replace(&mut self.leads, view.peers.is_led_by(self.own.id));
        if !self.leads {
            *self.receiver.error.lock() =
                view.peers.leader().and_then(|it| it.receiver_errors.get(&self.receiver.id).cloned());
        } else if !led {
            self.not_before = view.alerts.queue(&self.receiver.id).map(|it| it.not_before).max().unwrap_or_default();
            self.refusals.clear();
        }
        self.leads
    }

    fn longest_wait(&self) -> Duration {
        self.shared.policy.thresholds.silent_after().min(LONGEST_BACKOFF)
    }

    fn last_queued(&self) -> u64 {
        self.shared.read().alerts.queue(&self.receiver.id).next_back().map_or(0, |it| it.number)
    }

    fn next(&self) -> Vec<Arc<Delivery>> {
        let limit = if self.receiver.url.format == ReceiverFormat::Alertmanager { ALERTS_PER_REQUEST } else { 1 };
        order::next(self.shared.read().alerts.queue(&self.receiver.id), &self.refusals, limit)
    }

    fn is_untried(&self, deliveries: &[Arc<Delivery>]) -> bool {
        deliveries.first().is_some_and(|it| !self.refusals.contains_key(&it.number))
    }

    /// Alertmanager keeps alerts only in memory, and only until they lapse. An empty list shows that it is there.
    async fn refresh(&mut self) -> Result<(), SendError> {
        let ids: Vec<Text> = {
            let view = self.shared.read();
            let lately = Some(self.shared.now() - REPEAT_RESOLVED_FOR);
            let episodes =
                view.alerts.open.values().chain(view.alerts.resolved.values().filter(|it| it.resolved > lately));
            episodes.filter(|it| it.notified.contains(&self.receiver.id)).map(|it| it.id.clone()).collect()
        };
        let mut outcome = Ok(());
        for some in ids.chunks(ALERTS_PER_REQUEST).chain(ids.is_empty().then_some(&[][..])) {
            // News does not wait for a hundred requests of reminders.
            let news = self.next();
            if self.is_untried(&news) {
                self.deliver(&news).await?;
            }
            match self.sender.send(self.receiver, &self.reminders(some)).await {
                Err(refusal) if refusal.of_the_message && refusal.retry_after.is_none() => outcome = Err(refusal),
                other => other?,
            }
        }
        outcome
    }

    /// These alerts as they are now.
    fn reminders(&self, ids: &[Text]) -> Vec<Alert> {
        let view = self.shared.read();
        let now = self.shared.now();
        // What is queued goes by the queue: in its order, and without spoiling a request for the others.
        let queued: HashSet<_> = view.alerts.queue(&self.receiver.id).map(|it| it.alert.id.as_str()).collect();
        let ids = ids.iter().filter(|id| !queued.contains(id.as_str()));
        let episodes = ids.filter_map(|id| view.alerts.open.get(id).or(view.alerts.resolved.get(id)));
        episodes.filter_map(|episode| render::for_receivers(&view, &self.shared.policy, episode, now)).collect()
    }

    fn succeeded(&mut self) {
        self.backoff.reset();
        self.pause = None;
        if self.receiver.error.lock().take().is_some() {
            tracing::info!(receiver = self.receiver.name, "alerts reach {} again", self.receiver.url.origin());
        }
    }

    fn failed(&mut self, SendError { why, retry_after, of_the_message }: SendError) {
        self.receiver.failed.inc();
        if self.receiver.error.lock().replace(why.clone()).as_ref() != Some(&why) {
            let origin = self.receiver.url.origin();
            tracing::warn!(receiver = self.receiver.name, "cannot send alerts to {origin}: {why} (will keep trying)");
        }
        self.not_before = retry_after.map_or(self.not_before, |wait| self.shared.now() + wait);
        let until = Instant::now() + self.backoff.next(self.longest_wait());
        self.pause = Some(Pause { until, ends_after: of_the_message.then(|| self.last_queued()) });
    }

    async fn give_up(&mut self, now: Timestamp) {
        let hopeless: Vec<Arc<Delivery>> = {
            let view = self.shared.read();
            let queue = view.alerts.queue(&self.receiver.id);
            let surplus = queue.len().saturating_sub(MAX_WAITING);
            let mut going: Vec<_> = queue.take_while(|it| surplus > 0 || it.is_too_old(now)).cloned().collect();
            if surplus > 0 {
                going.sort_by_key(|it| Reverse(order::urgency(&it.alert).1));
                going.truncate(surplus);
            }
            going
        };
        if !hopeless.is_empty() {
            self.commit(&hopeless, Delivery::ended).await;
            hopeless.iter().for_each(|it| _ = self.refusals.remove(&it.number));
            self.receiver.dropped.inc_by(hopeless.len() as u64);
            let (origin, deliveries) = (self.receiver.url.origin(), hopeless.len());
            tracing::error!(receiver = self.receiver.name, deliveries, "gave up on alerts for {origin}");
        }
    }

    /// Nothing more is sent until the store has taken it, or the same alert would be sent again and again.
    async fn commit(&self, deliveries: &[Arc<Delivery>], change: fn(&Delivery) -> AlertChange) {
        loop {
            let deliveries = deliveries.to_vec();
            let decide = move |view: &View, _| {
                (deliveries.iter().filter(|it| it.still_waits(&view.alerts)).map(|it| change(it).into()).collect(), ())
            };
            if self.writer.submit(Isolation::Independent, decide).await.is_ok() {
                return;
            }
            sleep(STORE_RETRY).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_message_ends_the_pause_after_a_refusal_but_not_after_an_outage() {
        let (now, until) = (Instant::now(), Instant::now() + LONGEST_BACKOFF);
        let holds =
            |ends_after| [(now, 7), (now, 8), (until, 7)].map(|(at, last)| Pause { until, ends_after }.holds(at, last));
        assert_eq!(holds(Some(7)), [true, false, false]);
        assert_eq!(holds(None), [true, true, false]);
    }
}
