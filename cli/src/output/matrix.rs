//! The matrix: a grid while that fits, and otherwise a line for each version and state.

use std::collections::BTreeMap;

use adsum_model::api::{
    Axis, DriftKind, Matrix, MatrixCell, MatrixColumn, MatrixGroup, MatrixRow, StateOrMissing, narrow_columns,
};
use adsum_model::first_few;

use super::records::tone;
use super::table::{Cell, Table, Tone};

/// A pipe has no width, and a grid wider than this is still of no use to whoever reads the log.
const WIDEST_IN_A_PIPE: usize = 200;
const MAX_CAUSES: usize = 3;

pub(crate) fn table(matrix: &Matrix, filtered: bool, always_grid: bool) -> Table {
    let has_cell = |name: &str| !filtered || matrix.items.iter().any(|row| row.cells.contains_key(name));
    let columns = narrow_columns(matrix.columns.clone(), has_cell);
    let room = super::terminal_size().map_or(WIDEST_IN_A_PIPE, |(columns, _)| columns);
    // Each column takes at least this much, so a large fleet is not laid out only to be thrown away.
    let grid = (always_grid || columns.len() * 4 <= room).then(|| grid(matrix, &columns));
    grid.filter(|grid| always_grid || grid.width() <= room).unwrap_or_else(|| lines(matrix))
}

/// The kind is given only where it tells two rows apart.
fn name(matrix: &Matrix, position: usize) -> String {
    let row = &matrix.items[position];
    let has_same_name = |other: &MatrixRow| (&other.namespace, &other.workload) == (&row.namespace, &row.workload);
    let mut neighbours = [position.wrapping_sub(1), position + 1].into_iter().filter_map(|it| matrix.items.get(it));
    match neighbours.any(has_same_name) && !row.workload_kind.0.is_empty() {
        true => format!("{}/{}:{}", row.namespace, row.workload_kind.0.to_lowercase(), row.workload),
        false => format!("{}/{}", row.namespace, row.workload),
    }
}

fn versions(cell: &MatrixCell) -> String {
    let version = cell.display_name.as_ref().unwrap_or(&cell.version);
    match &cell.others[..] {
        [] => version.to_string(),
        [one] => format!("{version} (+{one})"),
        several => format!("{version} (+{} more)", several.len()),
    }
}

/// An environment that wants several versions, as a cell for each, so that none is given another's state.
fn by_version(row: &MatrixRow, column: &str, cell: &MatrixCell) -> Vec<MatrixCell> {
    let mut cells: Vec<MatrixCell> = Vec::new();
    for MatrixGroup { version, state, count, drift, .. } in row.groups.get(column).into_iter().flatten() {
        let position = cells.iter().position(|it| it.version == *version).unwrap_or_else(|| {
            let mut own = MatrixCell { state: *state, version: version.clone(), display_name: None, ..cell.clone() };
            (own.states, own.others, own.drift) = Default::default();
            cells.push(own);
            cells.len() - 1
        });
        let own = &mut cells[position];
        own.states.insert(*state, *count);
        own.drift.extend(drift);
        own.drift.sort();
        own.drift.dedup();
    }
    if cells.len() > 1 { cells } else { vec![cell.clone()] }
}

fn states(cell: &MatrixCell) -> String {
    let mut counts = Vec::from_iter(&cell.states);
    counts.sort_by_key(|(state, _)| state.urgency());
    let counted = counts.iter().map(|(state, count)| format!("{count} {}", state.as_str()));
    if counts.is_empty() { cell.state.as_str().to_owned() } else { Vec::from_iter(counted).join(", ") }
}

fn marks(cell: &MatrixCell) -> String {
    let mark = |kind: &DriftKind| match kind {
        DriftKind::Behind => " [behind]",
        DriftKind::Ahead => " [ahead]",
        DriftKind::Digest => " [digest]",
        DriftKind::Edited => " [edited]",
        DriftKind::Other => " [drift]",
    };
    cell.drift.iter().map(mark).collect()
}

