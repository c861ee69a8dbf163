//! The conditions on the way to ready, each with the time at which it last changed.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::ConditionStatus::{False, True, Unknown};
use super::Memo;
use super::exposure::{DnsMemo, of_absent_gateway};
use super::state::State;
use crate::observation::{CheckSubject, Dns, Exposure, Observation, Operator, Problem, RunStatus};
use crate::reason::Reason;
use crate::text::Text;
use crate::time::Timestamp;

/// The reason of a condition that is `Unknown` because its evidence cannot be seen.
pub(crate) const NOT_SEEN: &str = "NotSeen";
/// The reason of a condition that is `Unknown` because the workload has no such step.
pub const NOT_APPLICABLE: &str = "NotApplicable";

/// Whether a condition holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum ConditionStatus {
    /// It does.
    True,
    /// It does not.
    False,
    /// It cannot be seen.
    Unknown,
}

/// One check on the way to ready.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// What it is about.
    #[serde(rename = "type")]
    pub subject: String,
    /// Whether it holds.
    pub status: ConditionStatus,
    /// A stable code for why.
    pub reason: String,
    /// The same in words, where there is more to say.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// When `status` last changed, by the aggregator's clock.
    pub last_transition_time: Timestamp,
}

/// A condition's status, reason and message.
pub(super) type ConditionResult = (ConditionStatus, Reason, Cow<'static, str>);

pub(super) fn result(
    status: ConditionStatus,
    reason: &'static str,
    message: impl Into<Cow<'static, str>>,
) -> ConditionResult {
    (status, Reason(Text::new_static(reason)), message.into())
}

fn stopped_by(problem: &Problem) -> ConditionResult {
    (False, problem.reason.clone(), problem.message.to_string().into())
}

struct ConditionInput<'a> {
    observation: &'a Observation,
    memo: &'a Memo,
    problem: Option<Cow<'a, Problem>>,
}

type ConditionRule = (&'static str, fn(&ConditionInput<'_>) -> ConditionResult);

const RULES: [ConditionRule; 6] = [
    ("Accepted", accepted),
    ("Observed", observed),
    ("Created", created),
    ("ReplicasReady", replicas_ready),
    ("Routed", routed),
    ("Resolved", resolved),
];

impl<'a> ConditionInput<'a> {
    fn of(observation: &'a Observation, memo: &'a Memo) -> Self {
        Self { observation, memo, problem: memo.problem(observation) }
    }

    fn problem_among(&self, reasons: &[Reason]) -> Option<&Problem> {
        self.problem.as_deref().filter(|problem| reasons.contains(&problem.reason))
    }

    fn counted(&self, have: u32, verb: &str, if_true: &'static str, if_false: &'static str) -> ConditionResult {
        let Some((required, desired)) = self.observation.required().zip(self.observation.desired) else {
            return match self.observation.operator.is_some() && !self.memo.had_replicas {
                true => result(Unknown, NOT_APPLICABLE, "it has no replicas"),
                false => result(Unknown, NOT_SEEN, "the controller has not said how many replicas it wants"),
            };
        };
        let basis = if self.observation.counts_only { ", by the controller's counts" } else { "" };
        match have >= required {
            true if have >= desired && basis.is_empty() => result(True, if_true, ""),
            true => result(True, if_true, format!("{have} of {desired} {verb}{basis}")),
            false => result(False, if_false, format!("{have} of {desired} {verb}{basis}")),
        }
    }
}

fn no_run() -> ConditionResult {
    result(Unknown, NOT_SEEN, "no run of this version yet")
}

/// For a custom resource, this takes the place of `Accepted`.
fn reconciled(Operator { health, message, .. }: &Operator) -> ConditionResult {
    let (state, reason) = health.verdict(State::Ready);
    let status = match state {
        State::Ready | State::Idle | State::Suspended => True,
        State::Unknown => Unknown,
        _ => False,
    };
    (status, reason, message.to_string().into())
}

