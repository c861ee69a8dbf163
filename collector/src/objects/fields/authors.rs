//! Who last wrote each field of a workload, by its `managedFields`.

use std::hash::{DefaultHasher, Hash, Hasher};

use adsum_model::template::{Author, FieldName};
use adsum_model::{Text, Timestamp, excerpt};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::parts::{self, entries};
use crate::objects::raw::{List, parse};

const TEMPLATE_PATHS: [&str; 2] = ["/f:spec/f:template", "/f:spec/f:jobTemplate/f:spec/f:template"];
/// Where a custom resource's schema makes its containers one value, one manager owns them all.
const ALL_CONTAINERS: FieldName<'static> = FieldName { container: "", name: "containers" };

#[derive(Clone, Default)]
pub(crate) struct Authors {
    /// Oldest first, each with the hashes of its fields' names.
    writes: Box<[(Author, Box<[u64]>)]>,
    /// The manager of the wanted count.
    pub(crate) scaled_by: Option<Text>,
}

#[derive(Deserialize)]
struct Workload<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a>,
}

#[derive(Deserialize)]
struct Metadata<'a> {
    #[serde(rename = "managedFields", borrow)]
    writes: List<Write<'a>>,
}

#[derive(Deserialize)]
struct Write<'a> {
    manager: Option<Text>,
    time: Option<Timestamp>,
    subresource: Option<Text>,
    #[serde(rename = "fieldsV1", borrow)]
    fields: Option<&'a RawValue>,
}

fn hash(FieldName { container, name }: FieldName<'_>) -> u64 {
    let mut hasher = DefaultHasher::new();
    (container, name).hash(&mut hasher);
    hasher.finish()
}

/// A set of fields in the shape of the object that has them. A manager that owns only a list item's name has written
/// nothing of its value, so that item is left out.
fn as_object(fields: &Value) -> Value {
    if !entries(fields).any(|(key, _)| key.starts_with("k:")) {
        return entries(fields).filter_map(|(key, it)| Some((key.strip_prefix("f:")?, as_object(it)))).collect();
    }
    let items = entries(fields).filter_map(|(key, owned)| {
        let keys: Map<String, Value> = serde_json::from_str(key.strip_prefix("k:")?).ok()?;
        let Value::Object(mut item) = as_object(owned) else { return None };
        let has_more = item.keys().any(|key| !keys.contains_key(key));
        item.extend(keys);
        has_more.then_some(Value::Object(item))
    });
    items.collect()
}

fn owned_names(fields: &Value) -> Box<[u64]> {
    let Some(template) = TEMPLATE_PATHS.iter().find_map(|path| fields.pointer(path)).map(as_object) else {
        return Box::default();
    };
    let is_emptied = |part: &parts::Part<'_>| part.value.as_array().is_some_and(Vec::is_empty);
    let owned = parts::of(&template).into_iter().filter(|part| !is_emptied(part));
    let owned = owned.map(|part| hash(FieldName { container: part.container, name: &part.name }));
    owned.chain(template["spec"]["containers"].is_object().then(|| hash(ALL_CONTAINERS))).collect()
}

impl Authors {
    /// Saved objects seldom have `managedFields`, and then no author is known.
    pub(crate) fn read(json: &str) -> Self {
        let mut all = parse::<Workload<'_>>(json).map(|it| it.metadata.writes.0).unwrap_or_default();
        // A write to `scale` has no time.
        all.sort_by_key(|write| (write.subresource.is_some(), write.time));
        let mut scaled_by = None;
        let mut writes = Vec::new();
        for Write { manager, time, fields, .. } in
            all.into_iter().filter(|it| it.subresource.as_deref() != Some("status"))
        {
            let Some((manager, fields)) = manager.zip(fields.and_then(|it| parse::<Value>(it.get()).ok())) else {
                continue;
            };
            let manager = excerpt(&manager);
            scaled_by = fields.pointer("/f:spec/f:replicas").map(|_| manager.clone()).or(scaled_by);
            writes
                .extend(Some((Author { manager, time }, owned_names(&fields))).filter(|(_, names)| !names.is_empty()));
        }
        Self { writes: writes.into(), scaled_by }
    }

    /// Of several managers that own parts of a field, the last to write.
    pub(crate) fn of(&self, name: FieldName<'_>) -> Option<&Author> {
        let owner = |name| {
            let name = hash(name);
            self.writes.iter().rfind(|(_, owned)| owned.contains(&name)).map(|(author, _)| author)
        };
        owner(name).or_else(|| owner(ALL_CONTAINERS).filter(|_| !name.container.is_empty()))
    }
}
