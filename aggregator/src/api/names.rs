//! The names that a filter can have.

use adsum_model::api::{Filter, NameList, NameQuery, UnknownNameList};
use axum::Json;

use super::error::ApiError;
use super::extract::{InQuery, JsonResult};
use crate::query::{Reader, names};

/// Names that a filter can have
///
/// Those within the given filter, for completing what someone types.
#[utoipa::path(
    get, path = "/v1/names", operation_id = "listNames", tag = "questions", params(Filter, NameQuery),
    responses((status = OK, description = "The names", body = NameList), ApiError)
)]
pub(super) async fn list(reader: Reader, filter: InQuery<Filter>, query: InQuery<NameQuery>) -> JsonResult<NameList> {
    reader.read(&filter.0, |selected| Ok(Json(names::list(selected, &query.0))))
}

/// The names in a filter that select nothing
///
/// Each comes with the nearest that are known. Ask when an answer is empty, to tell a typo from good news.
#[utoipa::path(
    get, path = "/v1/names/unknown", operation_id = "listUnknownNames", tag = "questions", params(Filter),
    responses((status = OK, description = "The names", body = UnknownNameList), ApiError)
)]
pub(super) async fn unknown(reader: Reader, InQuery(filter): InQuery<Filter>) -> JsonResult<UnknownNameList> {
    reader.read(&filter, |selected| Ok(Json(UnknownNameList { items: selected.unknown_names() })))
}
