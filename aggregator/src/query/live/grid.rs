//! The rows and columns of the matrix that are on screen. A scan says which there are, and their cells are read anew.

use std::collections::BTreeSet;

use adsum_model::WorkloadKey;
use adsum_model::api::{Grid, GridRow, ListWindow};

use super::paging::window_range;
use super::progress;
use crate::query::matrix::{MatrixBuilder, MatrixFilter, count_by_state};
use crate::query::scan::FleetScan;
use crate::selection::SelectedView;
use crate::state::name_of;

const MAX_ROWS: usize = 250;
const MAX_COLUMNS: usize = 50;

pub(super) fn window(
    selected: SelectedView<'_>,
    filter: &MatrixFilter,
    scan: &FleetScan,
    rows: ListWindow,
    columns: ListWindow,
) -> Grid {
    let rows = window_range(scan.rows.len(), rows, MAX_ROWS);
    let columns = window_range(scan.columns.len(), columns, MAX_COLUMNS);
    let in_view: BTreeSet<&str> = scan.columns[columns.clone()].iter().map(|it| it.name.as_str()).collect();
    let builder = MatrixBuilder::new(selected, filter);
    // A row that has stopped passing the filter since the scan is empty until the next one.
    let row = |key: &WorkloadKey| {
        let empty = GridRow { workload: key.qualified_name(), kind: key.kind.clone(), ..GridRow::default() };
        let (workloads, _) = builder.workloads(&name_of(key));
        let Some(workload) = workloads.iter().find(|it| it.key == *key) else { return empty };
        let found = builder.search(workload);
        let states = count_by_state(found.iter().copied());
        let progress =
            progress::by_state(found.iter().map(|it| (it.state, it.entry.and_then(|it| it.judged.as_ref()))));
        let Some(row) = builder.filter(workload, found) else { return GridRow { states, ..empty } };
        let row = builder.render(row, |column| in_view.contains(column.as_str()));
        let drift = row.drift.into_iter().map(|it| it.message).collect();
        GridRow { states, progress, cells: row.cells, groups: row.groups, unseen: row.unseen, drift, ..empty }
    };
    Grid {
        by: filter.by,
        row_count: scan.rows.len(),
        column_count: scan.columns.len(),
        first_row: rows.start,
        first_column: columns.start,
        columns: scan.columns[columns].to_vec(),
        rows: scan.rows[rows].iter().map(row).collect(),
        unknown_names: if scan.rows.is_empty() { selected.unknown_names() } else { Vec::new() },
    }
}
