//! The roster, and questions put to a location.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use adsum_model::access::Grant;
use adsum_model::api::{CtrlplaneResource, CtrlplaneResourceSet, Filter, LastRan, Location, LocationList, ReplicaList};
use adsum_model::link::{Question, ReplyBody};
use adsum_model::names::LocationName;
use adsum_model::selector::RESOURCE_KIND;
use adsum_model::text::scrub;
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;

use super::auth::Reader;
use super::error::{ApiError, Checked};
use super::records::{self, LocationPath};
use crate::fleet::FleetFileStatus;
use crate::fleet::admin::FleetError;
use crate::link::Links;
use crate::query::locations::{placed, summary};
use crate::selection::Selection;
use crate::state::{self, RecordEntry, SharedView, View};

const REPLICAS_DEADLINE: Duration = Duration::from_secs(10);

pub(super) fn visible(shared: &SharedView, grant: &Grant) -> Vec<Location> {
    let view = shared.read();
    let locations = view.locations().filter(|location| view.is_visible_to(grant, &location.name));
    locations.map(|location| summary(shared, &view, location, grant)).collect()
}

pub(super) fn named(
    shared: &SharedView,
    view: &View,
    name: &LocationName,
    grant: &Grant,
) -> Result<Location, ApiError> {
    let location = view.location(name).filter(|_| view.is_visible_to(grant, name));
    Ok(placed(shared, view, location.ok_or_else(|| FleetError::NoLocation(name.clone()))?, grant))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct LocationParameters {
    /// Only these locations, separated by commas.
    location: Option<String>,
    /// Only the locations that this label selector picks.
    selector: Option<String>,
    /// Only the locations of this environment.
    env: Option<String>,
}

impl LocationParameters {
    fn selection(self, view: &View, grant: &Grant) -> Result<Selection, ApiError> {
        let Self { location, selector, env } = self;
        Ok(Selection::new(&Filter { location, selector, env, ..Filter::default() }, grant.clone(), view)?)
    }
}

/// The roster
///
/// A location stays on it however long it has been silent, until it is retired.
#[utoipa::path(
    get, path = "/v1/locations", operation_id = "listLocations", tag = "locations", params(LocationParameters),
    responses((status = OK, description = "Every location", body = LocationList), ApiError)
)]
pub(super) async fn list(
    Reader(caller): Reader,
    State(shared): State<Arc<SharedView>>,
    State(fleet_file): State<Arc<FleetFileStatus>>,
    Checked(Query(parameters)): Checked<Query<LocationParameters>>,
) -> Result<Json<LocationList>, ApiError> {
    let view = shared.read();
    let selection = parameters.selection(&view, &caller.token.grant)?;
    let unseen = selection.unseen(&view, &shared.policy, shared.now());
    let items = view
        .locations()
        .filter(|it| selection.lists_location(&view, &it.name))
        .map(|it| placed(&shared, &view, it, &caller.token.grant));
    // The error may quote any part of the file.
    let fleet_file_error = fleet_file.error().filter(|_| caller.token.grant.is_unlimited());
    Ok(Json(LocationList { items: items.collect(), unseen, fleet_file_error }))
}

