//! Keeps the groups in step with the index, and finds the objects whose owner has gone for good.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use adsum_model::{Kind, Text, Timestamp, WorkloadKey};

use super::Index;
use super::groups::{Group, ORPHAN_ALLOWANCE};
use crate::objects::{Body, Object, PODS, Resource};

#[derive(Default)]
pub(super) struct MissingOwners {
    /// Since when each has been missed, by UID. It is absent before the first sweep.
    since: Option<HashMap<Text, Timestamp>>,
    /// Those whose objects are in groups.
    given_up: HashSet<Text>,
}

/// The record of an object that stands alone, or whose owner is missing.
fn own_key(object: &Object) -> Option<WorkloadKey> {
    let meta = &object.meta;
    let (kind, name) = match (&meta.membership, &object.body) {
        (Some(membership), _) => return Some(membership.key.clone()),
        (None, Body::Pod(_)) => meta.owner.as_ref().map(|owner| (&owner.resource.kind, &owner.name))?,
        (None, Body::Job(_)) => (&object.resource.kind, &meta.name),
        (None, Body::Revision(set)) if set.desired.is_some() && !object.resource.custom => {
            (&object.resource.kind, &meta.name)
        }
        _ => return None,
    };
    Some(WorkloadKey::new(&meta.namespace, name, Kind(kind.clone())))
}

impl Index {
    pub(crate) fn group(&self, key: &WorkloadKey) -> Option<&Group> {
        self.groups.get(key)
    }

    /// The groups of one namespace and name, of any kind.
    pub(crate) fn groups_named<'a>(&'a self, first: &'a WorkloadKey) -> impl Iterator<Item = &'a WorkloadKey> {
        self.groups.keys_from(first).take_while(|key| (&key.namespace, &key.name) == (&first.namespace, &first.name))
    }

    /// Every workload and every group. A key may come twice.
    pub(crate) fn keys(&self) -> impl Iterator<Item = WorkloadKey> {
        let groups = self.groups.keys_from(&WorkloadKey::default()).cloned();
        self.workloads(None).filter_map(Object::workload_key).chain(groups)
    }

    /// The record that an object is the workload of, or a member of.
    pub(crate) fn key_of(&self, object: &Object) -> Option<WorkloadKey> {
        object.workload_key().or_else(|| self.groups.key_of(&object.meta.uid).cloned())
    }

    /// Puts an object that has just been indexed in its group, if it needs one.
    pub(super) fn regroup(&mut self, object: &Arc<Object>) {
        let uid = &object.meta.uid;
        if self.owners_by_uid.contains_key(uid) && self.missing_owners.given_up.remove(uid) {
            for child in self.by_owner.get(uid).cloned().unwrap_or_default() {
                self.touch(&child);
                self.groups.remove(&child.meta.uid);
            }
        }
        let stands_alone = object.meta.owner.as_ref().is_none_or(|owner| {
            let is_plain_pod = || self.get(&PODS, &object.meta.namespace, &owner.name).is_some();
            let is_held = self.owners_by_uid.contains_key(&owner.uid);
            !is_held
                && (self.missing_owners.given_up.contains(&owner.uid) || (owner.resource == *PODS && is_plain_pod()))
        });
        match stands_alone.then(|| own_key(object)).flatten() {
            Some(key) => {
                let joined = self.groups.put(key, object.clone());
                self.touch_all(joined);
                self.trim_group_of(object);
            }
            None => drop(self.groups.remove(uid)),
        }
    }

    pub(super) fn trim_group_of(&mut self, object: &Object) {
        self.groups.surplus(object).iter().for_each(|surplus| self.drop_member(surplus));
    }

    /// A run that has ended may stay in the cluster for days, so its objects are dropped with it.
    fn drop_member(&mut self, object: &Object) {
        let uid = &object.meta.uid;
        self.touch(object);
        if self.groups.remove(uid).is_some_and(|member| !member.gone) {
            let ended = self.owned_by(object).filter(|it| it.has_failed().is_some());
            for object_ref in Vec::from_iter(ended.chain([object]).map(Object::object_ref)) {
                self.take(&object_ref);
            }
        }
        self.deleted_jobs.forget(uid);
        self.pod_deletions.remove(uid);
    }

    /// Drops the deleted members that have expired, and groups the objects whose owner has long been missing. `sees`
    /// says whether all objects of a resource in a namespace are held.
    pub(crate) fn sweep(&mut self, sees: impl Fn(&Resource, &Text) -> bool, now: Timestamp) {
        self.groups.expired(now).iter().for_each(|expired| self.drop_member(expired));
        let earlier = self.missing_owners.since.take();
        let mut missed = HashMap::new();
        let mut orphans = Vec::new();
        for (uid, children) in self.by_owner.iter().filter(|(uid, _)| !self.owners_by_uid.contains_key(*uid)) {
            let lives_on = |it: &&Arc<Object>| !it.meta.deleted && it.has_failed().is_none() && own_key(it).is_some();
            let is_missed = |it: &&Arc<Object>| {
                it.meta.owner.as_ref().is_some_and(|owner| sees(&owner.resource, &it.meta.namespace))
            };
            let living = Vec::from_iter(children.iter().filter(lives_on).filter(is_missed));
            let Some(first) = living.first() else { continue };
            // What was already so at the start is taken to have been so for as long as it can have.
            let since = earlier.as_ref().map_or(first.meta.created, |it| it.get(uid).copied()).unwrap_or(now);
            missed.insert(uid.clone(), since);
            if now.since(since) >= ORPHAN_ALLOWANCE && self.missing_owners.given_up.insert(uid.clone()) {
                orphans.extend(living.into_iter().cloned());
            }
        }
        self.missing_owners.given_up.retain(|uid| self.by_owner.contains_key(uid));
        self.missing_owners.since = Some(missed);
        for orphan in orphans {
            self.regroup(&orphan);
            self.touch(&orphan);
        }
    }
}
