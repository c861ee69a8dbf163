//! A GitOps tool's object as one caller may see it, with the freshness of the location that it is in.

use std::borrow::Cow;
use std::sync::Arc;

use adsum_model::delivery::{SyncEvidence, add_sync_steps};
use adsum_model::{Access, LocationName, Record, Tool, WorkloadKey};

use crate::selection::sees_sync;
use crate::state::{FreshnessBasis, LocatedEntry, Location, SyncEntry, View, why_not_current};

/// An app of apps is seldom deeper. The limit also ends a circle.
const MAX_DEPTH: usize = 4;

/// An object with its own location as it was at the same moment.
#[derive(Clone)]
pub(super) struct LocatedSync {
    pub(super) entry: Arc<SyncEntry>,
    pub(super) location: Arc<Location>,
}

impl LocatedSync {
    /// Nothing if the token may not see it, or a cluster that has been replaced left it behind.
    pub(super) fn of(entry: &Arc<SyncEntry>, access: &Access, view: &View) -> Option<Self> {
        let location = view.location(&entry.location).filter(|it| it.incarnation == entry.incarnation)?;
        sees_sync(access, entry).then(|| Self { entry: entry.clone(), location: location.clone() })
    }

    /// Itself, then the object that delivers it, and so on.
    pub(super) fn with_ancestors(self, access: &Access, view: &View) -> Vec<Self> {
        let mut chain = vec![self];
        while chain.len() < MAX_DEPTH {
            let SyncEntry { status, location, .. } = &*chain[chain.len() - 1].entry;
            let parents = status.parent.iter().flat_map(|parent| view.syncs_of(parent, location));
            let mut others = parents.filter(|it| !chain.iter().any(|known| Arc::ptr_eq(&known.entry, it)));
            let parent = others.find_map(|it| Self::of(it, access, view));
            drop(others);
            let Some(parent) = parent else { break };
            chain.push(parent);
        }
        chain
    }

    /// `destination` is the location that it delivers to, if that is known.
    pub(super) fn evidence(
        &self,
        access: &Access,
        destination: Option<&LocationName>,
        basis: FreshnessBasis<'_>,
    ) -> SyncEvidence<'_> {
        let SyncEntry { location, kind, name, incarnation, status, unreadable, memo, .. } = &*self.entry;
        let mut status = Cow::Borrowed(status);
        if status.source.as_ref().is_some_and(|it| !it.namespaces.iter().all(|it| access.sees(location, it))) {
            status.to_mut().source = None;
        }
        let is_visible = |key: &WorkloadKey| access.sees(destination.unwrap_or(location), &key.namespace);
        if !status.inventory.iter().flatten().all(is_visible) {
            status.to_mut().inventory.iter_mut().for_each(|it| it.retain(is_visible));
        }
        let proof = self.location.freshness_proof(*incarnation, kind, &name.namespace, basis);
        let unseen = why_not_current(proof, true, unreadable.as_deref());
        let confirmed_at = proof.and_then(|it| it.confirmed_at);
        SyncEvidence { tool: self.entry.tool(), name, location, status, memo, unseen, confirmed_at }
    }
}

/// A record, with what its GitOps tool says ahead of its conditions.
pub(crate) fn with_sync_steps(
    mut record: Record,
    LocatedEntry { location, entry }: &LocatedEntry,
    access: &Access,
    view: &View,
    basis: FreshnessBasis<'_>,
) -> Record {
    let Some(release) = entry.release() else { return record };
    let mut syncs =
        view.syncs_of(release, &location.name).filter(|it| it.status.may_deliver(release, &entry.key.namespace));
    match syncs.find_map(|it| LocatedSync::of(it, access, view)) {
        Some(sync) => {
            add_sync_steps(&mut record, sync.entry.tool(), Some(&sync.evidence(access, Some(&location.name), basis)))
        }
        None if release.tool != Tool::Helm && !release.by_label => add_sync_steps(&mut record, release.tool, None),
        None => {}
    }
    record
}
