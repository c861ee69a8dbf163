//! A workload's pods, sorted into versions, with what only its kind can tell.

use std::time::Duration;

use adsum_model::{
    Batch, Controller, Hold, Operator, Problem, Reason, Strategy, Text, Timestamp, VersionRole, count, short_age,
};

use crate::context::WorkloadContext;
use crate::objects::{Object, ObjectMeta, PODS, PodEntry, ReplicaCounts, Revision, Template, Workload};

/// The pods of one version.
#[derive(Default)]
pub(crate) struct VersionPods<'a> {
    pub(crate) name: Text,
    /// The hash by which the controller knows this version.
    pub(super) hash: Text,
    pub(crate) revision: u64,
    pub(crate) created: Option<Timestamp>,
    /// Absent if its revision cannot be seen.
    pub(crate) template: Option<&'a Template>,
    pub(crate) pods: Vec<PodEntry<'a>>,
    /// Evicted pods are not replicas, and do not keep a version listed.
    pub(crate) evicted: Vec<PodEntry<'a>>,
    /// Pods that have ended and are kept by a finalizer. [`VersionSet::new`] moves them to the set.
    pub(super) held: Vec<PodEntry<'a>>,
    /// Its controller's counts, where they stand in for pods that are not seen.
    pub(crate) counts: Option<ReplicaCounts>,
    pub(crate) role: Option<VersionRole>,
    pub(crate) traffic: Option<u8>,
}

impl<'a> VersionPods<'a> {
    pub(crate) fn with_pods(pods: Vec<PodEntry<'a>>) -> Self {
        let (ended, pods): (Vec<_>, _) = pods.into_iter().partition(|(_, pod)| pod.finished);
        let (held, evicted) = ended.into_iter().partition(|(_, pod)| pod.is_held());
        Self { pods, evicted, held, ..Self::default() }
    }

    pub(super) fn of(object: &Object, revision: &'a Revision, pods: Vec<PodEntry<'a>>) -> Self {
        Self {
            name: object.meta.name.clone(),
            hash: revision.hash.clone(),
            revision: revision.number,
            created: object.meta.created,
            template: Some(&revision.template),
            counts: revision.counts,
            ..Self::with_pods(pods)
        }
    }

    pub(super) fn is_short_of(&self, replicas: u32) -> bool {
        self.active_count() < replicas
    }

    /// Its pods that are not terminating.
    pub(crate) fn active(&self) -> impl Iterator<Item = PodEntry<'a>> {
        self.pods.iter().copied().filter(|(meta, _)| !meta.deleted)
    }

    pub(super) fn active_count(&self) -> u32 {
        self.counts.map_or_else(|| self.active().count() as u32, |counts| counts.active)
    }

    /// As the controller counts them, whatever their nodes.
    pub(super) fn ready_count(&self) -> u32 {
        self.counts.map_or_else(|| self.active().filter(|(_, pod)| pod.ready).count() as u32, |counts| counts.ready)
    }

    pub(crate) fn last_ready(&self) -> Option<Timestamp> {
        self.active().filter_map(|(_, pod)| pod.ready_since()).max()
    }

    fn is_present(&self) -> bool {
        !self.pods.is_empty() || self.active_count() > 0 || self.traffic.is_some_and(|share| share > 0)
    }
}

/// A controller's own account of its workload.
#[derive(Clone, Copy, Default)]
pub(super) struct ControllerCounts {
    pub(super) observed: bool,
    /// Replicas of any version.
    pub(super) all: ReplicaCounts,
    pub(super) updated: u32,
}

/// For a kind whose controller makes its own route.
pub(crate) struct OwnRoute {
    pub(crate) url: Option<Text>,
    pub(crate) routed: Option<bool>,
    pub(crate) fault: Option<Problem>,
}

