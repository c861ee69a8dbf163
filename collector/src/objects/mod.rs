//! Kubernetes objects, trimmed to what an observation needs as they are read.
//!
//! Only [`Literals`] holds environment values, arguments and annotations that are not named, and it gives none of
//! them out. Enumerations are read as strings: a value from a newer Kubernetes must not make an object unreadable.

mod autoscaler;
mod event;
mod fingerprint;
mod job;
mod literals;
mod metadata;
mod node;
mod origin;
mod pod;
mod pull;
pub(crate) mod quantity;
pub(crate) mod resource;
mod revision;
mod route;
mod scheduling;
mod service;
mod template;

use std::collections::BTreeMap;

use adsum_model::Text;
use adsum_model::names::WorkloadKey;
use adsum_model::observation::Autoscaler;
use adsum_model::text::{json_error, scrub};
use adsum_model::time::Timestamp;
use serde::{Deserialize, Deserializer};

pub(crate) use self::event::{Event, EventCause};
pub(crate) use self::fingerprint::{Fingerprint, fingerprint};
pub(crate) use self::job::{Job, JobEnd};
pub(crate) use self::literals::{Literals, Redactor, Strictness};
use self::metadata::OwnerReference;
pub(crate) use self::metadata::RawMetadata;
pub(crate) use self::node::Node;
pub(crate) use self::origin::{TemplateMetadata, origin};
pub(crate) use self::pod::{ContainerState, Deletion, Exit, Pod, PodContainer, StartFault, WaitingState};
pub(crate) use self::pull::PullFault;
pub(crate) use self::resource::{Api, Resource, WatchTarget};
pub(crate) use self::revision::{CreateFailure, ReplicaCounts, Revision, without_rejected_value};
pub(crate) use self::route::gateway::{Gateway, GatewayFault, Listener};
pub(crate) use self::route::http_route::{ParentRef, ParentStatus, RefPurpose, RuleRef, Unresolved};
pub(crate) use self::route::{PortName, Route, RouteRule, TargetPorts};
pub(crate) use self::scheduling::Scheduling;
pub(crate) use self::service::{EndpointSlice, SelectorMatch, Service, ServicePort};
pub(crate) use self::template::{ContainerRole, ContainerSpec, Template, drop_nulls, version_label};
use crate::kinds::Workload;

pub(crate) type Labels = BTreeMap<Text, Text>;
/// Resource, namespace and name.
pub(crate) type ObjectRef = (Resource, Text, Text);

#[derive(Debug)]
pub(crate) struct Object {
    pub(crate) resource: Resource,
    pub(crate) meta: ObjectMeta,
    pub(crate) body: Body,
}

#[derive(Debug)]
pub(crate) enum Body {
    Workload(Box<Workload>),
    Revision(Box<Revision>),
    Job(Box<Job>),
    Pod(Pod),
    Event(Box<Event>),
    Service(Box<Service>),
    EndpointSlice(EndpointSlice),
    Route(Box<Route>),
    Gateway(Box<Gateway>),
    Autoscaler(Box<Autoscaler>),
    Node(Node),
    /// No observation could depend on it.
    Irrelevant,
    /// It exists, and this is why no more is known.
    Unreadable(Text),
}

#[derive(Debug)]
pub(crate) struct ObjectMeta {
    pub(crate) namespace: Text,
    pub(crate) name: Text,
    pub(crate) uid: Text,
    pub(crate) resource_version: Text,
    /// Its controller, if that is of a kind that is watched. Labels are never used: selectors can overlap.
    pub(crate) owner: Option<Owner>,
    /// The objects that it is about, or leads to.
    pub(crate) refers_to: Box<[ObjectRef]>,
    pub(crate) created: Option<Timestamp>,
    pub(crate) deleted: bool,
}

#[derive(Debug)]
pub(crate) struct Owner {
    pub(crate) resource: Resource,
    pub(crate) uid: Text,
}

/// What a program wrote, which may hold anything. It leaves only if the cluster's owner has said so.
pub(crate) struct ProgramOutput(Text);

impl ProgramOutput {
    pub(crate) fn of(text: &str) -> Option<Self> {
        Some(scrub(text)).filter(|text| !text.is_empty()).map(Self)
    }

    pub(crate) fn if_allowed(&self, settings: &crate::Settings) -> Option<&Text> {
        settings.program_output.then_some(&self.0)
    }
}

impl std::fmt::Debug for ProgramOutput {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Output")
    }
}

/// The usual three parts of an object.
#[derive(Default, Deserialize)]
#[serde(default, bound = "Spec: Default + Deserialize<'de>, Status: Default + Deserialize<'de>")]
pub(crate) struct RawObject<Spec, Status> {
    pub(crate) metadata: RawMetadata,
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
    #[serde(deserialize_with = "nullable")]
    pub(crate) reason: Text,
    #[serde(deserialize_with = "nullable")]
    pub(crate) message: String,
    pub(crate) observed_generation: Option<u64>,
    pub(crate) last_transition_time: Option<Timestamp>,
    pub(crate) last_update_time: Option<Timestamp>,
}

