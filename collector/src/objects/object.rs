//! An object of any resource, as the index holds it.

use std::sync::Arc;

use adsum_model::{Autoscaler, RelatedWorkload, Text, Timestamp, WorkloadKey};

use super::certificate::{Issuance, ManagedCertificate};
use super::custom::CustomResource;
use super::event::Event;
use super::gitops::{FluxSource, SyncObject};
use super::job::Job;
use super::membership::Membership;
use super::node::Node;
use super::pod::Pod;
use super::resource::{JOBS, ObjectRef, Resource};
use super::revision::Revision;
use super::route::destination_rule::DestinationRule;
use super::route::gateway::Gateway;
use super::route::rules::Route;
use super::scaler::Scaler;
use super::service::{EndpointSlice, Service};
use super::template::Template;
use super::workload::Workload;

pub(crate) struct Object {
    pub(crate) resource: Resource,
    pub(crate) meta: ObjectMeta,
    pub(crate) body: Body,
}

// A collector holds one for each pod, and with its `Arc`'s two counts it fills one of the allocator's size classes.
const _: () = assert!(size_of::<Object>() <= 320 - 16);

pub(crate) type PodEntry<'a> = (&'a ObjectMeta, &'a Pod);

pub(crate) enum Body {
    Workload(Box<Workload>),
    Custom(Box<CustomResource>),
    Revision(Box<Revision>),
    Job(Box<Job>),
    Pod(Pod),
    Event(Box<Event>),
    Service(Box<Service>),
    EndpointSlice(EndpointSlice),
    Route(Box<Route>),
    Gateway(Box<Gateway>),
    DestinationRule(Box<DestinationRule>),
    Certificate(Box<ManagedCertificate>),
    /// A CertificateRequest, an Order or a Challenge. It holds nothing once it has succeeded.
    Issuance(Option<Issuance>),
    Autoscaler(Box<Autoscaler>),
    Scaler(Box<Scaler>),
    Node(Node),
    Sync(Box<SyncObject>),
    Source(Box<FluxSource>),
    /// No observation could depend on it.
    Irrelevant,
    /// The object exists and could not be parsed, for this reason.
    Unreadable(Text),
}

#[derive(Default)]
pub(crate) struct ObjectMeta {
    pub(crate) namespace: Text,
    pub(crate) name: Text,
    pub(crate) uid: Text,
    pub(crate) resource_version: Text,
    /// Its controller, if it is in that one's record. Labels are never used: selectors can overlap.
    pub(crate) owner: Option<Arc<Owner>>,
    /// Set if no built-in workload holds it.
    pub(crate) membership: Option<Box<Membership>>,
    /// The custom resource that owns it, where it has a record of its own all the same.
    pub(crate) part_of: Option<Box<RelatedWorkload>>,
    /// The objects that it is about, or leads to.
    pub(crate) refers_to: Box<[ObjectRef]>,
    pub(crate) created: Option<Timestamp>,
    pub(crate) deleted: bool,
}

#[derive(PartialEq)]
pub(crate) struct Owner {
    pub(crate) resource: Resource,
    pub(crate) name: Text,
    pub(crate) uid: Text,
}

impl Object {
    /// Whether any observation could depend on it. A workload that is being deleted counts as gone.
    pub(crate) fn is_relevant(&self) -> bool {
        let of_a_job = self.meta.owner.as_ref().is_some_and(|owner| owner.resource == *JOBS);
        match &self.body {
            Body::Irrelevant => false,
            _ if self.meta.membership.is_some() && self.meta.owner.is_none() => true,
            Body::Pod(pod) if pod.finished && pod.eviction.is_none() && !pod.is_held() && !of_a_job => false,
            _ if self.resource.owned => self.meta.owner.is_some(),
            _ => !(self.meta.deleted && self.resource.is_workloads()),
        }
    }

    /// Gives up its own copies of the long texts that a workload's pods, or it and its revisions, have in common.
    pub(crate) fn share_texts(&mut self, other: &Self) {
        let share = |own: &mut Text, others: &Text| {
            if own == others {
                *own = others.clone();
            }
        };
        share(&mut self.meta.namespace, &other.meta.namespace);
        if self.meta.owner == other.meta.owner {
            self.meta.owner.clone_from(&other.meta.owner);
        }
        match (&mut self.body, &other.body) {
            (Body::Pod(own), Body::Pod(others)) => {
                share(&mut own.revision_hash, &others.revision_hash);
                if own.declared_version == others.declared_version {
                    own.declared_version.clone_from(&others.declared_version);
                }
                let containers = own.containers.iter_mut().zip(&others.containers);
                let alike = containers.filter(|(own, others)| own.spec == others.spec);
                alike.for_each(|(own, others)| own.spec = others.spec.clone());
            }
            (Body::Revision(own), Body::Revision(others)) => own.template.share(&others.template),
            (Body::Revision(own), Body::Workload(owners)) => own.template.share(&owners.template),
            (Body::Workload(own), Body::Revision(others)) => own.template.share(&others.template),
            (Body::Job(own), Body::Job(others)) => own.template.share(&others.template),
            _ => {}
        }
    }

