//! The answer that stands for one target. A single run seldom changes it.

use std::time::Duration;

use tokio::time::Instant;

use super::queue::Priority;
use super::scheduler::{Check, Outcome};

/// The longest wait before a check that has just begun to fail is repeated.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(5);
/// For this long a failure counts as new. Someone may be waiting for it to end.
const NEW_FAILURE: Duration = Duration::from_mins(5);
/// So many failures among the last 16 results, with passes between them, are no longer lost requests.
const INTERMITTENT_FAILURES: u32 = 4;

pub(super) struct Results<C: Check> {
    standing: Option<(Outcome, C::Answer)>,
    /// Whether the last run passed, how many in a row did the same, and when the first of them ended.
    streak: (bool, u32, Instant),
    /// One bit for each of the last 16 results, set for a failure. The lowest is the latest.
    failures: u16,
    /// It has yet to pass as often in a row as its policy asks.
    pub(super) is_provisional: bool,
}

impl<C: Check> Results<C> {
    pub(super) fn new() -> Self {
        Self { standing: None, streak: (true, 0, Instant::now()), failures: 0, is_provisional: true }
    }

    pub(super) fn answer(&self) -> Option<&C::Answer> {
        self.standing.as_ref().map(|(_, answer)| answer)
    }

    /// Takes in a run. Returns whether the answer has changed, and when to run again.
    pub(super) fn record(
        &mut self,
        outcome: Outcome,
        answer: C::Answer,
        interval: Duration,
    ) -> (bool, Priority, Duration) {
        let passed = outcome == Outcome::Passed;
        let (_, before, since) = Some(self.streak).filter(|it| it.0 == passed).unwrap_or((passed, 0, Instant::now()));
        let runs = before.saturating_add(1);
        self.streak = (passed, runs, since);
        self.is_provisional &= !passed || runs < C::POLICY.steady_after;
        if matches!(outcome, Outcome::Passed | Outcome::Failed) {
            self.failures = self.failures << 1 | u16::from(!passed);
        }
        let retry_delay = Duration::from_secs(runs.into()).min(MAX_RETRY_DELAY);
        if let Some(has_changed) = self.note_intermittence(outcome, &answer) {
            return (has_changed, Priority::Retry, MAX_RETRY_DELAY);
        }
        let is_news = self.standing.as_ref().is_none_or(|(standing, _)| *standing != outcome);
        if is_news && runs < C::POLICY.confirmations && outcome != Outcome::Refused {
            return (false, Priority::Unanswered, retry_delay);
        }
        if is_news && passed {
            self.failures = 0;
        }
        // Why a host cannot be reached varies from one try to the next, and is not worth a report each time.
        let is_alike = outcome == Outcome::Inconclusive || (outcome == Outcome::Unreached && !is_news);
        let has_changed = self.answer().is_none_or(|standing| *standing != answer && !is_alike);
        if has_changed {
            self.standing = Some((outcome, answer));
        }
        match outcome {
            // A failure may have been the first of many, as from one replica among several.
            Outcome::Passed if self.failures != 0 => (has_changed, Priority::Retry, MAX_RETRY_DELAY),
            Outcome::Passed if self.is_provisional => (has_changed, Priority::Routine, MAX_RETRY_DELAY),
            Outcome::Passed | Outcome::Unreached | Outcome::Refused => {
                (has_changed, Priority::Routine, interval * C::POLICY.intervals)
            }
            _ if since.elapsed() < NEW_FAILURE => (has_changed, Priority::Retry, retry_delay),
            _ => (has_changed, Priority::Routine, C::POLICY.retry_delay),
        }
    }

    /// If passes and failures come mixed, returns whether that is news. It lasts until 16 results in a row agree.
    fn note_intermittence(&mut self, outcome: Outcome, answer: &C::Answer) -> Option<bool> {
        if self.standing.as_ref().is_some_and(|(standing, _)| *standing == Outcome::Intermittent) {
            let has_result = matches!(outcome, Outcome::Passed | Outcome::Failed);
            return (has_result && ![0, u16::MAX].contains(&self.failures)).then_some(false);
        }
        let spells = (self.failures & !(self.failures >> 1)).count_ones();
        let is_mixed = outcome == Outcome::Failed && spells >= 3 && self.failures.count_ones() >= INTERMITTENT_FAILURES;
        self.standing = Some((Outcome::Intermittent, C::intermittent(answer).filter(|_| is_mixed)?));
        Some(true)
    }
}
