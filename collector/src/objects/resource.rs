//! The resources that are watched, and what each is for. Those of workloads are declared in `kinds`.

use std::cmp::Ordering;
use std::fmt;

use adsum_model::Text;
use adsum_model::names::Kind;

use super::{Object, ReadResult, autoscaler, event, job, node, pod, revision, route, service};
use crate::kinds;
use crate::observe::ClusterSnapshot;

pub(crate) static PODS: Api = Api::new("v1", "pods", "Pod", pod::read).owned().essential();
pub(crate) static REPLICA_SETS: Api =
    Api::new("apps/v1", "replicasets", "ReplicaSet", revision::read_replica_set).owned().essential();
pub(crate) static JOBS: Api = Api::new("batch/v1", "jobs", "Job", job::read).owned().essential();
pub(crate) static CONTROLLER_REVISIONS: Api =
    Api::new("apps/v1", "controllerrevisions", "ControllerRevision", revision::read_controller_revision).owned();
pub(crate) static EVENTS: Api = Api { filter: NOT_ROUTINE, ..Api::new("v1", "events", "Event", event::read) };
/// Not watched: pods and Events name claims, and that is enough to relate the two.
pub(crate) static CLAIMS: Api =
    Api::new("v1", "persistentvolumeclaims", "PersistentVolumeClaim", |_| Err("claims are not read".into()));
pub(crate) static NODES: Api = Api { namespaced: false, ..Api::new("v1", "nodes", "Node", node::read_node) };
pub(crate) static AUTOSCALERS: Api =
    Api::new("autoscaling/v2", "horizontalpodautoscalers", "HorizontalPodAutoscaler", autoscaler::read_autoscaler);
pub(crate) static SERVICES: Api = Api::new("v1", "services", "Service", service::read);
pub(crate) static ENDPOINT_SLICES: Api =
    Api::new("discovery.k8s.io/v1", "endpointslices", "EndpointSlice", service::read_slice);
pub(crate) static INGRESSES: Api = Api::new("networking.k8s.io/v1", "ingresses", "Ingress", route::ingress::read);
pub(crate) static HTTP_ROUTES: Api =
    Api::new("gateway.networking.k8s.io/v1", "httproutes", "HTTPRoute", route::http_route::read).custom();
pub(crate) static GATEWAYS: Api =
    Api::new("gateway.networking.k8s.io/v1", "gateways", "Gateway", route::gateway::read).custom();

/// A few causes are in Normal Events, such as a pull under way. A selector can only leave reasons out.
const NOT_ROUTINE: &str = "&fieldSelector=reason%21%3DScheduled,reason%21%3DCreated,reason%21%3DStarted,\
    reason%21%3DKilling,reason%21%3DBackOff,reason%21%3DSuccessfulCreate,reason%21%3DSuccessfulDelete,\
    reason%21%3DScalingReplicaSet,reason%21%3DCompleted,reason%21%3DSawCompletedJob,reason%21%3DSync";

static SHARED: [Resource; 12] = [
    &PODS,
    &REPLICA_SETS,
    &JOBS,
    &CONTROLLER_REVISIONS,
    &EVENTS,
    &NODES,
    &AUTOSCALERS,
    &SERVICES,
    &ENDPOINT_SLICES,
    &INGRESSES,
    &HTTP_ROUTES,
    &GATEWAYS,
];

pub(crate) type Resource = &'static Api;

