//! A page of the log: its items one after another in postcard's encoding, in an LZ4 frame with a checksum.
//!
//! This is a stored format. postcard goes by position, and writes an `Option` like an enum of two variants. So a record
//! in a new layout can become a third variant, and the pages that are there need no migration.

use std::io::{Error, Read, Result, Write};
use std::ops::Range;
use std::sync::Arc;

use adsum_model::{Kind, LocationName, WorkloadKey};
use lz4_flex::frame::{BlockSize, FrameDecoder, FrameEncoder, FrameInfo};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::record::EncodedRecord;
use crate::state::RecordEntry;
use crate::store::rows::RecordRow;

/// Before compression. With one more item it still fits one block.
const FULL_BYTES: usize = 240 << 10;

pub(in crate::store) struct Page {
    pub(in crate::store) items: u32,
    pub(in crate::store) bytes: Vec<u8>,
}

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
    let mut entry = item.record?.decode(key);
    entry.number = item.number;
    Some((location, entry.into()))
}

pub(crate) fn compress(bytes: &[u8]) -> Result<Vec<u8>> {
    let block = if bytes.len() > 64 << 10 { BlockSize::Max256KB } else { BlockSize::Max64KB };
    let info = FrameInfo::new().block_size(block).content_checksum(true);
    let mut frame = FrameEncoder::with_frame_info(info, Vec::with_capacity(bytes.len() / 2));
    frame.write_all(bytes)?;
    Ok(frame.finish()?)
}

/// Empty if it is damaged.
pub(in crate::store) fn decompress(page: &[u8]) -> Vec<u8> {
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

#[derive(Default)]
pub(in crate::store) struct PageWriter {
    full: Vec<Page>,
    /// The items since the last full page, and how many they are.
    bytes: Vec<u8>,
    items: u32,
}

impl PageWriter {
    /// `reported` is the observation as the collector wrote it. Without that, the entry's own is written.
    pub(super) fn put(
        &mut self,
        number: u64,
        location: &LocationName,
        entry: &RecordEntry,
        reported: Option<&RawValue>,
    ) -> Result<()> {
        self.push(&Item {
            number,
            key: key(location, &entry.key),
            record: Some(EncodedRecord::encode(entry, reported)?),
        })
    }

    pub(super) fn delete(&mut self, number: u64, location: &LocationName, deleted: &WorkloadKey) -> Result<()> {
        self.push::<&str>(&Item { number, key: key(location, deleted), record: None })
    }

    /// For a log that has no other item of that record, so that its number does not matter.
    pub(in crate::store) fn put_row(&mut self, RecordRow(key, header, observation): &RecordRow) -> Result<()> {
        let key = key.each_ref().map(String::as_str);
        EncodedRecord::with_texts(header, observation.as_deref(), |it| {
            self.push(&Item { number: 0, key, record: Some(it) })
        })
    }

    fn push<Json: Serialize>(&mut self, item: &Item<'_, Json>) -> Result<()> {
        postcard::to_io(item, self.room()).map_err(Error::other)?;
        self.count_one()
    }

    pub(super) fn copy(&mut self, item: &[u8]) -> Result<()> {
        self.room().extend_from_slice(item);
        self.count_one()
    }

    /// Growing by steps would copy the page several times.
    fn room(&mut self) -> &mut Vec<u8> {
        self.bytes.reserve((FULL_BYTES + (16 << 10)).saturating_sub(self.bytes.len()));
        &mut self.bytes
    }

    fn count_one(&mut self) -> Result<()> {
        self.items += 1;
        if self.bytes.len() >= FULL_BYTES { self.close_page() } else { Ok(()) }
    }

    fn close_page(&mut self) -> Result<()> {
        if self.items > 0 {
            self.full.push(Page { items: std::mem::take(&mut self.items), bytes: compress(&self.bytes)? });
            self.bytes.clear();
        }
        Ok(())
    }

    pub(in crate::store) fn take_full(&mut self) -> Vec<Page> {
        std::mem::take(&mut self.full)
    }

    pub(in crate::store) fn finish(mut self) -> Result<Vec<Page>> {
        self.close_page().map(|()| self.full)
    }
}

fn key<'a>(location: &'a LocationName, key: &'a WorkloadKey) -> [&'a str; 4] {
    [location.as_str(), &key.namespace, &key.name, &key.kind.0]
}
