//! How much of an episode is one reader's. What other locations and namespaces did to it must not show: not its age,
//! its kind, or that it flaps.

use std::borrow::Cow;

use adsum_model::Text;
use adsum_model::api::{AlertKind, LinkState};
use adsum_model::names::LocationName;
use adsum_model::time::Timestamp;

use super::symptoms::Symptom;
use crate::selection::Selection;
use crate::state::alerts::{Complaint, Episode, Member, Outcome};
use crate::state::{FreshnessPolicy, Location, View};

/// For a reader who may not see the namespace that the cause names.
const HIDDEN_CAUSE: &str = "its collector cannot see all that it watches";

/// Somebody who looks at alerts, at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub(crate) view: &'a View,
    pub(crate) selection: &'a Selection,
    pub(crate) policy: &'a FreshnessPolicy,
    pub(crate) now: Timestamp,
}

/// One location's part, as far as it is the reader's.
pub(super) struct Part<'a> {
    pub(super) location: &'a LocationName,
    /// As last seen.
    pub(super) kind: AlertKind,
    pub(super) cause: Cow<'a, str>,
    pub(super) since: Timestamp,
    pub(super) fired: Timestamp,
    pub(super) relapsed: bool,
    pub(super) recovering: bool,
    pub(super) left: Option<(Outcome, Timestamp)>,
}

/// There is at least one part.
pub(super) struct Share<'a> {
    pub(super) episode: &'a Episode,
    /// Those that are affected; once none is, all that were.
    pub(super) parts: Vec<Part<'a>>,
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

impl<'a> Reader<'a> {
    fn is_concerned(&self, complaint: &Complaint, location: &LocationName) -> bool {
        self.selection.lists_location(self.view, location)
            && complaint.workload().is_none_or(|(key, _)| self.selection.has_workload(key))
    }

    /// Whether the trouble may lie partly in namespaces that are not the reader's.
    fn sees_only_some_of(&self, complaint: &Complaint) -> bool {
        *complaint == Complaint::Unseen && !self.selection.has_every_namespace()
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

    fn part(&self, episode: &Episode, location: &'a LocationName, member: &'a Member) -> Option<Part<'a>> {
        if !self.is_concerned(&episode.complaint, location) {
            return None;
        }
        let Member { since, joined, ref origin, relapsed, ref ailment, recovering, left } = *member;
        let fired = joined.unwrap_or(episode.fired.max(since));
        let cause = ailment.cause.as_str().into();
        let part = Part { location, kind: ailment.kind, cause, since, fired, relapsed, recovering, left };
        if !self.sees_only_some_of(&episode.complaint) {
            return Some(part);
        }
        let began_with_them = self.sees_any(origin);
        if let Some(present) = self.view.location(location).filter(|_| left.is_none() && !recovering) {
            let OwnOutage { kind, cause, since } = self.own_outage(present)?;
            let fired = fired.max(since + self.policy.thresholds.silent_after());
            let relapsed = relapsed && began_with_them;
            return Some(Part { kind, cause: cause.to_string().into(), since, fired, relapsed, ..part });
        }
        // When their own trouble began is known only if it was the first.
        let sees_cause = ailment.within.first().is_none_or(|it| self.selection.has_namespace(it));
        let cause = if sees_cause { part.cause } else { HIDDEN_CAUSE.into() };
        (began_with_them && self.sees_any(&ailment.within)).then_some(Part { cause, ..part })
    }

    /// Nothing if the trouble is none of theirs.
    pub(super) fn share(&self, episode: &'a Episode) -> Option<Share<'a>> {
        let visible = episode.members.iter().filter_map(|(location, member)| self.part(episode, location, member));
        let mut parts = Vec::from_iter(visible);
        let count = parts.len();
        let is_whole = count == episode.members.len() && !self.sees_only_some_of(&episode.complaint);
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
            kind if episode.complaint != Complaint::Unseen => kind,
            AlertKind::Fleet if is_whole || count > 1 => AlertKind::Fleet,
            kind if is_whole && ended.is_some() => kind,
            // A stale location is still silent or blind, so turning stale changes no kind.
            AlertKind::Silent | AlertKind::Blind if is_whole && first.kind == AlertKind::Stale => {
                let is_held = self.view.location(first.location).is_some_and(|it| it.is_held());
                if is_held { AlertKind::Blind } else { AlertKind::Silent }
            }
            _ => first.kind,
        };
        Some(Share { episode, parts, is_whole, kind, since, fired, flapping, ended })
    }

    /// The reader's part in trouble that has not fired. It is `fired` when it is due.
    pub(super) fn pending(&self, symptom: &'a Symptom, is_silenced: bool) -> Option<Part<'a>> {
        let Symptom { complaint, location, ailment, since, due, .. } = symptom;
        let due = due.filter(|_| self.is_concerned(complaint, &location.name))?;
        let part = Part {
            location: &location.name,
            kind: ailment.kind,
            cause: ailment.cause.as_str().into(),
            since: *since,
            fired: due,
            relapsed: false,
            recovering: false,
            left: None,
        };
        if !self.sees_only_some_of(complaint) {
            return Some(part);
        }
        let own = self.own_outage(location)?;
        let fired = if is_silenced || self.sees_any(&symptom.origin) { due } else { own.since + due.since(*since) };
        Some(Part { kind: own.kind, cause: own.cause.to_string().into(), since: own.since, fired, ..part })
    }
}
