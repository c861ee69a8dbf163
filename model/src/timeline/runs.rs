//! The transitions of Jobs and pods that no schedule starts: each outcome, unless they come too fast to be read.

use std::time::Duration;

use super::{RolloutTimeline, Update, Updated, event_of, is_same_version};
use crate::api::TransitionEvent;
use crate::observation::RunStatus;
use crate::record::Judgement;
use crate::text::Text;
use crate::time::Timestamp;
use crate::verdict::State;

/// So many transitions may come at once, and after them one in each [`SPACING_SECONDS`].
const BURST: u32 = 20;
const SPACING_SECONDS: u32 = 300;

/// The run that its state rests on, and how far that has got.
fn outcome(judged: &Judgement) -> Option<(&Text, RunStatus)> {
    judged.observation.unscheduled()?.outcome().map(|run| (&run.uid, run.status))
}

fn took(judged: &Judgement) -> Option<Duration> {
    let run = judged.observation.unscheduled()?.outcome()?;
    Some(run.finished?.since(run.started))
}

impl RolloutTimeline {
    /// Whether there is room for one more transition. If so, it is counted.
    fn may_log_a_run(&mut self, now: Timestamp) -> bool {
        let now = u32::try_from(now.millis() / 1_000).unwrap_or(u32::MAX);
        let until = self.runs_logged_until.max(now).saturating_add(SPACING_SECONDS);
        let has_room = until - now <= BURST * SPACING_SECONDS;
        if has_room {
            self.runs_logged_until = until;
        }
        has_room
    }
}

impl Update<'_> {
    pub(super) fn of_runs(self, before: Option<(&RolloutTimeline, &Judgement)>) -> Updated {
        let Self { after, now, .. } = self;
        let (old, before) = before.unzip();
        let mut timeline = old.cloned().unwrap_or_default();
        let state = after.verdict.state;
        let is_new = before.is_none_or(|it| it.observation.uid != after.observation.uid);
        if before.is_none_or(|it| !is_same_version(it, after)) {
            timeline.version_since = now;
        }
        if is_new || before.is_some_and(|it| it.verdict.state != state) {
            timeline.steady_since = now;
            timeline.found_steady = false;
        }
        if is_new || before.is_some_and(|it| it.verdict.state.is_trouble() != state.is_trouble()) {
            timeline.trouble_since = now;
            timeline.found_in_trouble = false;
        }
        let mut transitions = Vec::new();
        if is_new && timeline.may_log_a_run(now) {
            transitions.push(after.transition(TransitionEvent::Started, None));
        }
        let has_news = outcome(after).is_some() && (is_new || before.and_then(outcome) != outcome(after));
        // The history is never left saying that it fails, when it no longer does.
        let has_recovered = timeline.logged.is_trouble() && state == State::Ready;
        if let Some(event) = event_of(state).filter(|_| (has_news && timeline.may_log_a_run(now)) || has_recovered) {
            timeline.logged = state;
            transitions.push(after.transition(event, took(after)));
        }
        (timeline, transitions)
    }
}
