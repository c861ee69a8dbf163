//! A template's literal values, kept only to strike them out of other people's text.

mod normalized;
mod redactor;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

pub(crate) use self::redactor::{Redactor, Strictness};

/// Annotations that are written to be shown.
const PUBLIC_ANNOTATIONS: [&str; 3] = ["adsum/", "kubernetes.io/change-cause", "org.opencontainers.image.revision"];
/// The fields that name another object, or a key in one.
const NAME_FIELDS: [&str; 5] = ["name", "key", "secretName", "claimName", "serviceAccountName"];

/// Environment values, commands, arguments, probe headers and annotations.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Literals(Option<Arc<PackedLiterals>>);

/// Each list is one string, with a NUL between its items.
#[derive(PartialEq)]
struct PackedLiterals {
    values: Box<str>,
    /// The arguments that follow `-c`, as a shell's script does.
    scripts: Box<str>,
    /// Names of Secrets, volumes and the like. A cause needs them, even if a value holds one too.
    names: Box<str>,
}

#[derive(Default)]
struct LiteralSets<'a> {
    values: BTreeSet<&'a str>,
    scripts: BTreeSet<&'a str>,
    names: BTreeSet<&'a str>,
}

impl fmt::Debug for Literals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Literals")
    }
}

impl Literals {
    pub(super) fn of(template: &Value) -> Self {
        let annotations = template["metadata"]["annotations"].as_object().into_iter().flatten();
        let hidden = annotations.filter(|(key, _)| !PUBLIC_ANNOTATIONS.iter().any(|start| key.starts_with(start)));
        let mut sets = LiteralSets::default();
        sets.values.extend(hidden.filter_map(|(_, value)| value.as_str()));
        sets.add(&template["spec"]);
        let LiteralSets { values, scripts, names } = sets;
        let join = |texts: BTreeSet<&str>| Vec::from_iter(texts).join("\0").into_boxed_str();
        Self(
            (!values.is_empty())
                .then(|| PackedLiterals { values: join(values), scripts: join(scripts), names: join(names) }.into()),
        )
    }

    /// Most revisions differ only in an image, and need one copy between them.
    pub(super) fn share(&mut self, other: &Self) {
        if self == other {
            *self = other.clone();
        }
    }
}

impl<'a> LiteralSets<'a> {
    fn add(&mut self, part: &'a Value) {
        let items = |field: &str| part[field].as_array().into_iter().flatten();
        let mut follows_c = false;
        for word in items("command").chain(items("args")).filter_map(Value::as_str) {
            if follows_c { &mut self.scripts } else { &mut self.values }.insert(word);
            follows_c = word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
        }
        self.values.extend(items("env").chain(items("httpHeaders")).filter_map(|item| item["value"].as_str()));
        if part.get("value").is_none() {
            self.names.extend(NAME_FIELDS.iter().filter_map(|field| part[field].as_str()));
        }
        match part {
            Value::Array(items) => items.iter().for_each(|item| self.add(item)),
            Value::Object(fields) => fields.values().filter(|it| !it.is_string()).for_each(|field| self.add(field)),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_script_is_struck_out_of_all_but_its_own_output() {
        let container = json!({"command": ["sh", "-ec"], "args": ["echo migration failed", "hunter2"]});
        let literals = [Literals::of(&json!({"spec": {"containers": [container]}}))];
        let redact = |redactor: Redactor| redactor.redact("migration failed: hunter2", Strictness::AnyValue, &[]);
        assert_eq!(redact(Redactor::new(literals.iter())), "[value] [value]: [value]");
        assert_eq!(redact(Redactor::without_scripts(literals.iter())), "migration failed: [value]");
    }

    #[test]
    fn every_literal_of_a_template_is_known_and_none_is_printed() {
        let probe = json!({"exec": {"command": ["lit-3"]}, "httpGet": {"httpHeaders": [{"value": "lit-4"}]}});
        let container = json!({"env": [{"name": "A", "value": "lit-1"}], "command": ["lit-2"], "livenessProbe": probe});
        let metadata = json!({"annotations": {"token": "lit-5", "adsum/commit": "lit-6"}});
        let literals = Literals::of(&json!({"metadata": metadata, "spec": {"initContainers": [container]}}));
        assert_eq!(format!("{literals:?}"), "Literals");
        let said = "lit-1, lit-2, lit-3, lit-4, lit-5, lit-6";
        let redacted = Redactor::new([literals].iter()).redact(said, Strictness::AnyValue, &[]);
        assert_eq!(redacted, "[value], [value], [value], [value], [value], lit-6");
    }

    #[test]
    fn a_secret_keeps_its_name_although_a_value_holds_it() {
        let env = json!([{"value": "orders-db-2"}, {"valueFrom": {"secretKeyRef": {"name": "orders-db-2"}}}]);
        let literals = Literals::of(&json!({"spec": {"containers": [{"env": env}]}}));
        let said = r#"secret "orders-db-2" not found"#;
        assert_eq!(Redactor::new([literals].iter()).redact(said, Strictness::AnyValue, &[]), said);
    }
}
