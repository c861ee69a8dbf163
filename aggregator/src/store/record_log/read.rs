//! Reads the log from its end, so that only the current item of each record is parsed.

use std::hash::{BuildHasher, RandomState};
use std::num::NonZero;
use std::ops::Range;
use std::sync::Arc;

use adsum_model::{Digest, LocationName};
use foldhash::HashSet;
use parking_lot::Mutex;

use super::page::{self, Item, Page};
use crate::state::{RecordEntry, View};
use crate::store::rows::RecordRow;

/// More would only wait for the locks on the log and the view.
const MAX_THREADS: usize = 4;
const IN_DOUBT: &str = "the store is damaged, and may have held a later report";

/// It is given the pages, from the last to the first.
#[derive(Default)]
pub(in crate::store) struct LogReader {
    /// The records seen so far, each by two keyed hashes. Their names would take six times the room.
    seen: HashSet<[u64; 2]>,
    keys: [RandomState; 2],
    pub(in crate::store) summary: LogSummary,
}

#[derive(Clone, Copy, Default)]
pub(in crate::store) struct LogSummary {
    pub(in crate::store) items: u64,
    pub(in crate::store) highest_number: u64,
    pub(in crate::store) damaged_pages: u32,
}

/// The items of one page that no later one replaces.
struct CurrentItems {
    bytes: Vec<u8>,
    spans: Vec<Range<usize>>,
    /// A later page is damaged.
    are_in_doubt: bool,
}

impl LogReader {
    fn read(&mut self, page: &Page) -> CurrentItems {
        let bytes = page::decompress(&page.bytes);
        let items = page::split_items(&bytes);
        self.summary.items += u64::from(page.items);
        self.summary.damaged_pages += u32::from(items.len() != page.items as usize);
        let mut spans = Vec::new();
        for (item, span) in items.into_iter().rev() {
            self.summary.highest_number = self.summary.highest_number.max(item.number);
            let is_last = self.seen.insert(self.keys.each_ref().map(|key| key.hash_one(item.key)));
            spans.extend((is_last && item.record.is_some()).then_some(span));
        }
        CurrentItems { bytes, spans, are_in_doubt: self.summary.damaged_pages > 0 }
    }

    /// A page's current records, unparsed, for a backup.
    pub(in crate::store) fn rows(&mut self, page: &Page) -> std::io::Result<Vec<RecordRow>> {
        let CurrentItems { bytes, spans, are_in_doubt } = self.read(page);
        let row = |span| {
            let Item { key, record, .. }: Item<'_> =
                postcard::from_bytes(&bytes[span]).map_err(std::io::Error::other)?;
            let record = record.unwrap_or_default();
            let (header, observation) = if are_in_doubt { record.in_doubt(IN_DOUBT) } else { record }.into_texts()?;
            Ok(RecordRow(key.map(String::from), header, observation))
        };
        spans.into_iter().map(|span: Range<usize>| row(span)).collect()
    }
}

impl CurrentItems {
    fn entries(self) -> Vec<(LocationName, Arc<RecordEntry>)> {
        let mut entries: Vec<_> = self.spans.into_iter().filter_map(|span| page::entry(&self.bytes[span])).collect();
        // Without its digest, the collector sends it again.
        for entry in entries.iter_mut().filter(|_| self.are_in_doubt).map(|(_, entry)| Arc::make_mut(entry)) {
            entry.unreadable = Some(IN_DOUBT.into());
            entry.digest = Digest::default();
        }
        entries
    }
}

/// Parses and judges every record on several threads. `previous` gives the pages, from the last to the first.
pub(in crate::store) fn load<E: Send>(
    previous: impl FnMut() -> Result<Option<Page>, E> + Send,
    view: &mut View,
) -> Result<LogSummary, E> {
    let log = Mutex::new((previous, LogReader::default()));
    let view = Mutex::new(view);
    let next = || {
        let (previous, reader) = &mut *log.lock();
        Ok(previous()?.map(|page| reader.read(&page)))
    };
    let work = || {
        while let Some(items) = next()? {
            let entries = items.entries();
            let mut view = view.lock();
            entries.into_iter().for_each(|(location, entry)| view.restore_record(&location, entry));
        }
        Ok::<_, E>(())
    };
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
    std::thread::scope(|scope| {
        // Where no thread can be started, this one does it all.
        let helpers: Vec<_> =
            (1..threads).flat_map(|_| std::thread::Builder::new().spawn_scoped(scope, work)).collect();
        work()?;
        helpers.into_iter().try_for_each(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    Ok(log.into_inner().1.summary)
}
