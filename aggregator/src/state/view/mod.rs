//! Everything committed, in memory, with the indexes that reads need.
//!
//! Entries and locations are immutable and shared: a reader clones the pointers and renders after letting go of the lock.

mod by_location;
mod credentials;
mod expected;
mod facets;
mod location_index;
mod names;
mod syncs;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use adsum_model::api::AuditEntry;
use adsum_model::{LocationName, Timestamp, WorkloadKey};
use parking_lot::{RwLock, RwLockReadGuard};

pub(crate) use self::by_location::{AtLocation, ByLocation};
use self::expected::IndexedFleetConfig;
pub(crate) use self::expected::expected_key;
pub(crate) use self::facets::Facet;
use self::facets::Facets;
use self::location_index::LocationIndex;
pub(crate) use self::names::{LocationCursor, NamespacedName, name_of, namespaced_name, next_name, next_namespace};
use self::syncs::Syncs;
use super::feed::Feed;
use super::subscribers::Subscribers;
use crate::clock::Clock;
use crate::secrets::TokenHash;
use crate::state::alerts::AlertState;
use crate::state::{
    Change, Cursor, FeedEvent, FreshnessPolicy, Location, PeerId, Peers, RecordEntry, SignIn, StoredToken,
};

#[derive(Default)]
pub(crate) struct View {
    by_location: BTreeMap<LocationName, LocationIndex>,
    /// Each workload's entries, by location. A question about one workload then looks nothing up in any location.
    by_workload: BTreeMap<Arc<WorkloadKey>, Arc<ByLocation>>,
    /// The same, with only the entries that are in trouble, unknown or rolling out. They are few.
    unsettled: BTreeMap<Arc<WorkloadKey>, Arc<ByLocation>>,
    /// The same, with only the entries that have a problem with a certificate.
    troubled_certificates: BTreeMap<Arc<WorkloadKey>, Arc<ByLocation>>,
    record_count: usize,
    facets: Facets,
    syncs: Syncs,
    indexed_config: IndexedFleetConfig,
    tokens: HashMap<TokenHash, StoredToken>,
    sign_ins: HashMap<TokenHash, SignIn>,
    pub(crate) alerts: AlertState,
    /// By the id of the entry, with the aggregator that has each.
    open_sessions: HashMap<String, (PeerId, AuditEntry)>,
    pub(crate) peers: Peers,
    pub(crate) feed: Feed,
    pub(crate) subscribers: Arc<Subscribers>,
    /// How often it was loaded again, and so may have lost changes that it once held.
    pub(crate) generation: u32,
}

impl View {
    /// Says how far the store that it is loaded from has come.
    pub(crate) fn start_at(&mut self, cursor: Cursor) {
        self.feed = Feed::starting_at(cursor);
    }

    /// Replaces the view with one that was loaded from the store again, and returns the old one.
    pub(crate) fn replace_with(&mut self, mut loaded: Self) -> Self {
        loaded.generation = self.generation.wrapping_add(1);
        loaded.inherit_cancellations(self);
        loaded.subscribers = self.subscribers.clone();
        loaded.subscribers.notify_all();
        std::mem::replace(self, loaded)
    }

    /// The locations, records and releases, to be changed apart from this view. What neither changes stays shared.
    pub(crate) fn copy_of_the_fleet(&self) -> Self {
        Self {
            by_location: self.by_location.clone(),
            by_workload: self.by_workload.clone(),
            unsettled: self.unsettled.clone(),
            facets: self.facets.clone(),
            syncs: self.syncs.clone(),
            indexed_config: self.indexed_config.clone(),
            record_count: self.record_count,
            ..Self::default()
        }
    }

    /// Takes a location out of a copy. Its entries stay in the indexes, where no question finds them without it.
    pub(crate) fn forget_location(&mut self, name: &LocationName) {
        self.by_location.remove(name);
    }

    /// Applies a document that is loaded from the store.
    pub(crate) fn restore(&mut self, change: Change) {
        self.apply_change(0, change);
    }

    /// Adds a record that is loaded from the store. No stream hears of it, so no event is made.
    pub(crate) fn restore_record(&mut self, location: &LocationName, entry: Arc<RecordEntry>) {
        self.put_entry(location, entry);
    }

