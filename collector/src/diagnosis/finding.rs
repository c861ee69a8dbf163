//! A problem of one pod.

use adsum_model::{Problem, Reason, Text};

use crate::context::{Author, WorkloadContext};
use crate::objects::{ObjectMeta, Pod, PodContainer, Quoted};

/// Becomes a [`Problem`] only if it is reported, since redacting a quote for each of thousands of pods is slow.
#[derive(Default)]
pub(crate) struct Finding {
    pub(crate) reason: Reason,
    pub(crate) message: String,
    /// Follows the message, after a colon.
    pub(crate) quote: Option<(Quoted, Author)>,
    pub(crate) definite: bool,
    /// See [`Problem::lacks_event`].
    pub(crate) lacks_event: bool,
    pub(crate) container: Option<Text>,
    pub(crate) replica: Option<Text>,
    /// The container's last run was short, so being up now says little.
    pub(crate) looping: bool,
}

impl Finding {
    pub(crate) fn new(reason: Reason, message: impl Into<String>, definite: bool) -> Self {
        Self { reason, message: message.into(), definite, ..Self::default() }
    }

    pub(crate) fn definite(reason: Reason, message: impl Into<String>) -> Self {
        Self::new(reason, message, true)
    }

    /// For a pod whose node is not ready. It should be replaced, so this is definite only after the deadline.
    pub(crate) fn dead_node(ctx: &WorkloadContext<'_>, meta: &ObjectMeta, pod: &Pod) -> Self {
        let message = format!("node {} is not ready", pod.node.as_deref().unwrap_or_default());
        Self::new(Reason::NODE_NOT_READY, message, ctx.is_node_long_dead(pod)).with_replica(meta)
    }

    pub(crate) fn rejected_by_node(why: &Quoted) -> Self {
        let why = why.part(|why| why.trim_start_matches("Pod was rejected: ").trim_end_matches('.'));
        Self::definite(Reason::REJECTED_BY_NODE, "its node rejects it").quoting(&why, Author::Controller)
    }

    pub(crate) fn quoting<'a>(self, quoted: impl Into<Option<&'a Quoted>>, author: Author) -> Self {
        Self { quote: quoted.into().map(|quoted| (quoted.clone(), author)), ..self }
    }

    pub(crate) fn with_container(self, container: &PodContainer) -> Self {
        Self { container: Some(container.spec.name.clone()), ..self }
    }

    pub(crate) fn with_replica(self, pod: &ObjectMeta) -> Self {
        Self { replica: Some(pod.name.clone()), ..self }
    }

    pub(crate) fn into_problem(self, ctx: &WorkloadContext<'_>) -> Problem {
        let Self { reason, mut message, quote, definite, lacks_event, container, replica, looping: _ } = self;
        if let Some((quoted, author)) = quote {
            message = format!("{message}: {}", ctx.quote(&quoted, author));
        }
        Problem { reason, message: message.into(), definite, container, replica, lacks_event }
    }
}

/// The first definite finding, or else the first.
pub(crate) fn worst(findings: impl Iterator<Item = Finding>) -> Option<Finding> {
    findings.min_by_key(|finding| !finding.definite)
}

pub(crate) fn display_name(container: &PodContainer) -> String {
    format!("{}container {}", if container.is_init() { "init " } else { "" }, container.spec.name)
}
