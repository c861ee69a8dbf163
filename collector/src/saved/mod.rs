//! Observations of objects that were saved to files, made by the code that observes a live cluster.

mod compressed;
mod input;
mod repair;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use adsum_model::{Observation, SyncStatus, Text, Timestamp, WorkloadKey};
use serde_json::Value;

pub use self::compressed::CompressedJson;
pub use self::input::{ListType, SavedJson};
use self::repair::SavedObject;
use crate::checks::Checks;
use crate::context::ClusterSnapshot;
use crate::index::Index;
use crate::kinds::Registry;
use crate::objects::{Body, EVENTS, ObjectRef, ResourceCatalog, group_of};
use crate::observe::{observe, observe_sync, other_certificates};
use crate::settings::Settings;

/// Objects gathered from files, each with where it came from.
pub struct SavedObjects<Source> {
    kinds: Registry,
    objects: BTreeMap<ObjectRef, SavedObject<Source>>,
    refused: Vec<(Source, Text)>,
    added: u32,
    repeated: u32,
    unread_kind: Option<Text>,
}

/// What the saved objects show.
pub struct SavedObservations<Source> {
    /// Each workload's observation, or why it has none.
    pub workloads: BTreeMap<WorkloadKey, Result<Observation, Text>>,
    /// What each object of a GitOps tool says.
    pub syncs: BTreeMap<WorkloadKey, SyncStatus>,
    /// What cert-manager says of each Certificate that no workload's host uses, after its namespace.
    pub other_certificates: Vec<String>,
    /// The objects that could not be read, and why.
    pub unreadable: Vec<(Source, Text)>,
    /// How many objects there were, of any kind.
    pub objects: u32,
    /// How many of them differed from another of the same kind and name.
    pub repeated: u32,
    /// The first custom resource's kind that was not read, as `KIND.GROUP`.
    pub unread_kind: Option<Text>,
}

impl<Source: Clone> SavedObjects<Source> {
    /// Starts with no object.
    pub fn new(kinds: Registry) -> Self {
        Self { kinds, objects: BTreeMap::new(), refused: Vec::new(), added: 0, repeated: 0, unread_kind: None }
    }

    /// Adds an object, or the items of a list. Of two copies of one object, the later in the cluster's history is kept.
    pub fn add(&mut self, source: &Source, json: SavedJson) {
        let SavedJson { value: mut object, list, mut compressed } = json;
        if list.is_some_and(|list| list.fill_in(&mut object)) {
            compressed = None;
        }
        let text = |object: &Value, pointer| Text::from(repair::text(object, pointer));
        let api_version = text(&object, "/apiVersion");
        let kind = text(&object, "/kind");
        // `kubectl get --watch --output-watch-events` wraps each object.
        if kind.is_empty()
            && let Some(inner) = object.get_mut("object").filter(|it| it.is_object()).map(Value::take)
        {
            return if object["type"] == "DELETED" { self.remove(&inner) } else { self.add(source, inner.into()) };
        }
        if let Some((items, list)) = object.get_mut("items").zip(ListType::new(&api_version, &kind)) {
            for item in items.as_array_mut().map(std::mem::take).unwrap_or_default() {
                self.add(source, list.item(item));
            }
            return;
        }
        let mut name = text(&object, "/metadata/name");
        self.added = self.added.saturating_add(1);
        let catalog = &self.kinds.catalog;
        let Some(resource) = catalog.of_object(&api_version, &kind) else {
            let group = group_of(&api_version);
            if group.contains('.') && !group.ends_with(".k8s.io") {
                self.unread_kind.get_or_insert_with(|| format!("{kind}.{group}").into());
            }
            return self.refused.extend(why_not_another_kind(catalog, &object).map(|why| (source.clone(), why)));
        };
        // A sample that a rule is tried on often has no name.
        if name.is_empty()
            && resource.rule.is_some()
            && (object["metadata"].is_object() || object["metadata"].is_null())
        {
            name = format!("unnamed-{}", self.added).into();
            object["metadata"]["name"] = name.as_str().into();
            compressed = None;
        }
        if name.is_empty() {
            self.refused.push((source.clone(), format!("a {kind} has no metadata.name").into()));
            return;
        }
        let object_ref = repair::object_ref(resource, &object);
        let json = compressed.unwrap_or_else(|| CompressedJson::from(&object));
        let saved = SavedObject::new(catalog, source.clone(), &object_ref, &object, json);
        let held = self.objects.get(&object_ref);
        self.repeated += u32::from(held.is_some_and(|held| held.json != saved.json));
        if held.is_none_or(|held| held.resource_version <= saved.resource_version) {
            self.objects.insert(object_ref, saved);
        }
    }

