//! The objects of GitOps tools, and the location that each delivers to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use adsum_model::{LocationName, ReleaseRef, Text, WorkloadKey};

use super::{Facet, View};
use crate::state::{FeedEvent, SyncEntry};

/// So many objects with one destination are tried for workloads that show where that is.
const MAX_WITNESSES: usize = 50;

type ByText = BTreeMap<Text, BTreeSet<(LocationName, WorkloadKey)>>;

#[derive(Clone, Default)]
pub(super) struct Syncs {
    by_location: BTreeMap<LocationName, BTreeMap<WorkloadKey, Arc<SyncEntry>>>,
    /// By each of [`SyncEntry::names`].
    by_name: ByText,
    by_destination: ByText,
    /// Like `by_name`, with only those that name a destination.
    remote_by_name: ByText,
}

impl Syncs {
    fn indexes<'a>(&'a mut self, entry: &'a SyncEntry) -> [(&'a mut ByText, Vec<&'a Text>); 3] {
        [
            (&mut self.by_name, entry.names().collect()),
            (&mut self.by_destination, entry.status.destination.iter().collect()),
            (&mut self.remote_by_name, entry.names().filter(|_| entry.status.destination.is_some()).collect()),
        ]
    }

    /// Returns an event if `--release` may now select other records.
    pub(super) fn put(&mut self, entry: Arc<SyncEntry>) -> Option<FeedEvent> {
        let before = self.take(&entry.location, &entry.key());
        for (index, texts) in self.indexes(&entry) {
            for text in texts {
                index.entry(text.clone()).or_default().insert((entry.location.clone(), entry.key()));
            }
        }
        let is_alike =
            |it: Arc<SyncEntry>| it.names().eq(entry.names()) && it.status.inventory == entry.status.inventory;
        let event = (!before.is_some_and(is_alike)).then_some(FeedEvent::SelectorsChanged);
        self.by_location.entry(entry.location.clone()).or_default().insert(entry.key(), entry);
        event
    }

    pub(super) fn take(&mut self, location: &LocationName, key: &WorkloadKey) -> Option<Arc<SyncEntry>> {
        let entry = self.by_location.get_mut(location)?.remove(key)?;
        let id = (location.clone(), key.clone());
        for (index, texts) in self.indexes(&entry) {
            for text in texts {
                if index.get_mut(text).is_some_and(|ids| ids.remove(&id) && ids.is_empty()) {
                    index.remove(text);
                }
            }
        }
        Some(entry)
    }

    fn listed<'a>(&'a self, index: &'a ByText, text: &str) -> impl Iterator<Item = &'a Arc<SyncEntry>> + use<'a> {
        index.get(text).into_iter().flatten().filter_map(|(location, key)| self.by_location.get(location)?.get(key))
    }

    /// Those with a name that may deliver to a location. Every other location may have a namesake, which is not visited.
    fn candidates<'a>(
        &'a self,
        name: &str,
        location: &'a LocationName,
    ) -> impl Iterator<Item = &'a Arc<SyncEntry>> + use<'a> {
        let from_here =
            self.by_name.get(name).into_iter().flat_map(|ids| ids.range((location.clone(), WorkloadKey::default())..));
        let here = from_here
            .take_while(move |(it, _)| it == location)
            .filter_map(|(it, key)| self.by_location.get(it)?.get(key));
        here.filter(|it| it.status.destination.is_none()).chain(self.listed(&self.remote_by_name, name))
    }
}

impl View {
    pub(crate) fn sync(&self, location: &LocationName, key: &WorkloadKey) -> Option<&Arc<SyncEntry>> {
        self.syncs.by_location.get(location)?.get(key)
    }

    /// Those that are in a location, wherever they deliver to.
    pub(crate) fn syncs_in(&self, location: &LocationName) -> impl ExactSizeIterator<Item = &Arc<SyncEntry>> + use<'_> {
        self.syncs.by_location.get(location).map(BTreeMap::values).unwrap_or_default()
    }

    pub(crate) fn all_syncs(&self) -> impl Iterator<Item = &Arc<SyncEntry>> {
        self.syncs.by_location.values().flat_map(BTreeMap::values)
    }

    /// Those that have this name, or whose Helm release, parent or ApplicationSet has.
    pub(crate) fn syncs_related_to(&self, name: &str) -> impl Iterator<Item = &Arc<SyncEntry>> + use<'_> {
        self.syncs.listed(&self.syncs.by_name, name)
    }

    /// Those that deliver to a location what is marked as belonging to `release`.
    pub(crate) fn syncs_of<'a>(
        &'a self,
        release: &'a ReleaseRef,
        location: &'a LocationName,
    ) -> impl Iterator<Item = &'a Arc<SyncEntry>> {
        let is_meant = |sync: &&Arc<SyncEntry>| {
            let is_its_helm_release = sync.status.helm.is_some() && sync.status.helm == release.helm_name();
            release.may_mean(sync.tool(), &sync.name) || is_its_helm_release
        };
        let related = self.syncs.candidates(&release.name, location).filter(is_meant);
        related.filter(move |sync| self.destination_of(sync) == Some(location))
    }

    /// The location that an object delivers to: as the fleet file says, or else the one with its destination's name, or
    /// else the only one that has workloads of the objects with that destination.
    pub(crate) fn destination_of<'a>(&'a self, sync: &'a SyncEntry) -> Option<&'a LocationName> {
        let Some(destination) = &sync.status.destination else { return Some(&sync.location) };
        let named = || Some(&self.location(&destination.parse().ok()?)?.name);
        self.fleet_config().destinations.get(destination).or_else(named).or_else(|| {
            let alike =
                self.syncs.listed(&self.syncs.by_destination, destination).filter(|it| it.location == sync.location);
            let mut found = alike.take(MAX_WITNESSES).filter_map(|it| self.only_location_of(it));
            found.next().filter(|first| found.take(2).all(|other| other == *first))
        })
    }

    /// The location that has an object's workloads, if no other object or location has the same name for its own.
    fn only_location_of<'a>(&'a self, sync: &'a SyncEntry) -> Option<&'a LocationName> {
        let is_namesake = |other: &&Arc<SyncEntry>| (&other.kind, &other.name.name) == (&sync.kind, &sync.name.name);
        if self.syncs_related_to(&sync.name.name).filter(is_namesake).nth(1).is_some() {
            return None;
        }
        let entries = self.workloads_with(Facet::release(&sync.name.name)).flat_map(|(_, entries)| entries.iter());
        let mut members = entries.filter(|(_, entry)| {
            let is_listed = || sync.status.inventory.as_ref().is_some_and(|it| it.contains(&entry.key));
            entry.release().is_some_and(|of| of.may_mean(sync.tool(), &sync.name) && (!of.by_label || is_listed()))
        });
        let (first, _) = members.next()?;
        members.all(|(other, _)| other == first).then_some(first)
    }
}
