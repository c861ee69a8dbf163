//! A group's members, sorted by the part that they play.

use std::cmp::Reverse;

use adsum_model::{Kind, Text, WorkloadKey};

use crate::index::{Group, Index, Member};
use crate::objects::{Body, CustomResource, Naming, Object, Pod, PodEntry, Revision, Template};

/// A pod that is meant to go on running.
#[derive(Clone, Copy)]
pub(super) struct Replica<'a> {
    pub(super) object: &'a Object,
    pub(super) pod: &'a Pod,
    /// Its own spec, or its ReplicaSet's template. It is absent for a pod that has outlived its owner.
    pub(super) template: Option<&'a Template>,
}

#[derive(Default)]
pub(super) struct Members<'a> {
    pub(super) kind: Kind,
    pub(super) is_generated: bool,
    /// The custom resource whose status is read.
    pub(super) resource: Option<(&'a Object, &'a CustomResource)>,
    pub(super) sets: Vec<(&'a Object, &'a Revision)>,
    /// Newest first, like the runs.
    pub(super) replicas: Vec<Replica<'a>>,
    /// Those that went in the last seconds. They say what the version and the count were.
    pub(super) deleted_replicas: Vec<Replica<'a>>,
    pub(super) runs: Vec<&'a Member>,
    /// Why one of them cannot be read.
    pub(super) unreadable: Option<Text>,
    /// Newest first, and never empty.
    all: Vec<&'a Object>,
}

/// Whether it was deleted without an outcome, and nothing is there to make another.
fn is_withdrawn(Member { object, gone, .. }: &Member) -> bool {
    let has_outcome = match &object.body {
        Body::Job(job) => job.end.is_some() || job.pending_end.is_some(),
        Body::Pod(pod) => pod.finished && !object.meta.deleted,
        _ => false,
    };
    let ends_with_it = object.meta.membership.as_ref().is_none_or(|it| it.naming == Naming::Own);
    ends_with_it && (*gone || (object.meta.deleted && object.as_custom().is_none())) && !has_outcome
}

impl<'a> Members<'a> {
    pub(super) fn of(index: &'a Index, key: &WorkloadKey, group: &'a Group) -> Option<Self> {
        let is_generated = group.is_generated;
        let mut members = Self { kind: key.kind.clone(), is_generated, ..Self::default() };
        let mut sorted = Vec::from_iter(group.members().filter(|it| is_generated || !is_withdrawn(it)));
        sorted.sort_by_key(|it| Reverse((it.object.meta.created, &it.object.meta.name)));
        for member in sorted {
            members.add(index, member);
        }
        members.replicas.sort_by_key(|it| Reverse((it.object.meta.created, &it.object.meta.name)));
        // The pods of a custom resource that was deleted are about to go too.
        let owner_is_deleted = !is_generated && group.members().any(|it| it.gone && it.object.as_custom().is_some());
        (!members.all.is_empty() && (members.resource.is_some() || !owner_is_deleted)).then_some(members)
    }

    fn add(&mut self, index: &'a Index, member: &'a Member) {
        let object = member.object.as_ref();
        match &object.body {
            Body::Unreadable(why) if !member.gone => self.unreadable = Some(why.clone()),
            Body::Custom(_) if self.is_generated => self.runs.push(member),
            Body::Custom(_) if self.resource.is_some() => {
                self.unreadable = Some(format!("two groups have a {} of this name", self.kind).into());
            }
            Body::Custom(resource) => self.resource = Some((object, resource)),
            Body::Job(_) => self.runs.push(member),
            Body::Pod(pod) if pod.runs_to_completion || (pod.finished && !object.meta.deleted) => {
                self.runs.push(member)
            }
            Body::Pod(pod) if member.gone => {
                self.deleted_replicas.push(Replica { object, pod, template: object.template() })
            }
            Body::Pod(pod) => self.replicas.push(Replica { object, pod, template: object.template() }),
            Body::Revision(set) if !member.gone => {
                let known = self.replicas.len();
                for child in index.owned_by(object) {
                    match &child.body {
                        Body::Pod(pod) => {
                            self.replicas.push(Replica { object: child, pod, template: object.template() })
                        }
                        Body::Unreadable(why) => self.unreadable = Some(why.clone()),
                        _ => {}
                    }
                }
                // A Deployment that was deleted may leave ten empty ReplicaSets behind.
                if set.desired == Some(0) && self.replicas.len() == known {
                    return;
                }
                self.sets.push((object, set));
            }
            _ => return,
        }
        self.all.push(object);
        // The pods that a pod has made are part of its run, unless either is meant to go on running.
        let Some(parent) = object.as_pod().filter(|_| !member.gone) else { return };
        for (child, pod) in index.owned_by(object).filter_map(|child| Some((child, child.as_pod()?))) {
            if !(parent.runs_to_completion && pod.runs_to_completion) {
                self.replicas.push(Replica { object: child, pod, template: child.template() });
                self.all.push(child);
            }
        }
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = &'a Object> {
        self.all.iter().copied()
    }

    pub(super) fn newest(&self) -> &'a Object {
        self.resource.map_or(self.all[0], |(object, _)| object)
    }

    /// Whether the record is of one pod, Job or ReplicaSet, and has its name.
    pub(super) fn is_one_object(&self) -> bool {
        let is_own = |it: &Object| it.meta.membership.as_ref().is_some_and(|it| it.naming == Naming::Own);
        !self.is_generated && self.objects().all(is_own)
    }

    /// Whether it has nothing but runs.
    pub(super) fn are_runs(&self) -> bool {
        self.runs.len() == self.all.len()
    }

    /// The pods of its runs, and those that its pods have made.
    pub(super) fn run_pods(&self, index: &'a Index) -> Vec<PodEntry<'a>> {
        let present = self.runs.iter().filter(|it| !it.gone).map(|it| it.object.as_ref());
        let children = self.objects().filter(|it| it.as_revision().is_none()).flat_map(|it| index.owned_by(it));
        present.chain(children).filter_map(|it| Some((&it.meta, it.as_pod()?))).collect()
    }
}