#[derive(Default)]
pub(crate) struct VersionSet<'a> {
    pub(crate) desired: Option<u32>,
    /// Replicas on nodes that are not ready, which the rollout does not wait for.
    pub(crate) excused: u32,
    /// Old replicas that the controller is free to stop, once the new ones that it has made are ready.
    pub(super) removable: u32,
    pub(crate) controller: Controller,
    pub(crate) wanted: VersionPods<'a>,
    /// Newest first, and each with a pod or a share of the traffic.
    pub(crate) previous: Vec<VersionPods<'a>>,
    /// Pods of any version that have ended, and are kept by a finalizer.
    pub(crate) held: Vec<PodEntry<'a>>,
    /// The controller creates no replacement until the old pod has gone.
    pub(super) replaces_in_place: bool,
    pub(crate) strategy: Option<Strategy>,
    pub(crate) hold: Option<Hold>,
    pub(crate) pending: Option<Hold>,
    /// A problem of the wanted version that no pod shows.
    pub(crate) problem: Option<Problem>,
    pub(crate) paused: bool,
    pub(crate) per_node: bool,
    pub(crate) on_demand: bool,
    pub(crate) counts_only: bool,
    /// Saved objects hold fewer pods than the controller counts.
    pub(super) some_pods_unseen: bool,
    pub(crate) route: Option<OwnRoute>,
    pub(crate) batch: Option<Batch>,
    /// Its pods that run to completion. Sessions reach those too that are in no version.
    pub(crate) run_pods: Vec<PodEntry<'a>>,
    /// See the fields of these names in `Observation`. The operator's parts are left for `observe` to add.
    pub(crate) operator: Option<Operator>,
    pub(crate) pods_only: bool,
    pub(crate) count_unknown: bool,
    /// The pods of other versions may be there to stay, so their trouble is the workload's.
    pub(crate) previous_must_work: bool,
    /// For a schedule that is in force and can be read: its next run, if it has one.
    pub(crate) next_run: Option<Option<Timestamp>>,
    pub(crate) notes: Vec<Text>,
}

impl<'a> VersionSet<'a> {
    /// Takes the wanted version out of `by_version`, or awaits it as the next revision.
    pub(crate) fn new(ctx: &WorkloadContext<'a>, mut by_version: Vec<VersionPods<'a>>, wanted: Option<usize>) -> Self {
        let revision = by_version.iter().map(|version| version.revision).max().unwrap_or(0);
        let held = by_version.iter_mut().flat_map(|version| std::mem::take(&mut version.held)).collect();
        let mut wanted = wanted.map(|position| by_version.swap_remove(position)).unwrap_or_else(|| VersionPods {
            name: format!("{}-pending", ctx.object.meta.name).into(),
            revision: revision.saturating_add(1),
            ..VersionPods::default()
        });
        wanted.template = Some(ctx.template).filter(|it| !it.containers.is_empty()).or(wanted.template);
        by_version.retain(VersionPods::is_present);
        by_version.sort_by(|a, b| (b.revision, &b.name).cmp(&(a.revision, &a.name)));
        let controller = Controller { revision, ..Controller::default() };
        Self { controller, wanted, previous: by_version, held, ..Self::default() }
    }

    /// Adds the controller's own account. Among saved objects it stands in for pods that were left out.
    pub(super) fn with_counts(
        mut self,
        ctx: &WorkloadContext<'_>,
        desired: Option<u32>,
        reported: ControllerCounts,
    ) -> Self {
        let ControllerCounts { observed, all, updated } = reported;
        self.desired = desired;
        self.controller = Controller { observed, updated, ready: all.ready, ..self.controller };
        let pods = self.all().map(|version| version.pods.len() + version.evicted.len()).sum::<usize>();
        let pods = (pods + self.held.len()) as u32;
        if ctx.snapshot.is_saved() && pods == 0 && (all.active > 0 || !ctx.sees(&PODS)) {
            return self.without_pods(reported);
        }
        self.some_pods_unseen = ctx.snapshot.is_saved() && pods < all.active;
        if self.some_pods_unseen {
            self.notes.push(format!("only {pods} of the controller's {} seen", count(all.active, "pod")).into());
        }
        self.previous.iter_mut().chain([&mut self.wanted]).for_each(|version| version.counts = None);
        self.previous.retain(VersionPods::is_present);
        self
    }

