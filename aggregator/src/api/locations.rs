//! The roster, and questions put to a location.

use std::collections::BTreeSet;

use adsum_model::access::Grant;
use adsum_model::api::{LastRan, Location, LocationList, ReplicaList};
use adsum_model::link::{LISTS_REPLICAS, Question};
use adsum_model::text::scrub;
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;

use super::Shared;
use super::auth::Reader;
use super::error::{ApiError, Checked};
use super::records::{self, LocationPath};
use crate::change::Entry;
use crate::view::View;
use crate::{Core, roster};

fn summary(core: &Core, view: &View, location: &roster::Location, grant: &Grant) -> Location {
    let (sees, now) = (|namespace: &str| grant.sees_namespace(namespace), core.clock.now());
    location.summary(sees, view.counts(&location.name, sees, core.policy.at(now)), &core.policy, now)
}

pub(super) fn visible(core: &Core, grant: &Grant) -> Vec<Location> {
    let view = core.view.read();
    let locations = view.locations().filter(|location| grant.sees_location(&location.name));
    locations.map(|location| summary(core, &view, location, grant)).collect()
}

/// The roster
///
/// A location stays on it however long it has been silent.
#[utoipa::path(
    get, path = "/v1/locations", operation_id = "listLocations", tag = "locations",
    responses((status = OK, description = "Every location", body = LocationList), ApiError)
)]
pub(super) async fn list(Reader(caller): Reader, State(core): Shared) -> Json<LocationList> {
    Json(LocationList { items: visible(&core, &caller.grant) })
}

/// One location, with the workloads and images that it last ran
#[utoipa::path(
    get, path = "/v1/locations/{location}", operation_id = "getLocation", tag = "locations", params(LocationPath),
    responses((status = OK, description = "The location", body = Location), ApiError)
)]
pub(super) async fn one(
    Reader(caller): Reader,
    State(core): Shared,
    Checked(Path(LocationPath { location: name })): Checked<Path<LocationPath>>,
) -> Result<Json<Location>, ApiError> {
    let view = core.view.read();
    let location = view.location(&name).filter(|_| caller.grant.sees_location(&name));
    let location = location
        .ok_or_else(|| ApiError::not_found(&format!("there is no location {name}; `adsum locations` lists them")))?;
    let entries = view.entries(&name).filter(|entry| caller.grant.sees_namespace(&entry.key.namespace));
    let last_ran = Some(entries.map(|entry| last_ran(entry)).collect());
    Ok(Json(Location { last_ran, ..summary(&core, &view, location, &caller.grant) }))
}

fn last_ran(entry: &Entry) -> LastRan {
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
pub(super) struct Whose {
    /// `NAMESPACE/NAME` or `NAMESPACE/KIND:NAME`.
    workload: String,
}

/// All replicas of a workload
///
/// A record names at most 20 for each version. This asks the location's collector for the rest.
#[utoipa::path(
    get, path = "/v1/locations/{location}/replicas", operation_id = "listReplicas", tag = "locations",
    params(LocationPath, Whose), responses((status = OK, description = "The replicas", body = ReplicaList), ApiError)
)]
pub(super) async fn replicas(
    Reader(caller): Reader,
    State(core): Shared,
    Checked(Path(LocationPath { location })): Checked<Path<LocationPath>>,
    Checked(Query(Whose { workload })): Checked<Query<Whose>>,
) -> Result<Json<ReplicaList>, ApiError> {
    if !workload.contains('/') {
        return Err(ApiError::bad_request("name the workload with its namespace, as NAMESPACE/NAME"));
    }
    let key = records::only(&core, caller.grant, workload, &location)?.key();
    let unanswered = |why: &str| {
        ApiError::new(StatusCode::CONFLICT, "location_unavailable", format!("cannot ask {location}: {}", scrub(why)))
    };
    let reply =
        core.links.ask(&location, LISTS_REPLICAS, Question { replicas: Some(key) }).await.map_err(unanswered)?;
    reply.replicas.map(Json).ok_or_else(|| unanswered(reply.error.as_deref().unwrap_or("its collector gave no list")))
}
