//! What a selection holds: its records, what it cannot see, what is missing from it, and what was perhaps meant.

use std::collections::BTreeMap;
use std::sync::Arc;

use adsum_model::Text;
use adsum_model::api::{MissingWorkload, Unseen};
use adsum_model::names::{LocationName, WorkloadKey, WorkloadRef};
use adsum_model::text::first_few;
use adsum_model::time::Timestamp;
use adsum_model::verdict::State;

use super::Selection;
use crate::state::{
    AtLocation, ByLocation, Facet, FreshnessBasis, FreshnessPolicy, LocatedEntry, NamespacedName, View, listed,
};

const MAX_SUGGESTIONS: usize = 3;
/// How many records are looked at for unreadable ones. A location with very many is blind, and says so itself.
const MAX_UNREADABLE: usize = 10_000;
const MAX_MISSING: usize = 1_000;

/// Adds a location to a sorted list, unless it is there.
pub(crate) fn note_unseen(unseen: &mut Vec<Unseen>, location: &LocationName, message: &str) {
    if let Err(position) = unseen.binary_search_by(|it| it.location.cmp(location)) {
        unseen.insert(position, Unseen { location: location.clone(), message: message.to_owned() });
    }
}

impl Selection {
    /// Whether it is the one that is taken where only one can be, of the kinds that the workload's name fits.
    pub(crate) fn is_first_of_its_name(&self, view: &View, LocatedEntry { location, entry }: &LocatedEntry) -> bool {
        let named = self.workload.clone().map(|it| WorkloadRef { namespace: Some(entry.key.namespace.clone()), ..it });
        let first = named.and_then(|it| view.resolve(&location.name, &it));
        first.is_none_or(|first| first.key == entry.key)
    }

