//! One round of judging: open episodes are followed, new ones opened, and what is old is cleared away.
//!
//! A round is made from the view and the clock, and not from changes, so one that could not be committed is simply
//! made again.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use adsum_model::Text;
use adsum_model::api::AlertKind;
use adsum_model::names::LocationName;
use adsum_model::time::Timestamp;

use super::delivery::{Numbering, summaries};
use super::environments::Environments;
use super::firing::Firing;
use super::past_outages::PastOutages;
use super::problems::{DetectedProblem, Examination, FirstLinks, MemberStatus, Onsets};
use super::{Alerting, render, silences};
use crate::state::alerts::{AlertChange, AlertCondition, AlertState, LeaveReason, StoredAlert};
use crate::state::{FreshnessPolicy, View};

/// Each relapse makes the time that a recovery must hold this many times longer.
const DAMPING: u32 = 4;
/// The most that this comes to, in multiples of `--silent-after`.
const LONGEST_HOLD: u32 = 30;
const KEEP_RESOLVED_FOR: Duration = Duration::from_hours(7 * 24);
const MAX_RESOLVED: usize = 5_000;

/// The episodes that a round changes.
pub(super) type Revised = BTreeMap<Text, StoredAlert>;

pub(super) struct Evaluator {
    policy: FreshnessPolicy,
    /// Until then, a collector's absence may be down to the aggregator's own.
    not_before: Timestamp,
    last_round: Timestamp,
    first_links: FirstLinks,
    lapses: PastOutages,
    onsets: Onsets,
    /// By episode and location.
    well_since: HashMap<(Text, LocationName), Timestamp>,
    numbering: Numbering,
}

impl Evaluator {
    pub(super) fn new(policy: FreshnessPolicy) -> Self {
        Self {
            not_before: policy.started + policy.thresholds.startup_grace(),
            last_round: policy.started,
            policy,
            first_links: FirstLinks::default(),
            lapses: PastOutages::default(),
            onsets: Onsets::default(),
            well_since: HashMap::new(),
            numbering: Numbering::default(),
        }
    }

    /// Until now, the aggregator could not hear collectors. Within a grace, only twice the time that was lost is added,
    /// or a store that fails for a moment every minute would put off all alerts for ever.
    pub(super) fn wake(&mut self, now: Timestamp) {
        let whole = now + self.policy.thresholds.startup_grace();
        let extended = self.not_before + now.since(self.last_round) * 2;
        self.not_before = if self.last_round < self.not_before { extended.min(whole) } else { whole };
        self.first_links = FirstLinks::default();
    }

    /// The changes to commit, and the symptoms that have not fired.
    pub(super) fn round(
        &mut self,
        view: &View,
        alerting: &Alerting,
        now: Timestamp,
    ) -> (Vec<AlertChange>, Vec<DetectedProblem>) {
        let (policy, ledger) = (self.policy.clone(), &view.alerts);
        let examination = Examination { view, rules: &alerting.rules, policy: &policy, now };
        let environments = &Environments::new(view);
        self.last_round = now;
        let (known, new) = self.problems(examination, environments);

        let (mut revised, mut earlier) = (Revised::new(), std::mem::take(&mut self.well_since));
        for episode in ledger.open.values() {
            revised.extend(self.follow(examination, episode, &known, &mut earlier).map(|it| (it.id.clone(), it)));
        }
        let held = Firing { examination, environments, revised: &mut revised, not_before: self.not_before }.open(new);

        let untold = ledger.open.values().filter(|it| alerting.sender.has_yet_to_tell(&it.notified));
        for episode in untold {
            revised.entry(episode.id.clone()).or_insert_with(|| episode.clone());
        }
        self.numbering.pass(ledger);
        let ended = summaries::resolve(view, &policy, &mut revised, &mut self.numbering, now);
        let mut changes = Vec::from_iter(ended.into_iter().map(AlertChange::Delivery));
        for mut episode in revised.into_values() {
            let alert = || render::for_receivers(view, &policy, &episode, now);
            let (notified, deliveries) = alerting.sender.address(&episode, alert, &mut self.numbering, now);
            (episode.notified, episode.revised) = (notified, now);
            changes.extend(deliveries.into_iter().map(AlertChange::Delivery).chain([AlertChange::Alert(episode)]));
        }
        changes.extend(
            forgotten(ledger, now).chain(silences::ended(ledger, now)).chain(alerting.sender.unclaimed(ledger, now)),
        );
        (changes, held)
    }

    /// Those that an open episode has, and the others.
    fn problems(
        &mut self,
        examination: Examination<'_>,
        environments: &Environments<'_>,
    ) -> (HashMap<(AlertCondition, LocationName), DetectedProblem>, Vec<DetectedProblem>) {
        let Examination { view, now, .. } = examination;
        let open = || view.alerts.open.values();
        let covered: HashSet<_> = open().flat_map(|it| it.affected().map(|(name, _)| (&it.condition, name))).collect();
        let misplaced = open().flat_map(|it| environments.misplaced(it).into_iter().map(move |name| (name, it)));
        let misplaced: HashMap<_, _> = misplaced.map(|(name, it)| ((&it.condition, name), it)).collect();
        let fired = covered.iter().filter_map(|(condition, name)| match condition {
            AlertCondition::Workload { key, kind, .. } => Some((key, *name, *kind)),
            _ => None,
        });
        let fired: HashSet<_> = fired.collect();

        let silent_after = self.policy.thresholds.silent_after();
        view.locations().for_each(|it| self.lapses.observe(it, silent_after, self.not_before, now));
        let is_known = |name: &LocationName| {
            covered.contains(&(&AlertCondition::Unseen, name))
                || view.location(name).is_some_and(|it| silences::until(view, it, now).is_some())
        };
        self.lapses.forget(|name| view.location(name).is_none(), is_known);

        let mut problems = examination.locations(&mut self.first_links, &self.lapses);
        problems.extend(examination.workloads(&mut self.onsets, |key, name, kind| fired.contains(&(key, name, kind))));
        // It stays where it is until it is seen to be still in trouble, and has then waited long enough already.
        let mut leaving = Vec::new();
        for problem in problems.iter().filter(|_| !misplaced.is_empty()) {
            let name = &problem.location.name;
            leaving.extend(misplaced.get(&(&problem.condition, name)).map(|episode| DetectedProblem {
                since: episode.members[name].since,
                due: problem.due.map(|due| due.min(now)),
                leaves: Some(episode.id.clone()),
                ..problem.clone()
            }));
        }
        let (known, mut new): (Vec<_>, Vec<_>) =
            problems.into_iter().partition(|it| covered.contains(&(&it.condition, &it.location.name)));
        new.extend(leaving);
        (known.into_iter().map(|it| ((it.condition.clone(), it.location.name.clone()), it)).collect(), new)
    }

