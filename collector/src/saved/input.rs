//! An object as it comes from a file.

use adsum_model::Text;
use serde_json::Value;

use super::compressed::CompressedJson;

/// One document of a file, or one item of a list.
pub struct SavedJson {
    /// Its content.
    pub value: Value,
    /// The list that it is an item of.
    pub list: Option<ListType>,
    /// What `value` was unpacked from, so that it need not be compressed again.
    pub(super) compressed: Option<CompressedJson>,
}

impl From<Value> for SavedJson {
    fn from(value: Value) -> Self {
        Self { value, list: None, compressed: None }
    }
}

impl From<CompressedJson> for SavedJson {
    fn from(compressed: CompressedJson) -> Self {
        Self { value: compressed.value(), list: None, compressed: Some(compressed) }
    }
}

/// The `apiVersion` and `kind` of a Kubernetes list.
#[derive(Clone)]
pub struct ListType {
    api_version: Text,
    kind: Text,
}

impl ListType {
    /// Nothing for a kind that is no list, although its objects may have `items`.
    pub fn new(api_version: &str, kind: &str) -> Option<Self> {
        (kind.is_empty() || kind.ends_with("List")).then(|| Self { api_version: api_version.into(), kind: kind.into() })
    }

    /// Marks a value as one of the list's items.
    pub fn item(&self, item: impl Into<SavedJson>) -> SavedJson {
        let item: SavedJson = item.into();
        SavedJson { list: Some(self.clone()), ..item }
    }

    /// The API server's own lists say only once what their items are. Returns whether the item lacked that.
    pub(super) fn fill_in(&self, item: &mut Value) -> bool {
        let Some(fields) = item.as_object_mut() else { return false };
        let before = fields.len();
        fields.entry("apiVersion").or_insert_with(|| self.api_version.as_str().into());
        fields.entry("kind").or_insert_with(|| self.kind.trim_end_matches("List").into());
        fields.len() > before
    }
}
