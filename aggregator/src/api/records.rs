//! Lists of records.

use std::sync::Arc;

use adsum_model::access::Grant;
use adsum_model::api::{Filter, RecordList};
use adsum_model::freshness::Freshness;
use adsum_model::names::{Kind, LocationName, WorkloadKey};
use adsum_model::record::{Record, RelatedLink};
use adsum_model::verdict;
use axum::extract::{Query, State};
use axum::http::Uri;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::auth::Reader;
use super::error::{ApiError, Checked};
use super::page::RecordPage;
use super::questions::bad_page;
use crate::selection::Selection;
use crate::state::{LocatedEntry, SharedView};

const DEFAULT_PAGE: usize = 1_000;
const MAX_PAGE: usize = 5_000;

#[derive(Default, Deserialize, IntoParams)]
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

fn states(list: Option<&str>) -> Result<Vec<verdict::State>, ApiError> {
    let parse = |word: &str| {
        verdict::State::ALL.into_iter().find(|state| state.as_str() == word).ok_or_else(|| {
            let known = verdict::State::ALL.map(verdict::State::as_str).join(", ");
            ApiError::bad_request(&format!("{word:?} is not a state; the states are {known}"))
        })
    };
    list.iter().flat_map(|list| list.split(',')).map(parse).collect()
}

fn page_token(LocatedEntry { location, entry }: &LocatedEntry) -> String {
    format!("{}:{}:{}:{}", entry.key.namespace, entry.key.name, entry.key.kind, location.name)
}

fn position(token: &str) -> Result<(WorkloadKey, LocationName), ApiError> {
    let [namespace, name, kind, location] = token.split(':').collect::<Vec<_>>()[..] else {
        return Err(bad_page());
    };
    Ok((WorkloadKey::new(namespace, name, Kind(kind.into())), location.parse()?))
}

fn find(
    shared: &SharedView,
    grant: Grant,
    filter: &Filter,
    parameters: &RecordParameters,
    limit: usize,
    one_kind: bool,
) -> Result<RecordPage, ApiError> {
    let (states, after) =
        (states(parameters.state.as_deref())?, parameters.after.as_deref().map(position).transpose()?);
    let view = shared.read();
    let (selection, now) = (Selection::new(filter, grant, &view)?, shared.now());
    let basis = shared.policy.at(now);

    let wanted = |found: &LocatedEntry| {
        found.listed(basis).is_some_and(|freshness_proof| {
            let state = found.entry.state().shown(freshness_proof.freshness);
            (states.is_empty() || states.contains(&state))
                && parameters.freshness.is_none_or(|only| only == freshness_proof.freshness.shown(state))
        })
    };
    let is_meant = |found: &LocatedEntry| !one_kind || selection.is_first_of_its_name(&view, found);
    let mut found = selection.entries(&view, after.as_ref()).filter(is_meant).filter(wanted);
    let page: Vec<LocatedEntry> = found.by_ref().take(limit).collect();
    let next = found.next().and(page.last()).map(page_token);
    let unseen = selection.unseen(&view, &shared.policy, now);
    let suggestions = if page.is_empty() { selection.suggestions(&view, basis) } else { Vec::new() };
    let missing = if next.is_none() { selection.missing(&view) } else { Vec::new() };
    drop(found);
    drop(view);

    let list = RecordList {
        kind: "list".into(),
        item_kind: "deployment".into(),
        items: Vec::new(),
        time: now,
        links: Vec::new(),
        next,
        unseen,
        missing,
        suggestions,
    };
    Ok(RecordPage { list, found: page })
}

/// Records, filtered and paged
#[utoipa::path(
    get, path = "/v1/deployments", operation_id = "listDeployments", tag = "records", params(Filter, RecordParameters),
    responses((status = OK, description = "A page of records", body = RecordList), ApiError)
)]
pub(super) async fn list(
    Reader(caller): Reader,
    State(shared): State<Arc<SharedView>>,
    uri: Uri,
    Checked(Query(filter)): Checked<Query<Filter>>,
    Checked(Query(parameters)): Checked<Query<RecordParameters>>,
) -> Result<Response, ApiError> {
    let limit = parameters.limit.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE);
    let mut page = find(&shared, caller.token.grant, &filter, &parameters, limit, false)?;
    if let Some(next) = &page.list.next {
        let kept =
            uri.query().into_iter().flat_map(|query| query.split('&')).filter(|pair| !pair.starts_with("after="));
        let query: String = kept.map(|pair| format!("{pair}&")).collect();
        page.list.links.push(RelatedLink { rel: "next".into(), href: format!("{}?{query}after={next}", uri.path()) });
    }
    Ok(page.send(shared, Some))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct LocationPath {
    /// The location's name.
    pub(super) location: LocationName,
}

/// The records of one workload, of one kind in each location.
pub(super) fn of(shared: &SharedView, grant: Grant, workload: String) -> Result<RecordPage, ApiError> {
    let filter = Filter { workload: Some(workload), ..Filter::default() };
    find(shared, grant, &filter, &RecordParameters::default(), usize::MAX, true)
}

pub(super) fn only(
    shared: &SharedView,
    grant: Grant,
    workload: String,
    location: &LocationName,
) -> Result<Record, ApiError> {
    let filter = Filter { workload: Some(workload), location: Some(location.to_string()), ..Filter::default() };
    let (view, now) = (shared.read(), shared.now());
    let found = Selection::new(&filter, grant, &view)?.only(&view, &shared.policy, now);
    let record = found.and_then(|found| found.record(&shared.org, shared.policy.at(now)).ok_or_else(String::new));
    record.map_err(|why| ApiError::not_found(&why))
}
