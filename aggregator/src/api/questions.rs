//! Questions about the fleet: the matrix, why, the history and the gate.

use std::sync::Arc;
use std::time::Duration;

use adsum_model::access::Grant;
use adsum_model::api::{Filter, Gate, GateQuery, History, Matrix, MatrixQuery, Pins, Why};
use adsum_model::gate::GateTerms;
use adsum_model::names::{Kind, WorkloadRef};
use adsum_model::time::{Timestamp, parse_duration};
use axum::Json;
use axum::extract::rejection::JsonRejection;
use axum::extract::{Query, State};
use serde::Deserialize;
use utoipa::IntoParams;

use super::auth::Reader;
use super::error::{ApiError, Checked};
use crate::link::Links;
use crate::query::{deletions, gate, history, matrix, why};
use crate::selection::{FilterError, Selection};
use crate::state::{SharedView, View};
use crate::store::{PageBounds, StoreReader};

const DEFAULT_PAGE: usize = 100;
const MAX_PAGE: usize = 1_000;

fn page_size(limit: Option<usize>) -> usize {
    limit.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE)
}

pub(super) fn bad_page() -> ApiError {
    ApiError::bad_request("`after` must be the `next` of an earlier page")
}

/// A selection of one workload, whose namespace is looked up if it was left out.
fn one_workload(view: &View, filter: &Filter, grant: Grant) -> Result<(Selection, WorkloadRef), ApiError> {
    let mut selection = Selection::new(filter, grant, view)?;
    let workload = selection.resolve_workload(view)?;
    Ok((selection, workload.ok_or(FilterError::NoWorkload)?))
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
    State(shared): State<Arc<SharedView>>,
    Checked(Query(filter)): Checked<Query<Filter>>,
    Checked(Query(query)): Checked<Query<MatrixQuery>>,
) -> Result<Json<Matrix>, ApiError> {
    let position = |token: &str| token.split_once(':').map(|(namespace, name)| (namespace.into(), name.into()));
    let asked = matrix::Asked {
        by: query.by,
        standings: matrix::standings(query.state.iter().flat_map(|list| list.split(',')))?,
        image: query.image.as_deref().map(str::parse).transpose()?,
        only_drift: query.drift == Some(true),
        only_columns: None,
        limit: page_size(query.limit),
        after: query.after.map(|token| position(&token).ok_or_else(bad_page)).transpose()?,
    };
    let view = shared.read();
    let selection = Selection::new(&filter, caller.token.grant, &view)?;
    Ok(Json(matrix::answer(&view, &selection, &asked, &shared.policy, shared.now())))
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
    State(shared): State<Arc<SharedView>>,
    State(store_reader): State<Arc<StoreReader>>,
    Checked(Query(filter)): Checked<Query<Filter>>,
) -> Result<Json<Why>, ApiError> {
    let (selection, workload) = one_workload(&shared.read(), &filter, caller.token.grant)?;
    let mut answer = why::answer(&shared.read(), &selection, &workload, &shared.policy, shared.now());
    why::add_deletions(&mut answer, deletions::recent(&shared, &store_reader, &selection, &workload).await);
    Ok(Json(answer))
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
    pub(super) fn window(self, now: Timestamp, kept: Duration) -> Result<PageBounds, ApiError> {
        let asked = self.since.as_deref().map(parse_duration).transpose().map_err(ApiError::bad_request)?;
        Ok(PageBounds {
            before: self.after.map_or(Ok(i64::MAX), |token| token.parse()).map_err(|_| bad_page())?,
            since: now - asked.unwrap_or(kept).min(kept),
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
    State(shared): State<Arc<SharedView>>,
    State(store_reader): State<Arc<StoreReader>>,
    Checked(Query(filter)): Checked<Query<Filter>>,
    Checked(Query(period)): Checked<Query<PageParameters>>,
) -> Result<Json<History>, ApiError> {
    let mut selection = Selection::new(&filter, caller.token.grant, &shared.read())?;
    let workload = selection.resolve_workload(&shared.read())?;
    let window = period.window(shared.now(), store_reader.retention.age)?;
    let answer = history::answer(&shared, &store_reader, &selection, workload.as_ref(), window).await;
    answer.map(Json).map_err(|why| ApiError::unreadable("the history", &why))
}

async fn decide(
    shared: &SharedView,
    links: &Links,
    grant: Grant,
    query: &GateQuery,
    pins: &Pins,
) -> Result<Json<Gate>, ApiError> {
    let terms = GateTerms::try_from(query)?;
    if terms.target.current && query.namespace.is_none() && !query.workload.contains('/') {
        let why = "`current` needs the workload's namespace, or another of its name could pass for it";
        return Err(ApiError::bad_request(why));
    }
    let (selection, workload) = one_workload(&shared.read(), &query.filter(), grant)?;
    if let Some(word) = workload.kind.as_ref().filter(|word| Kind::known(word).is_none())
        && selection.entries(&shared.read(), None).next().is_none()
    {
        return Err(ApiError::bad_request(&format!("{word:?} is not a kind of workload")));
    }
    if selection.may_exceed_its_token(&shared.read()) {
        return Err(ApiError::forbidden(
            "the token is limited to some locations, so the gate could miss others; name them, or an environment within them",
        ));
    }
    let answer = gate::answer(shared, links, &selection, &workload, &terms, pins).await;
    answer.map(Json).map_err(|shared| ApiError::bad_request(&shared.to_string()))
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
    State(shared): State<Arc<SharedView>>,
    State(links): State<Arc<Links>>,
    Checked(Query(query)): Checked<Query<GateQuery>>,
) -> Result<Json<Gate>, ApiError> {
    decide(&shared, &links, caller.token.grant, &query, &Pins::default()).await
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
    State(shared): State<Arc<SharedView>>,
    State(links): State<Arc<Links>>,
    Checked(Query(query)): Checked<Query<GateQuery>>,
    pins: Result<Json<Pins>, JsonRejection>,
) -> Result<Json<Gate>, ApiError> {
    decide(&shared, &links, caller.token.grant, &query, &pins?.0).await
}
