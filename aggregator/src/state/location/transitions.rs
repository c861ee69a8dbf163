//! What the history is told of a location itself.

use adsum_model::api::{TransitionDetail, TransitionEvent};
use adsum_model::{Freshness, Timestamp};

use super::Location;

impl Location {
    /// The freshness of its freshest scope, with that scope's last proof; nothing before its first.
    fn best_freshness(&self) -> Option<(Freshness, Timestamp)> {
        let proven = self.coverage.iter().filter_map(|coverage| Some((coverage.announced, coverage.confirmed?)));
        proven.max_by_key(|(_, confirmed)| *confirmed)
    }

    /// `why` is the cause of any silence, if that is known better than the location knows it.
    pub(crate) fn transitions_since(&self, before: &Self, why: Option<&str>, now: Timestamp) -> Vec<TransitionDetail> {
        let step = TransitionDetail::of_location;
        let mut steps = Vec::new();
        if self.incarnation != before.incarnation {
            steps.push(step(TransitionEvent::Replaced, "another cluster now has this name"));
        }
        let changed = before.best_freshness().zip(self.best_freshness()).filter(|(was, is)| was.0 != is.0);
        let Some(((was, proof_before), (is, last_proof))) = changed else { return steps };
        if was == Freshness::Live {
            let own = self.coverage.iter().rfind(|it| it.confirmed.is_some()).map(|it| self.obstacle(it));
            let went_silent = step(TransitionEvent::WentSilent, why.or(own).unwrap_or_default());
            steps.push(TransitionDetail { last_proof: Some(last_proof), ..went_silent });
        }
        if is == Freshness::Expired {
            steps.push(step(TransitionEvent::Expired, ""));
        } else if is == Freshness::Live {
            let duration_seconds = Some(now.since(proof_before).as_secs());
            steps.push(TransitionDetail { duration_seconds, ..step(TransitionEvent::CameBack, "") });
        }
        steps
    }
}