    /// Applies a committed batch, whose numbers end at `last`. A `None` only takes a number.
    pub(crate) fn apply(&mut self, last: Cursor, changes: Vec<impl Into<Option<Change>>>) {
        let mut published = Vec::with_capacity(changes.len());
        for (number, change) in (last.number + 1 - changes.len() as u64..).zip(changes) {
            let event = change.into().and_then(|change| self.apply_change(number, change));
            published.extend(event.map(|event| self.feed.push(Cursor { number, ..last }, event)));
        }
        self.feed.end_batch(last);
        self.subscribers.notify(&published);
    }

    /// Returns what streams are told of it, if anything.
    fn apply_change(&mut self, number: u64, change: Change) -> Option<FeedEvent> {
        match change {
            Change::Record { location, mut entry, .. } => {
                Arc::make_mut(&mut entry).number = number;
                let (index, before) = self.put_entry(&location, entry.clone())?;
                let reassigned = before
                    .is_some_and(|before| (before.system(), before.release()) != (entry.system(), entry.release()));
                let event = if reassigned { FeedEvent::Reassigned } else { FeedEvent::Changed };
                return Some(event(index.for_feed(entry)));
            }
            Change::RecordDeleted { location, key } => return self.remove_entry(&location, &key),
            Change::Sync(entry) => return self.syncs.put(entry),
            Change::SyncDeleted { location, key } => {
                return self.syncs.take(&location, &key).map(|_| FeedEvent::SelectorsChanged);
            }
            Change::Location(location) => return self.put_location(location.into(), number),
            Change::LocationRetired(name) => {
                self.by_location.remove(&name)?.entries.values().for_each(|entry| self.unindex(&name, entry));
                return Some(FeedEvent::Retired(name));
            }
            Change::FleetConfig(config) => {
                self.indexed_config = (*config).into();
                self.by_location.values_mut().for_each(|index| drop(index.missing.take()));
                return Some(FeedEvent::SelectorsChanged);
            }
            Change::Token(token) => self.put_token(*token),
            Change::TokenDeleted(hash) => self.tokens.remove(&hash).iter().for_each(|it| it.ended.cancel()),
            Change::SignIn(sign_in) => self.put_sign_in(*sign_in),
            Change::SignInDeleted(hash) => self.sign_ins.remove(&hash).iter().for_each(|it| it.ended.cancel()),
            Change::SessionOpened(peer, entry) => drop(self.open_sessions.insert(entry.id.clone(), (peer, *entry))),
            Change::SessionClosed(id) => drop(self.open_sessions.remove(&id)),
            Change::Alerting(change) => self.alerts.apply(*change),
            Change::Peer(peer) => self.peers.put(*peer),
            Change::PeerLeft(id) => self.peers.remove(id),
            Change::Transition(_) | Change::Audit(_) => {}
        }
        None
    }

    /// No change alters both a location's labels and its freshness.
    fn put_location(&mut self, after: Arc<Location>, number: u64) -> Option<FeedEvent> {
        let Some(index) = self.by_location.get_mut(&after.name) else {
            self.by_location.insert(after.name.clone(), LocationIndex::new(after, number));
            return Some(FeedEvent::SelectorsChanged);
        };
        let before = index.replace_location(after.clone(), number);
        if before.labels != after.labels {
            index.missing.take();
            return Some(FeedEvent::SelectorsChanged);
        }
        after.reads_differently(&before).then_some(FeedEvent::Aged { before, after })
    }

    /// Returns the location's index, and the entry that it replaces.
    fn put_entry(
        &mut self,
        name: &LocationName,
        entry: Arc<RecordEntry>,
    ) -> Option<(&LocationIndex, Option<Arc<RecordEntry>>)> {
        let index = self.by_location.get_mut(name)?;
        // A range gives both the shared key and the entries in one search.
        let known = self.by_workload.range_mut::<WorkloadKey, _>(&entry.key..).next();
        let (key, everywhere) = match known.filter(|(key, _)| ***key == entry.key) {
            Some((key, everywhere)) => (key.clone(), everywhere),
            None => {
                let key = Arc::new(entry.key.clone());
                (key.clone(), self.by_workload.entry(key).or_default())
            }
        };
        let before = index.insert(key.clone(), &entry);
        self.facets.replace(&entry.key, before.as_deref(), Some(&entry));
        if !entry.state().is_settled() {
            Arc::make_mut(self.unsettled.entry(key.clone()).or_default()).put(name, entry.clone());
        } else if before.as_ref().is_some_and(|before| !before.state().is_settled()) {
            remove_from(&mut self.unsettled, name, &key);
        }
        if entry.troubled_certificate().is_some() {
            Arc::make_mut(self.troubled_certificates.entry(key.clone()).or_default()).put(name, entry.clone());
        } else if before.as_ref().is_some_and(|before| before.troubled_certificate().is_some()) {
            remove_from(&mut self.troubled_certificates, name, &key);
        }
        if Arc::make_mut(everywhere).put(name, entry) {
            index.missing.take();
            self.record_count += 1;
        }
        Some((index, before))
    }

