//! What a question about releases needs of the view. It is shared with the view, and is read with that unlocked.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use adsum_model::api::Unmapped;
use adsum_model::delivery::SyncEvidence;
use adsum_model::{LocationName, ReleaseRef, Text, Timestamp, Tool, WorkloadKey};

use super::sync::LocatedSync;
use crate::selection::{SelectedView, Selection};
use crate::state::{ByLocation, Facet, FreshnessPolicy, Location, RecordEntry, SyncEntry, name_of};

const MAX_UNMAPPED: usize = 50;

/// What releases are looked up by.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Lookup {
    name: Text,
    /// Only for a Kustomization, whose members all name it in full. Other releases go by several names.
    namespace: Option<Text>,
}

impl Lookup {
    fn bare(name: &Text) -> Self {
        Self { name: name.clone(), namespace: None }
    }

    fn of_member(release: &ReleaseRef) -> impl Iterator<Item = Self> {
        let namespace = release.namespace.clone().filter(|_| release.tool == Tool::Kustomization);
        release.helm.iter().map(|it| Self::bare(&it.name)).chain([Self { name: release.name.clone(), namespace }])
    }

    pub(super) fn of_sync(sync: &SyncEntry) -> Self {
        let namespace = (sync.tool() == Tool::Kustomization).then(|| sync.name.namespace.clone());
        Self { name: sync.set().map_or_else(|| sync.name.name.clone(), |set| set.name), namespace }
    }

    fn facet(&self) -> Facet {
        self.namespace.as_ref().map_or(Facet::release(&self.name), |it| Facet::kustomization(it, &self.name))
    }

    fn is_only_a_namesake_of(&self, sync: &SyncEntry) -> bool {
        sync.name.name == self.name && self.namespace.as_ref().is_some_and(|own| *own != sync.name.namespace)
    }
}

/// The selected part of the view, as of one moment. [`Self::releases`] sorts it into releases.
pub(crate) struct Gathered<'s> {
    pub(super) selection: &'s Selection,
    pub(super) policy: &'s FreshnessPolicy,
    pub(crate) now: Timestamp,
    /// The selected locations, each with its environments.
    pub(crate) locations: BTreeMap<LocationName, (Arc<Location>, Vec<String>)>,
    /// The selected workloads, and the other members of their releases.
    pub(super) workloads: BTreeMap<WorkloadKey, Arc<ByLocation>>,
    /// The GitOps tools' objects that deliver to each selected location, each followed by its ancestors.
    pub(super) syncs: BTreeMap<LocationName, Vec<Vec<LocatedSync>>>,
    /// Those that deliver to no known location.
    unmapped: Vec<LocatedSync>,
    /// The workloads that are meant in each location, if the caller has named them.
    pub(super) named: Option<BTreeSet<(LocationName, WorkloadKey)>>,
}

impl<'s> Gathered<'s> {
    /// Nothing if no selected workload is in a release.
    pub(crate) fn if_in_a_release(
        selection: &'s Selection,
        policy: &'s FreshnessPolicy,
        selected: SelectedView<'_>,
    ) -> Option<Self> {
        let is_in_one = selected.entries(None).any(|it| it.entry.release().is_some());
        is_in_one.then(|| Self::with(selection, policy, selected, None))
    }

    /// The selection and the policy are those of `selected`, and outlive its lock.
    pub(crate) fn with(
        selection: &'s Selection,
        policy: &'s FreshnessPolicy,
        selected: SelectedView<'_>,
        named: Option<BTreeSet<(LocationName, WorkloadKey)>>,
    ) -> Self {
        let view = selected.view;
        let mut gathered = Self::empty(selection, policy, selected, named);
        gathered.add_selected_workloads(selected);
        match gathered.release_names() {
            Some(names) => gathered.add_releases_named(&names, selected),
            None => gathered.add_syncs(view.all_syncs(), selected),
        }
        gathered
    }

    /// Only the releases with these names, whatever else is selected.
    pub(super) fn of_names(selected: SelectedView<'s>, names: &BTreeSet<Lookup>) -> Self {
        let mut gathered = Self::empty(selected.selection, selected.policy, selected, None);
        gathered.add_releases_named(names, selected);
        gathered
    }

    fn empty(
        selection: &'s Selection,
        policy: &'s FreshnessPolicy,
        selected: SelectedView<'_>,
        named: Option<BTreeSet<(LocationName, WorkloadKey)>>,
    ) -> Self {
        let view = selected.view;
        let with_environments = |it: &Arc<Location>| {
            (it.name.clone(), (it.clone(), view.fleet_config().environments_of(it).map(ToString::to_string).collect()))
        };
        let locations = selected.locations().map(with_environments).collect();
        Self {
            selection,
            policy,
            now: selected.now,
            locations,
            workloads: BTreeMap::new(),
            syncs: BTreeMap::new(),
            unmapped: Vec::new(),
            named,
        }
    }

