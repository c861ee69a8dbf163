//! From an object that changed to the workloads whose observations may.

use std::collections::{BTreeSet, HashMap, HashSet};

use adsum_model::{Kind, Text, WorkloadKey};

use super::Index;
use crate::objects::{
    Body, CLAIMS, ENDPOINT_SLICES, HOSTS, MissingBackend, Object, ObjectRef, PODS, ROUTES, Route, SECRETS, SERVICES,
    SelectorMatch, Service, VIRTUAL_SERVICES, covers,
};

/// The longest chain leads from a pod's Event to a Knative Service. The limit also stops owner references that form a
/// cycle.
const MAX_CHAIN: usize = 6;

struct Touched {
    workloads: HashSet<WorkloadKey>,
    /// These are followed to their workloads at the end, in one pass, since a route may lead to a thousand.
    services: BTreeSet<ObjectRef>,
}

impl Touched {
    fn extend(&mut self, workloads: impl IntoIterator<Item = WorkloadKey>) {
        self.workloads.extend(workloads);
    }
}

impl Index {
    pub(super) fn touch(&mut self, object: &Object) {
        let Some(workloads) = self.touched.take() else { return };
        let mut touched = Touched { workloads, services: BTreeSet::new() };
        self.touch_upward(object, MAX_CHAIN, &mut touched);
        let namespace = &object.meta.namespace;
        match &object.body {
            Body::Node(_) => {
                let on_it = |it: &&Object| it.as_pod().is_some_and(|pod| pod.node.as_ref() == Some(&object.meta.name));
                self.touch_each(self.all(&PODS, None).filter(on_it), &mut touched);
            }
            Body::Gateway(_) => self.touch_each(self.referring_to(&object.object_ref()), &mut touched),
            Body::DestinationRule(rule) if rule.is_for_a_wildcard() => {
                self.touch_each(self.all(&VIRTUAL_SERVICES, None), &mut touched);
            }
            Body::Certificate(_) | Body::Issuance(_) => self.touch_users_of_certificate(object, &mut touched),
            // Claims are not indexed, so a claim's Event touches the pods that name the claim.
            Body::Event(_) => {
                let claims = object.meta.refers_to.iter().filter(|it| it.resource == *CLAIMS);
                let pods = claims.flat_map(|claim| self.referring_to(claim)).filter(|it| it.resource == *PODS);
                self.touch_each(pods, &mut touched);
            }
            Body::EndpointSlice(slice) => {
                self.touch_pod_owners(namespace, &slice.pods, &mut touched);
                let services = object.meta.refers_to.iter().filter_map(|object_ref| self.at(object_ref));
                services.for_each(|service| self.touch_pods_lacking_a_port(service, &mut touched));
            }
            // A route to a Service that is missing concerns the workloads with the name of either.
            Body::Route(route) => {
                for object_ref in object.meta.refers_to.iter().chain([&object.object_ref()]) {
                    touched.extend(self.workloads_named_like(object_ref));
                }
                self.touch_each(self.routes_around(object, route), &mut touched);
            }
            Body::Unreadable(_) if object.meta.refers_to.contains(&ObjectRef::of_unreadable_routes(namespace)) => {
                self.touch_each(self.all(&SERVICES, Some(namespace)), &mut touched);
            }
            Body::Service(_) => {
                let routes = self.referring_to(&object.object_ref()).filter(|it| matches!(it.body, Body::Route(_)));
                for route in routes {
                    touched.extend(self.workloads_named_like(&route.object_ref()));
                    if matches!(&route.body, Body::Route(it) if it.missing_backend != MissingBackend::NeedsNoCheck) {
                        self.touch_upward(route, MAX_CHAIN, &mut touched);
                    }
                }
            }
            // A Rollout that takes its template from this workload.
            Body::Workload(workload) => {
                touched.extend(self.referring_to(&object.object_ref()).filter_map(Object::workload_key));
                for label in Service::selector_refs(namespace, self.wanted_template(object, workload)) {
                    self.referring_to(&label).for_each(|it| self.touch_pods_lacking_a_port(it, &mut touched));
                }
            }
            // Its parts name it.
            Body::Custom(_) => touched.extend(self.referring_to(&object.object_ref()).filter_map(|it| self.key_of(it))),
            // A release names its source, or a chart that names the source.
            _ if object.resource.git_ops => {
                let users = Vec::from_iter(self.referring_to(&object.object_ref()).chain([object]));
                let above = users.iter().flat_map(|user| self.referring_to(&user.object_ref()).chain([*user]));
                touched.extend(above.filter_map(Object::sync_key));
            }
            _ => {}
        }
        // A Service that is being taken out is not in the index.
        let own = object.object_ref();
        let find = |it: &ObjectRef| if *it == own { Some(object) } else { self.at(it) };
        let services = Vec::from_iter(std::mem::take(&mut touched.services).iter().filter_map(find));
        for of_a_namespace in services.chunk_by(|one, other| one.meta.namespace == other.meta.namespace) {
            self.touch_behind(of_a_namespace, &mut touched);
        }
        self.touched = Some(touched.workloads);
    }

