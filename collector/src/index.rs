//! The cluster's objects, related by owner UID, and which workloads a change touches.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use adsum_model::Text;
use adsum_model::names::WorkloadKey;

use crate::objects::{Body, Object, Resource, Target};

/// Resource, namespace and name.
type Place = (Resource, Text, Text);

fn place(object: &Object) -> Place {
    (object.resource, object.meta.namespace.clone(), object.meta.name.clone())
}

#[derive(Default)]
pub(crate) struct Index {
    by_place: BTreeMap<Place, Arc<Object>>,
    /// Workloads and ReplicaSets.
    owners_by_uid: HashMap<Text, Arc<Object>>,
    by_owner: HashMap<Text, Vec<Arc<Object>>>,
    /// Workloads touched since the link last asked. Absent while no link does, so that it cannot grow without end.
    touched: Option<HashSet<WorkloadKey>>,
}

impl Index {
    pub(crate) fn clear(&mut self) {
        *self = Self::default();
    }

    /// The workloads touched since the last call. The first call starts keeping track.
    pub(crate) fn take_touched(&mut self) -> HashSet<WorkloadKey> {
        self.touched.replace(HashSet::new()).unwrap_or_default()
    }

    pub(crate) fn stop_tracking(&mut self) {
        self.touched = None;
    }

    pub(crate) fn get(&self, resource: Resource, namespace: &Text, name: &Text) -> Option<&Object> {
        self.by_place.get(&(resource, namespace.clone(), name.clone())).map(Arc::as_ref)
    }

    pub(crate) fn workload(&self, key: &WorkloadKey) -> Option<&Object> {
        self.get(Resource::of_kind(&key.kind)?, &key.namespace, &key.name)
    }

    /// The objects of a resource, in one namespace or in all.
    pub(crate) fn all(&self, resource: Resource, namespace: Option<&Text>) -> impl Iterator<Item = &Object> {
        let first = (resource, namespace.cloned().unwrap_or_default(), Text::default());
        self.by_place.range(first..).map(|(_, object)| object.as_ref()).take_while(move |object| {
            object.resource == resource && namespace.is_none_or(|namespace| object.meta.namespace == *namespace)
        })
    }

    pub(crate) fn workloads(&self, namespace: Option<&Text>) -> impl Iterator<Item = &Object> {
        let resources = Resource::ALL.into_iter().filter(|resource| resource.workload_kind().is_some());
        resources.flat_map(move |resource| self.all(resource, namespace))
    }

    pub(crate) fn owned_by(&self, owner: &Object) -> impl Iterator<Item = &Object> + use<'_> {
        self.by_owner.get(&owner.meta.uid).into_iter().flatten().map(Arc::as_ref)
    }

    /// The copy already held, if it is the same, so that listing again does not hold everything twice.
    pub(crate) fn share(&self, object: Object) -> Arc<Object> {
        let same = |held: &&Arc<Object>| {
            (&held.meta.uid, &held.meta.resource_version) == (&object.meta.uid, &object.meta.resource_version)
        };
        self.by_place.get(&place(&object)).filter(same).cloned().unwrap_or_else(|| Arc::new(object))
    }

    /// Makes `objects` all that there is of a target.
    pub(crate) fn replace(&mut self, target: &Target, objects: Vec<Arc<Object>>) {
        let listed: HashSet<(&Text, &Text)> = objects.iter().map(|it| (&it.meta.namespace, &it.meta.name)).collect();
        let held = self.all(target.resource, target.namespace.as_ref());
        let gone: Vec<Place> =
            held.filter(|it| !listed.contains(&(&it.meta.namespace, &it.meta.name))).map(place).collect();
        for place in gone {
            self.take(&place);
        }
        for object in objects {
            if !self.by_place.get(&place(&object)).is_some_and(|held| Arc::ptr_eq(held, &object)) {
                self.insert(object);
            }
        }
    }

    pub(crate) fn insert(&mut self, mut object: Arc<Object>) {
        let place = place(&object);
        // Nodes write their status all the time, and only their zone matters here.
        if let (Body::Node { zone }, Some(held)) = (&object.body, self.by_place.get(&place))
            && matches!(&held.body, Body::Node { zone: before } if before == zone)
        {
            return;
        }
        if let Some(before) = self.take(&place).filter(|before| before.meta.uid == object.meta.uid)
            && let (Body::Workload(before), Some(Object { body: Body::Workload(after), .. })) =
                (&before.body, Arc::get_mut(&mut object))
        {
            after.carry_over(before);
        }
        if object.resource == Resource::ReplicaSets || object.resource.workload_kind().is_some() {
            self.owners_by_uid.insert(object.meta.uid.clone(), object.clone());
        }
        if let Some(owner) = object.meta.owner.as_ref().filter(|_| object.resource.is_owned()) {
            self.by_owner.entry(owner.clone()).or_default().push(object.clone());
        }
        self.touch(&object);
        self.by_place.insert(place, object);
    }

    pub(crate) fn remove(&mut self, object: &Object) {
        self.take(&place(object));
    }

    fn take(&mut self, place: &Place) -> Option<Arc<Object>> {
        let object = self.by_place.remove(place)?;
        self.touch(&object);
        self.owners_by_uid.remove(&object.meta.uid);
        if let Some(owner) = &object.meta.owner
            && let Some(siblings) = self.by_owner.get_mut(owner)
        {
            siblings.retain(|sibling| !Arc::ptr_eq(sibling, &object));
            if siblings.is_empty() {
                self.by_owner.remove(owner);
            }
        }
        Some(object)
    }

    fn touch(&mut self, object: &Object) {
        let Some(mut touched) = self.touched.take() else { return };
        let namespace = &object.meta.namespace;
        match &object.body {
            Body::Service(service) => {
                let selected = |it: &&Object| matches!(&it.body, Body::Workload(it) if service.selects(&it.template));
                touched.extend(self.workloads(Some(namespace)).filter(selected).filter_map(Object::workload_key));
            }
            Body::Scaler(scaler) => {
                let (name, kind) = (scaler.scales.name.clone(), scaler.scales.kind.clone());
                touched.insert(WorkloadKey { namespace: namespace.clone(), name, kind });
            }
            Body::Node { .. } => {
                let on_it =
                    |it: &&Object| matches!(&it.body, Body::Pod(pod) if pod.node.as_ref() == Some(&object.meta.name));
                touched.extend(self.all(Resource::Pods, None).filter(on_it).filter_map(|pod| self.workload_above(pod)));
            }
            _ => touched.extend(self.workload_above(object)),
        }
        self.touched = Some(touched);
    }

    /// The workload that an object is, or belongs to. A pod is at most two owners below it.
    fn workload_above(&self, object: &Object) -> Option<WorkloadKey> {
        let owner = |object: &&Object| self.owners_by_uid.get(object.meta.owner.as_ref()?).map(Arc::as_ref);
        std::iter::successors(Some(object), owner).take(3).find_map(Object::workload_key)
    }
}
