//! Everything committed, in memory, with the indexes that reads need.
//!
//! Entries and locations are immutable and shared: a reader clones the pointers and renders after letting go of the lock.

mod feed;
mod query;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use adsum_model::Text;
use adsum_model::api::WorkloadCounts;
use adsum_model::freshness::{Currency, Freshness};
use adsum_model::names::{Kind, LocationName, WorkloadKey};
use adsum_model::record::{Record, Subject};
use adsum_model::verdict::State;

use self::feed::Feed;
pub(crate) use self::feed::{Event, Published};
pub(crate) use self::query::Selection;
use crate::change::{Change, Entry};
use crate::roster::{Location, Reading};
use crate::tokens::{StoredToken, TokenHash};

/// An entry with its location as it was at the same moment: all that a record is made from.
#[derive(Clone)]
pub(crate) struct Located {
    pub(crate) location: Arc<Location>,
    pub(crate) entry: Arc<Entry>,
}

impl Located {
    /// Its currency, if it is in the list: a heartbeat has spoken of it, and it has not expired.
    pub(crate) fn listed(&self, reading: Reading<'_>) -> Option<Currency<'_>> {
        listed(&self.location, &self.entry, reading)
    }

    pub(crate) fn subject<'a>(&'a self, org: &'a str) -> Subject<'a> {
        Subject { org, location: &self.location.name, key: &self.entry.key, modified: self.entry.modified }
    }

    pub(crate) fn record(&self, org: &str, reading: Reading<'_>) -> Option<Record> {
        let Entry { judged, unreadable, .. } = &*self.entry;
        Some(self.subject(org).record(judged.as_ref(), unreadable.as_deref(), self.listed(reading)?))
    }
}

pub(crate) fn listed<'a>(location: &'a Location, entry: &Entry, reading: Reading<'_>) -> Option<Currency<'a>> {
    let currency = location.currency(entry.incarnation, &entry.key.kind, &entry.key.namespace, reading);
    currency.filter(|currency| currency.freshness != Freshness::Expired)
}

/// Incarnation, kind and namespace: records that are alike in these share their freshness.
type Group = (u32, Kind, Text);

struct Site {
    location: Arc<Location>,
    entries: BTreeMap<WorkloadKey, Arc<Entry>>,
    /// Kept as entries change, so that listing locations never visits records.
    tally: HashMap<Group, [u32; State::ALL.len()]>,
}

impl Site {
    fn count(&mut self, entry: &Entry, step: i32) {
        let group = (entry.incarnation, entry.key.kind.clone(), entry.key.namespace.clone());
        let counts = self.tally.entry(group.clone()).or_default();
        let count = &mut counts[entry.state() as usize];
        *count = count.saturating_add_signed(step);
        if counts.iter().all(|count| *count == 0) {
            self.tally.remove(&group);
        }
    }
}

#[derive(Default)]
pub(crate) struct View {
    sites: BTreeMap<LocationName, Site>,
    /// Where each workload has an entry, sorted.
    by_workload: BTreeMap<WorkloadKey, Vec<LocationName>>,
    tokens: HashMap<TokenHash, StoredToken>,
    pub(crate) feed: Feed,
}

impl View {
    /// Takes in a stored row.
    pub(crate) fn restore(&mut self, change: Change) {
        self.take_in(0, change);
    }

    /// Takes in committed changes, numbered from `first`, and returns the number of the last one published.
    pub(crate) fn apply(&mut self, first: u64, changes: Vec<Change>) -> u64 {
        for (number, change) in (first..).zip(changes) {
            if let Some(event) = self.take_in(number, change) {
                self.feed.push(number, event);
            }
        }
        self.feed.latest()
    }

