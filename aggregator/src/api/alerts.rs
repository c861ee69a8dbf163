//! Alerts and silences.

use adsum_model::api::{AlertList, Filter, NewSilence, ReceiverList, Silence, SilenceList};
use axum::Json;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;

use super::address::BaseUrl;
use super::auth::{Admin, Operator, require_unlimited};
use super::error::ApiError;
use super::extract::{InPath, InQuery, JsonBody, JsonResult, Part};
use crate::alerts::{Alerting, silences};
use crate::query::{Reader, alerts};
use crate::state::SharedView;
use crate::writer::{Isolation, Writer};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct AlertParameters {
    /// Only these locations, separated by commas.
    location: Option<String>,
    /// Only the locations that this label selector picks.
    selector: Option<String>,
    /// Only the locations of this environment.
    env: Option<String>,
    /// Only what affects this namespace.
    namespace: Option<String>,
    /// Also those that were resolved in the last seven days.
    #[serde(default)]
    resolved: bool,
}

/// Alerts
#[utoipa::path(
    get, path = "/v1/alerts", operation_id = "listAlerts", tag = "alerts", params(AlertParameters),
    responses((status = OK, description = "The alerts", body = AlertList), ApiError)
)]
pub(super) async fn list(reader: Reader, base: BaseUrl, query: InQuery<AlertParameters>) -> JsonResult<AlertList> {
    let InQuery(AlertParameters { location, selector, env, namespace, resolved }) = query;
    let filter = Filter { location, selector, env, namespace, ..Filter::default() };
    Ok(Json(alerts::list(&reader, &filter, resolved, &base.0)?))
}

/// Send every receiver a test alert
///
/// It is sent once, at once, and is not stored.
#[utoipa::path(
    post, path = "/v1/alerts/test", operation_id = "testReceivers", tag = "alerts",
    responses((status = OK, description = "How each receiver answered", body = ReceiverList), ApiError)
)]
pub(super) async fn test(
    Admin(caller): Admin,
    shared: Part<SharedView>,
    alerting: Part<Alerting>,
) -> JsonResult<ReceiverList> {
    require_unlimited(&caller.token.access())?;
    Ok(Json(ReceiverList { items: alerting.receivers.send_test(&shared).await }))
}

/// Silences
#[utoipa::path(
    get, path = "/v1/silences", operation_id = "listSilences", tag = "alerts",
    responses((status = OK, description = "Those that have not ended", body = SilenceList), ApiError)
)]
pub(super) async fn silences(reader: Reader) -> Json<SilenceList> {
    let time = reader.shared.now();
    Json(SilenceList { items: silences::list(&reader.shared.read(), reader.access(), time), time })
}

/// Silence some locations, or one workload
///
/// Trouble that outlasts the silence fires when it ends. An alert that fires already is still resolved.
#[utoipa::path(
    post, path = "/v1/silences", operation_id = "createSilence", tag = "alerts", request_body = NewSilence,
    responses((status = CREATED, description = "The silence", body = Silence), ApiError)
)]
pub(super) async fn silence(
    Operator(caller): Operator,
    writer: Part<Writer>,
    body: JsonBody<NewSilence>,
) -> Result<(StatusCode, Json<Silence>), ApiError> {
    let Json(request) = body?;
    let token = caller.token;
    let made =
        writer.attempt(Isolation::Exclusive, move |view, now| silences::create(view, request, &token, now)).await??;
    let until = made.until.to_seconds();
    tracing::info!(
        silence = made.id,
        by = made.by,
        workload = made.workload,
        locations = made.locations.len(),
        "silenced until {until}"
    );
    Ok((StatusCode::CREATED, Json(made)))
}

/// End a silence
#[utoipa::path(
    delete, path = "/v1/silences/{id}", operation_id = "endSilence", tag = "alerts",
    params(("id" = String, Path, description = "The silence's id")),
    responses((status = OK, description = "The silence", body = Silence), ApiError)
)]
pub(super) async fn end_silence(
    Operator(caller): Operator,
    writer: Part<Writer>,
    InPath(id): InPath<String>,
) -> JsonResult<Silence> {
    let access = caller.token.access();
    let ended = writer.attempt(Isolation::Exclusive, move |view, now| silences::end(view, &id, &access, now)).await??;
    tracing::info!(silence = ended.id, "silence ended early");
    Ok(Json(ended))
}
