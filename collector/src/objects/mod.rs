//! Kubernetes objects, trimmed to what an observation needs as they are read.
//!
//! Only [`Literals`] holds environment values, arguments and annotations that are not named, and it gives none of
//! them out. Enumerations are read as strings: a value from a newer Kubernetes must not make an object unreadable.

mod autoscaler;
mod catalog;
mod certificate;
mod custom;
mod event;
mod fields;
mod fingerprint;
mod gitops;
mod job;
mod literals;
mod membership;
mod node;
mod object;
mod origin;
mod ownership;
mod pod;
mod pull;
mod quantity;
mod quoted;
mod raw;
mod redactor;
mod release;
mod resource;
mod revision;
mod route;
mod scaler;
mod scheduling;
mod service;
mod spec_values;
mod template;
mod workload;

pub(crate) use self::catalog::{ResourceCatalog, ResourceReader};
pub(crate) use self::certificate::{Issuance, ManagedCertificate};
pub(crate) use self::custom::{Canary, CustomResource, read_custom};
pub(crate) use self::event::{Event, EventCause};
pub(crate) use self::fields::Authors;
pub(crate) use self::fingerprint::{Fingerprint, fingerprint};
pub(crate) use self::gitops::{FluxSource, SyncObject, of_chart_version};
pub(crate) use self::job::{Job, JobEnd};
pub(crate) use self::membership::Naming;
pub(crate) use self::node::Node;
pub(crate) use self::object::{Body, Object, ObjectMeta, PodEntry};
pub(crate) use self::pod::{ContainerState, Deletion, EvictionKind, Exit, Pod, PodContainer, StartFault, WaitingState};
pub(crate) use self::pull::PullFault;
pub(crate) use self::quantity::parse_quantity;
pub(crate) use self::quoted::{Explanation, ProgramOutput, Quoted};
pub(crate) use self::raw::{Condition, List, Named, RawObject, ReadResult, TypedRef, nullable, parse};
pub(crate) use self::redactor::{Redactor, Strictness};
pub(crate) use self::resource::{
    CERTIFICATES, CLAIMS, DESTINATION_RULES, ENDPOINT_SLICES, EVENTS, HOSTS, JOBS, NODES, ObjectRef, PODS,
    REPLICA_SETS, ROUTES, Resource, ResourceSpec, SCALED_OBJECTS, SECRETS, SERVICES, VIRTUAL_SERVICES, WatchTarget,
    group_of,
};
pub(crate) use self::revision::{CreateFailure, ReplicaCounts, ReplicaStatus, Revision, RevisionFailure};
pub(crate) use self::route::destination_rule::{DestinationRule, Subset};
pub(crate) use self::route::gateway::{Gateway, GatewayFault, Listener};
pub(crate) use self::route::rules::{
    Admission, MissingBackend, ParentRef, ParentStatus, PathMatch, RefPurpose, Route, RouteRule, RuleRef, TargetPorts,
    Unresolved,
};
pub(crate) use self::scheduling::Scheduling;
pub(crate) use self::service::{EndpointSlice, PortName, SelectorMatch, Service, ServicePort, covers};
pub(crate) use self::template::{ContainerRole, ContainerSpec, Template, drop_nulls, version_label};
pub(crate) use self::workload::{KindDetails, Workload};
