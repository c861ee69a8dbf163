//! The rows and columns of the matrix that are on screen. A survey says which there are; their cells are read afresh.

use std::collections::HashSet;
use std::ops::Range;

use adsum_model::Text;
use adsum_model::api::{Axis, Grid, GridRow, ListWindow};
use adsum_model::names::WorkloadKey;

use super::scan_cache::{Question, Survey};
use crate::query::matrix::{Asked, Sheet, Spot, by_standing};
use crate::selection::Selection;
use crate::state::SharedView;

const MAX_ROWS: usize = 100;
const MAX_COLUMNS: usize = 50;

/// A span past the end is moved back, since the list may have shrunk under the reader.
fn within(total: usize, span: ListWindow, most: usize) -> Range<usize> {
    let count = span.count.min(most).min(total);
    let first = span.first.min(total - count);
    first..first + count
}

pub(super) fn window(
    shared: &SharedView,
    selection: &Selection,
    question: &Question,
    survey: &Survey,
    rows: ListWindow,
    columns: ListWindow,
) -> Grid {
    let (row_count, column_count) = (survey.rows.len(), survey.columns.len());
    let (rows, columns) = (within(row_count, rows, MAX_ROWS), within(column_count, columns, MAX_COLUMNS));
    let (first_row, first_column, columns) = (rows.start, columns.start, survey.columns[columns].to_vec());
    let only_columns = Some(columns.iter().map(|column| Text::from(&column.name)).collect());
    let (asked, view) = (Asked { only_columns, ..Asked::everything(question.by) }, shared.read());
    let sheet = Sheet::new(&view, selection, &asked, &shared.policy, shared.now());

    let row = |key: &WorkloadKey| {
        let (kinds, _) = sheet.spots(&(key.namespace.clone(), key.name.clone()));
        let spots = kinds.into_iter().find(|(other, _)| other == key).map(|(_, spots)| spots).unwrap_or_default();
        let found = question.search.among(key, &spots);
        // A location's column is left out if it does not fit. An environment's stays, so its cell must leave it out.
        let fitting: Option<HashSet<_>> = (question.by == Axis::Environment).then(|| {
            let has_the_state =
                |it: &&&Spot<'_>| question.standings.is_empty() || question.standings.contains(&it.standing);
            found.iter().filter(has_the_state).map(|spot| spot.location).collect()
        });
        let row = sheet.row(key, &spots, |spot| fitting.as_ref().is_none_or(|only| only.contains(spot.location)));
        let (cells, groups, unseen, drift) =
            row.map(|it| (it.cells, it.groups, it.unseen, it.drift)).unwrap_or_default();
        GridRow {
            workload: key.qualified_name(),
            kind: key.kind.clone(),
            states: by_standing(found),
            cells,
            groups,
            unseen,
            drift: drift.into_iter().map(|it| it.message).collect(),
        }
    };
    let rows = survey.rows[rows].iter().map(row).collect();
    Grid { by: question.by, row_count, column_count, first_row, first_column, columns, rows }
}
