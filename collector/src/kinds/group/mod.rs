//! Records that no built-in workload stands behind: custom resources, Jobs, and pods that nothing known owns.
//!
//! The rest of the collector observes a workload with a pod template. A group has neither, so one is made to stand in.

mod custom;
mod members;
mod replicas;
mod runs;

use adsum_model::{Text, WorkloadKey};

pub(super) use self::custom::quote;
use self::members::Members;
use self::replicas::ReplicaVersions;
pub(crate) use self::runs::failure_of;
use super::flagger;
use super::version_set::VersionSet;
use crate::context::{ClusterSnapshot, WorkloadContext};
use crate::index::Index;
use crate::objects::{Body, Object, ObjectMeta, PODS, Workload};

pub(crate) struct GroupSubject<'a> {
    members: Members<'a>,
    replicas: ReplicaVersions<'a>,
    stand_in: Object,
}

impl<'a> GroupSubject<'a> {
    /// Nothing if the group is absent, or all that it has left is on its way out.
    pub(super) fn new(index: &'a Index, key: &WorkloadKey) -> Option<Self> {
        let members = Members::of(index, key, index.group(key)?)?;
        let replicas = ReplicaVersions::of(&members);
        let newest = members.newest();
        let membership = newest.meta.membership.as_deref();
        let mut workload = membership.map(|it| it.declared.clone()).unwrap_or_default();
        workload.template = if members.are_runs() { runs::template(&members) } else { replicas.template(&members) };
        match members.resource {
            Some((object, resource)) => custom::adjust(index, &mut workload, object, resource),
            // These are of one member, and would change as members come and go.
            None => workload = Workload { generation: 1, last_change: None, last_edit: None, ..workload },
        }
        let uid = membership.map(|it| it.uid.clone()).filter(|uid| !uid.is_empty() && !members.is_generated);
        let meta = ObjectMeta {
            namespace: key.namespace.clone(),
            name: key.name.clone(),
            uid: uid.unwrap_or_else(|| key.qualified_name().into()),
            created: members.objects().filter_map(|it| it.meta.created).min(),
            ..ObjectMeta::default()
        };
        let resource = members.resource.map_or(&*PODS, |(object, _)| &object.resource).clone();
        let body =
            members.unreadable.clone().map_or(Body::Workload(Box::<Workload<()>>::new(workload)), Body::Unreadable);
        Some(Self { members, replicas, stand_in: Object { resource, meta, body } })
    }

    /// Its custom resource, or else its newest member.
    pub(crate) fn newest(&self) -> &'a Object {
        self.members.newest()
    }

    /// The custom resource that it is the record of.
    pub(crate) fn resource(&self) -> Option<&'a Object> {
        self.members.resource.map(|(object, _)| object)
    }

    /// Whether only an object with its own name could replace it.
    pub(crate) fn is_named_for_one_object(&self) -> bool {
        self.members.resource.is_some() || self.members.is_one_object()
    }

    pub(super) fn resolve(
        &'a self,
        snapshot: &'a ClusterSnapshot<'a>,
    ) -> Result<(WorkloadContext<'a>, VersionSet<'a>), Text> {
        let Self { members, replicas, stand_in } = self;
        let mut ctx = WorkloadContext::new(snapshot, stand_in)?;
        let canary =
            members.resource.and_then(|(object, resource)| flagger::Deployments::of(ctx.index, object, resource));
        if let Some(canary) = canary {
            ctx.quoted_from = canary.objects();
            return canary.versions(&ctx).map(|versions| (ctx, versions));
        }
        let mut versions = match members.are_runs() {
            true => runs::versions(&ctx, members)?,
            false => {
                ctx.quoted_from = members.objects().collect();
                replicas.versions(&ctx, members)?
            }
        };
        if let Some((object, resource)) = members.resource {
            custom::add_status(&ctx, &mut versions, object, resource);
        }
        versions.run_pods = members.run_pods(ctx.index);
        Ok((ctx, versions))
    }
}
