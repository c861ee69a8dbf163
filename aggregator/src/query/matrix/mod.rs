//! Workloads against locations or environments.
//!
//! [`MatrixBuilder`] alone decides which rows and cells pass a filter. The API's pages and the console's grid both use it.

mod builder;
mod filter;
mod located;
mod record_search;
mod row;

use adsum_model::api::{Matrix, MatrixQuery, StateOrMissing};
use adsum_model::{ImagePattern, State, list_items};

pub(super) use self::builder::MatrixBuilder;
pub(super) use self::filter::{MatrixFilter, parse_states};
pub(super) use self::located::{LocatedWorkload, count_by_state};
pub(super) use self::record_search::RecordSearch;
use super::error::{QueryError, QueryResult};
use crate::selection::{FilterError, SelectedView};
use crate::state::{Facet, NamespacedName, next_name};

/// A page also ends once it has visited this many records, so that it takes about the same time in any fleet.
const RECORDS_PER_PAGE: usize = 5_000;

/// At most `limit` names, after the page whose `next` is the query's `after`.
pub(crate) fn page(selected: SelectedView<'_>, query: &MatrixQuery, limit: usize) -> QueryResult<Matrix> {
    let SelectedView { view, selection, .. } = selected;
    let filter = MatrixFilter {
        by: query.by,
        states: parse_states(query.state.iter().flat_map(|list| list_items(list)))?,
        image: query.image.as_deref().map(str::parse).transpose().map_err(FilterError::Image)?,
        search: RecordSearch::default(),
        only_drift: query.drift == Some(true),
    };
    let last = query.after.as_ref().map(|token| token.split_once(':').ok_or(QueryError::BadPage)).transpose()?;
    let first = last.map(|(namespace, name)| next_name(&(namespace.into(), name.into()))).unwrap_or_default();
    let builder = MatrixBuilder::new(selected, &filter);
    let facets = facets(selected, &filter);
    let with_expected = filter.image.is_none() && filter.has_state(StateOrMissing::Missing);
    let seek = |from: &NamespacedName| {
        let reported = match &facets {
            Some(facets) => facets.iter().filter_map(|facet| view.first_with(*facet, from)).min(),
            None => view.first_reported(from),
        };
        reported.into_iter().chain(with_expected.then(|| view.first_expected(from)).flatten()).min()
    };

    let mut names = selection.names(first, seek).peekable();
    let mut items = Vec::new();
    let mut names_shown = 0;
    let mut visited = 0;
    let mut next = None;
    while let Some(name) = names.next() {
        let (workloads, records) = builder.workloads(&name);
        let rows = workloads.iter().filter_map(|it| builder.filter(it, builder.search(it)));
        let rows = Vec::from_iter(rows.map(|row| builder.render(row, |_| true)));
        names_shown += usize::from(!rows.is_empty());
        visited += records + 1 + rows.len() * builder.unseen.len();
        items.extend(rows);
        if names_shown >= limit || visited >= RECORDS_PER_PAGE {
            next = names.peek().map(|_| format!("{}:{}", name.0, name.1));
            break;
        }
    }
    let columns = builder.columns();
    Ok(Matrix { by: filter.by, columns, items, time: selected.now, next, unseen: builder.unseen })
}

/// Every name that can pass the filters has one of these facets. There is no list if any name can pass.
fn facets(selected: SelectedView<'_>, filter: &MatrixFilter) -> Option<Vec<Facet>> {
    if let Some(image) = filter.image.as_ref().map(ImagePattern::parts) {
        // An image that is pinned by its digest may have no tag.
        return Some(vec![Facet::image(image.name(), image.tag.filter(|_| image.digest.is_none()))]);
    }
    if let Some(system) = selected.selection.system() {
        return Some(vec![Facet::system(system)]);
    }
    // A record of any state turns unknown when its location goes silent.
    let any_state_may_pass = filter.states.is_empty()
        || (filter.has_state(StateOrMissing::Of(State::Unknown))
            && selected.view.locations().any(|it| it.has_unproven_scope(selected.basis())));
    let states = State::ALL.into_iter().filter(|state| filter.has_state(StateOrMissing::Of(*state)));
    (!any_state_may_pass).then(|| states.map(Facet::state).collect())
}
