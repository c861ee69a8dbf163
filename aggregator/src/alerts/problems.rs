//! What is wrong now, when it is due to fire, and what counts as being well again.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::Text;
use adsum_model::api::{AlertKind, LinkState};
use adsum_model::freshness::Freshness;
use adsum_model::names::{LocationName, WorkloadKey};
use adsum_model::record::Judgement;
use adsum_model::time::{Timestamp, short_age};
use adsum_model::verdict::State;

use super::past_outages::PastOutages;
use super::rules::AlertRules;
use crate::state::alerts::{AlertCondition, LeaveReason, ProblemDetail};
use crate::state::{
    Facet, FreshnessPolicy, Location, NamespacedName, RecordEntry, View, listed, next_name, serves_nothing,
};

/// A collector that has just connected gets this many times `--silent-after` to read its cluster.
const CATCHING_UP: u32 = 5;
/// A location's lapses add up over this many times its delay, so one that is unseen for half of the time fires.
const LAPSE_WINDOW: u32 = 2;
const CONFLICT: &str = "give each cluster its own location and token, or stop the copy";

#[derive(Clone)]
pub(super) struct DetectedProblem {
    pub(super) condition: AlertCondition,
    pub(super) location: Arc<Location>,
    pub(super) detail: ProblemDetail,
    pub(super) since: Timestamp,
    /// Absent if it is switched off.
    pub(super) due: Option<Timestamp>,
    /// The location's data is still live, and will not be for long.
    pub(super) still_live: bool,
    /// The namespaces in which it began; all if empty.
    pub(super) origin: Vec<Text>,
    /// The episode that has it and should not, which it leaves when it fires.
    pub(super) leaves: Option<Text>,
}

/// How a location is doing, as far as one complaint goes.
pub(super) enum MemberStatus {
    /// Not known to be well. What cannot be seen resolves nothing.
    Affected,
    /// The last word was that it is well, but that is not current.
    Unproven,
    /// With the time up to which that is proven.
    Recovered(LeaveReason, Timestamp),
    Retired,
}

/// Since when a workload has been in trouble of one kind in one location, and since when for its present reason.
struct Onset {
    since: Timestamp,
    reason: Text,
    reason_since: Timestamp,
}

impl Onset {
    fn following(earlier: Option<Self>, reason: &Text, now: Timestamp) -> Self {
        match earlier {
            Some(onset) if onset.reason == *reason => onset,
            _ => Self { since: earlier.map_or(now, |it| it.since), reason: reason.clone(), reason_since: now },
        }
    }
}

/// Absent before the first round, which takes them from the records, so that a restart does not begin a delay again.
#[derive(Default)]
pub(super) struct Onsets(Option<HashMap<(WorkloadKey, LocationName, AlertKind), Onset>>);

/// For each location, its last whole proof and when the first link after that began. Later links do not count, or a
/// collector that keeps starting over would put its alert off for ever.
#[derive(Default)]
pub(super) struct FirstLinks(HashMap<LocationName, (Option<Timestamp>, Timestamp)>);

/// One look at the fleet.
#[derive(Clone, Copy)]
pub(super) struct Examination<'a> {
    pub(super) view: &'a View,
    pub(super) rules: &'a AlertRules,
    pub(super) policy: &'a FreshnessPolicy,
    pub(super) now: Timestamp,
}

