//! A template's literal values, kept only to strike them out of other people's text.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

/// Annotations that are written to be shown.
pub(super) const PUBLIC_ANNOTATIONS: [&str; 3] =
    ["adsum/", "kubernetes.io/change-cause", "org.opencontainers.image.revision"];
/// A number of so many digits is no count and no port.
pub(super) const LONG_NUMBER: usize = 6;
/// The fields that name another object, or a key in one.
const NAME_FIELDS: [&str; 5] = ["name", "key", "secretName", "claimName", "serviceAccountName"];

/// Environment values, commands, arguments, probe headers and annotations.
#[derive(Clone, Default, PartialEq, derive_more::Debug)]
#[debug("Literals")]
pub(crate) struct Literals(pub(super) Option<Arc<PackedLiterals>>);

/// Each list is one string, with a NUL between its items.
#[derive(PartialEq)]
pub(super) struct PackedLiterals {
    pub(super) values: Box<str>,
    /// The arguments that follow `-c`, as a shell's script does.
    pub(super) scripts: Box<str>,
    /// Names of Secrets, volumes and the like. A cause needs them, even if a value holds one too.
    pub(super) names: Box<str>,
}

#[derive(Default)]
pub(super) struct LiteralSets<'a> {
    pub(super) values: BTreeSet<&'a str>,
    scripts: BTreeSet<&'a str>,
    names: BTreeSet<&'a str>,
}

impl Literals {
    pub(crate) fn of(template: &Value) -> Self {
        let annotations = template["metadata"]["annotations"].as_object().into_iter().flatten();
        let hidden = annotations.filter(|(key, _)| !PUBLIC_ANNOTATIONS.iter().any(|start| key.starts_with(start)));
        let mut sets = LiteralSets::default();
        sets.values.extend(hidden.filter_map(|(_, value)| value.as_str()));
        sets.add(&template["spec"]);
        Self::packed(sets)
    }

    pub(super) fn packed(LiteralSets { values, scripts, names }: LiteralSets<'_>) -> Self {
        let join = |texts: BTreeSet<&str>| Vec::from_iter(texts).join("\0").into_boxed_str();
        Self(
            (!values.is_empty())
                .then(|| PackedLiterals { values: join(values), scripts: join(scripts), names: join(names) }.into()),
        )
    }

    /// Most revisions differ only in an image, and need one copy between them.
    pub(crate) fn share(&mut self, other: &Self) {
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
