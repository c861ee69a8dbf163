//! Trouble that goes on: since when nothing has served, and what the history is told meanwhile.

use super::RolloutTimeline;
use crate::api::{TransitionDetail, TransitionEvent};
use crate::reason::Reason;
use crate::record::Judgement;
use crate::time::Timestamp;
use crate::verdict::State;

/// How many reasons the history is given for one spell of trouble.
const MAX_LOGGED_REASONS: usize = 4;

impl RolloutTimeline {
    /// The end of an outage is told here if no change of state tells of it.
    pub(super) fn follow_outage(
        &mut self,
        before: Option<&Judgement>,
        after: &Judgement,
        now: Timestamp,
        transitions: &mut Vec<TransitionDetail>,
    ) {
        let serves_again = transitions.is_empty() && after.verdict.state == State::Deploying && !after.serves_nothing;
        if let Some(since) = self.outage_since.filter(|_| serves_again) {
            transitions.push(after.transition(TransitionEvent::Serving, Some(now.since(since))));
        }
        let is_out = |it: &Judgement| it.serves_nothing && it.verdict.state.is_trouble();
        // A record that adsum's first release stored does not say when its outage began.
        let began = if before.is_some_and(is_out) { self.trouble_since } else { now };
        self.outage_since = self.outage_since.or(is_out(after).then_some(began)).filter(|_| after.serves_nothing);
    }

    /// Replicas stop being ready before their containers say why, so the cause of an outage often comes after its start.
    pub(super) fn log_new_reason(&mut self, after: &Judgement, transitions: &mut Vec<TransitionDetail>) {
        let reason = &after.verdict.reason;
        let has_lasted = transitions.is_empty();
        if !after.verdict.state.is_trouble() || after.observation.unscheduled().is_some() {
            self.logged_reasons = if has_lasted { std::mem::take(&mut self.logged_reasons) } else { Box::default() };
        } else if !has_lasted {
            self.logged_reasons = [reason.clone()].into();
        } else if (1..MAX_LOGGED_REASONS).contains(&self.logged_reasons.len())
            && !self.logged_reasons.contains(reason)
            && *reason != Reason::NO_READY_REPLICAS
            // Replicas that are starting again are no new cause.
            && after.memo.problem(&after.observation).is_none_or(|problem| problem.definite)
        {
            self.logged_reasons = self.logged_reasons.iter().chain([reason]).cloned().collect();
            transitions.push(after.transition(TransitionEvent::Cause, None));
        }
    }

    /// A failed rollout stays `failed` when the version before it goes. That is told once, since a replica in a crash
    /// loop may be ready for a moment again and again.
    pub(super) fn log_outage(
        &mut self,
        before: Option<&Judgement>,
        after: &Judgement,
        transitions: &mut Vec<TransitionDetail>,
    ) {
        let is_out = after.verdict.state == State::Failed && after.serves_nothing;
        let has_lasted = transitions.iter().all(|it| it.event == TransitionEvent::Cause);
        if !has_lasted {
            self.logged_outage = is_out;
        } else if is_out && !self.logged_outage && before.is_some_and(|it| !it.serves_nothing) {
            self.logged_outage = true;
            transitions.push(after.transition(TransitionEvent::Down, None));
        }
    }
}
