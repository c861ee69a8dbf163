//! Alerts and silences.

use std::sync::Arc;

use adsum_model::api::{AlertList, Filter, NewSilence, ReceiverList, Silence, SilenceList};
use axum::Json;
use axum::extract::rejection::JsonRejection;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;

use super::address::BaseUrl;
use super::auth::{Admin, Operator, Reader};
use super::error::{ApiError, Checked};
use super::fleet::{may_change_fleet, may_change_locations};
use crate::alerts::{Alerting, silences};
use crate::query::alerts::{self, AlertQuery};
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
pub(super) async fn list(
    Reader(caller): Reader,
    State(shared): State<Arc<SharedView>>,
    State(writer): State<Arc<Writer>>,
    State(alerting): State<Arc<Alerting>>,
    BaseUrl(base): BaseUrl,
    Checked(Query(AlertParameters { location, selector, env, namespace, resolved })): Checked<Query<AlertParameters>>,
) -> Result<Json<AlertList>, ApiError> {
    let filter = Filter { location, selector, env, namespace, ..Filter::default() };
    let query = AlertQuery { filter, with_resolved: resolved, base_url: base };
    Ok(Json(alerts::list(&shared, &writer, &alerting, caller.token.grant, &query)?))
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
    State(shared): State<Arc<SharedView>>,
    State(alerting): State<Arc<Alerting>>,
) -> Result<Json<ReceiverList>, ApiError> {
    may_change_fleet(&caller.token.grant)?;
    Ok(Json(ReceiverList { items: alerting.sender.send_test(&shared).await }))
}

/// Silences
#[utoipa::path(
    get, path = "/v1/silences", operation_id = "listSilences", tag = "alerts",
    responses((status = OK, description = "Those that have not ended", body = SilenceList), ApiError)
)]
pub(super) async fn silences(Reader(caller): Reader, State(shared): State<Arc<SharedView>>) -> Json<SilenceList> {
    let time = shared.now();
    Json(SilenceList { items: silences::list(&shared.read(), &caller.token.grant, time), time })
}

/// Silence some locations
///
/// Trouble that outlasts the silence fires when it ends. An alert that fires already is still resolved.
#[utoipa::path(
    post, path = "/v1/silences", operation_id = "createSilence", tag = "alerts", request_body = NewSilence,
    responses((status = CREATED, description = "The silence", body = Silence), ApiError)
)]
pub(super) async fn silence(
    Operator(caller): Operator,
    State(writer): State<Arc<Writer>>,
    body: Result<Json<NewSilence>, JsonRejection>,
) -> Result<(StatusCode, Json<Silence>), ApiError> {
    may_change_locations(&caller.token.grant)?;
    let Json(request) = body?;
    let token = caller.token;
    let made =
        writer.attempt(Isolation::Exclusive, move |view, now| silences::create(view, request, &token, now)).await??;
    tracing::info!(
        silence = made.id,
        by = made.by,
        locations = made.locations.len(),
        "silenced until {}",
        made.until.to_seconds()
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
    State(writer): State<Arc<Writer>>,
    Checked(Path(id)): Checked<Path<String>>,
) -> Result<Json<Silence>, ApiError> {
    may_change_locations(&caller.token.grant)?;
    let grant = caller.token.grant;
    let ended = writer.attempt(Isolation::Exclusive, move |view, now| silences::end(view, &id, &grant, now)).await??;
    tracing::info!(silence = ended.id, "silence ended early");
    Ok(Json(ended))
}
