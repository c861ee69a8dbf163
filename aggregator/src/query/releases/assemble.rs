//! Sorts the workloads of each location into releases.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use adsum_model::delivery::{MemberEvidence, ReleaseEvidence};
use adsum_model::{LocationName, ReleaseName, ReleaseRef, Text, Tool, WorkloadKey};

use super::gather::Gathered;
use super::sync::LocatedSync;
use crate::grouping::by_key;
use crate::state::{CONTESTED, Location, RecordEntry, SyncEntry, freshness_proof, why_not_current};

/// Which release of one location a workload is in.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Slot {
    /// The position of its GitOps tool's object.
    Sync(usize),
    /// One that only its members tell of.
    Marked(ReleaseName, Tool),
    None,
}

/// The indexes that find a workload's release in one location.
struct Joins<'g> {
    syncs: Vec<&'g SyncEntry>,
    by_name: BTreeMap<&'g Text, Vec<usize>>,
    by_workload: HashMap<&'g WorkloadKey, usize>,
    /// A hook knows only the Helm release that a HelmRelease has made.
    by_helm_name: HashMap<&'g ReleaseName, Slot>,
    /// What Helm has installed by itself. Its hooks are its own, even beside an Application of the same name.
    installed: BTreeSet<ReleaseName>,
}

impl<'g> Joins<'g> {
    fn new(chains: &'g [Vec<LocatedSync>], entries: &[&'g RecordEntry]) -> Self {
        let syncs = Vec::from_iter(chains.iter().map(|chain| &*chain[0].entry));
        let each = || syncs.iter().copied().enumerate();
        let marked = entries.iter().filter_map(|entry| entry.release());
        let marked = marked.filter_map(|it| Some((it.helm.as_ref()?, Slot::Marked(it.presumed_name()?, it.tool))));
        let by_workload: HashMap<_, _> = each()
            .flat_map(|(position, it)| it.status.inventory.iter().flatten().map(move |key| (key, position)))
            .collect();
        let unlisted = entries.iter().filter(|it| !by_workload.contains_key(&it.key)).filter_map(|it| it.release());
        let installed = unlisted.filter(|it| it.tool == Tool::Helm && !it.by_label).filter_map(ReleaseRef::helm_name);
        Self {
            installed: installed.collect(),
            by_name: by_key(each().map(|(position, sync)| (&sync.name.name, position))),
            by_workload,
            by_helm_name: marked
                .chain(each().filter_map(|(position, it)| Some((it.status.helm.as_ref()?, Slot::Sync(position)))))
                .collect(),
            syncs,
        }
    }

    /// Two objects may both claim a workload, and then both must agree that it is done.
    fn slots(&self, key: &WorkloadKey, release: Option<&ReleaseRef>) -> Vec<Slot> {
        let namesakes = release.and_then(|it| self.by_name.get(&it.name)).into_iter().flatten().copied();
        let is_meant = |at: &usize| {
            let sync = self.syncs[*at];
            release
                .is_some_and(|it| it.may_mean(sync.tool(), &sync.name) && sync.status.may_deliver(it, &key.namespace))
        };
        let mut meant = Vec::from_iter(namesakes.filter(is_meant).map(Slot::Sync));
        if !meant.is_empty() {
            let labelled = release.filter(|it| it.by_label && !self.by_workload.contains_key(key));
            let installed = labelled.and_then(ReleaseRef::helm_name).filter(|it| self.installed.contains(it));
            meant.extend(installed.map(|name| Slot::Marked(name, Tool::Helm)));
            return meant;
        }
        let listed =
            self.by_workload.get(key).filter(|_| release.is_none_or(|it| it.by_label || it.tool == Tool::Helm));
        let of_helm = || self.by_helm_name.get(&release.filter(|it| it.tool == Tool::Helm)?.helm_name()?).cloned();
        let marked = || release.and_then(|it| Some(Slot::Marked(it.presumed_name()?, it.tool)));
        vec![listed.copied().map(Slot::Sync).or_else(of_helm).or_else(marked).unwrap_or(Slot::None)]
    }

    /// An ApplicationSet often makes one Application for each cluster, each with a name of its own.
    fn name_of(&self, position: usize, in_sets: &BTreeMap<ReleaseName, Vec<usize>>) -> ReleaseName {
        let sync = self.syncs[position];
        sync.set().filter(|set| in_sets[set].len() == 1).unwrap_or_else(|| sync.name.clone())
    }
}

