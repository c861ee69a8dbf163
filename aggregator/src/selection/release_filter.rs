//! What `--release` selects. A release may be made of others, and its members may know it by another name.

use std::collections::{BTreeMap, BTreeSet};

use adsum_model::{Access, ReleaseName, ReleaseRef, Text, Tool, WorkloadKey};

use crate::state::{Facet, NamespacedName, SyncEntry, View, name_of};

#[derive(Clone, PartialEq)]
pub(crate) struct ReleaseFilter {
    pub(crate) name: ReleaseName,
    /// The GitOps tools' objects that it stands for, and those that they deliver, by their bare names.
    syncs: BTreeMap<Text, BTreeSet<(Tool, ReleaseName)>>,
    helm_releases: BTreeSet<ReleaseName>,
    /// What those objects list. It counts for a workload that names no tool itself.
    inventory: BTreeSet<WorkloadKey>,
    /// Where those objects deliver to. Only there does a label alone make a member.
    namespaces: BTreeSet<Text>,
}

/// Whether a token may see a GitOps tool's object.
pub(crate) fn sees_sync(access: &Access, sync: &SyncEntry) -> bool {
    access.sees(&sync.location, &sync.name.namespace)
}

impl ReleaseFilter {
    /// It rests only on what the token may see.
    pub(crate) fn new(name: ReleaseName, access: &Access, view: &View) -> Self {
        let mut names = vec![name.name.clone()];
        let helm_releases = BTreeSet::from([name.clone()]);
        let mut filter = Self {
            name,
            syncs: BTreeMap::new(),
            helm_releases,
            inventory: BTreeSet::new(),
            namespaces: BTreeSet::new(),
        };
        while let Some(name) = names.pop() {
            for sync in view.syncs_related_to(&name).filter(|sync| sees_sync(access, sync)) {
                let is_child = sync.status.parent.as_ref().is_some_and(|parent| filter.has_sync_meant_by(parent));
                if !is_child && !filter.is_named(sync) && sync.set().as_ref() != Some(&filter.name) {
                    continue;
                }
                filter.helm_releases.extend(sync.status.helm.clone());
                filter.inventory.extend(sync.status.inventory.iter().flatten().cloned());
                filter.namespaces.extend(sync.status.namespaces().cloned());
                let known = filter.syncs.entry(sync.name.name.clone()).or_default();
                names.extend(known.insert((sync.tool(), sync.name.clone())).then(|| sync.name.name.clone()));
            }
        }
        filter
    }

    fn is_named(&self, sync: &SyncEntry) -> bool {
        sync.name == self.name || sync.status.helm.as_ref() == Some(&self.name)
    }

    fn has_sync_meant_by(&self, release: &ReleaseRef) -> bool {
        self.syncs.get(&release.name).into_iter().flatten().any(|(tool, name)| release.may_mean(*tool, name))
    }

    pub(super) fn has_any_sync(&self) -> bool {
        !self.syncs.is_empty()
    }

    pub(crate) fn has_sync(&self, tool: Tool, name: &ReleaseName) -> bool {
        self.syncs.get(&name.name).is_some_and(|known| known.contains(&(tool, name.clone())))
    }

    /// Whether what a workload says of its release puts it in this one, wherever it is.
    pub(crate) fn has_members_of(&self, release: &ReleaseRef) -> bool {
        release.presumed_name().as_ref() == Some(&self.name)
            || release.helm_name().is_some_and(|name| self.helm_releases.contains(&name))
            || (!release.by_label && self.has_sync_meant_by(release))
    }

    pub(crate) fn has(&self, key: &WorkloadKey, release: Option<&ReleaseRef>) -> bool {
        let is_labelled = |it: &ReleaseRef| self.namespaces.contains(&key.namespace) && self.has_sync_meant_by(it);
        release.is_some_and(|it| self.has_members_of(it) || is_labelled(it))
            || (release.is_none_or(|it| it.by_label) && self.inventory.contains(key))
    }

    /// The bare names that its members may have for it.
    pub(crate) fn bare_names(&self) -> impl Iterator<Item = &Text> {
        self.syncs.keys().chain(self.helm_releases.iter().map(|it| &it.name))
    }

    /// The names of all workloads that may be among its members, in any namespace.
    pub(crate) fn candidates(&self, view: &View) -> BTreeSet<NamespacedName> {
        let marked = self.bare_names().flat_map(|name| view.workloads_with(Facet::release(name))).map(|(key, _)| key);
        marked.chain(&self.inventory).map(name_of).collect()
    }

    /// Whether any record of a workload may be among its members.
    pub(super) fn may_have(&self, view: &View, key: &WorkloadKey) -> bool {
        let name = name_of(key);
        self.inventory.contains(key) || self.bare_names().any(|it| view.has_facet(Facet::release(it), &name))
    }
}
