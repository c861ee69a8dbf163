//! Counts the pods of one version.

use std::cmp::Reverse;

use adsum_model::Text;
use adsum_model::observation::{Container, MAX_LISTED_REPLICAS, Problem, Replica, Restarts, Version};
use adsum_model::reason::Reason;

use super::diagnosis::{Diagnosis, diagnose};
use crate::kinds::{VersionPods, VersionSet, WorkloadContext};
use crate::objects::{ContainerRole, ContainerSpec, ObjectMeta, Pod, ReplicaCounts, Template, version_label};

/// Two are enough to show that a tag has moved.
const MAX_IMAGE_IDS: usize = 4;
const MAX_PLATFORMS: usize = 4;

pub(super) fn summarise(ctx: &WorkloadContext<'_>, versions: &VersionSet<'_>, version: &VersionPods<'_>) -> Version {
    let time = ctx.time;
    let mut pods: Vec<(&ObjectMeta, &Pod, Option<Diagnosis>)> = Vec::with_capacity(version.pods.len());
    let mut summary = Version {
        name: version.name.clone(),
        revision: version.revision,
        created: version.created,
        role: version.role,
        traffic: version.traffic,
        ..Version::default()
    };
    let any_alive = version.active().any(|(_, pod)| !ctx.is_on_dead_node(pod));
    for &(meta, pod) in &version.pods {
        // Whatever a pod does on its way out is no fault of its version.
        if meta.deleted {
            summary.terminating += 1;
            pods.push((meta, pod, None));
            continue;
        }
        let diagnosis = match ctx.is_on_dead_node(pod) {
            // A run's problems are told with the run, and a DaemonSet's dead nodes by its kind.
            on_dead_node if versions.cron.is_some() || (on_dead_node && versions.per_node) => None,
            true => Some(Diagnosis::on_dead_node(ctx, meta, pod, !any_alive)),
            false => diagnose(ctx, meta, pod),
        };
        summary.active += 1;
        if ctx.serves(meta, pod) {
            let min_ready = ctx.workload.min_ready;
            summary.ready += 1;
            summary.available += u32::from(
                min_ready.is_zero() || time.has_passed(pod.readiness_changed.unwrap_or_default() + min_ready),
            );
            summary.looping += u32::from(diagnosis.as_ref().is_some_and(|diagnosis| diagnosis.looping));
        }
        pods.push((meta, pod, diagnosis));
    }

    // The most telling pod first. The order is total, so the same objects always give the same observation.
    pods.sort_by_cached_key(|&(meta, pod, ref diagnosis)| {
        let explained = |problem: &Problem| !problem.lacks_event && problem.reason != Reason::IMAGE_PULL_BACK_OFF;
        let weight = diagnosis.as_ref().map(|it| (it.problem.definite, explained(&it.problem)));
        (meta.deleted, Reverse(weight), ctx.serves(meta, pod), Reverse(restarts(pod)), &meta.name)
    });
    summary.label = label(version, pods.first().map(|&(_, pod, _)| pod));
    let active = pods.iter().filter(|(meta, ..)| !meta.deleted).map(|&(_, pod, _)| pod);
    let fallback = pods.first().map(|&(_, pod, _)| pod).filter(|_| version.template.is_none());
    summary.containers = containers(ctx, version.template, fallback, active);
    if let Some(ReplicaCounts { active, ready, available }) = version.counts {
        (summary.active, summary.ready, summary.available) = (active, ready, available);
        summary.containers.iter_mut().for_each(|it| (it.replicas, it.ready) = (active, ready));
    }
    summary.containers = summary.containers.into_iter().chain(init_containers(version)).collect();
    summary.replicas = pods.iter().take(MAX_LISTED_REPLICAS).map(|(meta, pod, _)| replica(ctx, meta, pod)).collect();
    summary.problem = pods.into_iter().next().and_then(|(_, _, diagnosis)| diagnosis).map(|it| it.problem.into());
    summary
}

fn init_containers(version: &VersionPods<'_>) -> Vec<Container> {
    let declared =
        version.template.iter().flat_map(|template| &template.containers).filter(|it| it.role == ContainerRole::Init);
    let with_images = |spec: &ContainerSpec| {
        let seen = version.active().flat_map(|(_, pod)| &pod.containers).filter(|it| it.spec.name == spec.name);
        let ids = std::collections::BTreeSet::from_iter(seen.filter_map(|it| it.image_id));
        let image_ids = ids.into_iter().take(MAX_IMAGE_IDS).collect();
        Container { name: spec.name.clone(), image: spec.image.clone(), image_ids, init: true, ..Container::default() }
    };
    declared.map(with_images).collect()
}

