//! A run whose work has ended, and whose pod an ordinary container keeps running.
//!
//! Kubernetes stops only native sidecars. Any other looks like a second worker, so it is given as long as one.

use std::time::Duration;

use adsum_model::observation::Problem;
use adsum_model::reason::Reason;
use adsum_model::text::first_few;

use super::diagnosis::Patient;
use super::exits::{exited, title};
use crate::kinds::Family;
use crate::objects::{Job, Meta, Phase, Pod, PodContainer, Role};

/// How long a sidecar may take to stop by itself.
const STOPPING: Duration = Duration::from_mins(2);
/// How long what may be a second worker is given at least, and with no success to go by.
const WORKING: Duration = Duration::from_mins(10);
const WORKING_UNTRIED: Duration = Duration::from_hours(1);
/// Words in the names of containers that serve another.
const SIDECAR_WORDS: [&str; 6] = ["sidecar", "proxy", "envoy", "cloudsql", "fluent", "vault-agent"];

pub(super) fn held_open(
    family: &Family<'_>,
    job: &Job,
    meta: &Meta,
    pod: &Pod,
    usual_limit: Option<Duration>,
) -> Option<Problem> {
    if pod.finished || meta.deleted {
        return None;
    }
    let ordinary = || pod.containers.iter().filter(|it| it.spec.role == Role::Main);
    let is_named_so = |name: &str| SIDECAR_WORDS.iter().any(|word| name.contains(word));
    // If all have such names, as a report on a proxy might, the names say nothing.
    let names_tell = job.template.containers.iter().any(|own| own.role == Role::Main && !is_named_so(&own.name));
    let is_sidecar = |it: &PodContainer| {
        let declared = job.template.containers.iter().any(|own| own.name == it.spec.name);
        !declared || (names_tell && is_named_so(&it.spec.name))
    };
    let running = || ordinary().filter(|it| matches!(it.phase, Phase::Running { .. }));
    running().next()?;
    // One that failed and has been restarted before will be again.
    let ended = ordinary().filter(|it| !is_sidecar(it)).filter_map(|it| match &it.phase {
        Phase::Ended(exit) if exit.code == 0 || it.restarts == 0 => Some((it, exit)),
        _ => None,
    });
    let (work, exit) = ended.max_by_key(|(_, exit)| (exit.code != 0, exit.finished))?;
    let certain = exit.code != 0 || ordinary().all(|it| is_sidecar(it) || matches!(it.phase, Phase::Ended(_)));
    let allowance = if certain { STOPPING } else { usual_limit.map_or(WORKING_UNTRIED, |limit| limit.max(WORKING)) };
    let definite = family.time.ended(exit.finished? + allowance);
    let failure = (exit.code != 0).then(|| exited(&Patient::new(family, meta, pod), work, exit)).flatten();
    let ending = failure.map_or_else(|| format!("{} has finished", title(work)), |failure| failure.message);
    let message = format!("{ending}, but its pod is kept running by {}", first_few(running().map(|it| &it.spec.name)));
    Some(Problem { container: Some(work.spec.name.clone()), ..Problem::new(Reason::RUN_HELD_OPEN, message, definite) })
}
