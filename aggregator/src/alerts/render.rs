//! An episode as an alert. Its words are made on reading, from the reader's share of it.

use std::cmp::Reverse;

use adsum_model::api::{Alert, AlertDetail, AlertKind, AlertStatus, AlertWorkload, HeldAlert};
use adsum_model::names::LocationName;
use adsum_model::time::Timestamp;

use super::messages::{relief, sentence, trouble};
use super::visibility::AlertReader;
use super::visibility::{VisibleAlert, VisibleMember};
use super::{LastEvaluation, silences};
use crate::selection::Selection;
use crate::state::alerts::{AlertChange, AlertCondition, StoredAlert, common_labels};
use crate::state::{FreshnessPolicy, View};

pub(super) const MAX_DETAILS: usize = 50;
const MAX_HELD: usize = 1_000;

/// As a receiver is sent it: with the kind and the labels that it fired with, which it was routed by. Its link has yet to
/// be put after the console's address.
pub(super) fn for_receivers(
    view: &View,
    policy: &FreshnessPolicy,
    episode: &StoredAlert,
    now: Timestamp,
) -> Option<Alert> {
    let reader = AlertReader { view, selection: &Selection::everything(), policy, now };
    let alert = reader.alert(&reader.share(episode)?, episode.kind, "")?;
    Some(Alert { labels: episode.labels.clone(), ..alert })
}

impl<'a> AlertReader<'a> {
    fn alert(&self, share: &VisibleAlert<'_>, kind: AlertKind, base: &str) -> Option<Alert> {
        let Self { view, now, .. } = *self;
        let VisibleAlert { episode, ref parts, is_whole, since, fired, flapping, ended, .. } = *share;
        let first = parts.first()?.location;
        let places = || parts.iter().filter_map(|it| view.location(it.location));
        let detail = |part: &VisibleMember<'_>| AlertDetail {
            location: part.location.clone(),
            labels: view.location(part.location).map(|it| it.labels.clone()).unwrap_or_default(),
            cause: part.cause.to_string(),
        };
        let silenced =
            || places().map(|it| silences::until(view, it, now)).collect::<Option<Vec<_>>>()?.into_iter().min();
        let as_fired = is_whole.then_some(&episode.labels);
        let has_one = kind != AlertKind::Fleet && episode.condition.workload().is_none();
        Some(Alert {
            id: episode.id.to_string(),
            status: if ended.is_some() { AlertStatus::Resolved } else { AlertStatus::Firing },
            kind,
            severity: kind.severity(),
            message: ended.map_or_else(|| trouble(share, kind), |ended| relief(episode, parts, since, ended)),
            location: has_one.then(|| first.clone()),
            locations: parts.iter().map(|it| it.location.clone()).collect(),
            labels: common_labels(as_fired.into_iter().chain(places().map(|it| &it.labels))),
            details: parts.iter().take(MAX_DETAILS).map(detail).collect(),
            workload: workload(&episode.condition),
            summarises: Vec::new(),
            since,
            fired_at: fired,
            resolved_at: ended.map(|ended| episode.resolved.filter(|_| is_whole).unwrap_or(ended).max(fired)),
            flapping,
            recovering: ended.is_none() && parts.iter().all(|it| it.recovering),
            silenced_until: ended.is_none().then(silenced).flatten(),
            url: format!("{base}/{}", query(&episode.condition, kind, first)),
        })
    }

    /// The alerts that fire, the most urgent first, and if asked the resolved ones after them.
    pub(crate) fn list(&self, resolved: bool, base: &str) -> Vec<Alert> {
        let ledger = &self.view.alerts;
        let episodes = ledger.open.values().chain(ledger.resolved.values().filter(|_| resolved));
        let shares = episodes.filter_map(|it| self.share(it)).filter(|it| resolved || it.ended.is_none());
        let mut alerts: Vec<_> = shares.filter_map(|it| self.alert(&it, it.kind, base)).collect();
        alerts.sort_by_cached_key(|it| (it.status, Reverse(it.resolved_at), it.kind, it.fired_at, it.message.clone()));
        alerts
    }

    fn firing(&self) -> impl Iterator<Item = VisibleAlert<'a>> {
        self.view.alerts.open.values().filter_map(|it| self.share(it)).filter(|it| it.ended.is_none())
    }

    /// The first few that fire, and how many do. Their links are relative to the console.
    pub(crate) fn most_urgent(&self, limit: usize) -> (Vec<Alert>, usize) {
        let mut shares: Vec<_> = self.firing().collect();
        shares.sort_by_key(|it| (it.kind, it.fired));
        (shares.iter().take(limit).filter_map(|it| self.alert(it, it.kind, ".")).collect(), shares.len())
    }

    /// The kind of each alert that fires, without the cost of its words.
    pub(crate) fn firing_kinds(&self) -> Vec<AlertKind> {
        self.firing().map(|it| it.kind).collect()
    }

    /// Those of locations come first.
    pub(crate) fn held(&self, last_evaluation: &'a LastEvaluation) -> Vec<HeldAlert> {
        let shown = last_evaluation.held.iter().filter_map(|it| {
            let silenced_until = silences::until(self.view, &it.location, self.now);
            let VisibleMember { location, kind, cause, since, fired, .. } =
                self.pending(it, silenced_until.is_some())?;
            Some(HeldAlert {
                kind,
                message: sentence(&it.condition, kind, location.as_str(), &cause),
                location: location.clone(),
                workload: workload(&it.condition),
                since,
                due: fired,
                silenced_until,
            })
        });
        shown.take(MAX_HELD).collect()
    }
}

fn workload(condition: &AlertCondition) -> Option<AlertWorkload> {
    let (key, reason) = condition.workload()?;
    Some(AlertWorkload {
        namespace: key.namespace.to_string(),
        name: key.name.to_string(),
        kind: key.kind.clone(),
        reason,
    })
}

/// Every name in it has been checked to be safe in a URL.
fn query(condition: &AlertCondition, kind: AlertKind, first: &LocationName) -> String {
    match condition.workload() {
        Some((key, _)) => format!("?workload={}&at={first}", key.qualified_name()),
        None if kind == AlertKind::Fleet => "?view=locations".to_owned(),
        None => format!("?view=locations&location={first}"),
    }
}

/// The alerts that these changes fire or resolve.
pub(super) fn news(view: &View, policy: &FreshnessPolicy, changes: &[AlertChange], now: Timestamp) -> Vec<Alert> {
    let alerts = changes.iter().filter_map(|change| match change {
        AlertChange::Alert(it) if it.resolved.is_some() || !view.alerts.open.contains_key(&it.id) => {
            for_receivers(view, policy, it, now)
        }
        _ => None,
    });
    alerts.collect()
}
