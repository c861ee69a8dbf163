//! What alerts need to know of a location.

use std::collections::HashSet;

use adsum_model::api::LinkState;
use adsum_model::{Freshness, Text, Timestamp, all_obstacles};

use super::{Coverage, FreshnessPolicy, Location, NOT_CONNECTED};

/// A location cannot be seen, in whole or in part, or soon will not be.
pub(crate) struct Outage {
    pub(crate) link: LinkState,
    /// All of its data is still live, but some is no longer being proven.
    pub(crate) still_live: bool,
    /// The oldest proof; absent if no collector has ever said what it watches.
    pub(crate) since: Option<Timestamp>,
    pub(crate) cause: Text,
    /// The affected namespaces, first the one that the cause names; all if empty.
    pub(crate) namespaces: Vec<Text>,
    /// The namespaces that were affected first; all if empty.
    pub(crate) first_namespaces: Vec<Text>,
    /// Its collector is connected and has met no obstacle, so it may only be catching up.
    pub(crate) may_be_catching_up: bool,
}

impl Location {
    pub(super) fn watched(&self) -> impl Iterator<Item = &Coverage> {
        self.coverage.iter().filter(|coverage| coverage.watched)
    }

    pub(super) fn watched_in(&self, sees: impl Fn(&str) -> bool) -> impl Iterator<Item = &Coverage> {
        self.watched().filter(move |it| it.scope.namespace.as_deref().is_none_or(&sees))
    }

    /// The last moment at which all that it watches was known to be current.
    pub(crate) fn last_full_proof(&self) -> Option<Timestamp> {
        self.watched().map(|coverage| coverage.confirmed).min().flatten()
    }

    /// When the last of its watched scopes turned live.
    pub(crate) fn fully_live_since(&self) -> Timestamp {
        self.watched().map(|coverage| coverage.live_since).max().unwrap_or_default()
    }

    /// When its last link began, if it has had no full proof since.
    pub(crate) fn unproven_link_start(&self) -> Option<Timestamp> {
        self.collector.as_ref().map(|_| self.linked_at).filter(|linked| self.last_full_proof() < Some(*linked))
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
        let visible = || self.watched_in(&sees);
        (visible().count(), visible().filter(|it| it.freshness(policy.at(now)) != Freshness::Live).count())
    }

    /// Whether a workload of a namespace that has no record is known to be absent, or to be beyond what is watched.
    pub(crate) fn proves_absence_in(&self, namespace: &str, policy: &FreshnessPolicy, now: Timestamp) -> bool {
        let counts = [self.scope_counts(|it| it == namespace, policy, now), self.scope_counts(|_| true, policy, now)];
        counts.into_iter().find(|(watched, _)| *watched > 0).is_some_and(|(_, unproven)| unproven == 0)
    }

    /// Whether its collector watches any of some namespaces, or has not said what it watches.
    pub(crate) fn may_watch(&self, sees: impl Fn(&str) -> bool) -> bool {
        self.watched().next().is_none() || self.watched_in(sees).next().is_some()
    }

    /// Its outage, if it has one in the namespaces that `sees` accepts.
    pub(crate) fn outage(
        &self,
        sees: impl Fn(&str) -> bool,
        policy: &FreshnessPolicy,
        now: Timestamp,
    ) -> Option<Outage> {
        let (scopes, unproven) = self.scope_counts(&sees, policy, now);
        let still_live = unproven == 0 && self.watched().next().is_some();
        let is_affected = |it: &&Coverage| match still_live {
            true => it.obstacle.is_some() || self.holder.is_none(),
            false => it.freshness(policy.at(now)) != Freshness::Live,
        };
        let mut affected: Vec<&Coverage> = self.watched_in(sees).filter(is_affected).collect();
        if affected.is_empty() && still_live {
            return None;
        }
        // A scope of all namespaces comes first, since every reader is shown its cause.
        affected.sort_by_key(|it| (it.scope.namespace.is_some(), it.obstacle.is_none(), it.proven_or_first_seen()));
        // The cause names no other namespace than the first, which decides who may read it.
        let named = affected.iter().filter(|it| it.scope.namespace == affected[0].scope.namespace);
        let obstacle = all_obstacles(named.filter_map(|it| it.obstacle.as_deref())).map(Text::from);
        // A partly blind collector stays blind, and does not turn silent, in the moment between two links.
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
        let oldest = affected.iter().map(|it| it.proven_or_first_seen()).min();
        // Proofs that stopped at one moment differ in age by up to one interval, and their heartbeats by another.
        let together = oldest.map(|oldest| oldest + policy.thresholds.heartbeat_interval() * 2);
        let first = Vec::from_iter(affected.iter().copied().filter(|it| Some(it.proven_or_first_seen()) <= together));
        Some(Outage {
            link,
            still_live,
            since: oldest.or_else(|| self.coverage.iter().map(Coverage::proven_or_first_seen).max()),
            cause,
            namespaces: if link == LinkState::Connected { namespaces_of(&affected) } else { Vec::new() },
            first_namespaces: if first.len() < scopes { namespaces_of(&first) } else { Vec::new() },
            may_be_catching_up: self.holder.is_some() && affected.iter().all(|it| it.obstacle.is_none()),
        })
    }
}

/// In order and without repeats; empty if a scope covers all namespaces.
fn namespaces_of(scopes: &[&Coverage]) -> Vec<Text> {
    let mut seen = HashSet::new();
    let namespaces = scopes.iter().map(|it| &it.scope.namespace).filter(|it| seen.insert(*it));
    namespaces.cloned().collect::<Option<_>>().unwrap_or_default()
}