/// Whether another workload is only a part of one of this kind, and so gets no record.
pub(crate) type Claim = fn(&ClusterSnapshot<'_>, &Object) -> bool;

/// One resource of the Kubernetes API.
pub(crate) struct Api {
    api_version: &'static str,
    pub(crate) plural: &'static str,
    /// What its objects call themselves.
    pub(crate) kind: &'static str,
    pub(super) read: fn(&str) -> ReadResult,
    /// What its lists and watches add to their query.
    pub(crate) filter: &'static str,
    pub(crate) namespaced: bool,
    /// A cluster has it only once its CRD is installed.
    pub(crate) custom: bool,
    /// Its objects matter only as part of a workload.
    pub(crate) owned: bool,
    /// Some workloads cannot be judged without it. Doing without any other costs only detail.
    pub(crate) essential: bool,
    /// What records call its objects, if they are workloads.
    workloads: Option<&'static str>,
    needs: &'static [Resource],
    pub(crate) claims: Option<Claim>,
}

impl Api {
    pub(crate) const fn new(
        api_version: &'static str,
        plural: &'static str,
        kind: &'static str,
        read: fn(&str) -> ReadResult,
    ) -> Self {
        Self {
            api_version,
            plural,
            kind,
            read,
            filter: "",
            namespaced: true,
            custom: false,
            owned: false,
            essential: false,
            workloads: None,
            needs: &[],
            claims: None,
        }
    }

    const fn owned(self) -> Self {
        Self { owned: true, ..self }
    }

    const fn essential(self) -> Self {
        Self { essential: true, ..self }
    }

    pub(crate) const fn custom(self) -> Self {
        Self { custom: true, ..self }
    }

    /// Its objects are workloads of this kind, which cannot be judged without these other resources.
    pub(crate) const fn workloads(self, kind: &'static str, needs: &'static [Resource]) -> Self {
        Self { workloads: Some(kind), needs, ..self.essential() }
    }

    pub(crate) const fn claiming(self, claims: Claim) -> Self {
        Self { claims: Some(claims), ..self }
    }

    pub(crate) fn all() -> impl Iterator<Item = Resource> {
        kinds::RESOURCES.iter().copied().flatten().chain(&SHARED).copied()
    }

    pub(crate) fn of_workloads(kind: &Kind) -> Option<Resource> {
        Self::all().find(|resource| resource.workloads == Some(kind.0.as_str()))
    }

    /// The resource of an object, at any version of its API. With no `api_version`, the kind alone decides.
    pub(crate) fn of_object(api_version: &str, kind: &str) -> Option<Resource> {
        let group = api_version.rsplit_once('/').map_or("", |(group, _)| group);
        let fits = |resource: &Resource| match group {
            _ if api_version.is_empty() => true,
            "extensions" => ["apps", "networking.k8s.io"].contains(&resource.group()),
            "events.k8s.io" => resource.group().is_empty(),
            _ => resource.group() == group,
        };
        Self::all().filter(|resource| resource.kind == kind).filter(fits).min_by_key(|resource| resource.custom)
    }

    pub(crate) fn group(&self) -> &'static str {
        self.api_version.rsplit_once('/').map_or("", |(group, _)| group)
    }

    /// Where the API server lists the resources of its group.
    pub(crate) fn group_path(&self) -> String {
        format!("/{}/{}", if self.group().is_empty() { "api" } else { "apis" }, self.api_version)
    }

    pub(crate) fn workload_kind(&self) -> Option<Kind> {
        self.workloads.map(|kind| Kind(Text::new_static(kind)))
    }

    pub(crate) fn is_workloads(&self) -> bool {
        self.workloads.is_some()
    }

    /// What a workload of this resource cannot be judged without, itself first.
    pub(crate) fn needs(&'static self) -> impl Iterator<Item = Resource> {
        std::iter::once(self).chain(self.needs.iter().copied())
    }
}

impl Ord for Api {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other {
            Ordering::Equal
        } else {
            (self.kind, self.api_version).cmp(&(other.kind, other.api_version))
        }
    }
}

impl PartialOrd for Api {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Each is one static.
impl PartialEq for Api {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Api {}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.plural)?;
        if self.custom { write!(f, ".{}", self.group()) } else { Ok(()) }
    }
}

impl fmt::Debug for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What one watch follows: a resource, in one namespace or in all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct WatchTarget {
    pub(crate) resource: Resource,
    pub(crate) namespace: Option<Text>,
}

impl WatchTarget {
    pub(crate) fn path(&self) -> String {
        let (group, plural) = (self.resource.group_path(), self.resource.plural);
        match &self.namespace {
            Some(namespace) => format!("{group}/namespaces/{namespace}/{plural}"),
            None => format!("{group}/{plural}"),
        }
    }
}

impl fmt::Display for WatchTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.resource)?;
        self.namespace.iter().try_for_each(|namespace| write!(f, " in {namespace}"))
    }
}
