//! Locations: who writes for each, and how current its data is.
//!
//! Freshness is kept here, per scope, and never in a record. That is why a heartbeat costs the same for any number
//! of records, and why a location going silent is one change.

mod coverage;
mod outage;
mod past;
mod summary;
mod transitions;

use std::collections::BTreeSet;

use adsum_model::link::{ALLOWS_EXEC, ALLOWS_LOGS, ClusterIdentity, Gap, Hello, KNOWS_RELEASES};
use adsum_model::{
    Freshness, FreshnessProof, Kind, Labels, LocationName, Scope, Selector, Text, Timestamp, WorkloadKey,
};
use serde::{Deserialize, Serialize};

use self::coverage::Coverage;
pub(crate) use self::coverage::{FreshnessBasis, FreshnessPolicy};
use crate::state::PeerId;

pub(crate) const CONTESTED: &str = "two collectors claim this location";
pub(crate) const NOT_CONNECTED: &str = "its collector is not connected";
pub(crate) const AGGREGATOR_STOPPED: &str = "the aggregator stopped";
/// How a link's end begins, if it will end so again until someone acts.
pub(crate) const REFUSED: &str = "its collector is refused: ";
pub(crate) const STILL_READING: &str = "its collector is still reading the cluster";

/// A location. This is a stored format: a new field needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Location {
    pub(crate) name: LocationName,
    #[serde(default, skip_serializing_if = "Labels::is_empty")]
    pub(crate) labels: Labels,
    /// The fleet file declares it.
    pub(crate) declared: bool,
    /// When it joined the roster.
    pub(crate) created: Timestamp,
    cluster: ClusterIdentity,
    /// Goes up each time that another cluster takes this name.
    pub(crate) incarnation: u32,
    replaced_at: Option<Timestamp>,
    /// The collector that holds it, or last did.
    collector: Option<CollectorInfo>,
    /// The epoch of the link that holds it. A commit from any other link is refused.
    holder: Option<u64>,
    /// How many links have held it, and when the last began.
    pub(crate) links: u64,
    linked_at: Timestamp,
    /// When a link ended, until a later one brings a proof.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unlinked_at: Option<Timestamp>,
    /// Why the last link ended.
    #[serde(rename = "parting", skip_serializing_if = "Option::is_none")]
    disconnect_reason: Option<Text>,
    /// The links that wait for it, by epoch, and since when.
    #[serde(rename = "rivals")]
    standbys: Vec<(u64, Timestamp)>,
    /// Sorted by incarnation and scope.
    coverage: Vec<Coverage>,
    gaps: Vec<Gap>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct CollectorInfo {
    instance: Text,
    version: Text,
    sample: bool,
    #[serde(default, rename = "releases", skip_serializing_if = "std::ops::Not::not")]
    knows_releases: bool,
    /// What the cluster's owner has switched on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    allows: Vec<Text>,
}

/// A proof, with its age turned into the aggregator's time.
pub(crate) struct DatedProof {
    pub(crate) scope: Scope,
    pub(crate) confirmed: Option<Timestamp>,
    pub(crate) obstacle: Option<Text>,
}

impl Location {
    pub(crate) fn new(name: LocationName, now: Timestamp) -> Self {
        Self {
            name,
            labels: Labels::default(),
            declared: false,
            created: now,
            cluster: ClusterIdentity::default(),
            incarnation: 0,
            replaced_at: None,
            collector: None,
            holder: None,
            links: 0,
            linked_at: Timestamp::default(),
            unlinked_at: None,
            disconnect_reason: None,
            standbys: Vec::new(),
            coverage: Vec::new(),
            gaps: Vec::new(),
        }
    }

    pub(crate) fn matches(&self, selector: &Selector) -> bool {
        selector.matches(&self.name, &self.labels)
    }

    /// Its collector says nothing of releases, so it may have any.
    pub(crate) fn predates_releases(&self) -> bool {
        self.collector.as_ref().is_some_and(|collector| !collector.knows_releases)
    }

    pub(crate) fn kubernetes_version(&self) -> Option<&str> {
        self.cluster.version.as_deref()
    }

    pub(crate) fn is_held(&self) -> bool {
        self.holder.is_some()
    }

    /// The aggregator that has the link which holds it.
    pub(crate) fn held_through(&self) -> Option<PeerId> {
        self.holder.map(PeerId::of_epoch)
    }

