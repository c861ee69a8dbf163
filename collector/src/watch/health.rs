//! What the collector can see, and how recently it proved so.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use adsum_model::link::{Gap, ScopeProof};
use adsum_model::{Kind, Scope, Text, WorkloadKey, all_obstacles, millis};

use crate::clock::ProofTime;
use crate::cluster::NO_ANSWER;
use crate::objects::{PODS, Resource, ResourceCatalog, WatchTarget};

enum WatchState {
    /// The first list has neither ended nor failed.
    NotListed,
    Relisting,
    /// The cluster lacks its CRD.
    Absent,
    Current {
        listed: ProofTime,
        watched: Option<ProofTime>,
        resource_version: Option<u64>,
        /// No watch is open, because the last was throttled.
        is_throttled: bool,
    },
    Lost(Text),
    /// A discovered kind that the collector does without. The pods of its objects are judged alone.
    Unavailable(Text),
}

/// The values of the metrics' `state` label.
pub(crate) const WATCH_STATES: [&str; 4] = ["current", "reading", "absent", "lost"];

/// Whether a workload can be observed.
#[derive(PartialEq)]
pub(crate) enum Visibility {
    /// Nothing can be said, not even whether it exists.
    Unknown,
    /// Whether it exists is known, but not how it is doing.
    Partial(Text),
    /// Its custom resource cannot be seen, though the scope that it is in can.
    Lost(Text),
    Full,
}

/// The proofs as they stood at one moment. Their ages are taken when they are sent.
#[derive(Default)]
pub(crate) struct ProofSet {
    scopes: Vec<(Scope, Option<ProofTime>, Option<Text>)>,
    pub(crate) gaps: Vec<Gap>,
}

