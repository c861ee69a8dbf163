//! Changes to the fleet: labels, retirement, environments, and its export. No route here touches a record's contents.

use adsum_model::api::{Environment, EnvironmentList, FleetExport, Location, NewEnvironment, Relabelling, Retirement};
use adsum_model::{Access, LocationName, Selector, names};
use axum::Json;
use axum::http::StatusCode;

use super::auth::{Admin, require_unlimited};
use super::error::ApiError;
use super::extract::{InPath, JsonBody, JsonResult, LocationPath, Part};
use crate::fleet::FleetFileStatus;
use crate::fleet::admin::{self, FleetError};
use crate::query::{Reader, environments, locations};
use crate::selection::{FilterError, Selection};
use crate::state::{SharedView, StoredEnvironment};
use crate::writer::{Isolation, Writer};

fn may_change(shared: &SharedView, access: &Access, location: &LocationName) -> Result<(), ApiError> {
    if access.sees_some_of(location) && !access.sees_all_of(location) {
        return Err(ApiError::forbidden("this concerns a whole location, and the token is limited to some namespaces"));
    }
    let view = shared.read();
    let exists = access.sees_all_of(location) && view.location(location).is_some();
    if exists { Ok(()) } else { Err(FleetError::no_location(&view, access, location).into()) }
}

/// Change a location's labels
#[utoipa::path(
    patch, path = "/v1/locations/{location}/labels", operation_id = "labelLocation", tag = "fleet", params(LocationPath),
    request_body = Relabelling, responses((status = OK, description = "The location", body = Location), ApiError)
)]
pub(super) async fn label(
    Admin(caller): Admin,
    shared: Part<SharedView>,
    writer: Part<Writer>,
    LocationPath { location }: LocationPath,
    change: JsonBody<Relabelling>,
) -> JsonResult<Location> {
    may_change(&shared, &caller.token.access(), &location)?;
    let Json(change) = change?;
    let name = location.clone();
    let isolation = Isolation::Location(location.clone());
    writer.attempt(isolation, move |view, _| admin::relabel(view, &name, &change)).await??;
    Ok(Json(Selection::all_of(caller.token.access()).read(&shared, |it| locations::one(it, &location))?))
}

/// Take a location off the roster
///
/// Its records go, and every token that is limited to it alone is revoked. Its history stays until that ages out.
#[utoipa::path(
    post, path = "/v1/locations/{location}/retire", operation_id = "retireLocation", tag = "fleet", params(LocationPath),
    responses((status = OK, description = "What was removed", body = Retirement), ApiError)
)]
pub(super) async fn retire(
    Admin(caller): Admin,
    shared: Part<SharedView>,
    writer: Part<Writer>,
    path: LocationPath,
) -> JsonResult<Retirement> {
    may_change(&shared, &caller.token.access(), &path.location)?;
    Ok(Json(writer.attempt(Isolation::Exclusive, move |view, now| admin::retire(view, &path.location, now)).await??))
}

/// The environments, and the locations that each selects now
#[utoipa::path(
    get, path = "/v1/environments", operation_id = "listEnvironments", tag = "fleet",
    responses((status = OK, description = "The environments", body = EnvironmentList), ApiError)
)]
pub(super) async fn environments(reader: Reader) -> Json<EnvironmentList> {
    Json(reader.read_all(environments::list))
}

async fn define(
    shared: &SharedView,
    writer: &Writer,
    access: &Access,
    name: &str,
    selector: Option<Selector>,
) -> JsonResult<Environment> {
    require_unlimited(access)?;
    let name = names::environment(name)?;
    let key = name.clone();
    let selector = writer.attempt(Isolation::Exclusive, move |view, _| admin::define(view, &key, selector)).await??;
    Ok(Json(environments::describe(&shared.read(), access, &name, &StoredEnvironment { selector, declared: false })))
}

/// Define an environment, or change it
#[utoipa::path(
    put, path = "/v1/environments/{name}", operation_id = "setEnvironment", tag = "fleet", request_body = NewEnvironment,
    params(("name" = String, Path, description = "The environment's name")),
    responses((status = OK, description = "The environment", body = Environment), ApiError)
)]
pub(super) async fn set_environment(
    Admin(caller): Admin,
    shared: Part<SharedView>,
    writer: Part<Writer>,
    InPath(name): InPath<String>,
    body: JsonBody<NewEnvironment>,
) -> JsonResult<Environment> {
    let selector = Selector::try_from(body?.0.selector).map_err(FilterError::Selector)?;
    define(&shared, &writer, &caller.token.access(), &name, Some(selector)).await
}

/// Delete an environment
#[utoipa::path(
    delete, path = "/v1/environments/{name}", operation_id = "deleteEnvironment", tag = "fleet",
    params(("name" = String, Path, description = "The environment's name")),
    responses((status = OK, description = "The environment that was", body = Environment), ApiError)
)]
pub(super) async fn delete_environment(
    Admin(caller): Admin,
    shared: Part<SharedView>,
    writer: Part<Writer>,
    InPath(name): InPath<String>,
) -> JsonResult<Environment> {
    define(&shared, &writer, &caller.token.access(), &name, None).await
}

/// The fleet as it stands, as a fleet file
#[utoipa::path(
    get, path = "/v1/exports/fleet", operation_id = "exportFleet", tag = "fleet",
    responses((status = OK, description = "The file", body = FleetExport), ApiError)
)]
pub(super) async fn export(Admin(caller): Admin, shared: Part<SharedView>) -> JsonResult<FleetExport> {
    require_unlimited(&caller.token.access())?;
    Ok(Json(FleetExport { yaml: crate::fleet::export(&shared.read()) }))
}

/// Hand all that a fleet file declared over to the API
///
/// Locations, labels, tokens and environments stay, and can be changed by hand again. Nothing is expected any more. It
/// is refused while the aggregator follows a file.
#[utoipa::path(
    post, path = "/v1/fleet/release", operation_id = "releaseFleet", tag = "fleet",
    responses((status = OK, description = "The fleet as it was declared", body = FleetExport), ApiError)
)]
pub(super) async fn release(
    Admin(caller): Admin,
    writer: Part<Writer>,
    fleet_file: Part<FleetFileStatus>,
) -> JsonResult<FleetExport> {
    require_unlimited(&caller.token.access())?;
    if fleet_file.is_followed() {
        let why = "the aggregator follows a fleet file; start it without --fleet-file first";
        return Err(ApiError::new(StatusCode::CONFLICT, "declared_in_file", why));
    }
    let released =
        writer.submit(Isolation::Exclusive, |view, _| (admin::undeclare_all(view), crate::fleet::export(view)));
    Ok(Json(FleetExport { yaml: released.await? }))
}
