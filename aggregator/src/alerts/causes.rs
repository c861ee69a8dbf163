//! What a workload's alert gives as the cause in one location.

use std::time::Duration;

use adsum_model::api::AlertKind;
use adsum_model::{Judgement, Reason, State, Text, short_age};

use crate::state::RecordEntry;

/// An older change is unlikely to be the cause, and would only mislead.
const RECENT_CHANGE: Duration = Duration::from_hours(24);
/// Past this, the cause says how long before the trouble the change came.
const JUST_BEFORE: Duration = Duration::from_mins(15);
/// No pod template brings these about.
const NOT_OF_A_TEMPLATE: [Reason; 9] = [
    Reason::AWAITING_ADDRESS,
    Reason::CERTIFICATE_EXPIRED,
    Reason::CERTIFICATE_FAILED,
    Reason::CERTIFICATE_INVALID,
    Reason::CERTIFICATE_STUCK,
    Reason::HOST_NOT_FOUND,
    Reason::NODE_NOT_READY,
    Reason::SCALER_FAILING,
    Reason::SCHEDULE_REJECTED,
];
/// A template that brings these about does so at once, so it is not to blame if it has worked.
const SHOWN_AT_ONCE: [Reason; 4] =
    [Reason::NO_ENDPOINTS, Reason::PORT_MISSING, Reason::ROUTE_REJECTED, Reason::RUN_MISSED];

/// The verdict's message, and the last change of the template if that may be to blame.
pub(super) fn of_workload(entry: &RecordEntry, judged: &Judgement, kind: AlertKind) -> Text {
    let verdict = &judged.verdict;
    // Whoever is paged would otherwise look for it in the state that the alert is named for.
    let is_other_state =
        matches!((kind, verdict.state), (AlertKind::Down, State::Failed) | (AlertKind::Degraded, State::Down));
    let state = is_other_state.then(|| format!("its state is {}", verdict.state.as_str()));
    let clauses = [Some(verdict.message.to_string()), state, suspect_change(entry, judged)];
    Vec::from_iter(clauses.into_iter().flatten().filter(|it| !it.is_empty())).join("; ").into()
}

/// For an alert that stays open, although the workload's trouble is no longer the one that it fired for.
pub(super) fn of_other_trouble(entry: &RecordEntry, kind: AlertKind, fired_for: &Text) -> Option<Text> {
    if kind == AlertKind::Certificate {
        return Some(entry.troubled_certificate()?.message().into());
    }
    let judged = entry.judged.as_ref().filter(|_| entry.state() != State::Unknown)?;
    if judged.verdict.reason.0 == *fired_for {
        return Some(of_workload(entry, judged, kind));
    }
    let first = Reason(fired_for.clone()).in_words();
    let state = judged.verdict.state.as_str();
    let message = &judged.verdict.message;
    Some(format!("at first {first}, and now {state}{}{message}", if message.is_empty() { "" } else { ": " }).into())
}

fn suspect_change(RecordEntry { timeline, .. }: &RecordEntry, judged: &Judgement) -> Option<String> {
    let reason = &judged.verdict.reason;
    let is_cleared = NOT_OF_A_TEMPLATE.contains(reason) || (timeline.has_worked() && SHOWN_AT_ONCE.contains(reason));
    let change = timeline.change(&judged.observation).filter(|_| !is_cleared)?;
    match timeline.trouble_since.since(change.time().unwrap_or(timeline.version_since)) {
        lead if lead < JUST_BEFORE => Some(format!("changed: {change}")),
        lead if lead < RECENT_CHANGE => Some(format!("changed {} before: {change}", short_age(lead))),
        _ => None,
    }
}