    fn take_in(&mut self, number: u64, change: Change) -> Option<Event> {
        match change {
            Change::Record { location, entry, .. } => {
                self.put_entry(&location, Entry { number, ..*entry }).map(Event::Changed)
            }
            Change::RecordDeleted { location, key } => self.remove_entry(&location, &key).map(Event::Deleted),
            Change::Location(location) => self.put_location(location.into()),
            Change::Token(token) => {
                if token.token.revoked_at.is_some() {
                    self.tokens.get(&token.hash).inspect(|before| before.ended.cancel());
                }
                self.tokens.insert(token.hash, *token);
                None
            }
            Change::TokenDeleted(hash) => {
                self.tokens.remove(&hash)?.ended.cancel();
                None
            }
        }
    }

    fn put_location(&mut self, after: Arc<Location>) -> Option<Event> {
        let site = self.sites.entry(after.name.clone()).or_insert_with(|| Site {
            location: Location::new(after.name.clone()).into(),
            entries: BTreeMap::new(),
            tally: HashMap::new(),
        });
        let before = std::mem::replace(&mut site.location, after.clone());
        after.reads_differently(&before).then_some(Event::Aged { before, after })
    }

    fn put_entry(&mut self, name: &LocationName, entry: Entry) -> Option<Located> {
        let (site, entry) = (self.sites.get_mut(name)?, Arc::new(entry));
        site.count(&entry, 1);
        match site.entries.insert(entry.key.clone(), entry.clone()) {
            Some(before) => site.count(&before, -1),
            None => {
                let places = self.by_workload.entry(entry.key.clone()).or_default();
                places.insert(places.partition_point(|other| other < name), name.clone());
            }
        }
        Some(Located { location: site.location.clone(), entry })
    }

    fn remove_entry(&mut self, name: &LocationName, key: &WorkloadKey) -> Option<Located> {
        let site = self.sites.get_mut(name)?;
        let entry = site.entries.remove(key)?;
        site.count(&entry, -1);
        let places = self.by_workload.get_mut(key)?;
        places.retain(|other| other != name);
        if places.is_empty() {
            self.by_workload.remove(key);
        }
        Some(Located { location: site.location.clone(), entry })
    }

    pub(crate) fn location(&self, name: &LocationName) -> Option<&Arc<Location>> {
        self.sites.get(name).map(|site| &site.location)
    }

    pub(crate) fn locations(&self) -> impl Iterator<Item = &Arc<Location>> {
        self.sites.values().map(|site| &site.location)
    }

    pub(crate) fn entry(&self, name: &LocationName, key: &WorkloadKey) -> Option<&Arc<Entry>> {
        self.sites.get(name)?.entries.get(key)
    }

    /// All of a location's entries, expired ones included.
    pub(crate) fn entries(&self, name: &LocationName) -> impl ExactSizeIterator<Item = &Arc<Entry>> + use<'_> {
        self.sites.get(name).map(|site| site.entries.values()).unwrap_or_default()
    }

    pub(crate) fn counts(
        &self,
        name: &LocationName,
        sees: impl Fn(&str) -> bool,
        reading: Reading<'_>,
    ) -> WorkloadCounts {
        let mut counts = WorkloadCounts::default();
        let Some(site) = self.sites.get(name) else { return counts };
        for ((incarnation, kind, namespace), tally) in site.tally.iter().filter(|((.., namespace), _)| sees(namespace))
        {
            let Some(currency) = site.location.currency(*incarnation, kind, namespace, reading) else { continue };
            for (state, count) in State::ALL.into_iter().zip(tally).filter(|(_, count)| **count > 0) {
                if currency.freshness == Freshness::Expired {
                    counts.expired += count;
                } else {
                    counts.total += count;
                    *counts.states.entry(state.shown(currency.freshness)).or_default() += count;
                }
            }
        }
        counts
    }

    pub(crate) fn token(&self, hash: &TokenHash) -> Option<&StoredToken> {
        self.tokens.get(hash)
    }

    pub(crate) fn tokens(&self) -> impl Iterator<Item = &StoredToken> {
        self.tokens.values()
    }
}
