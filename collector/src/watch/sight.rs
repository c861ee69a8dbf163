//! What the collector can see, and how recently it proved so.

use std::collections::BTreeMap;
use std::time::Duration;

use adsum_model::Text;
use adsum_model::link::{Gap, ScopeProof};
use adsum_model::names::{Scope, WorkloadKey};
use adsum_model::time::millis;

use super::watch_length;
use crate::clock::Moment;
use crate::objects::{Api, Resource, Target};

#[derive(Debug)]
enum Standing {
    /// It has yet to be listed, or to fail to be.
    Untried,
    Relisting,
    /// The cluster lacks its CRD.
    Absent,
    Current {
        listed: Moment,
        watched: Option<Moment>,
        position: Option<u64>,
        /// No watch is open, because the last was throttled.
        is_throttled: bool,
    },
    Lost(Text),
}

/// What the metrics call a standing.
pub(crate) const WATCH_STATES: [&str; 4] = ["current", "reading", "absent", "lost"];

/// Whether a workload can be observed.
#[derive(Debug, PartialEq)]
pub(crate) enum Readiness {
    /// Nothing can be said, not even whether it exists.
    Unseen,
    /// Whether it exists is known, but not how it is doing.
    Blind(Text),
    Clear,
}

/// The proofs as they stood at one moment. Their ages are taken when they are sent.
#[derive(Debug, Default)]
pub(crate) struct Evidence {
    scopes: Vec<(Scope, Option<Moment>, Option<Text>)>,
    pub(crate) gaps: Vec<Gap>,
}

impl Evidence {
    pub(crate) fn proofs(&self) -> Vec<ScopeProof> {
        let proof = |(scope, proven, obstacle): &(Scope, Option<Moment>, Option<Text>)| ScopeProof {
            scope: scope.clone(),
            age_ms: proven.map(|proven| millis(proven.age())),
            obstacle: obstacle.clone(),
        };
        self.scopes.iter().map(proof).collect()
    }

    /// Keeps the obstacles and drops the proofs, for when the aggregator's records have not been compared with ours.
    pub(crate) fn unconfirmed(mut self) -> Self {
        self.scopes.iter_mut().for_each(|(_, proven, _)| *proven = None);
        self
    }
}

#[derive(Debug)]
pub(crate) struct Sight {
    standings: BTreeMap<Target, Standing>,
    /// When the last consistent list that was answered was asked for.
    probed: Option<Moment>,
    probe_obstacle: Option<Text>,
    /// Counts the changes of standing.
    edition: u64,
}

impl Sight {
    pub(crate) fn new(namespaces: &[Text]) -> Self {
        let mut standings = BTreeMap::new();
        for resource in Api::all() {
            if namespaces.is_empty() || !resource.namespaced {
                standings.insert(Target { resource, namespace: None }, Standing::Untried);
                continue;
            }
            for namespace in namespaces {
                standings.insert(Target { resource, namespace: Some(namespace.clone()) }, Standing::Untried);
            }
        }
        Self { standings, probed: None, probe_obstacle: None, edition: 0 }
    }

    pub(super) fn targets(&self) -> Vec<Target> {
        self.standings.keys().cloned().collect()
    }

    /// Each watch's resource, and one of [`WATCH_STATES`].
    pub(crate) fn states(&self) -> impl Iterator<Item = (Resource, &'static str)> {
        let [current, reading, absent, lost] = WATCH_STATES;
        self.standings.iter().map(move |(target, standing)| match standing {
            Standing::Current { .. } => (target.resource, current),
            Standing::Untried | Standing::Relisting => (target.resource, reading),
            Standing::Absent => (target.resource, absent),
            Standing::Lost(_) => (target.resource, lost),
        })
    }

    /// Whether some resource has yet to be listed, or to fail to be.
    pub(crate) fn is_reading(&self) -> bool {
        self.standings.values().any(|standing| matches!(standing, Standing::Untried | Standing::Relisting))
    }

