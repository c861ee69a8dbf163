//! Turns stored alerts into the API's. Messages are made on reading, from what the reader may see.

use std::cmp::Reverse;

use adsum_model::api::{Alert, AlertDetail, AlertKind, AlertStatus, AlertWorkload, HeldAlert, SilenceSummary};
use adsum_model::{LocationName, Reason, WorkloadKey};

use super::context::ViewAt;
use super::problems::LastEvaluation;
use super::visibility::{AlertReader, VisibleAlert, VisibleMember, VisibleProblem};
use super::{messages, silences};
use crate::selection::Selection;
use crate::state::Location;
use crate::state::alerts::{AlertChange, AlertCondition, StoredAlert, common_labels};

pub(super) const MAX_DETAILS: usize = 50;

/// An alert as receivers get it: with the kind and labels that it fired with, since they routed it by those. Its URL
/// lacks the console's address.
pub(super) fn for_receivers(at: ViewAt<'_>, stored: &StoredAlert) -> Option<Alert> {
    let reader = AlertReader { at, selection: &Selection::everything() };
    let alert = reader.render(&reader.visible(stored)?, stored.kind, "")?;
    Some(Alert { labels: stored.labels.clone(), ..alert })
}

/// The alerts that these changes fire or resolve.
pub(super) fn fired_or_resolved(at: ViewAt<'_>, changes: &[AlertChange]) -> Vec<Alert> {
    let alerts = changes.iter().filter_map(|change| {
        let AlertChange::Alert(it) = change else { return None };
        (it.resolved.is_some() || !at.view.alerts.open.contains_key(&it.id)).then(|| for_receivers(at, it))?
    });
    alerts.collect()
}

impl<'a> AlertReader<'a> {
    fn render(&self, visible: &VisibleAlert<'_>, kind: AlertKind, base_url: &str) -> Option<Alert> {
        let view = self.at.view;
        let VisibleAlert { stored, ref members, is_complete, since, fired, flapping, ended, .. } = *visible;
        let first = members.first()?.location;
        let locations = || members.iter().filter_map(|it| view.location(it.location));
        let detail = |member: &VisibleMember<'_>| AlertDetail {
            location: member.location.clone(),
            labels: view.location(member.location).map(|it| it.labels.clone()).unwrap_or_default(),
            cause: member.cause.to_string(),
        };
        let each_silence = locations().filter(|_| ended.is_none()).map(|it| self.silence(it, &stored.condition));
        let silence = each_silence.min_by_key(|it| it.as_ref().map(|it| it.until)).flatten();
        let fired_with = is_complete.then_some(&stored.labels);
        let is_about_one_location = kind != AlertKind::Fleet && stored.condition.workload().is_none();
        Some(Alert {
            id: stored.id.to_string(),
            status: if ended.is_some() { AlertStatus::Resolved } else { AlertStatus::Firing },
            kind,
            severity: kind.severity(),
            message: ended.map_or_else(|| messages::firing(visible, kind), |ended| messages::resolved(visible, ended)),
            location: is_about_one_location.then(|| first.clone()),
            locations: members.iter().map(|it| it.location.clone()).collect(),
            labels: common_labels(fired_with.into_iter().chain(locations().map(|it| &it.labels))),
            details: members.iter().take(MAX_DETAILS).map(detail).collect(),
            workload: workload(&stored.condition),
            summarises: Vec::new(),
            since,
            fired_at: fired,
            resolved_at: ended.map(|ended| stored.resolved.filter(|_| is_complete).unwrap_or(ended).max(fired)),
            flapping,
            recovering: ended.is_none() && members.iter().all(|it| it.recovering),
            silenced_until: silence.as_ref().map(|it| it.until),
            silence,
            url: format!("{base_url}/{}", console_query(&stored.condition, kind, first)),
        })
    }

    fn silence(&self, location: &Location, condition: &AlertCondition) -> Option<SilenceSummary> {
        silences::summary(self.at.view, location, condition.workload(), self.selection.access(), self.at.now)
    }

    /// The firing alerts, the most urgent first, and if asked the resolved ones after them.
    pub(crate) fn list(&self, with_resolved: bool, base_url: &str) -> Vec<Alert> {
        let state = &self.at.view.alerts;
        let stored = state.open.values().chain(state.resolved.values().filter(|_| with_resolved));
        let visible = stored.filter_map(|it| self.visible(it)).filter(|it| with_resolved || it.ended.is_none());
        self.render_in_order(visible, base_url)
    }

    pub(crate) fn render_in_order(
        &self,
        visible: impl Iterator<Item = VisibleAlert<'a>>,
        base_url: &str,
    ) -> Vec<Alert> {
        let mut alerts: Vec<_> = visible.filter_map(|it| self.render(&it, it.kind, base_url)).collect();
        alerts.sort_by_cached_key(|it| (it.status, Reverse(it.resolved_at), it.kind, it.fired_at, it.message.clone()));
        alerts
    }

    fn firing(&self) -> impl Iterator<Item = VisibleAlert<'a>> {
        self.at.view.alerts.open.values().filter_map(|it| self.visible(it)).filter(|it| it.ended.is_none())
    }

    /// The firing alerts that fit in some location, by kind, workload, location and cause; and how many others fire.
    pub(crate) fn most_urgent(
        &self,
        fits: impl Fn(AlertKind, Option<&WorkloadKey>, &LocationName, &str) -> bool,
    ) -> (Vec<VisibleAlert<'a>>, usize) {
        let (mut firing, others): (Vec<_>, Vec<_>) = self.firing().partition(|alert| {
            alert.members.iter().any(|it| fits(alert.kind, alert.stored.condition.workload(), it.location, &it.cause))
        });
        firing.sort_by_key(|it| (it.kind, it.fired));
        (firing, others.len())
    }

    /// The kind of each firing alert, without the cost of its message.
    pub(crate) fn firing_kinds(&self) -> Vec<AlertKind> {
        self.firing().map(|it| it.kind).collect()
    }

    /// The alerts that have yet to fire. Those for locations come first.
    pub(crate) fn pending(&self, evaluation: &'a LastEvaluation) -> impl Iterator<Item = HeldAlert> {
        evaluation.pending.iter().filter_map(|it| {
            let silence = self.silence(&it.location, &it.condition);
            let silenced_until = silence.as_ref().map(|it| it.until);
            let (VisibleProblem { kind, cause, since }, due) = self.visible_pending(it, silenced_until)?;
            Some(HeldAlert {
                kind,
                message: messages::problem(&it.condition, kind, it.location.name.as_str(), &cause),
                location: it.location.name.clone(),
                workload: workload(&it.condition),
                since,
                due,
                silenced_until,
                silence,
            })
        })
    }
}

fn workload(condition: &AlertCondition) -> Option<AlertWorkload> {
    let AlertCondition::Workload { key, reason, .. } = condition else { return None };
    Some(AlertWorkload {
        namespace: key.namespace.to_string(),
        name: key.name.to_string(),
        kind: key.kind.clone(),
        reason: Reason(reason.clone()),
    })
}

/// Every name in it has been checked to be safe in a URL.
fn console_query(condition: &AlertCondition, kind: AlertKind, first: &LocationName) -> String {
    match condition.workload() {
        Some(key) => format!("?workload={}&at={first}", key.qualified_name()),
        None if kind == AlertKind::Fleet => "?view=locations".to_owned(),
        None => format!("?view=locations&location={first}"),
    }
}
