//! Questions about the fleet: the matrix, why, the history and the gate.

use std::time::Duration;

use adsum_model::api::{Filter, Gate, GateQuery, History, Matrix, MatrixQuery, Pins, Why};
use adsum_model::time::{Timestamp, parse_duration};
use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;

use super::auth::Reader;
use super::error::ApiError;
use super::extract::{InQuery, JsonBody, JsonResult, Part};
use crate::link::Links;
use crate::query::matrix::MatrixFilter;
use crate::query::search::Search;
use crate::query::{QueryError, gate, history, matrix, why};
use crate::selection::Selection;
use crate::state::SharedView;
use crate::store::{PageBounds, StoreReader};

const DEFAULT_PAGE: usize = 100;
const MAX_PAGE: usize = 1_000;

fn page_size(limit: Option<usize>) -> usize {
    limit.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE)
}

/// Workloads against locations or environments
///
/// With each one's version and state, and where it has drifted.
#[utoipa::path(
    get, path = "/v1/matrix", operation_id = "getMatrix", tag = "questions", params(Filter, MatrixQuery),
    responses((status = OK, description = "A page of the matrix", body = Matrix), ApiError)
)]
pub(super) async fn matrix(
    Reader(caller): Reader,
    shared: Part<SharedView>,
    InQuery(filter): InQuery<Filter>,
    InQuery(query): InQuery<MatrixQuery>,
) -> JsonResult<Matrix> {
    let matrix_filter = MatrixFilter {
        by: query.by,
        states: matrix::parse_states(query.state.iter().flat_map(|list| list.split(',')))?,
        image: query.image.as_deref().map(str::parse).transpose()?,
        search: Search::default(),
        only_drift: query.drift == Some(true),
    };
    let limit = page_size(query.limit);
    Ok(Json(matrix::page(&shared, caller.token.grant, &filter, &matrix_filter, limit, query.after.as_deref())?))
}

/// Why a workload is not ready everywhere
///
/// Its causes grouped across the fleet, where nothing serves, and the last version that worked. `workload` is required.
#[utoipa::path(
    get, path = "/v1/why", operation_id = "getWhy", tag = "questions", params(Filter),
    responses((status = OK, description = "The causes", body = Why), ApiError)
)]
pub(super) async fn why(
    Reader(caller): Reader,
    shared: Part<SharedView>,
    store_reader: Part<StoreReader>,
    InQuery(filter): InQuery<Filter>,
) -> JsonResult<Why> {
    Ok(Json(why::explain(&shared, &store_reader, caller.token.grant, &filter).await?))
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
            limit: page_size(self.limit),
        })
    }
}

/// Stored transitions, newest first
///
/// Those of a workload come with those of the locations that have it. A page that has a `next` may be short.
#[utoipa::path(
    get, path = "/v1/history", operation_id = "getHistory", tag = "questions", params(Filter, PageParameters),
    responses((status = OK, description = "A page of transitions", body = History), ApiError)
)]
pub(super) async fn history(
    Reader(caller): Reader,
    shared: Part<SharedView>,
    store_reader: Part<StoreReader>,
    InQuery(filter): InQuery<Filter>,
    InQuery(period): InQuery<PageParameters>,
) -> JsonResult<History> {
    let mut selection = Selection::new(&filter, caller.token.grant, &shared.read())?;
    let workload = selection.resolve_workload(&shared.read())?;
    let bounds = period.bounds(shared.now(), store_reader.retention.age)?;
    Ok(Json(history::read(&shared, &store_reader, &selection, workload.as_ref(), bounds).await?))
}

/// Whether a version is up wherever it must be
///
/// The status is 200 for every verdict, and every key is always there. Before it says `passed` or `failed`, each
/// collector reads the workload afresh, which can take 8 s.
#[utoipa::path(
    get, path = "/v1/gate", operation_id = "getGate", tag = "questions", params(GateQuery),
    responses((status = OK, description = "The verdict", body = Gate), ApiError)
)]
pub(super) async fn gate(
    Reader(caller): Reader,
    shared: Part<SharedView>,
    links: Part<Links>,
    InQuery(query): InQuery<GateQuery>,
) -> JsonResult<Gate> {
    Ok(Json(gate::decide(&shared, &links, caller.token.grant, &query, &Pins::default()).await?))
}

/// The same, for a caller that asks again
///
/// It changes nothing. With the pins of the last answer, `current` keeps meaning the version that was first found, and
/// a target that has been replaced fails.
#[utoipa::path(
    post, path = "/v1/gate", operation_id = "followGate", tag = "questions", params(GateQuery), request_body = Pins,
    responses((status = OK, description = "The verdict", body = Gate), ApiError)
)]
pub(super) async fn gate_again(
    Reader(caller): Reader,
    shared: Part<SharedView>,
    links: Part<Links>,
    InQuery(query): InQuery<GateQuery>,
    pins: JsonBody<Pins>,
) -> JsonResult<Gate> {
    Ok(Json(gate::decide(&shared, &links, caller.token.grant, &query, &pins?.0).await?))
}