impl Gathered<'_> {
    /// The selected releases in each selected location, and the selected workloads that are in none.
    pub(crate) fn releases(&self) -> Vec<ReleaseEvidence<'_>> {
        let all =
            self.workloads.values().flat_map(|entries| entries.iter()).filter(|(name, it)| self.is_visible(name, it));
        let mut by_location = by_key(all.map(|(name, entry)| (name, &**entry)));
        let mut releases = Vec::new();
        for (name, (location, _)) in &self.locations {
            let mut entries = by_location.remove(name).unwrap_or_default();
            // What a replaced cluster left behind is in no release that there is now.
            entries.retain(|entry| entry.incarnation == location.incarnation);
            self.add_releases(location, &entries, &mut releases);
        }
        releases
    }

    fn add_releases<'g>(
        &'g self,
        location: &'g Arc<Location>,
        entries: &[&'g RecordEntry],
        releases: &mut Vec<ReleaseEvidence<'g>>,
    ) {
        let chains = self.syncs.get(&location.name).map_or(&[][..], Vec::as_slice);
        let joins = Joins::new(chains, entries);
        let in_sets = by_key(joins.syncs.iter().enumerate().filter_map(|(position, it)| Some((it.set()?, position))));
        let mut slots = BTreeMap::from_iter((0..chains.len()).map(|position| (Slot::Sync(position), Vec::new())));
        for entry in entries {
            joins
                .slots(&entry.key, entry.release())
                .into_iter()
                .for_each(|slot| slots.entry(slot).or_default().push(*entry));
        }
        let access = self.selection.access();
        let basis = self.policy.at(self.now);
        for (slot, members) in slots {
            let (id, chain) = match slot {
                Slot::Sync(at) => (Some((joins.name_of(at, &in_sets), joins.syncs[at].tool())), &chains[at][..]),
                Slot::Marked(name, tool) => (Some((name, tool)), &[][..]),
                Slot::None => (None, &[][..]),
            };
            let own = chain.first().map(|sync| &*sync.entry);
            if !self.has_release(own, &members, id.is_some()) {
                continue;
            }
            let mut members = Vec::from_iter(members.into_iter().map(|entry| self.member(location, entry)));
            members.retain(|member| member.selected || id.is_some());
            if members.iter().any(|member| member.selected) || own.is_some_and(|sync| self.is_selected_by_itself(sync))
            {
                let syncs = Vec::from_iter(chain.iter().map(|sync| sync.evidence(access, Some(&location.name), basis)));
                let listed = syncs.iter().take(1).flat_map(|sync| sync.status.inventory.iter().flatten());
                let namespaces = listed.chain(members.iter().map(|member| member.key)).map(|key| &key.namespace);
                // Workloads in no release are each judged by their own record.
                let unseen = id.as_ref().and_then(|_| self.why_unseen(location, &namespaces.collect()));
                releases.push(ReleaseEvidence { location: &location.name, id, syncs, members, unseen });
            }
        }
    }

    /// Whether the selected release, if there is one, has these members.
    fn has_release(&self, sync: Option<&SyncEntry>, members: &[&RecordEntry], has_name: bool) -> bool {
        self.selection.release().is_none_or(|filter| {
            let is_marked = |entry: &&RecordEntry| entry.release().is_some_and(|it| filter.has_members_of(it));
            sync.is_some_and(|it| filter.has_sync(it.tool(), &it.name)) || (has_name && members.iter().any(is_marked))
        })
    }

    /// Whether a GitOps tool's object is asked about even where it has no member.
    pub(super) fn is_selected_by_itself(&self, sync: &SyncEntry) -> bool {
        let mut namespaces = sync.status.namespaces().chain([&sync.name.namespace]);
        !self.is_narrowed() && namespaces.any(|namespace| self.selection.may_have_namespace(namespace))
    }

    /// Why a location may have workloads in these namespaces that are not known. With none, any namespace counts.
    pub(crate) fn why_unseen(&self, location: &Location, namespaces: &BTreeSet<&Text>) -> Option<String> {
        let within = |sees: &dyn Fn(&str) -> bool| Some(location.unseen(sees, self.policy, self.now)?.message);
        match namespaces.is_empty() {
            _ if location.is_contested() => Some(CONTESTED.to_owned()),
            true => within(&|namespace| self.selection.has_namespace(&location.name, namespace)),
            false => namespaces.iter().find_map(|own| within(&|namespace| namespace == *own)),
        }
    }

    fn is_named(&self, location: &LocationName, key: &WorkloadKey) -> bool {
        self.named.as_ref().is_none_or(|named| named.contains(&(location.clone(), key.clone())))
    }

    fn member<'g>(&self, location: &'g Location, entry: &'g RecordEntry) -> MemberEvidence<'g> {
        let selection = self.selection;
        let basis = self.policy.at(self.now);
        let proof = freshness_proof(location, entry, basis);
        MemberEvidence {
            key: &entry.key,
            judged: entry.judged.as_ref(),
            timeline: &entry.timeline,
            unseen: why_not_current(proof, true, entry.unreadable.as_deref()),
            modified: entry.modified,
            confirmed_at: proof.and_then(|it| it.confirmed_at),
            live_since: proof.map_or(self.now, |it| it.since),
            watched_since: location.watched_since(&entry.key, basis).unwrap_or(self.now),
            selected: selection.has_workload(&location.name, &entry.key)
                && selection.system().is_none_or(|only| entry.system() == Some(only))
                && self.is_named(&location.name, &entry.key),
            named: None,
            named_as_hook: false,
            annotations: &[],
        }
    }
}
