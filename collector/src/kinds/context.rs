//! A workload, and the means to find what it owns.

use std::time::Duration;

use adsum_model::Text;

use super::{VersionSet, Workload};
use crate::clock::DeadlineClock;
use crate::index::Index;
use crate::objects::resource::NODES;
use crate::objects::{Body, Node, Object, ObjectMeta, Pod, Revision, Template};
use crate::observe::ClusterSnapshot;

pub(crate) struct WorkloadContext<'a> {
    pub(crate) object: &'a Object,
    pub(crate) workload: &'a Workload,
    /// The wanted template.
    pub(crate) template: &'a Template,
    pub(crate) snapshot: &'a ClusterSnapshot<'a>,
    pub(crate) index: &'a Index,
    pub(crate) time: &'a DeadlineClock,
}

#[derive(Default)]
pub(super) struct OwnedObjects<'a> {
    pub(super) revisions: Vec<(&'a Object, &'a Revision)>,
    /// Evicted ones too.
    pub(super) pods: Vec<(&'a ObjectMeta, &'a Pod)>,
}

impl<'a> WorkloadContext<'a> {
    /// Fails with why the object cannot be read.
    pub(crate) fn of(snapshot: &'a ClusterSnapshot<'a>, object: &'a Object) -> Result<Self, Text> {
        let (index, time) = (snapshot.index, &snapshot.time);
        match &object.body {
            Body::Workload(workload) => {
                Ok(Self { object, workload, template: workload.template_in(index, object), snapshot, index, time })
            }
            Body::Unreadable(why) => Err(why.clone()),
            _ => Err("not a workload".into()),
        }
    }

    /// How long a replica may take to become ready.
    pub(crate) fn deadline(&self) -> Duration {
        self.workload.kind.configured_deadline(self).unwrap_or(self.workload.deadline)
    }

    /// Sorts the workload's pods into versions, or says which object cannot be read.
    pub(crate) fn versions(&self) -> Result<VersionSet<'a>, Text> {
        self.workload.kind.versions(self)
    }

    pub(super) fn owned(&self, owner: &Object) -> Result<OwnedObjects<'a>, Text> {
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

    /// Whether its node has been gone for the whole deadline, in which a controller would have replaced it if it could.
    pub(crate) fn is_node_long_dead(&self, pod: &Pod) -> bool {
        let since = self.node_of(pod).and_then(|node| node.down_since);
        since
            .or(pod.readiness_changed.filter(|_| !pod.ready))
            .is_some_and(|since| self.time.has_passed(since + self.workload.deadline))
    }

    pub(crate) fn serves(&self, meta: &ObjectMeta, pod: &Pod) -> bool {
        pod.ready && !meta.deleted && !self.is_on_dead_node(pod)
    }
}
