//! How a container's run ended, and whether that looks like a loop.

use std::time::Duration;

use adsum_model::{Reason, Timestamp, count, short_age};

use super::finding::{Finding, display_name};
use super::pod::{PodContext, ProbeFailure};
use crate::context::Author;
use crate::objects::{EVENTS, EventCause, Exit, PodContainer, StartFault};

/// The longest that the kubelet waits between Events about a problem that goes on.
const MAX_EVENT_GAP: Duration = Duration::from_secs(900);
/// The least time that a container must stay up for its last crash to be over.
const MIN_STABLE_RUN: Duration = Duration::from_secs(30);
/// A run shorter than this suggests a loop, and not a single accident.
const SHORT_RUN: Duration = Duration::from_secs(300);
/// Like [`SHORT_RUN`], for a container that has exited only once.
const SHORT_FIRST_RUN: Duration = Duration::from_secs(45);
const HOUR: Duration = Duration::from_hours(1);
const MANY_RESTARTS: u32 = 5;
/// The most that is inferred from a mean, which may be of trouble long past.
const MAX_INFERRED_PERIOD: Duration = Duration::from_mins(15);

fn run(exit: &Exit) -> Duration {
    exit.finished.zip(exit.started).map(|(finished, started)| finished.since(started)).unwrap_or_default()
}

pub(super) fn loops(container: &PodContainer) -> bool {
    container.latest_exit().is_some_and(|exit| suggests_a_loop(run(exit), container.restarts))
}

fn suggests_a_loop(run: Duration, restarts: u32) -> bool {
    run < if restarts > 1 { SHORT_RUN } else { SHORT_FIRST_RUN }
}

pub(super) fn stable_after(exit: &Exit) -> Duration {
    if run(exit) < SHORT_RUN { MIN_STABLE_RUN.max(run(exit) * 2) } else { MIN_STABLE_RUN }
}

/// The time between a container's ends, if they make a pattern. Kubernetes keeps only their count and the last run.
fn period(created: Timestamp, restarts: u32, exit: &Exit) -> Option<Duration> {
    let run = run(exit);
    let mean = exit.finished?.since(created).checked_div(restarts)?;
    let many = |longest_mean| restarts >= MANY_RESTARTS && mean <= longest_mean;
    if run < SHORT_RUN {
        // One short run among many longer ones. A very short run belongs to a crash loop, which is diagnosed elsewhere.
        return (many(HOUR) && run >= SHORT_FIRST_RUN).then(|| mean.clamp(run, MAX_INFERRED_PERIOD));
    }
    let often = (restarts >= 2 && run <= HOUR) || (many(HOUR * 24) && run <= HOUR * 6);
    // Crashes while a pod first waited for its database are no pattern with one that comes hours later.
    (often && exit.started >= Some(created + run / 2)).then_some(run)
}

impl PodContext<'_> {
    /// Diagnoses a container that is killed again and again, but runs for too long to be in a crash loop. The problem is
    /// over once the container has stayed up for twice the time between its exits.
    pub(super) fn recurring(&self, container: &PodContainer, since: Timestamp) -> Option<Finding> {
        // A node that restarts ends its containers for a reason unknown.
        let exit = container.last_exit.as_deref().filter(|exit| !exit.reason.ends_with("Unknown"))?;
        let period = period(self.meta.created?, container.restarts, exit)?;
        if self.is_on_purpose(container, exit) || self.ctx.has_passed(since + period * 2) {
            return None;
        }
        self.describe_exit(container, exit, &format!(", the last after {}", short_age(run(exit))))
    }

    /// Some workers exit with code 0 after a time, in order to be restarted. So may one that a liveness probe stops.
    fn is_on_purpose(&self, container: &PodContainer, exit: &Exit) -> bool {
        let may_be_probed = match self.ctx.sees(&EVENTS) {
            true => self.fatal_probe(container, exit).is_some(),
            false => container.spec.has_liveness_probe,
        };
        exit.code == 0 && exit.reason != "OOMKilled" && !may_be_probed
    }

    pub(crate) fn exited(&self, container: &PodContainer, exit: &Exit) -> Option<Finding> {
        self.describe_exit(container, exit, "")
    }

    /// Whether an Event at this time can be what ended the run.
    fn explains(&self, container: &PodContainer, exit: &Exit, at: Timestamp) -> bool {
        // The kubelet stops a container within its grace period of the probe's last failure.
        let grace = Duration::from_secs(self.ctx.template.grace_seconds.into()) + Duration::from_secs(5);
        let fatal = exit.started <= Some(at) && exit.finished.is_some_and(|end| end <= at + grace);
        // In a loop the kubelet soon holds its Events back, so an earlier one has to do.
        let stopped_again = [0, 137, 143].contains(&exit.code) && container.restarts > 1;
        exit.reason != "OOMKilled" && (fatal || (stopped_again && exit.finished <= Some(at + MAX_EVENT_GAP)))
    }

    fn fatal_probe(&self, container: &PodContainer, exit: &Exit) -> Option<ProbeFailure> {
        self.probe_failure(container, ["liveness", "startup"], |at| self.explains(container, exit, at))
    }

    fn describe_exit(&self, container: &PodContainer, exit: &Exit, last_run: &str) -> Option<Finding> {
        if let Some(fault) = exit.start_fault {
            return Some(cannot_start(container, fault));
        }
        let (reason, what) = match (exit.reason.as_str(), exit.code, container.spec.memory_limit_mebibytes) {
            (_, 0, _) if container.is_init() => return None,
            ("OOMKilled", _, 0) => (Reason::OUT_OF_MEMORY, "ran out of memory".to_owned()),
            ("OOMKilled", _, limit) => (Reason::OUT_OF_MEMORY, format!("ran out of memory (limit {limit}Mi)")),
            // Some runtimes report only this code for a lack of memory, but a liveness probe's kill looks the same.
            (_, 137, _) => (Reason::CONTAINER_EXITED, "was killed (137)".to_owned()),
            (_, code, _) => (Reason::CONTAINER_EXITED, format!("exited with code {code}")),
        };
        let restarts = match container.restarts {
            0 => String::new(),
            restarts => format!(", {}{last_run}", count(restarts, "restart")),
        };
        let mut hooks = self.container_events(container).filter(|event| matches!(event.cause, EventCause::Hook));
        if hooks.any(|event| self.explains(container, exit, event.last_seen)) {
            return Some(cannot_start(container, StartFault::Hook));
        }
        let probe = self.fatal_probe(container, exit);
        let probe = probe.map(|failure| format!(" after failing its {}", failure.description)).unwrap_or_default();
        let finding = Finding::definite(reason, format!("{} {what}{probe}{restarts}", display_name(container)));
        Some(finding.quoting(self.ctx.allowed_output(exit.output.as_ref()), Author::Program))
    }
}

pub(super) fn cannot_start(container: &PodContainer, fault: StartFault) -> Finding {
    let why = match fault {
        StartFault::CommandNotFound => "its command was not found",
        StartFault::NotPermitted => "permission denied",
        StartFault::WrongFormat => "exec format error, as when its image is built for another architecture",
        StartFault::Hook => "a lifecycle hook failed",
        StartFault::Transient => "the runtime did not answer in time",
        StartFault::Other => "the runtime refused it, and `kubectl describe pod` has its words",
    };
    Finding::definite(Reason::CANNOT_START, format!("{} cannot start: {why}", display_name(container)))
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
