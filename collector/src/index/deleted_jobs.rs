//! The last few deleted Jobs of each CronJob, and pods of each Job.
//!
//! A Job can go as it ends, and its pod as it fails, before either has had its turn to be reported.

use std::collections::HashMap;
use std::sync::Arc;

use adsum_model::Text;
use adsum_model::observation::HISTORY_LIMITS;

use crate::objects::{Body, JOBS, Object};

const PODS_PER_JOB: usize = 3;

#[derive(Default)]
pub(super) struct DeletedJobs {
    /// Oldest first. A Job that is kept has an entry, even with no pod in it.
    by_owner: HashMap<Text, Vec<Arc<Object>>>,
}

impl DeletedJobs {
    pub(super) fn wants(object: &Object) -> bool {
        match object.body {
            Body::Job(_) => true,
            Body::Pod(_) => object.meta.owner.as_ref().is_some_and(|owner| owner.resource == *JOBS),
            _ => false,
        }
    }

    /// Whether the `held` state of a run's pod should be kept over a `later` one. Once the pod is being deleted, its
    /// own exit looks like one that the deletion caused.
    pub(super) fn is_more_informative(held: &Object, later: &Object) -> bool {
        let ended_by_itself = matches!(&held.body, Body::Pod(pod) if pod.finished) && !held.meta.deleted;
        ended_by_itself
            && later.meta.deleted
            && held.meta.uid == later.meta.uid
            && (Self::wants(held) || held.meta.membership.is_some())
    }

    pub(super) fn has(&self, owner: &Text) -> bool {
        self.by_owner.contains_key(owner)
    }

    pub(super) fn of(&self, owner: &Text) -> impl Iterator<Item = &Object> + use<'_> {
        self.by_owner.get(owner).into_iter().flatten().map(Arc::as_ref)
    }

    /// The Job that is kept under this UID.
    pub(super) fn job(&self, uid: &Text) -> Option<&Object> {
        self.has(uid).then(|| self.by_owner.values().flatten().find(|it| it.meta.uid == *uid))?.map(Arc::as_ref)
    }

    /// A Job's pods go after it does.
    pub(super) fn await_pods_of(&mut self, object: &Object) {
        if object.resource == *JOBS {
            self.by_owner.entry(object.meta.uid.clone()).or_default();
        }
    }

    pub(super) fn keep(&mut self, object: Arc<Object>) {
        let Some(owner) = object.meta.owner.as_ref().map(|owner| owner.uid.clone()) else { return };
        let is_job = object.resource == *JOBS;
        self.await_pods_of(&object);
        let kept = self.by_owner.entry(owner).or_default();
        kept.retain(|other| other.meta.uid != object.meta.uid);
        kept.push(object);
        kept.sort_by_key(|it| it.meta.created);
        if kept.len() > if is_job { usize::from(*HISTORY_LIMITS.end()) } else { PODS_PER_JOB } {
            let oldest = kept.remove(0);
            self.forget(&oldest.meta.uid);
        }
    }

    /// Drops all that is kept below an owner.
    pub(super) fn forget(&mut self, owner: &Text) {
        for object in self.by_owner.remove(owner).unwrap_or_default() {
            self.forget(&object.meta.uid);
        }
    }
}
