//! Records, as both stores keep them: a log of compressed pages, in which the last item of each record is the current one.
//!
//! Nothing reads a record from a store but a start, so it needs no row of its own. With one, each update would rewrite
//! part of a table and its index. Here a batch is one append, and the log's start is cleared as its end grows.

mod page;
mod read;
mod record;

use adsum_model::LocationName;

pub(crate) use self::page::compress;
pub(super) use self::page::{Page, PageWriter, decompress};
pub(super) use self::read::{LogReader, LogSummary, load};
use super::rows::RecordRow;
use crate::state::{Change, View};

/// The log is cleared while it has more than this many items for each record. A lower number copies more of them.
const ITEMS_PER_RECORD: u64 = 2;
/// A small store is left alone.
const SPARE_ITEMS: u64 = 256;
/// Items cleared for each that a batch adds. Clearing must outrun the batches even where it has to copy everything.
const CLEARED_PER_ADDED: u64 = 4;

pub(super) const REWRITING: &str = "the store is damaged; check its disk. Its records are written again from memory";
pub(super) const REPAIRING: &str = "the store is damaged; check its disk. Collectors will send their records again";

pub(super) fn count_items(pages: &[Page]) -> u64 {
    pages.iter().map(|page| u64::from(page.items)).sum()
}

/// `first` is the number of the batch's first change, and `view` is as it was before the batch.
pub(super) fn pages_of_batch(first: u64, changes: &[Change], view: &View) -> std::io::Result<Vec<Page>> {
    let mut writer = PageWriter::default();
    for (number, change) in (first..).zip(changes) {
        match change {
            Change::Record { location, entry, json } => writer.put(number, location, entry, json.as_deref())?,
            Change::RecordDeleted { location, key } => writer.delete(number, location, key)?,
            Change::LocationRetired(name) => {
                view.entries(name).try_for_each(|it| writer.delete(number, name, &it.key))?
            }
            _ => {}
        }
    }
    writer.finish()
}

/// For a log that is written anew.
pub(super) fn pages_of_location(name: &LocationName, view: &View) -> std::io::Result<Vec<Page>> {
    let mut writer = PageWriter::default();
    view.entries(name).try_for_each(|entry| writer.put(entry.number, name, entry, None))?;
    writer.finish()
}

pub(super) fn pages_of_rows<'a>(rows: impl IntoIterator<Item = &'a RecordRow>) -> std::io::Result<Vec<Page>> {
    let mut writer = PageWriter::default();
    rows.into_iter().try_for_each(|row| writer.put_row(row))?;
    writer.finish()
}

/// How many items at least to take from the start of a log of `items`, before these pages are added.
pub(super) fn items_to_clear(items: u64, added: &[Page], view: &View) -> u64 {
    let surplus = items.saturating_sub(view.record_count() as u64 * ITEMS_PER_RECORD + SPARE_ITEMS);
    surplus.min(count_items(added) * CLEARED_PER_ADDED)
}

/// The items of these pages that are still current, which must be appended before whatever replaces them. A deletion
/// is never among them, since what it deleted is gone. Nothing if a page is damaged.
pub(super) fn still_current(cleared: &[Page], view: &View) -> std::io::Result<Option<Vec<Page>>> {
    let mut writer = PageWriter::default();
    for page in cleared {
        let bytes = decompress(&page.bytes);
        let items = page::split_items(&bytes);
        if items.len() != page.items as usize {
            return Ok(None);
        }
        for (item, span) in items.into_iter().filter(|(item, _)| item.record.is_some()) {
            let held = item.names().and_then(|(location, key)| view.entry(&location, &key));
            if held.is_some_and(|entry| entry.number == item.number) {
                writer.copy(&bytes[span])?;
            }
        }
    }
    writer.finish().map(Some)
}

/// What a page of another aggregator's batch holds, with the number of each change.
pub(super) fn changes_in(page: &[u8]) -> Option<Vec<(u64, Change)>> {
    let bytes = decompress(page);
    let changes = page::split_items(&bytes).into_iter().map(|(item, span)| {
        let (location, key) = item.names()?;
        let change = match item.record {
            Some(_) => Change::Record { location, entry: page::entry(&bytes[span])?.1, json: None },
            None => Change::RecordDeleted { location, key },
        };
        Some((item.number, change))
    });
    changes.collect::<Option<Vec<_>>>().filter(|changes| !changes.is_empty())
}

/// Any location may have lost records with a damaged page, so none keeps its proof.
pub(super) fn withdraw_proofs(view: &View) -> Vec<Change> {
    view.locations().map(|location| Change::Location(location.without_proofs().into())).collect()
}
