//! The resources that a collector watches, and how to read an object of each.

use adsum_model::{Kind, Text, Tool, scrub};
use serde::Deserialize;

use super::object::{Body, Object, ObjectMeta};
use super::ownership::Ownership;
use super::raw::{RawMetadata, ReadResult, TypedRef, parse};
use super::resource::{
    AUTOSCALERS, CERTIFICATE_REQUESTS, CERTIFICATES, CHALLENGES, CONTROLLER_REVISIONS, DESTINATION_RULES,
    ENDPOINT_SLICES, EVENTS, GATEWAYS, GRPC_ROUTES, HTTP_ROUTES, INGRESS_ROUTES, INGRESSES, ISTIO_GATEWAYS, JOBS,
    NODES, OPENSHIFT_ROUTES, ORDERS, ObjectRef, PODS, REPLICA_SETS, ROUTES, Resource, SCALED_OBJECTS, SERVICES,
    VIRTUAL_SERVICES,
};
use super::route::{destination_rule, gateway, http_route, ingress, istio, openshift, traefik};
use super::{autoscaler, certificate, event, gitops, job, node, pod, revision, scaler, service};

type ReadFn = dyn Fn(&str) -> ReadResult<Body> + Send + Sync;

/// A resource, with the function that parses its objects.
pub(crate) struct ResourceReader {
    resource: Resource,
    read: Box<ReadFn>,
}

impl ResourceReader {
    pub(crate) fn new<T>(
        resource: &Resource,
        read: impl Fn(&str) -> ReadResult<T> + Send + Sync + 'static,
        into_body: impl Fn(T) -> Body + Send + Sync + 'static,
    ) -> Self {
        let read = move |json: &str| read(json).map(|(metadata, parsed)| (metadata, into_body(parsed)));
        Self { resource: resource.clone(), read: Box::new(read) }
    }
}

#[derive(Default)]
pub(crate) struct ResourceCatalog(Vec<ResourceReader>);

impl ResourceCatalog {
    /// The resources of the workload kinds, followed by those that all kinds share.
    pub(crate) fn new(mut readers: Vec<ResourceReader>) -> Self {
        readers.extend([
            ResourceReader::new(&PODS, pod::read, Body::Pod),
            ResourceReader::new(&REPLICA_SETS, revision::read_replica_set, Body::from),
            ResourceReader::new(&JOBS, job::read, |job| Body::Job(job.into())),
            ResourceReader::new(&CONTROLLER_REVISIONS, revision::read_controller_revision, Body::from),
            ResourceReader::new(&EVENTS, event::read, |it| it.map_or(Body::Irrelevant, |it| Body::Event(it.into()))),
            ResourceReader::new(&NODES, node::read, Body::Node),
            ResourceReader::new(&AUTOSCALERS, autoscaler::read, |autoscaler| Body::Autoscaler(autoscaler.into())),
            ResourceReader::new(&SCALED_OBJECTS, scaler::read, |scaler| Body::Scaler(scaler.into())),
            ResourceReader::new(&SERVICES, service::read, |service| Body::Service(service.into())),
            ResourceReader::new(&ENDPOINT_SLICES, service::read_slice, Body::EndpointSlice),
            ResourceReader::new(&INGRESSES, ingress::read, |route| Body::Route(route.into())),
            ResourceReader::new(&HTTP_ROUTES, http_route::read, |it| it.map_or(Body::Irrelevant, Body::Route)),
            ResourceReader::new(&GATEWAYS, gateway::read, |gateway| Body::Gateway(gateway.into())),
            ResourceReader::new(&GRPC_ROUTES, http_route::read_grpc, |it| it.map_or(Body::Irrelevant, Body::Route)),
            ResourceReader::new(&VIRTUAL_SERVICES, istio::read, |it| it.map_or(Body::Irrelevant, Body::Route)),
            ResourceReader::new(&ISTIO_GATEWAYS, istio::read_gateway, |gateway| Body::Gateway(gateway.into())),
            ResourceReader::new(&DESTINATION_RULES, destination_rule::read, |it| {
                it.map_or(Body::Irrelevant, Body::DestinationRule)
            }),
            ResourceReader::new(&INGRESS_ROUTES, traefik::read, |route| Body::Route(route.into())),
            ResourceReader::new(&OPENSHIFT_ROUTES, openshift::read, |route| Body::Route(route.into())),
            ResourceReader::new(&CERTIFICATES, certificate::read, |it| Body::Certificate(it.into())),
            ResourceReader::new(&CERTIFICATE_REQUESTS, certificate::read_request, Body::Issuance),
            ResourceReader::new(&ORDERS, certificate::read_order, Body::Issuance),
            ResourceReader::new(&CHALLENGES, certificate::read_challenge, Body::Issuance),
        ]);
        readers.extend(gitops::readers());
        Self(readers)
    }