    /// Counts by ReplicaSet where they add up. Otherwise, whatever could be an old replica's readiness is taken to be.
    pub(super) fn without_pods(mut self, ControllerCounts { observed, all, updated }: ControllerCounts) -> Self {
        self.counts_only = true;
        let by_set = self.all().filter_map(|it| it.counts).fold(0_u32, |sum, it| sum.saturating_add(it.active));
        if by_set == all.active && by_set > 0 {
            return self;
        }
        let new = if observed { updated } else { 0 };
        let old = all.active.saturating_sub(new);
        let part = |of: u32| (of.saturating_sub(old).min(new), of.min(old));
        let (new_ready, old_ready) = part(all.ready);
        let (new_available, old_available) = part(all.available);
        self.wanted.counts = Some(ReplicaCounts { active: new, ready: new_ready, available: new_available });
        let earlier = VersionPods {
            name: "earlier".into(),
            counts: Some(ReplicaCounts { active: old, ready: old_ready, available: old_available }),
            ..VersionPods::default()
        };
        self.previous = Vec::from_iter(Some(earlier).filter(VersionPods::is_present));
        self
    }

    /// The last resort, for a rollout that lacks pods while nothing says why.
    pub(crate) fn stall(&self, ctx: &WorkloadContext<'_>) -> Option<Problem> {
        // Scaling leaves no time behind, so only the controller's answer to it dates the wait.
        let lacking = match self.desired {
            Some(desired) => self.controller.observed && self.wanted.is_short_of(desired.saturating_sub(self.excused)),
            None => self.per_node,
        };
        let waits = self.hold.is_some() || self.pending.is_some() || self.on_demand;
        let Workload { deadline, min_ready, .. } = *ctx.workload;
        (lacking && !waits && self.is_unchanged_for(ctx, deadline + min_ready)).then(|| {
            let why = match self.stopping() {
                Some(pod) => format!("replica {} has not stopped", pod.name),
                None => "its controller is creating no pods, and `kubectl describe` may say why".to_owned(),
            };
            let message = format!("no progress for {}: {why}", short_age(deadline));
            Problem { lacks_event: true, ..Problem::new(Reason::DEADLINE_EXCEEDED, message, true) }
        })
    }

    /// Whether nothing has changed for this long. Counts that lag behind the pods mean that something just has.
    pub(super) fn is_unchanged_for(&self, ctx: &WorkloadContext<'_>, allowance: Duration) -> bool {
        let ready = self.all().fold(0_u32, |sum, version| sum.saturating_add(version.ready_count()));
        let changed =
            ctx.workload.last_change.or_else(|| self.last_change_of_pods().filter(|_| ctx.snapshot.is_saved()));
        ready == self.controller.ready && changed.is_some_and(|change| ctx.has_passed(change + allowance))
    }

    /// kubectl leaves the times of an object's changes out of its output. If every pod is there, theirs stand in.
    fn last_change_of_pods(&self) -> Option<Timestamp> {
        let times = self.pods().chain(self.held.iter().copied()).map(|(meta, pod)| {
            meta.created.max(pod.readiness_changed).max(pod.deletion.as_ref().map(|it| it.requested))
        });
        let last = times.max().flatten().filter(|_| !self.some_pods_unseen)?;
        Some(last.max(self.wanted.created.unwrap_or_default()))
    }

    /// Whether a terminating pod keeps the controller from going on.
    pub(crate) fn awaits_a_deletion(&self) -> bool {
        let required = self.desired.unwrap_or(0).saturating_sub(self.excused);
        let lacking = self.wanted.active_count().saturating_add(self.outdated()) < required;
        let updating =
            self.outdated() > 0 && self.hold.is_none() && !self.per_node && self.wanted.is_short_of(required);
        self.replaces_in_place && (lacking || updating)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &VersionPods<'a>> {
        self.previous.iter().chain([&self.wanted])
    }

    pub(crate) fn pods(&self) -> impl Iterator<Item = PodEntry<'a>> {
        self.all().flat_map(|version| version.pods.iter().copied())
    }

    pub(super) fn outdated_pods(&self) -> impl Iterator<Item = PodEntry<'a>> {
        self.previous.iter().flat_map(VersionPods::active)
    }

    /// The pods that are terminating.
    pub(super) fn all_stopping(&self) -> impl Iterator<Item = &'a ObjectMeta> {
        self.pods().map(|(meta, _)| meta).filter(|meta| meta.deleted)
    }

    pub(super) fn stopping(&self) -> Option<&'a ObjectMeta> {
        self.all_stopping().min_by_key(|meta| &meta.name)
    }

    /// Pods of other versions that nothing has begun to stop.
    pub(super) fn outdated(&self) -> u32 {
        self.previous.iter().fold(0, |sum, version| sum.saturating_add(version.active_count()))
    }
}
