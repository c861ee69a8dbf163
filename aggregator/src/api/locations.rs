//! The roster, and questions put to a location.

use adsum_model::api::{CtrlplaneResourceSet, Filter, Location, LocationList, ReplicaList};
use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;

use super::auth::Reader;
use super::error::ApiError;
use super::extract::{InPath, InQuery, JsonResult, LocationPath, Part};
use crate::fleet::FleetFileStatus;
use crate::link::Links;
use crate::query::{locations, records};
use crate::state::SharedView;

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
    fn filter(self) -> Filter {
        Filter { location: self.location, selector: self.selector, env: self.env, ..Filter::default() }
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
    shared: Part<SharedView>,
    fleet_file: Part<FleetFileStatus>,
    InQuery(parameters): InQuery<LocationParameters>,
) -> JsonResult<LocationList> {
    Ok(Json(locations::list(&shared, &fleet_file, &caller.token.grant, &parameters.filter())?))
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
    shared: Part<SharedView>,
    InQuery(parameters): InQuery<LocationParameters>,
) -> JsonResult<CtrlplaneResourceSet> {
    Ok(Json(locations::for_ctrlplane(&shared, &caller.token.grant, &parameters.filter())?))
}

/// One location, with the workloads and images that it last ran
#[utoipa::path(
    get, path = "/v1/locations/{location}", operation_id = "getLocation", tag = "locations", params(LocationPath),
    responses((status = OK, description = "The location", body = Location), ApiError)
)]
pub(super) async fn one(
    Reader(caller): Reader,
    shared: Part<SharedView>,
    InPath(LocationPath { location: name }): InPath<LocationPath>,
) -> JsonResult<Location> {
    Ok(Json(locations::with_last_ran(&shared, &caller.token.grant, &name)?))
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
    shared: Part<SharedView>,
    links: Part<Links>,
    InPath(LocationPath { location }): InPath<LocationPath>,
    InQuery(WorkloadParameter { workload }): InQuery<WorkloadParameter>,
) -> JsonResult<ReplicaList> {
    if !workload.contains('/') {
        return Err(ApiError::bad_request("name the workload with its namespace, as NAMESPACE/NAME"));
    }
    Ok(Json(records::replicas(&shared, &links, caller.token.grant, workload, &location).await?))
}
