//! Counts the pods of one version.

use std::cmp::Reverse;

use adsum_model::Text;
use adsum_model::observation::{Container, MAX_LISTED_REPLICAS, Replica, Restarts, Version};
use adsum_model::reason::Reason;

use super::diagnosis::{Diagnosis, diagnose};
use crate::index::Index;
use crate::kinds::{Cohort, Family};
use crate::objects::{Body, ContainerSpec, Meta, Pod, Resource, Role, version_label};

pub(super) fn summarise(family: &Family<'_>, cohort: &Cohort<'_>) -> Version {
    let time = family.time;
    let mut pods: Vec<(&Meta, &Pod, Option<Diagnosis>)> = Vec::with_capacity(cohort.pods.len());
    let mut version =
        Version { name: cohort.name.clone(), revision: cohort.revision, created: cohort.created, ..Version::default() };
    for &(meta, pod) in &cohort.pods {
        // Whatever a pod does on its way out is no fault of its version.
        if meta.deleted {
            version.terminating += 1;
            pods.push((meta, pod, None));
            continue;
        }
        let diagnosis = diagnose(meta, pod, family.workload.deadline, time);
        version.active += 1;
        if pod.ready {
            let min_ready = family.workload.min_ready;
            version.ready += 1;
            version.available +=
                u32::from(min_ready.is_zero() || time.ended(pod.readiness_changed.unwrap_or_default() + min_ready));
            version.looping += u32::from(diagnosis.as_ref().is_some_and(|diagnosis| diagnosis.looping));
        }
        pods.push((meta, pod, diagnosis));
    }

    // The most telling pod first. The order is total, so the same objects always give the same observation.
    pods.sort_by_cached_key(|&(meta, pod, ref diagnosis)| {
        let weight =
            diagnosis.as_ref().map(|it| (it.problem.definite, it.problem.reason != Reason::IMAGE_PULL_BACK_OFF));
        (meta.deleted, Reverse(weight), pod.ready, Reverse(restarts(pod)), &meta.name)
    });
    version.label = match (cohort.template, pods.first()) {
        (Some(template), _) => template.version.clone(),
        (None, Some((_, pod, _))) => {
            version_label(pod.declared_version.clone(), pod.containers.first().map(|it| &it.spec))
        }
        (None, None) => Text::default(),
    };
    version.containers = containers(cohort, pods.iter().map(|&(meta, pod, _)| (meta, pod)));
    version.replicas =
        pods.iter().take(MAX_LISTED_REPLICAS).map(|(meta, pod, _)| replica(family.index, meta, pod)).collect();
    version.problem = pods.into_iter().next().and_then(|(_, _, diagnosis)| diagnosis).map(|it| it.problem.into());
    version
}

fn restarts(pod: &Pod) -> u32 {
    pod.containers.iter().fold(0, |sum, container| sum.saturating_add(container.restarts))
}

pub(super) fn replica(index: &Index, meta: &Meta, pod: &Pod) -> Replica {
    let node = pod.node.as_ref().and_then(|name| index.get(Resource::Nodes, &Text::default(), name));
    Replica {
        name: meta.name.clone(),
        ready: pod.ready && !meta.deleted,
        restarts: restarts(pod),
        terminating: meta.deleted,
        node: pod.node.clone(),
        zone: node.and_then(|node| if let Body::Node { zone } = &node.body { zone.clone() } else { None }),
    }
}

fn containers<'a>(cohort: &Cohort<'_>, pods: impl Iterator<Item = (&'a Meta, &'a Pod)>) -> Box<[Container]> {
    let uncounted = |spec: &ContainerSpec, injected| Container {
        name: spec.name.clone(),
        image: spec.image.clone(),
        cpu: spec.millicores,
        memory: spec.mebibytes,
        injected,
        ..Container::default()
    };
    let declared = cohort.template.iter().flat_map(|template| &template.containers);
    let mut containers: Vec<Container> =
        declared.filter(|spec| spec.role == Role::Lasting).map(|spec| uncounted(spec, false)).collect();

    for (meta, pod) in pods {
        for seen in pod.containers.iter().filter(|seen| seen.spec.role == Role::Lasting) {
            let position = containers.iter().position(|known| known.name == seen.spec.name).unwrap_or_else(|| {
                containers.push(uncounted(&seen.spec, cohort.template.is_some()));
                containers.len() - 1
            });
            let container = &mut containers[position];
            if meta.deleted {
                continue;
            }
            container.replicas += 1;
            container.ready += u32::from(seen.ready);
            if seen.restarts > 0 {
                let restarts = container.restarts.get_or_insert_default();
                restarts.count = restarts.count.saturating_add(seen.restarts);
                if let Some(exit) = seen.latest_exit().filter(|exit| exit.finished >= restarts.last_restart_time) {
                    let reason = Some(exit.reason.clone()).filter(|reason| !reason.is_empty());
                    **restarts = Restarts {
                        count: restarts.count,
                        last_restart_time: exit.finished,
                        exit_code: Some(exit.code),
                        reason,
                    };
                }
            }
        }
    }
    containers.into()
}
