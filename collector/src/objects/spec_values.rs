//! The values in a custom resource, kept only to strike them out of what its operator writes.
//!
//! Any field of an unknown kind may hold a password, so all are hidden except a few that name things.

use serde_json::Value;

use super::literals::{LONG_NUMBER, LiteralSets, Literals, PUBLIC_ANNOTATIONS};
use super::quoted::Quoted;
use super::redactor::{Redactor, Strictness};

/// How the names end of fields that hold a name or a choice.
const PUBLIC_FIELDS: [&str; 12] =
    ["name", "namespace", "kind", "type", "mode", "policy", "strategy", "state", "class", "version", "image", "tag"];
/// Below a field with one of these in its name, even a number is hidden.
const SECRET_FIELDS: [&str; 9] =
    ["pass", "pwd", "secret", "token", "credential", "auth", "key", "dsn", "connectionstring"];
/// These reveal nothing, and occur in many causes.
const LOG_LEVELS: [&str; 5] = ["debug", "info", "warn", "warning", "error"];
/// It repeats the whole object, field names and all.
pub(super) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub(crate) struct SpecValues {
    present: Literals,
    /// A status goes on quoting a value for a while after it was changed.
    former: Literals,
}

fn has_login(text: &str) -> bool {
    text.split_once("://").is_some_and(|(_, rest)| rest.contains('@'))
}

fn is_name(text: &str) -> bool {
    !text.contains([' ', '\n', '=', '"']) && !has_login(text)
}

fn collect(name: &str, value: &Value, is_secret: bool, only_secrets: bool, found: &mut Vec<String>) {
    let name = name.to_ascii_lowercase();
    let is_secret = is_secret || SECRET_FIELDS.iter().any(|word| name.contains(word));
    // A cause needs the name of the Secret that is missing.
    let is_reference = name == "name" || name.ends_with("secretname");
    let is_public = is_reference || (!is_secret && PUBLIC_FIELDS.iter().any(|end| name.ends_with(end)));
    match value {
        Value::String(text) if (is_public && is_name(text)) || LOG_LEVELS.contains(&&*text.to_ascii_lowercase()) => {}
        Value::String(text) if is_secret || !only_secrets || has_login(text) => found.push(text.clone()),
        Value::Number(number) if is_secret || (!only_secrets && number.to_string().len() >= LONG_NUMBER) => {
            found.push(number.to_string())
        }
        Value::Array(items) => items.iter().for_each(|item| collect(&name, item, is_secret, only_secrets, found)),
        Value::Object(fields) => fields.iter().for_each(|(name, it)| collect(name, it, is_secret, only_secrets, found)),
        _ => {}
    }
}

impl SpecValues {
    pub(super) fn of(object: &Value) -> Self {
        let mut found = Vec::new();
        for (name, value) in object.as_object().into_iter().flatten() {
            if !["apiVersion", "kind", "metadata"].contains(&name.as_str()) {
                collect(name, value, false, name == "status", &mut found);
            }
        }
        let annotations = object["metadata"]["annotations"].as_object().into_iter().flatten();
        let is_hidden = |key: &str| key != LAST_APPLIED && !PUBLIC_ANNOTATIONS.iter().any(|it| key.starts_with(it));
        let mut sets = LiteralSets::default();
        sets.values.extend(annotations.filter(|(key, _)| is_hidden(key)).filter_map(|(_, value)| value.as_str()));
        sets.values.extend(found.iter().map(String::as_str));
        Self { present: Literals::packed(sets), former: Literals::default() }
    }

    pub(super) fn carry_over(&mut self, before: &Self) {
        self.former = if self.present == before.present { &before.former } else { &before.present }.clone();
    }

    pub(crate) fn literals(&self) -> [&Literals; 2] {
        [&self.present, &self.former]
    }

    /// The text without these values. It may still hold those of a pod template.
    pub(crate) fn redact(&self, text: &Quoted, public: &[&str]) -> Quoted {
        Quoted::new(&Redactor::new(self.literals().into_iter()).redact(text.unredacted(), Strictness::AnyValue, public))
    }
}
