//! A pod, with the Events about it.

use std::time::Duration;

use adsum_model::{Reason, Text, Timestamp};

use super::finding::Finding;
use crate::context::{Author, WorkloadContext};
use crate::objects::{Event, EventCause, ObjectMeta, PODS, Pod, PodContainer};

/// How long a registry or the kubelet's cache may fail before the problem is definite.
pub(super) const TRANSIENT_ALLOWANCE: Duration = Duration::from_secs(120);

pub(crate) struct PodContext<'a> {
    pub(crate) ctx: &'a WorkloadContext<'a>,
    pub(crate) meta: &'a ObjectMeta,
    pub(crate) pod: &'a Pod,
    /// Newest first.
    pub(super) events: Vec<&'a Event>,
    pub(super) unready_since: Timestamp,
}

impl<'a> PodContext<'a> {
    pub(crate) fn new(ctx: &'a WorkloadContext<'a>, meta: &'a ObjectMeta, pod: &'a Pod) -> Self {
        let events = ctx.index.events_for(&PODS, meta).collect();
        Self { ctx, meta, pod, events, unready_since: pod.readiness_changed.max(meta.created).unwrap_or(ctx.now) }
    }

    pub(super) fn unready_for(&self, allowance: Duration) -> bool {
        self.ctx.has_passed(self.unready_since + allowance)
    }

    /// Named at once, and definite at the deadline.
    pub(super) fn tentative(&self, reason: Reason, message: impl Into<String>) -> Finding {
        Finding::new(reason, message, self.unready_for(self.ctx.deadline))
    }

    pub(super) fn container_events(&self, container: &PodContainer) -> impl Iterator<Item = &'a Event> {
        self.events.iter().copied().filter(|it| it.container.as_ref().is_none_or(|name| *name == container.spec.name))
    }

    /// The latest failure of one of these probes at a fitting time.
    pub(super) fn probe_failure(
        &self,
        container: &PodContainer,
        probes: [&str; 2],
        fits: impl Fn(Timestamp) -> bool,
    ) -> Option<ProbeFailure> {
        self.container_events(container).filter(|it| fits(it.last_seen)).find_map(|event| match &event.cause {
            EventCause::Probe { probe, result, output, misconfigured } if probes.contains(probe) => {
                let output = || Some(self.ctx.quote(self.ctx.allowed_output(output.as_ref())?, Author::Program));
                let text = result.as_ref().map(Text::to_string).or_else(output);
                let text = text.map(|text| format!(" ({text})")).unwrap_or_default();
                Some(ProbeFailure { description: format!("{probe} probe{text}"), misconfigured: *misconfigured })
            }
            _ => None,
        })
    }
}

pub(super) struct ProbeFailure {
    /// Such as `readiness probe (HTTP 500)`.
    pub(super) description: String,
    pub(super) misconfigured: bool,
}
