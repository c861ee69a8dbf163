//! What is wrong with one pod, in the words that a colleague would use.

use std::time::Duration;

use adsum_model::Text;
use adsum_model::observation::Problem;
use adsum_model::reason::Reason;
use adsum_model::time::Timestamp;

use super::exits::{cannot_start, display_name, exited, loops, recurring, stable_after};
use super::images;
use super::redaction::Redaction;
use crate::kinds::WorkloadContext;
use crate::objects::resource::PODS;
use crate::objects::{
    ContainerRole, ContainerState, Event, EventCause, Exit, ObjectMeta, Pod, PodContainer, StartFault, WaitingState,
};

/// How long a probe may fail beyond its own delay and thresholds, at the least.
const PROBE_ALLOWANCE: Duration = Duration::from_secs(60);
/// How long after a restart the kubelet may take to write that the pod is not ready.
const STATUS_LAG: Duration = Duration::from_secs(5);
/// How long a registry or the kubelet's cache may have a hiccup.
pub(super) const TRANSIENT_ALLOWANCE: Duration = Duration::from_secs(120);

pub(super) struct Diagnosis {
    pub(super) problem: Problem,
    /// Its last run was short, so being up now says little.
    pub(super) looping: bool,
}

/// A problem before it is tied to a container.
pub(super) struct Finding {
    pub(super) reason: Reason,
    pub(super) message: String,
    pub(super) definite: bool,
    /// See [`Problem::lacks_event`].
    pub(super) lacks_event: bool,
}

impl Finding {
    pub(super) fn new(reason: Reason, message: String, definite: bool) -> Self {
        Self { reason, message, definite, lacks_event: false }
    }

    pub(super) fn definite(reason: Reason, message: String) -> Self {
        Self::new(reason, message, true)
    }

    pub(super) fn about(self, container: Option<&PodContainer>) -> Diagnosis {
        let Self { reason, message, definite, lacks_event } = self;
        let name = container.map(|it| it.spec.name.clone());
        Diagnosis {
            problem: Problem { container: name, lacks_event, ..Problem::new(reason, message, definite) },
            looping: definite && container.is_some_and(loops),
        }
    }
}

impl Diagnosis {
    /// For a pod whose node is not ready. It should be replaced, so that is definite at once only if no other is left.
    pub(super) fn on_dead_node(ctx: &WorkloadContext<'_>, meta: &ObjectMeta, pod: &Pod, is_last: bool) -> Self {
        let message = format!("node {} is not ready", pod.node.as_deref().unwrap_or_default());
        Finding::new(Reason::NODE_NOT_READY, message, is_last || ctx.is_node_long_dead(pod))
            .about(None)
            .with_replica(meta)
    }

    fn with_replica(mut self, pod: &ObjectMeta) -> Self {
        self.problem.replica = Some(pod.name.clone());
        self
    }
}

/// A pod, with the Warnings about it.
pub(super) struct PodContext<'a> {
    pub(super) ctx: &'a WorkloadContext<'a>,
    pub(super) meta: &'a ObjectMeta,
    pub(super) pod: &'a Pod,
    /// Newest first.
    pub(super) events: Vec<&'a Event>,
    pub(super) unready_since: Timestamp,
}

pub(super) fn diagnose<'a>(ctx: &'a WorkloadContext<'a>, meta: &'a ObjectMeta, pod: &'a Pod) -> Option<Diagnosis> {
    // Events outlive what they tell of, so a pod that is well is not looked into.
    if pod.ready
        && pod.containers.iter().all(|it| it.last_exit.is_none() && (it.ready || it.spec.role == ContainerRole::Init))
    {
        return None;
    }
    let pod_ctx = PodContext::new(ctx, meta, pod);
    let of_container = |container: &PodContainer| {
        let finding = pod_ctx.diagnose_container(container)?;
        // A pod whose program crashes has started. Which replica did so last changes all the time, and says little.
        let crashed = finding.reason.is_crash();
        let mut diagnosis = finding.about(Some(container));
        diagnosis.looping &= pod_ctx.recent_exit(container).is_some();
        Some(if crashed && container.spec.role != ContainerRole::Init {
            diagnosis
        } else {
            diagnosis.with_replica(meta)
        })
    };
    let worst = worst(pod.containers.iter().filter_map(of_container));
    if worst.is_some() || pod.ready {
        return worst;
    }
    pod_ctx.before_containers().or_else(|| pod_ctx.unexplained()).map(|finding| finding.about(None).with_replica(meta))
}

