//! The roster, with each location's workloads counted as far as a token may see them.

use std::collections::{BTreeMap, BTreeSet};

use adsum_model::LocationName;
use adsum_model::api::{
    CtrlplaneResource, CtrlplaneResourceSet, Filter, LastRan, Location, LocationList, WorkloadCounts,
};
use adsum_model::selector::RESOURCE_KIND;

use super::error::{QueryError, QueryResult};
use super::reader::Reader;
use crate::alerts::silences;
use crate::fleet::admin::FleetError;
use crate::selection::{SelectedView, Selection};
use crate::state::{self, RecordEntry};

/// Counting its workloads is the costly part of describing a location.
pub(crate) fn without_counts(selected: SelectedView<'_>, location: &state::Location) -> Location {
    let sees = |namespace: &str| selected.selection.access().sees(&location.name, namespace);
    location.summary(sees, WorkloadCounts::default(), selected.policy, selected.now)
}

/// It leaves out the location's environments and missing workloads, which the metrics do not need.
pub(crate) fn summary(selected: SelectedView<'_>, location: &state::Location) -> Location {
    let sees = |namespace: &str| selected.selection.access().sees(&location.name, namespace);
    location.summary(sees, selected.view.counts(&location.name, sees, selected.basis()), selected.policy, selected.now)
}

pub(super) fn describe(selected: SelectedView<'_>, location: &state::Location) -> Location {
    let SelectedView { view, selection, .. } = selected;
    let environments = view.fleet_config().environments_of(location).map(ToString::to_string).collect();
    let missing = view.missing_in(&location.name).iter().filter_map(|workload| workload.namespace.as_ref());
    let silence = silences::summary(view, location, None, selection.access(), selected.now);
    let mut described = Location { environments, silence, ..summary(selected, location) };
    described.workloads.missing = missing.filter(|it| selection.access().sees(&location.name, it)).count() as u32;
    described
}

pub(crate) fn list(reader: &Reader, filter: &Filter) -> QueryResult<LocationList> {
    reader.read(filter, |selected| {
        let items = selected.locations().map(|it| describe(selected, it)).collect();
        Ok(LocationList { items, unseen: selected.unseen(), fleet_file_error: reader.fleet_file_error() })
    })
}

pub(crate) fn one(selected: SelectedView<'_>, name: &LocationName) -> QueryResult<Location> {
    let location = selected.view.location(name).filter(|_| selected.selection.lists_location(selected.view, name));
    Ok(describe(
        selected,
        location.ok_or_else(|| FleetError::no_location(selected.view, selected.selection.access(), name))?,
    ))
}

pub(crate) fn with_last_ran(selected: SelectedView<'_>, name: &LocationName) -> QueryResult<Location> {
    let location = one(selected, name)?;
    let entries = selected.view.entries(name).filter(|entry| selected.selection.has_entry(name, entry));
    Ok(Location { last_ran: Some(entries.map(|entry| last_ran(entry)).collect()), ..location })
}

fn last_ran(entry: &RecordEntry) -> LastRan {
    let versions = entry.judged.iter().flat_map(|judged| judged.observation.versions());
    let images: BTreeSet<_> =
        versions.flat_map(|version| version.containers.iter()).map(|it| it.image.to_string()).collect();
    LastRan {
        namespace: entry.key.namespace.to_string(),
        workload: entry.key.name.to_string(),
        workload_kind: entry.key.kind.clone(),
        images: images.into_iter().collect(),
    }
}

/// Ctrlplane deletes whatever a set leaves out, so a set that may be incomplete is refused.
pub(crate) fn for_ctrlplane(reader: &Reader, filter: &Filter) -> QueryResult<CtrlplaneResourceSet> {
    let view = reader.shared.read();
    if filter.location.is_none() && view.hides_locations_from(reader.access()) {
        return Err(QueryError::ExportExceedsToken);
    }
    let selection = Selection::new(filter, reader.access().clone(), &view)?;
    if let Some(unknown) = selection.unknown_locations(&view).next() {
        return Err(FleetError::no_location(&view, reader.access(), unknown).into());
    }
    let selected = SelectedView::new(&reader.shared, &view, &selection);
    let resource = |location: &state::Location| {
        let freshness = ("adsum/freshness", without_counts(selected, location).freshness.as_str());
        let metadata = location.labels.iter().chain([freshness]).map(|(key, value)| (key.into(), value.into()));
        CtrlplaneResource {
            identifier: location.name.clone(),
            name: location.name.clone(),
            kind: RESOURCE_KIND.into(),
            version: "adsum/v1".into(),
            created_at: location.created,
            config: BTreeMap::new(),
            metadata: metadata.collect(),
        }
    };
    let resources = Vec::from_iter(selected.locations().map(|it| resource(it)));
    if resources.is_empty() { Err(QueryError::EmptyExport) } else { Ok(CtrlplaneResourceSet { resources }) }
}
