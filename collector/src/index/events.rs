//! The Events about an object, and the dropping of those that have nothing more to say.

use std::cmp::Reverse;

use adsum_model::Text;

use super::Index;
use crate::objects::{Body, Event, EventCause, Object, ObjectMeta, ObjectRef, PODS, Resource};

/// Every start of a pod has such Events, and they would be held for an hour.
fn is_finished_pull(event: &Object, pod: &Object) -> bool {
    let Body::Event(event) = &event.body else { return false };
    matches!(event.cause, EventCause::Pulling | EventCause::Pulled)
        && matches!(&pod.body, Body::Pod(pod) if pod.ready || pod.finished)
        && event.about == pod.meta.uid
}

/// An Event about a refused pod stays for an hour, and must not be blamed the next time that a pod is missing.
fn is_past_refusal(event: &Object, pod: &Object) -> bool {
    let Body::Event(event) = &event.body else { return false };
    match &event.cause {
        EventCause::CreateFailure { pod: Some(named), .. } => {
            *named == pod.meta.name && Some(event.last_seen) <= pod.meta.created
        }
        EventCause::CreateFailure { pod: None, .. } => Some(event.last_seen) < pod.meta.created,
        _ => false,
    }
}

impl Index {
    /// The Events about an object, newest first.
    pub(crate) fn events_for(&self, resource: &Resource, meta: &ObjectMeta) -> impl Iterator<Item = &Event> + use<'_> {
        let uid = meta.uid.clone();
        let events = self.events_by_name(&ObjectRef::new(resource, &meta.namespace, &meta.name));
        events.into_iter().filter(move |event| event.about.is_empty() || event.about == uid)
    }

    /// The Events about every object that has had this name, newest first.
    pub(crate) fn events_by_name(&self, object_ref: &ObjectRef) -> Vec<&Event> {
        let mut found: Vec<_> =
            self.referring_to(object_ref).filter_map(|it| Some((&it.meta.name, it.as_event()?))).collect();
        found.sort_by_key(|&(name, event)| Reverse((event.last_seen, name)));
        found.into_iter().map(|(_, event)| event).collect()
    }

    /// The Events about pods, present or gone, whose names are `stem` and then an ordinal or a random suffix.
    pub(crate) fn events_about_pods(&self, namespace: &Text, stem: &str) -> impl Iterator<Item = &Event> {
        let from_stem = self.referrers.range(ObjectRef::new(&PODS, namespace, &stem.into())..);
        let alike = from_stem
            .take_while(move |(it, _)| it.resource == *PODS && it.namespace == *namespace && it.name.starts_with(stem));
        let siblings = alike.filter(move |(it, _)| !it.name[stem.len()..].contains('-'));
        siblings.flat_map(|(_, objects)| objects).filter_map(|object| object.as_event())
    }

    pub(super) fn is_finished_pull(&self, object: &Object) -> bool {
        let pod = || self.at(object.meta.refers_to.first()?);
        object.as_event().is_some() && pod().is_some_and(|pod| is_finished_pull(object, pod))
    }

    pub(super) fn drop_events_overtaken_by(&mut self, pod: &Object) {
        let owners = self.owner_of(pod).into_iter().flat_map(|owner| self.referring_to(&owner.object_ref()));
        let refusals = owners.filter(|it| is_past_refusal(it, pod));
        let pulls = self.referring_to(&pod.object_ref()).filter(|it| is_finished_pull(it, pod));
        for object_ref in refusals.chain(pulls).map(Object::object_ref).collect::<Vec<_>>() {
            self.take(&object_ref);
        }
    }
}
