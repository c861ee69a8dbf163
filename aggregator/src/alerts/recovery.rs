//! Updates the open alerts: which of their locations have recovered, and whether that has held for long enough.

use std::borrow::Cow;
use std::collections::HashMap;

use adsum_model::api::AlertKind;
use adsum_model::{LocationName, State, Text, Timestamp};

use super::causes;
use super::context::{EvaluationContext, UpdatedAlerts, ViewAt};
use super::problems::ProblemsByKey;
use crate::state::alerts::{AlertCondition, LeaveReason, ProblemDetail, StoredAlert};
use crate::state::{RecordEntry, expected_key};

/// Each relapse makes the time that a recovery must hold this many times longer.
const DAMPING: u32 = 4;
/// The longest that a recovery must hold, in multiples of `--silent-after`.
const MAX_HOLD: u32 = 30;
const UNPROVEN: Text = Text::new_static("this had ended when it was last seen, but it cannot be seen now");

/// Whether an alert's condition still holds in one location.
enum MemberStatus {
    /// Not known to have recovered. What cannot be seen resolves nothing.
    Affected,
    /// The last report shows a recovery, but is not live.
    Unproven,
    /// With the time up to which that is proven.
    Recovered(LeaveReason, Timestamp),
    Retired,
}

/// When each recovery that has yet to hold began, by alert and location.
#[derive(Default)]
pub(super) struct Recoveries(HashMap<(Text, LocationName), Timestamp>);

impl Recoveries {
    /// Returns the open alerts that change. `problems` are those that they cover.
    pub(super) fn update(&mut self, context: EvaluationContext<'_>, problems: &ProblemsByKey<'_>) -> UpdatedAlerts {
        let ViewAt { view, policy, now } = context.at;
        let mut earlier = std::mem::take(&mut self.0);
        let mut updated = UpdatedAlerts::new();
        for stored in view.alerts.open.values() {
            let hold = context.at.silent_after() * DAMPING.saturating_pow(stored.relapses).min(MAX_HOLD);
            // Just after a start, the second collector may only have yet to reconnect.
            let is_too_soon = stored.condition == AlertCondition::Conflict && now < context.grace_until;
            // A restart count that changes in each of 500 locations is not worth a commit each time.
            let may_update_details = now.since(stored.updated) >= policy.thresholds.heartbeat_interval();
            let mut alert = Cow::Borrowed(stored);
            for (name, member) in stored.affected() {
                let key = || (stored.id.clone(), name.clone());
                let mut member = Cow::Borrowed(member);
                let status = member_status(context.at, &stored.condition, name);
                let recovering = matches!(status, MemberStatus::Recovered(..));
                let ended_by = ended_by(context.at, stored, name).filter(|_| recovering).map(Text::new_static);
                if (member.recovering, &member.ended_by) != (recovering, &ended_by) {
                    member.to_mut().recovering = recovering;
                    member.to_mut().ended_by = ended_by;
                }
                match status {
                    MemberStatus::Retired => member.to_mut().left = Some((LeaveReason::Retired, now)),
                    MemberStatus::Recovered(reason, proven) => {
                        let since = earlier.remove(&key()).unwrap_or(now);
                        self.0.insert(key(), since);
                        if proven >= since + hold && !is_too_soon {
                            member.to_mut().left = Some((reason, since));
                        }
                    }
                    // The next proof will show whether the recovery held meanwhile.
                    MemberStatus::Unproven => {
                        self.0.extend(earlier.remove_entry(&key()));
                        if member.detail.cause != UNPROVEN {
                            member.to_mut().detail.cause = UNPROVEN;
                        }
                    }
                    MemberStatus::Affected if may_update_details => {
                        let latest = problems.get(&(&stored.condition, name)).map(|it| it.detail.clone());
                        let latest = latest.or_else(|| other_trouble(context.at, &stored.condition, name));
                        if let Some(latest) = latest.filter(|it| *it != member.detail) {
                            member.to_mut().detail = latest;
                        }
                    }
                    MemberStatus::Affected => {}
                }
                if let Cow::Owned(member) = member {
                    alert.to_mut().members.insert(name.clone(), member);
                }
            }
            if is_mostly_over(context, &alert) {
                for member in alert.to_mut().members.values_mut() {
                    member.left.get_or_insert((LeaveReason::SplitOff, now));
                }
            }
            if let Cow::Owned(mut alert) = alert {
                alert.resolve_if_over(now);
                updated.insert(alert.id.clone(), alert);
            }
        }
        updated
    }
}

