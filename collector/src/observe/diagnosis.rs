//! What is wrong with one pod, in the words that a colleague would use.

use std::time::Duration;

use adsum_model::observation::Problem;
use adsum_model::reason::Reason;
use adsum_model::text::count;
use adsum_model::time::{Timestamp, short_age};

use super::images;
use crate::clock::Allowances;
use crate::objects::{Exit, Meta, Phase, Pod, PodContainer, Role, StartFault};

/// How long a probe may fail beyond its own delay and thresholds.
const PROBE_ALLOWANCE: Duration = Duration::from_secs(60);
/// How long a registry or the kubelet's cache may have a hiccup.
const HICCUP_ALLOWANCE: Duration = Duration::from_secs(120);
/// The least time that a container must stay up for its last crash to be over.
const SETTLING: Duration = Duration::from_secs(30);
/// A run shorter than this suggests a loop, and not a single accident.
const SHORT_RUN: Duration = Duration::from_secs(300);
/// The same, for a container that has exited only once.
const SHORT_FIRST_RUN: Duration = Duration::from_secs(45);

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
}

impl Finding {
    pub(super) fn definite(reason: Reason, message: String) -> Self {
        Self { reason, message, definite: true }
    }

    fn about(self, container: Option<&PodContainer>) -> Diagnosis {
        let Self { reason, message, definite } = self;
        Diagnosis {
            problem: Problem {
                reason,
                message: message.into(),
                definite,
                container: container.map(|it| it.spec.name.clone()),
            },
            looping: definite && container.is_some_and(loops),
        }
    }
}

pub(super) fn diagnose(meta: &Meta, pod: &Pod, deadline: Duration, time: &Allowances) -> Option<Diagnosis> {
    let unready_since = pod.readiness_changed.max(meta.created).unwrap_or_default();
    let of_containers = pod.containers.iter().filter_map(|it| Some(examine(it, unready_since, time)?.about(Some(it))));
    let worst = of_containers.min_by_key(|diagnosis| !diagnosis.problem.definite);
    if worst.is_some() || pod.ready {
        return worst;
    }
    let overdue = time.ended(unready_since + deadline);
    let finding = match &pod.unschedulable {
        Some(why) => {
            let message = format!("cannot be scheduled: {}", why.trim_end_matches('.'));
            Finding { reason: Reason::UNSCHEDULABLE, message, definite: overdue }
        }
        None if overdue => Finding::definite(
            Reason::NOT_READY,
            format!("replica {} is not ready after {}", meta.name, short_age(deadline)),
        ),
        None => return None,
    };
    Some(finding.about(None))
}

fn examine(container: &PodContainer, unready_since: Timestamp, time: &Allowances) -> Option<Finding> {
    let hiccup_over = || time.ended(unready_since + HICCUP_ALLOWANCE);
    match &container.phase {
        Phase::Ended(exit) => exited(container, exit),
        Phase::Waiting(wait) if wait.reason == "CreateContainerConfigError" => Some(Finding {
            reason: Reason::CONFIG_ERROR,
            message: format!("{} cannot start: {}", title(container), wait.message),
            definite: !wait.is_kubelets_hiccup() || hiccup_over(),
        }),
        Phase::Waiting(wait) => match wait.start_fault {
            Some(fault) => Some(cannot_start(container, fault)),
            None => images::pull_problem(&container.spec.image, &wait.reason, &wait.message, hiccup_over)
                .or_else(|| exited(container, container.last_exit.as_ref()?)),
        },
        Phase::Running { since } => {
            // Held until it has stayed up longer than it last did, so that a crash loop reads as one state.
            let unsettled = container.last_exit.as_ref().filter(|exit| !time.ended(*since + settling(exit)));
            unsettled.and_then(|exit| exited(container, exit)).or_else(|| {
                let own = Duration::from_secs(container.spec.probe_seconds.filter(|_| !container.ready)?.into());
                // One that keeps being restarted by a probe is caught by its exits instead.
                let definite = time.ended((*since + own).max(unready_since) + PROBE_ALLOWANCE);
                let verb = if definite { "does not pass" } else { "has yet to pass" };
                Some(Finding {
                    reason: Reason::NOT_READY,
                    message: format!("{} {verb} its probe", title(container)),
                    definite,
                })
            })
        }
    }
}

fn run(exit: &Exit) -> Duration {
    exit.finished.zip(exit.started).map(|(finished, started)| finished.since(started)).unwrap_or_default()
}

fn loops(container: &PodContainer) -> bool {
    container.latest_exit().is_some_and(|exit| suggests_a_loop(run(exit), container.restarts))
}

fn suggests_a_loop(run: Duration, restarts: u32) -> bool {
    run < if restarts > 1 { SHORT_RUN } else { SHORT_FIRST_RUN }
}

fn settling(exit: &Exit) -> Duration {
    if run(exit) < SHORT_RUN { SETTLING.max(run(exit) * 2) } else { SETTLING }
}

fn exited(container: &PodContainer, exit: &Exit) -> Option<Finding> {
    if let Some(fault) = exit.start_fault {
        return Some(cannot_start(container, fault));
    }
    let (reason, what) = match (exit.reason.as_str(), exit.code, container.spec.memory_limit_mebibytes) {
        (_, 0, _) if container.spec.role == Role::Init => return None,
        ("OOMKilled", _, 0) => (Reason::OUT_OF_MEMORY, "ran out of memory".to_owned()),
        ("OOMKilled", _, limit) => (Reason::OUT_OF_MEMORY, format!("ran out of memory (limit {limit}Mi)")),
        // Some runtimes report no more than this for lack of memory, but a liveness probe's kill looks the same.
        (_, 137, _) => (Reason::CONTAINER_EXITED, "was killed (137)".to_owned()),
        (_, code, _) => (Reason::CONTAINER_EXITED, format!("exited with code {code}")),
    };
    let restarts = match container.restarts {
        0 => String::new(),
        restarts => format!(", {}", count(restarts, "restart")),
    };
    Some(Finding::definite(reason, format!("{} {what}{restarts}", title(container))))
}

fn cannot_start(container: &PodContainer, fault: StartFault) -> Finding {
    let why = match fault {
        StartFault::CommandNotFound => "its command was not found",
        StartFault::NotPermitted => "permission denied",
        StartFault::Hook => "a lifecycle hook failed",
        StartFault::Other => "the runtime refused it, and `kubectl describe pod` has its words",
    };
    Finding::definite(Reason::CANNOT_START, format!("{} cannot start: {why}", title(container)))
}

fn title(container: &PodContainer) -> String {
    format!("{}container {}", if container.spec.role == Role::Init { "init " } else { "" }, container.spec.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_exit_after_a_minute_is_an_accident_and_two_are_a_loop() {
        let loops = |(seconds, restarts)| suggests_a_loop(Duration::from_secs(seconds), restarts);
        assert_eq!([(5, 1), (60, 1), (60, 2), (600, 9)].map(loops), [true, false, true, false]);
    }
}