/// The roster as Ctrlplane resources
///
/// Ctrlplane deletes whatever a provider's set leaves out, so silent and expired locations are in it too.
#[utoipa::path(
    get, path = "/v1/exports/ctrlplane", operation_id = "exportToCtrlplane", tag = "locations", params(LocationParameters),
    responses((status = OK, description = "The set", body = CtrlplaneResourceSet), ApiError)
)]
pub(super) async fn for_ctrlplane(
    Reader(caller): Reader,
    State(shared): State<Arc<SharedView>>,
    Checked(Query(parameters)): Checked<Query<LocationParameters>>,
) -> Result<Json<CtrlplaneResourceSet>, ApiError> {
    let view = shared.read();
    let grant = &caller.token.grant;
    let hides_some = !grant.locations.is_empty() || view.locations().any(|it| !view.is_visible_to(grant, &it.name));
    if parameters.location.is_none() && hides_some {
        return Err(ApiError::forbidden(
            "the token is limited to some locations, and Ctrlplane would delete the others; name those that are meant",
        ));
    }
    let selection = parameters.selection(&view, &caller.token.grant)?;
    if let Some(unknown) = selection.unknown_locations(&view).next() {
        return Err(FleetError::NoLocation(unknown.clone()).into());
    }
    let resource = |location: &state::Location| {
        let freshness = ("adsum/freshness", summary(&shared, &view, location, &caller.token.grant).freshness.as_str());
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
    let resources: Vec<CtrlplaneResource> =
        view.locations().filter(|it| selection.has_location(&it.name)).map(|it| resource(it)).collect();
    if resources.is_empty() {
        return Err(ApiError::not_found(
            "no location is selected, and an empty set would delete every resource in Ctrlplane",
        ));
    }
    Ok(Json(CtrlplaneResourceSet { resources }))
}

/// One location, with the workloads and images that it last ran
#[utoipa::path(
    get, path = "/v1/locations/{location}", operation_id = "getLocation", tag = "locations", params(LocationPath),
    responses((status = OK, description = "The location", body = Location), ApiError)
)]
pub(super) async fn one(
    Reader(caller): Reader,
    State(shared): State<Arc<SharedView>>,
    Checked(Path(LocationPath { location: name })): Checked<Path<LocationPath>>,
) -> Result<Json<Location>, ApiError> {
    let view = shared.read();
    let location = named(&shared, &view, &name, &caller.token.grant)?;
    let entries = view.entries(&name).filter(|entry| caller.token.grant.sees_namespace(&entry.key.namespace));
    let last_ran = Some(entries.map(|entry| last_ran(entry)).collect());
    Ok(Json(Location { last_ran, ..location }))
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

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct WorkloadParameter {
    /// `NAMESPACE/NAME` or `NAMESPACE/KIND:NAME`.
    workload: String,
}

/// All replicas of a workload
///
/// A record names at most 20 for each version. This asks the location's collector for the rest.
#[utoipa::path(
    get, path = "/v1/locations/{location}/replicas", operation_id = "listReplicas", tag = "locations",
    params(LocationPath, WorkloadParameter), responses((status = OK, description = "The replicas", body = ReplicaList), ApiError)
)]
pub(super) async fn replicas(
    Reader(caller): Reader,
    State(shared): State<Arc<SharedView>>,
    State(links): State<Arc<Links>>,
    Checked(Path(LocationPath { location })): Checked<Path<LocationPath>>,
    Checked(Query(WorkloadParameter { workload })): Checked<Query<WorkloadParameter>>,
) -> Result<Json<ReplicaList>, ApiError> {
    if !workload.contains('/') {
        return Err(ApiError::bad_request("name the workload with its namespace, as NAMESPACE/NAME"));
    }
    ask_for_replicas(&shared, &links, caller.token.grant, workload, &location).await.map(Json)
}

pub(super) async fn ask_for_replicas(
    shared: &SharedView,
    links: &Links,
    grant: Grant,
    workload: String,
    location: &LocationName,
) -> Result<ReplicaList, ApiError> {
    let key = records::only(shared, grant, workload, location)?.key();
    let unanswered = |why: &str| {
        ApiError::new(StatusCode::CONFLICT, "location_unavailable", format!("cannot ask {location}: {}", scrub(why)))
    };
    let reply = links.ask(location, Question::Replicas(key), REPLICAS_DEADLINE).await;
    match reply.map_err(|why| unanswered(&why.to_string()))?.body {
        ReplyBody::Replicas(list) => Ok(list),
        ReplyBody::Failed { error, .. } => Err(unanswered(&error)),
        ReplyBody::Confirmed(_) | ReplyBody::Chosen(_) | ReplyBody::Done {} => {
            Err(unanswered("its collector gave no list"))
        }
    }
}