    /// Touches the workloads that these Services select, that name one of them, or whose pods they list.
    fn touch_behind(&self, services: &[&Object], touched: &mut Touched) {
        let namespace = &services[0].meta.namespace;
        let names = HashSet::<_>::from_iter(services.iter().map(|it| &it.meta.name));
        let selectors = || services.iter().filter_map(|it| it.as_service());
        let mut uses: HashMap<(&Text, &Text), usize> = HashMap::new();
        selectors().flat_map(Service::selected_labels).for_each(|label| *uses.entry(label).or_default() += 1);
        // A workload has every label of a Service that selects it, so the rarest is enough to find that by.
        let mut by_label: HashMap<_, Vec<&Service>> = HashMap::new();
        for service in selectors() {
            by_label.entry(service.selected_labels().min_by_key(|label| uses[label])).or_default().push(service);
        }
        let is_behind = |object: &&Object| {
            let Some(workload) = object.as_workload() else { return false };
            let template = self.wanted_template(object, workload);
            let mut near =
                template.labels.iter().filter_map(|(key, value)| by_label.get(&Some((key, value)))).flatten();
            names.contains(workload.service.as_ref().unwrap_or(&object.meta.name))
                || near.any(|service| service.selects(template) == SelectorMatch::Yes)
        };
        touched.extend(self.workloads(Some(namespace)).filter(is_behind).filter_map(Object::workload_key));
        for slice in services.iter().flat_map(|service| self.slices_of(&service.object_ref())) {
            self.touch_pod_owners(namespace, &slice.pods, touched);
        }
    }

