//! The cluster's objects, related by owner UID and by name, and which workloads a change touches.

mod deleted_jobs;
mod events;
mod groups;
mod run_names;
mod touch;
mod unowned;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use adsum_model::{Text, Timestamp, WorkloadKey};

use self::deleted_jobs::DeletedJobs;
use self::groups::Groups;
pub(crate) use self::groups::{Group, Member};
use self::unowned::MissingOwners;
use crate::objects::{
    Body, EndpointSlice, Object, ObjectRef, PODS, Pod, Resource, ResourceCatalog, Template, WatchTarget, Workload,
};

const POD_DELETIONS_PER_OWNER: usize = 16;
/// Twice the nodes of the largest cluster.
const MAX_NODE_NAMES: usize = 10_000;

#[derive(Default)]
pub(crate) struct Index {
    catalog: Arc<ResourceCatalog>,
    by_ref: BTreeMap<ObjectRef, Arc<Object>>,
    /// Whatever can have pods below it.
    owners_by_uid: HashMap<Text, Arc<Object>>,
    by_owner: HashMap<Text, Vec<Arc<Object>>>,
    /// For each name, the objects that refer to it, whether or not it exists.
    referrers: BTreeMap<ObjectRef, Vec<Arc<Object>>>,
    /// Each node's name, for its pods to share. It is emptied when it is full, since nodes come and go.
    node_names: HashSet<Text>,
    deleted_jobs: DeletedJobs,
    groups: Groups,
    missing_owners: MissingOwners,
    /// When each owner's last few pods were seen to go, which frees quota and leaves no other trace.
    pod_deletions: HashMap<Text, Vec<Timestamp>>,
    /// Workloads touched since the link last asked. Absent while no link does, so that it cannot grow without end.
    touched: Option<HashSet<WorkloadKey>>,
}

/// Takes an object out of a group, and says whether that leaves the group empty.
fn leaves_empty(group: Option<&mut Vec<Arc<Object>>>, object: &Arc<Object>) -> bool {
    group.is_some_and(|group| {
        group.retain(|other| !Arc::ptr_eq(other, object));
        group.is_empty()
    })
}

impl Index {
    pub(crate) fn new(catalog: Arc<ResourceCatalog>) -> Self {
        Self { catalog, ..Self::default() }
    }

    /// The workloads touched since the last call. The first call starts keeping track.
    pub(crate) fn take_touched(&mut self) -> HashSet<WorkloadKey> {
        self.touched.replace(HashSet::new()).unwrap_or_default()
    }

    /// Notes workloads that something other than an object has touched.
    pub(crate) fn touch_all(&mut self, keys: impl IntoIterator<Item = WorkloadKey>) {
        if let Some(touched) = &mut self.touched {
            touched.extend(keys);
        }
    }

    pub(crate) fn stop_tracking(&mut self) {
        self.touched = None;
    }

    pub(crate) fn get(&self, resource: &Resource, namespace: &Text, name: &Text) -> Option<&Object> {
        self.at(&ObjectRef::new(resource, namespace, name))
    }

    pub(crate) fn at(&self, object_ref: &ObjectRef) -> Option<&Object> {
        self.by_ref.get(object_ref).map(Arc::as_ref)
    }

    pub(crate) fn workload(&self, key: &WorkloadKey) -> Option<&Object> {
        self.get(self.catalog.of_workloads(&key.kind)?, &key.namespace, &key.name)
    }

    /// The GitOps tool's object that is reported under this key.
    pub(crate) fn sync(&self, key: &WorkloadKey) -> Option<&Object> {
        self.get(self.catalog.of_syncs(&key.kind)?, &key.namespace, &key.name)
    }

    /// The objects of releases in GitOps tools, with their keys.
    pub(crate) fn syncs(&self) -> impl Iterator<Item = (WorkloadKey, &Object)> {
        let resources = self.catalog.all().filter(|resource| resource.sync_kind().is_some());
        resources.flat_map(|resource| self.all(resource, None)).filter_map(|it| Some((it.sync_key()?, it)))
    }

