//! Which streams a batch concerns, so that a thousand of them are not all woken to look through it.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use adsum_model::Text;
use adsum_model::names::LocationName;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::entry::Located;
use super::feed::Published;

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

struct Follower {
    /// No unread change outside these numbers concerns it.
    unread: Mutex<Option<RangeInclusive<u64>>>,
    wake: Notify,
}

impl Follower {
    fn tell(&self, (first, last): (u64, u64)) {
        let mut unread = self.unread.lock();
        *unread = Some(unread.take().map_or(first..=last, |it| first.min(*it.start())..=last.max(*it.end())));
        self.wake.notify_one();
    }
}

#[derive(Default)]
pub(crate) struct Followers(Mutex<HashMap<Topic, Vec<Arc<Follower>>>>);

impl Followers {
    pub(crate) fn follow(self: &Arc<Self>, topics: Vec<Topic>) -> Following {
        let (follower, mut all) =
            (Arc::new(Follower { unread: Some(ANY_CHANGE).into(), wake: Notify::new() }), self.0.lock());
        topics.iter().for_each(|topic| all.entry(topic.clone()).or_default().push(follower.clone()));
        Following { followers: self.clone(), topics, follower }
    }

    /// The view must be locked for writing, so that no stream reads these before it is told of them.
    pub(super) fn tell(&self, batch: &[Arc<Published>]) {
        let (all, mut span, mut concerns_all) = (self.0.lock(), None, false);
        if all.is_empty() {
            return;
        }
        let of = |topic: &Topic| all.get(topic).into_iter().flatten();
        for Published { cursor, event, .. } in batch.iter().map(Arc::as_ref) {
            span.get_or_insert((cursor.number, 0)).1 = cursor.number;
            let Some(Located { location, entry }) = event.record() else {
                concerns_all = true;
                continue;
            };
            let (name, namespace) = (entry.key.name.clone(), entry.key.namespace.clone());
            let topics = [Topic::Name(name), Topic::Namespace(namespace), Topic::Location(location.name.clone())];
            topics.iter().flat_map(of).for_each(|follower| follower.tell((cursor.number, cursor.number)));
        }
        match span {
            Some(span) if concerns_all => all.values().flatten().for_each(|follower| follower.tell(span)),
            Some(span) => of(&Topic::Everything).for_each(|follower| follower.tell(span)),
            None => {}
        }
    }

    /// For when the feed is another.
    pub(super) fn tell_all(&self) {
        self.0.lock().values().flatten().for_each(|follower| follower.tell(ANY_CHANGE.into_inner()));
    }
}

/// One stream's place among the followers.
pub(crate) struct Following {
    followers: Arc<Followers>,
    topics: Vec<Topic>,
    follower: Arc<Follower>,
}

impl Following {
    /// Returns when there may be something to read.
    pub(crate) async fn news(&self) {
        self.follower.wake.notified().await;
    }

    /// The numbers of the changes that are worth reading. The view must be locked until they are read.
    pub(crate) fn unread(&self) -> Option<RangeInclusive<u64>> {
        self.follower.unread.lock().clone()
    }

    pub(crate) fn has_read_all(&self) {
        *self.follower.unread.lock() = None;
    }
}

impl Drop for Following {
    fn drop(&mut self) {
        let mut all = self.followers.0.lock();
        for topic in &self.topics {
            let Some(followers) = all.get_mut(topic) else { continue };
            followers.retain(|other| !Arc::ptr_eq(other, &self.follower));
            if followers.is_empty() {
                all.remove(topic);
            }
        }
    }
}
