//! What objects of every resource have as they arrive: JSON as Go writes it, metadata and conditions.

use std::collections::BTreeMap;

use adsum_model::{Text, Timestamp, json_error, scrub};
use derive_more::Deref;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use super::quoted::Quoted;
use super::resource::{ObjectRef, Resource};

/// Go writes an empty map or struct as null.
pub(crate) fn nullable<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

/// An array, which Go writes as null if it is empty.
#[derive(Default, Deref)]
#[deref(forward)]
pub(crate) struct List<T>(pub(crate) Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        nullable(from).map(Self)
    }
}

/// Anything of which only the name is read.
#[derive(Default, Deserialize)]
pub(crate) struct Named {
    pub(crate) name: Option<Text>,
}

/// The error names the field and never its value. Keeping track of fields is slow, so only a second try does.
pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Text> {
    serde_json::from_str(json).map_err(|error| {
        let again = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(json));
        let field = again.err().map(|error| error.path().to_string());
        let fault = json_error(&error);
        scrub(&format!("{}: {}", field.unwrap_or_default(), fault.split(" at line ").next().unwrap_or_default()))
    })
}

pub(crate) type Labels = BTreeMap<Text, Text>;

/// What a resource's reader returns. The error says which field does not fit.
pub(crate) type ReadResult<T> = Result<(RawMetadata, T), Text>;

/// The usual three parts of an object.
#[derive(Default, Deserialize)]
#[serde(default, bound = "Spec: Default + Deserialize<'de>, Status: Default + Deserialize<'de>")]
pub(crate) struct RawObject<Spec, Status = IgnoredAny> {
    pub(crate) metadata: RawMetadata,
    #[serde(deserialize_with = "nullable")]
    pub(crate) spec: Spec,
    #[serde(deserialize_with = "nullable")]
    pub(crate) status: Status,
}

/// An object's metadata as it arrives.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RawMetadata {
    pub(super) namespace: Text,
    pub(crate) name: Text,
    pub(super) generate_name: Text,
    pub(super) uid: Text,
    pub(super) resource_version: Text,
    pub(crate) generation: u64,
    pub(super) creation_timestamp: Option<Timestamp>,
    pub(super) deletion_timestamp: Option<Timestamp>,
    pub(super) deletion_grace_period_seconds: Option<i64>,
    pub(super) finalizers: List<Text>,
    pub(super) owner_references: List<TypedRef>,
    #[serde(deserialize_with = "nullable")]
    pub(crate) labels: Labels,
    #[serde(deserialize_with = "nullable")]
    pub(crate) annotations: Annotations,
    managed_fields: List<ManagedFieldsEntry>,
    #[serde(skip)]
    pub(super) refers_to: Vec<ObjectRef>,
    /// The object that an Event or an autoscaler is about, which may be of a kind that is not watched.
    #[serde(skip)]
    pub(super) subject: Option<TypedRef>,
}

/// Names an object in the same namespace: an owner, the subject of an Event, or a target.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct TypedRef {
    pub(super) api_version: Text,
    pub(crate) kind: Text,
    pub(crate) name: Text,
    pub(super) uid: Text,
    pub(super) controller: Option<bool>,
    pub(super) field_path: Text,
}

#[derive(Default, Deserialize)]
struct ManagedFieldsEntry {
    manager: Option<Text>,
    time: Option<Timestamp>,
    subresource: Option<Text>,
}

impl RawMetadata {
    /// When the object, or its status, was last written.
    pub(crate) fn last_change(&self) -> Option<Timestamp> {
        self.managed_fields.iter().filter_map(|write| write.time).max()
    }

    pub(crate) fn last_status_write(&self) -> Option<Timestamp> {
        self.managed_fields.iter().filter(|write| write.subresource.is_some()).filter_map(|write| write.time).max()
    }

    /// The programs that have written its status, by the names that they gave.
    pub(super) fn status_writers(&self) -> impl Iterator<Item = &Text> {
        let of_status = self.managed_fields.iter().filter(|write| write.subresource.as_deref() == Some("status"));
        of_status.filter_map(|write| write.manager.as_ref())
    }

    pub(super) fn last_change_or_creation(&self) -> Option<Timestamp> {
        self.last_change().max(self.creation_timestamp)
    }

    /// When its spec or metadata was last written, where that is known.
    pub(crate) fn last_edit(&self) -> Option<Timestamp> {
        let edits = self.managed_fields.iter().filter(|write| write.subresource.is_none());
        edits.filter_map(|write| write.time).max().or(self.creation_timestamp.filter(|_| self.generation == 1))
    }

    /// When a delivery tool last wrote it, by the names that those give.
    pub(super) fn last_delivery(&self) -> Option<Timestamp> {
        let is_tool = |name: &Text| ["helm", "argocd", "kustomize"].iter().any(|it| name.to_lowercase().contains(it));
        let edits = self.managed_fields.iter().filter(|write| write.subresource.is_none());
        edits.filter(|write| write.manager.as_ref().is_some_and(is_tool)).filter_map(|write| write.time).max()
    }

    /// Notes that it names another object, by default in its own namespace.
    pub(crate) fn refer_to(&mut self, resource: &Resource, namespace: Option<Text>, name: Text) {
        self.refers_to.push(ObjectRef::new(resource, namespace.as_ref().unwrap_or(&self.namespace), &name));
    }

    /// Notes that requests for a host name, or to an IP address, lead to it.
    pub(super) fn refer_to_host(&mut self, host: &str) {
        self.refers_to.push(ObjectRef::of_host(host));
    }
}

