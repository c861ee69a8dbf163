//! The roster, with each location's workloads counted as far as a token may see them.

use std::collections::{BTreeMap, BTreeSet};

use adsum_model::access::Grant;
use adsum_model::api::{
    CtrlplaneResource, CtrlplaneResourceSet, Filter, LastRan, Location, LocationList, WorkloadCounts,
};
use adsum_model::names::LocationName;
use adsum_model::selector::RESOURCE_KIND;

use super::error::{QueryError, QueryResult};
use crate::fleet::FleetFileStatus;
use crate::fleet::admin::FleetError;
use crate::selection::{SelectedView, Selection};
use crate::state::{self, RecordEntry, SharedView, View};

/// Counting its workloads is the costly part of describing a location.
pub(crate) fn without_counts(shared: &SharedView, location: &state::Location, grant: &Grant) -> Location {
    location.summary(|it| grant.sees_namespace(it), WorkloadCounts::default(), &shared.policy, shared.now())
}

/// It leaves out the location's environments and missing workloads, which the metrics do not need.
pub(crate) fn summary(shared: &SharedView, view: &View, location: &state::Location, grant: &Grant) -> Location {
    let sees = |namespace: &str| grant.sees_namespace(namespace);
    let now = shared.now();
    location.summary(sees, view.counts(&location.name, sees, shared.policy.at(now)), &shared.policy, now)
}

pub(super) fn describe(shared: &SharedView, view: &View, location: &state::Location, grant: &Grant) -> Location {
    let environments = view.fleet_config().environments_of(location).map(ToString::to_string).collect();
    let missing = view.missing_in(&location.name).iter().filter_map(|workload| workload.namespace.as_ref());
    let mut described = Location { environments, ..summary(shared, view, location, grant) };
    described.workloads.missing = missing.filter(|namespace| grant.sees_namespace(namespace)).count() as u32;
    described
}

pub(crate) fn list(
    shared: &SharedView,
    fleet_file: &FleetFileStatus,
    grant: &Grant,
    filter: &Filter,
) -> QueryResult<LocationList> {
    let view = shared.read();
    let selection = Selection::new(filter, grant.clone(), &view)?;
    let selected = SelectedView::new(shared, &view, &selection);
    Ok(LocationList {
        items: selected.locations().map(|it| describe(shared, &view, it, grant)).collect(),
        unseen: selected.unseen(),
        fleet_file_error: fleet_file_error(fleet_file, grant),
    })
}

/// The error may quote any part of the file, so only a token without limits is told.
pub(super) fn fleet_file_error(fleet_file: &FleetFileStatus, grant: &Grant) -> Option<String> {
    fleet_file.error().filter(|_| grant.is_unlimited())
}

pub(crate) fn one(shared: &SharedView, grant: &Grant, name: &LocationName) -> QueryResult<Location> {
    let view = shared.read();
    let location = view.location(name).filter(|_| view.is_visible_to(grant, name));
    Ok(describe(shared, &view, location.ok_or_else(|| FleetError::NoLocation(name.clone()))?, grant))
}

pub(crate) fn with_last_ran(shared: &SharedView, grant: &Grant, name: &LocationName) -> QueryResult<Location> {
    let location = one(shared, grant, name)?;
    let view = shared.read();
    let entries = view.entries(name).filter(|entry| grant.sees_namespace(&entry.key.namespace));
    Ok(Location { last_ran: Some(entries.map(|entry| last_ran(entry)).collect()), ..location })
}

fn last_ran(entry: &RecordEntry) -> LastRan {
    let versions = entry.judged.iter().flat_map(|judged| judged.observation.versions());
    let images: BTreeSet<_> = versions.flat_map(|version| &version.containers).map(|it| it.image.to_string()).collect();
    LastRan {
        namespace: entry.key.namespace.to_string(),
        workload: entry.key.name.to_string(),
        workload_kind: entry.key.kind.clone(),
        images: images.into_iter().collect(),
    }
}

/// Ctrlplane deletes whatever a set leaves out, so a set that may be incomplete is refused.
pub(crate) fn for_ctrlplane(shared: &SharedView, grant: &Grant, filter: &Filter) -> QueryResult<CtrlplaneResourceSet> {
    let view = shared.read();
    if filter.location.is_none() && view.hides_locations_from(grant) {
        return Err(QueryError::ExportExceedsToken);
    }
    let selection = Selection::new(filter, grant.clone(), &view)?;
    if let Some(unknown) = selection.unknown_locations(&view).next() {
        return Err(FleetError::NoLocation(unknown.clone()).into());
    }
    let resource = |location: &state::Location| {
        let freshness = ("adsum/freshness", without_counts(shared, location, grant).freshness.as_str());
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
    let resources = Vec::from_iter(SelectedView::new(shared, &view, &selection).locations().map(|it| resource(it)));
    if resources.is_empty() { Err(QueryError::EmptyExport) } else { Ok(CtrlplaneResourceSet { resources }) }
}