/// Whether a pod that is not ready is only taking the time that it is allowed.
pub(crate) fn is_starting(ctx: &WorkloadContext<'_>, meta: &ObjectMeta, pod: &Pod) -> bool {
    let only_slow = |it: &Problem| {
        !it.definite && [Reason::NOT_READY, Reason::INITIALIZING, Reason::PULLING_IMAGE].contains(&it.reason)
    };
    !ctx.is_on_dead_node(pod) && diagnose(ctx, meta, pod).is_none_or(|diagnosis| only_slow(&diagnosis.problem))
}

pub(super) fn rejection(why: &str) -> Finding {
    let why = why.trim_start_matches("Pod was rejected: ").trim_end_matches('.');
    Finding::definite(Reason::REJECTED_BY_NODE, format!("its node rejects it: {why}"))
}

pub(super) fn worst(diagnoses: impl Iterator<Item = Diagnosis>) -> Option<Diagnosis> {
    diagnoses.min_by_key(|diagnosis| !diagnosis.problem.definite)
}

impl<'a> PodContext<'a> {
    pub(super) fn new(ctx: &'a WorkloadContext<'a>, meta: &'a ObjectMeta, pod: &'a Pod) -> Self {
        let events = ctx.index.events_for(&(&PODS, meta.namespace.clone(), meta.name.clone()), &meta.uid);
        Self { ctx, meta, pod, events, unready_since: pod.readiness_changed.max(meta.created).unwrap_or(ctx.time.now) }
    }

    pub(super) fn unready_for(&self, allowance: Duration) -> bool {
        self.ctx.time.has_passed(self.unready_since + allowance)
    }

    /// Named at once, and definite at the deadline.
    pub(super) fn definite_at_deadline(&self, reason: Reason, message: String) -> Finding {
        Finding::new(reason, message, self.unready_for(self.ctx.deadline()))
    }

    fn running_since(&self, container: &PodContainer, stated: Option<Timestamp>) -> Timestamp {
        stated.or(container.last_exit.as_ref().and_then(|exit| exit.finished)).unwrap_or(self.ctx.time.now)
    }

