//! A pod template as named fields, with the values that may leave the cluster and a digest of the rest.

mod authors;
mod parts;
mod values;

use adsum_model::template::{Author, Field, FieldName, TemplateChange, TemplateFields};
use adsum_model::{Digest, Text, capped, scrub};
use serde_json::Value;

pub(crate) use self::authors::Authors;

/// Fields past this many are compared as one, so that a template cannot outgrow its report.
const MAX_FIELDS: usize = 400;
const MAX_VALUE_CHARS: usize = 300;

/// Its digests are plain, so a guess at a hidden value could be tested against them. It gives none of them out.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct LocalFields(TemplateFields);

/// A long value ends with a digest, so that a change past the cut still shows.
fn shown_text(value: &str) -> String {
    match capped(value, MAX_VALUE_CHARS) {
        whole if whole == value => scrub(value).into(),
        start => format!("{} #{:.7}", scrub(&start), Digest::of(value.as_bytes()).to_string()),
    }
}

impl LocalFields {
    /// The template's quantities must have been turned into numbers.
    pub(super) fn of(template: &Value) -> Self {
        let digest = |hidden: &Value| Digest::of(hidden.to_string().as_bytes()).to_string();
        let described = parts::of(template).into_iter().filter_map(|part| {
            let values::Described { shown, hidden } = values::describe(part.kind, part.value)?;
            let hidden = hidden.as_ref().map(digest).unwrap_or_default();
            Some([part.container.to_owned(), part.name, shown_text(&shown), hidden])
        });
        let mut fields = Vec::from_iter(described);
        let surplus = Vec::from_iter(fields.drain(fields.len().min(MAX_FIELDS)..));
        if !surplus.is_empty() {
            fields.push([String::new(), "other fields".into(), String::new(), digest(&surplus.concat().into())]);
        }
        let fields = fields.iter().map(|[container, name, shown, hidden]| Field {
            name: FieldName { container, name },
            shown,
            hidden,
        });
        Self(fields.collect())
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = FieldName<'_>> {
        self.0.iter().map(|field| field.name)
    }

    /// The fields as they are reported. `conceal` must give nothing that a guess could be tested against.
    pub(crate) fn reported(&self, conceal: impl Fn(Field<'_>) -> String) -> TemplateFields {
        self.0.with_hidden(conceal)
    }

    /// Nothing if either has no fields.
    pub(crate) fn change_from(
        &self,
        (version, before): (&Text, &Self),
        author: impl Fn(FieldName<'_>) -> Option<Author>,
    ) -> Option<TemplateChange> {
        let are_known = !self.0.0.is_empty() && !before.0.0.is_empty();
        are_known.then(|| TemplateChange::between((version, &before.0), &self.0, author))
    }

    /// A CronJob's Jobs need one copy between them.
    pub(super) fn share(&mut self, other: &Self) {
        if self == other {
            *self = other.clone();
        }
    }
}

#[cfg(test)]
mod tests;