impl Examination<'_> {
    pub(super) fn locations(&self, first_links: &mut FirstLinks, lapses: &PastOutages) -> Vec<DetectedProblem> {
        let (mut earlier, mut problems) = (std::mem::take(&mut first_links.0), Vec::new());
        for location in self.view.locations() {
            let proven = location.wholly_proven();
            let first = earlier.remove(&location.name).filter(|(then, _)| *then == proven);
            let arrived = first.map(|(_, linked)| linked).or_else(|| location.unproven_link());
            first_links.0.extend(arrived.map(|linked| (location.name.clone(), (proven, linked))));
            problems.extend(self.sight(location, arrived, lapses).into_iter().chain(self.conflict(location)));
        }
        problems
    }

    fn sight(
        &self,
        location: &Arc<Location>,
        arrived: Option<Timestamp>,
        lapses: &PastOutages,
    ) -> Option<DetectedProblem> {
        let (outage, thresholds) = (location.outage(|_| true, self.policy, self.now)?, self.policy.thresholds);
        let since = outage.since.unwrap_or(location.created.max(arrived.unwrap_or_default()));
        let due = |kind, least| Some(since + self.rules.delay(kind, location)?.max(least));
        let own = if outage.link == LinkState::Connected { AlertKind::Blind } else { AlertKind::Silent };
        let window = self.rules.delay(own, location).map(|delay| delay * LAPSE_WINDOW);
        let earlier = window.and_then(|window| lapses.between(&location.name, self.now - window, since));
        let (began, lapsed_before) = earlier.unwrap_or((since, Duration::ZERO));
        let own_due = due(own, Duration::ZERO).map(|due| (due - lapsed_before).max(since + thresholds.silent_after()));
        let can_be_stale = !self.view.holds_only(&location.name, State::Suspended);
        let stale_due = due(AlertKind::Stale, thresholds.stale_after()).filter(|_| can_be_stale);
        let due = match outage.link {
            // Its collector is probably still being installed.
            LinkState::Never => stale_due.max(own_due).filter(|_| stale_due.is_some()),
            _ => own_due.into_iter().chain(stale_due).min(),
        };
        let catching_up = (thresholds.silent_after() * CATCHING_UP).saturating_sub(lapsed_before);
        let caught_up = arrived.filter(|_| outage.unhindered).map(|linked| linked + catching_up);
        let cause = match earlier {
            Some(_) => {
                let unseen = short_age(lapsed_before + self.now.since(since));
                let all = short_age(self.now.since(began));
                format!("{}; it comes and goes, and was unseen for {unseen} of the last {all}", outage.cause).into()
            }
            None => outage.cause,
        };
        let is_stale = stale_due.is_some() && self.now.since(since) >= thresholds.stale_after();
        let kind = if is_stale { AlertKind::Stale } else { own };
        Some(DetectedProblem {
            condition: AlertCondition::Unseen,
            location: location.clone(),
            detail: ProblemDetail { kind, cause, within: outage.within },
            since: began,
            due: due.map(|due| due.max(caught_up.unwrap_or(due))),
            still_live: !outage.lapsed,
            origin: outage.origin,
            leaves: None,
        })
    }

    fn conflict(&self, location: &Arc<Location>) -> Option<DetectedProblem> {
        // Two collectors overlap briefly in every upgrade.
        let (since, least) = (location.contested_since()?, self.policy.thresholds.silent_after());
        Some(DetectedProblem {
            condition: AlertCondition::Conflict,
            location: location.clone(),
            detail: ProblemDetail { kind: AlertKind::Conflict, cause: CONFLICT.into(), within: Vec::new() },
            since,
            due: self.rules.delay(AlertKind::Conflict, location).map(|delay| since + delay.max(least)),
            still_live: false,
            origin: Vec::new(),
            leaves: None,
        })
    }

    /// The records in one state, found by the index.
    fn records(&self, state: State) -> impl Iterator<Item = (&Arc<Location>, &RecordEntry, &Judgement)> {
        let next = move |from: &NamespacedName| self.view.first_with(Facet::state(state), from);
        let names = std::iter::successors(next(&NamespacedName::default()), move |name| next(&next_name(name)));
        let places = names.flat_map(|name| self.view.kinds_of(&name)).flat_map(|(_, places)| places.iter());
        places.filter(move |(_, entry)| entry.state() == state).filter_map(|(name, entry)| {
            let location = self.view.location(name)?;
            Some((location, entry.as_ref(), entry.judged.as_ref()?))
        })
    }

    /// When a record was last proven, if it is live.
    fn proof(&self, location: &Location, entry: &RecordEntry) -> Option<Timestamp> {
        listed(location, entry, self.policy.at(self.now)).filter(|it| it.freshness == Freshness::Live)?.confirmed_at
    }

    /// Only a live record has a symptom, but its delay runs on while it cannot be seen.
    ///
    /// `has_fired` says whether a workload already has an alert of a kind in a location, for whatever cause.
    pub(super) fn workloads(
        &self,
        onsets: &mut Onsets,
        has_fired: impl Fn(&WorkloadKey, &LocationName, AlertKind) -> bool,
    ) -> Vec<DetectedProblem> {
        let is_first_round = onsets.0.is_none();
        let mut earlier = onsets.0.take().unwrap_or_default();
        let onsets = onsets.0.insert(HashMap::new());
        let mut problems = Vec::new();
        let states = [State::Failed, State::Down].into_iter().filter(|_| self.rules.on_failed || self.rules.on_down);
        for (location, entry, judged) in states.flat_map(|state| self.records(state)) {
            let (key, reason) = (&entry.key, &judged.verdict.reason.0);
            // A rollout that took the old version away before it failed is an outage too.
            let took_it_down = serves_nothing(judged) && entry.timeline.last_working.is_some();
            let kinds = match judged.verdict.state {
                State::Down => &[AlertKind::Down][..],
                _ if took_it_down => &[AlertKind::Down, AlertKind::Failed],
                _ => &[AlertKind::Failed],
            };
            let mut delayed = kinds.iter().filter_map(|kind| Some((*kind, self.rules.delay(*kind, location)?)));
            let Some((kind, delay)) = delayed.next() else { continue };

            // What has fired may have been there all along, under another cause or kind.
            let is_new = || [AlertKind::Down, AlertKind::Failed].iter().all(|it| !has_fired(key, &location.name, *it));
            let began = if is_first_round && is_new() { entry.timeline.trouble_since.min(self.now) } else { self.now };
            let mut carry_on = |kind| {
                let place = (key.clone(), location.name.clone(), kind);
                let onset = Onset::following(earlier.remove(&place), reason, began);
                let times = (onset.since, onset.reason_since);
                onsets.insert(place, onset);
                times
            };
            // Kinds and causes that take turns must not put off the first alert, and a passing one must not raise a second.
            let (kind_since, reason_since) = carry_on(kind);
            let since = if has_fired(key, &location.name, kind) {
                reason_since
            } else {
                delayed.for_each(|(lesser, _)| _ = carry_on(lesser));
                kind_since
            };
            if self.proof(location, entry).is_none() {
                continue;
            }
            problems.push(DetectedProblem {
                condition: AlertCondition::Workload { key: key.clone(), kind, reason: reason.clone() },
                location: location.clone(),
                detail: ProblemDetail { kind, cause: judged.verdict.message.clone(), within: Vec::new() },
                since,
                due: Some(since + delay),
                still_live: false,
                origin: Vec::new(),
                leaves: None,
            });
        }
        earlier.retain(|(key, name, _), _| self.view.entry(name, key).is_some_and(|it| it.state() == State::Unknown));
        onsets.extend(earlier);
        problems
    }

    pub(super) fn health(&self, condition: &AlertCondition, name: &LocationName) -> MemberStatus {
        let Some(location) = self.view.location(name) else { return MemberStatus::Retired };
        let in_sight = || {
            let (_, unproven) = location.scope_counts(|_| true, self.policy, self.now);
            location.wholly_proven().filter(|_| unproven == 0)
        };
        let well = match condition {
            AlertCondition::Unseen => in_sight().map(|proven| (LeaveReason::Recovered, proven)),
            AlertCondition::Conflict if location.is_contested() => None,
            AlertCondition::Conflict => {
                location.is_held().then_some(self.now).or_else(in_sight).map(|proven| (LeaveReason::Recovered, proven))
            }
            AlertCondition::Workload { key, kind, .. } => {
                let (outcome, proven) = match self.view.entry(name, key) {
                    Some(entry) if is_over(entry, *kind) => (LeaveReason::Recovered, self.proof(location, entry)),
                    Some(_) => return MemberStatus::Affected,
                    None => (LeaveReason::Removed, in_sight()),
                };
                return proven.map_or(MemberStatus::Unproven, |proven| MemberStatus::Recovered(outcome, proven));
            }
        };
        well.map_or(MemberStatus::Affected, |(outcome, proven)| MemberStatus::Recovered(outcome, proven))
    }
}

/// Whether a record is over this kind of trouble. Another attempt is not yet a recovery.
fn is_over(entry: &RecordEntry, kind: AlertKind) -> bool {
    match (entry.state(), kind) {
        (State::Unknown | State::Down, _) => false,
        (_, AlertKind::Down) => entry.judged.as_ref().is_some_and(|it| !serves_nothing(it)),
        (state, _) => !matches!(state, State::Failed | State::Deploying),
    }
}
