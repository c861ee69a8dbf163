//! A custom resource, reduced to what its kind's rule names.

use adsum_model::{Digest, Health, Text, Timestamp};
use serde_json::Value;

use super::quoted::Quoted;
use super::raw::{RawObject, ReadResult, parse};
use super::spec_values::SpecValues;
use super::template::drop_nulls;
use crate::rules::{Reading, Rule};

/// Scaling makes no new version.
const COUNT_FIELDS: [&str; 3] = ["replicas", "instances", "size"];

pub(crate) struct CustomResource {
    pub(crate) health: Health,
    pub(crate) message: Quoted,
    /// Whether its status is about its present generation, if the status says which it is about.
    pub(crate) is_observed: Option<bool>,
    pub(crate) version: Option<Text>,
    /// How many pods of its own it wants.
    pub(crate) replicas: Option<u32>,
    /// Of its spec.
    pub(crate) digest: Digest,
    /// When its spec was seen to be edited, until its status has changed too.
    pub(crate) unanswered_edit: Option<Timestamp>,
    last_edit: Option<Timestamp>,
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
        let edit = if self.digest == before.digest { before.unanswered_edit } else { self.last_edit };
        self.unanswered_edit = edit.filter(|_| self.status_digest == before.status_digest);
        self.values.carry_over(&before.values);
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
    let resource = CustomResource {
        health,
        message: Quoted::new(&message),
        is_observed: observed_generation.map(|observed| observed >= metadata.generation),
        version: rule.version(&object),
        replicas: rule.replicas(&object),
        digest: digest(spec),
        unanswered_edit: None,
        last_edit: metadata.last_edit(),
        status_digest: digest(object["status"].clone()),
        values: SpecValues::of(&object),
        canary: canary(&object),
    };
    Ok((metadata, resource))
}