    /// Visits no more of the index than the namespace and name call for.
    pub(super) fn workloads<'a>(
        &'a self,
        view: &'a View,
        from: Option<&WorkloadKey>,
    ) -> impl Iterator<Item = (&'a WorkloadKey, &'a Arc<ByLocation>)> + use<'a> {
        let name = self.namespace.as_ref().and(self.workload.as_ref()).map(|workload| workload.name.as_str());
        let first = WorkloadKey::without_kind(self.namespace.as_deref().unwrap_or_default(), name.unwrap_or_default());
        let within = move |key: &WorkloadKey| {
            self.namespace.as_ref().is_none_or(|only| key.namespace == *only)
                && name.is_none_or(|only| key.name == only)
        };
        view.workloads_from(from.filter(|from| **from > first).unwrap_or(&first))
            .take_while(move |(key, _)| within(key))
            .filter(|(key, _)| self.has_name(view, key))
    }

    /// The entries after a place in the order of lists. Some may not be listed.
    pub(crate) fn entries<'a>(
        &'a self,
        view: &'a View,
        after: Option<&'a (WorkloadKey, LocationName)>,
    ) -> impl Iterator<Item = LocatedEntry> + 'a {
        self.workloads(view, after.map(|(key, _)| key)).flat_map(move |(key, entries)| {
            let is_past = move |name: &LocationName| {
                after.is_none_or(|(last, location_part)| (key, name) > (last, location_part))
            };
            let within =
                move |(name, entry): &&AtLocation| self.has_location(name) && is_past(name) && self.has_entry(entry);
            let located = |(name, entry): &AtLocation| {
                Some(LocatedEntry { location: view.location(name)?.clone(), entry: entry.clone() })
            };
            entries.iter().filter(within).filter_map(located)
        })
    }

    /// The record of the one workload in the one location that it names, or why there is none.
    pub(crate) fn only(&self, view: &View, policy: &FreshnessPolicy, now: Timestamp) -> Result<LocatedEntry, String> {
        let found = self
            .entries(view, None)
            .find(|it| self.is_first_of_its_name(view, it) && it.listed(policy.at(now)).is_some());
        found.ok_or_else(|| self.absence(view, policy, now))
    }

    /// Says that its workload has no record, with the likely reason.
    pub(crate) fn absence(&self, view: &View, policy: &FreshnessPolicy, now: Timestamp) -> String {
        let workload = self.workload.as_ref().map(ToString::to_string).unwrap_or_default();
        let location_part = self.locations.first().map(|location| format!(" in {location}"));
        let unseen = self.unseen(view, policy, now);
        let why = match (unseen.first(), &self.suggestions(view, policy.at(now))[..]) {
            (Some(unseen), _) if location_part.is_some() => format!(": {}", unseen.message),
            (Some(_), []) => format!("; not seen: {}", first_few(unseen.iter().map(|it| &it.location))),
            (None, []) => String::new(),
            (_, near) => format!("; did you mean {}?", near.join(" or ")),
        };
        format!("{workload} has no record{}{why}", location_part.unwrap_or_default())
    }

    fn is_listed_somewhere(&self, view: &View, entries: &ByLocation, basis: FreshnessBasis<'_>) -> bool {
        let mut entries = entries.iter().filter(|(name, _)| self.may_see(name));
        entries.any(|(name, entry)| view.location(name).is_some_and(|it| listed(it, entry, basis).is_some()))
    }

    /// The locations of which this selection may not be telling the truth, by name.
    pub(crate) fn unseen(&self, view: &View, policy: &FreshnessPolicy, now: Timestamp) -> Vec<Unseen> {
        if self.workload.is_some() || self.system().is_some() {
            self.unseen_by_a_search(view, policy, now)
        } else {
            self.unseen_locations(view, policy, now)
        }
    }

    fn unseen_locations(&self, view: &View, policy: &FreshnessPolicy, now: Timestamp) -> Vec<Unseen> {
        let known = view.locations_not_fully_live(policy, now).filter(|it| self.lists_location(view, &it.name));
        let unseen =
            known.filter_map(|location| location.unseen(|namespace| self.has_namespace(namespace), policy, now));
        let mut unseen = unseen.collect();
        self.unknown_locations(view).for_each(|name| note_unseen(&mut unseen, name, "no such location"));
        unseen
    }

    /// Also the locations in which a search may miss what it looks for: those whose collector keeps to some
    /// namespaces, and those with a workload that cannot be read.
    pub(crate) fn unseen_by_a_search(&self, view: &View, policy: &FreshnessPolicy, now: Timestamp) -> Vec<Unseen> {
        let (mut unseen, asked) = (self.unseen_locations(view, policy, now), self.namespaces());
        for location in view.locations_not_fully_live(policy, now).filter(|it| self.lists_location(view, &it.name)) {
            let Some(watched) = location.watches_only() else { continue };
            if asked.as_ref().is_none_or(|asked| asked.iter().any(|it| !watched.contains(&Text::from(it)))) {
                note_unseen(&mut unseen, &location.name, "its collector watches only some namespaces");
            }
        }
        let mut visited = 0;
        for name in self.names(NamespacedName::default(), |from| view.first_with(Facet::state(State::Unknown), from)) {
            for (key, entries) in view.kinds_of(&name).filter(|(key, _)| self.has_workload(key)) {
                for (location, _) in
                    entries.iter().filter(|(it, entry)| self.has_location(it) && entry.judged.is_none())
                {
                    note_unseen(&mut unseen, location, &format!("{}/{} cannot be read", key.namespace, key.name));
                }
                visited += entries.len();
            }
            if visited > MAX_UNREADABLE {
                break;
            }
        }
        unseen
    }

    /// The first of its workloads that are expected somewhere and have no entry there.
    pub(crate) fn missing(&self, view: &View) -> Vec<MissingWorkload> {
        let shown = |(location, workload): (&LocationName, &WorkloadRef)| {
            let missing = || MissingWorkload { location: location.clone(), workload: workload.to_string() };
            self.would_have(view, location, workload).then(missing)
        };
        if self.workload.is_some() {
            let lacking = self
                .names(NamespacedName::default(), |from| view.first_expected(from))
                .flat_map(|name| view.missing_locations(&name));
            return lacking.filter_map(|(location, workload)| shown((&location.name, workload))).collect();
        }
        let locations = view.locations().map(|location| &location.name).filter(|name| self.has_location(name));
        let lacking = locations.flat_map(|name| view.missing_in(name).iter().map(move |workload| (name, workload)));
        lacking.filter_map(shown).take(MAX_MISSING).collect()
    }

    /// Names near the workload asked for, nearest first.
    pub(crate) fn suggestions(&self, view: &View, basis: FreshnessBasis<'_>) -> Vec<String> {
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
        let all = view.workloads_from(&WorkloadKey::default());
        let candidates = all.filter(|(key, _)| self.grant.sees_namespace(&key.namespace) && !asked.fits(key));
        let near = BTreeMap::from_iter(candidates.filter_map(|(key, entries)| Some(((distance(key)?, key), entries))));
        let visible = near.into_iter().filter(|(_, entries)| self.is_listed_somewhere(view, entries, basis));
        let mut names: Vec<String> =
            visible.take(MAX_SUGGESTIONS).map(|((_, key), _)| format!("{}/{}", key.namespace, key.name)).collect();
        names.dedup();
        names
    }
}
