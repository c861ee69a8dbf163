//! An alert's message.

use adsum_model::api::AlertKind;
use adsum_model::text::{count, first_few};
use adsum_model::time::{Timestamp, short_age};

use super::visibility::{VisibleAlert, VisibleMember};
use crate::grouping::grouped;
use crate::state::alerts::{AlertCondition, LeaveReason, StoredAlert};

/// The most causes that the fleet's message names.
const MAX_CAUSES: usize = 3;

fn names<'a>(parts: impl IntoIterator<Item = &'a VisibleMember<'a>>) -> String {
    first_few(parts.into_iter().map(|it| it.location))
}

fn workload_name(condition: &AlertCondition) -> Option<String> {
    condition.workload().map(|(key, _)| format!("{}/{}", key.namespace, key.unambiguous_name()))
}

pub(super) fn sentence(condition: &AlertCondition, kind: AlertKind, places: &str, cause: &str) -> String {
    let head = match (workload_name(condition), kind) {
        (Some(workload), AlertKind::Down) => format!("{workload} is down in {places}"),
        (Some(workload), _) => format!("{workload} has failed in {places}"),
        (None, AlertKind::Conflict) => format!("two collectors claim {places}"),
        (None, _) => format!("{places} is {}", kind.as_str()),
    };
    if cause.is_empty() { head } else { format!("{head}: {cause}") }
}

/// A location that is well again is not blamed for what was wrong with it. `kind` is the one that is shown beside
/// the message.
pub(super) fn trouble(share: &VisibleAlert<'_>, kind: AlertKind) -> String {
    let VisibleAlert { episode, parts, .. } = share;
    let (well, ill): (Vec<_>, Vec<_>) = parts.iter().partition(|it| it.recovering);
    let places = names(well.iter().copied());
    let recovering = match workload_name(&episode.condition) {
        Some(workload) => format!("{workload} is recovering in {places}"),
        None => format!("{places} {} recovering", if well.len() == 1 { "is" } else { "are" }),
    };
    let Some(first) = ill.first() else { return format!("{recovering}, and this resolves if that holds") };
    let places = names(ill.iter().copied());
    let wrong = match kind {
        AlertKind::Fleet if ill.len() > 1 => outage(&ill),
        _ if kind == first.kind || kind == AlertKind::Fleet => {
            sentence(&episode.condition, first.kind, &places, &first.cause)
        }
        _ if kind == share.kind => format!("{places} is stale and {}: {}", kind.as_str(), first.cause),
        _ => format!("{places} was {}, and is now {}: {}", kind.as_str(), share.kind.as_str(), first.cause),
    };
    if well.is_empty() { wrong } else { format!("{wrong}; {recovering}") }
}

fn outage(parts: &[&VisibleMember<'_>]) -> String {
    // How each link ended is in the details.
    let causes = grouped(parts.iter().map(|it| (it.cause.split("; ").next().unwrap_or_default(), *it)));
    let said = causes.iter().take(MAX_CAUSES).map(|(cause, alike)| {
        format!("{}{}: {cause}", if alike.len() > 1 { "each of " } else { "" }, names(alike.iter().copied()))
    });
    let others = (causes.len() > MAX_CAUSES).then(|| count((causes.len() - MAX_CAUSES) as u32, "other cause"));
    format!("{} locations went out of sight together; {}", parts.len(), Vec::from_iter(said.chain(others)).join("; "))
}

pub(super) fn relief(episode: &StoredAlert, parts: &[VisibleMember<'_>], since: Timestamp, ended: Timestamp) -> String {
    let mut outcomes = grouped(parts.iter().filter_map(|it| Some((it.left?.0, it))));
    outcomes.sort_by_key(|(outcome, _)| *outcome);
    let after = if outcomes.len() == 1 { format!(" after {}", short_age(ended.since(since))) } else { String::new() };
    let said = outcomes.into_iter().map(|(outcome, alike)| {
        let (is, was) = if alike.len() == 1 { ("is", "was") } else { ("are", "were") };
        let places = names(alike);
        match (outcome, workload_name(&episode.condition)) {
            (LeaveReason::Retired, Some(workload)) => format!("{places}, which ran {workload}, {was} retired"),
            (LeaveReason::Retired, None) => format!("{places} {was} retired"),
            (LeaveReason::SplitOff, _) => format!("{places} {is} still out of sight, and will fire separately"),
            (LeaveReason::Removed, Some(workload)) => format!("{workload} is no longer in {places}"),
            (_, Some(workload)) => format!("{workload} has recovered in {places}{after}"),
            _ if episode.kind == AlertKind::Conflict => format!("{places} has one collector again"),
            _ => format!("{places} {is} back{after}"),
        }
    });
    Vec::from_iter(said).join("; ")
}