    fn touch_each<'a>(&self, objects: impl Iterator<Item = &'a Object>, touched: &mut Touched) {
        objects.for_each(|object| self.touch_upward(object, MAX_CHAIN, touched));
    }

    /// Goes up through what an object belongs to and what it names.
    fn touch_upward(&self, object: &Object, steps_left: usize, touched: &mut Touched) {
        touched.extend(self.key_of(object));
        // Its owner may be a member that was deleted.
        touched.extend(object.meta.owner.as_ref().and_then(|owner| self.groups.key_of(&owner.uid)).cloned());
        if object.resource.is_workloads() {
            let canaries = self.referring_to(&object.object_ref()).filter(|it| it.as_custom().is_some());
            touched.extend(canaries.filter_map(|it| self.key_of(it)));
        }
        let Some(steps_left) = steps_left.checked_sub(1) else { return };
        touched.services.extend(object.as_service().map(|_| object.object_ref()));
        // A slice changes with each of its pods, which say more cheaply than its Service whose they are.
        let has_pods = object.resource == *ENDPOINT_SLICES && object.as_slice().is_none_or(|it| !it.pods.is_empty());
        let named = object.meta.refers_to.iter().filter(|_| !has_pods).filter_map(|it| self.at(it));
        let owner = self.owner_of(object).or_else(|| self.deleted_jobs.job(&object.meta.owner.as_ref()?.uid));
        owner.into_iter().chain(named).for_each(|above| self.touch_upward(above, steps_left, touched));
    }

    /// The other routes that it may take a path from, and with it the answer to their workloads' checks.
    fn routes_around<'a>(&'a self, object: &'a Object, route: &'a Route) -> impl Iterator<Item = &'a Object> {
        let enclosing = HashSet::<_>::from_iter(route.paths().flat_map(|(host, path)| {
            path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]).map(move |start| (host, start))
        }));
        let hosts = object.meta.refers_to.iter().filter(|it| it.resource == *HOSTS);
        let mut seen = HashSet::from([&object.meta.uid]);
        let others = hosts.flat_map(|host| self.referring_to(host)).filter(move |it| seen.insert(&it.meta.uid));
        others.filter(move |it| matches!(&it.body, Body::Route(it) if it.paths().any(|path| enclosing.contains(&path))))
    }

    /// Starts from a Certificate, or from a request, an order or a challenge of one.
    fn touch_users_of_certificate(&self, object: &Object, touched: &mut Touched) {
        let owners = std::iter::successors(Some(object), |it| self.at(it.meta.refers_to.first()?));
        let Some((object, certificate)) = owners.take(MAX_CHAIN).find_map(|it| Some((it, it.as_certificate()?))) else {
            return;
        };
        let namespace = &object.meta.namespace;
        let by_secret = object.meta.refers_to.iter().filter(|it| it.resource == *SECRETS);
        let by_secret =
            by_secret.flat_map(|secret| self.referring_to(secret)).filter(|it| it.as_certificate().is_none());
        let behind_gateways = by_secret.flat_map(|it| self.referring_to(&it.object_ref()).chain([it]));
        self.touch_each(behind_gateways, touched);
        // A route that names no Secret is matched by its hosts, and so is a Knative Service.
        let has_host =
            |it: &ObjectRef| it.resource == *HOSTS && certificate.names.iter().any(|name| covers(name, &it.name));
        let routes = ROUTES.iter().flat_map(|resource| self.all(resource, Some(namespace)));
        self.touch_each(routes.filter(|route| route.meta.refers_to.iter().any(has_host)), touched);
        let knative = self.catalog.of_workloads(&Kind::KNATIVE_SERVICE).into_iter();
        touched.extend(knative.flat_map(|it| self.all(it, Some(namespace))).filter_map(Object::workload_key));
    }

    fn workloads_named_like(&self, ObjectRef { namespace, name, .. }: &ObjectRef) -> impl Iterator<Item = WorkloadKey> {
        self.catalog.workloads().filter_map(|resource| self.get(resource, namespace, name)?.workload_key())
    }

    /// Whether lacking a port of their Service is a fault depends on the other workloads behind it.
    fn touch_pods_lacking_a_port(&self, object: &Object, touched: &mut Touched) {
        let Body::Service(service) = &object.body else { return };
        for slice in self.slices_of(&object.object_ref()).filter(|slice| slice.ports.len() < service.ports.len()) {
            self.touch_pod_owners(&object.meta.namespace, &slice.pods, touched);
        }
    }

    fn touch_pod_owners(&self, namespace: &Text, pods: &[(Text, bool)], touched: &mut Touched) {
        let pods = pods.iter().filter_map(|(name, _)| self.get(&PODS, namespace, name));
        let mut owners: Vec<&Object> = pods.map(|pod| self.owner_of(pod).unwrap_or(pod)).collect();
        owners.dedup_by_key(|owner| &owner.meta.uid);
        self.touch_each(owners.into_iter(), touched);
    }
}
