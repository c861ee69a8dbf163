//! What changed from one template to the next, and who changed it.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::{Field, FieldName, IMAGE_FIELD, RESTART_FIELD, TemplateFields, VERSION_FIELD, has_several_containers};
use crate::serde_support::is_default;
use crate::text::{Text, capped};
use crate::time::Timestamp;

/// The most fields that a change lists.
const MAX_FIELDS: usize = 40;
/// The most that its one line names, and how much of each value.
const FIELDS_IN_A_LINE: usize = 4;
const CHARS_IN_A_LINE: usize = 60;

/// Who wrote a field, as Kubernetes recorded it.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct Author {
    /// The field manager, such as `helm` or `kubectl-edit`. It names a program, and not a person.
    #[schema(value_type = String)]
    pub manager: Text,
    /// When it wrote, by the cluster's clock.
    pub time: Option<Timestamp>,
}

/// What happened to a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    /// It is new, or no longer has its default.
    Added,
    /// It is gone, or has its default again.
    Removed,
    /// It has another value.
    #[serde(other)]
    Changed,
}

/// One field that changed.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct FieldChange {
    /// Its container, unless it is the pod's own.
    #[schema(value_type = Option<String>)]
    pub container: Option<Text>,
    /// Such as `memory limit` or `env DB_URL`.
    #[schema(value_type = String)]
    pub field: Text,
    /// What happened to it.
    pub change: ChangeKind,
    /// Its value before; absent if it had none, or that is hidden.
    #[schema(value_type = Option<String>)]
    pub before: Option<Text>,
    /// Its value after, likewise.
    #[schema(value_type = Option<String>)]
    pub after: Option<Text>,
    /// Kubernetes does not record who removes a field.
    pub by: Option<Author>,
}

/// How a version's pod template differs from the one before.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TemplateChange {
    /// The label of the version before.
    #[schema(value_type = String)]
    pub from: Text,
    /// At most 40: images first, and labels and annotations last.
    pub fields: Box<[FieldChange]>,
    /// How many more there are.
    #[serde(default, skip_serializing_if = "is_default")]
    pub omitted: u32,
    /// The template has several containers, so a field's name alone does not say which is meant.
    #[serde(default, skip_serializing_if = "is_default")]
    pub several_containers: bool,
    /// It returns to an earlier revision.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rollback: bool,
}

impl FieldChange {
    fn between(name: FieldName<'_>, before: Option<&Field<'_>>, after: Option<&Field<'_>>) -> Self {
        // If the parts that are shown are the same, they would only suggest that nothing changed.
        let differs = before.map(|it| it.shown) != after.map(|it| it.shown);
        let shown =
            |field: Option<&Field<'_>>| Some(field?.shown).filter(|it| differs && !it.is_empty()).map(Text::from);
        Self {
            container: Some(name.container).filter(|it| !it.is_empty()).map(Text::from),
            field: name.name.into(),
            change: match (before, after) {
                (None, _) => ChangeKind::Added,
                (_, None) => ChangeKind::Removed,
                _ => ChangeKind::Changed,
            },
            before: shown(before),
            after: shown(after),
            by: None,
        }
    }

    /// Which field it is.
    pub fn name(&self) -> FieldName<'_> {
        FieldName { container: self.container.as_deref().unwrap_or_default(), name: &self.field }
    }

    /// What happened, in words that follow the field's name. Each value is cut to so many characters.
    pub fn in_words(&self, chars: usize) -> String {
        let [before, after] = [&self.before, &self.after].map(|value| value.as_deref());
        let [before, after] = match before.zip(after).filter(|_| self.field == IMAGE_FIELD) {
            Some((before, after)) => without_common_path(before, after).map(Some),
            None => [before, after],
        };
        match (self.change, before.map(|it| capped(it, chars)), after.map(|it| capped(it, chars))) {
            (ChangeKind::Added, _, Some(after)) => format!("set to {after}"),
            (ChangeKind::Added, ..) => "added".to_owned(),
            (ChangeKind::Removed, Some(before), _) => format!("removed (was {before})"),
            (ChangeKind::Removed, ..) => "removed".to_owned(),
            (ChangeKind::Changed, None, None) => "changed".to_owned(),
            (ChangeKind::Changed, before, after) => {
                let [before, after] = [before, after].map(|value| value.unwrap_or("(hidden)".into()));
                format!("{before} → {after}")
            }
        }
    }

    /// Every container has an image, so one that gains or loses it is new or gone.
    fn of_whole_container(&self) -> Option<&Text> {
        self.container.as_ref().filter(|_| self.field == IMAGE_FIELD && self.change != ChangeKind::Changed)
    }

    fn in_a_line(&self, names_container: bool) -> String {
        match (self.of_whole_container(), self.change, &self.after) {
            (Some(name), ChangeKind::Added, Some(image)) => {
                format!("container {name} added ({})", capped(image, CHARS_IN_A_LINE))
            }
            (Some(name), ChangeKind::Removed, _) => format!("container {name} removed"),
            _ if self.field == RESTART_FIELD && self.change != ChangeKind::Removed => "rollout restart".to_owned(),
            _ => format!("{} {}", self.name().in_words(names_container), self.in_words(CHARS_IN_A_LINE)),
        }
    }

    fn rank(&self) -> u8 {
        match self.field.split(' ').next() {
            Some(IMAGE_FIELD) => 0,
            Some("annotation") => 2,
            Some("label") => 3,
            _ => 1,
        }
    }
}

