//! Detects what is wrong now, and works out when each problem is due to fire.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use adsum_model::api::{AlertKind, LinkState};
use adsum_model::{Judgement, LocationName, Reason, State, Text, Timestamp, WorkloadKey, short_age};

use super::causes;
use super::context::{EvaluationContext, ProblemKey, ViewAt};
use super::ownership::without_duplicates;
use super::past_outages::PastOutages;
use crate::state::alerts::{AlertCondition, ProblemDetail};
use crate::state::{Location, RecordEntry, View};

/// A collector that has just connected gets this many times `--silent-after` to read its cluster.
const CATCH_UP: u32 = 5;
/// A location's outages add up over this many times its delay, so one that is unseen for half of the time fires.
const FLAP_WINDOW: u32 = 2;
const CONFLICT_ADVICE: &str = "give each cluster its own location and token, or stop the copy";

/// A condition that holds in one location.
#[derive(Clone)]
pub(super) struct DetectedProblem {
    pub(super) condition: AlertCondition,
    pub(super) location: Arc<Location>,
    pub(super) detail: ProblemDetail,
    pub(super) since: Timestamp,
    /// When it fires; absent if its kind is switched off for the location.
    pub(super) due: Option<Timestamp>,
    /// The location's data is still live, but is about to turn silent.
    pub(super) still_live: bool,
    /// The namespaces in which it began; all if empty.
    pub(super) first_namespaces: Vec<Text>,
    /// The open alert in which the location no longer belongs, and which it leaves when this fires.
    pub(super) moves_from: Option<Text>,
    pub(super) is_silenced: bool,
}

pub(super) type ProblemsByKey<'a> = HashMap<ProblemKey<'a>, &'a DetectedProblem>;

impl DetectedProblem {
    pub(super) fn new(
        condition: AlertCondition,
        location: &Arc<Location>,
        detail: ProblemDetail,
        since: Timestamp,
    ) -> Self {
        let location = location.clone();
        let first_namespaces = Vec::new();
        Self {
            condition,
            location,
            detail,
            since,
            due: None,
            still_live: false,
            first_namespaces,
            moves_from: None,
            is_silenced: false,
        }
    }

    pub(super) fn key(&self) -> ProblemKey<'_> {
        (&self.condition, &self.location.name)
    }
}

/// What the last successful evaluation found.
#[derive(Default)]
pub(crate) struct LastEvaluation {
    pub(crate) at: Option<Timestamp>,
    pub(super) pending: Vec<DetectedProblem>,
}

/// Since when a workload has had a problem of one kind in one location, and since when for its present reason.
struct ProblemStart {
    since: Timestamp,
    reason: Text,
    reason_since: Timestamp,
}

/// Remembers between evaluations what the view does not hold.
#[derive(Default)]
pub(super) struct Detector {
    /// For each location, its last full proof and when the first link after that began. Later links do not count, or a
    /// collector that keeps restarting would put off its alert for ever.
    pub(super) first_links: HashMap<LocationName, (Option<Timestamp>, Timestamp)>,
    past_outages: PastOutages,
    /// Absent before the first evaluation, which takes them from the records, so that delays outlast a restart.
    workload_starts: Option<HashMap<(WorkloadKey, LocationName, AlertKind), ProblemStart>>,
}

impl Detector {
    pub(super) fn detect(&mut self, context: EvaluationContext<'_>) -> Vec<DetectedProblem> {
        self.past_outages.update(context);
        let mut earlier_links = std::mem::take(&mut self.first_links);
        let mut problems = Vec::new();
        for location in context.at.view.locations() {
            let proven = location.last_full_proof();
            let earlier = earlier_links.remove(&location.name).filter(|(then, _)| *then == proven);
            let linked = earlier.map(|(_, linked)| linked).or_else(|| location.unproven_link_start());
            self.first_links.extend(linked.map(|linked| (location.name.clone(), (proven, linked))));
            problems.extend(self.unseen(context, location).into_iter().chain(conflict(context, location)));
        }
        problems.extend(self.workloads(context));
        problems
    }

    fn unseen(&self, context: EvaluationContext<'_>, location: &Arc<Location>) -> Option<DetectedProblem> {
        let EvaluationContext { at: at @ ViewAt { view, policy, now }, rules, .. } = context;
        let outage = location.outage(|_| true, policy, now)?;
        let linked = self.first_links.get(&location.name).map(|(_, linked)| *linked);
        let since = outage.since.unwrap_or(location.created.max(linked.unwrap_or_default()));
        let kind = if outage.link == LinkState::Connected { AlertKind::Blind } else { AlertKind::Silent };
        let delay = rules.delay(kind, location);
        let earlier = delay.and_then(|it| self.past_outages.between(&location.name, now - it * FLAP_WINDOW, since));
        let (began, unseen_before) = earlier.unwrap_or((since, Duration::ZERO));
        let usual_due = delay.map(|delay| (since + delay - unseen_before).max(since + at.silent_after()));

        let stale_after = policy.thresholds.stale_after();
        let can_be_stale = !view.holds_only(&location.name, State::Suspended);
        let stale_delay = rules.delay(AlertKind::Stale, location).filter(|_| can_be_stale);
        let stale_due = stale_delay.map(|delay| since + delay.max(stale_after));
        let due = match outage.link {
            // Its collector is probably still being installed.
            LinkState::Never => stale_due.max(usual_due).filter(|_| stale_due.is_some()),
            _ => usual_due.into_iter().chain(stale_due).min(),
        };
        let catch_up = (at.silent_after() * CATCH_UP).saturating_sub(unseen_before);
        let caught_up = linked.filter(|_| outage.may_be_catching_up).map(|linked| linked + catch_up);

        let cause = match earlier {
            Some(_) => {
                let unseen = short_age(unseen_before + now.since(since));
                let all = short_age(now.since(began));
                format!("{}; it comes and goes, and was unseen for {unseen} of the last {all}", outage.cause).into()
            }
            None => outage.cause,
        };
        let kind = if stale_due.is_some() && now.since(since) >= stale_after { AlertKind::Stale } else { kind };
        let detail = ProblemDetail { kind, cause, namespaces: outage.namespaces };
        Some(DetectedProblem {
            due: due.map(|due| due.max(caught_up.unwrap_or(due))),
            still_live: outage.still_live,
            first_namespaces: outage.first_namespaces,
            ..DetectedProblem::new(AlertCondition::Unseen, location, detail, began)
        })
    }

