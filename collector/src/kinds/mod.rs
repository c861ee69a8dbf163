//! What differs between kinds of workload: which version is wanted, whose pods are whose, and what holds a rollout.
//! Each kind has one file, and `observe` does the rest alike for all.

pub(crate) mod daemon_set;
pub(crate) mod deployment;
mod revisioned;
pub(crate) mod stateful_set;

use std::fmt::Debug;
use std::time::Duration;

use adsum_model::Text;
use adsum_model::observation::{Controller, Hold, Problem};
use adsum_model::reason::Reason;
use adsum_model::time::{Timestamp, short_age};

use crate::clock::Allowances;
use crate::index::Index;
use crate::objects::{Body, Meta, Metadata, Object, Pod, Revision, Template};

/// The progress deadline of kinds that have none of their own.
const DEFAULT_DEADLINE: Duration = Duration::from_secs(600);

/// What all kinds have.
#[derive(Debug)]
pub(crate) struct Workload {
    pub(crate) generation: u64,
    pub(crate) template: Template,
    pub(crate) suspended: bool,
    pub(crate) min_ready: Duration,
    /// How long a replica may take to become ready.
    pub(crate) deadline: Duration,
    /// When it or its counts last changed, which is all that a stalled rollout can be timed from.
    last_change: Option<Timestamp>,
    /// The revision hash that the controller gave the wanted template, where it says so.
    wanted_hash: Option<Text>,
    kind: Box<dyn WorkloadKind>,
}

trait WorkloadKind: Debug + Send + Sync {
    fn line_up<'a>(&self, family: &Family<'a>) -> Result<Lineup<'a>, Text>;
}

impl Workload {
    fn new(metadata: &Metadata, template: Template, min_ready_seconds: u32, kind: impl WorkloadKind + 'static) -> Self {
        Self {
            generation: metadata.generation,
            template,
            suspended: metadata.annotations.suspend.as_deref() == Some("true"),
            min_ready: Duration::from_secs(min_ready_seconds.into()),
            deadline: DEFAULT_DEADLINE,
            last_change: metadata.last_change(),
            wanted_hash: None,
            kind: Box::new(kind),
        }
    }

    /// An edit that leaves the template alone, such as scaling, leaves the wanted revision alone too.
    pub(crate) fn carry_over(&mut self, before: &Self) {
        if self.wanted_hash.is_none() && self.template.digest == before.template.digest {
            self.wanted_hash = before.wanted_hash.clone();
        }
    }
}

/// A workload, and the means to find what it owns.
pub(crate) struct Family<'a> {
    pub(crate) object: &'a Object,
    pub(crate) workload: &'a Workload,
    pub(crate) index: &'a Index,
    pub(crate) time: &'a Allowances,
}

impl<'a> Family<'a> {
    /// Sorts the workload's pods into versions, or says which object cannot be read.
    pub(crate) fn line_up(&self) -> Result<Lineup<'a>, Text> {
        self.workload.kind.line_up(self)
    }

    fn owned(&self, owner: &Object) -> Result<Owned<'a>, Text> {
        let mut owned = Owned { revisions: Vec::new(), pods: Vec::new() };
        for object in self.index.owned_by(owner) {
            match &object.body {
                Body::Revision(revision) => owned.revisions.push((object, revision)),
                Body::Pod(pod) => owned.pods.push((&object.meta, pod)),
                Body::Unreadable(why) if !object.resource.is_detail() => return Err(why.clone()),
                _ => {}
            }
        }
        Ok(owned)
    }
}

struct Owned<'a> {
    revisions: Vec<(&'a Object, &'a Revision)>,
    pods: Vec<(&'a Meta, &'a Pod)>,
}

/// The pods of one version.
pub(crate) struct Cohort<'a> {
    pub(crate) name: Text,
    pub(crate) revision: u64,
    pub(crate) created: Option<Timestamp>,
    /// Absent if its revision cannot be seen.
    pub(crate) template: Option<&'a Template>,
    pub(crate) pods: Vec<(&'a Meta, &'a Pod)>,
}

impl<'a> Cohort<'a> {
    fn of(object: &Object, revision: &'a Revision, pods: Vec<(&'a Meta, &'a Pod)>) -> Self {
        let Meta { name, created, .. } = &object.meta;
        Self {
            name: name.clone(),
            revision: revision.number,
            created: *created,
            template: Some(&revision.template),
            pods,
        }
    }

