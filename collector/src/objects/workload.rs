//! What workloads of all kinds have in common.

use std::any::Any;
use std::time::Duration;

use adsum_model::{Digest, ReleaseMembership, Text, Timestamp};

use super::fields::{Authors, LocalFields};
use super::literals::Literals;
use super::origin::{OriginFields, origin};
use super::raw::RawMetadata;
use super::release;
use super::template::Template;

/// The progress deadline of kinds that have none of their own.
const DEFAULT_DEADLINE: Duration = Duration::from_secs(600);

/// What only the workload's kind understands. The modules below `kinds` store it without looking inside.
pub(crate) trait KindDetails: Any + Send + Sync {
    /// Takes what must be remembered from the previous state of the same object.
    fn carry_over(&mut self, _before: &dyn Any) {}
}

impl KindDetails for () {}

/// A reader makes a `Workload<D>` with its own details, and the index holds it with their type erased.
#[derive(Clone)]
pub(crate) struct Workload<D: ?Sized = dyn KindDetails> {
    pub(crate) generation: u64,
    pub(crate) template: Template,
    pub(crate) suspended: bool,
    pub(crate) min_ready: Duration,
    /// How long a replica may take to become ready.
    pub(crate) deadline: Duration,
    /// The Service that its spec names as its own.
    pub(crate) service: Option<Text>,
    /// Its `adsum/` annotations of these four names, as written.
    pub(crate) endpoint: Option<Text>,
    pub(crate) global_endpoint: Option<Text>,
    pub(crate) endpoint_checks: Option<Text>,
    pub(crate) check: Option<Text>,
    /// From the workload's own labels and annotations. Its template has these fields too.
    pub(crate) origin: Option<Box<OriginFields>>,
    pub(crate) release: Option<Box<ReleaseMembership>>,
    /// When that release's tool last changed it.
    pub(crate) applied: Option<Timestamp>,
    /// The spec asks for no replica.
    pub(crate) scaled_to_zero: bool,
    /// When it or its counts last changed, which is all that a stalled rollout can be timed from.
    pub(crate) last_change: Option<Timestamp>,
    pub(crate) last_edit: Option<Timestamp>,
    /// When its template was seen to be edited.
    pub(crate) template_edited: Option<Timestamp>,
    /// What the controller calls the wanted template's revision, where it says so.
    pub(crate) wanted_hash: Option<Text>,
    /// The previous template's digest, and the hash of its revision.
    pub(crate) superseded: Option<(Digest, Text)>,
    /// The previous template's values. If it was refused, an Event that quotes it may be all that it left.
    pub(crate) former_literals: Literals,
    /// The previous template's label and fields.
    pub(crate) former_fields: Option<Box<(Text, LocalFields)>>,
    pub(crate) authors: Authors,
    /// The hash of a revision whose copy of the template stands in for one that cannot be seen.
    pub(crate) template_copy_hash: Option<Text>,
    pub(crate) details: D,
}

impl<D> Workload<D> {
    pub(crate) fn new(metadata: &RawMetadata, template: Template, min_ready_seconds: u32, details: D) -> Self {
        let annotations = &metadata.annotations;
        let release = release::membership(metadata, &template.labels);
        Self {
            generation: metadata.generation,
            applied: release.as_ref().and_then(|membership| release::applied(metadata, membership)),
            release: release.map(Box::new),
            template,
            suspended: annotations.suspend.as_deref() == Some("true"),
            min_ready: Duration::from_secs(min_ready_seconds.into()),
            deadline: DEFAULT_DEADLINE,
            service: None,
            endpoint: annotations.endpoint.clone(),
            global_endpoint: annotations.global_endpoint.clone(),
            endpoint_checks: annotations.endpoint_checks.clone(),
            check: annotations.check.clone(),
            origin: origin(metadata).map(Box::new),
            scaled_to_zero: false,
            last_change: metadata.last_change(),
            last_edit: metadata.last_edit(),
            template_edited: None,
            wanted_hash: None,
            superseded: None,
            former_literals: Literals::default(),
            former_fields: None,
            authors: Authors::default(),
            template_copy_hash: None,
            details,
        }
    }

    pub(crate) fn with_deadline(self, seconds: Option<u32>) -> Self {
        Self { deadline: seconds.map_or(DEFAULT_DEADLINE, |seconds| Duration::from_secs(seconds.into())), ..self }
    }
}

impl Default for Workload<()> {
    fn default() -> Self {
        Self::new(&RawMetadata::default(), Template::default(), 0, ())
    }
}

impl Workload {
    /// An edit that leaves the template alone, such as scaling, leaves the wanted revision alone too.
    pub(crate) fn carry_over(&mut self, before: &Self) {
        let edited = self.template.digest != before.template.digest;
        self.template_edited = if edited { self.last_edit } else { before.template_edited };
        self.former_literals = if edited { &before.template.literals } else { &before.former_literals }.clone();
        let fields = edited.then(|| (before.template.version.clone(), before.template.fields.clone()).into());
        self.former_fields = fields.or_else(|| before.former_fields.clone());
        let replaced = before.wanted_hash.clone().filter(|hash| edited && !before.is_superseded(hash));
        self.superseded = replaced.map(|hash| (before.template.digest, hash)).or_else(|| before.superseded.clone());
        if self.wanted_hash.is_none() && !edited {
            self.wanted_hash = before.wanted_hash.clone();
        }
        self.details.carry_over(&before.details);
    }

    /// Whether this revision is known to hold another template than the present one.
    pub(crate) fn is_superseded(&self, hash: &Text) -> bool {
        self.superseded.as_ref().is_some_and(|(template, known)| known == hash && *template != self.template.digest)
    }
}
