//! The roster, and questions put to a location.

use adsum_model::api::{CtrlplaneResourceSet, Filter, Location, LocationList, ReplicaList};
use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;

use super::error::ApiError;
use super::extract::{InQuery, JsonResult, LocationPath};
use crate::query::{Reader, locations, records};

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
pub(super) async fn list(reader: Reader, InQuery(query): InQuery<LocationParameters>) -> JsonResult<LocationList> {
    Ok(Json(locations::list(&reader, &query.filter())?))
}

/// The roster as Ctrlplane resources
///
/// Ctrlplane deletes whatever a provider's set leaves out, so silent and expired locations are in it too.
#[utoipa::path(
    get, path = "/v1/exports/ctrlplane", operation_id = "exportToCtrlplane", tag = "locations", params(LocationParameters),
    responses((status = OK, description = "The set", body = CtrlplaneResourceSet), ApiError)
)]
pub(super) async fn for_ctrlplane(
    reader: Reader,
    InQuery(query): InQuery<LocationParameters>,
) -> JsonResult<CtrlplaneResourceSet> {
    Ok(Json(locations::for_ctrlplane(&reader, &query.filter())?))
}

/// One location, with the workloads and images that it last ran
#[utoipa::path(
    get, path = "/v1/locations/{location}", operation_id = "getLocation", tag = "locations", params(LocationPath),
    responses((status = OK, description = "The location", body = Location), ApiError)
)]
pub(super) async fn one(reader: Reader, path: LocationPath) -> JsonResult<Location> {
    Ok(Json(reader.read_all(|selected| locations::with_last_ran(selected, &path.location))?))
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
    reader: Reader,
    path: LocationPath,
    InQuery(WorkloadParameter { workload }): InQuery<WorkloadParameter>,
) -> JsonResult<ReplicaList> {
    if !workload.contains('/') {
        return Err(ApiError::bad_request("name the workload with its namespace, as NAMESPACE/NAME"));
    }
    Ok(Json(records::replicas(&reader, workload, &path.location).await?))
}
