//! Finds every Service and route that leads to a workload.

use std::collections::{BTreeMap, HashSet};

use adsum_model::Text;

use super::candidate::EndpointCandidate;
use super::routes;
use super::services::BackingService;
use crate::context::WorkloadContext;
use crate::kinds::VersionSet;
use crate::objects::{
    Body, ENDPOINT_SLICES, EndpointSlice, NODES, Object, PODS, PortName, SERVICES, SelectorMatch, Service, ServicePort,
    Template,
};

pub(super) fn candidates(ctx: &WorkloadContext<'_>, versions: &VersionSet<'_>, serves: bool) -> Vec<EndpointCandidate> {
    let namespace = &ctx.object.meta.namespace;
    let pods: HashSet<&Text> = versions.pods().map(|(meta, _)| &meta.name).collect();
    let wanted = || versions.wanted.active().map(|(_, pod)| pod);
    let uninjected =
        wanted().next().is_some() && wanted().all(|pod| pod.containers.len() == ctx.template.containers.len());
    let has_node = |pod| ctx.node_of(pod).is_some() || !ctx.sees(&NODES);
    let listable = versions.wanted.active().filter(|(meta, pod)| ctx.serves(meta, pod) && pod.has_ip && has_node(pod));
    let listable_since = listable.filter_map(|(_, pod)| pod.readiness_changed).min();
    let mut candidates = Vec::new();
    let by_label = Service::selector_refs(namespace, ctx.template).flat_map(|label| ctx.index.referring_to(&label));
    let by_name = ctx.workload.service.as_ref().and_then(|name| ctx.index.get(&SERVICES, namespace, name));
    let services: BTreeMap<&Text, &Object> =
        by_label.chain(by_name).map(|object| (&object.meta.name, object)).collect();
    for object in services.into_values() {
        let Body::Service(service) = &object.body else { continue };
        let named = ctx.workload.service.as_ref() == Some(&object.meta.name);
        let by_selector = service.selects(ctx.template);
        let selection = if named { SelectorMatch::Yes } else { by_selector };
        if selection == SelectorMatch::No {
            continue;
        }
        let object_ref = object.object_ref();
        let slices = || ctx.index.slices_of(&object_ref);
        if selection == SelectorMatch::Maybe && !slices().flat_map(|it| &it.pods).any(|(pod, _)| pods.contains(pod)) {
            continue;
        }
        let ports =
            Vec::from_iter(service.ports.iter().filter(|port| !serves_another_workload(ctx, object, port, &pods)));
        if ports.is_empty() && !service.ports.is_empty() {
            continue;
        }
        let has_ready_pod = |slice: &&EndpointSlice| slice.pods.iter().any(|(pod, ready)| *ready && pods.contains(pod));
        let seen = ctx.sees(&ENDPOINT_SLICES) && !versions.counts_only;
        let pods_match_template = uninjected && selection == SelectorMatch::Yes;
        let listable_since = listable_since.filter(|_| by_selector == SelectorMatch::Yes);
        let listable_since = listable_since.and(listable_since.max(service.changed));
        let ready_slices = seen.then(|| slices().filter(has_ready_pod).collect());
        let has_own_port = |slice: &&EndpointSlice| ports.iter().any(|port| slice.ports.contains(&port.name));
        let is_foreign = |(pod, ready): &(Text, bool)| *ready && !pods.contains(pod) && is_of_another(ctx, pod);
        let is_shared =
            ctx.workload.check.is_some() && slices().filter(has_own_port).flat_map(|it| &it.pods).any(is_foreign);
        let backing = BackingService { ctx, object, service, ports, pods_match_template, listable_since, ready_slices };

        let first = candidates.len();
        candidates.push(backing.internal());
        candidates.extend(backing.load_balancer());
        candidates.extend(routes::to(&backing));
        for candidate in &mut candidates[first..] {
            candidate.secondary = ctx.workload.service.is_some() && !named;
            candidate.access.is_shared = is_shared;
            candidate.service_rank = (service.is_headless(), object.meta.name != ctx.object.meta.name);
        }
    }
    // Without a template, nothing says which Services select it.
    if serves && candidates.iter().all(|candidate| candidate.internal) && !ctx.template.containers.is_empty() {
        candidates.extend(routes::broken_route(ctx, !pods.is_empty(), !candidates.is_empty()));
    }
    candidates
}

/// Kubernetes sends no request to a pod that lacks the port which a Service targets by name. That is no fault where
/// another workload has the port, as when a worker shares the labels of a web server.
fn serves_another_workload(
    ctx: &WorkloadContext<'_>,
    object: &Object,
    port: &ServicePort,
    pods: &HashSet<&Text>,
) -> bool {
    let (Body::Service(service), Some(PortName::Name(target))) = (&object.body, &port.target_port) else {
        return false;
    };
    if ctx.template.port_names.contains(target) || ctx.workload.service.as_ref() == Some(&object.meta.name) {
        return false;
    }
    let object_ref = object.object_ref();
    let listed = || ctx.index.slices_of(&object_ref).filter(|it| it.ports.contains(&port.name)).flat_map(|it| &it.pods);
    let has_port = |it: &Template| it.port_names.contains(target) && service.selects(it) == SelectorMatch::Yes;
    !listed().any(|(pod, _)| pods.contains(pod))
        && (listed().any(|(pod, _)| is_of_another(ctx, pod))
            || ctx.index.templates(&object.meta.namespace).any(has_port))
}

/// A slice goes on listing the workload's own pods for a moment after they have gone.
fn is_of_another(ctx: &WorkloadContext<'_>, pod: &Text) -> bool {
    ctx.index.get(&PODS, &ctx.object.meta.namespace, pod).is_some() || !pod.starts_with(&*ctx.object.meta.name)
}
