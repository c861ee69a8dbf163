//! What an object's owner references and labels mean for the record that it is in.

use std::sync::Arc;

use adsum_model::{Kind, RelatedWorkload, Text};

use super::catalog::ResourceCatalog;
use super::membership::Membership;
use super::object::{Body, Owner};
use super::raw::{RawMetadata, TypedRef};
use super::resource::{JOBS, PODS, REPLICA_SETS, Resource, custom_kind, group_of};

/// See the fields of these names in `ObjectMeta`.
#[derive(Default)]
pub(super) struct Ownership {
    pub(super) owner: Option<Arc<Owner>>,
    pub(super) membership: Option<Box<Membership>>,
    pub(super) part_of: Option<Box<RelatedWorkload>>,
}

impl Ownership {
    /// It also makes the object refer to each custom resource that it is a part of.
    pub(super) fn of(
        catalog: &ResourceCatalog,
        resource: &Resource,
        metadata: &mut RawMetadata,
        body: &Body,
        json: &str,
        exists: impl Fn(&Text) -> bool,
    ) -> Self {
        let has_pods = [&PODS, &REPLICA_SETS].iter().any(|it| ***it == *resource);
        let needs_a_record = has_pods || *resource == *JOBS || resource.rule.is_some();
        if !needs_a_record && !resource.owned && !resource.is_workloads() {
            return Self::default();
        }
        let resource_of = |owner: &TypedRef| catalog.of_object(&owner.api_version, &owner.kind);
        // kubectl once left the controller flag off the Jobs that it made from a CronJob, and some operators still do.
        let is_custom = |owner: &&TypedRef| resource_of(owner).is_none_or(|it| it.is_discovered() && !it.git_ops);
        let controls = |owner: &&TypedRef| owner.controller == Some(true) || owner.kind == "CronJob";
        let references = &metadata.owner_references;
        let controller = references.iter().find(controls).or_else(|| references.iter().find(is_custom)).cloned();
        let holder = controller.as_ref().and_then(|it| Some((it, resource_of(it).filter(|it| it.holds(resource))?)));
        if let Some((TypedRef { name, uid, .. }, holder)) = holder.filter(|(it, _)| exists(&it.uid) || !needs_a_record)
        {
            // A pod that owns pods may turn out to be in no group, and then they need one of their own.
            let fallback = controller.as_ref().filter(|_| *holder == *PODS).map(|it| (Kind::POD, it));
            let membership = fallback.map(|it| Membership::new(resource, (metadata, body), Some(it), json).into());
            let owner = Owner { resource: holder.clone(), name: name.clone(), uid: uid.clone() };
            return Self { owner: Some(owner.into()), membership, part_of: None };
        }
        if !needs_a_record && !resource.is_workloads() {
            return Self::default();
        }
        let custom =
            controller.as_ref().filter(is_custom).map(|it| (custom_kind(&it.kind, group_of(&it.api_version)), it));
        let absent = holder.filter(|_| *resource == *PODS).map(|(it, holder)| (Kind(holder.kind.clone()), it));
        let (named_for, part_of) = if has_pods { (custom.or(absent), None) } else { (None, custom) };
        let mut membership = needs_a_record.then(|| Membership::new(resource, (metadata, body), named_for, json));
        let owning =
            controller.as_ref().and_then(|it| Some((resource_of(it).filter(|it| it.rule.is_some())?, &it.name)));
        let labelled = catalog.with_rules().filter_map(|it| {
            Some((it, it.rule.as_ref()?.rule.claims(|key| metadata.labels.get(key)).filter(|_| it != resource)?))
        });
        let claims = Vec::from_iter(owning.into_iter().chain(labelled).map(|(it, name)| (it.clone(), name.clone())));
        for (claimant, name) in claims {
            // The pods of a resource that lasts stay with it, whatever their restart policy.
            if let Some((membership, rule)) = membership.as_mut().zip(claimant.rule.as_ref()).filter(|_| has_pods) {
                membership.is_run = rule.rule.runs;
            }
            metadata.refer_to(&claimant, None, name);
        }
        let part_of = part_of.map(|(kind, owner)| RelatedWorkload { kind, name: owner.name.clone() }.into());
        Self { owner: None, membership: membership.map(Box::new), part_of }
    }
}