    /// A wanted version that its controller has yet to make.
    fn awaited(family: &Family<'a>, revision: u64) -> Self {
        let name = format!("{}-pending", family.object.meta.name).into();
        Self { name, revision, created: None, template: Some(&family.workload.template), pods: Vec::new() }
    }

    fn is_short_of(&self, replicas: u32) -> bool {
        self.active().count() < replicas as usize
    }

    /// Its pods that are not terminating.
    pub(crate) fn active(&self) -> impl Iterator<Item = (&'a Meta, &'a Pod)> {
        self.pods.iter().copied().filter(|(meta, _)| !meta.deleted)
    }
}

/// A workload's versions, and what only its kind can tell.
pub(crate) struct Lineup<'a> {
    pub(crate) desired: Option<u32>,
    pub(crate) controller: Controller,
    pub(crate) wanted: Cohort<'a>,
    /// Newest first, and each with a pod.
    pub(crate) previous: Vec<Cohort<'a>>,
    pub(crate) hold: Option<Hold>,
    /// A problem of the wanted version that no pod shows.
    pub(crate) problem: Option<Problem>,
    pub(crate) paused: bool,
    pub(crate) per_node: bool,
}

impl<'a> Lineup<'a> {
    /// Takes the wanted version out of `cohorts`, or awaits it as the next revision.
    fn new(family: &Family<'a>, mut cohorts: Vec<Cohort<'a>>, wanted: Option<usize>) -> Self {
        let revision = cohorts.iter().map(|cohort| cohort.revision).max().unwrap_or(0);
        let wanted = match wanted {
            Some(position) => Cohort { template: Some(&family.workload.template), ..cohorts.swap_remove(position) },
            None => Cohort::awaited(family, revision.saturating_add(1)),
        };
        cohorts.retain(|cohort| !cohort.pods.is_empty());
        cohorts.sort_by(|a, b| (b.revision, &b.name).cmp(&(a.revision, &a.name)));
        Self {
            desired: None,
            controller: Controller { revision, ..Controller::default() },
            wanted,
            previous: cohorts,
            hold: None,
            problem: None,
            paused: false,
            per_node: false,
        }
    }

    /// Adds the controller's own account.
    fn counted(self, desired: Option<u32>, observed: bool, updated: u32, ready: u32) -> Self {
        Self { desired, controller: Controller { observed, updated, ready, ..self.controller }, ..self }
    }

    /// The last resort, for a rollout that lacks pods while nothing says why.
    pub(crate) fn stall(&self, family: &Family<'_>) -> Option<Problem> {
        // Scaling leaves no time behind, so only the controller's answer to it dates the wait.
        let lacking = self.desired.is_none_or(|desired| self.controller.observed && self.wanted.is_short_of(desired));
        let Workload { deadline, min_ready, .. } = *family.workload;
        (lacking && self.hold.is_none() && self.has_stood_still(family, deadline + min_ready)).then(|| {
            let why = match self.stopping() {
                Some(pod) => format!("replica {} has not stopped", pod.name),
                None => "its controller is creating no pods, and `kubectl describe` may say why".to_owned(),
            };
            problem(Reason::DEADLINE_EXCEEDED, format!("no progress for {}: {why}", short_age(deadline)), true)
        })
    }

    /// Whether nothing has changed for this long. Counts that lag behind the pods mean that something just has.
    fn has_stood_still(&self, family: &Family<'_>, allowance: Duration) -> bool {
        let active = self.cohorts().flat_map(Cohort::active);
        active.filter(|(_, pod)| pod.ready).count() == self.controller.ready as usize
            && family.workload.last_change.is_some_and(|change| family.time.ended(change + allowance))
    }

    fn cohorts(&self) -> impl Iterator<Item = &Cohort<'a>> {
        self.previous.iter().chain([&self.wanted])
    }

    /// A pod that is on its way out.
    fn stopping(&self) -> Option<&'a Meta> {
        let pods = self.cohorts().flat_map(|cohort| &cohort.pods);
        pods.map(|&(meta, _)| meta).filter(|meta| meta.deleted).min_by_key(|meta| &meta.name)
    }

    /// Pods of other versions that nothing has begun to stop.
    fn outdated(&self) -> usize {
        self.previous.iter().map(|cohort| cohort.active().count()).sum()
    }
}

fn problem(reason: Reason, message: String, definite: bool) -> Problem {
    Problem { reason, message: message.into(), definite, container: None }
}