/// A cell's states and marks. What has drifted, or is not all seen, is not shown in green.
fn state_text(cell: &MatrixCell, unseen: Option<&u32>) -> (String, Tone) {
    let unseen = unseen.map(|count| format!(", {count} not seen")).unwrap_or_default();
    let tone = match cell.state {
        StateOrMissing::Of(state) if tone(state) != Tone::Good => tone(state),
        StateOrMissing::Of(_) if !unseen.is_empty() => Tone::Unknown,
        StateOrMissing::Of(_) if cell.drift.is_empty() => Tone::Good,
        _ => Tone::Warning,
    };
    (format!("{}{unseen}{}", states(cell), marks(cell)), tone)
}

fn grid(matrix: &Matrix, columns: &[MatrixColumn]) -> Table {
    let heading = |column: &MatrixColumn| match matrix.by {
        Axis::Location => column.name.clone(),
        Axis::Environment => format!("{} ({})", column.name, column.locations),
    };
    let headings: Vec<String> = columns.iter().map(heading).collect();
    let mut table = Table::new(std::iter::once("WORKLOAD").chain(headings.iter().map(String::as_str)));
    table.unwrapped = true;
    for (position, row) in matrix.items.iter().enumerate() {
        let cell = |column: &MatrixColumn| match row.cells.get(column.name.as_str()) {
            Some(whole) => {
                let mut unseen = row.unseen.get(column.name.as_str());
                Cell::stacked(by_version(row, &column.name, whole).iter().map(|it| {
                    let (state_text, tone) = state_text(it, unseen.take());
                    let between = if it.states.is_empty() { " " } else { ": " };
                    (format!("{}{between}{state_text}", versions(it)).trim_start_matches(between).to_owned(), tone)
                }))
            }
            None if row.unseen.contains_key(column.name.as_str()) => Cell::new("?").toned(Tone::Unknown),
            None => Cell::new("-").toned(Tone::Faint),
        };
        table.rows.push(std::iter::once(Cell::new(name(matrix, position))).chain(columns.iter().map(cell)).collect());
    }
    table
}

fn lines(matrix: &Matrix) -> Table {
    let mut table = Table::new(["WORKLOAD", "VERSION", "STATE", "COUNT", "WHERE"]);
    for (position, row) in matrix.items.iter().enumerate() {
        let mut alike: BTreeMap<_, (Tone, Vec<&str>)> = BTreeMap::new();
        for (column, whole) in &row.cells {
            let mut unseen = row.unseen.get(column);
            for cell in by_version(row, column, whole) {
                let (state_text, tone) = state_text(&cell, unseen.take());
                let key = (cell.state.urgency(), state_text, versions(&cell));
                alike.entry(key).or_insert((tone, Vec::new())).1.push(column);
            }
        }
        for ((_, state, version), (tone, columns)) in alike {
            table.rows.push(vec![
                Cell::new(name(matrix, position)),
                Cell::dash_if_empty(version),
                Cell::new(state).toned(tone),
                Cell::new(columns.len()),
                Cell::new(first_few(columns)),
            ]);
        }
    }
    table
}

/// A sentence for each of a row's most common causes.
pub(crate) fn causes(matrix: &Matrix) -> Vec<(String, Tone)> {
    let mut lines = Vec::new();
    for (position, row) in matrix.items.iter().enumerate().filter(|(_, row)| !row.causes.is_empty()) {
        let name = name(matrix, position);
        let shown = row.causes.iter().take(MAX_CAUSES);
        lines.extend(
            shown.map(|it| (format!("Cause: {name} in {}: {}", first_few(&it.locations), it.message), Tone::Plain)),
        );
        lines.extend(
            (row.causes.len() > MAX_CAUSES)
                .then(|| (format!("Cause: `adsum why {name}` shows the others"), Tone::Faint)),
        );
    }
    lines
}

/// A sentence for each mark.
pub(crate) fn drift(matrix: &Matrix) -> Vec<(String, Tone)> {
    let rows = matrix.items.iter().enumerate();
    let each = rows.flat_map(|(position, row)| row.drift.iter().map(move |drift| (name(matrix, position), drift)));
    each.map(|(name, it)| (format!("Drift: {name} in {}: {}", first_few(&it.locations), it.message), Tone::Warning))
        .collect()
}