    fn remove_entry(&mut self, name: &LocationName, key: &WorkloadKey) -> Option<FeedEvent> {
        let index = self.by_location.get_mut(name)?;
        let entry = index.remove(key)?;
        index.missing.take();
        let event = FeedEvent::Deleted(index.for_feed(entry.clone()));
        self.unindex(name, &entry);
        Some(event)
    }

    /// Takes an entry out of the indexes.
    fn unindex(&mut self, name: &LocationName, entry: &RecordEntry) {
        self.record_count -= 1;
        self.facets.replace(&entry.key, Some(entry), None);
        remove_from(&mut self.by_workload, name, &entry.key);
        remove_from(&mut self.unsettled, name, &entry.key);
        remove_from(&mut self.troubled_certificates, name, &entry.key);
    }

    pub(crate) fn location(&self, name: &LocationName) -> Option<&Arc<Location>> {
        self.by_location.get(name).map(|index| &index.location)
    }

    /// A copy to change, or a new one if it is not on the roster.
    pub(crate) fn location_or_new(&self, name: &LocationName, now: Timestamp) -> Location {
        self.location(name).map_or_else(|| Location::new(name.clone(), now), |it| Location::clone(it))
    }

    pub(crate) fn locations(&self) -> impl Iterator<Item = &Arc<Location>> {
        self.by_location.values().map(|index| &index.location)
    }

    pub(crate) fn entry(&self, name: &LocationName, key: &WorkloadKey) -> Option<&Arc<RecordEntry>> {
        self.by_location.get(name)?.entries.get(key)
    }

    /// Each workload from this one on, with its entries.
    pub(crate) fn workloads_from<'a>(
        &'a self,
        first: &WorkloadKey,
    ) -> impl Iterator<Item = (&'a WorkloadKey, &'a Arc<ByLocation>)> + use<'a> {
        self.by_workload.range::<WorkloadKey, _>(first..).map(|(key, entries)| (&**key, entries))
    }

    /// Each workload that is in trouble, unknown or rolling out somewhere, with its entries there.
    pub(crate) fn unsettled(&self) -> impl Iterator<Item = (&WorkloadKey, &Arc<ByLocation>)> {
        self.unsettled.iter().map(|(key, entries)| (&**key, entries))
    }

    /// The entries with a certificate that is about to expire or cannot be used. A copy of the fleet has none.
    pub(crate) fn troubled_certificates(&self) -> impl Iterator<Item = &AtLocation> {
        self.troubled_certificates.values().flat_map(|entries| entries.iter())
    }

    pub(crate) fn record_count(&self) -> usize {
        self.record_count
    }

    /// All of a location's entries, expired ones included.
    pub(crate) fn entries(&self, name: &LocationName) -> impl ExactSizeIterator<Item = &Arc<RecordEntry>> + use<'_> {
        self.by_location.get(name).map(|index| index.entries.values()).unwrap_or_default()
    }

    pub(crate) fn open_sessions(&self) -> impl Iterator<Item = &(PeerId, AuditEntry)> {
        self.open_sessions.values()
    }
}

fn remove_from(index: &mut BTreeMap<Arc<WorkloadKey>, Arc<ByLocation>>, name: &LocationName, key: &WorkloadKey) {
    let Some(entries) = index.get_mut(key) else { return };
    Arc::make_mut(entries).remove(name);
    if entries.len() == 0 {
        index.remove(key);
    }
}

/// Read-only access to the view, with what it takes to turn its entries into records. Only the writer changes it.
pub(crate) struct SharedView {
    view: Arc<RwLock<View>>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) policy: FreshnessPolicy,
    /// The org in each record's links.
    pub(crate) org: String,
    /// It is of a past time, at which its clock stands.
    pub(crate) is_past: bool,
}

impl SharedView {
    pub(crate) fn new(view: Arc<RwLock<View>>, clock: Arc<dyn Clock>, policy: FreshnessPolicy, org: String) -> Self {
        Self { view, clock, policy, org, is_past: false }
    }

    /// The writer waits while the guard lives, so it must not be held across an `await`.
    pub(crate) fn read(&self) -> RwLockReadGuard<'_, View> {
        self.view.read()
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.clock.now()
    }
}