fn without_common_path<'a>(before: &'a str, after: &'a str) -> [&'a str; 2] {
    match before.rsplit_once('/').zip(after.rsplit_once('/')) {
        Some(((one_path, one), (other_path, other))) if one_path == other_path => [one, other],
        _ => [before, after],
    }
}

impl TemplateChange {
    /// The hidden values of both templates must have digests of one kind.
    pub fn between(
        (from, before): (&Text, &TemplateFields),
        after: &TemplateFields,
        author: impl Fn(FieldName<'_>) -> Option<Author>,
    ) -> Self {
        let mut pairs = BTreeMap::<FieldName<'_>, [Option<Field<'_>>; 2]>::new();
        for (side, fields) in [before, after].into_iter().enumerate() {
            fields.iter().for_each(|field| pairs.entry(field.name).or_default()[side] = Some(field));
        }
        let changed = pairs.iter().filter(|(_, [before, after])| before != after);
        let mut fields = Vec::from_iter(changed.map(|(name, [before, after])| FieldChange {
            by: after.and_then(|_| author(*name)),
            ..FieldChange::between(*name, before.as_ref(), after.as_ref())
        }));
        fields.sort_by_key(FieldChange::rank);
        let omitted = fields.drain(fields.len().min(MAX_FIELDS)..).count() as u32;
        let several_containers = has_several_containers(pairs.into_keys());
        Self { from: from.clone(), fields: fields.into(), omitted, several_containers, rollback: false }
    }

    /// Whether it is a `kubectl rollout restart`, and nothing else.
    pub fn is_restart(&self) -> bool {
        matches!(&*self.fields, [only] if only.field == RESTART_FIELD && only.change != ChangeKind::Removed)
    }

    /// When its last field was written, if that was recorded.
    pub fn time(&self) -> Option<Timestamp> {
        self.fields.iter().filter_map(|field| field.by.as_ref()?.time).max()
    }

    /// Removes that time from those who wrote then, and returns it.
    pub fn take_time(&mut self) -> Option<Timestamp> {
        let latest = self.time();
        self.authors_mut().filter(|author| author.time == latest).for_each(|author| author.time = None);
        latest
    }

    /// Who wrote each field.
    pub fn authors_mut(&mut self) -> impl Iterator<Item = &mut Author> {
        self.fields.iter_mut().flat_map(|field| &mut field.by)
    }
}

/// One line, such as `env DB_URL changed, memory limit 256Mi → 64Mi, by kubectl-edit`.
impl fmt::Display for TemplateChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn manager(field: &FieldChange) -> Option<&Text> {
            field.by.as_ref().map(|author| &author.manager)
        }
        // The version is named beside the line.
        let told = self.fields.iter().filter(|it| it.field != VERSION_FIELD || self.fields.len() == 1);
        let whole = Vec::from_iter(self.fields.iter().filter_map(FieldChange::of_whole_container));
        let is_implied = |it: &FieldChange| {
            it.of_whole_container().is_none() && it.container.as_ref().is_some_and(|name| whole.contains(&name))
        };
        let mut told = Vec::from_iter(told.filter(|it| !is_implied(it)));
        let more = told.drain(told.len().min(FIELDS_IN_A_LINE)..).count() as u32 + self.omitted;
        told.sort_by_key(|field| (manager(field).is_none(), manager(field)));
        let words = |field: &&FieldChange| field.in_a_line(self.several_containers);
        let clauses = told.chunk_by(|one, other| manager(one) == manager(other)).map(|alike| {
            let by = manager(alike[0]).map(|manager| format!("by {manager}"));
            Vec::from_iter(alike.iter().map(words).chain(by)).join(", ")
        });
        let clauses = Vec::from_iter(clauses.chain((more > 0).then(|| format!("and {more} more"))));
        if clauses.is_empty() {
            f.write_str("only the order of its fields, or a default")
        } else {
            f.write_str(&clauses.join("; "))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_container_that_comes_or_goes_is_told_as_one_change() {
        let before = TemplateFields("web\timage\tweb:1\nproxy\timage\tproxy:1\nproxy\tcommand\t\tab\n".into());
        let after = TemplateFields("web\timage\tweb:2\nmigrate\timage\tdb:1\nmigrate\tcommand\t\tcd\n".into());
        assert_eq!(
            TemplateChange::between((&"v1".into(), &before), &after, |_| None).to_string(),
            "container migrate added (db:1), container proxy removed, web's image web:1 → web:2"
        );
    }
}
