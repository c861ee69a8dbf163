//! The HTTP routes. The OpenAPI document is generated from the same declarations.

mod address;
mod alerts;
mod auth;
mod backup;
mod browser;
mod certificates;
mod console;
mod cpln;
mod error;
mod extract;
mod fleet;
mod host_metrics;
mod live;
mod loading;
mod locations;
mod mcp;
mod metrics;
mod names;
mod page;
mod parameters;
mod parts;
mod peers;
mod questions;
mod records;
mod releases;
mod server;
mod sessions;
mod sign_in;
mod sockets;
mod sso;
mod stream;
mod tokens;
mod upgrade;
mod workload_metrics;

use adsum_model::api::{STORE_UNAVAILABLE, StreamMessage, Subscription};
use adsum_model::link::MAX_MESSAGE_BYTES;
use adsum_model::session::ChosenReplica;
use axum::extract::DefaultBodyLimit;
use axum::http::{Method, StatusCode, Uri};
use axum::{Extension, Json, Router};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouterExt};
use utoipa_axum::routes;

use self::address::Listener;
pub use self::address::PublicAddress;
use self::error::ApiError;
use self::extract::Part;
pub use self::loading::while_loading;
pub(crate) use self::metrics::ProcessMetrics;
pub(crate) use self::parts::ApiParts;
pub(crate) use self::server::{local_authority, serve};
pub(crate) use self::sockets::Sockets;
use crate::query::Reader;
use crate::writer::Writer;

const MAX_BODY_BYTES: usize = 64 << 10;
/// Room for the pins of 200 workloads in each of 500 locations.
const MAX_PINS_BYTES: usize = 8 << 20;

#[derive(OpenApi)]
#[openapi(
    info(title = "adsum", description = "Read-only deployment status for a fleet of Kubernetes clusters."),
    components(schemas(StreamMessage, Subscription, ChosenReplica)),
    security(("token" = []))
)]
struct Document;

fn documented() -> OpenApiRouter<ApiParts> {
    let mut document = Document::openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    OpenApiRouter::with_openapi(document)
        .routes(routes!(records::list))
        .routes(routes!(cpln::deployments::of_workload))
        .routes(routes!(cpln::deployments::one))
        .routes(routes!(sockets::watch))
        .routes(routes!(questions::status))
        .routes(routes!(questions::diff))
        .routes(routes!(questions::matrix))
        .routes(routes!(questions::why))
        .routes(routes!(questions::history))
        .routes(routes!(questions::gate, questions::gate_again).layer(DefaultBodyLimit::max(MAX_PINS_BYTES)))
        .routes(routes!(releases::releases))
        .routes(routes!(releases::commit))
        .routes(routes!(certificates::list))
        .routes(routes!(names::list))
        .routes(routes!(names::unknown))
        .routes(routes!(locations::list))
        .routes(routes!(locations::one))
        .routes(routes!(locations::replicas))
        .routes(routes!(locations::for_ctrlplane))
        .routes(routes!(sessions::open))
        .routes(routes!(sessions::audit))
        .routes(routes!(alerts::list))
        .routes(routes!(alerts::test))
        .routes(routes!(alerts::silences, alerts::silence))
        .routes(routes!(alerts::end_silence))
        .routes(routes!(fleet::label))
        .routes(routes!(fleet::retire))
        .routes(routes!(fleet::environments))
        .routes(routes!(fleet::set_environment, fleet::delete_environment))
        .routes(routes!(fleet::export))
        .routes(routes!(fleet::release))
        .routes(routes!(tokens::list, tokens::create))
        .routes(routes!(tokens::own))
        .routes(routes!(tokens::whoami))
        .routes(routes!(tokens::revoke))
        .routes(routes!(sign_in::sign_in, sign_in::sign_out))
        .routes(routes!(sign_in::link))
        .routes(routes!(sso::providers))
        .routes(routes!(sso::authorize))
        .routes(routes!(sso::device))
        .routes(routes!(sso::token))
        .routes(routes!(mcp::serve))
        .routes(routes!(backup::download))
        .routes(routes!(sockets::live))
        .routes(routes!(sockets::link))
        .routes(routes!(sessions::dial_back))
        .routes(routes!(peers::ask).layer(DefaultBodyLimit::max(MAX_MESSAGE_BYTES)))
        .routes(routes!(peers::tunnel))
        .routes(routes!(metrics::scrape))
        .routes(routes!(description))
        .routes(routes!(health))
        .routes(routes!(readiness))
}

/// The OpenAPI document.
pub fn openapi() -> utoipa::openapi::OpenApi {
    documented().into_openapi()
}

/// The paths that are served for the `cpln` CLI alone, and are not in that document.
pub fn cpln_paths() -> impl Iterator<Item = String> {
    cpln::table().into_iter().map(|(path, _)| path)
}

fn router(parts: ApiParts, listener: Listener) -> Router {
    Router::from(documented())
        .route_layer(axum::middleware::from_fn(parameters::check))
        .merge(cpln::routes())
        .merge(console::routes())
        .fallback(|method, uri| async move { unrouted(&method, &uri, false) })
        .method_not_allowed_fallback(|method, uri| async move { unrouted(&method, &uri, true) })
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(Extension(listener))
        .layer(Extension(cpln::RecentInvocations::default()))
        .with_state(parts)
}

fn unrouted(method: &Method, uri: &Uri, path_exists: bool) -> ApiError {
    let about_workloads = ["/v1/deployments", "/v1/locations"].iter().any(|it| uri.path().starts_with(it));
    let about_the_roster = ["/labels", "/retire"].iter().any(|it| path_exists && uri.path().ends_with(it));
    if let Some(error) = cpln::unrouted(method, uri.path()) {
        error
    } else if about_workloads && !about_the_roster && !method.is_safe() {
        ApiError::read_only()
    } else if path_exists {
        let message = format!("this route does not take {method}");
        ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", message)
    } else {
        ApiError::not_found("no such route; /v1/openapi.json lists them")
    }
}

/// This document
#[utoipa::path(get, path = "/v1/openapi.json", tag = "service", responses((status = OK, description = "The document", body = Object), ApiError))]
async fn description(_: Reader) -> Json<utoipa::openapi::OpenApi> {
    Json(openapi())
}

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "service", security(()), responses((status = OK, description = "It is", body = String)))]
async fn health() -> &'static str {
    "ok\n"
}

/// Whether the store takes writes
#[utoipa::path(get, path = "/readyz", tag = "service", security(()), responses((status = OK, description = "It does", body = String), ApiError))]
async fn readiness(writer: Part<Writer>) -> Result<&'static str, ApiError> {
    let health = writer.health();
    if health.has_changed().is_err() {
        return Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, STORE_UNAVAILABLE, "the store is closed"));
    }
    health.borrow().failure.clone().map_or(Ok("ok\n"), |failure| Err(failure.into()))
}