    /// The objects of a resource, in one namespace or in all.
    pub(crate) fn all(&self, resource: &Resource, namespace: Option<&Text>) -> impl Iterator<Item = &Object> {
        let first = ObjectRef::new(resource, &namespace.cloned().unwrap_or_default(), &Text::default());
        self.by_ref.range(first..).map(|(_, object)| object.as_ref()).take_while(move |object| {
            object.resource == *resource && namespace.is_none_or(|namespace| object.meta.namespace == *namespace)
        })
    }

    pub(crate) fn workloads(&self, namespace: Option<&Text>) -> impl Iterator<Item = &Object> {
        self.catalog.workloads().flat_map(move |resource| self.all(resource, namespace))
    }

    /// The workload that `own` takes its template from, as a Rollout does with `workloadRef`.
    pub(crate) fn template_source(&self, own: &Object) -> Option<&Workload> {
        own.meta.refers_to.iter().find_map(|object_ref| self.at(object_ref)?.as_workload())
    }

    /// The pod template that a workload wants, wherever it is written.
    pub(crate) fn wanted_template<'a>(&'a self, own: &Object, workload: &'a Workload) -> &'a Template {
        let written = &self.template_source(own).unwrap_or(workload).template;
        let hash = workload.template_copy_hash.as_ref().filter(|_| written.containers.is_empty());
        let copy = hash.and_then(|hash| {
            let mut revisions = self.owned_by(own).filter_map(Object::as_revision);
            revisions.find_map(|revision| revision.template_copy.as_ref().filter(|_| revision.hash == *hash))
        });
        copy.map_or(written, |copy| &copy.template)
    }

    /// The wanted templates of a namespace's workloads.
    pub(crate) fn templates(&self, namespace: &Text) -> impl Iterator<Item = &Template> {
        self.workloads(Some(namespace)).filter_map(|it| Some(self.wanted_template(it, it.as_workload()?)))
    }

    pub(crate) fn owner_of(&self, object: &Object) -> Option<&Object> {
        self.owners_by_uid.get(&object.meta.owner.as_ref()?.uid).map(Arc::as_ref)
    }