fn accepted(input: &ConditionInput<'_>) -> ConditionResult {
    if let Some(operator) = &input.observation.operator {
        return reconciled(operator);
    }
    if input.observation.pods_only {
        return result(Unknown, NOT_APPLICABLE, "it is judged from its pods alone");
    }
    input.problem_among(&[Reason::INVALID_SPEC]).map_or_else(|| result(True, "SpecAccepted", ""), stopped_by)
}

/// A CronJob's controller leaves no mark but its Jobs.
fn observed(ConditionInput { observation, memo, .. }: &ConditionInput<'_>) -> ConditionResult {
    if observation.pods_only {
        return result(Unknown, NOT_APPLICABLE, "it is judged from its pods alone");
    }
    match memo.history.as_ref().map_or(observation.controller.observed, |history| history.has_run()) {
        true => result(True, "ControllerCurrent", ""),
        false if memo.history.is_some() => no_run(),
        false => result(False, "AwaitingController", "the controller has not acted on the latest edit"),
    }
}

fn created(input: &ConditionInput<'_>) -> ConditionResult {
    let refusal = input.problem_among(&[Reason::PODS_REFUSED]).map(stopped_by);
    refusal.unwrap_or_else(|| match &input.memo.history {
        Some(history) if history.has_run() => result(True, "AllCreated", ""),
        Some(_) => no_run(),
        None if input.observation.count_unknown => result(Unknown, NOT_SEEN, "the wanted count is not known"),
        None => input.counted(input.observation.wanted.active, "created", "AllCreated", "ReplicasMissing"),
    })
}

fn replicas_ready(input: &ConditionInput<'_>) -> ConditionResult {
    let of_others = [Reason::INVALID_SPEC, Reason::PODS_REFUSED];
    let problem = input.problem.as_deref().filter(|problem| !of_others.contains(&problem.reason));
    if let Some(history) = &input.memo.history {
        let deciding = match input.observation.unscheduled() {
            Some(batch) => batch.outcome(),
            None => history.deciding().map(|kept| &kept.run),
        };
        return match deciding.map(|run| run.status) {
            Some(RunStatus::Successful) => result(True, "RunSucceeded", ""),
            Some(_) => problem.map_or_else(|| result(False, "ReplicasNotReady", ""), stopped_by),
            None => result(Unknown, NOT_SEEN, "no run of this version has been seen to end"),
        };
    }
    let wanted = &input.observation.wanted;
    // A replica between two crashes is not counted, or this would flicker.
    let steady = wanted.available.saturating_sub(wanted.looping);
    let counted = input.counted(steady, "ready", "AllReady", "ReplicasNotReady");
    problem.filter(|_| counted.0 == False).map_or(counted, stopped_by)
}

fn routed(ConditionInput { observation, memo, .. }: &ConditionInput<'_>) -> ConditionResult {
    let Some(exposure) = &observation.exposure else {
        return result(Unknown, NOT_APPLICABLE, "no Service leads to it");
    };
    let via = &exposure.via;
    match (&exposure.fault, exposure.routed) {
        (Some(fault), _) => stopped_by(fault),
        (None, _) if let Some(problem) = of_absent_gateway(exposure, memo) => match memo.had_gateway {
            true => (False, problem.reason, problem.message.into()),
            false => result(Unknown, NOT_SEEN, problem.message),
        },
        (None, Some(true)) if exposure.routes_unseen => {
            result(Unknown, NOT_SEEN, format!("{via} works, but routes to it cannot be seen"))
        }
        (None, Some(true)) => result(True, "RouteReady", format!("through {via}")),
        (None, Some(false)) => (False, Reason::NO_ENDPOINTS, format!("{via} leads to no ready replica").into()),
        (None, None) if via.is_empty() => result(Unknown, NOT_SEEN, "no Service or route of it can be seen"),
        (None, None) => result(Unknown, NOT_SEEN, format!("where {via} leads cannot be seen")),
    }
}

