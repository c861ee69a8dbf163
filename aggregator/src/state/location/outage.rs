//! What alerts need to know of a location.

use adsum_model::Text;
use adsum_model::api::LinkState;
use adsum_model::freshness::Freshness;
use adsum_model::time::Timestamp;

use super::{Coverage, FreshnessPolicy, Location, NOT_CONNECTED};

/// A location cannot be seen, in whole or in part, or soon will not be.
pub(crate) struct Outage {
    pub(crate) link: LinkState,
    /// Some of its data is no longer live.
    pub(crate) lapsed: bool,
    /// The oldest proof; absent if no collector has ever said what it watches.
    pub(crate) since: Option<Timestamp>,
    pub(crate) cause: Text,
    /// The namespaces affected, that of the cause first; all if empty.
    pub(crate) within: Vec<Text>,
    /// The namespaces that went out of sight first; all if empty.
    pub(crate) origin: Vec<Text>,
    /// Its collector is connected and has met no obstacle, so it may only be catching up.
    pub(crate) unhindered: bool,
}

impl Location {
    fn watched(&self) -> impl Iterator<Item = &Coverage> {
        self.coverage.iter().filter(|coverage| coverage.watched)
    }

    /// The last moment at which all that it watches was known to be current.
    pub(crate) fn wholly_proven(&self) -> Option<Timestamp> {
        self.watched().map(|coverage| coverage.confirmed).min().flatten()
    }

    /// When the last of all that it watches turned live.
    pub(crate) fn wholly_live_since(&self) -> Timestamp {
        self.watched().map(|coverage| coverage.live_since).max().unwrap_or_default()
    }

    /// When its last link began, if it has not been wholly proven since.
    pub(crate) fn unproven_link(&self) -> Option<Timestamp> {
        self.collector.as_ref().map(|_| self.linked_at).filter(|linked| self.wholly_proven() < Some(*linked))
    }

    /// Since when another collector has waited for it.
    pub(crate) fn contested_since(&self) -> Option<Timestamp> {
        self.standbys.iter().map(|(_, since)| *since).min()
    }

    /// How many scopes it watches within some namespaces, and how many of them are not live.
    pub(crate) fn scope_counts(
        &self,
        sees: impl Fn(&str) -> bool,
        policy: &FreshnessPolicy,
        now: Timestamp,
    ) -> (usize, usize) {
        let visible = || self.watched().filter(|it| it.scope.namespace.as_deref().is_none_or(&sees));
        (visible().count(), visible().filter(|it| it.freshness(policy.at(now)) != Freshness::Live).count())
    }

    /// Whether its collector watches any of some namespaces, or has not said what it watches.
    pub(crate) fn may_watch(&self, sees: impl Fn(&str) -> bool) -> bool {
        self.watched().next().is_none() || self.watched().any(|it| it.scope.namespace.as_deref().is_none_or(&sees))
    }

    /// As far as it affects some namespaces.
    pub(crate) fn outage(
        &self,
        sees: impl Fn(&str) -> bool,
        policy: &FreshnessPolicy,
        now: Timestamp,
    ) -> Option<Outage> {
        let (scopes, unproven) = self.scope_counts(&sees, policy, now);
        let lapsed = unproven > 0 || self.watched().next().is_none();
        let visible = self.watched().filter(|it| it.scope.namespace.as_deref().is_none_or(&sees));
        let is_affected = |it: &&Coverage| match lapsed {
            true => it.freshness(policy.at(now)) != Freshness::Live,
            false => it.obstacle.is_some() || self.holder.is_none(),
        };
        let mut affected: Vec<&Coverage> = visible.filter(is_affected).collect();
        if affected.is_empty() && !lapsed {
            return None;
        }
        // A cause that every namespace is told must not be one namespace's.
        affected.sort_by_key(|it| (it.scope.namespace.is_some(), it.obstacle.is_none(), it.proven_or_first_seen()));
        let obstacle = affected.first().and_then(|it| it.obstacle.clone());
        // A moment between two links does not make a collector that is blind in part an absent one.
        let is_partly_blind = (1..scopes).contains(&unproven) && obstacle.is_some();
        let link = match &self.collector {
            None => LinkState::Never,
            Some(_) if self.holder.is_none() && !is_partly_blind => LinkState::Disconnected,
            Some(_) => LinkState::Connected,
        };
        let cause = match (link, &self.disconnect_reason, &obstacle, affected.first()) {
            (LinkState::Never, ..) => "no collector has connected yet".into(),
            (LinkState::Disconnected, Some(why), ..) if why == self.why_disconnected() => why.clone(),
            (LinkState::Disconnected, Some(why), ..) => format!("{NOT_CONNECTED}; its last link ended: {why}").into(),
            (LinkState::Disconnected, ..) => NOT_CONNECTED.into(),
            (_, _, Some(obstacle), _) => obstacle.clone(),
            (.., Some(coverage)) => self.obstacle(coverage).into(),
            (.., None) => "its collector has sent no report".into(),
        };
        let namespaces = affected.iter().map(|it| it.scope.namespace.clone());
        let mut within = namespaces.collect::<Option<Vec<_>>>().filter(|_| link == LinkState::Connected);
        within.iter_mut().for_each(without_repeats);
        let oldest = affected.iter().map(|it| it.proven_or_first_seen()).min();
        // Proofs that stopped at one moment differ in age by up to a pace, and so do the heartbeats that bring them.
        let together = oldest.map(|oldest| oldest + policy.thresholds.heartbeat_interval() * 2);
        let first = Vec::from_iter(affected.iter().filter(|it| Some(it.proven_or_first_seen()) <= together));
        let origin = first.iter().map(|it| it.scope.namespace.clone()).collect::<Option<Vec<_>>>();
        let mut origin = origin.filter(|_| first.len() < scopes);
        origin.iter_mut().for_each(without_repeats);
        Some(Outage {
            link,
            lapsed,
            since: oldest.or_else(|| self.coverage.iter().map(Coverage::proven_or_first_seen).max()),
            cause,
            within: within.unwrap_or_default(),
            origin: origin.unwrap_or_default(),
            unhindered: self.holder.is_some() && affected.iter().all(|it| it.obstacle.is_none()),
        })
    }
}

fn without_repeats(names: &mut Vec<Text>) {
    let mut seen = std::collections::HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
}