    /// Another collector claims it, however briefly.
    pub(crate) fn is_contested(&self) -> bool {
        !self.standbys.is_empty()
    }

    pub(crate) fn is_held_by(&self, epoch: u64) -> bool {
        self.holder == Some(epoch)
    }

    pub(crate) fn is_awaited_by(&self, epoch: u64) -> bool {
        self.standbys.iter().any(|(standby, _)| *standby == epoch)
    }

    /// A collector replaces its own link at once, and another's only when that has ended.
    pub(crate) fn is_free_for(&self, instance: &str) -> bool {
        self.holder.is_none() || self.collector.as_ref().is_some_and(|holder| holder.instance == instance)
    }

    pub(crate) fn grant(&mut self, epoch: u64, hello: &Hello, now: Timestamp) {
        let instance = hello.instance.clone();
        let version = hello.version.clone();
        let allowed =
            [ALLOWS_EXEC, ALLOWS_LOGS].into_iter().map(Text::from).filter(|it| hello.capabilities.contains(it));
        let knows_releases = hello.capabilities.iter().any(|it| it == KNOWS_RELEASES);
        self.collector =
            Some(CollectorInfo { instance, version, sample: hello.sample, knows_releases, allows: allowed.collect() });
        self.holder = Some(epoch);
        self.disconnect_reason = None;
        self.links = self.links.saturating_add(1);
        self.linked_at = now;
        self.coverage.iter_mut().for_each(|coverage| coverage.unbroken_since = None);
        self.standbys.retain(|(standby, _)| *standby != epoch);
    }

    /// Adds a link to those that wait, and says how many do.
    pub(crate) fn queue(&mut self, epoch: u64, now: Timestamp) -> usize {
        self.standbys.push((epoch, now));
        self.standbys.len()
    }

    /// The location once a link has ended. If nobody saw when, its last proof is the last that is known of it.
    pub(crate) fn without(&self, epoch: u64, why: Text, ended: Option<Timestamp>) -> Self {
        let standbys = self.standbys.iter().copied().filter(|(standby, _)| *standby != epoch).collect();
        let location = Self { standbys, ..self.clone() };
        if !self.is_held_by(epoch) {
            return location;
        }
        let unlinked_at = self.unlinked_at.or(ended).or(self.coverage.iter().filter_map(|it| it.confirmed).max());
        Self { holder: None, disconnect_reason: Some(why), unlinked_at, ..location }
    }

    /// The epochs of the links that hold it or wait for it.
    pub(crate) fn epochs(&self) -> impl Iterator<Item = u64> {
        self.holder.into_iter().chain(self.standbys.iter().map(|(epoch, _)| *epoch))
    }

    /// No link survives a restart. Nor does a proof dated after it, which means that the clock was set back.
    pub(crate) fn after_restart(&self, policy: &FreshnessPolicy) -> Self {
        let mut location = self.holder.map_or(self.clone(), |it| self.without(it, AGGREGATOR_STOPPED.into(), None));
        location.standbys.clear();
        for coverage in &mut location.coverage {
            if coverage.confirmed > Some(policy.started) {
                coverage.confirmed = Some(policy.started - policy.thresholds.silent_after());
            }
            coverage.announce_anew(policy, policy.started);
        }
        location
    }

    /// With its freshness as it is now, and without the scopes that have expired for good.
    pub(crate) fn aged(&self, policy: &FreshnessPolicy, now: Timestamp) -> Self {
        let mut location = self.clone();
        location.coverage.retain(|coverage| !coverage.is_expired_for_good());
        location.announce(policy, now);
        location
    }

    pub(crate) fn covers(&self, incarnation: u32, key: &WorkloadKey) -> bool {
        self.covering(incarnation, &key.kind, &key.namespace).is_some()
    }

    pub(crate) fn without_proofs(&self) -> Self {
        let mut location = self.clone();
        location.coverage.iter_mut().for_each(Coverage::withdraw_proof);
        location
    }

    /// Notes the cluster, and says whether it is a new one. The old one's records keep their old proofs, and age out.
    pub(crate) fn set_cluster(&mut self, cluster: ClusterIdentity, now: Timestamp) -> bool {
        let replaced = self.cluster.uid.is_some() && cluster.uid.is_some() && self.cluster.uid != cluster.uid;
        self.cluster = ClusterIdentity { uid: cluster.uid.or(self.cluster.uid.take()), version: cluster.version };
        if replaced {
            self.incarnation = self.incarnation.saturating_add(1);
            self.replaced_at = Some(now);
            let watched = self.coverage.iter_mut().filter_map(|old| std::mem::take(&mut old.watched).then_some(old));
            let unproven: Vec<_> = watched.map(|old| Coverage::new(self.incarnation, old.scope.clone(), now)).collect();
            self.coverage.extend(unproven);
        }
        replaced
    }

