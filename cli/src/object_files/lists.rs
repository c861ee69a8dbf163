//! Reads a document so that a long list is never held whole, but hands out its items one at a time.

use adsum_collector::saved::{CompressedJson, ListType, SavedJson};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

pub(super) enum Parsed {
    Array(Vec<CompressedJson>),
    /// An object with an array of `items`, and its other fields.
    WithItems(Vec<CompressedJson>, Map<String, Value>),
    Other(CompressedJson),
}

impl Parsed {
    /// A Kubernetes list comes out as its items.
    pub(super) fn split(self) -> Box<dyn Iterator<Item = SavedJson>> {
        match self {
            Self::Array(items) => Box::new(items.into_iter().map(SavedJson::from)),
            Self::WithItems(items, fields) => match list_type(&fields) {
                Some(list) => Box::new(items.into_iter().map(move |item| list.item(item))),
                None => Box::new(std::iter::once(SavedJson::from(Self::WithItems(items, fields).whole()))),
            },
            Self::Other(value) => Box::new(std::iter::once(SavedJson::from(value))),
        }
    }

    fn whole(self) -> Value {
        match self {
            Self::Array(items) => items.iter().map(CompressedJson::value).collect(),
            Self::WithItems(items, mut fields) => {
                fields.insert("items".into(), Self::Array(items).whole());
                fields.into()
            }
            Self::Other(value) => value.value(),
        }
    }

    fn other<E>(value: impl Into<Value>) -> Result<Self, E> {
        Ok(Self::Other((&value.into()).into()))
    }
}

fn list_type(fields: &Map<String, Value>) -> Option<ListType> {
    let [api_version, kind] = ["apiVersion", "kind"].map(|name| fields.get(name).and_then(Value::as_str));
    ListType::new(api_version.unwrap_or_default(), kind.unwrap_or_default())
}

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Parsed;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("any value")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Parsed, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Parsed::Array)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Parsed, A::Error> {
        let mut fields = Map::new();
        let mut items = None;
        while let Some(name) = map.next_key::<String>()? {
            match name.as_str() {
                "items" => items = Some(map.next_value::<Parsed>()?),
                _ => drop(fields.insert(name, map.next_value()?)),
            }
        }
        if let Some(Parsed::Array(items)) = items {
            return Ok(Parsed::WithItems(items, fields));
        }
        fields.extend(items.map(|other| ("items".to_owned(), other.whole())));
        Parsed::other(fields)
    }

    fn visit_unit<E>(self) -> Result<Parsed, E> {
        Parsed::other(())
    }

    fn visit_none<E>(self) -> Result<Parsed, E> {
        Parsed::other(())
    }

    fn visit_bool<E>(self, value: bool) -> Result<Parsed, E> {
        Parsed::other(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<Parsed, E> {
        Parsed::other(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<Parsed, E> {
        Parsed::other(value)
    }

    fn visit_f64<E>(self, value: f64) -> Result<Parsed, E> {
        Parsed::other(value)
    }

    fn visit_str<E>(self, value: &str) -> Result<Parsed, E> {
        Parsed::other(value)
    }
}
