//! Diagnoses a pod that runs to completion.

use adsum_model::{Reason, RunStatus};

use super::finding::{Finding, worst};
use super::pod::PodContext;
use crate::context::Author;
use crate::objects::{ContainerRole, ContainerState, PodContainer};

impl PodContext<'_> {
    /// An exit is only an attempt, which the Job may follow with another. What keeps a pod from starting is definite.
    pub(crate) fn diagnose_run(&self, status: RunStatus) -> Option<Finding> {
        let PodContext { ctx, meta, pod, .. } = *self;
        // A pod that has been replaced no longer waits for anything.
        let waiting = status.is_finished() || !(pod.finished || meta.deleted);
        let of_container = |container: &PodContainer| {
            if waiting
                && let ContainerState::Waiting(wait) = &container.state
                && let Some(finding) = self.unable_to_start(container, wait)
            {
                return Some(finding);
            }
            // A sidecar is stopped when the work is done, and everything is when its pod is deleted.
            let stopped = meta.deleted || container.spec.role == ContainerRole::Sidecar;
            let exit = if stopped { container.last_exit.as_deref() } else { container.latest_exit() };
            let finding = self.exited(container, exit.filter(|exit| exit.code != 0)?)?;
            // A sidecar's restarts never use up the Job's attempts, so one that holds the others back does so for good.
            let awaited = pod.containers.iter().all(|it| it.spec.role != ContainerRole::Main || !it.has_run());
            let holds_back = container.spec.role == ContainerRole::Sidecar && container.restarts > 1 && awaited;
            // With no Job to give up on it, a container that keeps failing is restarted for ever.
            let loops = meta.membership.is_some() && container.restarts > 1 && self.recent_exit(container).is_some();
            Some(Finding { definite: holds_back || loops || finding.reason == Reason::CANNOT_START, ..finding })
        };
        let of_containers = worst(pod.containers.iter().filter_map(|it| Some(of_container(it)?.with_container(it))));
        of_containers.or_else(|| match &pod.eviction {
            Some(eviction) if pod.is_rejected() => Some(Finding::rejected_by_node(&eviction.why)),
            Some(it) => {
                Some(Finding::new(Reason::EVICTED, "its pod was ended", false).quoting(&it.why, Author::Cluster))
            }
            None if !waiting => None,
            None if !pod.finished && ctx.is_on_dead_node(pod) => Some(Finding::dead_node(ctx, meta, pod)),
            None if status.is_finished() || pod.has_run() => self.before_containers(),
            None => self.before_containers().or_else(|| self.unexplained()),
        })
    }
}