    pub(crate) fn owned_by(&self, owner: &Object) -> impl Iterator<Item = &Object> + use<'_> {
        // What has outlived its owner may have a record of its own by now, and so may a pod that a pod owns.
        let is_held = self.owners_by_uid.contains_key(&owner.meta.uid);
        let children = self.by_owner.get(&owner.meta.uid).into_iter().flatten().map(Arc::as_ref);
        children.filter(move |child| is_held || self.groups.key_of(&child.meta.uid).is_none())
    }

    /// The last Jobs of a CronJob, or pods of a Job, to be deleted, as they were then.
    pub(crate) fn deleted_children(&self, owner: &Object) -> impl Iterator<Item = &Object> + use<'_> {
        self.deleted_jobs.of(&owner.meta.uid)
    }

    /// When pods of a workload, or of its ReplicaSets, were seen to go.
    pub(crate) fn pod_deletions<'a>(&'a self, workload: &'a Object) -> impl Iterator<Item = Timestamp> {
        let owners = std::iter::once(workload).chain(self.owned_by(workload));
        owners.filter_map(|owner| self.pod_deletions.get(&owner.meta.uid)).flatten().copied()
    }

    /// The objects that name this one, in no fixed order.
    pub(crate) fn referring_to(&self, object_ref: &ObjectRef) -> impl Iterator<Item = &Object> + use<'_> {
        self.referrers.get(object_ref).into_iter().flatten().map(Arc::as_ref)
    }

    pub(crate) fn slices_of(&self, service: &ObjectRef) -> impl Iterator<Item = &EndpointSlice> + use<'_> {
        self.referring_to(service).filter_map(Object::as_slice)
    }

    /// The copy already held, if it is the same, so that listing again does not hold everything twice.
    pub(crate) fn share(&mut self, mut object: Object) -> Arc<Object> {
        self.share_node_name(&mut object);
        let same = |held: &&Arc<Object>| {
            (&held.meta.uid, &held.meta.resource_version) == (&object.meta.uid, &object.meta.resource_version)
        };
        self.by_ref.get(&object.object_ref()).filter(same).cloned().unwrap_or_else(|| Arc::new(object))
    }

    fn share_node_name(&mut self, object: &mut Object) {
        if let Body::Pod(Pod { node: Some(node), .. }) = &mut object.body {
            if let Some(shared) = self.node_names.get(node) {
                *node = shared.clone();
                return;
            }
            if self.node_names.len() >= MAX_NODE_NAMES {
                self.node_names.clear();
            }
            self.node_names.insert(node.clone());
        }
    }

    /// Replaces all objects of a target. No workload is touched here: a list changes the watch's health, and that makes
    /// the link observe every workload again.
    pub(crate) fn replace(&mut self, target: &WatchTarget, objects: Vec<Arc<Object>>) {
        let touched = self.touched.take();
        let listed: HashSet<(&Text, &Text)> = objects.iter().map(|it| (&it.meta.namespace, &it.meta.name)).collect();
        let held = self.all(&target.resource, target.namespace.as_ref());
        let gone: Vec<ObjectRef> =
            held.filter(|it| !listed.contains(&(&it.meta.namespace, &it.meta.name))).map(Object::object_ref).collect();
        for object_ref in gone {
            if let Some(object) = self.take(&object_ref) {
                self.remove_unseen(object);
            }
        }
        for object in objects {
            if !self.by_ref.get(&object.object_ref()).is_some_and(|held| Arc::ptr_eq(held, &object)) {
                self.insert(object);
            }
        }
        self.touched = touched;
    }

    pub(crate) fn insert(&mut self, mut object: Arc<Object>) {
        let object_ref = object.object_ref();
        // Nodes write their status all the time, and little of it matters here.
        let is_same_node =
            |held: &Object| matches!((&held.body, &object.body), (Body::Node(a), Body::Node(b)) if a == b);
        let held = self.at(&object_ref);
        if held.is_some_and(|held| is_same_node(held) || DeletedJobs::is_more_informative(held, &object)) {
            return;
        }
        if self.is_finished_pull(&object) {
            self.take(&object_ref);
            return;
        }
        match self.take(&object_ref) {
            Some(before) if before.meta.uid == object.meta.uid => {
                Arc::get_mut(&mut object).into_iter().for_each(|after| after.carry_over(&before));
            }
            Some(replaced) => self.remove_unseen(replaced),
            None => {}
        }
        Arc::get_mut(&mut object).into_iter().for_each(|object| self.share_node_name(object));
        let last_child = |uid: &Text| self.by_owner.get(uid)?.last();
        let relative = match &object.meta.owner {
            Some(owner) => last_child(&owner.uid).or_else(|| self.owners_by_uid.get(&owner.uid)),
            None => last_child(&object.meta.uid),
        };
        if let (Some(object), Some(relative)) = (Arc::get_mut(&mut object), relative) {
            object.share_texts(relative);
        }
        let stands_alone = object.meta.membership.is_some() && object.meta.owner.is_none();
        if object.resource.is_workloads() || stands_alone || matches!(object.body, Body::Revision(_) | Body::Job(_)) {
            self.owners_by_uid.insert(object.meta.uid.clone(), object.clone());
        }
        if let Some(owner) = &object.meta.owner {
            self.by_owner.entry(owner.uid.clone()).or_default().push(object.clone());
        }
        for named in &object.meta.refers_to {
            self.referrers.entry(named.clone()).or_insert_with(|| Vec::with_capacity(1)).push(object.clone());
        }
        if object.resource == *PODS {
            self.drop_events_overtaken_by(&object);
        }
        self.by_ref.insert(object_ref, object.clone());
        self.regroup(&object);
        self.touch(&object);
    }

    /// Takes in a deletion, with the object as it was at its end.
    pub(crate) fn remove(&mut self, object: Object, now: Timestamp) {
        let object_ref = object.object_ref();
        let owner = self.owner_of(&object).filter(|_| object.resource == *PODS && self.at(&object_ref).is_some());
        if let Some(uid) = owner.map(|owner| owner.meta.uid.clone()) {
            let times = self.pod_deletions.entry(uid).or_default();
            times.insert(0, now);
            times.truncate(POD_DELETIONS_PER_OWNER);
        }
        let held = self.take(&object_ref).filter(|held| DeletedJobs::is_more_informative(held, &object));
        self.keep_deleted(held.unwrap_or_else(|| Arc::new(object)));
    }

    /// An object went unseen. How a Job ended is then not known, unless it already had.
    fn remove_unseen(&mut self, object: Arc<Object>) {
        if matches!(&object.body, Body::Job(job) if job.end.is_none()) {
            self.groups.remove(&object.meta.uid);
            self.deleted_jobs.forget(&object.meta.uid);
            self.pod_deletions.remove(&object.meta.uid);
        } else {
            self.keep_deleted(object);
        }
    }

    fn keep_deleted(&mut self, object: Arc<Object>) {
        self.pod_deletions.remove(&object.meta.uid);
        let owner = object.meta.owner.as_ref().map(|owner| &owner.uid);
        if self.groups.key_of(&object.meta.uid).is_some() {
            self.deleted_jobs.await_pods_of(&object);
            self.groups.mark_gone(object.clone());
            self.touch(&object);
            self.trim_group_of(&object);
        } else if DeletedJobs::wants(&object)
            && owner.is_some_and(|it| self.owners_by_uid.contains_key(it) || self.deleted_jobs.has(it))
        {
            self.touch(&object);
            self.deleted_jobs.keep(object);
        } else {
            self.deleted_jobs.forget(&object.meta.uid);
        }
    }

    fn take(&mut self, object_ref: &ObjectRef) -> Option<Arc<Object>> {
        let object = self.by_ref.remove(object_ref)?;
        self.touch(&object);
        self.owners_by_uid.remove(&object.meta.uid);
        if let Some(owner) = &object.meta.owner
            && leaves_empty(self.by_owner.get_mut(&owner.uid), &object)
        {
            self.by_owner.remove(&owner.uid);
        }
        for named in &object.meta.refers_to {
            if leaves_empty(self.referrers.get_mut(named), &object) {
                self.referrers.remove(named);
            }
        }
        Some(object)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::objects::JOBS;

    #[test]
    fn a_running_job_that_goes_unseen_leaves_no_deletion_times_behind() {
        let catalog = Arc::new(ResourceCatalog::new(Vec::new()));
        let mut index = Index::new(catalog.clone());
        let job = json!({"metadata": {"namespace": "shop", "name": "migrate", "uid": "job"}});
        index.insert(Arc::new(catalog.read(&JOBS, &job.to_string()).unwrap()));
        let owner =
            json!({"apiVersion": "batch/v1", "kind": "Job", "name": "migrate", "uid": "job", "controller": true});
        let metadata = json!({"namespace": "shop", "name": "migrate-a", "uid": "pod", "ownerReferences": [owner]});
        let pod = || catalog.read(&PODS, &json!({"metadata": metadata}).to_string()).unwrap();
        index.insert(Arc::new(pod()));
        index.remove(pod(), Timestamp::default());
        assert_eq!(index.pod_deletions.len(), 1);
        index.replace(&WatchTarget { resource: JOBS.clone(), namespace: None }, Vec::new());
        assert!(index.pod_deletions.is_empty());
    }

    #[test]
    fn an_owners_pods_share_the_texts_that_are_equal_and_keep_the_rest() {
        let images = ["1.0.0", "1.0.0", "2.0.0"].map(|tag| format!("registry.example/shop/checkout:{tag}"));
        let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "uid": "u".repeat(36), "controller": true});
        let catalog = Arc::new(ResourceCatalog::new(Vec::new()));
        let mut index = Index::new(catalog.clone());
        for (number, image) in images.iter().enumerate() {
            let metadata = json!({"name": format!("checkout-{number}"), "ownerReferences": [owner]});
            let pod = json!({"metadata": metadata, "spec": {"containers": [{"name": "app", "image": image}]}});
            index.insert(Arc::new(catalog.read(&PODS, &pod.to_string()).unwrap()));
        }
        let pods: Vec<_> = index.all(&PODS, None).collect();
        let held = [0, 1, 2].map(|number| pods[number].as_pod().unwrap().containers[0].spec.image.as_str());
        assert_eq!(held, images);
        assert_eq!(held[0].as_ptr(), held[1].as_ptr());
        let owners = [0, 2].map(|number| pods[number].meta.owner.as_ref().unwrap().uid.as_ptr());
        assert_eq!(owners[0], owners[1]);
    }
}
