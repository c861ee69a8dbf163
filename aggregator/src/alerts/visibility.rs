//! How much of an episode is one reader's. What other locations and namespaces did to it must not show: not its age,
//! its kind, or that it flaps.

use std::borrow::Cow;

use adsum_model::Text;
use adsum_model::api::{AlertKind, LinkState};
use adsum_model::names::LocationName;
use adsum_model::time::Timestamp;

use super::problems::DetectedProblem;
use crate::selection::Selection;
use crate::state::alerts::{AlertCondition, AlertMember, LeaveReason, StoredAlert};
use crate::state::{FreshnessPolicy, Location, View};

/// For a reader who may not see the namespace that the cause names.
const HIDDEN_CAUSE: &str = "its collector cannot see all that it watches";

/// Somebody who looks at alerts, at one moment.
#[derive(Clone, Copy)]
pub(crate) struct AlertReader<'a> {
    pub(crate) view: &'a View,
    pub(crate) selection: &'a Selection,
    pub(crate) policy: &'a FreshnessPolicy,
    pub(crate) now: Timestamp,
}

/// One location's part, as far as it is the reader's.
pub(super) struct VisibleMember<'a> {
    pub(super) location: &'a LocationName,
    /// As last seen.
    pub(super) kind: AlertKind,
    pub(super) cause: Cow<'a, str>,
    pub(super) since: Timestamp,
    pub(super) fired: Timestamp,
    pub(super) relapsed: bool,
    pub(super) recovering: bool,
    pub(super) left: Option<(LeaveReason, Timestamp)>,
}

/// There is at least one part.
pub(super) struct VisibleAlert<'a> {
    pub(super) episode: &'a StoredAlert,
    /// Those that are affected; once none is, all that were.
    pub(super) parts: Vec<VisibleMember<'a>>,
    /// Nothing of the episode is hidden.
    pub(super) is_whole: bool,
    pub(super) kind: AlertKind,
    pub(super) since: Timestamp,
    pub(super) fired: Timestamp,
    pub(super) flapping: bool,
    /// To a reader whose own locations are well again it is over, whatever goes on elsewhere.
    pub(super) ended: Option<Timestamp>,
}

/// A location's outage within the reader's namespaces.
struct OwnOutage {
    kind: AlertKind,
    cause: Text,
    since: Timestamp,
}

impl<'a> AlertReader<'a> {
    fn is_concerned(&self, condition: &AlertCondition, location: &LocationName) -> bool {
        self.selection.lists_location(self.view, location)
            && condition.workload().is_none_or(|(key, _)| self.selection.has_workload(key))
    }

    /// Whether the trouble may lie partly in namespaces that are not the reader's.
    fn sees_only_some_of(&self, condition: &AlertCondition) -> bool {
        *condition == AlertCondition::Unseen && !self.selection.has_every_namespace()
    }

    /// An empty list means all.
    fn sees_any(&self, namespaces: &[Text]) -> bool {
        namespaces.is_empty() || namespaces.iter().any(|it| self.selection.has_namespace(it))
    }

    fn own_outage(&self, location: &Location) -> Option<OwnOutage> {
        let outage = location.outage(|it| self.selection.has_namespace(it), self.policy, self.now)?;
        let since = outage.since.unwrap_or(location.created);
        let kind = match outage.link {
            _ if self.now.since(since) >= self.policy.thresholds.stale_after() => AlertKind::Stale,
            LinkState::Connected => AlertKind::Blind,
            _ => AlertKind::Silent,
        };
        outage.lapsed.then_some(OwnOutage { kind, cause: outage.cause, since })
    }

