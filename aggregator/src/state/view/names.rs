//! Walks the view by workload name. Each step is a seek, so a question visits only the names that it needs.

use std::cmp::{Ordering, Reverse};
use std::iter::Peekable;
use std::sync::Arc;

use adsum_model::Text;
use adsum_model::api::StateOrMissing;
use adsum_model::names::{LocationName, WorkloadKey, WorkloadRef};

use super::site::order;
use super::{Facet, Placed, Places, View};
use crate::state::{Entry, Location};

/// A namespace and a name.
pub(crate) type Name = (Text, Text);

pub(crate) fn name_of(key: &WorkloadKey) -> Name {
    (key.namespace.clone(), key.name.clone())
}

/// Without a namespace, it is a name that nothing has.
pub(crate) fn name_meant(workload: &WorkloadRef) -> Name {
    (workload.namespace.clone().unwrap_or_default(), workload.name.clone())
}

/// The name that sorts right after this one.
pub(crate) fn after((namespace, name): &Name) -> Name {
    (namespace.clone(), format!("{name}\0").into())
}

/// The name that sorts right after all of this one's namespace.
pub(crate) fn after_namespace((namespace, _): &Name) -> Name {
    (format!("{namespace}\0").into(), "".into())
}

impl View {
    /// The first name from this one on that has an entry.
    pub(crate) fn first_held(&self, (namespace, name): &Name) -> Option<Name> {
        let (key, _) = self.by_workload.range::<WorkloadKey, _>(WorkloadKey::without_kind(namespace, name)..).next()?;
        Some(name_of(key))
    }

    /// The same, of those that are expected somewhere.
    pub(crate) fn first_expected(&self, from: &Name) -> Option<Name> {
        self.planned.by_name.range(from..).next().map(|(name, _)| name.clone())
    }

    /// The same, of those that have an entry or are expected.
    pub(crate) fn first_known(&self, from: &Name) -> Option<Name> {
        self.first_held(from).into_iter().chain(self.first_expected(from)).min()
    }

    /// The same, of those with a record that has the facet.
    pub(crate) fn first_with(&self, facet: Facet, from: &Name) -> Option<Name> {
        self.facets.first_from(facet, from).cloned()
    }

    pub(crate) fn has_facet(&self, facet: Facet, name: &Name) -> bool {
        self.facets.first_from(facet, name) == Some(name)
    }

    /// Each kind of workload that has a name, with its entries.
    pub(crate) fn kinds_of<'a>(&'a self, name: &Name) -> impl Iterator<Item = (&'a WorkloadKey, &'a Places)> + use<'a> {
        let first = WorkloadKey::without_kind(&name.0, &name.1);
        let from = self.by_workload.range::<WorkloadKey, _>(&first..).map(|(key, places)| (&**key, &**places));
        from.take_while(move |(key, _)| (&key.namespace, &key.name) == (&first.namespace, &first.name))
    }

    /// Every location that is wanted, with the entry that is taken there of those that a workload's name fits.
    pub(crate) fn everywhere<'a>(
        &'a self,
        workload: &'a WorkloadRef,
        wanted: impl Fn(&LocationName) -> bool + 'a,
    ) -> impl Iterator<Item = (&'a Arc<Location>, Option<&'a Arc<Entry>>)> {
        self.everywhere_by(workload, wanted, |a, b| order(a).cmp(&order(b)))
    }

    /// The same, with the entry that is worst off, so that a healthy kind hides no other.
    pub(crate) fn worst_everywhere<'a>(
        &'a self,
        workload: &'a WorkloadRef,
        wanted: impl Fn(&LocationName) -> bool + 'a,
    ) -> impl Iterator<Item = (&'a Arc<Location>, Option<&'a Arc<Entry>>)> {
        let urgency = |it: &Entry| (Reverse(it.incarnation), StateOrMissing::Of(it.state()).urgency());
        self.everywhere_by(workload, wanted, move |a, b| (urgency(a), order(a)).cmp(&(urgency(b), order(b))))
    }

    fn everywhere_by<'a>(
        &'a self,
        workload: &'a WorkloadRef,
        wanted: impl Fn(&LocationName) -> bool + 'a,
        compare: impl Fn(&Entry, &Entry) -> Ordering + 'a,
    ) -> impl Iterator<Item = (&'a Arc<Location>, Option<&'a Arc<Entry>>)> {
        let name = name_meant(workload);
        let mut kinds: Vec<_> =
            self.kinds_of(&name).filter(|(key, _)| workload.fits(key)).map(|(_, it)| InStep::with(it.iter())).collect();
        self.sites.iter().filter(move |(name, _)| wanted(name)).map(move |(name, site)| {
            let here = kinds.iter_mut().filter_map(|kind| kind.seek(name));
            (&site.location, here.min_by(|a, b| compare(a, b)))
        })
    }
}

/// Walks a list that is sorted by location, in step with another.
pub(crate) struct InStep<I: Iterator>(Peekable<I>);

impl<'a, T: 'a, I: Iterator<Item = &'a Placed<T>>> InStep<I> {
    pub(crate) fn with(list: I) -> Self {
        Self(list.peekable())
    }

    /// Each name must sort after the last.
    pub(crate) fn seek(&mut self, name: &LocationName) -> Option<&'a T> {
        while self.0.next_if(|(other, _)| other < name).is_some() {}
        self.0.next_if(|(other, _)| other == name).map(|(_, found)| found)
    }
}
