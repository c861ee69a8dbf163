//! What one reader may see of an alert. Other locations and namespaces must not show through, not even in its age, its
//! kind, or whether it is flapping.

use adsum_model::api::{AlertKind, LinkState};
use adsum_model::{LocationName, Text, Timestamp};

use super::context::ViewAt;
use super::problems::DetectedProblem;
use crate::selection::Selection;
use crate::state::alerts::{AlertCondition, AlertMember, LeaveReason, StoredAlert};
use crate::state::{FreshnessPolicy, Location, View};

/// For a reader who may not see the namespace that the cause names.
const HIDDEN_CAUSE: &str = "its collector cannot see all that it watches";

/// Reads the alerts within a selection, at one moment.
pub(crate) struct AlertReader<'a> {
    pub(super) at: ViewAt<'a>,
    pub(super) selection: &'a Selection,
}

/// One location of an alert, as the reader may see it.
pub(super) struct VisibleMember<'a> {
    pub(super) location: &'a LocationName,
    /// As last seen.
    pub(super) kind: AlertKind,
    pub(super) cause: Text,
    pub(super) since: Timestamp,
    pub(super) fired: Timestamp,
    pub(super) relapsed: bool,
    pub(super) recovering: bool,
    pub(super) ended_by: Option<Text>,
    pub(super) left: Option<(LeaveReason, Timestamp)>,
}

pub(crate) struct VisibleAlert<'a> {
    pub(super) stored: &'a StoredAlert,
    /// Those that are affected; once none is, all that were. It is never empty.
    pub(super) members: Vec<VisibleMember<'a>>,
    /// Nothing of the alert is hidden.
    pub(super) is_complete: bool,
    pub(super) kind: AlertKind,
    pub(super) since: Timestamp,
    pub(super) fired: Timestamp,
    pub(super) flapping: bool,
    /// To a reader whose own locations have recovered it is resolved, whatever goes on elsewhere.
    pub(super) ended: Option<Timestamp>,
}

/// What is wrong in one location, within the reader's namespaces.
pub(super) struct VisibleProblem {
    pub(super) kind: AlertKind,
    pub(super) cause: Text,
    pub(super) since: Timestamp,
}

impl<'a> AlertReader<'a> {
    pub(crate) fn new(view: &'a View, selection: &'a Selection, policy: &'a FreshnessPolicy, now: Timestamp) -> Self {
        Self { at: ViewAt { view, policy, now }, selection }
    }

    fn selects(&self, condition: &AlertCondition, location: &LocationName) -> bool {
        self.selection.lists_location(self.at.view, location)
            && condition.workload().is_none_or(|key| self.selection.has_workload(location, key))
    }

    /// Whether the problem may lie partly in namespaces that are not the reader's.
    fn sees_only_some_of(&self, condition: &AlertCondition, location: &LocationName) -> bool {
        *condition == AlertCondition::Unseen && !self.selection.has_every_namespace(location)
    }

    /// An empty list means all.
    fn sees_any(&self, location: &LocationName, namespaces: &[Text]) -> bool {
        namespaces.is_empty() || namespaces.iter().any(|it| self.selection.has_namespace(location, it))
    }

    fn visible_outage(&self, location: &Location) -> Option<VisibleProblem> {
        let ViewAt { policy, now, .. } = self.at;
        let outage = location
            .outage(|it| self.selection.has_namespace(&location.name, it), policy, now)
            .filter(|it| !it.still_live)?;
        let since = outage.since.unwrap_or(location.created);
        let kind = match outage.link {
            _ if now.since(since) >= policy.thresholds.stale_after() => AlertKind::Stale,
            LinkState::Connected => AlertKind::Blind,
            _ => AlertKind::Silent,
        };
        Some(VisibleProblem { kind, cause: outage.cause, since })
    }

