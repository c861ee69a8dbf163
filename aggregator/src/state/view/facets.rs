//! Which workload names have some record with a given image, system, release or state, so that a filter need not visit the rest.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use adsum_model::{ImageReference, ReleaseRef, State, Tool, WorkloadKey};
use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::names::{NamespacedName, name_of};
use crate::state::RecordEntry;

/// A hash of what records are looked up by. A collision costs only a look at a name that then does not fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Facet(u64);

impl Facet {
    fn of(value: impl Hash) -> Self {
        Self(FixedState::default().hash_one(value))
    }

    pub(crate) fn system(name: &str) -> Self {
        Self::of((0_u8, name))
    }

    /// By the last part of its repository, with one tag or with any.
    pub(crate) fn image(name: &str, tag: Option<&str>) -> Self {
        Self::of((1_u8, name, tag))
    }

    /// By a name that a record has for its release, in any namespace.
    pub(crate) fn release(name: &str) -> Self {
        Self::of((3_u8, name))
    }

    /// By the whole name of its Kustomization. Every tenant of a cluster may have one that is called `apps`.
    pub(crate) fn kustomization(namespace: &str, name: &str) -> Self {
        Self::of((5_u8, namespace, name))
    }

    /// Its hosts have checks.
    pub(crate) fn checked() -> Self {
        Self::of(4_u8)
    }

    /// The state that a record has while it is live.
    pub(crate) fn state(state: State) -> Self {
        Self::of((2_u8, state as u8))
    }
}

fn facets_of(entry: Option<&RecordEntry>) -> Vec<Facet> {
    let Some(entry) = entry else { return Vec::new() };
    let mut facets = Vec::with_capacity(16);
    facets.push(Facet::state(entry.state()));
    facets.extend(entry.has_checks().then(Facet::checked));
    facets.extend(entry.system().map(|system| Facet::system(system)));
    facets.extend(entry.release().into_iter().flat_map(ReleaseRef::bare_names).map(|name| Facet::release(name)));
    let of_flux = entry.release().filter(|it| it.tool == Tool::Kustomization);
    facets.extend(of_flux.and_then(|it| Some(Facet::kustomization(it.namespace.as_ref()?, &it.name))));
    for image in entry.images().map(|it| ImageReference::of(it)) {
        let name = image.name();
        facets.extend([Facet::image(name, None), Facet::image(name, image.tag)]);
    }
    facets.sort_unstable();
    facets.dedup();
    facets
}

fn have_same_facets((one, other): (&RecordEntry, &RecordEntry)) -> bool {
    (one.state(), one.system(), one.release()) == (other.state(), other.system(), other.release())
        && one.has_checks() == other.has_checks()
        && one.images().eq(other.images())
}

#[derive(Clone, Default)]
pub(super) struct Facets {
    names: BTreeSet<(Facet, Arc<NamespacedName>)>,
    /// How many records of each name have each facet. Most changes touch only this, which is quicker to search.
    counts: HashMap<Arc<NamespacedName>, Arc<Vec<(Facet, u32)>>>,
}

impl Facets {
    pub(super) fn replace(&mut self, key: &WorkloadKey, before: Option<&RecordEntry>, after: Option<&RecordEntry>) {
        if before.zip(after).is_some_and(have_same_facets) {
            return;
        }
        let slot = self.counts.entry(name_of(key).into());
        let name = slot.key().clone();
        let counts = Arc::make_mut(slot.or_default());
        for gained in facets_of(after) {
            match counts.binary_search_by_key(&gained, |(facet, _)| *facet) {
                Ok(at) => counts[at].1 += 1,
                Err(at) => {
                    counts.insert(at, (gained, 1));
                    self.names.insert((gained, name.clone()));
                }
            }
        }
        for lost in facets_of(before) {
            let Ok(at) = counts.binary_search_by_key(&lost, |(facet, _)| *facet) else { continue };
            counts[at].1 -= 1;
            if counts[at].1 == 0 {
                counts.remove(at);
                self.names.remove(&(lost, name.clone()));
            }
        }
        if counts.is_empty() {
            self.counts.remove(&name);
        }
    }

    /// The first name that has the facet, of this one and those after it.
    pub(super) fn first_from(&self, facet: Facet, name: &NamespacedName) -> Option<&NamespacedName> {
        let (found, name) = self.names.range((facet, Arc::new(name.clone()))..).next()?;
        (*found == facet).then_some(name)
    }
}
