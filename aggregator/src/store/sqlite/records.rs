//! The log of records, in its table.

use rusqlite::{Connection, OptionalExtension, Result, Row};

use super::columns::{damaged, unwritable};
use crate::state::{Change, View};
use crate::store::record_log::{self, LogReader, LogSummary, Page, count_items};
use crate::store::rows;

fn page(row: &Row<'_>) -> Result<Page> {
    Ok(Page { items: row.get(0)?, bytes: row.get(1)? })
}

/// Returns how many items it has added.
pub(super) fn append(database: &Connection, pages: &[Page]) -> Result<u64> {
    let mut insert = database.prepare_cached("INSERT INTO record_log (items, page) VALUES (?, ?)")?;
    pages.iter().try_for_each(|page| insert.execute((page.items, &page.bytes)).map(drop))?;
    Ok(count_items(pages))
}

/// Adds a batch to a log of `items` items, and returns how many it then has.
pub(super) fn write(database: &Connection, items: u64, first: u64, changes: &[Change], view: &View) -> Result<u64> {
    let added = record_log::pages_of_batch(first, changes, view).map_err(unwritable)?;
    let cleared = take_oldest(database, record_log::items_to_clear(items, &added, view))?;
    let kept = match record_log::still_current(&cleared, view).map_err(unwritable)? {
        Some(copies) => items.saturating_sub(count_items(&cleared)) + append(database, &copies)?,
        None => {
            tracing::error!("{}", record_log::REWRITING);
            rewrite(database, view)?
        }
    };
    Ok(kept + append(database, &added)?)
}

fn take_oldest(database: &Connection, mut items: u64) -> Result<Vec<Page>> {
    let take = "DELETE FROM record_log WHERE id = (SELECT min(id) FROM record_log) RETURNING items, page";
    let mut pages = Vec::new();
    while items > 0
        && let Some(page) = database.prepare_cached(take)?.query_row([], page).optional()?
    {
        items = items.saturating_sub(page.items.into());
        pages.push(page);
    }
    Ok(pages)
}

/// Replaces the whole log with the view's records, and returns how many items it then has.
pub(super) fn rewrite(database: &Connection, view: &View) -> Result<u64> {
    database.execute("DELETE FROM record_log", [])?;
    let pages = view.locations().map(|location| record_log::pages_of_location(&location.name, view));
    pages.map(|pages| append(database, &pages.map_err(unwritable)?)).sum()
}

/// The page before the one with this id, which becomes its id.
fn previous(database: &Connection, id: &mut i64) -> Result<Option<Page>> {
    let query = "SELECT items, page, id FROM record_log WHERE id < ? ORDER BY id DESC LIMIT 1";
    let read = |row: &Row<'_>| Ok((page(row)?, row.get(2)?));
    let Some((page, found)) = database.prepare_cached(query)?.query_row([*id], read).optional()? else {
        return Ok(None);
    };
    *id = found;
    Ok(Some(page))
}

/// To go to another thread, the connection must be held by `&mut`.
pub(super) fn load(database: &mut Connection, view: &mut View) -> Result<LogSummary> {
    let mut id = i64::MAX;
    record_log::load(move || previous(database, &mut id), view)
}

/// Hands over each record, and then the number of damaged pages.
pub(super) fn export(database: &Connection, each: &mut dyn FnMut(rows::Row) -> bool) -> Result<()> {
    let mut reader = LogReader::default();
    let mut id = i64::MAX;
    while let Some(page) = previous(database, &mut id)? {
        if !reader.rows(&page).map_err(damaged)?.into_iter().all(|row| each(rows::Row::Record(row))) {
            return Ok(());
        }
    }
    each(rows::Row::DamagedPages(reader.summary.damaged_pages));
    Ok(())
}