    pub(crate) fn edition(&self) -> u64 {
        self.edition
    }

    pub(super) fn start_over(&mut self) {
        self.standings.values_mut().for_each(|standing| *standing = Standing::Untried);
        (self.probed, self.probe_obstacle) = (None, None);
        self.edition += 1;
    }

    fn set(&mut self, target: &Target, standing: Standing) {
        self.standings.insert(target.clone(), standing);
        self.edition += 1;
    }

    pub(super) fn listed(&mut self, target: &Target, asked: Moment, position: &str) {
        if matches!(self.standings.get(target), Some(Standing::Lost(_))) {
            tracing::info!("can see {target} again");
        }
        self.set(
            target,
            Standing::Current { listed: asked, watched: None, position: position.parse().ok(), is_throttled: false },
        );
    }

    pub(super) fn set_throttled(&mut self, target: &Target, throttled: bool) {
        if let Some(Standing::Current { is_throttled, .. }) = self.standings.get_mut(target) {
            *is_throttled = throttled;
        }
    }

    /// Whether a watch that a kind of workload needs is waiting to be let in again.
    pub(super) fn is_throttled(&self, own: Resource, namespace: &Text) -> bool {
        let mut standings = own.needs().filter_map(|resource| self.standing(resource, Some(namespace)));
        standings.any(|standing| matches!(standing, Standing::Current { is_throttled: true, .. }))
    }

    /// A watch that ran its full length has caught up, also for a resource that throttling had lost since it was `listed`.
    pub(super) fn watched(&mut self, target: &Target, listed: Moment, until: Moment, reached: &str) {
        if matches!(self.standings.get(target), Some(Standing::Lost(_))) {
            self.listed(target, listed, reached);
        }
        if let Some(Standing::Current { watched, position, .. }) = self.standings.get_mut(target) {
            (*watched, *position) = (Some(until), reached.parse().ok());
        }
    }

    /// Reports need not wait for detail that was there a moment ago.
    pub(super) fn relisting(&mut self, target: &Target) {
        if target.resource.essential {
            self.set(target, Standing::Relisting);
        }
    }

    pub(super) fn absent(&mut self, target: &Target) {
        if !matches!(self.standings.get(target), Some(Standing::Absent)) {
            self.set(target, Standing::Absent);
        }
    }

    /// Whether all that there is of a resource is held.
    pub(crate) fn sees(&self, resource: Resource, namespace: &Text) -> bool {
        matches!(self.standing(resource, Some(namespace)), Some(Standing::Current { .. } | Standing::Absent))
    }

    pub(super) fn denied(&mut self, target: &Target, why: &str) {
        self.failed(target, format!("cannot see {target}: {why}").into());
    }

    pub(super) fn failed(&mut self, target: &Target, why: Text) {
        let lost_to_this = |standing: &Standing| matches!(standing, Standing::Lost(known) if *known == why);
        if self.standings.get(target).is_some_and(lost_to_this) {
            return;
        }
        if !self.standings.values().any(lost_to_this) {
            tracing::warn!("{why}");
        }
        self.set(target, Standing::Lost(why));
    }

    /// One of the resources that could serve for a probe, with the position that its watch has reached.
    pub(super) fn probe_target(&self, turn: usize) -> Option<(Target, Option<u64>)> {
        let current = self.standings.iter().filter_map(|(target, standing)| match standing {
            Standing::Current { position, .. } if target.resource.essential && !target.resource.custom => {
                Some((target, *position))
            }
            _ => None,
        });
        let mut current: Vec<_> = current.collect();
        current.sort_by_key(|(target, _)| Api::all().position(|resource| resource == target.resource));
        current.get(turn.checked_rem(current.len())?).map(|&(target, position)| (target.clone(), position))
    }

