//! A workload, and the means to find what it owns.

use std::cell::{Cell, OnceCell};
use std::time::Duration;

use adsum_model::observation::reported_uid;
use adsum_model::{Digest, Text, Timestamp};

use super::snapshot::ClusterSnapshot;
use crate::comparison_key::keyed_digest;
use crate::index::Index;
use crate::objects::{
    Body, NODES, Node, Object, ObjectMeta, Pod, PodEntry, Redactor, Resource, Revision, Template, Workload,
};

pub(crate) struct WorkloadContext<'a> {
    pub(crate) object: &'a Object,
    pub(crate) workload: &'a Workload,
    /// The wanted template.
    pub(crate) template: &'a Template,
    pub(crate) snapshot: &'a ClusterSnapshot<'a>,
    pub(crate) index: &'a Index,
    /// The cluster's time.
    pub(crate) now: Timestamp,
    /// The earliest time that [`Self::has_passed`] was asked about and that is still to come. No event will announce it.
    pub(crate) next_deadline: Cell<Option<Timestamp>>,
    /// How long a replica may take to become ready: the workload's own deadline, unless its kind knows another.
    pub(crate) deadline: Duration,
    /// The objects of a group whose values another program's text may quote.
    pub(crate) quoted_from: Vec<&'a Object>,
    /// Built on first use, since a healthy workload quotes nothing.
    pub(super) with_scripts: OnceCell<Redactor>,
    pub(super) without_scripts: OnceCell<Redactor>,
}

#[derive(Default)]
pub(crate) struct OwnedObjects<'a> {
    pub(crate) revisions: Vec<(&'a Object, &'a Revision)>,
    /// Evicted ones too.
    pub(crate) pods: Vec<PodEntry<'a>>,
}

impl<'a> WorkloadContext<'a> {
    /// The error says why the object cannot be read.
    pub(crate) fn new(snapshot: &'a ClusterSnapshot<'a>, object: &'a Object) -> Result<Self, Text> {
        let workload: &Workload = match &object.body {
            Body::Workload(workload) => workload,
            Body::Unreadable(why) => return Err(why.clone()),
            _ => return Err("not a workload".into()),
        };
        let index = snapshot.index;
        Ok(Self {
            object,
            workload,
            template: index.wanted_template(object, workload),
            snapshot,
            index,
            now: snapshot.now,
            next_deadline: Cell::new(None),
            deadline: workload.deadline,
            quoted_from: Vec::new(),
            with_scripts: OnceCell::new(),
            without_scripts: OnceCell::new(),
        })
    }

    /// Works in the context of a part of the workload, whose deadlines are the workload's too.
    pub(crate) fn within<T>(&self, part: Self, work: impl FnOnce(&Self) -> T) -> T {
        let result = work(&part);
        part.next_deadline.get().into_iter().for_each(|end| _ = self.has_passed(end));
        result
    }

    pub(crate) fn reported_uid(&self) -> Text {
        reported_uid(&self.object.meta.uid)
    }

    /// What is reported in place of a template's digest. The key is the workload's UID, which is random, outlasts any
    /// restart, and does not leave the cluster.
    pub(crate) fn reported_digest(&self, template: Digest) -> Digest {
        keyed_digest(&self.object.meta.uid, &[&template.to_string()])
    }

    pub(crate) fn has_passed(&self, end: Timestamp) -> bool {
        if end > self.now && self.next_deadline.get().is_none_or(|next| end < next) {
            self.next_deadline.set(Some(end));
        }
        end <= self.now
    }

    /// [`ClusterSnapshot::sees`] in the workload's namespace.
    pub(crate) fn sees(&self, resource: &Resource) -> bool {
        self.snapshot.sees(resource, &self.object.meta.namespace)
    }

    pub(crate) fn owned(&self, owner: &Object) -> Result<OwnedObjects<'a>, Text> {
        let mut owned = OwnedObjects::default();
        for object in self.index.owned_by(owner) {
            match &object.body {
                Body::Revision(revision) => owned.revisions.push((object, revision)),
                Body::Pod(pod) => owned.pods.push((&object.meta, pod)),
                Body::Unreadable(why) if object.resource.essential => return Err(why.clone()),
                _ => {}
            }
        }
        // Of several sets with the wanted template, a controller takes the oldest.
        owned.revisions.sort_by_key(|(object, _)| (object.meta.created, &object.meta.name));
        Ok(owned)
    }

    pub(crate) fn node_of(&self, pod: &Pod) -> Option<&'a Node> {
        match &self.index.get(&NODES, &Text::default(), pod.node.as_ref()?)?.body {
            Body::Node(node) => Some(node),
            _ => None,
        }
    }

    /// A pod's status freezes when its node dies, and may go on saying that it is ready.
    pub(crate) fn is_on_dead_node(&self, pod: &Pod) -> bool {
        self.node_of(pod).is_some_and(|node| node.down)
    }

    /// Whether the pod's node has been down for the whole deadline, in which a controller would have replaced the pod
    /// if it could.
    pub(crate) fn is_node_long_dead(&self, pod: &Pod) -> bool {
        let since = self.node_of(pod).and_then(|node| node.down_since);
        let since = since.or(pod.readiness_changed.filter(|_| !pod.ready));
        since.is_some_and(|since| self.has_passed(since + self.workload.deadline))
    }

    pub(crate) fn serves(&self, meta: &ObjectMeta, pod: &Pod) -> bool {
        pod.ready && !meta.deleted && !self.is_on_dead_node(pod)
    }
}