    fn visible_member(&self, alert: &'a StoredAlert, location: &'a LocationName) -> Option<VisibleMember<'a>> {
        if !self.selects(&alert.condition, location) {
            return None;
        }
        let AlertMember { since, joined, ref first_namespaces, relapsed, ref detail, recovering, ref ended_by, left } =
            alert.members[location];
        let fired = joined.unwrap_or(alert.fired.max(since));
        let cause = detail.cause.clone();
        let member = VisibleMember {
            location,
            kind: detail.kind,
            cause,
            since,
            fired,
            relapsed,
            recovering,
            ended_by: ended_by.clone(),
            left,
        };
        if !self.sees_only_some_of(&alert.condition, location) {
            return Some(member);
        }
        let began_in_selection = self.sees_any(location, first_namespaces);
        if let Some(present) = self.at.view.location(location).filter(|_| left.is_none() && !recovering) {
            let VisibleProblem { kind, cause, since } = self.visible_outage(present)?;
            let fired = fired.max(since + self.at.silent_after());
            let relapsed = relapsed && began_in_selection;
            return Some(VisibleMember { kind, cause, since, fired, relapsed, ..member });
        }
        // Once the outage is over, its start in the reader's namespaces is known only if it began there.
        let sees_cause = detail.namespaces.first().is_none_or(|it| self.selection.has_namespace(location, it));
        let member = if sees_cause { member } else { VisibleMember { cause: HIDDEN_CAUSE.into(), ..member } };
        (began_in_selection && self.sees_any(location, &detail.namespaces)).then_some(member)
    }

    /// Nothing if the alert affects nothing in the selection.
    pub(super) fn visible(&self, stored: &'a StoredAlert) -> Option<VisibleAlert<'a>> {
        let mut members = Vec::from_iter(stored.members.keys().filter_map(|name| self.visible_member(stored, name)));
        let count = members.len();
        let is_complete = count == stored.members.len()
            && !members.iter().any(|it| self.sees_only_some_of(&stored.condition, it.location));
        let since = members.iter().map(|it| it.since).min()?;
        let fired = if is_complete { stored.fired } else { members.iter().map(|it| it.fired).min()? };
        // As for the whole alert, most members must have relapsed.
        let relapsed = members.iter().filter(|it| it.relapsed).count();
        let flapping = if is_complete { stored.relapses > 0 } else { relapsed * 2 > count };
        let ended = members.iter().map(|it| it.left.map(|(_, at)| at)).collect::<Option<Vec<_>>>();
        let ended = ended.and_then(|times| times.into_iter().max());
        members.retain(|it| ended.is_some() || it.left.is_none());

        let first = members.first()?;
        let kind = match stored.kind {
            kind if stored.condition != AlertCondition::Unseen => kind,
            AlertKind::Fleet if is_complete || count > 1 => AlertKind::Fleet,
            kind if is_complete && ended.is_some() => kind,
            // A stale location is still silent or blind, so turning stale changes no kind.
            AlertKind::Silent | AlertKind::Blind if is_complete && first.kind == AlertKind::Stale => {
                let is_connected = self.at.view.location(first.location).is_some_and(|it| it.is_held());
                if is_connected { AlertKind::Blind } else { AlertKind::Silent }
            }
            _ => first.kind,
        };
        Some(VisibleAlert { stored, members, is_complete, kind, since, fired, flapping, ended })
    }

    /// A pending problem as the reader may see it, and when it is due.
    pub(super) fn visible_pending(
        &self,
        problem: &DetectedProblem,
        silenced_until: Option<Timestamp>,
    ) -> Option<(VisibleProblem, Timestamp)> {
        let DetectedProblem { ref condition, ref location, ref detail, since, due, .. } = *problem;
        let due = due.filter(|_| self.selects(condition, &location.name))?;
        if !self.sees_only_some_of(condition, &location.name) {
            return Some((VisibleProblem { kind: detail.kind, cause: detail.cause.clone(), since }, due));
        }
        let outage = self.visible_outage(location)?;
        let may_see_due = silenced_until.is_some() || self.sees_any(&location.name, &problem.first_namespaces);
        let due = if may_see_due { due } else { outage.since + due.since(since) };
        Some((outage, due))
    }
}
