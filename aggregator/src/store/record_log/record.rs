//! A record as the stores hold it, and as a backup does.
//!
//! A verdict is not stored. It is judged again on loading, so a release that corrects a rule corrects old records too.

use std::borrow::Cow;

use adsum_model::{Digest, Judgement, RolloutTimeline, Timestamp, WorkloadKey};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Result, from_str, to_string};

use crate::state::{RecordEntry, interning};

/// In a backup, all but the observation, as JSON. The first release had the same in PostgreSQL.
#[derive(Serialize, Deserialize)]
struct Header<'a> {
    incarnation: u32,
    digest: Digest,
    modified: Timestamp,
    unreadable: Option<Cow<'a, str>>,
    #[serde(borrow)]
    memo: Option<&'a RawValue>,
    #[serde(borrow, rename = "course")]
    timeline: Option<&'a RawValue>,
}

/// It is written in postcard, which goes by position. So what else a record must keep belongs in one of its JSON
/// parts, where a new field only needs a default.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct EncodedRecord<'a, Json> {
    incarnation: u32,
    digest: i64,
    modified: i64,
    unreadable: Option<&'a str>,
    memo: Option<Json>,
    observation: Option<Json>,
    timeline: Option<Json>,
}

impl<'a> EncodedRecord<'a, Cow<'a, str>> {
    pub(super) fn encode(entry: &'a RecordEntry, reported: Option<&'a RawValue>) -> Result<Self> {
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
    pub(super) fn in_doubt(self, why: &'a str) -> Self {
        Self { unreadable: Some(why), digest: 0, ..self }
    }

    /// Lends the record that a backup's header and observation stand for. A damaged header gives an empty one.
    pub(super) fn with_texts<T>(
        header: &str,
        observation: Option<&str>,
        take: impl FnOnce(EncodedRecord<'_, &str>) -> T,
    ) -> T {
        let Ok(header) = from_str::<Header<'_>>(header) else { return take(EncodedRecord::default()) };
        take(EncodedRecord {
            incarnation: header.incarnation,
            digest: header.digest.0.cast_signed(),
            modified: header.modified.millis(),
            unreadable: header.unreadable.as_deref(),
            memo: header.memo.map(RawValue::get),
            observation,
            timeline: header.timeline.map(RawValue::get),
        })
    }

    /// Its header and its observation, for a backup.
    pub(super) fn into_texts(self) -> Result<(String, Option<String>)> {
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

    pub(super) fn decode(self, key: WorkloadKey) -> RecordEntry {
        let Self { incarnation, memo, observation, timeline, .. } = self;
        let digest = Digest(self.digest.cast_unsigned());
        let modified = Timestamp::from_millis(self.modified);
        let unreadable = self.unreadable.map(Into::into);
        let memo = memo.and_then(|json| from_str(json).ok());
        let observation = observation.and_then(|json| from_str(json).ok()).map(interning::share);
        let judged = observation.map(|observation| Judgement::new(observation, memo.as_ref(), modified));
        let timeline = timeline.and_then(|json| from_str(json).ok());
        let timeline = timeline.or_else(|| Some(RolloutTimeline::first_seen(judged.as_ref()?, modified)));
        let timeline = interning::share_timeline(timeline.unwrap_or_default());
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
