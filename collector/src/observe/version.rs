//! Counts the pods of one version.

use std::cmp::Reverse;

use adsum_model::observation::MAX_LISTED_REPLICAS;
use adsum_model::{Container, Problem, Reason, Replica, Text, Version};

use crate::context::WorkloadContext;
use crate::diagnosis::{Finding, diagnose};
use crate::kinds::{MAX_IMAGE_IDS, VersionPods, VersionSet, count_containers};
use crate::objects::{ContainerRole, ContainerSpec, ObjectMeta, Pod, ReplicaCounts, version_label};

pub(super) fn summarise(ctx: &WorkloadContext<'_>, versions: &VersionSet<'_>, version: &VersionPods<'_>) -> Version {
    let mut pods: Vec<(&ObjectMeta, &Pod, Option<Finding>)> = Vec::with_capacity(version.pods.len());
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
        // Whatever a terminating pod does is no fault of its version.
        if meta.deleted {
            summary.terminating += 1;
            pods.push((meta, pod, None));
            continue;
        }
        let finding = match ctx.is_on_dead_node(pod) {
            // A run's problems are reported with the run, and a DaemonSet's dead nodes by its kind.
            on_dead_node if versions.batch.is_some() || (on_dead_node && versions.per_node) => None,
            true => {
                let finding = Finding::dead_node(ctx, meta, pod);
                Some(Finding { definite: finding.definite || !any_alive, ..finding })
            }
            false => diagnose(ctx, meta, pod),
        };
        summary.active += 1;
        if ctx.serves(meta, pod) {
            let min_ready = ctx.workload.min_ready;
            summary.ready += 1;
            let available_at = pod.readiness_changed.unwrap_or_default() + min_ready;
            summary.available += u32::from(min_ready.is_zero() || ctx.has_passed(available_at));
            summary.looping += u32::from(finding.as_ref().is_some_and(|finding| finding.looping));
        }
        pods.push((meta, pod, finding));
    }

    // The pod with the most informative problem comes first. The order is total, so the same objects always give the
    // same observation.
    pods.sort_by_cached_key(|&(meta, pod, ref finding)| {
        let explained = |it: &Finding| !it.lacks_event && it.reason != Reason::IMAGE_PULL_BACK_OFF;
        let weight = finding.as_ref().map(|it| (it.definite, explained(it)));
        (meta.deleted, Reverse(weight), ctx.serves(meta, pod), Reverse(restarts(pod)), &meta.name)
    });
    let sample = pods.first().map(|&(_, pod, _)| pod);
    summary.label = label(version, sample);
    let active = pods.iter().filter(|(meta, ..)| !meta.deleted).map(|&(_, pod, _)| pod);
    let fallback = sample.filter(|_| version.template.is_none());
    let mut containers = count_containers(ctx, version.template, fallback, active);
    if let Some(ReplicaCounts { active, ready, available }) = version.counts {
        summary.active = active;
        summary.ready = ready;
        summary.available = available;
        containers.iter_mut().for_each(|it| (it.replicas, it.ready) = (active, ready));
    }
    summary.containers = containers.into_iter().chain(init_containers(version)).collect();
    summary.replicas = pods.iter().take(MAX_LISTED_REPLICAS).map(|(meta, pod, _)| replica(ctx, meta, pod)).collect();
    summary.problem = pods.into_iter().next().and_then(|(_, _, finding)| finding).map(|it| it.into_problem(ctx).into());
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
        (None, Some(pod)) => {
            version_label(pod.declared_version.as_deref().cloned(), pod.containers.first().map(|it| &*it.spec))
        }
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
    let min_ready = ctx.workload.min_ready;
    let last = versions.wanted.last_ready();
    let until = last.map_or("for minReadySeconds".into(), |it| format!("until {}", (it + min_ready).to_seconds()));
    (wanted.ready == wanted.active && wanted.available < wanted.ready && !min_ready.is_zero())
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
