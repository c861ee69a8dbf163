//! An episode as one reader sees it. Its words are made on reading, from the locations that the reader may see.

use std::cmp::Reverse;

use adsum_model::Text;
use adsum_model::api::{Alert, AlertDetail, AlertKind, AlertStatus, AlertWorkload, HeldAlert};
use adsum_model::names::LocationName;
use adsum_model::time::Timestamp;

use super::episode::{Ailment, Complaint, Episode, in_common};
use super::wording::{Part, relief, sentence, trouble};
use super::{AlertChange, Findings, silences};
use crate::view::{Selection, View};

const MAX_DETAILS: usize = 50;
const MAX_HELD: usize = 1_000;
/// For a reader who may not see the namespace that the cause names.
const HIDDEN_CAUSE: &str = "its collector cannot see all that it watches";

/// The cause, as far as the reader may know it; nothing if the trouble is none of theirs.
fn cause_for<'a>(
    selection: &Selection,
    complaint: &Complaint,
    location: &LocationName,
    Ailment { cause, within, .. }: &'a Ailment,
) -> Option<&'a str> {
    let sees = |namespace: &Text| selection.has_namespace(namespace);
    let concerns = selection.has_location(location)
        && complaint.workload().is_none_or(|(key, _)| selection.has_workload(key))
        && (within.is_empty() || within.iter().any(sees));
    concerns.then(|| if within.first().is_none_or(sees) { cause.as_str() } else { HIDDEN_CAUSE })
}

/// As a receiver is sent it. Its link has yet to be put after the console's address.
pub(super) fn in_full(view: &View, episode: &Episode, now: Timestamp) -> Option<Alert> {
    alert(view, episode, &Selection::everything(), "", now)
}

fn alert(view: &View, episode: &Episode, selection: &Selection, base: &str, now: Timestamp) -> Option<Alert> {
    let visible = episode.members.iter().filter_map(|(location, member)| {
        Some(Part { location, member, cause: cause_for(selection, &episode.complaint, location, &member.ailment)? })
    });
    let mut parts: Vec<Part<'_>> = visible.collect();
    let (since, whole) = (parts.iter().map(|it| it.member.since).min()?, parts.len() == episode.members.len());
    // To a reader whose own locations are well again it is over, whatever goes on elsewhere.
    let ended = parts.iter().map(|it| it.member.left.map(|(_, at)| at)).collect::<Option<Vec<_>>>();
    let ended = ended.and_then(|times| times.into_iter().max());
    parts.retain(|it| ended.is_some() || it.member.left.is_none());

    let places = || parts.iter().filter_map(|it| view.location(it.location));
    let detail = |part: &Part<'_>| AlertDetail {
        location: part.location.clone(),
        labels: view.location(part.location).map(|it| it.labels.clone()).unwrap_or_default(),
        cause: part.cause.to_owned(),
    };
    let silenced = || places().map(|it| silences::until(view, it, now)).collect::<Option<Vec<_>>>()?.into_iter().min();
    let has_one = episode.kind != AlertKind::Fleet && episode.complaint.workload().is_none();
    Some(Alert {
        id: episode.id.to_string(),
        status: if ended.is_some() { AlertStatus::Resolved } else { AlertStatus::Firing },
        kind: episode.kind,
        severity: episode.kind.severity(),
        message: ended.map_or_else(|| trouble(episode, &parts), |ended| relief(episode, &parts, since, ended)),
        location: parts.first().filter(|_| has_one).map(|it| it.location.clone()),
        locations: parts.iter().map(|it| it.location.clone()).collect(),
        labels: if whole { episode.labels.clone() } else { in_common(places().map(|it| &it.labels)) },
        details: parts.iter().take(MAX_DETAILS).map(detail).collect(),
        workload: workload(&episode.complaint),
        since,
        fired_at: episode.fired,
        resolved_at: ended.map(|ended| episode.resolved.filter(|_| whole).unwrap_or(ended).max(episode.fired)),
        flapping: episode.relapses > 0,
        recovering: ended.is_none() && parts.iter().all(|it| it.member.recovering),
        silenced_until: ended.is_none().then(silenced).flatten(),
        url: format!("{base}/{}", query(episode, parts.first()?.location)),
    })
}

fn workload(complaint: &Complaint) -> Option<AlertWorkload> {
    let (key, reason) = complaint.workload()?;
    Some(AlertWorkload {
        namespace: key.namespace.to_string(),
        name: key.name.to_string(),
        kind: key.kind.clone(),
        reason,
    })
}

/// Every name in it has been checked to be safe in a URL.
fn query(episode: &Episode, first: &LocationName) -> String {
    match episode.complaint.workload() {
        Some((key, _)) => format!("?workload={}&at={first}", key.exactly()),
        None if episode.kind == AlertKind::Fleet => "?view=locations".to_owned(),
        None => format!("?view=locations&location={first}"),
    }
}

/// The alerts that fire, the most urgent first, and if asked the resolved ones after them.
pub(crate) fn list(view: &View, selection: &Selection, resolved: bool, base: &str, now: Timestamp) -> Vec<Alert> {
    let episodes = view.ledger.open.values().chain(view.ledger.resolved.values().filter(|_| resolved));
    let alerts = episodes.filter_map(|episode| alert(view, episode, selection, base, now));
    let mut alerts: Vec<_> = alerts.filter(|it| resolved || it.status == AlertStatus::Firing).collect();
    alerts.sort_by_cached_key(|it| (it.status, Reverse(it.resolved_at), it.kind, it.fired_at, it.message.clone()));
    alerts
}

/// The first few that fire, and how many do. Their links are relative to the console.
pub(crate) fn most_urgent(view: &View, selection: &Selection, limit: usize, now: Timestamp) -> (Vec<Alert>, usize) {
    let mut episodes: Vec<_> = firing(view, selection).collect();
    episodes.sort_by_key(|it| (it.kind, it.fired));
    (episodes.iter().take(limit).filter_map(|it| alert(view, it, selection, ".", now)).collect(), episodes.len())
}

/// The episodes that fire for a reader, without the cost of their words.
pub(crate) fn firing<'a>(view: &'a View, selection: &'a Selection) -> impl Iterator<Item = &'a Episode> {
    let concerns = |it: &&Episode| {
        it.affected().any(|(location, member)| cause_for(selection, &it.complaint, location, &member.ailment).is_some())
    };
    view.ledger.open.values().filter(concerns)
}

/// Those of locations come first.
pub(crate) fn held(view: &View, findings: &Findings, selection: &Selection, now: Timestamp) -> Vec<HeldAlert> {
    let shown = findings.held.iter().filter_map(|it| {
        let (location, kind) = (&it.location.name, it.ailment.kind);
        let cause = cause_for(selection, &it.complaint, location, &it.ailment)?;
        Some(HeldAlert {
            kind,
            message: sentence(&it.complaint, kind, location.as_str(), cause),
            location: location.clone(),
            workload: workload(&it.complaint),
            since: it.since,
            due: it.due?,
            silenced_until: silences::until(view, &it.location, now),
        })
    });
    shown.take(MAX_HELD).collect()
}

/// The alerts that these changes fire or resolve.
pub(super) fn news(view: &View, changes: &[AlertChange], now: Timestamp) -> Vec<Alert> {
    let alerts = changes.iter().filter_map(|change| match change {
        AlertChange::Episode(it) if it.resolved.is_some() || !view.ledger.open.contains_key(&it.id) => {
            in_full(view, it, now)
        }
        _ => None,
    });
    alerts.collect()
}