impl ProofSet {
    pub(crate) fn proofs(&self) -> Vec<ScopeProof> {
        let proof = |(scope, proven, obstacle): &(Scope, Option<ProofTime>, Option<Text>)| ScopeProof {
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

pub(crate) struct WatchHealth {
    catalog: Arc<ResourceCatalog>,
    states: BTreeMap<WatchTarget, WatchState>,
    /// When the last consistent list that was answered was asked for.
    probed: Option<ProofTime>,
    probe_obstacle: Option<Text>,
    /// Increases whenever a watch's state or the probe's error changes.
    revision: u64,
}

impl WatchHealth {
    pub(crate) fn new(catalog: Arc<ResourceCatalog>, namespaces: &[Text]) -> Self {
        let mut states = BTreeMap::new();
        for resource in catalog.all() {
            let each = Vec::from_iter(namespaces.iter().filter(|_| resource.namespaced).cloned().map(Some));
            for namespace in if each.is_empty() { vec![None] } else { each } {
                states.insert(WatchTarget { resource: resource.clone(), namespace }, WatchState::NotListed);
            }
        }
        Self { catalog, states, probed: None, probe_obstacle: None, revision: 0 }
    }

    pub(crate) fn targets(&self) -> Vec<WatchTarget> {
        self.states.keys().cloned().collect()
    }

    /// Each watch's resource, and one of [`WATCH_STATES`].
    pub(crate) fn states(&self) -> impl Iterator<Item = (&Resource, &'static str)> {
        let [current, reading, absent, lost] = WATCH_STATES;
        let known = self.states.iter().filter(|(target, _)| !target.resource.is_undiscovered());
        known.map(move |(target, state)| match state {
            WatchState::Current { .. } => (&target.resource, current),
            WatchState::NotListed | WatchState::Relisting => (&target.resource, reading),
            WatchState::Absent => (&target.resource, absent),
            WatchState::Lost(_) | WatchState::Unavailable(_) => (&target.resource, lost),
        })
    }

    /// Whether some resource has yet to be listed, or to fail to be.
    pub(crate) fn is_reading(&self) -> bool {
        self.states.values().any(|state| matches!(state, WatchState::NotListed | WatchState::Relisting))
    }

    pub(crate) fn revision(&self) -> u64 {
        self.revision
    }

    pub(super) fn start_over(&mut self) {
        self.states.values_mut().for_each(|state| *state = WatchState::NotListed);
        self.probed = None;
        self.probe_obstacle = None;
        self.revision += 1;
    }

    fn set(&mut self, target: &WatchTarget, state: WatchState) {
        // The key is replaced too, since it may now say how the resource is served.
        self.states.remove(target);
        self.states.insert(target.clone(), state);
        self.revision += 1;
    }

    pub(super) fn listed(&mut self, target: &WatchTarget, listed: ProofTime, reached: &str) {
        if matches!(self.states.get(target), Some(WatchState::Lost(_))) {
            tracing::info!("can see {target} again");
        }
        let resource_version = reached.parse().ok();
        self.set(target, WatchState::Current { listed, watched: None, resource_version, is_throttled: false });
    }

    pub(super) fn set_throttled(&mut self, target: &WatchTarget, throttled: bool) {
        if let Some(WatchState::Current { is_throttled, .. }) = self.states.get_mut(target) {
            *is_throttled = throttled;
        }
    }

    /// Whether a watch that a kind of workload needs is waiting out a throttle.
    pub(super) fn is_throttled(&self, own: &Resource, namespace: &Text) -> bool {
        let mut states = own.needs().filter_map(|resource| self.state_of(resource, Some(namespace)));
        states.any(|state| matches!(state, WatchState::Current { is_throttled: true, .. }))
    }

    /// A watch that ran its full length has caught up, also for a resource that throttling had lost since it was `listed`.
    pub(super) fn watched(&mut self, target: &WatchTarget, listed: ProofTime, until: ProofTime, reached: &str) {
        if matches!(self.states.get(target), Some(WatchState::Lost(_))) {
            self.listed(target, listed, reached);
        }
        if let Some(WatchState::Current { watched, resource_version, .. }) = self.states.get_mut(target) {
            *watched = Some(until);
            *resource_version = reached.parse().ok();
        }
    }

    /// Reports need not wait for detail that was there a moment ago.
    pub(super) fn relisting(&mut self, target: &WatchTarget) {
        if target.resource.essential || target.resource.is_reported() {
            self.set(target, WatchState::Relisting);
        }
    }

    pub(super) fn absent(&mut self, target: &WatchTarget) {
        if !matches!(self.states.get(target), Some(WatchState::Absent)) {
            self.set(target, WatchState::Absent);
        }
    }

    pub(super) fn unavailable(&mut self, target: &WatchTarget, why: Text) {
        if !matches!(self.states.get(target), Some(WatchState::Unavailable(earlier)) if *earlier == why) {
            tracing::info!("{why}");
            self.set(target, WatchState::Unavailable(why));
        }
    }

    /// The cluster could not be asked whether it serves a kind. What it said before is likely to hold.
    pub(super) fn undiscovered(&mut self, target: &WatchTarget, why: Text) {
        if !matches!(self.states.get(target), Some(WatchState::Absent | WatchState::Unavailable(_))) {
            self.failed(target, why);
        }
    }

    /// Notes how far a watch has come.
    pub(super) fn reached(&mut self, target: &WatchTarget, position: &str) {
        if let Some(WatchState::Current { resource_version, .. }) = self.states.get_mut(target) {
            *resource_version = position.parse().ok();
        }
    }

    pub(crate) fn position(&self, resource: &Resource, namespace: &Text) -> Option<u64> {
        let &WatchState::Current { resource_version, .. } = self.state_of(resource, Some(namespace))? else {
            return None;
        };
        resource_version
    }

    /// The watches of reported custom kinds that cover a namespace, or all namespaces.
    fn discovered<'a>(&'a self, namespace: Option<&'a Text>) -> impl Iterator<Item = (&'a Resource, &'a WatchState)> {
        self.catalog.discovered().filter(|it| it.is_reported()).filter_map(move |resource| {
            let within = |namespace| self.states.get_key_value(&WatchTarget { resource: resource.clone(), namespace });
            within(None).or_else(|| within(namespace.cloned())).map(|(target, state)| (&target.resource, state))
        })
    }

    /// The reported custom kinds that are being watched in a namespace, as they are served.
    pub(crate) fn served<'a>(&'a self, namespace: &'a Text) -> impl Iterator<Item = &'a Resource> {
        self.discovered(Some(namespace))
            .filter(|(_, state)| matches!(state, WatchState::Current { .. }))
            .map(|(it, _)| it)
    }

    /// Whether a resource is watched in all namespaces at once.
    pub(crate) fn watches_everywhere(&self, resource: &Resource) -> bool {
        self.state_of(resource, None).is_some()
    }

    /// Whether all that there is of a resource is held.
    pub(crate) fn sees(&self, resource: &Resource, namespace: &Text) -> bool {
        matches!(self.state_of(resource, Some(namespace)), Some(WatchState::Current { .. } | WatchState::Absent))
    }

    pub(super) fn failed(&mut self, target: &WatchTarget, why: Text) {
        let lost_to_this = |state: &WatchState| matches!(state, WatchState::Lost(earlier) if *earlier == why);
        if self.states.get(target).is_some_and(lost_to_this) {
            return;
        }
        let is_widespread = self.states.values().any(lost_to_this);
        // An outage is no sign that a CRD has been installed, and its kind would have no proof to outlast one.
        if matches!(self.states.get(target), Some(WatchState::Absent)) && (is_widespread || why == NO_ANSWER) {
            return;
        }
        if !is_widespread {
            tracing::warn!("{why}");
        }
        self.set(target, WatchState::Lost(why));
    }

    /// One of the resources that could serve for a probe, with the position that its watch has reached.
    pub(super) fn probe_target(&self, turn: usize) -> Option<(WatchTarget, Option<u64>)> {
        let current = self.states.iter().filter_map(|(target, state)| match state {
            WatchState::Current { resource_version, .. } if target.resource.essential && !target.resource.custom => {
                Some((target, *resource_version))
            }
            _ => None,
        });
        let mut current: Vec<_> = current.collect();
        current.sort_by_key(|(target, _)| self.catalog.all().position(|resource| *resource == target.resource));
        let &(target, resource_version) = current.get(turn.checked_rem(current.len())?)?;
        Some((target.clone(), resource_version))
    }

    pub(super) fn probed(&mut self, outcome: Result<ProofTime, Option<Text>>) {
        self.probed = outcome.as_ref().ok().copied().or(self.probed);
        let obstacle = outcome.err().flatten();
        if obstacle != self.probe_obstacle {
            if let Some(why) = &obstacle {
                tracing::warn!("{why}");
            }
            self.probe_obstacle = obstacle;
            self.revision += 1;
        }
    }

    fn state_of(&self, resource: &Resource, namespace: Option<&Text>) -> Option<&WatchState> {
        let within = |namespace| self.states.get(&WatchTarget { resource: resource.clone(), namespace });
        within(None).or_else(|| within(namespace.cloned()))
    }

    pub(crate) fn visibility(&self, key: &WorkloadKey) -> Visibility {
        let namespace = Some(&key.namespace);
        if let Some(own) = self.catalog.of_workloads(&key.kind) {
            return self.visibility_of(own, namespace);
        }
        let lost = self.discovered(namespace).find_map(|(resource, state)| match state {
            WatchState::Lost(why)
                if resource.custom_kind().or_else(|| resource.sync_kind()).as_ref() == Some(&key.kind) =>
            {
                Some(why.clone())
            }
            _ => None,
        });
        match self.visibility_of(&PODS, namespace) {
            Visibility::Full => lost.map_or(Visibility::Full, Visibility::Lost),
            other => other,
        }
    }

    /// What keeps a workload's own resource from being seen, if that is known.
    pub(crate) fn obstacle_to(&self, key: &WorkloadKey) -> Option<&Text> {
        self.obstacle(self.catalog.of_workloads(&key.kind).unwrap_or(&PODS), Some(&key.namespace))
    }

    fn visibility_of(&self, own: &Resource, namespace: Option<&Text>) -> Visibility {
        match self.state_of(own, namespace) {
            Some(WatchState::Absent) => return Visibility::Full,
            Some(WatchState::Current { .. }) => {}
            _ => return Visibility::Unknown,
        }
        if let Some(why) = self.obstacle(own, namespace) {
            return Visibility::Partial(why.clone());
        }
        // Wait for the first list of every other resource, or each restart would first report records that lack its
        // detail.
        let state_of = |resource| self.state_of(resource, namespace);
        let discovered = || self.catalog.discovered().filter(|_| *own == *PODS);
        let is_reading = self.catalog.all().any(|it| matches!(state_of(it), Some(WatchState::NotListed)))
            || own.needs().chain(discovered()).any(|it| matches!(state_of(it), Some(WatchState::Relisting)));
        if is_reading { Visibility::Unknown } else { Visibility::Full }
    }

    fn obstacle(&self, own: &Resource, namespace: Option<&Text>) -> Option<&Text> {
        self.obstacles(own, namespace).into_iter().next()
    }

    fn obstacles(&self, own: &Resource, namespace: Option<&Text>) -> Vec<&Text> {
        let lost = own.needs().filter_map(|resource| match self.state_of(resource, namespace)? {
            WatchState::Lost(why) => Some(why),
            _ => None,
        });
        lost.collect()
    }

    /// The last moment at which a resource was known to be current. A list is proof by itself. After it, both the watch
    /// and the probe must have succeeded.
    fn proven(&self, resource: &Resource, namespace: Option<&Text>, interval: Duration) -> Option<ProofTime> {
        let &WatchState::Current { listed, watched, is_throttled, .. } = self.state_of(resource, namespace)? else {
            return None;
        };
        // An interval under the shortest watch could never be met, so an open watch is trusted for the difference.
        let trusted = if is_throttled { Duration::ZERO } else { watch_length(interval).saturating_sub(interval) };
        let watched = watched.unwrap_or(listed).plus(trusted);
        Some(self.probed.map_or(listed, |probed| probed.min(watched).max(listed)))
    }

    /// A scope whose changes are being held back gets no proof, not even an old one: the aggregator may have missed
    /// what that would cover.
    pub(crate) fn proof_set(&self, interval: Duration) -> ProofSet {
        let mut proof_set = ProofSet::default();
        let mut told_of_scopes = BTreeSet::new();
        for (target, state) in &self.states {
            let own = &target.resource;
            let namespace = target.namespace.as_ref();
            let Some(kind) = own.workload_kind.clone().or((*own == *PODS).then_some(Kind::POD)) else { continue };
            if matches!(state, WatchState::Absent) || (own.custom && matches!(state, WatchState::NotListed)) {
                continue;
            }
            // The scope of pods covers custom resources and GitOps tools too. One that is lost has its records reported as unreadable.
            let discovered =
                self.discovered(namespace).filter(|(_, it)| *own == *PODS && matches!(it, WatchState::Current { .. }));
            let oldest = own
                .needs()
                .chain(discovered.map(|(resource, _)| resource))
                .map(|resource| self.proven(resource, namespace, interval))
                .min()
                .flatten();
            let proven = oldest.filter(|_| self.visibility_of(own, namespace) == Visibility::Full);
            let mut obstacles = self.obstacles(own, namespace);
            obstacles.extend(self.probe_obstacle.as_ref().filter(|_| obstacles.is_empty()));
            let obstacle = all_obstacles(obstacles.iter().map(|it| it.as_str())).map(Text::from);
            told_of_scopes.extend(obstacles);
            proof_set.scopes.push((Scope { kind, namespace: namespace.cloned() }, proven, obstacle));
        }
        let mut told = BTreeSet::new();
        for (target, state) in self.states.iter().filter(|(target, _)| !target.resource.essential) {
            let (WatchState::Lost(why) | WatchState::Unavailable(why)) = state else { continue };
            if !told_of_scopes.contains(why) && told.insert((&target.namespace, why)) {
                proof_set.gaps.push(Gap { namespace: target.namespace.clone(), message: why.clone() });
            }
        }
        proof_set
    }
}

/// With shorter watches, a quiet resource gets no bookmarks and must keep listing again.
const SHORTEST_WATCH: Duration = Duration::from_secs(5);

/// How long a watch lasts at a heartbeat interval.
pub(super) fn watch_length(interval: Duration) -> Duration {
    Duration::from_secs(interval.as_secs()).max(SHORTEST_WATCH)
}
