//! A pod template as a list of named fields, and what differs between two such lists.

mod change;

use serde::{Deserialize, Serialize};

pub use self::change::{Author, ChangeKind, FieldChange, TemplateChange};
use crate::text::Text;

/// The annotation that `kubectl rollout restart` writes, by its name as a field.
pub const RESTART_FIELD: &str = "annotation kubectl.kubernetes.io/restartedAt";
/// The name of a container's image.
pub const IMAGE_FIELD: &str = "image";
/// The name of the label that says which version a template is.
pub const VERSION_FIELD: &str = "label app.kubernetes.io/version";
/// In place of a hidden value's digest, where the collector has no comparison key.
pub const NOT_COMPARABLE: &str = "?";

/// Which field is meant. Those of the pod itself have no container.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the names say it")]
pub struct FieldName<'a> {
    pub container: &'a str,
    /// Such as `memory limit` or `env DB_URL`.
    pub name: &'a str,
}

/// One field. It may have both parts, as a probe has settings and a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field<'a> {
    /// Which.
    pub name: FieldName<'a>,
    /// The part of its value that may be shown; empty if none may.
    pub shown: &'a str,
    /// What stands for the rest: a digest, or [`NOT_COMPARABLE`]. It is empty if nothing is hidden.
    pub hidden: &'a str,
}

impl FieldName<'_> {
    /// The name, with its container's if that is needed to tell it from others.
    pub fn in_words(self, names_container: bool) -> String {
        match names_container && !self.container.is_empty() {
            true => format!("{}'s {}", self.container, self.name),
            false => self.name.to_owned(),
        }
    }
}

/// A line for each field, with tabs between its parts. As one string, it is parsed at once and shared by all records
/// that have the same template.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct TemplateFields(pub Text);

#[expect(missing_docs, reason = "the names say it")]
impl TemplateFields {
    pub fn iter(&self) -> impl Iterator<Item = Field<'_>> {
        self.0.lines().map(|line| {
            let mut parts = line.split('\t');
            let [container, name, shown, hidden] = [(); 4].map(|()| parts.next().unwrap_or_default());
            Field { name: FieldName { container, name }, shown, hidden }
        })
    }

    pub fn get(&self, name: FieldName<'_>) -> Option<Field<'_>> {
        self.iter().find(|field| field.name == name)
    }

    /// With another text in place of each that stands for a hidden value.
    pub fn with_hidden(&self, replace: impl Fn(Field<'_>) -> String) -> Self {
        let mut lines = String::with_capacity(self.0.len());
        for field in self.iter() {
            let hidden = if field.hidden.is_empty() { String::new() } else { replace(field) };
            push_line(&mut lines, Field { hidden: &hidden, ..field });
        }
        Self(lines.into())
    }
}

fn push_line(lines: &mut String, Field { name, shown, hidden }: Field<'_>) {
    let parts = [name.container, name.name, shown, hidden].map(crate::text::printable);
    *lines += parts.join("\t").trim_end_matches('\t');
    lines.push('\n');
}

impl<'a> FromIterator<Field<'a>> for TemplateFields {
    fn from_iter<I: IntoIterator<Item = Field<'a>>>(fields: I) -> Self {
        let mut lines = String::new();
        fields.into_iter().for_each(|field| push_line(&mut lines, field));
        Self(lines.into())
    }
}

/// Whether these fields are of more than one container, so that a field's name alone would not do.
pub fn has_several_containers<'a>(names: impl IntoIterator<Item = FieldName<'a>>) -> bool {
    let mut containers = names.into_iter().map(|name| name.container).filter(|container| !container.is_empty());
    containers.next().is_some_and(|first| containers.any(|other| other != first))
}
