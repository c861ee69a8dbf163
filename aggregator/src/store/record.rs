//! A record as either store holds it.
//!
//! A verdict is not stored. It is judged again on loading, so a release that corrects a rule corrects old records too.

use adsum_model::Text;
use adsum_model::digest::Digest;
use adsum_model::names::WorkloadKey;
use adsum_model::record::Judgement;
use adsum_model::time::Timestamp;
use adsum_model::timeline::RolloutTimeline;

use crate::state::{RecordEntry, interning};

#[derive(Default)]
pub(super) struct StoredRecord<'a> {
    pub(super) key: WorkloadKey,
    pub(super) incarnation: u32,
    pub(super) digest: Digest,
    pub(super) modified: Timestamp,
    pub(super) unreadable: Option<Text>,
    /// This and the next two are JSON.
    pub(super) memo: Option<&'a str>,
    pub(super) observation: Option<&'a str>,
    pub(super) timeline: Option<&'a str>,
}

impl StoredRecord<'_> {
    /// `standing` is asked if it has no observation of its own.
    pub(super) fn into_entry(self, standing: impl FnOnce(&WorkloadKey) -> Option<Judgement>) -> RecordEntry {
        let Self { key, incarnation, digest, modified, unreadable, .. } = self;
        let memo = self.memo.and_then(|json| serde_json::from_str(json).ok());
        let judged = match self.observation {
            Some(json) => {
                serde_json::from_str(json).ok().map(|it| Judgement::new(interning::share(it), memo.as_ref(), modified))
            }
            None => standing(&key),
        };
        let timeline = self.timeline.and_then(|json| serde_json::from_str(json).ok());
        let timeline =
            timeline.or_else(|| Some(RolloutTimeline::first_seen(judged.as_ref()?, modified))).unwrap_or_default();
        let mut entry = RecordEntry { key, incarnation, digest, modified, number: 0, timeline, judged, unreadable };
        // One damaged row must not keep the rest from loading. Without its digest, the collector sends it again.
        if entry.judged.is_none() && entry.unreadable.is_none() {
            (entry.unreadable, entry.digest) = (Some("the stored record is damaged".into()), Digest::default());
        }
        entry
    }
}
