//! What a selection holds: its records, what it cannot see, and what is missing from it.

use std::sync::Arc;

use adsum_model::api::{MissingWorkload, Unseen};
use adsum_model::{LocationName, State, Text, Timestamp, WorkloadKey, WorkloadRef, first_few};

use super::Selection;
use crate::state::{
    AtLocation, Facet, FreshnessBasis, FreshnessPolicy, LocatedEntry, Location, NamespacedName, SharedView, View,
};

/// How many records are searched for unreadable ones. A location with very many is reported as unseen anyway.
const MAX_UNREADABLE: usize = 10_000;
const MAX_MISSING: usize = 1_000;

/// Adds a location to a sorted list, unless it is there.
pub(crate) fn note_unseen(unseen: &mut Vec<Unseen>, location: &LocationName, message: &str) {
    if let Err(position) = unseen.binary_search_by(|it| it.location.cmp(location)) {
        unseen.insert(position, Unseen { location: location.clone(), message: message.to_owned() });
    }
}

/// The part of the view that a selection picks, at one moment.
#[derive(Clone, Copy)]
pub(crate) struct SelectedView<'a> {
    pub(crate) view: &'a View,
    pub(crate) selection: &'a Selection,
    pub(crate) policy: &'a FreshnessPolicy,
    pub(crate) now: Timestamp,
    pub(crate) org: &'a str,
    /// The view is of a past time, which `now` is.
    pub(crate) is_past: bool,
}

impl Selection {
    /// The view stays locked while `answer` runs, so that must not lock it again.
    pub(crate) fn read<T>(&self, shared: &SharedView, answer: impl FnOnce(SelectedView<'_>) -> T) -> T {
        answer(SelectedView::new(shared, &shared.read(), self))
    }
}

impl<'a> SelectedView<'a> {
    pub(crate) fn new(shared: &'a SharedView, view: &'a View, selection: &'a Selection) -> Self {
        Self { view, selection, policy: &shared.policy, now: shared.now(), org: &shared.org, is_past: shared.is_past }
    }

    pub(crate) fn basis(self) -> FreshnessBasis<'a> {
        self.policy.at(self.now)
    }

