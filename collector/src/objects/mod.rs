//! Kubernetes objects, trimmed to what an observation needs as they are read.
//!
//! Nothing here has a field for an environment value, an argument or an annotation that is not named, so none can
//! leave. Enumerations are read as strings: a value from a newer Kubernetes must not make an object unreadable.

mod neighbours;
mod pod;
mod quantity;
mod resource;
mod revision;
mod template;

use std::collections::BTreeMap;

use adsum_model::Text;
use adsum_model::names::WorkloadKey;
use adsum_model::text::json_fault;
use adsum_model::time::Timestamp;
use serde::{Deserialize, Deserializer};

pub(crate) use self::neighbours::{Port, Scaler, Service};
pub(crate) use self::pod::{Exit, Phase, Pod, PodContainer, StartFault};
pub(crate) use self::resource::{Resource, Target};
pub(crate) use self::revision::{Refusal, Revision, without_values};
pub(crate) use self::template::{ContainerSpec, Role, Template, version_label};
use crate::kinds::Workload;

pub(crate) type Labels = BTreeMap<Text, Text>;

#[derive(Debug)]
pub(crate) struct Object {
    pub(crate) resource: Resource,
    pub(crate) meta: Meta,
    pub(crate) body: Body,
}

#[derive(Debug)]
pub(crate) enum Body {
    Workload(Box<Workload>),
    Revision(Box<Revision>),
    Pod(Pod),
    Service(Box<Service>),
    Scaler(Box<Scaler>),
    Node {
        zone: Option<Text>,
    },
    /// It exists, and this is why no more is known.
    Unreadable(Text),
}

#[derive(Debug)]
pub(crate) struct Meta {
    pub(crate) namespace: Text,
    pub(crate) name: Text,
    pub(crate) uid: Text,
    pub(crate) resource_version: Text,
    /// The UID of its controller, if that is of a kind that is watched. Labels are never used: selectors can overlap.
    pub(crate) owner: Option<Text>,
    pub(crate) created: Option<Timestamp>,
    pub(crate) deleted: bool,
}

/// An object's metadata as it arrives.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    namespace: Text,
    name: Text,
    uid: Text,
    resource_version: Text,
    pub(crate) generation: u64,
    creation_timestamp: Option<Timestamp>,
    deletion_timestamp: Option<Timestamp>,
    #[serde(deserialize_with = "nullable")]
    owner_references: Vec<OwnerReference>,
    #[serde(deserialize_with = "nullable")]
    pub(crate) labels: Labels,
    #[serde(deserialize_with = "nullable")]
    pub(crate) annotations: Annotations,
    #[serde(deserialize_with = "nullable")]
    managed_fields: Vec<Write>,
}

#[derive(Deserialize)]
struct Write {
    time: Option<Timestamp>,
}

impl Metadata {
    /// When the object, or its status, was last written.
    pub(crate) fn last_change(&self) -> Option<Timestamp> {
        self.managed_fields.iter().filter_map(|write| write.time).max()
    }
}

/// The only annotations that are read.
#[derive(Default, Deserialize)]
pub(crate) struct Annotations {
    #[serde(rename = "adsum/suspend")]
    pub(crate) suspend: Option<Text>,
    #[serde(rename = "deployment.kubernetes.io/revision")]
    pub(crate) revision: Option<Text>,
    #[serde(rename = "deprecated.daemonset.template.generation")]
    pub(crate) template_generation: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OwnerReference {
    kind: Text,
    uid: Text,
    controller: Option<bool>,
}

/// The usual three parts of an object.
#[derive(Default, Deserialize)]
#[serde(default, bound = "Spec: Default + Deserialize<'de>, Status: Default + Deserialize<'de>")]
pub(crate) struct Parts<Spec, Status> {
    pub(crate) metadata: Metadata,
    #[serde(deserialize_with = "nullable")]
    pub(crate) spec: Spec,
    #[serde(deserialize_with = "nullable")]
    pub(crate) status: Status,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Condition {
    #[serde(rename = "type")]
    pub(crate) subject: Text,
    pub(crate) status: Text,
    pub(crate) reason: Text,
    pub(crate) message: String,
    pub(crate) last_transition_time: Option<Timestamp>,
    pub(crate) last_update_time: Option<Timestamp>,
}

/// Go writes an empty list or map as null.
pub(crate) fn nullable<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

/// What each resource's reader returns.
pub(crate) type Read = serde_json::Result<(Metadata, Body)>;

impl Object {
    /// Reads an object. One that does not fit is kept as unreadable; only one with no usable identity is an error.
    pub(crate) fn read(resource: Resource, json: &str) -> Result<Self, Text> {
        #[derive(Deserialize)]
        struct Identified {
            metadata: Metadata,
        }
        let (metadata, body) = resource.read(json).or_else(|error| {
            let Identified { metadata } = serde_json::from_str(json)
                .map_err(|error| format!("one of the {} is unreadable: {}", resource.plural(), json_fault(&error)))?;
            let why = format!("cannot read {}/{}: {}", resource.plural(), metadata.name, json_fault(&error));
            Ok::<_, String>((metadata, Body::Unreadable(format!("{why}; a newer collector may").into())))
        })?;
        let controller = metadata.owner_references.into_iter().find(|owner| owner.controller == Some(true));
        let meta = Meta {
            namespace: metadata.namespace,
            name: metadata.name,
            uid: metadata.uid,
            resource_version: metadata.resource_version,
            owner: controller.filter(|owner| Resource::owns_pods(&owner.kind)).map(|owner| owner.uid),
            created: metadata.creation_timestamp,
            deleted: metadata.deletion_timestamp.is_some(),
        };
        Ok(Self { resource, meta, body })
    }

    /// Whether any observation could depend on it. A workload that is being deleted counts as gone.
    pub(crate) fn is_of_interest(&self) -> bool {
        match &self.body {
            Body::Pod(pod) if pod.finished => false,
            _ if self.resource.is_owned() => self.meta.owner.is_some(),
            _ => !(self.meta.deleted && self.resource.workload_kind().is_some()),
        }
    }

    /// Its key, if it is a workload.
    pub(crate) fn workload_key(&self) -> Option<WorkloadKey> {
        let kind = self.resource.workload_kind()?;
        Some(WorkloadKey { namespace: self.meta.namespace.clone(), name: self.meta.name.clone(), kind })
    }
}