    /// A later object of the same name stays.
    fn remove(&mut self, object: &Value) {
        let [api_version, kind, uid] = ["/apiVersion", "/kind", "/metadata/uid"].map(|it| repair::text(object, it));
        let Some(resource) = self.kinds.catalog.of_object(api_version, kind) else { return };
        let object_ref = repair::object_ref(resource, object);
        if self.objects.get(&object_ref).is_some_and(|held| held.uid == uid) {
            self.objects.remove(&object_ref);
        }
    }

    /// Observes every workload, with allowances counted up to `at`.
    pub fn observe(mut self, settings: &Settings, at: Timestamp) -> SavedObservations<Source> {
        let catalog = &self.kinds.catalog;
        repair::add_replica_sets(catalog, &mut self.objects);
        let mut index = Index::new(catalog.clone());
        let mut unreadable = self.refused;
        let uids =
            HashSet::<Text>::from_iter(self.objects.iter().map(|(object_ref, it)| it.uid_or_synthetic(object_ref)));
        for (object_ref, SavedObject { source, .. }) in &self.objects {
            let json = repair::repaired(catalog, &self.objects, object_ref).to_string();
            match catalog.read_among(&object_ref.resource, &json, |uid| uids.contains(uid)) {
                Ok(object) => {
                    if let Body::Unreadable(why) = &object.body {
                        unreadable.push((source.clone(), why.clone()));
                    }
                    // Any Event shows that Events were saved.
                    if object.is_relevant() || object.resource == *EVENTS {
                        index.insert(Arc::new(object));
                    }
                }
                Err(why) => unreadable.push((source.clone(), why)),
            }
        }
        drop(self.objects);
        let snapshot = ClusterSnapshot::saved(&index, settings, at);
        let no_checks = Checks::default();
        let observation = |key: WorkloadKey| {
            let subject = self.kinds.recorded(&snapshot, &key)?;
            Some((
                key,
                observe(&self.kinds, &snapshot, no_checks.answers(), &subject).map(|(observation, _)| observation),
            ))
        };
        let workloads = BTreeMap::from_iter(index.keys().filter_map(observation));
        let checks = workloads.values().flatten().filter_map(|it| it.exposure.as_ref()).flat_map(|it| &it.checks);
        let certified = checks.filter(|check| check.certificate.is_some()).map(|check| check.host.as_str());
        SavedObservations {
            other_certificates: other_certificates(&index, &certified.collect(), at),
            workloads,
            syncs: index
                .syncs()
                .filter_map(|(key, object)| Some((key, observe_sync(&snapshot, object).ok()?)))
                .collect(),
            unreadable,
            objects: self.added,
            repeated: self.repeated,
            unread_kind: self.unread_kind,
        }
    }
}

/// Objects of other kinds are ignored. These are reported, since they would silently leave a verdict missing or wrong.
fn why_not_another_kind(catalog: &ResourceCatalog, object: &Value) -> Option<Text> {
    let kind = repair::text(object, "/kind");
    if kind == "Status" && object["status"] == "Failure" {
        let code = object["code"].as_u64().unwrap_or_default();
        return Some(format!("this is the API server's error {code}, in place of the objects; save them again").into());
    }
    if kind.is_empty() && object["metadata"]["name"].is_string() && object["spec"].is_object() {
        return Some("an object has no kind".into());
    }
    let letters = kind.trim_matches(|it: char| !it.is_alphanumeric());
    let api_version = repair::text(object, "/apiVersion");
    let mut near = catalog.all().filter(|it| !it.is_discovered() || api_version.split('/').next() == Some(it.group()));
    let meant = near.find(|resource| resource.kind != kind && resource.kind.eq_ignore_ascii_case(letters))?;
    Some(match meant.rule {
        Some(_) => {
            format!("an object's kind is {kind}, and a rule or --kind names {}; write them alike", meant.kind).into()
        }
        None => format!("an object's kind is misspelt; write {}", meant.kind).into(),
    })
}