    /// Takes in a heartbeat.
    pub(crate) fn apply_heartbeat(
        &mut self,
        proofs: Vec<DatedProof>,
        gaps: Vec<Gap>,
        policy: &FreshnessPolicy,
        now: Timestamp,
    ) {
        self.gaps = gaps;
        self.announce(policy, now);
        self.coverage.iter_mut().for_each(|coverage| coverage.watched = false);
        for DatedProof { scope, confirmed, obstacle } in proofs {
            let found = self.position(self.incarnation, &scope.kind, scope.namespace.as_ref());
            let position = found.unwrap_or_else(|position| {
                let mut coverage = Coverage::new(self.incarnation, scope, now);
                coverage.first_reading = true;
                self.coverage.insert(position, coverage);
                position
            });
            let coverage = &mut self.coverage[position];
            coverage.first_reading &= confirmed.is_none() && obstacle.is_none();
            let is_proven = confirmed.is_some() && obstacle.is_none();
            coverage.unbroken_since = coverage.unbroken_since.or(Some(now)).filter(|_| is_proven);
            coverage.watched = true;
            coverage.obstacle = obstacle;
            if confirmed > coverage.confirmed {
                coverage.confirmed = confirmed;
                self.unlinked_at = None;
                coverage.announce_anew(policy, now);
            }
        }
        self.announce(policy, now);
    }

    pub(crate) fn scope_count(&self) -> usize {
        self.coverage.len()
    }

    /// How many times larger it is than the usual location, which watches all namespaces.
    pub(crate) fn size_factor(&self) -> usize {
        1 + (self.coverage.len() + self.gaps.len()) / 16
    }

    /// A copy with only what the record of this workload is made from.
    pub(crate) fn excerpt_for(&self, incarnation: u32, key: &WorkloadKey) -> Self {
        let coverage = self.covering(incarnation, &key.kind, &key.namespace).cloned();
        let Self { incarnation, holder, .. } = *self;
        Self { incarnation, holder, coverage: Vec::from_iter(coverage), ..Self::new(self.name.clone(), self.created) }
    }

    fn position(&self, incarnation: u32, kind: &Kind, namespace: Option<&Text>) -> Result<usize, usize> {
        self.coverage.binary_search_by(|it| {
            (it.incarnation, &it.scope.kind, it.scope.namespace.as_ref()).cmp(&(incarnation, kind, namespace))
        })
    }

    /// Any kind can own pods, so the scope of pods stands for the kinds that have none of their own.
    fn covering(&self, incarnation: u32, kind: &Kind, namespace: &Text) -> Option<&Coverage> {
        let of_pods = || self.scope_of(incarnation, &Kind::POD, namespace).filter(|_| !kind.is_main());
        self.scope_of(incarnation, kind, namespace).or_else(of_pods)
    }

    /// A collector may have watched a namespace both by itself and as one of all. The later proof counts.
    fn scope_of(&self, incarnation: u32, kind: &Kind, namespace: &Text) -> Option<&Coverage> {
        let position = |namespace| self.position(incarnation, kind, namespace);
        let found = [None, Some(namespace)].into_iter().filter_map(|it| self.coverage.get(position(it).ok()?));
        found.filter(|coverage| !coverage.first_reading).max_by_key(|coverage| (coverage.confirmed, coverage.watched))
    }