    pub(super) fn probed(&mut self, outcome: Result<Moment, Option<Text>>) {
        self.probed = outcome.as_ref().ok().copied().or(self.probed);
        let obstacle = outcome.err().flatten();
        if obstacle != self.probe_obstacle {
            if let Some(why) = &obstacle {
                tracing::warn!("{why}");
            }
            self.probe_obstacle = obstacle;
            self.edition += 1;
        }
    }

    fn standing(&self, resource: Resource, namespace: Option<&Text>) -> Option<&Standing> {
        let within = |namespace| self.standings.get(&Target { resource, namespace });
        within(None).or_else(|| within(namespace.cloned()))
    }

    pub(crate) fn readiness(&self, key: &WorkloadKey) -> Readiness {
        Api::of_workloads(&key.kind).map_or(Readiness::Unseen, |own| self.readiness_of(own, Some(&key.namespace)))
    }

    fn readiness_of(&self, own: Resource, namespace: Option<&Text>) -> Readiness {
        match self.standing(own, namespace) {
            Some(Standing::Absent) => return Readiness::Clear,
            Some(Standing::Current { .. }) => {}
            _ => return Readiness::Unseen,
        }
        if let Some(why) = self.obstacle(own, namespace) {
            return Readiness::Blind(why.clone());
        }
        // All else is waited for once, or every restart of the collector would first report records without it.
        let untried = Api::all().any(|resource| matches!(self.standing(resource, namespace), Some(Standing::Untried)));
        if untried
            || own.needs().any(|resource| matches!(self.standing(resource, namespace), Some(Standing::Relisting)))
        {
            return Readiness::Unseen;
        }
        Readiness::Clear
    }

    fn obstacle(&self, own: Resource, namespace: Option<&Text>) -> Option<&Text> {
        own.needs().find_map(|resource| match self.standing(resource, namespace)? {
            Standing::Lost(why) => Some(why),
            _ => None,
        })
    }

    /// The last moment at which a resource was known to be current: a list is proof by itself, and after it both
    /// its watch and the probe must vouch.
    fn proven(&self, resource: Resource, namespace: Option<&Text>, pace: Duration) -> Option<Moment> {
        let &Standing::Current { listed, watched, is_throttled, .. } = self.standing(resource, namespace)? else {
            return None;
        };
        // A pace faster than the shortest watch could never be met, so an open watch is trusted for the difference.
        let trusted = if is_throttled { Duration::ZERO } else { watch_length(pace).saturating_sub(pace) };
        let watched = watched.unwrap_or(listed).plus(trusted);
        Some(self.probed.map_or(listed, |probed| probed.min(watched).max(listed)))
    }

    /// A scope whose changes are being held back gets no proof, not even an old one: the aggregator may have missed
    /// what that would cover.
    pub(crate) fn evidence(&self, pace: Duration) -> Evidence {
        let mut evidence = Evidence::default();
        for (target, standing) in &self.standings {
            let (own, namespace) = (target.resource, target.namespace.as_ref());
            let Some(kind) = own.workload_kind() else { continue };
            if matches!(standing, Standing::Absent) || (own.custom && matches!(standing, Standing::Untried)) {
                continue;
            }
            let oldest = own.needs().map(|resource| self.proven(resource, namespace, pace)).min().flatten();
            let proven = oldest.filter(|_| self.readiness_of(own, namespace) == Readiness::Clear);
            let obstacle = self.obstacle(own, namespace).or(self.probe_obstacle.as_ref()).cloned();
            evidence.scopes.push((Scope { kind, namespace: namespace.cloned() }, proven, obstacle));
        }
        for (target, standing) in self.standings.iter().filter(|(target, _)| !target.resource.essential) {
            let Standing::Lost(why) = standing else { continue };
            if evidence.scopes.iter().all(|(_, _, obstacle)| obstacle.as_ref() != Some(why)) {
                evidence.gaps.push(Gap { namespace: target.namespace.clone(), message: why.clone() });
            }
        }
        evidence
    }
}
