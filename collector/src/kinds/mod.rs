//! What differs between kinds of workload: which version is wanted, whose pods are whose, and what holds a rollout.
//! Each kind has one file, and `observe` does the rest alike for all.

mod argo_rollout;
mod context;
mod cron_job;
mod daemon_set;
mod deployment;
mod knative_service;
mod refusals;
mod revisioned;
mod stateful_set;
mod version_set;

use std::fmt::Debug;
use std::time::Duration;

use adsum_model::Text;
use adsum_model::digest::Digest;
use adsum_model::observation::Origin;
use adsum_model::time::Timestamp;

pub(crate) use self::context::WorkloadContext;
pub(crate) use self::refusals::{QUOTA_RECOUNT, refusal};
pub(crate) use self::version_set::{OwnRoute, VersionPods, VersionSet};
use crate::index::Index;
use crate::objects::{Body, Literals, Object, RawMetadata, Resource, Template, origin};

/// Each kind declares the resource of its workloads, and any that only it reads.
pub(crate) static RESOURCES: &[&[Resource]] = &[
    &deployment::RESOURCES,
    &stateful_set::RESOURCES,
    &daemon_set::RESOURCES,
    &argo_rollout::RESOURCES,
    &knative_service::RESOURCES,
    &cron_job::RESOURCES,
];

/// The progress deadline of kinds that have none of their own.
const DEFAULT_DEADLINE: Duration = Duration::from_secs(600);

/// What all kinds have.
#[derive(Debug)]
pub(crate) struct Workload {
    pub(crate) generation: u64,
    template: Template,
    pub(crate) suspended: bool,
    pub(crate) min_ready: Duration,
    /// How long a replica may take to become ready.
    pub(crate) deadline: Duration,
    /// The Service that its spec names as its own.
    pub(crate) service: Option<Text>,
    pub(crate) endpoint_annotations: EndpointAnnotations,
    /// What its own labels and annotations say, beside its template's.
    pub(crate) origin: Option<Box<Origin>>,
    /// Its spec asks for no replica.
    scaled_to_zero: bool,
    /// When it or its counts last changed, which is all that a stalled rollout can be timed from.
    last_change: Option<Timestamp>,
    pub(crate) last_edit: Option<Timestamp>,
    /// When its template was seen to be edited.
    pub(crate) template_edited: Option<Timestamp>,
    /// What the controller calls the wanted template's revision, where it says so.
    wanted_hash: Option<Text>,
    /// The same for the template before this one.
    superseded: Option<(Digest, Text)>,
    /// Those of the template before this one, which may have been refused and left nothing but an Event.
    pub(crate) former_literals: Literals,
    schedule_edits: Option<Box<cron_job::ScheduleEdits>>,
    kind: Box<dyn WorkloadKind>,
}

/// Its annotations on endpoints, as written.
#[derive(Debug)]
pub(crate) struct EndpointAnnotations {
    pub(crate) endpoint: Option<Text>,
    pub(crate) global_endpoint: Option<Text>,
    pub(crate) endpoint_checks: Option<Text>,
}

trait WorkloadKind: Debug + Send + Sync {
    fn versions<'a>(&self, ctx: &WorkloadContext<'a>) -> Result<VersionSet<'a>, Text>;

    /// A deadline that its controller takes from a configuration of its own.
    fn configured_deadline(&self, _family: &WorkloadContext<'_>) -> Option<Duration> {
        None
    }

    /// Its controller's copy of the wanted template, for when the template itself cannot be seen.
    fn copy_of_template<'a>(&self, _index: &'a Index, _own: &Object) -> Option<&'a Template> {
        None
    }
}

impl Workload {
    fn new(
        metadata: &RawMetadata,
        template: Template,
        min_ready_seconds: u32,
        kind: impl WorkloadKind + 'static,
    ) -> Self {
        let annotations = &metadata.annotations;
        Self {
            generation: metadata.generation,
            template,
            suspended: annotations.suspend.as_deref() == Some("true"),
            min_ready: Duration::from_secs(min_ready_seconds.into()),
            deadline: DEFAULT_DEADLINE,
            service: None,
            endpoint_annotations: EndpointAnnotations {
                endpoint: annotations.endpoint.clone(),
                global_endpoint: annotations.global_endpoint.clone(),
                endpoint_checks: annotations.endpoint_checks.clone(),
            },
            origin: origin(metadata).map(Box::new),
            scaled_to_zero: false,
            last_change: metadata.last_change(),
            last_edit: metadata.last_edit(),
            template_edited: None,
            wanted_hash: None,
            superseded: None,
            former_literals: Literals::default(),
            schedule_edits: None,
            kind: Box::new(kind),
        }
    }

    fn with_deadline(self, seconds: Option<u32>) -> Self {
        Self { deadline: seconds.map_or(DEFAULT_DEADLINE, |seconds| Duration::from_secs(seconds.into())), ..self }
    }

    /// An edit that leaves the template alone, such as scaling, leaves the wanted revision alone too.
    pub(crate) fn carry_over(&mut self, before: &Self) {
        let edited = self.template.digest != before.template.digest;
        self.template_edited = if edited { self.last_edit } else { before.template_edited };
        self.former_literals = if edited { &before.template.literals } else { &before.former_literals }.clone();
        let replaced = before.wanted_hash.clone().filter(|hash| edited && !before.is_superseded(hash));
        self.superseded = replaced.map(|hash| (before.template.digest, hash)).or_else(|| before.superseded.clone());
        if self.wanted_hash.is_none() && !edited {
            self.wanted_hash = before.wanted_hash.clone();
        }
        if let Some((edits, before)) = self.schedule_edits.as_mut().zip(before.schedule_edits.as_ref()) {
            edits.carry_over(before);
        }
    }

    /// Whether this revision is known to hold another template than the present one.
    fn is_superseded(&self, hash: &Text) -> bool {
        self.superseded.as_ref().is_some_and(|(template, known)| known == hash && *template != self.template.digest)
    }

    /// The workload that this one takes its template from.
    fn template_source<'a>(index: &'a Index, own: &Object) -> Option<&'a Self> {
        own.meta.refers_to.iter().find_map(|object_ref| match &index.at(object_ref)?.body {
            Body::Workload(template_source) => Some(template_source.as_ref()),
            _ => None,
        })
    }

    /// The wanted template.
    pub(crate) fn template_in<'a>(&'a self, index: &'a Index, own: &Object) -> &'a Template {
        let written = &Self::template_source(index, own).unwrap_or(self).template;
        if written.containers.is_empty() { self.kind.copy_of_template(index, own).unwrap_or(written) } else { written }
    }
}
