//! What a workload's spec says, and who wrote it.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::digest::Digest;
use crate::separation::Separation;
use crate::serde_support::is_default;
use crate::template::{FieldName, TemplateChange, TemplateFields};
use crate::text::Text;

/// The wanted template's fields, and what is known of their past and of where they run.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Spec {
    /// Empty if the workload has no pod template of its own.
    pub fields: TemplateFields,
    /// Identifies the comparison key. Digests of hidden values can be compared only where this is the same.
    pub key_id: Option<Digest>,
    /// Absent if the template before is not known.
    pub change: Option<Box<TemplateChange>>,
    /// The fields that a person's tool wrote last, without giving the version another name.
    #[serde(skip_serializing_if = "is_default")]
    pub hand_edits: Box<[HandEdit]>,
    /// The field manager of the wanted count.
    pub scaled_by: Option<Text>,
    /// Those of the nodes that its replicas are on, where nodes can be seen.
    #[serde(skip_serializing_if = "is_default")]
    pub architectures: Box<[Text]>,
    /// Where its failing replicas are, if it has more replicas than are listed.
    pub placement: Option<Box<Separation>>,
}

/// A field that was edited by hand.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub struct HandEdit {
    /// Empty if the field is the pod's own.
    pub container: Text,
    pub field: Text,
    pub manager: Text,
}

impl HandEdit {
    /// Which field.
    pub fn name(&self) -> FieldName<'_> {
        FieldName { container: &self.container, name: &self.field }
    }
}

impl Spec {
    /// Whether a field is the same in both; nothing if a hidden part of it cannot be compared.
    pub fn has_same(&self, other: &Self, name: FieldName<'_>) -> Option<bool> {
        let (own, theirs) = match (self.fields.get(name), other.fields.get(name)) {
            (Some(own), Some(theirs)) => (own, theirs),
            (own, theirs) => return Some(own.is_none() && theirs.is_none()),
        };
        if own.shown != theirs.shown || own.hidden.is_empty() || theirs.hidden.is_empty() {
            return Some(own == theirs);
        }
        (self.key_id.is_some() && self.key_id == other.key_id).then_some(own.hidden == theirs.hidden)
    }
}

/// What is reported in place of a workload's UID. The UID itself stays in the cluster, as the key of the digest that
/// identifies its template.
pub fn reported_uid(uid: &str) -> Text {
    Digest::of_pair("uid", uid).to_string().into()
}