/// What people call a version. If its template cannot be seen, one of its pods has to say.
pub(super) fn label(version: &VersionPods<'_>, sample: Option<&Pod>) -> Text {
    match (version.template, sample) {
        (Some(template), _) => template.version.clone(),
        (None, Some(pod)) => version_label(pod.declared_version.clone(), pod.containers.first().map(|it| &it.spec)),
        (None, None) => Text::default(),
    }
}

fn restarts(pod: &Pod) -> u32 {
    pod.containers.iter().fold(0, |sum, container| sum.saturating_add(container.restarts))
}

/// Every replica is ready, and some have yet to be so for `minReadySeconds`.
pub(super) fn awaiting_min_ready(
    ctx: &WorkloadContext<'_>,
    versions: &VersionSet<'_>,
    wanted: &Version,
) -> Option<Problem> {
    let last = versions.wanted.active().filter_map(|(_, pod)| pod.readiness_changed.filter(|_| pod.ready)).max();
    let until =
        last.map_or("for minReadySeconds".into(), |it| format!("until {}", (it + ctx.workload.min_ready).to_seconds()));
    (wanted.ready == wanted.active && wanted.available < wanted.ready && !ctx.workload.min_ready.is_zero())
        .then(|| Problem::new(Reason::MIN_READY_SECONDS, format!("ready, and must stay so {until}"), false))
}

pub(super) fn replica(ctx: &WorkloadContext<'_>, meta: &ObjectMeta, pod: &Pod) -> Replica {
    Replica {
        name: meta.name.clone(),
        ready: ctx.serves(meta, pod),
        restarts: restarts(pod),
        terminating: meta.deleted,
        node: pod.node.clone().or_else(|| pod.scheduling.as_ref()?.only_node.clone()),
        zone: ctx.node_of(pod).and_then(|node| node.zone.clone()),
    }
}

/// The containers of a template, or else of a sample pod, counted over `pods`. Any that only those have is injected.
pub(super) fn containers<'a>(
    ctx: &WorkloadContext<'_>,
    template: Option<&Template>,
    sample: Option<&Pod>,
    pods: impl Iterator<Item = &'a Pod>,
) -> Box<[Container]> {
    let uncounted = |spec: &ContainerSpec, injected| Container {
        name: spec.name.clone(),
        image: spec.image.clone(),
        cpu: spec.millicores,
        memory: spec.mebibytes,
        injected,
        ..Container::default()
    };
    let declared = template.iter().flat_map(|template| &template.containers);
    let declared = declared.chain(sample.iter().flat_map(|pod| &pod.containers).map(|it| &it.spec));
    let mut containers: Vec<Container> =
        declared.filter(|spec| spec.role != ContainerRole::Init).map(|spec| uncounted(spec, false)).collect();

    for pod in pods {
        for seen in pod.containers.iter().filter(|seen| seen.spec.role != ContainerRole::Init) {
            let position = containers.iter().position(|known| known.name == seen.spec.name).unwrap_or_else(|| {
                containers.push(uncounted(&seen.spec, template.is_some()));
                containers.len() - 1
            });
            let container = &mut containers[position];
            if seen.spec.image != container.image {
                container.running_image.get_or_insert_with(|| seen.spec.image.clone());
            }
            if let Some(id) = seen.image_id.filter(|id| !container.image_ids.contains(id)) {
                let mut ids = [&container.image_ids[..], &[id]].concat();
                ids.sort();
                ids.truncate(MAX_IMAGE_IDS);
                container.image_ids = ids.into();
            }
            let placed = seen.image_id.zip(ctx.node_of(pod).and_then(|node| node.platform.clone()));
            if let Some(placed) = placed.filter(|placed| !container.platforms.contains(placed)) {
                let mut all = [&container.platforms[..], &[placed]].concat();
                all.sort();
                all.truncate(MAX_IMAGE_IDS * MAX_PLATFORMS);
                container.platforms = all.into();
            }
            container.replicas += 1;
            container.ready += u32::from(seen.ready && !ctx.is_on_dead_node(pod));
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
