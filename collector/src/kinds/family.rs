//! A workload, and the means to find what it owns.

use std::time::Duration;

use adsum_model::Text;

use super::{Lineup, Workload};
use crate::clock::Allowances;
use crate::index::Index;
use crate::objects::resource::NODES;
use crate::objects::{Body, Meta, Node, Object, Pod, Revision, Template};
use crate::observe::Outlook;

pub(crate) struct Family<'a> {
    pub(crate) object: &'a Object,
    pub(crate) workload: &'a Workload,
    /// The wanted template.
    pub(crate) template: &'a Template,
    pub(crate) outlook: &'a Outlook<'a>,
    pub(crate) index: &'a Index,
    pub(crate) time: &'a Allowances,
}

#[derive(Default)]
pub(super) struct Owned<'a> {
    pub(super) revisions: Vec<(&'a Object, &'a Revision)>,
    /// Evicted ones too.
    pub(super) pods: Vec<(&'a Meta, &'a Pod)>,
}

impl<'a> Family<'a> {
    /// Fails with why the object cannot be read.
    pub(crate) fn of(outlook: &'a Outlook<'a>, object: &'a Object) -> Result<Self, Text> {
        let (index, time) = (outlook.index, &outlook.time);
        match &object.body {
            Body::Workload(workload) => {
                Ok(Self { object, workload, template: workload.template_in(index, object), outlook, index, time })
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
    pub(crate) fn line_up(&self) -> Result<Lineup<'a>, Text> {
        self.workload.kind.line_up(self)
    }

    pub(super) fn owned(&self, owner: &Object) -> Result<Owned<'a>, Text> {
        let mut owned = Owned::default();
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
    pub(crate) fn is_stranded(&self, pod: &Pod) -> bool {
        self.node_of(pod).is_some_and(|node| node.down)
    }

    /// Whether its node has been gone for the whole deadline, in which a controller would have replaced it if it could.
    pub(crate) fn is_long_stranded(&self, pod: &Pod) -> bool {
        let since = self.node_of(pod).and_then(|node| node.down_since);
        since
            .or(pod.readiness_changed.filter(|_| !pod.ready))
            .is_some_and(|since| self.time.ended(since + self.workload.deadline))
    }

    pub(crate) fn serves(&self, meta: &Meta, pod: &Pod) -> bool {
        pod.ready && !meta.deleted && !self.is_stranded(pod)
    }
}
