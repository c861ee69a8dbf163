//! A record as both stores hold it.
//!
//! A verdict is not stored. It is judged again on loading, so a release that corrects a rule corrects old records too.

use std::borrow::Borrow;

use adsum_model::Text;
use adsum_model::digest::Digest;
use adsum_model::names::WorkloadKey;
use adsum_model::record::Judgement;
use adsum_model::time::Timestamp;
use adsum_model::timeline::RolloutTimeline;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::state::{RecordEntry, interning};

/// PostgreSQL writes this as JSON, and SQLite with postcard, which goes by position. So what else a record must keep
/// belongs in one of its JSON parts, where a new field only needs a default.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::store) struct EncodedRecord<Json> {
    incarnation: u32,
    #[serde(with = "integer_in_postcard")]
    digest: Digest,
    #[serde(with = "integer_in_postcard")]
    modified: Timestamp,
    unreadable: Option<Text>,
    memo: Option<Json>,
    /// A change and a row of PostgreSQL carry it beside the record, since it is not always replaced.
    observation: Option<Json>,
    #[serde(rename = "course")]
    timeline: Option<Json>,
}

impl EncodedRecord<Box<RawValue>> {
    pub(in crate::store) fn encode(entry: &RecordEntry) -> serde_json::Result<Self> {
        let RecordEntry { incarnation, digest, modified, unreadable, judged, timeline, key: _, number: _ } = entry;
        Ok(Self {
            incarnation: *incarnation,
            digest: *digest,
            modified: *modified,
            unreadable: unreadable.clone(),
            memo: judged.as_ref().map(|judged| to_raw_value(&judged.memo)).transpose()?,
            observation: None,
            timeline: Some(to_raw_value(timeline)?),
        })
    }
}

impl<Json: Borrow<RawValue>> EncodedRecord<Json> {
    pub(in crate::store) fn with_observation<'a>(&'a self, observation: Option<&'a str>) -> EncodedRecord<&'a str> {
        let Self { incarnation, digest, modified, .. } = *self;
        let [memo, timeline] = [&self.memo, &self.timeline].map(|part| part.as_ref().map(|it| it.borrow().get()));
        let unreadable = self.unreadable.clone();
        EncodedRecord { incarnation, digest, modified, unreadable, memo, observation, timeline }
    }
}

impl EncodedRecord<&str> {
    /// `previous` is asked if the record has no observation of its own.
    pub(in crate::store) fn decode(
        self,
        key: WorkloadKey,
        previous: impl FnOnce(&WorkloadKey) -> Option<Judgement>,
    ) -> RecordEntry {
        let Self { incarnation, digest, modified, unreadable, memo, observation, timeline } = self;
        let memo = memo.and_then(|json| serde_json::from_str(json).ok());
        let judged = match observation {
            Some(json) => {
                serde_json::from_str(json).ok().map(|it| Judgement::new(interning::share(it), memo.as_ref(), modified))
            }
            None => previous(&key),
        };
        let timeline = timeline.and_then(|json| serde_json::from_str(json).ok());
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

/// A digest or a time is text in JSON. A start reads millions from SQLite, so there they are integers.
mod integer_in_postcard {
    use serde::{Deserializer, Serializer};

    use super::{Deserialize, Digest, Serialize, Timestamp};

    pub(super) trait Integer: Copy + Serialize + for<'de> Deserialize<'de> {
        const INTO: fn(Self) -> i64;
        const FROM: fn(i64) -> Self;
    }

    impl Integer for Digest {
        const INTO: fn(Self) -> i64 = |digest| digest.0.cast_signed();
        const FROM: fn(i64) -> Self = |integer| Self(integer.cast_unsigned());
    }

    impl Integer for Timestamp {
        const INTO: fn(Self) -> i64 = Self::millis;
        const FROM: fn(i64) -> Self = Self::from_millis;
    }

    pub(super) fn serialize<T: Integer, S: Serializer>(value: &T, to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() { value.serialize(to) } else { to.serialize_i64(T::INTO(*value)) }
    }

    pub(super) fn deserialize<'de, T: Integer, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
        if from.is_human_readable() { T::deserialize(from) } else { i64::deserialize(from).map(T::FROM) }
    }
}