    /// A container's last exit, until it has stayed up longer than it last did. So a crash loop reads as one state.
    fn recent_exit<'c>(&self, container: &'c PodContainer) -> Option<&'c Exit> {
        let exit = container.latest_exit()?;
        let ContainerState::Running { since } = container.state else { return Some(exit) };
        (!self.ctx.time.has_passed(self.running_since(container, since) + stable_after(exit))).then_some(exit)
    }

    fn diagnose_container(&self, container: &PodContainer) -> Option<Finding> {
        match &container.state {
            ContainerState::Ended(exit) => exited(self, container, exit),
            ContainerState::Waiting(wait) => {
                let crashing = || {
                    Finding::definite(Reason::CONTAINER_EXITED, format!("{} keeps crashing", display_name(container)))
                };
                let unable = self.unable_to_start(container, wait);
                unable
                    .or_else(|| exited(self, container, container.last_exit.as_ref()?))
                    .or_else(|| (wait.reason == "CrashLoopBackOff").then(crashing))
            }
            ContainerState::Running { since } => {
                let since = self.running_since(container, *since);
                let crash =
                    recurring(self, container, since).or_else(|| exited(self, container, self.recent_exit(container)?));
                crash.or_else(|| match container.spec.role {
                    ContainerRole::Init => Some(self.definite_at_deadline(
                        Reason::INITIALIZING,
                        format!("waiting for {}", display_name(container)),
                    )),
                    _ => self.unready(container, since),
                })
            }
        }
    }

    pub(super) fn unable_to_start(&self, container: &PodContainer, wait: &WaitingState) -> Option<Finding> {
        let allowance_over = || self.unready_for(TRANSIENT_ALLOWANCE);
        if wait.reason == "CreateContainerConfigError" {
            let message = format!("{} cannot start: {}", display_name(container), wait.message);
            return Some(Finding::new(
                Reason::CONFIG_ERROR,
                message,
                !wait.is_transient_kubelet_error() || allowance_over(),
            ));
        }
        if let Some(fault) = wait.start_fault {
            let definite = !matches!(fault, StartFault::Transient) || allowance_over();
            return Some(Finding { definite, ..cannot_start(container, fault) });
        }
        images::pull_problem(self, container, wait)
    }

    /// One that keeps being restarted by a probe is caught by its exits instead.
    fn unready(&self, container: &PodContainer, since: Timestamp) -> Option<Finding> {
        let failure = self.probe_failure(container, &["readiness", "startup"], |at| at >= since);
        let own = container.spec.probe_seconds.or(failure.as_ref().map(|_| 0)).filter(|_| !container.ready)?;
        let allowed = (since + Duration::from_secs(own.into())).max(self.unready_since) + PROBE_ALLOWANCE;
        // A program that has yet to pass may only be slow to start. One that passed in this run has stopped working.
        let passed_before = self.pod.was_ready && self.unready_since > since + STATUS_LAG;
        let late = self.ctx.time.has_passed(allowed) && (passed_before || self.unready_for(self.ctx.deadline()));
        let definite = late || failure.as_ref().is_some_and(|failure| failure.misconfigured);
        let verb = if definite { "does not pass" } else { "has yet to pass" };
        let declared = if container.spec.has_readiness_probe { "readiness" } else { "startup" };
        let probe = failure.as_ref().map_or(format!("{declared} probe"), |failure| failure.words.clone());
        let message = format!("{} {verb} its {probe}", display_name(container));
        Some(Finding { lacks_event: failure.is_none(), ..Finding::new(Reason::NOT_READY, message, definite) })
    }

    pub(super) fn container_events(&self, container: &PodContainer) -> impl Iterator<Item = &'a Event> {
        self.events.iter().copied().filter(|it| it.container.as_ref().is_none_or(|name| *name == container.spec.name))
    }

    pub(super) fn hook_failed(&self, container: &PodContainer, fits: impl Fn(Timestamp) -> bool) -> bool {
        self.container_events(container).any(|event| matches!(event.cause, EventCause::Hook) && fits(event.last_seen))
    }

    /// The latest failure of one of these probes at a fitting time.
    pub(super) fn probe_failure(
        &self,
        container: &PodContainer,
        probes: &[&str],
        fits: impl Fn(Timestamp) -> bool,
    ) -> Option<ProbeFailure> {
        self.container_events(container).filter(|it| fits(it.last_seen)).find_map(|event| match &event.cause {
            EventCause::Probe { probe, result, output, misconfigured } if probes.contains(probe) => {
                let output = || {
                    output
                        .as_ref()?
                        .if_allowed(self.ctx.snapshot.settings)
                        .map(|it| Redaction::new(self.ctx).of_output(it))
                };
                let said = result.as_ref().map(Text::to_string).or_else(output);
                let said = said.map(|said| format!(" ({said})")).unwrap_or_default();
                Some(ProbeFailure { words: format!("{probe} probe{said}"), misconfigured: *misconfigured })
            }
            _ => None,
        })
    }
}

pub(super) struct ProbeFailure {
    /// Such as `readiness probe (HTTP 500)`.
    pub(super) words: String,
    misconfigured: bool,
}
