//! Which workload names have some record with a given image, system, release or state, so that a filter need not visit the rest.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;
use std::hash::{DefaultHasher, Hash, Hasher};

use adsum_model::{ImageReference, ReleaseRef, State, WorkloadKey};

use super::names::{NamespacedName, name_of};
use crate::state::RecordEntry;

/// A hash of what records are looked up by. A collision costs only a look at a name that then does not fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Facet(u64);

impl Facet {
    fn of(value: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        Self(hasher.finish())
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
    let mut facets = Vec::with_capacity(8);
    facets.push(Facet::state(entry.state()));
    facets.extend(entry.has_checks().then(Facet::checked));
    facets.extend(entry.system().map(|system| Facet::system(system)));
    facets.extend(entry.release().into_iter().flat_map(ReleaseRef::bare_names).map(|name| Facet::release(name)));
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

/// How many records of each name have each facet.
#[derive(Clone, Default)]
pub(super) struct Facets(BTreeMap<(Facet, NamespacedName), u32>);

impl Facets {
    pub(super) fn replace(&mut self, key: &WorkloadKey, before: Option<&RecordEntry>, after: Option<&RecordEntry>) {
        if before.zip(after).is_some_and(have_same_facets) {
            return;
        }
        let name = name_of(key);
        let before = facets_of(before);
        let after = facets_of(after);
        for gained in after.iter().filter(|facet| before.binary_search(facet).is_err()) {
            *self.0.entry((*gained, name.clone())).or_default() += 1;
        }
        for lost in before.iter().filter(|facet| after.binary_search(facet).is_err()) {
            match self.0.entry((*lost, name.clone())) {
                Slot::Occupied(mut slot) if *slot.get() > 1 => *slot.get_mut() -= 1,
                Slot::Occupied(slot) => drop(slot.remove()),
                Slot::Vacant(_) => {}
            }
        }
    }

    /// The first name that has the facet, of this one and those after it.
    pub(super) fn first_from(&self, facet: Facet, name: &NamespacedName) -> Option<&NamespacedName> {
        let ((found, name), _) = self.0.range((facet, name.clone())..).next()?;
        (*found == facet).then_some(name)
    }
}
