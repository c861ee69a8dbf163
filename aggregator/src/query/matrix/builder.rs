//! The matrix's columns, and the workloads that its rows are made from.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use adsum_model::api::{Axis, MatrixColumn, NO_ENVIRONMENT, Unseen};
use adsum_model::{Kind, LocationName, Text, WorkloadKey};

use super::filter::MatrixFilter;
use super::located::{FleetWorkload, LocatedWorkload, MatrixLocation};
use crate::selection::SelectedView;
use crate::state::{ByLocation, Location, LocationCursor, NamespacedName};

pub(crate) struct MatrixBuilder<'a> {
    pub(super) selected: SelectedView<'a>,
    pub(super) filter: &'a MatrixFilter,
    /// The selected locations, and the rest of their environments, by name.
    pub(super) locations: Vec<(LocationName, MatrixLocation<'a>)>,
    pub(super) unseen: Vec<Unseen>,
}

impl<'a> MatrixBuilder<'a> {
    pub(crate) fn new(selected: SelectedView<'a>, filter: &'a MatrixFilter) -> Self {
        let SelectedView { view, selection, .. } = selected;
        let unseen = selected.unseen_by_a_search();
        let in_matrix = |location: &'a Location| {
            let all = view.fleet_config().environments_of(location);
            let environments = Vec::from_iter(all.filter(|name| selection.env().is_none_or(|only| only == *name)));
            let columns = match filter.by {
                _ if !selection.lists_location(view, &location.name) => Vec::new(),
                Axis::Location => vec![Text::from(&location.name)],
                Axis::Environment if environments.is_empty() => vec![NO_ENVIRONMENT.into()],
                Axis::Environment => environments.iter().copied().cloned().collect(),
            };
            let is_unseen =
                !columns.is_empty() && unseen.binary_search_by(|it| it.location.cmp(&location.name)).is_ok();
            let found = filter.search.words.found_in_location(view, location);
            (location.name.clone(), MatrixLocation { location, environments, columns, is_unseen, found })
        };
        let visible = view.locations().filter(|it| selection.may_see(&it.name));
        let mut locations = Vec::from_iter(visible.map(|it| in_matrix(it)));
        let with_columns = locations.iter().filter(|(_, it)| !it.columns.is_empty());
        let environments: BTreeSet<&Text> = with_columns.flat_map(|(_, it)| it.environments.iter().copied()).collect();
        locations
            .retain(|(_, it)| !it.columns.is_empty() || it.environments.iter().any(|it| environments.contains(it)));
        Self { selected, filter, locations, unseen }
    }

    pub(crate) fn columns(&self) -> Vec<MatrixColumn> {
        let mut columns = BTreeMap::new();
        for (_, location) in &self.locations {
            // Its column is empty, and would stand before those that have something to show.
            let is_last = self.filter.by == Axis::Location && location.location.never_connected();
            for name in &location.columns {
                let empty = || MatrixColumn { name: name.to_string(), locations: 0, unseen: 0 };
                let column = columns.entry((is_last || name == NO_ENVIRONMENT, name)).or_insert_with(empty);
                column.locations += 1;
                column.unseen += u32::from(location.is_unseen);
            }
        }
        columns.into_values().collect()
    }

    /// The workload of each kind that has a name, and how many records were visited to find them.
    pub(crate) fn workloads(&self, name: &NamespacedName) -> (Vec<FleetWorkload<'_>>, usize) {
        let SelectedView { view, selection, .. } = self.selected;
        let (mut by_kind, mut visited) = self.reported(view.kinds_of(name));
        let mut locations = LocationCursor::with(self.locations.iter());
        for lacking in view.missing_locations(name).chunk_by(|(one, _), (other, _)| one.name == other.name) {
            visited += 1;
            let location = &lacking[0].0.name;
            let Some(within) = locations.seek(location) else { continue };
            for (_, workload) in lacking.iter().filter(|(_, it)| selection.would_have(view, location, it)) {
                let present = by_kind.iter().filter(|(_, located)| !located.is_empty()).map(|(kind, _)| kind);
                let usual = present.min_by_key(|kind| kind.rank()).cloned();
                let kind = workload.kind.as_deref().and_then(Kind::known).or(usual).unwrap_or_default();
                by_kind.entry(kind).or_default().push(LocatedWorkload::missing(within));
            }
        }
        (with_keys(name, by_kind), visited)
    }

    /// The same, with only the records that are in trouble, unknown or rolling out, and with none that is missing.
    pub(crate) fn unsettled(&self, name: &NamespacedName) -> Vec<FleetWorkload<'_>> {
        with_keys(name, self.reported(self.selected.view.unsettled_kinds_of(name)).0)
    }

    fn reported(&self, kinds: impl Iterator<Item = (&'a WorkloadKey, &'a Arc<ByLocation>)>) -> (ByKind<'_>, usize) {
        let SelectedView { view, selection, .. } = self.selected;
        let mut by_kind = ByKind::new();
        let mut visited = 0;
        for (key, entries) in kinds.filter(|(key, _)| selection.has_name(view, key)) {
            let mut locations = LocationCursor::with(self.locations.iter());
            let found = Vec::from_iter(entries.iter().filter_map(|(name, entry)| Some((locations.seek(name)?, entry))));
            // Skipping a location costs a small part of visiting its record.
            visited += found.len() + entries.len().max(self.locations.len()) / 32;
            let found = found.into_iter().filter(|(it, entry)| selection.has_entry(&it.location.name, entry));
            let located = found.filter_map(|(it, entry)| LocatedWorkload::reported(it, entry, self.selected.basis()));
            by_kind.insert(key.kind.clone(), located.collect());
        }
        (by_kind, visited)
    }
}

type ByKind<'a> = BTreeMap<Kind, Vec<LocatedWorkload<'a>>>;

fn with_keys<'a>((namespace, name): &NamespacedName, by_kind: ByKind<'a>) -> Vec<FleetWorkload<'a>> {
    let key = |kind| WorkloadKey { namespace: namespace.clone(), name: name.clone(), kind };
    by_kind.into_iter().map(|(kind, locations)| FleetWorkload { key: key(kind), locations }).collect()
}
