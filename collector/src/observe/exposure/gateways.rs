//! Whether the Gateways of a route carry its requests.

use std::time::Duration;

use adsum_model::{AddressNeed, Problem, Reason, Text, scrub};

use super::candidate::{EndpointCandidate, endpoint_wait};
use super::rule::{Impact, MatchedRule};
use super::services::BackingService;
use crate::context::WorkloadContext;
use crate::objects::{Body, Gateway, GatewayFault, Listener, Object, ObjectRef, ParentRef, ParentStatus, Unresolved};

/// How long a controller may take to act on a change to something that was there already.
const CONTROLLER_LAG: Duration = Duration::from_secs(30);

/// Where a rule's requests enter: one parent of its route, and one listener if the Gateway can be seen.
pub(super) struct Attachment<'a> {
    rule: MatchedRule<'a>,
    parent: &'a ParentRef,
    parent_status: &'a ParentStatus,
    gateway: Option<(&'a Object, &'a Gateway)>,
    listener: Option<&'a Listener>,
}

/// For each parent, its best listener. If that one does not work, also the best that does.
pub(super) fn attachments<'a>(ctx: &WorkloadContext<'a>, it: MatchedRule<'a>) -> Vec<Attachment<'a>> {
    let mut attachments = Vec::new();
    for (parent, parent_status) in it.route.parents() {
        let object = ctx.index.get(parent.resource(), parent.namespace_or(&it.object.meta.namespace), &parent.name);
        let gateway = object.filter(|_| parent.is_gateway()).and_then(|object| match &object.body {
            Body::Gateway(gateway) => Some((object, &**gateway)),
            _ => None,
        });
        let listeners = gateway.into_iter().flat_map(|(_, gateway)| &gateway.listeners);
        let fitting = listeners.filter(|listener| takes(listener, parent, it));
        let best = fitting.clone().min_by_key(|listener| (!listener.is_secure(), listener.fault.is_some()));
        let attachment = |listener| Attachment { rule: it, parent, parent_status, gateway, listener };
        attachments.push(attachment(best));
        if best.is_some_and(|listener| listener.fault.is_some()) {
            let working = fitting.filter(|listener| listener.fault.is_none()).take(1);
            attachments.extend(working.map(Some).map(attachment));
        }
    }
    // Istio takes each host at whichever gateways have it, and reports nothing of the others.
    if attachments.iter().any(|it| !it.lacks_listener()) {
        attachments.retain(|it| !it.parent.is_istio || !it.lacks_listener());
    }
    attachments
}

/// Whether a listener takes any of a route's hosts.
pub(super) fn takes_a_host(ctx: &WorkloadContext<'_>, route: &Object) -> bool {
    MatchedRule::all_of(route).flat_map(|it| attachments(ctx, it)).any(|it| it.listener.is_some())
}

fn takes(listener: &Listener, parent: &ParentRef, MatchedRule { object, rule, .. }: MatchedRule<'_>) -> bool {
    // A wildcard meets a listener for one of its names, and a listener for all of them.
    let (host, fits_the_wildcard) = match (&rule.wildcard, listener.host()) {
        (Some(wildcard), Some(own)) => (None, own.ends_with(wildcard.trim_start_matches('*'))),
        (wildcard, _) => (rule.host.as_ref().or(wildcard.as_ref()), true),
    };
    fits_the_wildcard
        && listener.takes(parent, host)
        && listener.only_namespace.as_ref().is_none_or(|only| *only == object.meta.namespace)
}

