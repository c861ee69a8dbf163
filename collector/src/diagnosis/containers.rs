//! Diagnoses a pod from the state of its containers.

use std::time::Duration;

use adsum_model::{Reason, RunStatus, Timestamp};

use super::exits::{cannot_start, loops, stable_after};
use super::finding::{Finding, display_name, worst};
use super::pod::{PodContext, TRANSIENT_ALLOWANCE};
use crate::context::{Author, WorkloadContext};
use crate::objects::{
    ContainerRole, ContainerState, EventCause, Exit, ObjectMeta, Pod, PodContainer, PullFault, Quoted, StartFault,
    WaitingState,
};

/// How long a probe may fail beyond its own delay and thresholds, at the least.
const PROBE_ALLOWANCE: Duration = Duration::from_secs(60);
/// How long after a restart the kubelet may take to write that the pod is not ready.
const STATUS_LAG: Duration = Duration::from_secs(5);
/// The kubelet warns of a missing pull Secret at every attempt, but holds some of its Events back.
const SECRET_WARNING_LAG: Duration = Duration::from_secs(900);

pub(crate) fn diagnose<'a>(ctx: &'a WorkloadContext<'a>, meta: &'a ObjectMeta, pod: &'a Pod) -> Option<Finding> {
    // Events stay after their cause has gone, so a healthy pod's are not read.
    if pod.ready && pod.containers.iter().all(|it| it.last_exit.is_none() && (it.ready || it.is_init())) {
        return None;
    }
    let pod_ctx = PodContext::new(ctx, meta, pod);
    if pod.runs_to_completion {
        return pod_ctx.diagnose_run(RunStatus::Active).map(|finding| finding.with_replica(meta));
    }
    let of_container = |container: &PodContainer| {
        let finding = pod_ctx.diagnose_container(container)?;
        // A pod whose program crashes has started. Which replica did so last changes all the time, and says little.
        let crashed = finding.reason.is_crash();
        let looping = finding.definite && loops(container) && pod_ctx.recent_exit(container).is_some();
        let finding = Finding { looping, ..finding.with_container(container) };
        Some(if crashed && !container.is_init() { finding } else { finding.with_replica(meta) })
    };
    let worst = worst(pod.containers.iter().filter_map(of_container));
    if worst.is_some() || pod.ready {
        return worst;
    }
    pod_ctx.before_containers().or_else(|| pod_ctx.unexplained()).map(|finding| finding.with_replica(meta))
}

/// Whether a pod that is not ready is only taking the time that it is allowed.
pub(crate) fn is_starting(ctx: &WorkloadContext<'_>, meta: &ObjectMeta, pod: &Pod) -> bool {
    let only_slow = |it: Finding| {
        !it.definite && [Reason::NOT_READY, Reason::INITIALIZING, Reason::PULLING_IMAGE].contains(&it.reason)
    };
    !ctx.is_on_dead_node(pod) && diagnose(ctx, meta, pod).is_none_or(only_slow)
}

