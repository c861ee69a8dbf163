//! Whether a Rollout's status is about its present template.
//!
//! Argo advances `observedGeneration` and leaves the rest as it was when an edit also scales the Rollout, and for as
//! long as it cannot create the new ReplicaSet.

use std::time::Duration;

use adsum_model::ImageReference;

use super::schema::Rollout;
use crate::context::WorkloadContext;
use crate::objects::{CreateFailure, Object, Revision, Template};

/// After this, a set that differs from the template in other than its images is taken to have been changed by a webhook.
const NEXT_RECONCILE: Duration = Duration::from_secs(60);

impl Rollout {
    /// Why the ReplicaSet itself cannot be created.
    pub(super) fn set_refusal(&self) -> Option<CreateFailure> {
        let progressing = self.status.conditions.find("Progressing");
        progressing.filter(|it| it.reason == "ReplicaSetCreateError").map(CreateFailure::of)
    }

    /// Whether `currentPodHash` is that of an earlier template.
    pub(super) fn has_stale_hash(&self, ctx: &WorkloadContext<'_>, sets: &[(&Object, &Revision)]) -> bool {
        let workload = ctx.workload;
        let hash = &self.status.current_pod_hash;
        let named = sets.iter().map(|(_, set)| set).find(|set| set.hash == *hash);
        if named.is_some_and(|set| set.template.digest == ctx.template.digest) {
            return false;
        }
        if self.set_refusal().is_some() {
            return true;
        }
        let Some(set) = named else { return false };
        if !has_versions_of(&set.template, ctx.template) {
            return true;
        }
        let differs = set.template_copy.as_ref().is_some_and(|copy| !self.fingerprint.is_within(&copy.fingerprint));
        let source = ctx.index.template_source(ctx.object).unwrap_or(workload);
        let is_recent = || source.template_edited.or(source.last_edit).map(|it| !ctx.has_passed(it + NEXT_RECONCILE));
        // An edit that only removes a field leaves no difference to find, so it counts only if it was watched.
        (differs && is_recent() != Some(false)) || (workload.is_superseded(hash) && is_recent() == Some(true))
    }
}

/// A webhook may have changed an image's registry, pinned its digest, or added a container.
fn has_versions_of(copy: &Template, template: &Template) -> bool {
    template.containers.iter().all(|own| {
        copy.containers.iter().filter(|it| it.name == own.name).any(|copied| {
            let own = ImageReference::of(&own.image);
            let copied = ImageReference::of(&copied.image);
            own.name() == copied.name()
                && own.digest.is_none_or(|digest| copied.digest == Some(digest))
                && own.tag.zip(copied.tag).is_none_or(|(own, copied)| own == copied)
        })
    })
}
