//! The wording of an alert's message.

use adsum_model::api::AlertKind;
use adsum_model::{Text, Timestamp, WorkloadKey, count, first_few, short_age};

use super::visibility::{VisibleAlert, VisibleMember};
use crate::grouping::grouped;
use crate::state::alerts::{AlertCondition, LeaveReason};

/// The most causes that a fleet alert's message names.
const MAX_CAUSES: usize = 3;

fn names(members: &[&VisibleMember<'_>]) -> String {
    first_few(members.iter().map(|it| it.location))
}

fn workload_name(condition: &AlertCondition) -> Option<String> {
    condition.workload().map(WorkloadKey::short_name)
}

pub(super) fn problem(condition: &AlertCondition, kind: AlertKind, locations: &str, cause: &str) -> String {
    let head = match (workload_name(condition), kind) {
        (Some(workload), AlertKind::Down) => format!("{workload} is down in {locations}"),
        (Some(workload), AlertKind::Missing) => format!("{workload} is missing from {locations}"),
        (Some(workload), AlertKind::Degraded) => format!("{workload} is degraded in {locations}"),
        (Some(workload), AlertKind::Certificate) => format!("{workload} needs a certificate in {locations}"),
        (Some(workload), _) => format!("{workload} has failed in {locations}"),
        (None, AlertKind::Conflict) => format!("two collectors claim {locations}"),
        (None, _) => format!("{locations} is {}", kind.as_str()),
    };
    if cause.is_empty() { head } else { format!("{head}: {cause}") }
}

/// Recovering locations are named apart, and without a cause. `kind` is the one that is shown beside the message.
pub(super) fn firing(alert: &VisibleAlert<'_>, kind: AlertKind) -> String {
    let condition = &alert.stored.condition;
    let (recovering, affected): (Vec<_>, Vec<_>) = alert.members.iter().partition(|it| it.recovering);
    let locations = names(&recovering);
    let recovery = match workload_name(condition) {
        Some(workload) => {
            recovery_clauses(&workload, &recovering, |locations| format!("{workload} is recovering in {locations}"))
        }
        None => format!("{locations} {} recovering", if recovering.len() == 1 { "is" } else { "are" }),
    };
    let Some(first) = affected.first() else { return format!("{recovery}, and this resolves if that holds") };
    let locations = names(&affected);
    let wrong = match kind {
        AlertKind::Fleet if affected.len() > 1 => fleet_outage(&affected),
        _ if kind == first.kind || kind == AlertKind::Fleet => problem(condition, first.kind, &locations, &first.cause),
        _ if kind == alert.kind => format!("{locations} is stale and {}: {}", kind.as_str(), first.cause),
        _ => format!("{locations} was {}, and is now {}: {}", kind.as_str(), alert.kind.as_str(), first.cause),
    };
    if recovering.is_empty() { wrong } else { format!("{wrong}; {recovery}") }
}

/// A clause for each way in which a workload's trouble has ended. `works` words it where the workload works again.
fn recovery_clauses(workload: &str, members: &[&VisibleMember<'_>], works: impl Fn(&str) -> String) -> String {
    let clause = |(ended_by, alike): (&Option<Text>, Vec<_>)| match ended_by {
        Some(words) => format!("{workload} {words} in {}", names(&alike)),
        None => works(&names(&alike)),
    };
    Vec::from_iter(grouped(members.iter().map(|it| (&it.ended_by, *it))).into_iter().map(clause)).join("; ")
}

fn fleet_outage(members: &[&VisibleMember<'_>]) -> String {
    // How each link ended is left to the alert's details.
    let causes = grouped(members.iter().map(|it| (it.cause.split("; ").next().unwrap_or_default(), *it)));
    let named = causes.iter().take(MAX_CAUSES);
    let named = named
        .map(|(cause, alike)| format!("{}{}: {cause}", if alike.len() > 1 { "each of " } else { "" }, names(alike)));
    let others = (causes.len() > MAX_CAUSES).then(|| count((causes.len() - MAX_CAUSES) as u32, "other cause"));
    let causes = Vec::from_iter(named.chain(others)).join("; ");
    format!("{} locations went out of sight together; {causes}", members.len())
}

pub(super) fn resolved(VisibleAlert { stored, members, since, .. }: &VisibleAlert<'_>, ended: Timestamp) -> String {
    let mut reasons = grouped(members.iter().filter_map(|it| Some((it.left?.0, it))));
    reasons.sort_by_key(|(reason, _)| *reason);
    let after = if reasons.len() == 1 { format!(" after {}", short_age(ended.since(*since))) } else { String::new() };
    let clauses = reasons.into_iter().map(|(reason, alike)| {
        let (is, was) = if alike.len() == 1 { ("is", "was") } else { ("are", "were") };
        let locations = names(&alike);
        match (reason, workload_name(&stored.condition)) {
            (LeaveReason::Retired, Some(workload)) => format!("{locations}, which ran {workload}, {was} retired"),
            (LeaveReason::Retired, None) => format!("{locations} {was} retired"),
            (LeaveReason::SplitOff, _) => format!("{locations} {is} still out of sight, and will fire separately"),
            (LeaveReason::Removed, Some(workload)) => format!("{workload} is no longer in {locations}"),
            (LeaveReason::Recovered, Some(workload)) if stored.kind == AlertKind::Certificate => {
                format!("{workload} no longer needs a certificate in {locations}")
            }
            // Its rollout may still be failed, with only the version before it back.
            (LeaveReason::Recovered, Some(workload)) => {
                let verb = match stored.kind {
                    AlertKind::Down => "is no longer down",
                    AlertKind::Missing => "is back",
                    _ => "has recovered",
                };
                recovery_clauses(&workload, &alike, |locations| format!("{workload} {verb} in {locations}")) + &after
            }
            (_, None) if stored.kind == AlertKind::Conflict => format!("{locations} has one collector again"),
            (LeaveReason::Recovered | LeaveReason::Removed, None) => format!("{locations} {is} back{after}"),
        }
    });
    Vec::from_iter(clauses).join("; ")
}