impl Attachment<'_> {
    /// Whether it speaks HTTPS, the host that it has by itself, and its port.
    pub(super) fn origin(&self) -> (bool, Option<Text>, Option<u16>) {
        match self.gateway.zip(self.listener) {
            Some(((_, gateway), it)) => (it.is_secure(), it.host().or(gateway.address.clone()), Some(it.port)),
            // Where the Gateway cannot be seen, the listener's usual name or number is all there is to go by.
            None => {
                let section = self.parent.section_name.as_deref().unwrap_or_default();
                (self.parent.port == Some(443) || section.contains("https"), None, None)
            }
        }
    }

    pub(super) fn lacks_listener(&self) -> bool {
        self.gateway.is_some() && self.listener.is_none()
    }

    /// Whether its listener gives a route without a host a name.
    pub(super) fn names_a_host(&self) -> bool {
        self.listener.is_some_and(|listener| listener.host().is_some())
    }

    pub(super) fn wildcard(&self) -> Option<Text> {
        self.listener?.wildcard()
    }

    pub(super) fn secrets(&self) -> Vec<ObjectRef> {
        self.listener.map(|listener| listener.secrets.clone()).unwrap_or_default()
    }

    /// Whether its scheme and port are known, and its listener takes a request for the URL's host.
    pub(super) fn takes_a_check(&self) -> bool {
        self.listener.is_some_and(|listener| self.rule.rule.host.is_some() || !listener.hostname.contains('*'))
    }

    pub(super) fn address(&self) -> Option<&Text> {
        self.gateway?.1.address.as_ref()
    }

    pub(super) fn add_faults(&self, backing: &BackingService<'_>, candidate: &mut EndpointCandidate) {
        let ctx = backing.ctx;
        let via = candidate.via.clone();
        let rejected = |part: &str, why: &Text| {
            let message = format!("{part}{via} is rejected by gateway {}: {why}", scrub(&self.parent.name));
            Some(Problem::new(Reason::ROUTE_REJECTED, message, true))
        };
        match self.parent_status {
            ParentStatus::Rejected(why) => candidate.fault = rejected("", why),
            ParentStatus::Partly(why) => candidate.partial_fault = rejected("a rule of ", why),
            ParentStatus::Unresolved(unresolved) => match self.rule.impact(ctx, unresolved) {
                Impact::OwnRule => {
                    let definite = !is_outdated(backing, unresolved);
                    candidate.fault = rejected("", &unresolved.why).map(|fault| Problem { definite, ..fault });
                }
                Impact::OtherBackend => candidate.partial_fault = rejected("another backend of ", &unresolved.why),
                Impact::Mirror => candidate.partial_fault = rejected("a mirror of ", &unresolved.why),
                Impact::OtherRule => candidate.partial_fault = rejected("another rule of ", &unresolved.why),
            },
            ParentStatus::Admitted if self.parent.is_istio && self.lacks_listener() => {
                let host = self.rule.rule.host.as_ref().or(self.rule.rule.wildcard.as_ref()).map_or("*", |it| it);
                let namespace = &self.rule.object.meta.namespace;
                let why = format!("none of its servers takes host {host} from namespace {namespace}");
                candidate.fault = rejected("", &why.into());
            }
            ParentStatus::Admitted | ParentStatus::Awaited(_) | ParentStatus::Unanswered => {}
        }
        candidate.has_gateway = self.gateway.is_some();
        if let Some((object, gateway)) = self.gateway {
            let of_listener = self.listener.and_then(|listener| Some((Some(listener), listener.fault.as_ref()?)));
            let of_gateway = gateway.fault.as_ref().map(|fault| (None, fault));
            if let Some((listener, fault)) = of_gateway.into_iter().chain(of_listener).min_by_key(|it| !it.1.blocks) {
                return await_gateway(ctx, object, listener, fault, candidate);
            }
        } else if self.is_absent(ctx) {
            let name = scrub(&self.parent.name);
            if ctx.index.all(self.parent.resource(), None).next().is_some() {
                return candidate.await_controller(ctx, &format!("names gateway {name}, which does not exist"));
            }
            candidate.absent_gateway = Some(name);
        }
        match self.parent_status {
            ParentStatus::Awaited(what) => candidate.await_address(what, None, AddressNeed::Required),
            ParentStatus::Unanswered => candidate.await_controller(ctx, "has not been accepted by its gateway"),
            _ => {}
        }
    }

    /// Whether the parent Gateway does not exist.
    fn is_absent(&self, ctx: &WorkloadContext<'_>) -> bool {
        let namespace = self.parent.namespace_or(&self.rule.object.meta.namespace);
        let gateways = self.parent.resource();
        self.parent.is_gateway()
            && ctx.index.get(gateways, namespace, &self.parent.name).is_none()
            && ctx.snapshot.sees(gateways, namespace)
    }
}

/// A route that is applied before its Service is refused until its controller has seen that too.
fn is_outdated(backing: &BackingService<'_>, unresolved: &Unresolved) -> bool {
    let created = backing.object.meta.created.filter(|created| unresolved.since.is_some_and(|since| since <= *created));
    unresolved.reason == "BackendNotFound" && created.is_some_and(|it| !backing.ctx.has_passed(it + CONTROLLER_LAG))
}

/// A new Gateway gets the whole wait. One that stops working later is an outage.
fn await_gateway(
    ctx: &WorkloadContext<'_>,
    gateway: &Object,
    listener: Option<&Listener>,
    fault: &GatewayFault,
    candidate: &mut EndpointCandidate,
) {
    if candidate.is_broken() {
        return;
    }
    let wait = endpoint_wait(ctx);
    // Until a controller answers, the conditions are dated 1970.
    let since = fault.since.max(gateway.meta.created).or(candidate.since);
    let is_new = gateway.meta.created.is_none_or(|created| since < Some(created + wait));
    // A listener may be waiting for its first certificate.
    let allowance = if is_new || !fault.blocks || listener.is_some() { wait } else { CONTROLLER_LAG };
    let part = listener.map(|listener| format!("listener {} of ", scrub(&listener.name))).unwrap_or_default();
    let what = format!("goes through {part}gateway {}, which {}", gateway.meta.name, fault.what);
    if fault.blocks && since.is_some_and(|since| ctx.has_passed(since + allowance)) {
        candidate.fault = Some(Problem::new(Reason::ROUTE_REJECTED, format!("{} {what}", candidate.via), true));
    } else {
        candidate.await_address(&what, None, AddressNeed::Required);
        candidate.since = since;
    }
}