    /// An open episode as it should now be, if that differs.
    fn follow(
        &mut self,
        examination: Examination<'_>,
        episode: &StoredAlert,
        known: &HashMap<(AlertCondition, LocationName), DetectedProblem>,
        earlier: &mut HashMap<(Text, LocationName), Timestamp>,
    ) -> Option<StoredAlert> {
        let (now, thresholds) = (examination.now, self.policy.thresholds);
        let hold = thresholds.silent_after() * DAMPING.saturating_pow(episode.relapses).min(LONGEST_HOLD);
        // A rival that has yet to find the aggregator again has not gone.
        let is_too_soon = episode.condition == AlertCondition::Conflict && now < self.not_before;
        let mut revised = None;
        for (name, member) in episode.affected() {
            let mut member = Cow::Borrowed(member);
            let health = examination.health(&episode.condition, name);
            let is_well = matches!(health, MemberStatus::Recovered(..));
            if member.recovering != is_well {
                member.to_mut().recovering = is_well;
            }
            match health {
                MemberStatus::Retired => member.to_mut().left = Some((LeaveReason::Retired, now)),
                MemberStatus::Recovered(outcome, proven) => {
                    let place = (episode.id.clone(), name.clone());
                    let since = earlier.remove(&place).unwrap_or(now);
                    self.well_since.insert(place, since);
                    if proven >= since + hold && !is_too_soon {
                        member.to_mut().left = Some((outcome, since));
                    }
                }
                // The next proof will show whether the recovery held meanwhile.
                MemberStatus::Unproven => {
                    self.well_since.extend(earlier.remove_entry(&(episode.id.clone(), name.clone())))
                }
                MemberStatus::Affected => {
                    let seen = known.get(&(episode.condition.clone(), name.clone())).map(|it| &it.detail);
                    // A count of restarts in each of 500 locations is not worth a commit each time.
                    let rested = now.since(episode.revised) >= thresholds.heartbeat_interval();
                    if let Some(seen) = seen.filter(|seen| **seen != member.detail && rested) {
                        member.to_mut().detail = seen.clone();
                    }
                }
            }
            if let Cow::Owned(member) = member {
                revised.get_or_insert_with(|| episode.clone()).members.insert(name.clone(), member);
            }
        }
        // A few dead locations must not hide behind an outage that is over. Just after a start, none is known to be dead.
        let current = revised.as_ref().unwrap_or(episode);
        let remaining = current.affected().count();
        let many = || examination.rules.many(examination.view.locations().count());
        if episode.kind == AlertKind::Fleet
            && now >= self.not_before
            && current.affected().all(|(_, member)| !member.recovering)
            && remaining * 2 <= episode.members.len()
            && remaining < many()
        {
            let members = revised.get_or_insert_with(|| episode.clone()).members.values_mut();
            members.for_each(|member| member.left = member.left.or(Some((LeaveReason::SplitOff, now))));
        }
        let revised = revised?;
        let is_over = revised.affected().next().is_none();
        Some(StoredAlert { resolved: is_over.then_some(now), ..revised })
    }
}

fn forgotten(ledger: &AlertState, now: Timestamp) -> impl Iterator<Item = AlertChange> {
    let is_old = move |it: &StoredAlert| it.resolved.is_some_and(|resolved| now.since(resolved) >= KEEP_RESOLVED_FOR);
    let surplus = ledger.resolved.len().saturating_sub(MAX_RESOLVED);
    let mut candidates: Vec<_> = ledger.resolved.values().filter(|it| surplus > 0 || is_old(it)).collect();
    candidates.sort_by_key(|it| it.resolved);
    let going = candidates.into_iter().enumerate().filter(move |(position, it)| *position < surplus || is_old(it));
    going.map(|(_, it)| AlertChange::AlertDeleted(it.id.clone()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brief_failures_of_the_store_do_not_put_off_alerts_for_ever_and_a_long_one_earns_a_whole_grace() {
        let at = |second| Timestamp::default() + Duration::from_secs(second);
        let policy =
            FreshnessPolicy { thresholds: Default::default(), started: at(0), store_fails: Default::default() };
        let mut evaluator = Evaluator::new(policy);
        let mut away = |from, to| {
            evaluator.last_round = at(from);
            evaluator.wake(at(to));
            evaluator.not_before
        };
        assert_eq!(
            [away(50, 51), away(100, 101), away(123, 3_600), away(4_000, 4_001)],
            [122, 124, 3_720, 4_121].map(at)
        );
    }
}