    /// How current the records of a kind and namespace are; nothing until their first reading is over.
    pub(crate) fn freshness_proof(
        &self,
        incarnation: u32,
        kind: &Kind,
        namespace: &Text,
        basis: FreshnessBasis<'_>,
    ) -> Option<FreshnessProof<'_>> {
        let coverage = self.covering(incarnation, kind, namespace)?;
        let freshness = coverage.freshness(basis);
        let since =
            if freshness == Freshness::Live { coverage.live_since } else { coverage.silent_since(basis.policy) };
        let obstacle = basis.own_obstacle().unwrap_or_else(|| self.obstacle(coverage));
        Some(FreshnessProof { freshness, confirmed_at: coverage.confirmed, since, obstacle })
    }

    /// Since when it has seen every change to a workload; nothing if it does not now.
    pub(crate) fn watched_since(&self, key: &WorkloadKey, basis: FreshnessBasis<'_>) -> Option<Timestamp> {
        let coverage = self.covering(self.incarnation, &key.kind, &key.namespace)?;
        coverage.unbroken_since.filter(|_| coverage.freshness(basis) == Freshness::Live)
    }

    /// The namespaces that its collector is limited to; nothing if it watches all, or has not said.
    pub(crate) fn watches_only(&self) -> Option<BTreeSet<&Text>> {
        let namespaces = self.watched().map(|it| it.scope.namespace.as_ref());
        namespaces.collect::<Option<BTreeSet<_>>>().filter(|it| !it.is_empty())
    }

    /// Why no link holds it.
    pub(crate) fn why_disconnected(&self) -> &str {
        self.disconnect_reason.as_deref().filter(|why| why.starts_with(REFUSED)).unwrap_or(NOT_CONNECTED)
    }

    fn obstacle<'a>(&'a self, coverage: &'a Coverage) -> &'a str {
        if coverage.incarnation != self.incarnation {
            "the cluster was replaced, and the new one has not reported this workload"
        } else if !coverage.watched {
            "its collector no longer watches this namespace"
        } else if self.holder.is_none() {
            self.why_disconnected()
        } else if coverage.first_reading {
            STILL_READING
        } else {
            coverage.obstacle.as_deref().unwrap_or("its collector has not proved its data current")
        }
    }

    /// Whether some record reads differently than it did under `before`, its time of proof aside.
    pub(crate) fn reads_differently(&self, before: &Self) -> bool {
        fn shown(location: &Location) -> impl Iterator<Item = (Freshness, Option<Timestamp>, Option<&str>)> {
            location.coverage.iter().map(move |it| match it.announced {
                // One heartbeat can find a scope silent and make it live again, which only `live_since` shows.
                Freshness::Live => (it.announced, Some(it.live_since), None),
                _ => (it.announced, it.confirmed, (it.announced != Freshness::Expired).then(|| location.obstacle(it))),
            })
        }
        !shown(self).eq(shown(before))
    }

    /// The oldest proof that any of its live records rests on.
    pub(crate) fn live_as_of(&self) -> Option<Timestamp> {
        self.coverage.iter().filter(|it| it.announced == Freshness::Live).filter_map(|it| it.confirmed).min()
    }

    /// Whether it watches all namespaces, and was last announced as live in all. Only time can then change that.
    pub(crate) fn is_all_live(&self) -> bool {
        let is_live = |it: &Coverage| {
            it.watched && it.announced == Freshness::Live && it.confirmed.is_some() && it.scope.namespace.is_none()
        };
        !self.coverage.is_empty() && self.coverage.iter().all(is_live)
    }

    fn announce(&mut self, policy: &FreshnessPolicy, now: Timestamp) {
        self.coverage.iter_mut().for_each(|coverage| coverage.announce(policy, now));
    }

    /// Whether any of its records may be other than live.
    pub(crate) fn has_unproven_scope(&self, basis: FreshnessBasis<'_>) -> bool {
        self.coverage.iter().any(|coverage| coverage.freshness(basis) != Freshness::Live)
    }

    pub(crate) fn has_aged_unannounced(&self, policy: &FreshnessPolicy, now: Timestamp) -> bool {
        self.coverage.iter().any(|it| it.freshness(policy.at(now)) > it.announced)
    }

    pub(crate) fn has_aged(&self, policy: &FreshnessPolicy, now: Timestamp) -> bool {
        self.has_aged_unannounced(policy, now) || self.coverage.iter().any(Coverage::is_expired_for_good)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_silence_that_the_same_heartbeat_ends_is_a_change_and_a_timely_proof_is_not() {
        let start = Timestamp::default();
        let policy =
            FreshnessPolicy { thresholds: Default::default(), started: start, store_fails: Default::default() };
        let proved = |mut location: Location, second| {
            let now = start + Duration::from_secs(second);
            let scope = Scope { kind: Kind::DEPLOYMENT, namespace: None };
            let proof = DatedProof { scope, confirmed: Some(now), obstacle: None };
            location.apply_heartbeat(vec![proof], Vec::new(), &policy, now);
            location
        };
        let before = proved(Location::new("oslo".parse().unwrap(), start), 1);
        assert_eq!([60, 61].map(|second| proved(before.clone(), second).reads_differently(&before)), [false, true]);
    }
}