    /// The selected locations that the caller may be told of, by name.
    pub(crate) fn locations(self) -> impl Iterator<Item = &'a Arc<Location>> {
        self.view.locations().filter(move |it| self.selection.lists_location(self.view, &it.name))
    }

    /// Whether an entry is of the kind that the workload's name stands for in its location, where only one can be taken.
    pub(crate) fn is_first_of_its_name(self, LocatedEntry { location, entry }: &LocatedEntry) -> bool {
        let in_its_namespace = |it| WorkloadRef { namespace: Some(entry.key.namespace.clone()), ..it };
        let workload = self.selection.workload.clone().map(in_its_namespace);
        workload.and_then(|it| self.view.resolve(&location.name, &it)).is_none_or(|first| first.key == entry.key)
    }

    /// The entries after a position in the order of lists, including those that have expired or were never proved.
    pub(crate) fn entries(self, after: Option<&'a (WorkloadKey, LocationName)>) -> impl Iterator<Item = LocatedEntry> {
        let Self { view, selection, .. } = self;
        selection.workloads(view, after.map(|(key, _)| key)).flat_map(move |(key, entries)| {
            let is_selected = move |(name, entry): &&AtLocation| {
                selection.has_location(name)
                    && after.is_none_or(|(last_key, last_name)| (key, name) > (last_key, last_name))
                    && selection.has_entry(name, entry)
            };
            let located = move |(name, entry): &AtLocation| {
                Some(LocatedEntry { location: view.location(name)?.clone(), entry: entry.clone() })
            };
            entries.iter().filter(is_selected).filter_map(located)
        })
    }

    /// The listed entry of a selection that names one workload in one location.
    pub(crate) fn only_entry(self) -> Option<LocatedEntry> {
        self.entries(None).find(|it| self.is_first_of_its_name(it) && it.listed(self.basis()).is_some())
    }

    /// Says that the selected workload has no record, with the likely reason.
    pub(crate) fn why_no_record(self) -> String {
        let workload = self.selection.workload.as_ref().map(ToString::to_string).unwrap_or_default();
        let in_location = self.selection.locations.first().map(|location| format!(" in {location}"));
        let mut unseen = self.unseen();
        unseen.sort_by_key(Unseen::never_connected);
        let why = match (unseen.first(), &self.suggestions()[..]) {
            (Some(unseen), _) if in_location.is_some() => format!(": {}", unseen.message),
            (Some(_), []) => format!("; not seen: {}", first_few(unseen.iter().map(|it| &it.location))),
            (None, []) => String::new(),
            (_, near) => format!("; did you mean {}?", near.join(" or ")),
        };
        format!("{workload} has no record{}{why}", in_location.unwrap_or_default())
    }

    /// The locations whose part of an answer may be missing or out of date, by name.
    pub(crate) fn unseen(self) -> Vec<Unseen> {
        let is_search = self.selection.workload.is_some() || self.selection.selects_by_membership();
        match is_search {
            true if self.selection.release().is_some() => self.unseen_releases(),
            true => self.unseen_by_a_search(),
            false => self.unseen_locations(),
        }
    }

    /// The locations that may have a release, or a member of one, that is not known.
    pub(crate) fn unseen_releases(self) -> Vec<Unseen> {
        let mut unseen = self.unseen_by_a_search();
        for location in self.locations().filter(|it| it.predates_releases()) {
            note_unseen(&mut unseen, &location.name, "its collector is too old to know of releases; upgrade it");
        }
        unseen
    }

    fn locations_not_fully_live(self) -> impl Iterator<Item = &'a Arc<Location>> {
        let all = self.view.locations_not_fully_live(self.policy, self.now);
        all.filter(move |it| self.selection.lists_location(self.view, &it.name))
    }

    fn unseen_locations(self) -> Vec<Unseen> {
        let Self { view, selection, policy, now, .. } = self;
        let locations = self.locations_not_fully_live();
        let mut unseen =
            locations.filter_map(|it| it.unseen(|name| selection.has_namespace(&it.name, name), policy, now)).collect();
        for name in selection.unknown_locations(view) {
            note_unseen(&mut unseen, name, &selection.no_such_location(view, name));
        }
        unseen
    }

    /// Adds the locations in which a search may miss what it looks for: those whose collector watches only some
    /// namespaces, and those with a workload that cannot be read.
    pub(crate) fn unseen_by_a_search(self) -> Vec<Unseen> {
        let Self { view, selection, .. } = self;
        let mut unseen = self.unseen_locations();
        let asked = selection.namespaces();
        for location in self.locations_not_fully_live() {
            let Some(watched) = location.watches_only() else { continue };
            let is_unwatched =
                |it: &String| selection.has_namespace(&location.name, it) && !watched.contains(&Text::from(it));
            let granted = selection.access.grants().iter().flat_map(|grant| &grant.namespaces);
            if selection.has_every_namespace(&location.name) || asked.iter().flatten().chain(granted).any(is_unwatched)
            {
                note_unseen(&mut unseen, &location.name, "its collector watches only some namespaces");
            }
        }
        let mut visited = 0;
        let unknown = Facet::state(State::Unknown);
        for name in selection.names(NamespacedName::default(), |from| view.first_with(unknown, from)) {
            for (key, entries) in view.kinds_of(&name).filter(|(key, _)| selection.may_have_workload(key)) {
                let selected =
                    entries.iter().filter(|(it, _)| selection.has_location(it) && selection.has_workload(it, key));
                let unreadable = selected.filter(|(_, entry)| entry.judged.is_none());
                for (location, _) in unreadable {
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

    /// The selected workloads that are expected somewhere and have no entry there. The list is cut short unless one
    /// workload is selected.
    pub(crate) fn missing(self) -> Vec<MissingWorkload> {
        let Self { view, selection, .. } = self;
        let if_selected = |(location, workload): (&LocationName, &WorkloadRef)| {
            let missing = || MissingWorkload { location: location.clone(), workload: workload.to_string() };
            selection.would_have(view, location, workload).then(missing)
        };
        if selection.workload.is_some() {
            let names = selection.names(NamespacedName::default(), |from| view.first_expected(from));
            let lacking = names.flat_map(|name| view.missing_locations(&name));
            return lacking.filter_map(|(location, workload)| if_selected((&location.name, workload))).collect();
        }
        let locations = view.locations().map(|location| &location.name).filter(|name| selection.has_location(name));
        let lacking = locations.flat_map(|name| view.missing_in(name).iter().map(move |workload| (name, workload)));
        lacking.filter_map(if_selected).take(MAX_MISSING).collect()
    }
}
