//! A batch as the other aggregators read it from `adsum_changes`: its documents, and a copy of its pages of records.

use serde_json::from_slice;

use crate::state::Change;
use crate::store::encoding::{Batch, Document};
use crate::store::record_log::{changes_in, compress, decompress};

pub(super) fn encode_documents(batch: &Batch<'_>) -> std::io::Result<Vec<u8>> {
    compress(&serde_json::to_vec(&batch.documents)?)
}

/// A batch whose changes are numbered from `first`, with `None` for each that leaves the view alone. Nothing if it is damaged.
pub(crate) fn decode_batch(first: u64, documents: &[u8], pages: &[&[u8]]) -> Option<Vec<Option<Change>>> {
    let documents: Vec<Option<Document>> = from_slice(&decompress(documents)).ok()?;
    let decode = |document: &Option<Document>| document.as_ref().map_or(Ok(None), Document::decode);
    let mut changes: Vec<_> = documents.iter().map(decode).collect::<Result<_, _>>().ok()?;
    for page in pages {
        for (number, change) in changes_in(page)? {
            // A location's retirement has the deletions of its records under its own number.
            changes.get_mut(usize::try_from(number.checked_sub(first)?).ok()?)?.get_or_insert(change);
        }
    }
    Some(changes)
}
