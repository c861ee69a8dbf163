//! One evaluation: detect problems, update the open alerts, fire new ones, queue notifications, and delete what is old.
//!
//! It reads the view and the clock, and not the feed of changes, so a result that could not be committed is simply
//! worked out again.

use std::collections::BTreeSet;
use std::time::Duration;

use adsum_model::Timestamp;

use super::certificates::CertificateProblems;
use super::context::{EvaluationContext, ViewAt};
use super::environments::Environments;
use super::firing::Firing;
use super::missing::MissingWorkloads;
use super::notifier::Notifier;
use super::problems::{DetectedProblem, Detector};
use super::recovery::Recoveries;
use super::rules::AlertRules;
use super::silences;
use crate::state::alerts::{AlertChange, AlertState, ReceiverId, StoredAlert};
use crate::state::{FreshnessPolicy, View};

const KEEP_RESOLVED_FOR: Duration = Duration::from_hours(7 * 24);
pub(super) const MAX_RESOLVED: usize = 5_000;

pub(super) struct Evaluator {
    rules: AlertRules,
    policy: FreshnessPolicy,
    grace_until: Timestamp,
    last_evaluated: Timestamp,
    detector: Detector,
    certificates: CertificateProblems,
    missing: MissingWorkloads,
    recoveries: Recoveries,
    notifier: Notifier,
}

impl Evaluator {
    pub(super) fn new(rules: AlertRules, receivers: BTreeSet<ReceiverId>, policy: FreshnessPolicy) -> Self {
        Self {
            rules,
            grace_until: policy.started + policy.thresholds.startup_grace(),
            last_evaluated: policy.started,
            policy,
            detector: Detector::default(),
            certificates: CertificateProblems::default(),
            missing: MissingWorkloads::default(),
            recoveries: Recoveries::default(),
            notifier: Notifier { receivers, last_number: 0 },
        }
    }

    /// Begins a new grace period, since the aggregator was frozen or could store no heartbeat until now.
    ///
    /// One that is under way grows by only twice the lost time. Otherwise a store that fails for a moment every minute
    /// would put off all alerts for ever.
    pub(super) fn resume(&mut self, now: Timestamp) {
        let whole = now + self.policy.thresholds.startup_grace();
        let extended = self.grace_until + now.since(self.last_evaluated) * 2;
        self.grace_until = if self.last_evaluated < self.grace_until { extended.min(whole) } else { whole };
        // Every collector gets its time to catch up again.
        self.detector.first_links.clear();
    }

    /// Returns the changes to commit, and the problems that are pending.
    pub(super) fn evaluate(&mut self, view: &View, now: Timestamp) -> (Vec<AlertChange>, Vec<DetectedProblem>) {
        self.last_evaluated = now;
        let at = ViewAt { view, policy: &self.policy, now };
        let open = view.alerts.open.values();
        let fired = &open.flat_map(|it| it.affected().map(|(name, _)| (&it.condition, name))).collect();
        let context = EvaluationContext { at, rules: &self.rules, grace_until: self.grace_until, fired };
        let environments = &Environments::new(view);

        let mut problems = self.detector.detect(context);
        problems.extend(self.certificates.detect(context, &problems));
        problems.extend(self.missing.detect(context));
        let (known, mut new): (Vec<_>, Vec<_>) = problems.into_iter().partition(|it| fired.contains(&it.key()));
        let known = known.iter().map(|it| (it.key(), it)).collect();
        let mut updated = self.recoveries.update(context, &known);
        // A location that no longer belongs in its alert fires again. It moves only once it is seen to be still
        // affected, and does not wait for its delay a second time.
        for alert in view.alerts.open.values() {
            let misplaced = environments.misplaced(alert).into_iter();
            new.extend(misplaced.filter_map(|name| known.get(&(&alert.condition, name))).map(|&it| DetectedProblem {
                since: alert.members[&it.location.name].since,
                due: it.due.map(|due| due.min(now)),
                moves_from: Some(alert.id.clone()),
                ..it.clone()
            }));
        }
        let pending = Firing { context, environments, updated: &mut updated }.fire_due(new);

        let mut changes = self.notifier.changes(at, updated);
        changes.extend(delete_old(&view.alerts, now).chain(silences::delete_ended(&view.alerts, now)));
        (changes, pending)
    }
}

fn delete_old(state: &AlertState, now: Timestamp) -> impl Iterator<Item = AlertChange> {
    let is_old = move |it: &StoredAlert| it.resolved.is_some_and(|resolved| now.since(resolved) >= KEEP_RESOLVED_FOR);
    let surplus = state.resolved.len().saturating_sub(MAX_RESOLVED);
    let mut candidates: Vec<_> = state.resolved.values().filter(|it| surplus > 0 || is_old(it)).collect();
    candidates.sort_by_key(|it| it.resolved);
    let deleted = candidates.into_iter().enumerate().filter(move |(position, it)| *position < surplus || is_old(it));
    deleted.map(|(_, it)| AlertChange::AlertDeleted(it.id.clone()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brief_failures_of_the_store_do_not_put_off_alerts_for_ever_and_a_long_one_earns_a_whole_grace() {
        let at = |second| Timestamp::default() + Duration::from_secs(second);
        let policy =
            FreshnessPolicy { thresholds: Default::default(), started: at(0), store_fails: Default::default() };
        let mut evaluator = Evaluator::new(AlertRules::default(), BTreeSet::new(), policy);
        let mut away = |from, to| {
            evaluator.last_evaluated = at(from);
            evaluator.resume(at(to));
            evaluator.grace_until
        };
        assert_eq!(
            [away(50, 51), away(100, 101), away(123, 3_600), away(4_000, 4_001)],
            [122, 124, 3_720, 4_121].map(at)
        );
    }
}
