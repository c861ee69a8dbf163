//! Records, as a log of compressed pages in which the last item of each record is the current one.
//!
//! Nothing reads a record from the store but a start, so it needs no row of its own. With one, each update would
//! rewrite a page of the file. Here a batch is one append, and the log's start is cleared as its end grows.

mod load;
mod page;

use rusqlite::{Connection, OptionalExtension, Result, Row};

pub(super) use self::load::{export, load};
use self::page::{Appender, Item};
use super::error::unwritable;
use crate::state::{RecordEntry, View};
use crate::store::encoding::{EncodedChange, EncodedRecord, with_record};

/// The log is cleared while it has more than this many items for each record. A lower number copies more of them.
const ITEMS_PER_RECORD: u64 = 2;
/// A small store is left alone.
const SPARE_ITEMS: u64 = 256;
/// Items cleared for each that a batch adds. Clearing must outrun the batches even where it has to copy everything.
const CLEARED_PER_ADDED: u64 = 4;

/// Adds a batch to a log of `items` items, and returns how many it then has. `first` is the number of the batch's first
/// change, and `view` is as it was before the batch.
pub(super) fn write(
    database: &Connection,
    items: u64,
    first: u64,
    changes: &[EncodedChange<'_, &RecordEntry>],
    view: &View,
) -> Result<u64> {
    let added = changes.iter().map(|change| match change {
        EncodedChange::Record(..) => 1,
        EncodedChange::Document(..) => change.retired_location().map_or(0, |name| view.entries(&name).len() as u64),
        EncodedChange::LogRow => 0,
    });
    let added: u64 = added.sum();
    let mut end = Appender::to(database, added);
    let surplus = items.saturating_sub(view.record_count() as u64 * ITEMS_PER_RECORD + SPARE_ITEMS);
    // What is copied must come before whatever replaces it.
    let kept = match clear_start(database, surplus.min(added * CLEARED_PER_ADDED), view, &mut end)? {
        Some(cleared) => items.saturating_sub(cleared),
        None => {
            tracing::error!("the store is damaged; check its disk. Its records are written again from memory");
            end = Appender::to(database, added);
            rewrite(database, view)?
        }
    };
    for (number, change) in (first..).zip(changes) {
        match change {
            EncodedChange::Record(location, key, entry, reported) => {
                let record = entry.map(|entry| EncodedRecord::encode(entry, *reported));
                end.push(number, location, key, record.transpose().map_err(unwritable)?)?;
            }
            EncodedChange::Document(..) => {
                let Some(name) = change.retired_location() else { continue };
                view.entries(&name)
                    .try_for_each(|entry| end.push(number, &name, &entry.key, None::<EncodedRecord<'_, &str>>))?;
            }
            EncodedChange::LogRow => {}
        }
    }
    Ok(kept + end.finish()?)
}

/// Replaces the whole log with the view's records, and returns how many items it then has.
pub(super) fn rewrite(database: &Connection, view: &View) -> Result<u64> {
    database.execute("DELETE FROM record_log", [])?;
    let mut end = Appender::to(database, view.record_count() as u64);
    for name in view.locations().map(|location| &location.name) {
        for entry in view.entries(name) {
            let record = EncodedRecord::encode(entry, None).map_err(unwritable)?;
            end.push(entry.number, name, &entry.key, Some(record))?;
        }
    }
    end.finish()
}

/// Fills an empty log with the records of a backup.
pub(super) struct Importer<'a> {
    end: Appender<'a>,
    number: u64,
}

impl<'a> Importer<'a> {
    pub(super) fn new(database: &'a Connection) -> Self {
        Self { end: Appender::to(database, 0), number: 0 }
    }

    pub(super) fn push(&mut self, key: &[String; 4], header: &str, observation: Option<&str>) -> Result<()> {
        self.number += 1;
        let (number, key) = (self.number, key.each_ref().map(String::as_str));
        with_record(header, observation, |it| {
            self.end.push_item(&Item { number, key, record: Some(it.unwrap_or_default()) })
        })
    }

    pub(super) fn finish(self) -> Result<()> {
        self.end.finish().map(drop)
    }
}

/// Removes the oldest pages, with at least `wanted` items, and copies to the end those items that are still current.
/// A deletion is never copied, since what it deleted is gone. Returns how many it removed; nothing if a page is damaged.
fn clear_start(database: &Connection, wanted: u64, view: &View, end: &mut Appender<'_>) -> Result<Option<u64>> {
    let mut cleared = 0;
    while cleared < wanted {
        let take = "DELETE FROM record_log WHERE id = (SELECT min(id) FROM record_log) RETURNING items, page";
        let read = |row: &Row<'_>| Ok((row.get::<_, u32>(0)?, page::unpack(row.get_ref(1)?.as_blob()?)));
        let Some((count, bytes)) = database.prepare_cached(take)?.query_row([], read).optional()? else { break };
        let items = page::split_items(&bytes);
        if items.len() != count as usize {
            return Ok(None);
        }
        for (item, span) in items.into_iter().filter(|(item, _)| item.record.is_some()) {
            let held = item.names().and_then(|(location, key)| view.entry(&location, &key));
            if held.is_some_and(|entry| entry.number == item.number) {
                end.copy(&bytes[span])?;
            }
        }
        cleared += u64::from(count);
    }
    Ok(Some(cleared))
}
