//! Checks host names beside the watches. No observation waits for an answer: each takes the last one.

mod hickory;

use std::collections::{HashMap, HashSet};
use std::fmt::Debug;
use std::time::Duration;

use adsum_model::Text;
use adsum_model::names::WorkloadKey;
use adsum_model::observation::Dns;
use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, sleep_until};

pub use self::hickory::Hickory;
use crate::shared::Shared;

const MAX_LOOKUPS_AT_ONCE: usize = 16;
/// The longest wait before a name that did not resolve is tried again.
const RETRY: Duration = Duration::from_secs(5);

/// Something that can say whether a host name has an address.
pub trait Resolver: Debug + Send + Sync {
    /// [`Dns::Resolves`], [`Dns::Missing`] or [`Dns::NoAnswer`], under a deadline of the implementation's own.
    fn look_up<'a>(&'a self, host: &'a str) -> BoxFuture<'a, Dns>;
}

struct Host {
    answer: Dns,
    /// Absent while it is being looked up.
    due: Option<Instant>,
    /// Lookups in a row that found nothing.
    misses: u32,
    workloads: HashSet<WorkloadKey>,
}

/// The hosts that workloads have, and what DNS said of each.
#[derive(Default)]
pub(crate) struct Lookups {
    by_name: HashMap<Text, Host>,
    by_workload: HashMap<WorkloadKey, Text>,
}

impl Lookups {
    pub(crate) fn answer(&self, host: &Text) -> Dns {
        self.by_name.get(host).map_or(Dns::Pending, |host| host.answer)
    }

    /// Sets the host that is checked for a workload, and says whether it is a new one.
    pub(crate) fn follow(&mut self, key: &WorkloadKey, name: Option<Text>) -> bool {
        if self.by_workload.get(key) == name.as_ref() {
            return false;
        }
        if let Some(before) = self.by_workload.remove(key)
            && self.by_name.get_mut(&before).is_some_and(|it| it.workloads.remove(key) && it.workloads.is_empty())
        {
            self.by_name.remove(&before);
        }
        let Some(name) = name else { return false };
        self.by_workload.insert(key.clone(), name.clone());
        let unasked = || Host { answer: Dns::Pending, due: Some(Instant::now()), misses: 0, workloads: HashSet::new() };
        self.by_name.entry(name).or_insert_with(unasked).workloads.insert(key.clone());
        true
    }

    /// Takes up to `room` hosts that are due, those never asked first, and says when the next one is.
    fn take_due(&mut self, room: usize) -> (Vec<Text>, Option<Instant>) {
        let now = Instant::now();
        let mut due: Vec<_> = self.by_name.iter_mut().filter(|(_, it)| it.due.is_some_and(|due| due <= now)).collect();
        due.sort_by_key(|(_, host)| (host.answer != Dns::Pending, host.due));
        let take = |(name, host): (&Text, &mut Host)| host.due.take().map(|_| name.clone());
        let taken: Vec<Text> = due.into_iter().take(room).filter_map(take).collect();
        let next = self.by_name.values().filter_map(|host| host.due).min().filter(|_| taken.len() < room);
        (taken, next)
    }

    /// Notes an answer, and gives the workloads for which it is news.
    fn answered(&mut self, name: &Text, answer: Dns, pace: Duration) -> Vec<WorkloadKey> {
        let Some(host) = self.by_name.get_mut(name) else { return Vec::new() };
        host.misses = if answer == Dns::Resolves { 0 } else { host.misses.saturating_add(1) };
        let wait = if host.misses == 0 { pace * 4 } else { Duration::from_secs(host.misses.into()).min(RETRY) };
        host.due = Some(Instant::now() + wait);
        // A timeout says nothing of the name, so the last real answer stands.
        if answer == host.answer || (answer == Dns::NoAnswer && host.answer != Dns::Pending) {
            return Vec::new();
        }
        host.answer = answer;
        host.workloads.iter().cloned().collect()
    }
}

pub(crate) async fn keep_checking(shared: &Shared) {
    let Some(resolver) = &shared.settings.resolver else { return };
    let mut running = FuturesUnordered::new();
    loop {
        let (due, next) = shared.known.lock().lookups.take_due(MAX_LOOKUPS_AT_ONCE - running.len());
        running.extend(due.into_iter().map(async |name| (resolver.look_up(&name).await, name)));
        tokio::select! {
            Some((answer, name)) = running.next() => shared.update(|known| {
                let touched = known.lookups.answered(&name, answer, shared.pace());
                known.index.touch_all(touched);
            }),
            () = sleep_until(next.unwrap_or_else(Instant::now)), if next.is_some() => {}
            () = shared.new_host.notified() => {}
        }
    }
}
