//! A location as it was at a past time.

use adsum_model::{Text, Timestamp};

use super::{Coverage, Location};

const NOT_KEPT: Text = Text::new_static("the history does not say that it was seen then");
const NOT_LINKED: Text = Text::new_static("its collector or the aggregator was away then");

impl Location {
    /// Whether it no longer says since and until when some scope of `before` was live.
    pub(crate) fn forgets_a_proof_of(&self, before: &Self) -> bool {
        let is_kept = |old: &Coverage| {
            let position = self.position(old.incarnation, &old.scope.kind, old.scope.namespace.as_ref());
            position.is_ok_and(|position| self.coverage[position].live_since == old.live_since)
        };
        self.incarnation != before.incarnation
            || !before.coverage.iter().filter(|it| it.confirmed.is_some()).all(is_kept)
    }

    /// Each scope was live from its `live_since` until its last proof grew old. Of an earlier time this knows nothing.
    /// A lost link gets no grace here, since one that came back in time has a later proof.
    pub(crate) fn at(&self, time: Timestamp) -> Self {
        let mut past = Self { standbys: Vec::new(), gaps: Vec::new(), ..self.clone() };
        past.coverage.retain(|coverage| coverage.first_seen <= time);
        let had_ended = self.unlinked_at.is_some_and(|ended| ended < time);
        let mut was_linked = self.unlinked_at.map_or(self.holder.is_some() && self.linked_at <= time, |_| !had_ended);
        for coverage in &mut past.coverage {
            if coverage.live_since > time {
                coverage.forget_proof(time, NOT_KEPT);
                was_linked = true;
            } else if coverage.confirmed >= Some(time) {
                coverage.confirmed = Some(time);
                coverage.obstacle = None;
                coverage.watched = true;
                was_linked = true;
            } else if had_ended {
                coverage.withdraw_proof();
                coverage.obstacle = Some(NOT_LINKED);
                was_linked = true;
            }
        }
        past.holder = was_linked.then_some(0);
        past.collector.take_if(|_| past.coverage.is_empty());
        past
    }

    /// For a time from before the history begins, when it may have had any workload.
    pub(crate) fn before_the_history(&self, time: Timestamp) -> Self {
        let mut past = Self { holder: Some(0), standbys: Vec::new(), gaps: Vec::new(), ..self.clone() };
        past.coverage.iter_mut().for_each(|it| it.forget_proof(time, "the history is not kept for so long".into()));
        past
    }

    pub(crate) fn has_scopes(&self) -> bool {
        !self.coverage.is_empty()
    }
}

impl Coverage {
    fn forget_proof(&mut self, time: Timestamp, why: Text) {
        self.confirmed = None;
        self.first_seen = time;
        self.obstacle = Some(why);
    }
}