    pub(crate) fn add(&mut self, reader: ResourceReader) {
        self.0.push(reader);
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Resource> {
        self.0.iter().map(|reader| &reader.resource)
    }

    /// The resources whose objects are workloads.
    pub(crate) fn workloads(&self) -> impl Iterator<Item = &Resource> {
        self.all().filter(|resource| resource.is_workloads())
    }

    /// The resources whose objects a rule judges.
    pub(crate) fn with_rules(&self) -> impl Iterator<Item = &Resource> {
        self.all().filter(|resource| resource.rule.is_some())
    }

    /// The resources whose version and plural are found out from each cluster.
    pub(crate) fn discovered(&self) -> impl Iterator<Item = &Resource> {
        self.all().filter(|resource| resource.is_discovered())
    }

    pub(crate) fn of_syncs(&self, kind: &Kind) -> Option<&Resource> {
        Tool::of_sync_kind(kind)?;
        self.all().find(|resource| resource.sync_kind().as_ref() == Some(kind))
    }

    pub(crate) fn of_workloads(&self, kind: &Kind) -> Option<&Resource> {
        self.all().find(|resource| resource.workload_kind.as_ref() == Some(kind))
    }

    /// The resource of an object, at any version of its API. With no `api_version`, the kind alone decides.
    pub(crate) fn of_object(&self, api_version: &str, kind: &str) -> Option<&Resource> {
        let matching = self.all().filter(|resource| resource.kind == kind && resource.is_in_group_of(api_version));
        matching.min_by_key(|resource| resource.custom)
    }

    /// Reads an object. One that does not fit is kept as unreadable; only one with no usable identity is an error.
    pub(crate) fn read(&self, resource: &Resource, json: &str) -> Result<Object, Text> {
        self.read_among(resource, json, |_| true)
    }

    /// Like [`Self::read`], where it is already known which owners there are.
    pub(crate) fn read_among(
        &self,
        resource: &Resource,
        json: &str,
        exists: impl Fn(&Text) -> bool,
    ) -> Result<Object, Text> {
        let reader = self.0.iter().find(|reader| reader.resource == *resource);
        let reader = reader.ok_or_else(|| format!("{resource} are not watched"))?;
        let (mut metadata, mut body) = (reader.read)(json).or_else(|error| unreadable(resource, json, &error))?;
        if let Some(TypedRef { api_version, kind, name, .. }) = metadata.subject.take() {
            match self.of_object(&api_version, &kind) {
                Some(subject) => metadata.refer_to(subject, None, name),
                None => body = Body::Irrelevant,
            }
        }
        let Ownership { owner, membership, part_of } =
            Ownership::of(self, resource, &mut metadata, &body, json, exists);
        metadata.refers_to.sort();
        metadata.refers_to.dedup();
        let meta = ObjectMeta {
            namespace: metadata.namespace,
            name: metadata.name,
            uid: metadata.uid,
            resource_version: metadata.resource_version,
            owner,
            membership,
            part_of,
            refers_to: metadata.refers_to.into(),
            created: metadata.creation_timestamp,
            deleted: metadata.deletion_timestamp.is_some(),
        };
        Ok(Object { resource: resource.clone(), meta, body })
    }
}

/// Reads only the metadata of an object that its reader has rejected.
fn unreadable(resource: &Resource, json: &str, error: &str) -> ReadResult<Body> {
    #[derive(Deserialize)]
    struct Identified {
        metadata: RawMetadata,
    }
    let Identified { mut metadata } =
        parse(json).map_err(|error| format!("one of the {resource} is unreadable: {error}"))?;
    let why = scrub(&format!("cannot read {resource}/{}: {error}", metadata.name));
    if ROUTES.iter().any(|route| ***route == *resource) {
        metadata.refers_to.push(ObjectRef::of_unreadable_routes(&metadata.namespace));
    }
    Ok((metadata, Body::Unreadable(why)))
}