impl PodContext<'_> {
    fn running_since(&self, container: &PodContainer, stated: Option<Timestamp>) -> Timestamp {
        stated.or(container.last_exit.as_ref().and_then(|exit| exit.finished)).unwrap_or(self.ctx.now)
    }

    /// A container's last exit, until it has stayed up longer than it last did. So a crash loop reads as one state.
    pub(super) fn recent_exit<'c>(&self, container: &'c PodContainer) -> Option<&'c Exit> {
        let exit = container.latest_exit()?;
        let ContainerState::Running { since } = container.state else { return Some(exit) };
        (!self.ctx.has_passed(self.running_since(container, since) + stable_after(exit))).then_some(exit)
    }

    fn diagnose_container(&self, container: &PodContainer) -> Option<Finding> {
        let name = || display_name(container);
        match &container.state {
            ContainerState::Ended(exit) => self.exited(container, exit),
            ContainerState::Waiting(wait) => {
                let crashing = || Finding::definite(Reason::CONTAINER_EXITED, format!("{} keeps crashing", name()));
                self.unable_to_start(container, wait)
                    .or_else(|| self.exited(container, container.last_exit.as_ref()?))
                    .or_else(|| (wait.reason == "CrashLoopBackOff").then(crashing))
            }
            ContainerState::Running { since } => {
                let since = self.running_since(container, *since);
                let crash =
                    self.recurring(container, since).or_else(|| self.exited(container, self.recent_exit(container)?));
                crash.or_else(|| match container.spec.role {
                    ContainerRole::Init => {
                        Some(self.tentative(Reason::INITIALIZING, format!("waiting for {}", name())))
                    }
                    _ => self.unready(container, since),
                })
            }
        }
    }

    pub(crate) fn unable_to_start(&self, container: &PodContainer, wait: &WaitingState) -> Option<Finding> {
        let allowance_over = || self.unready_for(TRANSIENT_ALLOWANCE);
        if wait.reason == "CreateContainerConfigError" {
            let message = format!("{} cannot start", display_name(container));
            let definite = !wait.is_transient_kubelet_error() || allowance_over();
            return Some(Finding::new(Reason::CONFIG_ERROR, message, definite).quoting(&wait.message, Author::Cluster));
        }
        if let Some(fault) = wait.start_fault {
            let definite = !matches!(fault, StartFault::Transient) || allowance_over();
            return Some(Finding { definite, ..cannot_start(container, fault) });
        }
        self.pull_problem(container, wait)
    }

    /// Diagnoses a running container that is not ready. One that a probe keeps restarting is diagnosed by its exits
    /// instead.
    fn unready(&self, container: &PodContainer, since: Timestamp) -> Option<Finding> {
        let failure = self.probe_failure(container, ["readiness", "startup"], |at| at >= since);
        let own = container.spec.probe_seconds.or(failure.as_ref().map(|_| 0)).filter(|_| !container.ready)?;
        let allowed = (since + Duration::from_secs(own.into())).max(self.unready_since) + PROBE_ALLOWANCE;
        // A program that has yet to pass may only be slow to start. One that passed in this run has stopped working.
        let passed_before = self.pod.was_ready && self.unready_since > since + STATUS_LAG;
        let late = self.ctx.has_passed(allowed) && (passed_before || self.unready_for(self.ctx.deadline));
        let definite = late || failure.as_ref().is_some_and(|failure| failure.misconfigured);
        let verb = match (definite, passed_before) {
            (true, _) => "does not pass",
            (false, true) => "no longer passes",
            (false, false) => "has yet to pass",
        };
        let declared = if container.spec.has_readiness_probe { "readiness" } else { "startup" };
        let probe = failure.as_ref().map_or(format!("{declared} probe"), |failure| failure.description.clone());
        let message = format!("{} {verb} its {probe}", display_name(container));
        // A failed probe may print its own script, so what follows a colon is searched for scripts too.
        let finding = Finding::new(Reason::NOT_READY, self.ctx.quote_after_colon(message, Author::Cluster), definite);
        Some(Finding { lacks_event: failure.is_none(), ..finding })
    }

    fn pull_problem(&self, container: &PodContainer, wait: &WaitingState) -> Option<Finding> {
        let definite = |reason, what: &str| Finding::definite(reason, format!("image {} {what}", container.spec.image));
        let transient =
            |reason, what: &str| Finding { definite: self.unready_for(TRANSIENT_ALLOWANCE), ..definite(reason, what) };
        match wait.reason.as_str() {
            "InvalidImageName" => return Some(definite(Reason::IMAGE_INVALID, "is not a valid name")),
            "ErrImageNeverPull" => {
                return Some(definite(Reason::IMAGE_NOT_FOUND, "is not on the node, and may not be pulled"));
            }
            _ if wait.is_for_an_image() => {}
            _ => return None,
        }
        let reported = self.container_events(container).find_map(|event| match &event.cause {
            EventCause::Pull(fault) => Some((fault, event.last_seen)),
            _ => None,
        });
        let secret = self.container_events(container).find_map(|event| match &event.cause {
            EventCause::PullSecret(names)
                if reported.is_none_or(|(_, at)| at <= event.last_seen + SECRET_WARNING_LAG) =>
            {
                Some(format!(", and its pull Secret {names} is missing"))
            }
            _ => None,
        });
        let and_secret = secret.as_deref().unwrap_or_default();
        Some(match wait.pull_fault.as_ref().or(reported.map(|(fault, _)| fault)) {
            Some(PullFault::WrongPlatform) => {
                definite(Reason::IMAGE_WRONG_PLATFORM, "has no build for its node's architecture or platform")
            }
            Some(PullFault::Missing) => definite(Reason::IMAGE_NOT_FOUND, &format!("was not found{and_secret}")),
            Some(PullFault::Denied) => {
                let rest = secret.as_deref().unwrap_or(", or has no such repository");
                let why = Quoted::new(&format!("the registry denies access{rest}"));
                let finding = definite(Reason::IMAGE_PULL_DENIED, "cannot be pulled").quoting(&why, Author::Cluster);
                Finding { lacks_event: reported.is_none() && secret.is_none(), ..finding }
            }
            Some(PullFault::Other(why)) if wait.reason != "RegistryUnavailable" => {
                definite(Reason::IMAGE_PULL_FAILED, "cannot be pulled").quoting(why, Author::Cluster)
            }
            Some(PullFault::Transient(why) | PullFault::Other(why)) => {
                transient(Reason::IMAGE_PULL_FAILED, "cannot be pulled").quoting(why, Author::Cluster)
            }
            None => transient(Reason::IMAGE_PULL_BACK_OFF, &format!("cannot be pulled{and_secret}")),
        })
    }
}
