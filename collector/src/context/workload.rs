//! A workload, and the means to find what it owns.

use std::time::Duration;

use adsum_model::Text;

use super::redaction::{Author, Redaction};
use super::snapshot::ClusterSnapshot;
use crate::clock::DeadlineClock;
use crate::index::Index;
use crate::objects::{
    Body, Explanation, NODES, Node, Object, ObjectMeta, Pod, ProgramOutput, Quoted, Revision, Template, Workload,
};

pub(crate) struct WorkloadContext<'a> {
    pub(crate) object: &'a Object,
    pub(crate) workload: &'a Workload,
    /// The wanted template.
    pub(crate) template: &'a Template,
    pub(crate) snapshot: &'a ClusterSnapshot<'a>,
    pub(crate) index: &'a Index,
    pub(crate) time: DeadlineClock,
    /// How long a replica may take to become ready: the workload's own deadline, unless its kind knows another.
    pub(crate) deadline: Duration,
    redaction: Redaction<'a>,
}

#[derive(Default)]
pub(crate) struct OwnedObjects<'a> {
    pub(crate) revisions: Vec<(&'a Object, &'a Revision)>,
    /// Evicted ones too.
    pub(crate) pods: Vec<(&'a ObjectMeta, &'a Pod)>,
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
            time: DeadlineClock::at(snapshot.now),
            deadline: workload.deadline,
            redaction: Redaction::new(index, object, workload),
        })
    }

    /// Quoted text as it may appear in a message, without the values of this workload's templates.
    pub(crate) fn quote(&self, quoted: &Quoted, author: Author) -> String {
        self.redaction.redact(quoted, author, None)
    }

    /// The same for a change cause, which may name its commit.
    pub(crate) fn quote_change_cause(&self, cause: &Quoted, commit: Option<&str>) -> String {
        self.redaction.redact(cause, Author::Cluster, commit)
    }

    pub(crate) fn explain(&self, Explanation { summary, detail }: &Explanation, author: Author) -> String {
        detail.as_ref().map_or_else(|| summary.to_string(), |it| format!("{summary}: {}", self.quote(it, author)))
    }

    /// A container's output, if it may leave the cluster.
    pub(crate) fn allowed_output<'o>(&self, output: Option<&'o ProgramOutput>) -> Option<&'o Quoted> {
        output?.if_allowed(self.snapshot.settings.program_output)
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
        since
            .or(pod.readiness_changed.filter(|_| !pod.ready))
            .is_some_and(|since| self.time.has_passed(since + self.workload.deadline))
    }

    pub(crate) fn serves(&self, meta: &ObjectMeta, pod: &Pod) -> bool {
        pod.ready && !meta.deleted && !self.is_on_dead_node(pod)
    }
}
