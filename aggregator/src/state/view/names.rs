//! Walks the view by workload name. Each step is a seek, so a question visits only the names that it needs.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::sync::Arc;

use adsum_model::{LocationName, Text, WorkloadKey, WorkloadRef};

use super::location_index::order;
use super::{AtLocation, ByLocation, Facet, View};
use crate::state::{Location, RecordEntry};

/// A namespace and a name.
pub(crate) type NamespacedName = (Text, Text);

pub(crate) fn name_of(key: &WorkloadKey) -> NamespacedName {
    (key.namespace.clone(), key.name.clone())
}

/// A reference without a namespace gives a name that no workload has.
pub(crate) fn namespaced_name(workload: &WorkloadRef) -> NamespacedName {
    (workload.namespace.clone().unwrap_or_default(), workload.name.clone())
}

/// The name that sorts right after this one.
pub(crate) fn next_name((namespace, name): &NamespacedName) -> NamespacedName {
    (namespace.clone(), format!("{name}\0").into())
}

/// The name that sorts right after all of this one's namespace.
pub(crate) fn next_namespace((namespace, _): &NamespacedName) -> NamespacedName {
    (format!("{namespace}\0").into(), "".into())
}

impl View {
    /// The first name from this one on that has an entry.
    pub(crate) fn first_reported(&self, (namespace, name): &NamespacedName) -> Option<NamespacedName> {
        let (key, _) = self.by_workload.range::<WorkloadKey, _>(WorkloadKey::without_kind(namespace, name)..).next()?;
        Some(name_of(key))
    }

    /// The first name from this one on that is expected somewhere.
    pub(crate) fn first_expected(&self, from: &NamespacedName) -> Option<NamespacedName> {
        self.indexed_config.by_name.range(from..).next().map(|(name, _)| name.clone())
    }

    /// The first name from this one on that has an entry or is expected.
    pub(crate) fn first_known(&self, from: &NamespacedName) -> Option<NamespacedName> {
        self.first_reported(from).into_iter().chain(self.first_expected(from)).min()
    }

    /// The first name from this one on with a record that has the facet.
    pub(crate) fn first_with(&self, facet: Facet, from: &NamespacedName) -> Option<NamespacedName> {
        self.facets.first_from(facet, from).cloned()
    }

    /// The workloads whose name has some record with the facet, with their entries.
    pub(crate) fn workloads_with(&self, facet: Facet) -> impl Iterator<Item = (&WorkloadKey, &Arc<ByLocation>)> {
        let next = move |name: &NamespacedName| self.first_with(facet, &next_name(name));
        std::iter::successors(self.first_with(facet, &NamespacedName::default()), next)
            .flat_map(|name| self.kinds_of(&name))
    }

    pub(crate) fn has_facet(&self, facet: Facet, name: &NamespacedName) -> bool {
        self.facets.first_from(facet, name) == Some(name)
    }

    /// Each kind of workload that has a name, with its entries.
    pub(crate) fn kinds_of<'a>(
        &'a self,
        name: &NamespacedName,
    ) -> impl Iterator<Item = (&'a WorkloadKey, &'a Arc<ByLocation>)> + use<'a> {
        kinds_in(&self.by_workload, name)
    }

    /// The same, with only the entries that are in trouble, unknown or rolling out.
    pub(crate) fn unsettled_kinds_of<'a>(
        &'a self,
        name: &NamespacedName,
    ) -> impl Iterator<Item = (&'a WorkloadKey, &'a Arc<ByLocation>)> + use<'a> {
        kinds_in(&self.unsettled, name)
    }

    /// Each wanted location, with the workload's entry there. Of several kinds with its name, the first is taken.
    pub(crate) fn in_each_location<'a>(
        &'a self,
        workload: &'a WorkloadRef,
        wanted: impl Fn(&LocationName) -> bool + 'a,
    ) -> impl Iterator<Item = (&'a Arc<Location>, Option<&'a Arc<RecordEntry>>)> {
        let name = namespaced_name(workload);
        let mut kinds: Vec<_> = self
            .kinds_of(&name)
            .filter(|(key, _)| workload.fits(key))
            .map(|(_, it)| LocationCursor::with(it.iter()))
            .collect();
        self.by_location.iter().filter(move |(name, _)| wanted(name)).map(move |(name, index)| {
            let here = kinds.iter_mut().filter_map(|kind| kind.seek(name));
            (&index.location, here.min_by(|a, b| order(a).cmp(&order(b))))
        })
    }
}

fn kinds_in<'a>(
    index: &'a BTreeMap<Arc<WorkloadKey>, Arc<ByLocation>>,
    name: &NamespacedName,
) -> impl Iterator<Item = (&'a WorkloadKey, &'a Arc<ByLocation>)> + use<'a> {
    let first = WorkloadKey::without_kind(&name.0, &name.1);
    let from = index.range::<WorkloadKey, _>(&first..).map(|(key, entries)| (&**key, entries));
    from.take_while(move |(key, _)| (&key.namespace, &key.name) == (&first.namespace, &first.name))
}

/// Walks a list that is sorted by location, in step with another.
pub(crate) struct LocationCursor<I: Iterator>(Peekable<I>);

impl<'a, T: 'a, I: Iterator<Item = &'a AtLocation<T>>> LocationCursor<I> {
    pub(crate) fn with(list: I) -> Self {
        Self(list.peekable())
    }

    /// Each name must sort after the one before.
    pub(crate) fn seek(&mut self, name: &LocationName) -> Option<&'a T> {
        while self.0.next_if(|(other, _)| other < name).is_some() {}
        self.0.next_if(|(other, _)| other == name).map(|(_, found)| found)
    }
}
