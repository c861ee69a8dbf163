//! A run whose work has ended, and whose pod an ordinary container keeps running.
//!
//! Kubernetes stops only native sidecars. Any other looks like a second worker, so it is given as long as one.

use std::time::Duration;

use adsum_model::reason::Reason;
use adsum_model::text::first_few;

use crate::context::WorkloadContext;
use crate::diagnosis::{Finding, PodContext, display_name, exited};
use crate::objects::{ContainerRole, ContainerState, Job, ObjectMeta, Pod, PodContainer};

/// How long a sidecar may take to stop by itself.
const SIDECAR_STOP_ALLOWANCE: Duration = Duration::from_mins(2);
/// How long what may be a second worker is given at least, and with no success to go by.
const WORKER_ALLOWANCE: Duration = Duration::from_mins(10);
const NO_SUCCESS_ALLOWANCE: Duration = Duration::from_hours(1);
/// Words in the names of containers that serve another.
const SIDECAR_WORDS: [&str; 6] = ["sidecar", "proxy", "envoy", "cloudsql", "fluent", "vault-agent"];

pub(super) fn kept_running_by_sidecar(
    ctx: &WorkloadContext<'_>,
    job: &Job,
    meta: &ObjectMeta,
    pod: &Pod,
    usual_limit: Option<Duration>,
) -> Option<Finding> {
    if pod.finished || meta.deleted {
        return None;
    }
    let ordinary = || pod.containers.iter().filter(|it| it.spec.role == ContainerRole::Main);
    let is_named_so = |name: &str| SIDECAR_WORDS.iter().any(|word| name.contains(word));
    // If all have such names, as a report on a proxy might, the names say nothing.
    let names_tell =
        job.template.containers.iter().any(|own| own.role == ContainerRole::Main && !is_named_so(&own.name));
    let is_sidecar = |it: &PodContainer| {
        let declared = job.template.containers.iter().any(|own| own.name == it.spec.name);
        !declared || (names_tell && is_named_so(&it.spec.name))
    };
    let running = || ordinary().filter(|it| matches!(it.state, ContainerState::Running { .. }));
    running().next()?;
    // A container that failed and has been restarted before will be restarted again.
    let ended = ordinary().filter(|it| !is_sidecar(it)).filter_map(|it| match &it.state {
        ContainerState::Ended(exit) if exit.code == 0 || it.restarts == 0 => Some((it, exit)),
        _ => None,
    });
    let (work, exit) = ended.max_by_key(|(_, exit)| (exit.code != 0, exit.finished))?;
    let certain = exit.code != 0 || ordinary().all(|it| is_sidecar(it) || matches!(it.state, ContainerState::Ended(_)));
    let allowance = if certain {
        SIDECAR_STOP_ALLOWANCE
    } else {
        usual_limit.map_or(NO_SUCCESS_ALLOWANCE, |limit| limit.max(WORKER_ALLOWANCE))
    };
    let definite = ctx.time.has_passed(exit.finished? + allowance);
    let failure = (exit.code != 0).then(|| exited(&PodContext::new(ctx, meta, pod), work, exit)).flatten();
    let ending = failure.map_or_else(
        || format!("{} has finished", display_name(work)),
        |failure| failure.into_problem(ctx).message.into(),
    );
    let message = format!("{ending}, but its pod is kept running by {}", first_few(running().map(|it| &it.spec.name)));
    Some(Finding::new(Reason::RUN_HELD_OPEN, message, definite).with_container(work))
}
