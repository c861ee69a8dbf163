//! Reads the log from its end, so that only the current item of each record is parsed.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::num::NonZero;
use std::ops::{Deref, Range};
use std::sync::Arc;

use adsum_model::{Digest, LocationName};
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Result, Row};

use super::page;
use crate::state::RecordEntry;
use crate::store::rows;
use crate::store::sqlite::error::damaged;

/// More would only wait for the locks on the log and the view.
const MAX_THREADS: usize = 4;
const IN_DOUBT: &str = "the store is damaged, and may have held a later report";

/// To go to another thread, it must hold its connection by `&mut`.
struct LogReader<Database> {
    database: Database,
    /// The page last read.
    page: i64,
    /// The records seen so far, each by two keyed hashes. Their names would take six times the room.
    seen: HashSet<[u64; 2]>,
    keys: [RandomState; 2],
    summary: LogSummary,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct LogSummary {
    pub(crate) items: u64,
    pub(crate) highest_number: u64,
    pub(crate) damaged_pages: u32,
}

struct Page {
    bytes: Vec<u8>,
    /// Where in `bytes` the current items are.
    current: Vec<Range<usize>>,
    /// A later page is damaged.
    is_in_doubt: bool,
}

impl<Database: Deref<Target = Connection>> LogReader<Database> {
    fn new(database: Database) -> Self {
        let summary = LogSummary::default();
        Self { database, page: i64::MAX, seen: HashSet::new(), keys: Default::default(), summary }
    }

    fn previous(&mut self) -> Result<Option<Page>> {
        let query = "SELECT id, items, page FROM record_log WHERE id < ? ORDER BY id DESC LIMIT 1";
        let read = |row: &Row<'_>| Ok((row.get(0)?, row.get::<_, u32>(1)?, page::unpack(row.get_ref(2)?.as_blob()?)));
        let found = self.database.prepare_cached(query)?.query_row([self.page], read).optional()?;
        let Some((id, count, bytes)) = found else { return Ok(None) };
        self.page = id;
        self.summary.items += u64::from(count);
        let items = page::split_items(&bytes);
        let mut current = Vec::new();
        self.summary.damaged_pages += u32::from(items.len() != count as usize);
        for (item, span) in items.into_iter().rev() {
            self.summary.highest_number = self.summary.highest_number.max(item.number);
            let is_last = self.seen.insert(self.keys.each_ref().map(|key| key.hash_one(item.key)));
            current.extend((is_last && item.record.is_some()).then_some(span));
        }
        Ok(Some(Page { bytes, current, is_in_doubt: self.summary.damaged_pages > 0 }))
    }
}

impl Page {
    fn entries(self) -> Vec<(LocationName, Arc<RecordEntry>)> {
        let mut entries: Vec<_> = self.current.into_iter().filter_map(|span| page::entry(&self.bytes[span])).collect();
        // Without its digest, the collector sends it again.
        for entry in entries.iter_mut().filter(|_| self.is_in_doubt).map(|(_, entry)| Arc::make_mut(entry)) {
            entry.unreadable = Some(IN_DOUBT.into());
            entry.digest = Digest::default();
        }
        entries
    }
}

/// Parses and judges every record on several threads, and hands them over in no order.
pub(crate) fn load(
    database: &mut Connection,
    each: impl FnMut(LocationName, Arc<RecordEntry>) + Send,
) -> Result<LogSummary> {
    let reader = Mutex::new(LogReader::new(database));
    let each = Mutex::new(each);
    let previous = || reader.lock().previous();
    let work = || {
        while let Some(page) = previous()? {
            let entries = page.entries();
            let mut each = each.lock();
            entries.into_iter().for_each(|(location, entry)| each(location, entry));
        }
        Ok::<_, rusqlite::Error>(())
    };
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
    std::thread::scope(|scope| {
        // Where no thread can be started, this one does it all.
        let helpers: Vec<_> =
            (1..threads).flat_map(|_| std::thread::Builder::new().spawn_scoped(scope, work)).collect();
        work()?;
        helpers.into_iter().try_for_each(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    Ok(reader.into_inner().summary)
}

/// Hands over each record, unparsed, and then the number of damaged pages.
pub(in crate::store) fn export(database: &Connection, each: &mut dyn FnMut(rows::Row) -> bool) -> Result<()> {
    let mut reader = LogReader::new(database);
    while let Some(Page { bytes, current, is_in_doubt }) = reader.previous()? {
        for span in current {
            let page::Item { key, record, .. }: page::Item<'_> = postcard::from_bytes(&bytes[span]).map_err(damaged)?;
            let record = record.unwrap_or_default();
            let record = if is_in_doubt { record.in_doubt(IN_DOUBT) } else { record };
            let (header, observation) = record.into_texts().map_err(damaged)?;
            if !each(rows::Row::Record(key.map(String::from), header, observation)) {
                return Ok(());
            }
        }
    }
    each(rows::Row::DamagedPages(reader.summary.damaged_pages));
    Ok(())
}