    pub(crate) fn as_workload(&self) -> Option<&Workload> {
        if let Body::Workload(workload) = &self.body { Some(workload) } else { None }
    }

    pub(crate) fn as_custom(&self) -> Option<&CustomResource> {
        if let Body::Custom(custom) = &self.body { Some(custom) } else { None }
    }

    /// The template of its pods, or for a pod its own spec, where that was kept.
    pub(crate) fn template(&self) -> Option<&Template> {
        match (&self.meta.membership, &self.body) {
            (Some(membership), _) => Some(&membership.declared.template),
            (None, Body::Revision(revision)) => Some(&revision.template),
            (None, Body::Job(job)) => Some(&job.template),
            _ => None,
        }
    }

    /// Whether it is a run that has ended, and if so whether it failed.
    pub(crate) fn has_failed(&self) -> Option<bool> {
        match &self.body {
            Body::Job(job) => job.end.as_ref().map(|end| end.failure.is_some()),
            Body::Pod(pod) => pod.finished.then_some(pod.failed && !self.meta.deleted),
            Body::Custom(custom) if self.meta.membership.as_ref()?.is_run => custom.has_failed(),
            _ => None,
        }
    }

    /// Takes what must be remembered from the previous state of the same object.
    pub(crate) fn carry_over(&mut self, before: &Self) {
        match (&mut self.body, &before.body) {
            (Body::Workload(after), Body::Workload(before)) => after.carry_over(before),
            (Body::Custom(after), Body::Custom(before)) => after.carry_over(before),
            (Body::Sync(after), Body::Sync(before)) => after.carry_over(before),
            (Body::Scaler(after), Body::Scaler(before)) => after.values.carry_over(&before.values),
            _ => {}
        }
    }

    pub(crate) fn as_revision(&self) -> Option<&Revision> {
        if let Body::Revision(revision) = &self.body { Some(revision) } else { None }
    }

    pub(crate) fn as_pod(&self) -> Option<&Pod> {
        if let Body::Pod(pod) = &self.body { Some(pod) } else { None }
    }

    pub(crate) fn as_event(&self) -> Option<&Event> {
        if let Body::Event(event) = &self.body { Some(event) } else { None }
    }

    pub(crate) fn as_certificate(&self) -> Option<&ManagedCertificate> {
        if let Body::Certificate(certificate) = &self.body { Some(certificate) } else { None }
    }

    pub(crate) fn as_service(&self) -> Option<&Service> {
        if let Body::Service(service) = &self.body { Some(service) } else { None }
    }

    pub(crate) fn as_route(&self) -> Option<&Route> {
        if let Body::Route(route) = &self.body { Some(route) } else { None }
    }

    pub(crate) fn as_slice(&self) -> Option<&EndpointSlice> {
        if let Body::EndpointSlice(slice) = &self.body { Some(slice) } else { None }
    }

    pub(crate) fn object_ref(&self) -> ObjectRef {
        ObjectRef::new(&self.resource, &self.meta.namespace, &self.meta.name)
    }

    /// The key that it is reported under, if it is the object of a release in a GitOps tool.
    pub(crate) fn sync_key(&self) -> Option<WorkloadKey> {
        Some(WorkloadKey::new(&self.meta.namespace, &self.meta.name, self.resource.sync_kind()?))
    }

    /// Its key, if it is a workload.
    pub(crate) fn workload_key(&self) -> Option<WorkloadKey> {
        let kind = self.resource.workload_kind.clone()?;
        Some(WorkloadKey { namespace: self.meta.namespace.clone(), name: self.meta.name.clone(), kind })
    }
}

impl From<Revision> for Body {
    fn from(mut revision: Revision) -> Self {
        // These fields are read only from a workload's own template.
        (revision.template.labels, revision.template.port_names, revision.template.metadata) = Default::default();
        Self::Revision(revision.into())
    }
}