    fn add_releases_named(&mut self, names: &BTreeSet<Lookup>, selected: SelectedView<'_>) {
        let view = selected.view;
        self.add_workloads(names.iter().flat_map(|name| view.workloads_with(name.facet())));
        let related =
            names.iter().flat_map(|it| view.syncs_related_to(&it.name).filter(|sync| !it.is_only_a_namesake_of(sync)));
        let related = BTreeMap::from_iter(related.map(|sync| ((&sync.location, &sync.kind, &sync.name), sync)));
        self.add_syncs(related.into_values(), selected);
    }

    fn add_workloads<'v>(&mut self, workloads: impl Iterator<Item = (&'v WorkloadKey, &'v Arc<ByLocation>)>) {
        let visible = workloads.filter(|(key, _)| self.selection.access().sees_somewhere(&key.namespace));
        self.workloads.extend(visible.map(|(key, entries)| (key.clone(), entries.clone())));
    }

    fn add_selected_workloads(&mut self, SelectedView { view, selection, .. }: SelectedView<'_>) {
        let names = match (&self.named, selection.release()) {
            (Some(named), _) => named.iter().map(|(_, key)| name_of(key)).collect(),
            (None, Some(release)) => release.candidates(view),
            (None, None) => return self.add_workloads(selection.workloads(view, None)),
        };
        self.add_workloads(names.iter().flat_map(|name| view.kinds_of(name)));
    }

    /// Whether the question is about some workloads of a release, and not about releases as a whole.
    pub(super) fn is_narrowed(&self) -> bool {
        self.named.is_some() || self.selection.system().is_some() || self.selection.workload().is_some()
    }

    /// A workload's list has its entries in all locations, also those that are not selected or may not be seen.
    pub(super) fn is_visible(&self, location: &LocationName, entry: &RecordEntry) -> bool {
        self.locations.contains_key(location) && self.selection.access().sees(location, &entry.key.namespace)
    }

    /// The names of the releases that the question may touch; nothing if that is all of them.
    fn release_names(&self) -> Option<BTreeSet<Lookup>> {
        if let Some(release) = self.selection.release() {
            return Some(release.bare_names().map(Lookup::bare).collect());
        }
        let entries = self.workloads.values().flat_map(|entries| entries.iter());
        let releases = entries.filter(|(name, it)| self.is_visible(name, it)).filter_map(|(_, it)| it.release());
        self.is_narrowed().then(|| releases.flat_map(Lookup::of_member).collect())
    }

    fn add_syncs<'v>(&mut self, syncs: impl Iterator<Item = &'v Arc<SyncEntry>>, selected: SelectedView<'v>) {
        let view = selected.view;
        let access = self.selection.access();
        let mut destinations = BTreeMap::new();
        for entry in syncs {
            let Some(sync) = LocatedSync::of(entry, access, view) else { continue };
            let alike = (&entry.location, &entry.status.destination);
            match *destinations.entry(alike).or_insert_with(|| view.destination_of(entry)) {
                Some(name) if self.locations.contains_key(name) => {
                    self.syncs.entry(name.clone()).or_default().push(sync.with_ancestors(access, view));
                }
                None if self.selection.release().is_none_or(|it| it.has_sync(entry.tool(), &entry.name)) => {
                    self.unmapped.push(sync);
                }
                _ => {}
            }
        }
    }

    /// The selected objects that deliver to no known location.
    pub(super) fn unmapped_syncs(&self) -> impl Iterator<Item = SyncEvidence<'_>> {
        let selected = self.unmapped.iter().filter(|it| self.is_selected_by_itself(&it.entry));
        selected.map(|it| it.evidence(self.selection.access(), None, self.policy.at(self.now)))
    }

    /// The first few of those that `fit`.
    pub(crate) fn unmapped(&self, fits: impl Fn(&SyncEvidence<'_>) -> bool) -> Vec<Unmapped> {
        let shown = |sync: SyncEvidence<'_>| Unmapped {
            release: sync.name.to_string(),
            location: sync.location.clone(),
            destination: sync.status.destination.as_deref().unwrap_or_default().to_owned(),
        };
        self.unmapped_syncs().filter(fits).take(MAX_UNMAPPED).map(shown).collect()
    }

    /// The objects that answers rest on, with the location that each is in.
    pub(crate) fn sync_entries(&self) -> impl Iterator<Item = (&SyncEntry, &Location)> {
        self.syncs.values().flatten().flatten().map(|sync| (&*sync.entry, &*sync.location))
    }
}
