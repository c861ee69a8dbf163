//! What changed in a record's template, where its collector no longer says so.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{RolloutTimeline, is_same_version};
use crate::observation::Observation;
use crate::record::Judgement;
use crate::serde_support::is_default;
use crate::template::TemplateChange;

const MAX_EARLIER: usize = 3;

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct KeptChanges {
    /// As it was first reported. Later writes move a manager's time, and the template before may be deleted.
    wanted: Option<TemplateChange>,
    /// Those of the versions since the last that worked, newest first.
    #[serde(skip_serializing_if = "is_default")]
    earlier: Box<[TemplateChange]>,
}

impl RolloutTimeline {
    /// How the wanted template differs from the one before, if that is known.
    pub fn change(&self, observation: &Observation) -> Option<TemplateChange> {
        self.changes.as_ref().and_then(|kept| kept.wanted.clone()).or_else(|| observation.change())
    }

    /// The changes that came before that one, and since the last version that worked. Newest first.
    pub fn earlier_changes(&self) -> &[TemplateChange] {
        self.changes.as_ref().map_or(&[], |kept| &kept.earlier)
    }

    /// What must be kept once `after` has taken the place of `before`.
    pub(super) fn changes_after(&self, before: &Judgement, after: &Judgement) -> Option<Box<KeptChanges>> {
        let change = self.change(&before.observation);
        let is_back = self.last_working.as_ref().is_some_and(|it| it.template == Some(after.observation.template));
        let kept = if is_same_version(before, after) {
            let wanted = change.filter(|it| after.observation.change().as_ref() != Some(it));
            let earlier = if after.is_fully_up() && self.has_worked() { &[] } else { self.earlier_changes() };
            KeptChanges { wanted, earlier: earlier.into() }
        } else if before.verdict.state.is_settled() || is_back {
            KeptChanges::default()
        } else {
            let earlier = change.into_iter().chain(self.earlier_changes().iter().cloned()).take(MAX_EARLIER);
            KeptChanges { wanted: None, earlier: earlier.collect() }
        };
        (kept != KeptChanges::default()).then(|| kept.into())
    }

    /// Whether the wanted version has been up for a good while, and then stopped being so.
    pub fn has_worked(&self) -> bool {
        self.last_working.as_ref().is_some_and(|it| it.until > self.version_since)
    }
}
