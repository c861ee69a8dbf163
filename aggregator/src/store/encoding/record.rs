//! A record as the stores hold it: the same parts, in a layout for each.
//!
//! A verdict is not stored. It is judged again on loading, so a release that corrects a rule corrects old records too.

use std::borrow::Cow;

use adsum_model::{Digest, Judgement, RolloutTimeline, Timestamp, WorkloadKey};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Result, from_str, to_string};

use crate::state::{RecordEntry, interning};

/// PostgreSQL's layout, as JSON. The observation goes beside it, since that is not always replaced.
#[derive(Serialize, Deserialize)]
struct Header<'a, Memo, Timeline> {
    incarnation: u32,
    digest: Digest,
    modified: Timestamp,
    unreadable: Option<Cow<'a, str>>,
    memo: Option<Memo>,
    #[serde(rename = "course")]
    timeline: Option<Timeline>,
}

pub(in crate::store) fn encode_header(entry: &RecordEntry) -> Result<Box<RawValue>> {
    let RecordEntry { incarnation, digest, modified, .. } = *entry;
    let unreadable = entry.unreadable.as_deref().map(Cow::from);
    let memo = entry.judged.as_ref().map(|judged| &judged.memo);
    to_raw_value(&Header { incarnation, digest, modified, unreadable, memo, timeline: Some(&entry.timeline) })
}

/// `previous` is asked if there is no observation.
pub(in crate::store) fn decode_record(
    key: WorkloadKey,
    header: &str,
    observation: Option<&str>,
    previous: impl FnOnce(&WorkloadKey) -> Option<Judgement>,
) -> RecordEntry {
    with_record(header, observation, |record| match record {
        Some(record) => record.decode(key, previous),
        None => EncodedRecord::default().decode(key, |_| None),
    })
}

/// Lends PostgreSQL's layout as SQLite's, or nothing if the header is damaged.
pub(in crate::store) fn with_record<T>(
    header: &str,
    observation: Option<&str>,
    take: impl FnOnce(Option<EncodedRecord<'_, &str>>) -> T,
) -> T {
    let Ok(header) = from_str::<Header<'_, &RawValue, &RawValue>>(header) else { return take(None) };
    let record = EncodedRecord {
        incarnation: header.incarnation,
        digest: header.digest.0.cast_signed(),
        modified: header.modified.millis(),
        unreadable: header.unreadable.as_deref(),
        memo: header.memo.map(RawValue::get),
        observation,
        timeline: header.timeline.map(RawValue::get),
    };
    take(Some(record))
}

/// SQLite's layout, in postcard, which goes by position. So what else a record must keep belongs in one of its JSON
/// parts, where a new field only needs a default.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::store) struct EncodedRecord<'a, Json> {
    incarnation: u32,
    digest: i64,
    modified: i64,
    unreadable: Option<&'a str>,
    memo: Option<Json>,
    observation: Option<Json>,
    timeline: Option<Json>,
}

impl<'a> EncodedRecord<'a, Cow<'a, str>> {
    /// `reported` is the observation as the collector wrote it. Without that, the entry's own is written.
    pub(in crate::store) fn encode(entry: &'a RecordEntry, reported: Option<&'a RawValue>) -> Result<Self> {
        let RecordEntry { incarnation, digest, modified, unreadable, judged, timeline, key: _, number: _ } = entry;
        let observation = match reported {
            Some(json) => Some(json.get().into()),
            None => judged.as_ref().map(|it| to_string(&it.observation)).transpose()?.map(Cow::from),
        };
        Ok(Self {
            incarnation: *incarnation,
            digest: digest.0.cast_signed(),
            modified: modified.millis(),
            unreadable: unreadable.as_deref(),
            memo: judged.as_ref().map(|it| to_string(&it.memo)).transpose()?.map(Cow::from),
            observation,
            timeline: Some(to_string(timeline)?.into()),
        })
    }
}

impl<'a> EncodedRecord<'a, &'a str> {
    /// Without its digest, the collector sends it again.
    pub(in crate::store) fn in_doubt(self, why: &'a str) -> Self {
        Self { unreadable: Some(why), digest: 0, ..self }
    }

    /// Its header and its observation, in PostgreSQL's layout.
    pub(in crate::store) fn into_texts(self) -> Result<(String, Option<String>)> {
        let raw = |json: Option<&'a str>| json.and_then(|json| from_str::<&RawValue>(json).ok());
        let header = Header {
            incarnation: self.incarnation,
            digest: Digest(self.digest.cast_unsigned()),
            modified: Timestamp::from_millis(self.modified),
            unreadable: self.unreadable.map(Cow::from),
            memo: raw(self.memo),
            timeline: raw(self.timeline),
        };
        Ok((to_string(&header)?, self.observation.map(String::from)))
    }

    /// `previous` is asked if the record has no observation of its own.
    pub(in crate::store) fn decode(
        self,
        key: WorkloadKey,
        previous: impl FnOnce(&WorkloadKey) -> Option<Judgement>,
    ) -> RecordEntry {
        let Self { incarnation, memo, observation, timeline, .. } = self;
        let digest = Digest(self.digest.cast_unsigned());
        let modified = Timestamp::from_millis(self.modified);
        let unreadable = self.unreadable.map(Into::into);
        let memo = memo.and_then(|json| from_str(json).ok());
        let judged = match observation {
            Some(json) => from_str(json).ok().map(|it| Judgement::new(interning::share(it), memo.as_ref(), modified)),
            None => previous(&key),
        };
        let timeline = timeline.and_then(|json| from_str(json).ok());
        let timeline =
            timeline.or_else(|| Some(RolloutTimeline::first_seen(judged.as_ref()?, modified))).unwrap_or_default();
        let mut entry = RecordEntry { key, incarnation, digest, modified, number: 0, timeline, judged, unreadable };
        // One damaged row must not keep the rest from loading. Without its digest, the collector sends it again.
        if entry.judged.is_none() && entry.unreadable.is_none() {
            entry.unreadable = Some("the stored record is damaged".into());
            entry.digest = Digest::default();
        }
        entry
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Decoding passes over a part that it cannot read, so no released store would show two parts swapped.
    #[test]
    fn the_parts_are_in_the_order_of_the_first_release() {
        let released = (1_u32, -2_i64, 3_i64, ["unreadable", "memo", "observation", "timeline"].map(Some));
        let bytes = postcard::to_stdvec(&released).unwrap();
        let it: EncodedRecord<'_, &str> = postcard::from_bytes(&bytes).unwrap();
        assert_eq!(
            (it.incarnation, it.digest, it.modified, [it.unreadable, it.memo, it.observation, it.timeline]),
            released
        );
    }
}
