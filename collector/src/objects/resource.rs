//! Kubernetes resources, and those that workloads of every kind share.

use std::cmp::Ordering;
use std::fmt;
use std::sync::{Arc, LazyLock};

use adsum_model::{Kind, Text, Tool};
use derive_more::Deref;

use crate::rules::{KindName, KindRule};

pub(crate) static PODS: LazyLock<Resource> = LazyLock::new(|| {
    // Any pod may belong to a Job or a ReplicaSet that no workload owns.
    let needs = vec![JOBS.clone(), REPLICA_SETS.clone()];
    ResourceSpec { needs, ..ResourceSpec::new("v1", "pods", "Pod").owned().essential() }.build()
});
pub(crate) static REPLICA_SETS: LazyLock<Resource> =
    LazyLock::new(|| ResourceSpec::new("apps/v1", "replicasets", "ReplicaSet").owned().essential().build());
pub(crate) static JOBS: LazyLock<Resource> =
    LazyLock::new(|| ResourceSpec::new("batch/v1", "jobs", "Job").owned().essential().build());
pub(crate) static CONTROLLER_REVISIONS: LazyLock<Resource> =
    LazyLock::new(|| ResourceSpec::new("apps/v1", "controllerrevisions", "ControllerRevision").owned().build());
pub(crate) static EVENTS: LazyLock<Resource> =
    LazyLock::new(|| ResourceSpec { filter: NOT_ROUTINE.into(), ..ResourceSpec::new("v1", "events", "Event") }.build());
/// Not watched: pods and Events name claims, and that is enough to relate the two.
pub(crate) static CLAIMS: LazyLock<Resource> =
    LazyLock::new(|| ResourceSpec::new("v1", "persistentvolumeclaims", "PersistentVolumeClaim").build());
pub(crate) static NODES: LazyLock<Resource> =
    LazyLock::new(|| ResourceSpec { namespaced: false, ..ResourceSpec::new("v1", "nodes", "Node") }.build());
pub(crate) static AUTOSCALERS: LazyLock<Resource> = LazyLock::new(|| {
    ResourceSpec::new("autoscaling/v2", "horizontalpodautoscalers", "HorizontalPodAutoscaler").build()
});
pub(crate) static SCALED_OBJECTS: LazyLock<Resource> =
    LazyLock::new(|| ResourceSpec::new("keda.sh/v1alpha1", "scaledobjects", "ScaledObject").custom().build());
pub(crate) static SERVICES: LazyLock<Resource> =
    LazyLock::new(|| ResourceSpec::new("v1", "services", "Service").build());
pub(crate) static ENDPOINT_SLICES: LazyLock<Resource> =
    LazyLock::new(|| ResourceSpec::new("discovery.k8s.io/v1", "endpointslices", "EndpointSlice").build());
pub(crate) static INGRESSES: LazyLock<Resource> =
    LazyLock::new(|| ResourceSpec::new("networking.k8s.io/v1", "ingresses", "Ingress").build());
pub(crate) static HTTP_ROUTES: LazyLock<Resource> =
    LazyLock::new(|| ResourceSpec::new("gateway.networking.k8s.io/v1", "httproutes", "HTTPRoute").custom().build());
pub(crate) static GATEWAYS: LazyLock<Resource> =
    LazyLock::new(|| ResourceSpec::new("gateway.networking.k8s.io/v1", "gateways", "Gateway").custom().build());
pub(crate) static GRPC_ROUTES: LazyLock<Resource> =
    LazyLock::new(|| discovered("gateway.networking.k8s.io", "GRPCRoute"));
pub(crate) static VIRTUAL_SERVICES: LazyLock<Resource> =
    LazyLock::new(|| discovered("networking.istio.io", "VirtualService"));
pub(crate) static DESTINATION_RULES: LazyLock<Resource> =
    LazyLock::new(|| discovered("networking.istio.io", "DestinationRule"));
pub(crate) static ISTIO_GATEWAYS: LazyLock<Resource> = LazyLock::new(|| discovered("networking.istio.io", "Gateway"));
pub(crate) static INGRESS_ROUTES: LazyLock<Resource> = LazyLock::new(|| discovered("traefik.io", "IngressRoute"));
pub(crate) static OPENSHIFT_ROUTES: LazyLock<Resource> = LazyLock::new(|| discovered("route.openshift.io", "Route"));
pub(crate) static ROUTES: [&LazyLock<Resource>; 6] =
    [&INGRESSES, &HTTP_ROUTES, &GRPC_ROUTES, &VIRTUAL_SERVICES, &INGRESS_ROUTES, &OPENSHIFT_ROUTES];