/// The only annotations whose values are read.
#[derive(Default, Deserialize)]
pub(crate) struct Annotations {
    #[serde(rename = "adsum/suspend")]
    pub(crate) suspend: Option<Text>,
    #[serde(rename = "adsum/endpoint")]
    pub(crate) endpoint: Option<Text>,
    #[serde(rename = "adsum/global-endpoint")]
    pub(crate) global_endpoint: Option<Text>,
    #[serde(rename = "adsum/endpoint-checks")]
    pub(crate) endpoint_checks: Option<Text>,
    #[serde(rename = "adsum/check")]
    pub(crate) check: Option<Text>,
    #[serde(rename = "adsum/history-limit")]
    pub(crate) history_limit: Option<Text>,
    #[serde(rename = "adsum/commit")]
    pub(super) commit: Option<Text>,
    #[serde(rename = "org.opencontainers.image.revision")]
    pub(super) source_revision: Option<Text>,
    #[serde(rename = "kubernetes.io/change-cause")]
    pub(super) change_cause: Option<Text>,
    #[serde(rename = "kubectl.kubernetes.io/default-container")]
    pub(super) default_container: Option<Text>,
    #[serde(rename = "deployment.kubernetes.io/revision")]
    revision: Option<Text>,
    #[serde(rename = "rollout.argoproj.io/revision")]
    rollout_revision: Option<Text>,
    #[serde(rename = "rollout.argoproj.io/workload-generation")]
    pub(crate) workload_generation: Option<Text>,
    #[serde(rename = "serving.knative.dev/rollout-duration")]
    pub(crate) rollout_duration: Option<Text>,
    #[serde(rename = "cronjob.kubernetes.io/instantiate")]
    pub(super) instantiate: Option<Text>,
    #[serde(rename = "external-dns.kubernetes.io/hostname")]
    pub(super) external_hosts: Option<Text>,
    #[serde(rename = "external-dns.alpha.kubernetes.io/hostname")]
    pub(super) alpha_external_hosts: Option<Text>,
    #[serde(rename = "kubernetes.io/ingress.class")]
    pub(super) ingress_class: Option<Text>,
    #[serde(rename = "alb.ingress.kubernetes.io/certificate-arn")]
    pub(super) aws_certificate: Option<IgnoredAny>,
    #[serde(rename = "alb.ingress.kubernetes.io/listen-ports")]
    pub(super) aws_listeners: Option<Text>,
    #[serde(rename = "nginx.ingress.kubernetes.io/force-ssl-redirect")]
    pub(super) nginx_forces_tls: Option<Text>,
    #[serde(rename = "networking.gke.io/managed-certificates")]
    pub(super) google_managed_certificate: Option<IgnoredAny>,
    #[serde(rename = "ingress.gcp.kubernetes.io/pre-shared-cert")]
    pub(super) google_certificate: Option<IgnoredAny>,
    #[serde(rename = "traefik.ingress.kubernetes.io/router.tls")]
    pub(super) traefik_tls: Option<Text>,
    #[serde(rename = "traefik.ingress.kubernetes.io/router.entrypoints")]
    pub(super) traefik_entry_points: Option<Text>,
    #[serde(rename = "meta.helm.sh/release-name")]
    pub(super) helm_release: Option<Text>,
    #[serde(rename = "meta.helm.sh/release-namespace")]
    pub(super) helm_namespace: Option<Text>,
    #[serde(rename = "helm.sh/hook")]
    pub(super) helm_hook: Option<Text>,
    #[serde(rename = "helm.sh/hook-delete-policy")]
    pub(super) helm_hook_deletion: Option<Text>,
    #[serde(rename = "helm.sh/resource-policy")]
    pub(super) helm_resource_policy: Option<Text>,
    #[serde(rename = "argocd.argoproj.io/tracking-id")]
    pub(super) argo_tracking_id: Option<Text>,
    #[serde(rename = "argocd.argoproj.io/hook")]
    pub(super) argo_hook: Option<Text>,
    #[serde(rename = "argocd.argoproj.io/hook-delete-policy")]
    pub(super) argo_hook_deletion: Option<Text>,
    #[serde(rename = "argocd.argoproj.io/skip-reconcile")]
    pub(super) argo_skip_reconcile: Option<Text>,
    #[serde(rename = "deprecated.daemonset.template.generation")]
    pub(crate) template_generation: Option<Text>,
}

impl Annotations {
    /// The revision of a Deployment, a Rollout, or a ReplicaSet of either; 0 if it has none.
    pub(crate) fn revision(&self) -> u64 {
        self.rollout_revision.as_ref().or(self.revision.as_ref()).and_then(|number| number.parse().ok()).unwrap_or(0)
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Condition {
    #[serde(rename = "type")]
    pub(crate) subject: Text,
    pub(crate) status: Text,
    #[serde(deserialize_with = "nullable")]
    pub(crate) reason: Text,
    #[serde(deserialize_with = "nullable")]
    pub(crate) message: Quoted,
    pub(crate) observed_generation: Option<u64>,
    pub(crate) last_transition_time: Option<Timestamp>,
    pub(crate) last_update_time: Option<Timestamp>,
}

impl Condition {
    /// Not redacted, so either the writer has seen no template or the result is made [`Quoted`].
    pub(super) fn reason_and_message(&self) -> Text {
        let parts = [self.reason.as_str(), self.message.unredacted()].into_iter().filter(|part| !part.is_empty());
        scrub(&parts.collect::<Vec<_>>().join(": "))
    }
}

impl List<Condition> {
    pub(crate) fn find(&self, subject: &str) -> Option<&Condition> {
        self.iter().find(|condition| condition.subject == subject)
    }

    pub(crate) fn with_status(&self, subject: &str, status: &str) -> Option<&Condition> {
        self.find(subject).filter(|condition| condition.status == status)
    }
}
