//! The parts of a record below its status: versions, runs and their containers.

use std::collections::BTreeMap;

use super::{ContainerResources, ContainerStatus, JobExecution, Judgement, VersionStatus};
use crate::observation::{self, Observation, Problem};
use crate::text::count;
use crate::verdict::KeptRun;

pub(super) fn versions(Judgement { observation, verdict, memo, .. }: &Judgement) -> Vec<VersionStatus> {
    let problem = memo.problem(observation);
    let [commit, change_cause] = observation.commit_and_change_cause();
    let wanted = VersionStatus {
        commit: commit.map(ToString::to_string),
        change_cause: change_cause.map(ToString::to_string),
        changed: observation.spec.as_ref().and_then(|spec| spec.change.as_ref()).map(ToString::to_string),
        workload: memo.wanted_number(observation),
        ready: verdict.ready(),
        desired_scale: observation.desired.unwrap_or(observation.wanted.active),
        ..version(observation, &observation.wanted, problem.as_deref())
    };
    let previous = observation.previous.iter().map(|old| VersionStatus {
        workload: memo.runs().find(|kept| kept.run.name == old.name).map_or(old.revision, |kept| kept.version),
        ..version(observation, old, old.problem.as_deref())
    });
    std::iter::once(wanted).chain(previous).collect()
}

pub(super) fn execution(kept: &KeptRun) -> JobExecution {
    let run = &kept.run;
    JobExecution {
        name: run.name.to_string(),
        workload_version: kept.version,
        label: run.label.to_string(),
        status: run.status,
        start_time: run.started,
        completion_time: run.finished,
        manual: run.manual,
        failed_attempts: run.failed_attempts,
        replica: run.replica.as_ref().map(ToString::to_string),
        replica_gone: run.replica_gone,
        reason: kept.reason(),
        message: kept.message(),
        containers: containers(&run.containers, run.cause.as_deref()),
    }
}

fn containers(seen: &[observation::Container], problem: Option<&Problem>) -> BTreeMap<String, ContainerStatus> {
    seen.iter().filter(|seen| !seen.init).map(|seen| (seen.name.to_string(), container(seen, problem))).collect()
}

fn version(observation: &Observation, seen: &observation::Version, problem: Option<&Problem>) -> VersionStatus {
    let terminating = (seen.terminating > 0).then(|| format!("{} terminating", count(seen.terminating, "replica")));
    let replicas = seen.replicas.to_vec();
    let zone = replicas.first().and_then(|first| first.zone.as_ref());
    let shared_zone = zone.filter(|_| replicas.iter().all(|replica| replica.zone.as_ref() == zone));
    VersionStatus {
        name: seen.name.to_string(),
        workload: seen.revision,
        label: seen.label.to_string(),
        display_name: Some(observation.name_of(seen)).filter(|name| *name != seen.label).map(String::from),
        commit: None,
        change_cause: None,
        changed: None,
        created: seen.created,
        ready: seen.active > 0 && seen.ready == seen.active && !problem.is_some_and(|problem| problem.definite),
        message: problem.map(|problem| problem.message.to_string()).or(terminating).unwrap_or_default(),
        role: seen.role,
        traffic: seen.traffic,
        zone: shared_zone.map(ToString::to_string).unwrap_or_default(),
        desired_scale: seen.active,
        replicas_ready: seen.ready,
        terminating: seen.terminating,
        containers: containers(&seen.containers, problem),
        replicas,
    }
}

fn container(seen: &observation::Container, problem: Option<&Problem>) -> ContainerStatus {
    let own_problem = problem.filter(|problem| problem.container.as_ref() == Some(&seen.name));
    let observation::Container { replicas, ready, cpu, memory, .. } = *seen;
    ContainerStatus {
        name: seen.name.to_string(),
        image: seen.image.to_string(),
        running_image: seen.running_image.as_ref().map(ToString::to_string),
        image_ids: seen.image_ids.to_vec(),
        ready: replicas > 0 && ready == replicas && !own_problem.is_some_and(|problem| problem.definite),
        message: own_problem.map(|problem| problem.message.to_string()).unwrap_or_default(),
        injected: seen.injected,
        resources: ContainerResources { replicas, replicas_ready: ready, cpu, memory },
        restarts: seen.restarts.as_deref().cloned(),
    }
}