pub(crate) static CERTIFICATES: LazyLock<Resource> = LazyLock::new(|| discovered("cert-manager.io", "Certificate"));
pub(crate) static CERTIFICATE_REQUESTS: LazyLock<Resource> =
    LazyLock::new(|| discovered("cert-manager.io", "CertificateRequest"));
pub(crate) static ORDERS: LazyLock<Resource> = LazyLock::new(|| discovered("acme.cert-manager.io", "Order"));
pub(crate) static CHALLENGES: LazyLock<Resource> = LazyLock::new(|| discovered("acme.cert-manager.io", "Challenge"));
/// Never read: routes and Certificates name Secrets, and that is enough to relate the two.
pub(crate) static SECRETS: LazyLock<Resource> = LazyLock::new(|| ResourceSpec::new("v1", "secrets", "Secret").build());
/// No resource of Kubernetes. Objects refer to their host names and IP addresses, so as to be found by them.
pub(crate) static HOSTS: LazyLock<Resource> = LazyLock::new(|| ResourceSpec::new("v1", "hosts", "Host").build());
/// No resource of Kubernetes either. A route that cannot be read refers to it, since its Services are not known.
static UNREADABLE_ROUTES: LazyLock<Resource> =
    LazyLock::new(|| ResourceSpec::new("v1", "unreadableroutes", "UnreadableRoute").build());

fn discovered(group: &str, kind: &str) -> Resource {
    ResourceSpec::in_group(group, kind).build()
}

/// A few causes are in Normal Events, such as a pull under way. A selector can only leave reasons out.
const NOT_ROUTINE: &str = "&fieldSelector=reason%21%3DScheduled,reason%21%3DCreated,reason%21%3DStarted,\
    reason%21%3DKilling,reason%21%3DBackOff,reason%21%3DSuccessfulCreate,reason%21%3DSuccessfulDelete,\
    reason%21%3DScalingReplicaSet,reason%21%3DCompleted,reason%21%3DSawCompletedJob,reason%21%3DSync";

/// Describes one resource of the Kubernetes API.
#[derive(Clone, Default)]
pub(crate) struct ResourceSpec {
    api_version: Text,
    pub(crate) plural: Text,
    pub(crate) kind: Text,
    /// Added to the query of each list and watch.
    pub(crate) filter: Text,
    pub(crate) namespaced: bool,
    /// A cluster has it only once its CRD is installed.
    pub(crate) custom: bool,
    /// Its objects matter only as part of a workload.
    pub(crate) owned: bool,
    /// Some workloads cannot be judged without it. Doing without any other resource costs only detail.
    pub(crate) essential: bool,
    /// The kind that records show, if its objects are workloads.
    pub(crate) workload_kind: Option<Kind>,
    /// Set if a rule judges its objects.
    pub(crate) rule: Option<KindRule>,
    /// It is Argo CD's or Flux's.
    pub(crate) git_ops: bool,
    discovered: bool,
    needs: Vec<Resource>,
}

impl ResourceSpec {
    pub(crate) fn new(api_version: &str, plural: &str, kind: &str) -> Self {
        let [api_version, plural, kind] = [api_version, plural, kind].map(Text::from);
        Self { api_version, plural, kind, namespaced: true, ..Self::default() }
    }

    /// One whose version and plural each cluster is asked for.
    fn in_group(group: &str, kind: &str) -> Self {
        Self { discovered: true, ..Self::new(&format!("{group}/"), "", kind).custom() }
    }

    pub(crate) fn of_rule(KindName { kind, group }: &KindName, rule: &KindRule) -> Self {
        Self { rule: Some(rule.clone()), ..Self::in_group(group, kind) }
    }

    pub(super) fn of_git_ops(group: &str, kind: &str) -> Resource {
        Self { git_ops: true, ..Self::in_group(group, kind) }.build()
    }

    fn owned(self) -> Self {
        Self { owned: true, ..self }
    }

    fn essential(self) -> Self {
        Self { essential: true, ..self }
    }

    pub(crate) fn custom(self) -> Self {
        Self { custom: true, ..self }
    }

    /// Makes its objects workloads of this kind, which cannot be judged without the resources in `needs`.
    pub(crate) fn workloads(self, kind: Kind, needs: &[&Resource]) -> Self {
        Self { workload_kind: Some(kind), needs: needs.iter().copied().cloned().collect(), ..self.essential() }
    }

    pub(crate) fn build(self) -> Resource {
        Resource(Arc::new(self))
    }
}

/// A shared [`ResourceSpec`]. Two are equal if they have the same kind and group.
#[derive(Clone, Deref)]
#[deref(forward)]
pub(crate) struct Resource(Arc<ResourceSpec>);

pub(crate) fn group_of(api_version: &str) -> &str {
    api_version.rsplit_once('/').map_or("", |(group, _)| group)
}