    fn part(
        &self,
        episode: &StoredAlert,
        location: &'a LocationName,
        member: &'a AlertMember,
    ) -> Option<VisibleMember<'a>> {
        if !self.is_concerned(&episode.condition, location) {
            return None;
        }
        let AlertMember { since, joined, ref origin, relapsed, ref detail, recovering, left } = *member;
        let fired = joined.unwrap_or(episode.fired.max(since));
        let cause = detail.cause.as_str().into();
        let part = VisibleMember { location, kind: detail.kind, cause, since, fired, relapsed, recovering, left };
        if !self.sees_only_some_of(&episode.condition) {
            return Some(part);
        }
        let began_with_them = self.sees_any(origin);
        if let Some(present) = self.view.location(location).filter(|_| left.is_none() && !recovering) {
            let OwnOutage { kind, cause, since } = self.own_outage(present)?;
            let fired = fired.max(since + self.policy.thresholds.silent_after());
            let relapsed = relapsed && began_with_them;
            return Some(VisibleMember { kind, cause: cause.to_string().into(), since, fired, relapsed, ..part });
        }
        // When their own trouble began is known only if it was the first.
        let sees_cause = detail.within.first().is_none_or(|it| self.selection.has_namespace(it));
        let cause = if sees_cause { part.cause } else { HIDDEN_CAUSE.into() };
        (began_with_them && self.sees_any(&detail.within)).then_some(VisibleMember { cause, ..part })
    }

    /// Nothing if the trouble is none of theirs.
    pub(super) fn share(&self, episode: &'a StoredAlert) -> Option<VisibleAlert<'a>> {
        let visible = episode.members.iter().filter_map(|(location, member)| self.part(episode, location, member));
        let mut parts = Vec::from_iter(visible);
        let count = parts.len();
        let is_whole = count == episode.members.len() && !self.sees_only_some_of(&episode.condition);
        let since = parts.iter().map(|it| it.since).min()?;
        let fired = if is_whole { episode.fired } else { parts.iter().map(|it| it.fired).min()? };
        // As for the episode itself, most must have relapsed.
        let relapsed = parts.iter().filter(|it| it.relapsed).count();
        let flapping = if is_whole { episode.relapses > 0 } else { relapsed * 2 > count };
        let ended = parts.iter().map(|it| it.left.map(|(_, at)| at)).collect::<Option<Vec<_>>>();
        let ended = ended.and_then(|times| times.into_iter().max());
        parts.retain(|it| ended.is_some() || it.left.is_none());

        let first = parts.first()?;
        let kind = match episode.kind {
            kind if episode.condition != AlertCondition::Unseen => kind,
            AlertKind::Fleet if is_whole || count > 1 => AlertKind::Fleet,
            kind if is_whole && ended.is_some() => kind,
            // A stale location is still silent or blind, so turning stale changes no kind.
            AlertKind::Silent | AlertKind::Blind if is_whole && first.kind == AlertKind::Stale => {
                let is_held = self.view.location(first.location).is_some_and(|it| it.is_held());
                if is_held { AlertKind::Blind } else { AlertKind::Silent }
            }
            _ => first.kind,
        };
        Some(VisibleAlert { episode, parts, is_whole, kind, since, fired, flapping, ended })
    }

    /// The reader's part in trouble that has not fired. It is `fired` when it is due.
    pub(super) fn pending(&self, problem: &'a DetectedProblem, is_silenced: bool) -> Option<VisibleMember<'a>> {
        let DetectedProblem { condition, location, detail, since, due, .. } = problem;
        let due = due.filter(|_| self.is_concerned(condition, &location.name))?;
        let part = VisibleMember {
            location: &location.name,
            kind: detail.kind,
            cause: detail.cause.as_str().into(),
            since: *since,
            fired: due,
            relapsed: false,
            recovering: false,
            left: None,
        };
        if !self.sees_only_some_of(condition) {
            return Some(part);
        }
        let own = self.own_outage(location)?;
        let fired = if is_silenced || self.sees_any(&problem.origin) { due } else { own.since + due.since(*since) };
        Some(VisibleMember { kind: own.kind, cause: own.cause.to_string().into(), since: own.since, fired, ..part })
    }
}