    /// Only a live record has a problem, but its delay runs on while the record is not live.
    fn workloads(&mut self, context: EvaluationContext<'_>) -> Vec<DetectedProblem> {
        let EvaluationContext { at: at @ ViewAt { view, now, .. }, rules, fired, .. } = context;
        let fired_kinds = fired.iter().filter_map(|(condition, name)| match condition {
            AlertCondition::Workload { key, kind, .. } => Some((key, *name, *kind)),
            AlertCondition::Unseen | AlertCondition::Conflict => None,
        });
        let fired_kinds: HashSet<_> = fired_kinds.collect();
        let is_first_evaluation = self.workload_starts.is_none();
        let mut earlier = self.workload_starts.take().unwrap_or_default();
        let starts = self.workload_starts.insert(HashMap::new());
        let mut problems = Vec::new();
        let raises_any =
            [AlertKind::Failed, AlertKind::Down, AlertKind::Degraded].into_iter().any(|it| rules.raises(it));
        let states = [State::Failed, State::Down].into_iter().filter(|_| raises_any);
        let states = states.chain(rules.raises(AlertKind::Degraded).then_some(State::Degraded));
        for (location, entry, judged) in states.flat_map(|state| records_in(view, state)) {
            let key = &entry.key;
            let reason = &judged.verdict.reason.0;
            let kinds = match judged.verdict.state {
                State::Degraded => &[AlertKind::Degraded][..],
                // One that goes back and forth between the two has been at least degraded all along.
                State::Down => &[AlertKind::Down, AlertKind::Degraded],
                // A rollout that removed the old version before it failed has taken the workload down too.
                _ if judged.serves_nothing && entry.timeline.last_working.is_some() => {
                    &[AlertKind::Down, AlertKind::Failed]
                }
                _ => &[AlertKind::Failed],
            };
            let mut enabled = kinds.iter().filter_map(|kind| Some((*kind, rules.delay(*kind, location)?)));
            let Some((kind, delay)) = enabled.next() else { continue };

            let has_fired = |kind| fired_kinds.contains(&(key, &location.name, kind));
            // If an alert has fired, the record's time may be that of the earlier reason or kind.
            let began = match is_first_evaluation
                && ![AlertKind::Down, AlertKind::Failed, AlertKind::Degraded].into_iter().any(has_fired)
            {
                true => entry.timeline.trouble_since.min(now),
                false => now,
            };
            let mut track = |kind| {
                let id = (key.clone(), location.name.clone(), kind);
                let before = earlier.remove(&id);
                let since = before.as_ref().map_or(began, |it| it.since);
                let reason_since = before.filter(|it| it.reason == *reason).map_or(began, |it| it.reason_since);
                starts.insert(id, ProblemStart { since, reason: reason.clone(), reason_since });
                (since, reason_since)
            };
            // Kinds and reasons that alternate must not put off the first alert, and a brief one must not fire a second.
            let (kind_since, reason_since) = track(kind);
            let since = if has_fired(kind) {
                reason_since
            } else {
                enabled.for_each(|(less_urgent, _)| _ = track(less_urgent));
                kind_since
            };
            if at.live_proof(location, entry).is_some() {
                let condition = AlertCondition::Workload { key: key.clone(), kind, reason: reason.clone() };
                let detail =
                    ProblemDetail { kind, cause: causes::of_workload(entry, judged, kind), namespaces: Vec::new() };
                // Replicas that are starting again after a fault are no new fault, and neither is a wait that ends.
                let is_news = !has_fired(kind)
                    || ![Reason::NO_READY_REPLICAS, Reason::CERTIFICATE_STUCK].contains(&judged.verdict.reason);
                let due = is_news.then(|| since + delay);
                problems.push(DetectedProblem { due, ..DetectedProblem::new(condition, location, detail, since) });
            }
        }
        earlier.retain(|(key, name, _), _| view.entry(name, key).is_some_and(|it| it.state() == State::Unknown));
        starts.extend(earlier);
        without_duplicates(view, problems, &fired_kinds)
    }
}

fn conflict(context: EvaluationContext<'_>, location: &Arc<Location>) -> Option<DetectedProblem> {
    let since = location.contested_since()?;
    // Two collectors overlap briefly in every upgrade.
    let due = context.rules.delay(AlertKind::Conflict, location).map(|it| since + it.max(context.at.silent_after()));
    let detail = ProblemDetail { kind: AlertKind::Conflict, cause: CONFLICT_ADVICE.into(), namespaces: Vec::new() };
    Some(DetectedProblem { due, ..DetectedProblem::new(AlertCondition::Conflict, location, detail, since) })
}

/// The records in one state, found by the index.
fn records_in(view: &View, state: State) -> impl Iterator<Item = (&Arc<Location>, &RecordEntry, &Judgement)> {
    let entries = view.unsettled().flat_map(|(_, entries)| entries.iter());
    entries
        .filter(move |(_, entry)| entry.state() == state)
        .filter_map(|(name, entry)| Some((view.location(name)?, entry.as_ref(), entry.judged.as_ref()?)))
}
