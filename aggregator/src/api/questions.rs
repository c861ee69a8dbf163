//! Questions about the fleet: its status, the matrix, why, what changed, the history and the gate.

use std::time::Duration;

use adsum_model::api::{Diff, Filter, FleetStatus, Gate, GateQuery, History, Matrix, MatrixQuery, Pins, Why};
use adsum_model::{Timestamp, parse_duration};
use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;

use super::error::ApiError;
use super::extract::{InQuery, JsonBody, JsonResult};
use crate::query::{QueryError, Reader, diff, gate, history, matrix, status, why};
use crate::store::PageBounds;

const DEFAULT_PAGE: usize = 100;
const MAX_PAGE: usize = 1_000;

fn page_size(limit: Option<usize>) -> usize {
    limit.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct TimeParameter {
    /// The fleet as it was known at this time, in RFC 3339, and not as it is.
    #[param(value_type = Option<String>, format = DateTime)]
    at: Option<Timestamp>,
}

/// What is wrong, and what has lately changed
///
/// Outages, what cannot be seen, other trouble by cause, rollouts under way, and the changes of the last hour.
#[utoipa::path(
    get, path = "/v1/status", operation_id = "getStatus", tag = "questions", params(Filter, TimeParameter),
    responses((status = OK, description = "The status", body = FleetStatus), ApiError)
)]
pub(super) async fn status(
    reader: Reader,
    InQuery(filter): InQuery<Filter>,
    InQuery(TimeParameter { at }): InQuery<TimeParameter>,
) -> JsonResult<FleetStatus> {
    Ok(Json(status::read(reader.at(at).await?, &filter).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct DiffParameter {
    /// Two locations or environments to compare, as `A,B`. Write `env:NAME` if a location has an environment's name.
    between: Option<String>,
}

/// What changed in a workload's template, or what differs between two places
///
/// `workload` is required. Environment values, commands, arguments and annotations show only their names.
#[utoipa::path(
    get, path = "/v1/diff", operation_id = "getDiff", tag = "questions", params(Filter, DiffParameter),
    responses((status = OK, description = "The changes, or the comparison", body = Diff), ApiError)
)]
pub(super) async fn diff(
    reader: Reader,
    InQuery(filter): InQuery<Filter>,
    InQuery(DiffParameter { between }): InQuery<DiffParameter>,
) -> JsonResult<Diff> {
    Ok(Json(diff::read(&reader, &filter, between.as_deref())?))
}

/// Workloads against locations or environments
///
/// With each one's version and state, and where it has drifted.
#[utoipa::path(
    get, path = "/v1/matrix", operation_id = "getMatrix", tag = "questions", params(Filter, MatrixQuery),
    responses((status = OK, description = "A page of the matrix", body = Matrix), ApiError)
)]
pub(super) async fn matrix(
    reader: Reader,
    InQuery(filter): InQuery<Filter>,
    InQuery(query): InQuery<MatrixQuery>,
) -> JsonResult<Matrix> {
    let reader = reader.at(query.at).await?;
    Ok(Json(reader.read(&filter, |selected| matrix::page(selected, &query, page_size(query.limit)))?))
}

/// Why a workload is not ready everywhere
///
/// Its causes grouped across the fleet, where nothing serves, and the last version that worked. `workload` is required.
#[utoipa::path(
    get, path = "/v1/why", operation_id = "getWhy", tag = "questions", params(Filter),
    responses((status = OK, description = "The causes", body = Why), ApiError)
)]
pub(super) async fn why(reader: Reader, InQuery(filter): InQuery<Filter>) -> JsonResult<Why> {
    Ok(Json(why::explain(&reader, &filter).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct PageParameters {
    /// Only those of this last stretch of time, such as `2h`.
    since: Option<String>,
    /// The most in the page: 100 unless given, and at most 1,000.
    limit: Option<usize>,
    /// The `next` of the page before.
    after: Option<String>,
}

impl PageParameters {
    pub(super) fn bounds(self, now: Timestamp, retention: Duration) -> Result<PageBounds, ApiError> {
        let asked = self.since.as_deref().map(parse_duration).transpose().map_err(ApiError::bad_request)?;
        Ok(PageBounds {
            before: self.after.map_or(Ok(i64::MAX), |token| token.parse()).map_err(|_| QueryError::BadPage)?,
            since: now - asked.unwrap_or(retention).min(retention),
            until: None,
            limit: page_size(self.limit),
        })
    }
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct PeriodParameters {
    /// Only those from this time on, in RFC 3339. It takes the place of `since`.
    #[param(value_type = Option<String>, format = DateTime)]
    from: Option<Timestamp>,
    /// Only those up to this time.
    #[param(value_type = Option<String>, format = DateTime)]
    to: Option<Timestamp>,
}

/// Stored transitions, newest first
///
/// Those of a workload come with those of the locations that have it. A page that has a `next` may be short.
#[utoipa::path(
    get, path = "/v1/history", operation_id = "getHistory", tag = "questions", params(Filter, PageParameters, PeriodParameters),
    responses((status = OK, description = "A page of transitions", body = History), ApiError)
)]
pub(super) async fn history(
    reader: Reader,
    InQuery(filter): InQuery<Filter>,
    InQuery(page): InQuery<PageParameters>,
    InQuery(PeriodParameters { from, to }): InQuery<PeriodParameters>,
) -> JsonResult<History> {
    if from.zip(to).is_some_and(|(from, to)| from > to) {
        return Err(ApiError::bad_request("`from` is later than `to`"));
    }
    let selection = history::select(&reader, &filter, from.or(to)).await?;
    let now = reader.shared.now();
    let mut bounds = page.bounds(now, reader.sources.store.retention.age)?;
    bounds.since = from.unwrap_or(bounds.since.min(to.unwrap_or(now)));
    bounds.until = to.or(from.map(|_| now));
    Ok(Json(history::read(&reader, &selection, bounds).await?))
}

/// Whether a version is up wherever it must be
///
/// The status is 200 for every verdict, and every key is always there. Before it says `passed` or `failed`, each
/// collector reads the workload afresh, which can take 8 s.
#[utoipa::path(
    get, path = "/v1/gate", operation_id = "getGate", tag = "questions", params(GateQuery),
    responses((status = OK, description = "The verdict", body = Gate), ApiError)
)]
pub(super) async fn gate(reader: Reader, InQuery(query): InQuery<GateQuery>) -> JsonResult<Gate> {
    Ok(Json(gate::decide(&reader, &query, &Pins::default()).await?))
}

/// The same, for a caller that asks again
///
/// It changes nothing. With the pins of the last answer, `current` keeps meaning the version that was first found, and
/// a target that has been replaced fails. The body can also give the workloads of a manifest.
#[utoipa::path(
    post, path = "/v1/gate", operation_id = "followGate", tag = "questions", params(GateQuery), request_body = Pins,
    responses((status = OK, description = "The verdict", body = Gate), ApiError)
)]
pub(super) async fn gate_again(reader: Reader, query: InQuery<GateQuery>, pins: JsonBody<Pins>) -> JsonResult<Gate> {
    Ok(Json(gate::decide(&reader, &query.0, &pins?.0).await?))
}
