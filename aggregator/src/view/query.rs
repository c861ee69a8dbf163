//! Which records a caller is asking for, and may see. Lists and streams both go through here.

use std::collections::BTreeSet;

use adsum_model::Text;
use adsum_model::access::Grant;
use adsum_model::api::{Filter, Unseen};
use adsum_model::names::{self, InvalidName, LocationName, WorkloadKey, WorkloadRef};
use adsum_model::time::Timestamp;

use super::{Located, Precedence, View, listed};
use crate::change::Entry;
use crate::roster::{Policy, Reading};

const MAX_SUGGESTIONS: usize = 3;

pub(crate) struct Selection {
    grant: Grant,
    namespace: Option<Text>,
    workload: Option<WorkloadRef>,
    /// All if empty.
    locations: Vec<LocationName>,
}

/// Why a filter cannot be answered.
#[derive(Debug, thiserror::Error)]
pub(crate) enum BadFilter {
    #[error(transparent)]
    Name(#[from] InvalidName),
    /// An empty list would say that nothing runs there.
    #[error("this token does not cover the namespace {0}; ask an admin for one that does")]
    Namespace(Text),
}

impl Selection {
    pub(crate) fn new(filter: &Filter, grant: Grant) -> Result<Self, BadFilter> {
        let workload: Option<WorkloadRef> = filter.workload.as_deref().map(str::parse).transpose()?;
        let namespace = filter.namespace.as_deref().map(names::namespace).transpose()?;
        let namespace = namespace.or_else(|| workload.as_ref()?.namespace.clone());
        if let Some(namespace) = namespace.as_ref().filter(|namespace| !grant.sees_namespace(namespace)) {
            return Err(BadFilter::Namespace(namespace.clone()));
        }
        let locations = filter.location.iter().flat_map(|list| list.split(',')).map(str::parse);
        Ok(Self { grant, namespace, workload, locations: locations.collect::<Result<_, _>>()? })
    }

    /// Whether it names a workload without its kind, and so means one kind in each location.
    pub(crate) fn has_bare_name(&self) -> bool {
        self.workload.as_ref().is_some_and(|workload| workload.kind.is_none())
    }

    /// Whether this entry of a workload that fits is passed over for one of another kind.
    pub(crate) fn passes_over(&self, view: &View, name: &LocationName, entry: &Entry) -> bool {
        self.has_bare_name()
            && view.sites.get(name).is_some_and(|site| site.precedence(entry, false) == Precedence::Outranked)
    }

    pub(crate) fn has_location(&self, name: &LocationName) -> bool {
        self.grant.sees_location(name) && (self.locations.is_empty() || self.locations.contains(name))
    }

    fn has_namespace(&self, namespace: &str) -> bool {
        self.grant.sees_namespace(namespace) && self.namespace.as_ref().is_none_or(|only| only == namespace)
    }

    pub(crate) fn has_workload(&self, key: &WorkloadKey) -> bool {
        self.has_namespace(&key.namespace) && self.workload.as_ref().is_none_or(|workload| workload.fits(key))
    }

    /// Visits no more of the index than the namespace and name call for.
    fn workloads<'a>(
        &'a self,
        view: &'a View,
        from: Option<&WorkloadKey>,
    ) -> impl Iterator<Item = (&'a WorkloadKey, &'a Vec<LocationName>)> + use<'a> {
        let name = self.namespace.as_ref().and(self.workload.as_ref()).map(|workload| workload.name.as_str());
        let first = WorkloadKey::first(self.namespace.as_deref().unwrap_or_default(), name.unwrap_or_default());
        let within = move |key: &WorkloadKey| {
            self.namespace.as_ref().is_none_or(|only| key.namespace == *only)
                && name.is_none_or(|only| key.name == only)
        };
        let range = view.by_workload.range(from.filter(|from| **from > first).unwrap_or(&first)..);
        range.take_while(move |(key, _)| within(key)).filter(|(key, _)| self.has_workload(key))
    }

    /// The entries after a place in the order of lists. Some may not be listed.
    pub(crate) fn entries<'a>(
        &'a self,
        view: &'a View,
        after: Option<&'a (WorkloadKey, LocationName)>,
    ) -> impl Iterator<Item = Located> + 'a {
        self.workloads(view, after.map(|(key, _)| key)).flat_map(move |(key, places)| {
            let is_past = move |name: &LocationName| after.is_none_or(|(last, place)| (key, name) > (last, place));
            places.iter().filter(move |name| self.has_location(name) && is_past(name)).filter_map(move |name| {
                let site = view.sites.get(name)?;
                let entry = site.entries.get(key).filter(|entry| !self.passes_over(view, name, entry))?;
                Some(Located { location: site.location.clone(), entry: entry.clone() })
            })
        })
    }

    fn is_listed_somewhere(&self, view: &View, key: &WorkloadKey, reading: Reading<'_>) -> bool {
        let places = view.by_workload.get(key).into_iter().flatten().filter(|name| self.grant.sees_location(name));
        let mut sites = places.filter_map(|name| view.sites.get(name));
        sites.any(|site| site.entries.get(key).is_some_and(|entry| listed(&site.location, entry, reading).is_some()))
    }

    /// The locations of which this selection may not be telling the truth.
    pub(crate) fn unseen(&self, view: &View, policy: &Policy, now: Timestamp) -> Vec<Unseen> {
        let known = view.locations().filter(|location| self.has_location(&location.name));
        let unseen =
            known.filter_map(|location| location.unseen(|namespace| self.has_namespace(namespace), policy, now));
        let strangers =
            self.locations.iter().filter(|name| !self.grant.sees_location(name) || view.location(name).is_none());
        let stranger = |name: &LocationName| Unseen { location: name.clone(), message: "no such location".into() };
        unseen.chain(strangers.map(stranger)).collect()
    }

    /// Names near the workload asked for, nearest first.
    pub(crate) fn suggestions(&self, view: &View, reading: Reading<'_>) -> Vec<String> {
        let Some(asked) = &self.workload else { return Vec::new() };
        let (name, namespace) =
            (asked.name.to_ascii_lowercase(), self.namespace.as_ref().map(|it| it.to_ascii_lowercase()));
        let distance = |key: &WorkloadKey| {
            let typos = strsim::osa_distance(&name, &key.name);
            let part = name.len() > 2 && key.name.contains(&name);
            let elsewhere =
                namespace.as_ref().map_or(0, |namespace| strsim::osa_distance(namespace, &key.namespace).min(3));
            (part || typos <= (name.len() / 3).clamp(1, 3)).then_some(typos.min(4) + elsewhere)
        };
        let candidates =
            view.by_workload.keys().filter(|key| self.grant.sees_namespace(&key.namespace) && !asked.fits(key));
        let near: BTreeSet<(usize, &WorkloadKey)> = candidates.filter_map(|key| Some((distance(key)?, key))).collect();
        let visible = near.into_iter().filter(|(_, key)| self.is_listed_somewhere(view, key, reading));
        let mut names: Vec<String> =
            visible.take(MAX_SUGGESTIONS).map(|(_, key)| format!("{}/{}", key.namespace, key.name)).collect();
        names.dedup();
        names
    }
}
