//! A pod template as named fields, with the values that may leave the cluster and a digest of the rest.

mod authors;
mod parts;
mod values;

use adsum_model::template::{Author, Field, FieldName, TemplateChange, TemplateFields};
use adsum_model::{Digest, Text, capped, scrub};
use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict};
use serde_json::Value;

pub(crate) use self::authors::Authors;

/// Fields past this many are compared as one, so that a template cannot outgrow its report.
const MAX_FIELDS: usize = 400;
const MAX_VALUE_CHARS: usize = 300;

/// Its digests are plain, so a guess at a hidden value could be tested against them. It gives none of them out.
#[derive(Clone, Default)]
pub(crate) struct LocalFields {
    base: TemplateFields,
    /// Unless it is empty, `base` is another template's, and this is compressed against that.
    difference: Box<[u8]>,
}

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
        Self { base: fields.collect(), difference: Box::default() }
    }

    fn whole(&self) -> TemplateFields {
        if self.difference.is_empty() {
            return self.base.clone();
        }
        let bytes = decompress_size_prepended_with_dict(&self.difference, self.base.0.as_bytes()).unwrap_or_default();
        TemplateFields(String::from_utf8_lossy(&bytes).into())
    }

    /// The fields as they are reported. `conceal` must give nothing that a guess could be tested against.
    pub(crate) fn reported(&self, conceal: impl Fn(Field<'_>) -> String) -> TemplateFields {
        self.whole().with_hidden(conceal)
    }

    /// Nothing if either has no fields.
    pub(crate) fn change_from(
        &self,
        (version, before): (&Text, &Self),
        author: impl Fn(FieldName<'_>) -> Option<Author>,
    ) -> Option<TemplateChange> {
        let are_known = !self.base.0.is_empty() && !before.base.0.is_empty();
        are_known.then(|| TemplateChange::between((version, &before.whole()), &self.whole(), author))
    }

    /// A workload's revisions, or its Jobs, differ in little, and need one copy of the rest between them.
    pub(super) fn share(&mut self, other: &Self) {
        if self.base == other.base {
            self.base = other.base.clone();
        } else if self.difference.is_empty() {
            let difference = compress_prepend_size_with_dict(self.base.0.as_bytes(), other.base.0.as_bytes());
            if difference.len() < self.base.0.len() / 8 {
                *self = Self { base: other.base.clone(), difference: difference.as_slice().into() };
            }
        }
    }
}

#[cfg(test)]
mod tests;
