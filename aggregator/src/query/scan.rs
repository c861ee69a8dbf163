//! One pass over every selected record, which gives the overview and says which rows and columns the matrix has.

use std::collections::HashSet;

use adsum_model::api::{MatrixColumn, Overview, narrow_columns};
use adsum_model::{Text, WorkloadKey};

use super::matrix::{MatrixBuilder, MatrixFilter};
use super::overview::OverviewBuilder;
use crate::selection::{SelectedView, Selection};
use crate::state::{NamespacedName, SharedView};

/// The writer waits while the view is read, so a scan unlocks the view after this many records.
const RECORDS_PER_LOCK: usize = 10_000;

pub(super) struct FleetScan {
    /// It follows the filter's search alone, so that choosing a state leaves the other states to choose from.
    pub(super) overview: Overview,
    /// How many records need attention and are not found by the search.
    pub(super) left_out: usize,
    pub(super) rows: Vec<WorkloadKey>,
    pub(super) columns: Vec<MatrixColumn>,
}

pub(super) fn scan(shared: &SharedView, selection: &Selection, filter: &MatrixFilter) -> FleetScan {
    let mut overview = OverviewBuilder::default();
    let mut left_out = 0;
    let mut rows = Vec::new();
    let mut columns_with_cells: HashSet<Text> = HashSet::new();
    let mut from = NamespacedName::default();
    'locking: loop {
        let view = shared.read();
        let selected = SelectedView::new(shared, &view, selection);
        let builder = MatrixBuilder::new(selected, filter);
        let mut visited = 0;
        for name in selection.names(from, |from| view.first_known(from)) {
            if visited >= RECORDS_PER_LOCK {
                from = name;
                continue 'locking;
            }
            let (workloads, records) = builder.workloads(&name);
            visited += records + 1;
            for workload in &workloads {
                let found = builder.search(workload);
                overview.add(&workload.key, &found);
                if filter.has_search() {
                    left_out += workload.selected().filter(|it| it.needs_attention()).count()
                        - found.iter().filter(|it| it.needs_attention()).count();
                }
                let Some(row) = builder.filter(workload, found) else { continue };
                rows.push(workload.key.clone());
                if filter.narrows_cells() {
                    columns_with_cells.extend(row.columns().cloned());
                }
            }
        }
        let has_cell = |name: &str| !filter.narrows_cells() || columns_with_cells.contains(name);
        let columns = narrow_columns(builder.columns(), has_cell);
        return FleetScan { overview: overview.finish(selected, &builder), left_out, rows, columns };
    }
}
