//! Records, as a log of compressed pages in which the last item of each counts.
//!
//! Nothing reads a record from the store but a start, so it needs no row of its own. With one, each update rewrote
//! a page of the file somewhere. Here a batch is one append, and the log's start is cleared as its end grows.

mod load;
mod page;

use adsum_model::names::LocationName;
use rusqlite::{Connection, OptionalExtension, Result, Row};
use serde_json::value::RawValue;

pub(super) use self::load::{count, load};
use self::page::{Appender, Body, Item};
use super::rows::{encode, text};
use crate::state::{Change, RecordEntry, View};

/// The log is cleared while it has more than this many items for each record. A lower number copies more of them.
const ITEMS_PER_RECORD: u64 = 2;
/// A small store is left alone.
const SPARE_ITEMS: u64 = 256;
/// Items cleared for each that a batch adds. Clearing must outrun the batches even where it has to copy everything.
const CLEARED_PER_ADDED: u64 = 4;

/// Adds a batch whose first change has this number, to a log of so many items, and returns how many it then has.
/// `view` is as it was before the batch.
pub(super) fn write(database: &Connection, items: u64, first: u64, changes: &[Change], view: &View) -> Result<u64> {
    let added = changes.iter().map(|change| match change {
        Change::Record { .. } | Change::RecordDeleted { .. } => 1,
        Change::LocationRetired(name) => view.entries(name).len() as u64,
        _ => 0,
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
            Change::Record { location, entry, json } => push(&mut end, number, location, entry, json.as_deref())?,
            Change::RecordDeleted { location, key } => end.push(&Item::new(number, location, key, None))?,
            Change::LocationRetired(name) => {
                view.entries(name).try_for_each(|entry| end.push(&Item::new(number, name, &entry.key, None)))?;
            }
            _ => {}
        }
    }
    Ok(kept + end.finish()?)
}

/// Replaces the whole log with the view's records, and returns how many items it then has.
pub(super) fn rewrite(database: &Connection, view: &View) -> Result<u64> {
    database.execute("DELETE FROM record_log", [])?;
    let mut end = Appender::to(database, view.record_count() as u64);
    for name in view.locations().map(|location| &location.name) {
        view.entries(name).try_for_each(|entry| push(&mut end, entry.number, name, entry, None))?;
    }
    end.finish()
}

/// `json` is the entry's observation, if that is at hand.
fn push(
    end: &mut Appender<'_>,
    number: u64,
    location: &LocationName,
    entry: &RecordEntry,
    json: Option<&RawValue>,
) -> Result<()> {
    let RecordEntry { key, incarnation, digest, modified, unreadable, judged, timeline, .. } = entry;
    let memo = judged.as_ref().map(|judged| encode(&judged.memo)).transpose()?;
    let standing = judged.as_ref().filter(|_| json.is_none());
    let (standing, timeline) = (standing.map(|it| encode(&it.observation)).transpose()?, encode(timeline)?);
    let body = Body {
        incarnation: *incarnation,
        digest: digest.0.cast_signed(),
        modified: modified.millis(),
        unreadable: unreadable.as_deref(),
        memo: memo.as_deref(),
        observation: json.map(RawValue::get).or(standing.as_deref()),
        timeline: Some(&timeline),
    };
    end.push(&Item::new(number, location, key, Some(body)))
}

/// Removes the oldest pages, with at least `wanted` items, and copies to the end those items that still count.
/// A deletion never does, since all that it deleted was before it. Returns how many it removed; nothing if a page is
/// damaged.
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
        for (item, span) in items.into_iter().filter(|(item, _)| item.body.is_some()) {
            let held = item.names().and_then(|(location, key)| view.entry(&location, &key));
            if held.is_some_and(|entry| entry.number == item.number) {
                end.copy(&bytes[span])?;
            }
        }
        cleared += u64::from(count);
    }
    Ok(Some(cleared))
}

/// The migration from a row for each record.
pub(super) fn move_into_log(database: &Connection) -> Result<()> {
    database.execute_batch(
        "CREATE TABLE record_log (id INTEGER PRIMARY KEY, items INTEGER NOT NULL, page BLOB NOT NULL) STRICT",
    )?;
    let mut query = database.prepare(
        "SELECT location, namespace, name, kind, incarnation, digest, modified, unreadable, memo, observation, course
         FROM records",
    )?;
    let (mut rows, mut end, mut number) = (query.query([])?, Appender::to(database, 0), 0);
    while let Some(row) = rows.next()? {
        let optional = |column| Ok::<_, rusqlite::Error>(row.get_ref(column)?.as_str_or_null()?);
        let body = Body {
            incarnation: row.get(4)?,
            digest: row.get(5)?,
            modified: row.get(6)?,
            unreadable: optional(7)?,
            memo: optional(8)?,
            observation: optional(9)?,
            timeline: optional(10)?,
        };
        number += 1;
        end.push(&Item {
            number,
            key: [text(row, 0)?, text(row, 1)?, text(row, 2)?, text(row, 3)?],
            body: Some(body),
        })?;
    }
    end.finish()?;
    drop(rows);
    database.execute_batch("DROP TABLE records")
}
