//! Whether the Gateways of an HTTPRoute carry its requests.

use std::time::Duration;

use adsum_model::Text;
use adsum_model::observation::{AddressNeed, Problem};
use adsum_model::reason::Reason;
use adsum_model::text::scrub;

use super::doors::Door;
use super::references::{self, Harm};
use super::routes::RouteRule;
use super::ways::Way;
use crate::kinds::Family;
use crate::objects::resource::GATEWAYS;
use crate::objects::{Admission, Body, Gateway, GatewayFault, Listener, Object, Parent, Unresolved};

/// How long a controller may take to act on a change to something that was there already.
const CATCHING_UP: Duration = Duration::from_secs(30);

/// Where a rule's requests enter: one parent of its route, and one listener if the Gateway can be seen.
pub(super) struct Entry<'a> {
    parent: &'a Parent,
    admission: &'a Admission,
    gateway: Option<(&'a Object, &'a Gateway)>,
    listener: Option<&'a Listener>,
}

/// For each parent, its best listener. If that one does not work, also the best that does.
pub(super) fn entries<'a>(family: &Family<'a>, it: RouteRule<'a>) -> Vec<Entry<'a>> {
    let mut entries = Vec::new();
    for (parent, admission) in &it.route.parents {
        let object = family.index.get(&GATEWAYS, parent.namespace_or(&it.object.meta.namespace), &parent.name);
        let gateway = object.filter(|_| parent.is_gateway()).and_then(|object| match &object.body {
            Body::Gateway(gateway) => Some((object, &**gateway)),
            _ => None,
        });
        let listeners = gateway.into_iter().flat_map(|(_, gateway)| &gateway.listeners);
        let fitting = listeners.filter(|listener| listener.takes(parent, it.rule.host.as_ref()));
        let best = fitting.clone().min_by_key(|listener| (!listener.is_secure(), listener.fault.is_some()));
        entries.push(Entry { parent, admission, gateway, listener: best });
        if best.is_some_and(|listener| listener.fault.is_some()) {
            let working = fitting.filter(|listener| listener.fault.is_none()).take(1);
            entries.extend(working.map(|listener| Entry { parent, admission, gateway, listener: Some(listener) }));
        }
    }
    entries
}

impl Entry<'_> {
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

    pub(super) fn add_faults(&self, door: &Door<'_>, it: RouteRule<'_>, way: &mut Way) {
        let (family, via) = (door.family, way.via.clone());
        let rejected = |part: &str, why: &Text, definite| {
            let message = format!("{part}{via} is rejected by gateway {}: {why}", scrub(&self.parent.name));
            Some(Problem::new(Reason::ROUTE_REJECTED, message, definite))
        };
        match self.admission {
            Admission::Rejected(why) => way.fault = rejected("", why, true),
            Admission::Partly(why) => way.aside = rejected("a rule of ", why, true),
            Admission::Unresolved(unresolved) => match references::harm(family, it, unresolved) {
                Harm::OwnRule => way.fault = rejected("", &unresolved.why, !is_outdated(door, unresolved)),
                Harm::OtherBackend => way.aside = rejected("another backend of ", &unresolved.why, true),
                Harm::Mirror => way.aside = rejected("a mirror of ", &unresolved.why, true),
                Harm::OtherRule => way.aside = rejected("another rule of ", &unresolved.why, true),
            },
            Admission::Admitted | Admission::Awaited(_) => {}
        }
        if let Some((object, gateway)) = self.gateway {
            let of_listener = self.listener.and_then(|listener| Some((Some(listener), listener.fault.as_ref()?)));
            let of_gateway = gateway.fault.as_ref().map(|fault| (None, fault));
            if let Some((listener, fault)) = of_gateway.into_iter().chain(of_listener).min_by_key(|it| !it.1.blocks) {
                return await_gateway(family, object, listener, fault, way);
            }
        } else if self.is_absent(family, it.object) {
            let what = format!("names gateway {}, which does not exist", scrub(&self.parent.name));
            return way.await_address(&what, None, AddressNeed::Required);
        }
        if let Admission::Awaited(what) = self.admission {
            way.await_address(what, None, AddressNeed::Required);
        }
    }

    /// With no Gateway in sight at all, they may be kept in another cluster.
    fn is_absent(&self, family: &Family<'_>, route: &Object) -> bool {
        let namespace = self.parent.namespace_or(&route.meta.namespace);
        self.parent.is_gateway()
            && family.index.get(&GATEWAYS, namespace, &self.parent.name).is_none()
            && family.outlook.sees(&GATEWAYS, namespace)
            && family.index.all(&GATEWAYS, None).next().is_some()
    }
}

/// A route that is applied before its Service is refused until its controller has seen that too.
fn is_outdated(door: &Door<'_>, unresolved: &Unresolved) -> bool {
    let created = door.object.meta.created.filter(|created| unresolved.since.is_some_and(|since| since <= *created));
    unresolved.reason == "BackendNotFound" && created.is_some_and(|it| !door.family.time.ended(it + CATCHING_UP))
}

/// A new Gateway gets the whole wait. One that stops working later is an outage.
fn await_gateway(
    family: &Family<'_>,
    gateway: &Object,
    listener: Option<&Listener>,
    fault: &GatewayFault,
    way: &mut Way,
) {
    if way.is_broken() {
        return;
    }
    let wait = super::wait(family);
    // Until a controller answers, the conditions are dated 1970.
    let since = fault.since.max(gateway.meta.created).or(way.since);
    let is_new = gateway.meta.created.is_none_or(|created| since < Some(created + wait));
    // A listener may be waiting for its first certificate.
    let allowance = if is_new || !fault.blocks || listener.is_some() { wait } else { CATCHING_UP };
    let part = listener.map(|listener| format!("listener {} of ", scrub(&listener.name))).unwrap_or_default();
    let what = format!("goes through {part}gateway {}, which {}", gateway.meta.name, fault.what);
    if fault.blocks && since.is_some_and(|since| family.time.ended(since + allowance)) {
        way.fault = Some(Problem::new(Reason::ROUTE_REJECTED, format!("{} {what}", way.via), true));
    } else {
        way.await_address(&what, None, AddressNeed::Required);
        way.since = since;
    }
}
