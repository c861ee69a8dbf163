//! Which streams a batch concerns, so that a thousand of them are not all woken to look through it.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use adsum_model::{LocationName, Text, WorkloadKey};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::entry::LocatedEntry;
use super::feed::FeedItem;

const ANY_CHANGE: RangeInclusive<u64> = 0..=u64::MAX;

/// Holds all the records that a stream follows, and perhaps others.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Topic {
    Everything,
    /// The workloads of this name, in any namespace.
    Name(Text),
    Namespace(Text),
    Location(LocationName),
}

struct Subscriber {
    /// No unread change outside these numbers concerns it.
    unread: Mutex<Option<RangeInclusive<u64>>>,
    wake: Notify,
}

impl Subscriber {
    fn notify(&self, (first, last): (u64, u64)) {
        let mut unread = self.unread.lock();
        *unread = Some(unread.take().map_or(first..=last, |it| first.min(*it.start())..=last.max(*it.end())));
        self.wake.notify_one();
    }
}

#[derive(Default)]
pub(crate) struct Subscribers(Mutex<HashMap<Topic, Vec<Arc<Subscriber>>>>);

impl Subscribers {
    pub(crate) fn subscribe(self: &Arc<Self>, topics: Vec<Topic>) -> FeedSubscription {
        let subscriber = Arc::new(Subscriber { unread: Some(ANY_CHANGE).into(), wake: Notify::new() });
        let mut all = self.0.lock();
        topics.iter().for_each(|topic| all.entry(topic.clone()).or_default().push(subscriber.clone()));
        FeedSubscription { subscribers: self.clone(), topics, subscriber }
    }

    /// The view must be locked for writing, so that no stream reads these before it is told of them.
    pub(super) fn notify(&self, batch: &[Arc<FeedItem>]) {
        let all = self.0.lock();
        if all.is_empty() || batch.is_empty() {
            return;
        }
        let mut concerns_all = false;
        let of = |topic: &Topic| all.get(topic).into_iter().flatten();
        for FeedItem { cursor, event, .. } in batch.iter().map(Arc::as_ref) {
            let Some(LocatedEntry { location, entry }) = event.record() else {
                concerns_all = true;
                continue;
            };
            let WorkloadKey { namespace, name, .. } = entry.key.clone();
            let topics = [Topic::Name(name), Topic::Namespace(namespace), Topic::Location(location.name.clone())];
            topics.iter().flat_map(of).for_each(|subscriber| subscriber.notify((cursor.number, cursor.number)));
        }
        let span = (batch[0].cursor.number, batch[batch.len() - 1].cursor.number);
        match concerns_all {
            true => all.values().flatten().for_each(|subscriber| subscriber.notify(span)),
            false => of(&Topic::Everything).for_each(|subscriber| subscriber.notify(span)),
        }
    }

    /// Wakes every stream, after the view was loaded again.
    pub(super) fn notify_all(&self) {
        self.0.lock().values().flatten().for_each(|subscriber| subscriber.notify(ANY_CHANGE.into_inner()));
    }
}

/// One stream's subscription. Dropping it unsubscribes.
pub(crate) struct FeedSubscription {
    subscribers: Arc<Subscribers>,
    topics: Vec<Topic>,
    subscriber: Arc<Subscriber>,
}

impl FeedSubscription {
    /// Returns when there may be something to read.
    pub(crate) async fn changed(&self) {
        self.subscriber.wake.notified().await;
    }

    /// The numbers of the changes that are worth reading. The view must be locked until they are read.
    pub(crate) fn unread(&self) -> Option<RangeInclusive<u64>> {
        self.subscriber.unread.lock().clone()
    }

    pub(crate) fn mark_all_read(&self) {
        *self.subscriber.unread.lock() = None;
    }
}

impl Drop for FeedSubscription {
    fn drop(&mut self) {
        let mut all = self.subscribers.0.lock();
        for topic in &self.topics {
            let Some(subscribers) = all.get_mut(topic) else { continue };
            subscribers.retain(|other| !Arc::ptr_eq(other, &self.subscriber));
            if subscribers.is_empty() {
                all.remove(topic);
            }
        }
    }
}
