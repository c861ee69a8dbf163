//! The resources that are watched, and what each is for.

use std::fmt;

use adsum_model::Text;
use adsum_model::names::Kind;

use super::{Read, neighbours, pod, revision};
use crate::kinds::{daemon_set, deployment, stateful_set};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Resource {
    Deployments,
    StatefulSets,
    DaemonSets,
    ReplicaSets,
    Pods,
    ControllerRevisions,
    Services,
    Autoscalers,
    Nodes,
}

impl Resource {
    pub(crate) const ALL: [Self; 9] = [
        Self::Deployments,
        Self::StatefulSets,
        Self::DaemonSets,
        Self::ReplicaSets,
        Self::Pods,
        Self::ControllerRevisions,
        Self::Services,
        Self::Autoscalers,
        Self::Nodes,
    ];

    /// Its API group's path, its plural, and its reader.
    fn entry(self) -> (&'static str, &'static str, fn(&str) -> Read) {
        match self {
            Self::Deployments => ("/apis/apps/v1", "deployments", deployment::read),
            Self::StatefulSets => ("/apis/apps/v1", "statefulsets", stateful_set::read),
            Self::DaemonSets => ("/apis/apps/v1", "daemonsets", daemon_set::read),
            Self::ReplicaSets => ("/apis/apps/v1", "replicasets", revision::read_replica_set),
            Self::Pods => ("/api/v1", "pods", pod::read),
            Self::ControllerRevisions => ("/apis/apps/v1", "controllerrevisions", revision::read_controller_revision),
            Self::Services => ("/api/v1", "services", neighbours::read_service),
            Self::Autoscalers => ("/apis/autoscaling/v2", "horizontalpodautoscalers", neighbours::read_scaler),
            Self::Nodes => ("/api/v1", "nodes", neighbours::read_node),
        }
    }

    pub(crate) fn plural(self) -> &'static str {
        self.entry().1
    }

    pub(super) fn read(self, json: &str) -> Read {
        (self.entry().2)(json)
    }

    pub(crate) fn workload_kind(self) -> Option<Kind> {
        match self {
            Self::Deployments => Some(Kind::DEPLOYMENT),
            Self::StatefulSets => Some(Kind::STATEFUL_SET),
            Self::DaemonSets => Some(Kind::DAEMON_SET),
            _ => None,
        }
    }

    pub(crate) fn of_kind(kind: &Kind) -> Option<Self> {
        Self::ALL.into_iter().find(|resource| resource.workload_kind().as_ref() == Some(kind))
    }

    /// What a workload of this resource cannot be judged without.
    pub(crate) fn needs(self) -> &'static [Self] {
        match self {
            Self::Deployments => &[Self::Deployments, Self::ReplicaSets, Self::Pods],
            Self::StatefulSets => &[Self::StatefulSets, Self::Pods],
            Self::DaemonSets => &[Self::DaemonSets, Self::Pods],
            _ => &[],
        }
    }

    /// Whether doing without it costs only detail.
    pub(crate) fn is_detail(self) -> bool {
        !Self::ALL.iter().any(|workloads| workloads.needs().contains(&self))
    }

    pub(crate) fn is_namespaced(self) -> bool {
        self != Self::Nodes
    }

    /// Whether its objects matter only as part of a workload.
    pub(crate) fn is_owned(self) -> bool {
        matches!(self, Self::ReplicaSets | Self::Pods | Self::ControllerRevisions)
    }

    pub(super) fn owns_pods(kind: &Text) -> bool {
        kind == "ReplicaSet" || Self::of_kind(&Kind(kind.clone())).is_some()
    }
}

/// What one watch follows: a resource, in one namespace or in all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Target {
    pub(crate) resource: Resource,
    pub(crate) namespace: Option<Text>,
}

impl Target {
    pub(crate) fn path(&self) -> String {
        let (group, plural, _) = self.resource.entry();
        match &self.namespace {
            Some(namespace) => format!("{group}/namespaces/{namespace}/{plural}"),
            None => format!("{group}/{plural}"),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.resource.plural())?;
        self.namespace.iter().try_for_each(|namespace| write!(f, " in {namespace}"))
    }
}