impl Condition {
    /// Its reason and its message, as far as it has them. They are not yet scrubbed.
    pub(crate) fn words(&self) -> String {
        let parts = [self.reason.as_str(), &self.message].into_iter().filter(|part| !part.is_empty());
        parts.collect::<Vec<_>>().join(": ")
    }

    pub(crate) fn find<'a>(conditions: &'a [Self], subject: &str) -> Option<&'a Self> {
        conditions.iter().find(|condition| condition.subject == subject)
    }
}

/// Go writes an empty list or map as null.
pub(crate) fn nullable<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

/// What each resource's reader returns.
pub(crate) type ReadResult = Result<(RawMetadata, Body), Text>;

/// The error names the field and never its value. Keeping track of fields is slow, so only a second try does.
pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Text> {
    serde_json::from_str(json).map_err(|error| {
        let again = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(json));
        let (field, fault) = (again.err().map(|error| error.path().to_string()), json_error(&error));
        scrub(&format!("{}: {}", field.unwrap_or_default(), fault.split(" at line ").next().unwrap_or_default()))
    })
}

impl Object {
    /// Reads an object. One that does not fit is kept as unreadable; only one with no usable identity is an error.
    pub(crate) fn read(resource: Resource, json: &str) -> Result<Self, Text> {
        #[derive(Deserialize)]
        struct Identified {
            metadata: RawMetadata,
        }
        let (mut metadata, body) = (resource.read)(json).or_else(|fault| {
            let Identified { metadata } =
                parse(json).map_err(|fault| format!("one of the {resource} is unreadable: {fault}"))?;
            let why = format!("cannot read {}/{}: {fault}", resource.plural, metadata.name);
            Ok::<_, String>((metadata, Body::Unreadable(scrub(&why))))
        })?;
        // kubectl once left the controller flag off the Jobs that it made from a CronJob.
        let controls = |owner: &OwnerReference| owner.controller == Some(true) || owner.kind == "CronJob";
        let controller = metadata.owner_references.into_iter().find(controls).and_then(|owner| {
            let resource = Api::of_object(&owner.api_version, &owner.kind)?;
            Some(Owner { resource, uid: owner.uid })
        });
        metadata.refers_to.sort();
        metadata.refers_to.dedup();
        let meta = ObjectMeta {
            namespace: metadata.namespace,
            name: metadata.name,
            uid: metadata.uid,
            resource_version: metadata.resource_version,
            owner: controller.filter(|_| resource.owned || resource.is_workloads()),
            refers_to: metadata.refers_to.into(),
            created: metadata.creation_timestamp,
            deleted: metadata.deletion_timestamp.is_some(),
        };
        Ok(Self { resource, meta, body })
    }

    /// Whether any observation could depend on it. A workload that is being deleted counts as gone.
    pub(crate) fn is_relevant(&self) -> bool {
        let of_a_job = self.meta.owner.as_ref().is_some_and(|owner| owner.resource == &resource::JOBS);
        match &self.body {
            Body::Irrelevant => false,
            Body::Pod(pod) if pod.finished && pod.eviction.is_none() && !pod.is_held() && !of_a_job => false,
            _ if self.resource.owned => self.meta.owner.is_some(),
            _ => !(self.meta.deleted && self.resource.is_workloads()),
        }
    }

    /// Gives up its own copies of the long texts that a workload's pods, or its revisions, have in common.
    pub(crate) fn share_texts(&mut self, other: &Self) {
        let share = |own: &mut Text, others: &Text| {
            if own == others {
                *own = others.clone();
            }
        };
        share(&mut self.meta.namespace, &other.meta.namespace);
        if let (Some(own), Some(others)) = (&mut self.meta.owner, &other.meta.owner) {
            share(&mut own.uid, &others.uid);
        }
        if let (Body::Pod(own), Body::Pod(others)) = (&mut self.body, &other.body) {
            share(&mut own.revision_hash, &others.revision_hash);
            for (own, others) in own.containers.iter_mut().zip(&others.containers) {
                share(&mut own.spec.name, &others.spec.name);
                share(&mut own.spec.image, &others.spec.image);
            }
        }
        match (&mut self.body, &other.body) {
            (Body::Revision(own), Body::Revision(others)) => own.template.literals.share(&others.template.literals),
            (Body::Job(own), Body::Job(others)) => own.template.literals.share(&others.template.literals),
            _ => {}
        }
    }

    pub(crate) fn object_ref(&self) -> ObjectRef {
        (self.resource, self.meta.namespace.clone(), self.meta.name.clone())
    }

    /// Its key, if it is a workload.
    pub(crate) fn workload_key(&self) -> Option<WorkloadKey> {
        let kind = self.resource.workload_kind()?;
        Some(WorkloadKey { namespace: self.meta.namespace.clone(), name: self.meta.name.clone(), kind })
    }
}
