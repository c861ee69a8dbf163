//! Lists of records.

use adsum_model::api::{Filter, RecordList};
use adsum_model::record::RelatedLink;
use adsum_model::{Freshness, State, list_items};
use axum::http::Uri;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::error::ApiError;
use super::extract::InQuery;
use super::page;
use crate::query::Reader;
use crate::query::records::{self, RecordQuery};

const DEFAULT_PAGE: usize = 1_000;
const MAX_PAGE: usize = 5_000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct RecordParameters {
    /// Only records in these states, separated by commas.
    state: Option<String>,
    /// Only records of this freshness.
    freshness: Option<Freshness>,
    /// The most records in the page: 1,000 unless given, and at most 5,000.
    limit: Option<usize>,
    /// The `next` of the page before.
    after: Option<String>,
}

fn parse_states(list: Option<&str>) -> Result<Vec<State>, ApiError> {
    let parse = |word: &str| {
        State::ALL.into_iter().find(|state| state.as_str() == word).ok_or_else(|| {
            let known = State::ALL.map(State::as_str).join(", ");
            ApiError::bad_request(&format!("{word:?} is not a state; the states are {known}"))
        })
    };
    list.iter().flat_map(|list| list_items(list)).map(parse).collect()
}

/// Records, filtered and paged
#[utoipa::path(
    get, path = "/v1/deployments", operation_id = "listDeployments", tag = "records", params(Filter, RecordParameters),
    responses((status = OK, description = "A page of records", body = RecordList), ApiError)
)]
pub(super) async fn list(
    reader: Reader,
    uri: Uri,
    InQuery(filter): InQuery<Filter>,
    InQuery(parameters): InQuery<RecordParameters>,
) -> Result<Response, ApiError> {
    let query = RecordQuery {
        states: parse_states(parameters.state.as_deref())?,
        freshness: parameters.freshness,
        one_kind_each: false,
        limit: Some(parameters.limit.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE)),
        after: parameters.after,
    };
    let mut page = reader.read(&filter, |selected| records::page(selected, &query))?;
    if let Some(next) = &page.list.next {
        let pairs = uri.query().into_iter().flat_map(|query| query.split('&'));
        let query: String = pairs.filter(|pair| !pair.starts_with("after=")).map(|pair| format!("{pair}&")).collect();
        page.list.links.push(RelatedLink { rel: "next".into(), href: format!("{}?{query}after={next}", uri.path()) });
    }
    Ok(page::respond(page, reader, Some))
}