/// It speaks of the endpoint's host, unless another host does worse.
fn resolved(input: &ConditionInput<'_>) -> ConditionResult {
    let own = endpoint_resolved(input);
    let others = input.memo.checks.as_ref().and_then(|checks| checks.condition(CheckSubject::Name, "HostResolves"));
    others.filter(|(status, ..)| own.0 != False && *status != True).unwrap_or(own)
}

fn endpoint_resolved(ConditionInput { observation, memo, .. }: &ConditionInput<'_>) -> ConditionResult {
    let Some(host) = observation.exposure.as_ref().and_then(|exposure| exposure.host.as_ref()) else {
        let unseen = |exposure: &Exposure| exposure.routes_unseen || exposure.via.is_empty();
        return match observation.exposure.as_deref().is_some_and(unseen) {
            true => result(Unknown, NOT_SEEN, "no host name of it can be seen"),
            false => result(Unknown, NOT_APPLICABLE, "it has no host name"),
        };
    };
    match DnsMemo::answer(memo.lookup) {
        Dns::Resolves => result(True, "HostResolves", format!("host {host} resolves")),
        Dns::Missing => (False, Reason::HOST_NOT_FOUND, format!("host {host} does not resolve").into()),
        Dns::NoAnswer => result(Unknown, NOT_SEEN, format!("DNS gives no answer for host {host}")),
        Dns::Pending => result(Unknown, NOT_SEEN, format!("DNS has yet to be asked for host {host}")),
        Dns::Unchecked => result(Unknown, NOT_SEEN, format!("host {host} is not checked")),
    }
}

/// Each condition's status, and since when. They are stored by subject, so that a later release can add conditions.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "BTreeMap<Text, (ConditionStatus, i64)>")]
pub(super) struct ConditionTimes {
    /// Absent for a condition that has not been stored.
    statuses: [Option<ConditionStatus>; RULES.len()],
    since: [Timestamp; RULES.len()],
}

impl ConditionTimes {
    pub(super) fn of(observation: &Observation, memo: &Memo, before: Option<&Self>, now: Timestamp) -> Self {
        let input = ConditionInput::of(observation, memo);
        let statuses = RULES.map(|(_, find)| Some(find(&input).0));
        let unchanged = |index: usize| before.filter(|before| before.statuses[index] == statuses[index]);
        let since = std::array::from_fn(|index| unchanged(index).map_or(now, |before| before.since[index]));
        Self { statuses, since }
    }
}

impl Memo {
    /// The conditions on the way to ready.
    pub fn conditions(&self, observation: &Observation) -> Vec<Condition> {
        let input = ConditionInput::of(observation, self);
        let usual = RULES.into_iter().zip(self.steps.since).map(|((subject, find), since)| {
            let subject = if subject == RULES[0].0 && observation.operator.is_some() { "Reconciled" } else { subject };
            (subject, find(&input), since)
        });
        let condition = |(subject, (status, reason, message), since): (&str, ConditionResult, Timestamp)| Condition {
            subject: subject.into(),
            status,
            reason: reason.0.into(),
            message: message.into_owned(),
            last_transition_time: since,
        };
        usual.chain(self.checks.iter().flat_map(|checks| checks.conditions())).map(condition).collect()
    }
}

impl Serialize for ConditionTimes {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let conditions = RULES.iter().zip(self.statuses).zip(self.since);
        let stored = conditions.filter_map(|(((name, _), status), since)| Some((name, (status?, since.millis()))));
        serializer.collect_map(stored)
    }
}

impl From<BTreeMap<Text, (ConditionStatus, i64)>> for ConditionTimes {
    fn from(stored: BTreeMap<Text, (ConditionStatus, i64)>) -> Self {
        let conditions = RULES.map(|(subject, _)| stored.get(subject).copied());
        let since = conditions.map(|stored| Timestamp::from_millis(stored.map_or(0, |(_, since)| since)));
        Self { statuses: conditions.map(|stored| Some(stored?.0)), since }
    }
}
