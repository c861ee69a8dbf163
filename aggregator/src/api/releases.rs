//! Releases, and how far a commit has got.

use adsum_model::api::{Filter, ReleaseList, Where, WhereQuery};
use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;

use super::error::ApiError;
use super::extract::{InQuery, JsonResult};
use crate::query::Reader;
use crate::query::releases::{commit, list};
use crate::tasks::off_the_async_threads;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct PageParameter {
    /// The `next` of the page before.
    after: Option<String>,
}

/// Each release in each of its locations
///
/// With its chart version or commit, its stage and its worst member. The release that `release` names also has its
/// members, its steps and what its GitOps tool says.
#[utoipa::path(
    get, path = "/v1/releases", operation_id = "listReleases", tag = "questions", params(Filter, PageParameter),
    responses((status = OK, description = "A page of releases", body = ReleaseList), ApiError)
)]
pub(super) async fn releases(
    reader: Reader,
    InQuery(filter): InQuery<Filter>,
    InQuery(PageParameter { after }): InQuery<PageParameter>,
) -> JsonResult<ReleaseList> {
    Ok(Json(off_the_async_threads(move || list::page(&reader, &filter, after.as_deref())).await?))
}

/// How far a commit has got in each location
///
/// adsum reads no repository. A caller with a checkout can sort `otherCommits` into `later` and `earlier`, and ask again.
#[utoipa::path(
    get, path = "/v1/where", operation_id = "getWhere", tag = "questions", params(WhereQuery, Filter),
    responses((status = OK, description = "Each location's stage", body = Where), ApiError)
)]
pub(super) async fn commit(
    reader: Reader,
    InQuery(query): InQuery<WhereQuery>,
    InQuery(filter): InQuery<Filter>,
) -> JsonResult<Where> {
    Ok(Json(off_the_async_threads(move || commit::locate(&reader, &filter, &query)).await?))
}
