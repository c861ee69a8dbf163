//! What the history is told of a location itself.

use adsum_model::api::{TransitionDetail, TransitionEvent};
use adsum_model::freshness::Freshness;
use adsum_model::time::Timestamp;

use super::Location;

impl Location {
    /// The freshness of its freshest scope, with that scope's last proof; nothing before its first.
    fn best_freshness(&self) -> Option<(Freshness, Timestamp)> {
        let proven = self.coverage.iter().filter_map(|coverage| Some((coverage.announced, coverage.confirmed?)));
        proven.max_by_key(|(_, confirmed)| *confirmed)
    }

    /// `why` is the cause of any silence, if that is known better than the location knows it.
    pub(crate) fn transitions_since(&self, before: &Self, why: Option<&str>, now: Timestamp) -> Vec<TransitionDetail> {
        let mut steps = Vec::new();
        if self.incarnation != before.incarnation {
            steps.push(TransitionDetail::of_location(TransitionEvent::Replaced, "another cluster now has this name"));
        }
        if let Some(((was, last_proof), (is, _))) = before.best_freshness().zip(self.best_freshness()) {
            if was == Freshness::Live && is != was {
                let own = self.coverage.iter().rfind(|it| it.confirmed.is_some()).map(|it| self.obstacle(it));
                steps.push(TransitionDetail::of_location(TransitionEvent::WentSilent, why.or(own).unwrap_or_default()));
            }
            if is == Freshness::Expired && is != was {
                steps.push(TransitionDetail::of_location(TransitionEvent::Expired, ""));
            }
            if is == Freshness::Live && is != was {
                let duration_seconds = Some(now.since(last_proof).as_secs());
                steps.push(TransitionDetail {
                    duration_seconds,
                    ..TransitionDetail::of_location(TransitionEvent::CameBack, "")
                });
            }
        }
        steps
    }
}