impl Resource {
    pub(crate) fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    /// Saved objects may be of a group that has since been renamed, or name none.
    pub(super) fn is_in_group_of(&self, api_version: &str) -> bool {
        match group_of(api_version) {
            _ if api_version.is_empty() => true,
            "extensions" => ["apps", "networking.k8s.io"].contains(&self.group()),
            "events.k8s.io" => self.group().is_empty(),
            group => self.group() == group,
        }
    }

    /// Where the API server lists the resources of its group.
    pub(crate) fn group_path(&self) -> String {
        format!("/{}/{}", if self.group().is_empty() { "api" } else { "apis" }, self.api_version)
    }

    /// The same resource, as a cluster serves it.
    pub(crate) fn served_as(&self, api_version: &str, plural: &str) -> Self {
        ResourceSpec { api_version: api_version.into(), plural: plural.into(), ..ResourceSpec::clone(self) }.build()
    }

    /// Whether its version and its plural are found out from each cluster.
    pub(crate) fn is_discovered(&self) -> bool {
        self.discovered
    }

    /// Whether it is discovered, and its objects are reported and not only read for a workload's sake.
    pub(crate) fn is_reported(&self) -> bool {
        self.rule.is_some() || self.git_ops
    }

    /// The kind that its objects are reported under, if each is a GitOps tool's release.
    pub(crate) fn sync_kind(&self) -> Option<Kind> {
        let kind = self.git_ops.then(|| Kind(format!("{}.{}", self.kind, self.group()).into()));
        kind.filter(|kind| Tool::of_sync_kind(kind).is_some())
    }

    /// Whether no cluster has yet said how it serves it.
    pub(crate) fn is_undiscovered(&self) -> bool {
        self.plural.is_empty()
    }

    /// The kind of the records for its objects, if a rule judges them.
    pub(crate) fn custom_kind(&self) -> Option<Kind> {
        self.rule.as_ref().map(|_| custom_kind(&self.kind, self.group()))
    }

    /// Whether objects of `child` that one of its objects owns are in that one's record.
    pub(super) fn holds(&self, child: &Self) -> bool {
        match child.kind.as_str() {
            _ if self.is_discovered() => false,
            "Pod"
                if !self.custom && ["Pod", "ReplicaSet", "Job", "StatefulSet", "DaemonSet"].contains(&&*self.kind) =>
            {
                true
            }
            _ if [&PODS, &REPLICA_SETS, &JOBS].iter().any(|it| ***it == *child) => {
                *child != *PODS && self.is_workloads() && self.needs.contains(child)
            }
            _ => child.owned || child.is_workloads(),
        }
    }

    pub(crate) fn is_workloads(&self) -> bool {
        self.workload_kind.is_some()
    }

    /// What a workload of this resource cannot be judged without, itself first.
    pub(crate) fn needs(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.0.needs)
    }
}

/// What records call a kind that is not built in. One that has the name of such a kind gets its group too.
pub(super) fn custom_kind(kind: &str, group: &str) -> Kind {
    Kind(if Kind::known(kind).is_some() { format!("{kind}.{group}").into() } else { kind.into() })
}

impl Ord for Resource {
    fn cmp(&self, other: &Self) -> Ordering {
        if Arc::ptr_eq(&self.0, &other.0) {
            Ordering::Equal
        } else {
            self.kind.cmp(&other.kind).then_with(|| self.group().cmp(other.group()))
        }
    }
}

impl PartialOrd for Resource {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Resource {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Resource {}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_undiscovered() { &self.kind } else { &self.plural })?;
        if self.custom { write!(f, ".{}", self.group()) } else { Ok(()) }
    }
}

/// Names an object, which need not exist.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ObjectRef {
    pub(crate) resource: Resource,
    pub(crate) namespace: Text,
    pub(crate) name: Text,
}

impl ObjectRef {
    pub(crate) fn new(resource: &Resource, namespace: &Text, name: &Text) -> Self {
        Self { resource: resource.clone(), namespace: namespace.clone(), name: name.clone() }
    }

    /// What routes refer to for a host name, and they and Services for an IP address.
    pub(crate) fn of_host(host: &str) -> Self {
        Self::new(&HOSTS, &Text::default(), &host.to_ascii_lowercase().into())
    }

    pub(crate) fn of_unreadable_routes(namespace: &Text) -> Self {
        Self::new(&UNREADABLE_ROUTES, namespace, &Text::default())
    }
}

/// What one watch follows: a resource, in one namespace or in all.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct WatchTarget {
    pub(crate) resource: Resource,
    pub(crate) namespace: Option<Text>,
}

impl WatchTarget {
    pub(crate) fn path(&self) -> String {
        let group = self.resource.group_path();
        let plural = &self.resource.plural;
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
