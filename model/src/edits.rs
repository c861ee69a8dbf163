//! Where a workload's template was edited, and its version kept its name.
//!
//! Templates are meant to differ between locations, in a region's name or a memory limit. So a difference is drift only
//! with a sign that it was not delivered: a person's tool wrote it, or `kubectl` took it to only a few locations of an
//! environment.

use std::collections::{BTreeMap, BTreeSet};

use crate::api::{Drift, DriftKind};
use crate::drift::LocatedObservation;
use crate::names::LocationName;
use crate::observation::{HandEdit, Spec};
use crate::template::{FieldName, IMAGE_FIELD, RESTART_FIELD, TemplateChange, has_several_containers};
use crate::text::{Text, first_few};

/// So many other locations are looked at, so that the cost does not grow with the square of the fleet.
const MAX_PEERS: usize = 16;

/// The edited fields of each location, each with its manager if that is known.
#[derive(Default)]
pub struct Edits<'a>(BTreeMap<&'a LocationName, (LocatedSpec<'a>, BTreeMap<FieldName<'a>, Option<&'a Text>>)>);

#[derive(Clone, Copy)]
struct LocatedSpec<'a> {
    location: &'a LocationName,
    label: &'a Text,
    spec: &'a Spec,
}

fn with_templates<'a>(observations: &[LocatedObservation<'a>]) -> Vec<LocatedSpec<'a>> {
    let located = observations.iter().filter_map(|&LocatedObservation { location, observation, .. }| {
        Some(LocatedSpec { location, label: &observation.wanted.label, spec: observation.template_spec()? })
    });
    located.collect()
}

impl<'a> LocatedSpec<'a> {
    /// Its last change, if that left its label as it was and undid no other.
    fn quiet_change(self) -> Option<&'a TemplateChange> {
        self.spec.change.as_deref().filter(|change| change.from == *self.label && !change.rollback)
    }

    fn changed_quietly(self, name: FieldName<'_>) -> bool {
        self.quiet_change().is_some_and(|change| change.fields.iter().any(|field| field.name() == name))
    }

    fn is_edited(self, name: FieldName<'_>) -> bool {
        self.spec.hand_edits.iter().any(|edit| edit.name() == name)
    }
}

impl<'a> Edits<'a> {
    fn add(&mut self, own: LocatedSpec<'a>, name: FieldName<'a>, manager: Option<&'a Text>) {
        self.0.entry(own.location).or_insert((own, BTreeMap::new())).1.insert(name, manager);
    }

    /// Adds what a person's tool wrote, unless every location has had that since before its last change.
    pub fn add_by_hand(&mut self, observations: &[LocatedObservation<'a>]) {
        let mut all = with_templates(observations);
        all.sort_by_key(|it| it.spec.hand_edits.len());
        for &own in &all {
            let is_odd = |edit: &&HandEdit| {
                let name = edit.name();
                let lacks_it =
                    |peer: &LocatedSpec<'_>| !peer.is_edited(name) && peer.spec.has_same(own.spec, name) != Some(true);
                own.changed_quietly(name) || all.iter().take(MAX_PEERS).any(lacks_it)
            };
            own.spec.hand_edits.iter().filter(is_odd).for_each(|edit| self.add(own, edit.name(), Some(&edit.manager)));
        }
    }

    /// Adds the fields that changed in a few locations of an environment, while the rest agree on another value.
    pub fn add_within(&mut self, environment: &[LocatedObservation<'a>]) {
        let all = with_templates(environment);
        let mut unchanged_peers = BTreeMap::new();
        for &own in &all {
            // Another image reads as `ahead` or `behind`.
            let fields = own.quiet_change().filter(|it| !is_delivered(it)).into_iter().flat_map(|it| &it.fields);
            for field in fields.filter(|it| it.field != IMAGE_FIELD && it.field != RESTART_FIELD) {
                let name = field.name();
                let peer =
                    unchanged_peers.entry((own.label, name)).or_insert_with(|| unchanged_peer(&all, own.label, name));
                if peer.is_some_and(|peer| peer.has_same(own.spec, name) == Some(false)) {
                    self.add(own, name, field.by.as_ref().map(|author| &author.manager));
                }
            }
        }
    }

    /// The locations that were edited alike, together.
    pub fn into_drift(self) -> Vec<Drift> {
        let mut by_message = BTreeMap::<String, Vec<LocationName>>::new();
        for (location, (own, fields)) in self.0 {
            let names_container = has_several_containers(own.spec.fields.iter().map(|field| field.name));
            let names = first_few(fields.keys().map(|name| name.in_words(names_container)));
            let managers = first_few(BTreeSet::from_iter(fields.values().flatten()));
            let by = if managers.is_empty() { managers } else { format!(" by {managers}") };
            let is_renamed = own.spec.change.as_ref().is_some_and(|change| change.from != *own.label);
            let message = match is_renamed {
                true => format!("{names} edited{by}"),
                false => format!("{names} edited{by}, and the version is still called {}", own.label),
            };
            by_message.entry(message).or_default().push(location.clone());
        }
        by_message
            .into_iter()
            .map(|(message, locations)| Drift { kind: DriftKind::Edited, message, locations })
            .collect()
    }
}

/// `kubectl apply` may be a pipeline's or a person's. Any other manager, such as Helm, stands for a pipeline.
fn is_delivered(change: &TemplateChange) -> bool {
    change.fields.iter().flat_map(|field| &field.by).any(|author| !author.manager.starts_with("kubectl"))
}

/// One of the locations of a version in which a field did not change, if they are at least half and agree on it.
fn unchanged_peer<'a>(all: &[LocatedSpec<'a>], label: &Text, name: FieldName<'_>) -> Option<&'a Spec> {
    let (changed, rest): (Vec<LocatedSpec<'a>>, Vec<_>) =
        all.iter().copied().filter(|it| it.label == label).partition(|it| it.changed_quietly(name));
    let first = rest.first()?.spec;
    let agree = rest.iter().take(MAX_PEERS).all(|it| it.spec.has_same(first, name) != Some(false));
    (agree && rest.len() >= changed.len()).then_some(first)
}
