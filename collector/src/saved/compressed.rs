//! An object that waits to be read. As a [`Value`] it would take ten times the room of its text.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// A value's JSON, compressed.
#[derive(Clone, PartialEq)]
pub struct CompressedJson(Box<[u8]>);

impl From<&Value> for CompressedJson {
    fn from(value: &Value) -> Self {
        Self(lz4_flex::block::compress_prepend_size(value.to_string().as_bytes()).as_slice().into())
    }
}

impl CompressedJson {
    /// The value; null if it is nested more deeply than JSON is read.
    pub fn value(&self) -> Value {
        serde_json::from_slice(&lz4_flex::block::decompress_size_prepended(&self.0).unwrap_or_default())
            .unwrap_or_default()
    }
}

impl<'de> Deserialize<'de> for CompressedJson {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(|value| Self::from(&value))
    }
}
