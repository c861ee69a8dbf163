//! Migrates a record that a collector of adsum's first release reported.
//!
//! That sent a workload's UID and a plain digest of its template. A later collector sends neither, so its first report
//! would otherwise read as a workload that was deleted and made again.

use super::RolloutTimeline;
use crate::api::VersionInfo;
use crate::observation::{Observation, reported_uid};
use crate::record::Judgement;

impl RolloutTimeline {
    /// The record as if it had always had the identifiers of `after`; nothing if it needs no migration.
    pub fn with_identity_of(&self, before: &Judgement, after: &Observation) -> Option<(Self, Judgement)> {
        let was = &before.observation;
        if was.uid == after.uid || reported_uid(&was.uid) != after.uid {
            return None;
        }
        let is_unedited = was.generation == after.generation;
        let has_same_revision =
            was.batch.is_none() && was.wanted.created.is_some() && was.wanted.name == after.wanted.name;
        let is_same =
            has_same_revision || (is_unedited && VersionInfo::of(&was.wanted) == VersionInfo::of(&after.wanted));
        let template = if is_same { after.template } else { was.template };
        let mut timeline = self.clone();
        let worked = timeline.last_working.iter_mut().flat_map(|worked| &mut worked.template);
        let owners = timeline.provenance.iter_mut().flat_map(|provenance| provenance.templates_mut());
        worked.chain(owners).filter(|it| **it == was.template).for_each(|it| *it = template);
        let mut judged = before.clone();
        judged.memo.rename(&after.uid, template);
        judged.observation.uid = after.uid.clone();
        judged.observation.template = template;
        Some((timeline, judged))
    }
}