/// Whether a fleet alert is down to a few locations, which then fire by themselves so that it does not hide them.
/// During the grace period, no location is known to be still affected.
fn is_mostly_over(context: EvaluationContext<'_>, alert: &StoredAlert) -> bool {
    let remaining = alert.affected().count();
    alert.kind == AlertKind::Fleet
        && context.at.now >= context.grace_until
        && alert.affected().all(|(_, member)| !member.recovering)
        && remaining * 2 <= alert.members.len()
        && remaining < context.fleet_threshold()
}

/// What is wrong now with a workload that has not recovered, and no longer has the alert's own problem.
fn other_trouble(at: ViewAt<'_>, condition: &AlertCondition, name: &LocationName) -> Option<ProblemDetail> {
    let AlertCondition::Workload { key, kind, reason } = condition else { return None };
    let entry = at.view.entry(name, key)?;
    at.live_proof(at.view.location(name)?, entry)?;
    Some(ProblemDetail { kind: *kind, cause: causes::of_other_trouble(entry, *kind, reason)?, namespaces: Vec::new() })
}

/// What became of a workload that is out of trouble, if it is not that it works again.
fn ended_by(at: ViewAt<'_>, alert: &StoredAlert, name: &LocationName) -> Option<&'static str> {
    let key = alert.condition.workload()?;
    if alert.kind == AlertKind::Missing {
        return at.view.resolve(name, &key.into()).is_none().then_some("is no longer expected");
    }
    let Some(entry) = at.view.entry(name, key) else { return Some("was deleted") };
    let judged = entry.judged.as_ref().filter(|_| alert.kind != AlertKind::Certificate)?;
    match judged.verdict.state {
        State::Suspended => Some("was suspended"),
        State::Idle if judged.observation.batch.is_some() => Some("awaits the outcome of a new run"),
        State::Idle => Some("was scaled to zero"),
        _ => None,
    }
}

fn member_status(at: ViewAt<'_>, condition: &AlertCondition, name: &LocationName) -> MemberStatus {
    let Some(location) = at.view.location(name) else { return MemberStatus::Retired };
    let live_proof = || {
        let (_, unproven) = location.scope_counts(|_| true, at.policy, at.now);
        location.last_full_proof().filter(|_| unproven == 0)
    };
    let proven = match condition {
        AlertCondition::Unseen => live_proof(),
        AlertCondition::Conflict if location.is_contested() => None,
        AlertCondition::Conflict => location.is_held().then_some(at.now).or_else(live_proof),
        AlertCondition::Workload { key, kind: AlertKind::Missing, .. } => {
            return match at.view.resolve(name, &key.into()) {
                Some(entry) => at
                    .live_proof(location, entry)
                    .map_or(MemberStatus::Unproven, |proven| MemberStatus::Recovered(LeaveReason::Recovered, proven)),
                None if at.view.missing_in(name).iter().any(|it| expected_key(it) == *key) => MemberStatus::Affected,
                None => MemberStatus::Recovered(LeaveReason::Recovered, at.now),
            };
        }
        AlertCondition::Workload { key, kind, .. } => {
            let (reason, proven) = match at.view.entry(name, key) {
                Some(entry) if has_recovered(entry, *kind) => (LeaveReason::Recovered, at.live_proof(location, entry)),
                Some(_) => return MemberStatus::Affected,
                None => (LeaveReason::Removed, live_proof()),
            };
            return proven.map_or(MemberStatus::Unproven, |proven| MemberStatus::Recovered(reason, proven));
        }
    };
    proven.map_or(MemberStatus::Affected, |proven| MemberStatus::Recovered(LeaveReason::Recovered, proven))
}

/// Another attempt at a rollout is not yet a recovery.
fn has_recovered(entry: &RecordEntry, from: AlertKind) -> bool {
    match (entry.state(), from) {
        (State::Unknown, _) => false,
        (_, AlertKind::Certificate) => entry.troubled_certificate().is_none(),
        (State::Down, _) => false,
        (_, AlertKind::Down) => entry.judged.as_ref().is_some_and(|it| !it.serves_nothing),
        (State::Degraded, AlertKind::Degraded) => false,
        (state, _) => !matches!(state, State::Failed | State::Deploying),
    }
}
