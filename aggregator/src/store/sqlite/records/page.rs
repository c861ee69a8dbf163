//! A page of the log: its items one after another in postcard's encoding, in an LZ4 frame with a checksum.
//!
//! This is a stored format. postcard goes by position, and writes an `Option` like an enum of two variants. So a record
//! in a new layout can become a third variant, and the pages that are there need no migration.

use std::io::{Read, Write};
use std::ops::Range;
use std::sync::Arc;

use adsum_model::{Kind, LocationName, WorkloadKey};
use lz4_flex::frame::{BlockSize, FrameDecoder, FrameEncoder, FrameInfo};
use rusqlite::{Connection, Result, params};
use serde::{Deserialize, Serialize};

use crate::state::RecordEntry;
use crate::store::encoding::EncodedRecord;
use crate::store::sqlite::error::unwritable;

/// Before compression. With one more item it still fits one block.
const FULL_BYTES: usize = 240 << 10;
const USUAL_ITEM_BYTES: usize = 4 << 10;

/// What became of one record in one change.
#[derive(Serialize, Deserialize)]
pub(super) struct Item<'a, Json = &'a str> {
    pub(super) number: u64,
    /// Its location, namespace, name and kind.
    #[serde(borrow)]
    pub(super) key: [&'a str; 4],
    /// Absent if it was deleted.
    pub(super) record: Option<EncodedRecord<'a, Json>>,
}

/// Most items are only skipped or copied, so their JSON is not even checked to be text.
pub(super) type UnparsedItem<'a> = Item<'a, &'a [u8]>;

impl<Json> Item<'_, Json> {
    pub(super) fn names(&self) -> Option<(LocationName, WorkloadKey)> {
        let [location, namespace, name, kind] = self.key;
        Some((location.parse().ok()?, WorkloadKey::new(namespace, name, Kind(kind.into()))))
    }
}

pub(super) fn entry(item: &[u8]) -> Option<(LocationName, Arc<RecordEntry>)> {
    let item: Item<'_> = postcard::from_bytes(item).ok()?;
    let (location, key) = item.names()?;
    let mut entry = item.record?.decode(key, |_| None);
    entry.number = item.number;
    Some((location, entry.into()))
}

fn pack(bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    let block = if bytes.len() > 64 << 10 { BlockSize::Max256KB } else { BlockSize::Max64KB };
    let info = FrameInfo::new().block_size(block).content_checksum(true);
    let mut frame = FrameEncoder::with_frame_info(info, Vec::with_capacity(bytes.len() / 2));
    frame.write_all(bytes)?;
    Ok(frame.finish()?)
}

/// Empty if the page is damaged.
pub(super) fn unpack(page: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(page.len() * 8);
    FrameDecoder::new(page).read_to_end(&mut bytes).map(|_| bytes).unwrap_or_default()
}

/// In the order in which they were written, each with where it is.
pub(super) fn split_items(unpacked: &[u8]) -> Vec<(UnparsedItem<'_>, Range<usize>)> {
    let mut items = Vec::new();
    let mut start = 0;
    while let Ok((item, rest)) = postcard::take_from_bytes(&unpacked[start..]) {
        let end = unpacked.len() - rest.len();
        items.push((item, std::mem::replace(&mut start, end)..end));
    }
    items
}

/// Adds pages at the end of the log.
pub(super) struct Appender<'a> {
    database: &'a Connection,
    bytes: Vec<u8>,
    in_page: u32,
    appended: u64,
}

impl<'a> Appender<'a> {
    pub(super) fn to(database: &'a Connection, expected: u64) -> Self {
        let bytes = Vec::with_capacity((expected as usize * USUAL_ITEM_BYTES).min(FULL_BYTES + USUAL_ITEM_BYTES));
        Self { database, bytes, in_page: 0, appended: 0 }
    }

    pub(super) fn push(
        &mut self,
        number: u64,
        name: &LocationName,
        key: &WorkloadKey,
        record: Option<EncodedRecord<'_, impl Serialize>>,
    ) -> Result<()> {
        self.push_item(&Item { number, key: [name.as_str(), &key.namespace, &key.name, &key.kind.0], record })
    }

    pub(super) fn push_item(&mut self, item: &Item<'_, impl Serialize>) -> Result<()> {
        postcard::to_io(item, &mut self.bytes).map_err(unwritable)?;
        self.count_one()
    }

    pub(super) fn copy(&mut self, item: &[u8]) -> Result<()> {
        self.bytes.extend_from_slice(item);
        self.count_one()
    }

    fn count_one(&mut self) -> Result<()> {
        self.in_page += 1;
        if self.bytes.len() >= FULL_BYTES { self.close_page() } else { Ok(()) }
    }

    fn close_page(&mut self) -> Result<()> {
        if self.in_page > 0 {
            let mut insert = self.database.prepare_cached("INSERT INTO record_log (items, page) VALUES (?, ?)")?;
            insert.execute(params![self.in_page, pack(&self.bytes).map_err(unwritable)?])?;
            self.appended += u64::from(std::mem::take(&mut self.in_page));
            self.bytes.clear();
        }
        Ok(())
    }

    /// Returns how many items it has added.
    pub(super) fn finish(mut self) -> Result<u64> {
        self.close_page().map(|()| self.appended)
    }
}
