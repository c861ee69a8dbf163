//! A custom resource, reduced to what its kind's rule names.

use adsum_model::{Digest, Health, ImageReference, Text, Timestamp, excerpt, scrub};
use serde_json::Value;

use super::quoted::Quoted;
use super::raw::{RawObject, ReadResult, parse};
use super::spec_values::SpecValues;
use super::template::{drop_nulls, without_login};
use crate::rules::{Reading, Rule};

/// Scaling makes no new version.
const COUNT_FIELDS: [&str; 3] = ["replicas", "instances", "size"];

pub(crate) struct CustomResource {
    pub(crate) health: Health,
    pub(crate) message: Quoted,
    /// Whether its status is about its present generation, if the status says which it is about.
    pub(crate) is_observed: Option<bool>,
    pub(crate) version: Option<Text>,
    /// The image that its version is taken from, if it is one.
    image: Option<Text>,
    /// The version that it was last seen to be changed from.
    earlier_version: Option<Text>,
    /// How many pods of its own it wants.
    pub(crate) replicas: Option<u32>,
    /// Of its spec.
    pub(crate) digest: Digest,
    /// When its spec was last written, as far as is known.
    pub(crate) edited: Option<Timestamp>,
    /// It was seen to be edited, and its status has not changed since.
    pub(crate) is_unanswered: bool,
    status_digest: Digest,
    pub(crate) values: SpecValues,
    pub(crate) canary: Option<Canary>,
}

/// What only Flagger's Canary has.
pub(crate) struct Canary {
    /// The Deployment that people edit, if the target is one.
    pub(crate) target: Option<Text>,
    pub(crate) weight: u8,
    pub(crate) phase: Text,
    pub(crate) last_transition: Option<Timestamp>,
}

impl CustomResource {
    pub(super) fn carry_over(&mut self, before: &Self) {
        let is_same_spec = self.digest == before.digest;
        self.edited = if is_same_spec { before.edited } else { self.edited };
        self.is_unanswered = (before.is_unanswered || !is_same_spec) && self.status_digest == before.status_digest;
        self.earlier_version =
            if self.version == before.version { &before.earlier_version } else { &before.version }.clone();
        self.values.carry_over(&before.values);
    }

    /// Whether a pod with this version and these images is known not to have the version that the resource asks for.
    pub(crate) fn outdates(&self, label: &str, images: &[&str]) -> bool {
        let Some(version) = self.version.as_deref() else { return false };
        let images = || images.iter().map(|image| ImageReference::of(image));
        let has = |version: &str| label == version || images().any(|image| image.tag == Some(version));
        let wanted = self.image.as_deref().map(ImageReference::of).filter(|wanted| wanted.tag == Some(version));
        let has_other_tag =
            images().any(|it| it.tag.is_some() && wanted.as_ref().is_some_and(|own| own.name() == it.name()));
        !has(version) && (has_other_tag || self.earlier_version.as_deref().is_some_and(has))
    }

    pub(super) fn has_failed(&self) -> Option<bool> {
        match self.health {
            Health::Completed => Some(false),
            Health::Failed | Health::Down => Some(true),
            _ => None,
        }
    }
}

fn digest(mut value: Value) -> Digest {
    drop_nulls(&mut value);
    value.sort_all_objects();
    Digest::of(value.to_string().as_bytes())
}

/// `canary` is given the whole object, for the one kind of which more is read than its rule names.
pub(crate) fn read_custom(
    json: &str,
    rule: &Rule,
    canary: impl Fn(&Value) -> Option<Canary>,
) -> ReadResult<CustomResource> {
    let RawObject { metadata, .. } = parse::<RawObject<Option<serde::de::IgnoredAny>>>(json)?;
    let object: Value = parse(json)?;
    let Reading { health, message, observed_generation } = rule.read(&object);
    let mut spec = object["spec"].clone();
    if let Some(fields) = spec.as_object_mut() {
        fields.retain(|name, _| !COUNT_FIELDS.contains(&name.as_str()));
    }
    let written = rule.version(&object).map(|text| scrub(without_login(&text)));
    let image = written.clone().filter(|text| text.contains(['/', ':']));
    // Deleting an object adds one to its generation.
    let generation = metadata.generation.saturating_sub(metadata.deletion_timestamp.is_some().into());
    let resource = CustomResource {
        health,
        message: Quoted::new(&message),
        is_observed: observed_generation.map(|observed| observed >= generation),
        version: image.as_deref().map(|it| ImageReference::of(it).version()).or(written.as_deref()).map(excerpt),
        image,
        earlier_version: None,
        replicas: rule.replicas(&object),
        digest: digest(spec),
        edited: metadata.last_edit(),
        is_unanswered: false,
        status_digest: digest(object["status"].clone()),
        values: SpecValues::of(&object),
        canary: canary(&object),
    };
    Ok((metadata, resource))
}
