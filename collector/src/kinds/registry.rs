//! The kinds of workload that one collector knows.

use std::collections::HashSet;
use std::sync::Arc;

use adsum_model::{Text, WorkloadKey};

use super::definition::KindDefinition;
use super::version_set::VersionSet;
use super::{argo_rollout, cron_job, daemon_set, deployment, knative_service, stateful_set};
use crate::context::{ClusterSnapshot, WorkloadContext};
use crate::objects::{Object, Resource, ResourceCatalog};

/// The kinds of workload to observe. It is built at the start, and decides which resources are watched.
pub struct Registry {
    kinds: Vec<KindDefinition>,
    pub(crate) catalog: Arc<ResourceCatalog>,
}

impl Registry {
    /// The kinds that need no configuration.
    pub fn builtin() -> Self {
        Self::with_extra_kinds(Vec::new())
    }

    pub(crate) fn with_extra_kinds(extra: Vec<KindDefinition>) -> Self {
        let mut kinds = vec![
            deployment::definition(),
            stateful_set::definition(),
            daemon_set::definition(),
            argo_rollout::definition(),
            knative_service::definition(),
            cron_job::definition(),
        ];
        kinds.extend(extra);
        let readers = kinds.iter_mut().flat_map(|kind| std::mem::take(&mut kind.readers)).collect();
        Self { kinds, catalog: Arc::new(ResourceCatalog::new(readers)) }
    }

    /// How many connections a collector keeps open to any cluster: one for each watch of a resource that needs no CRD.
    pub fn fewest_connections(&self, namespaces: &[Text]) -> usize {
        let watches = |resource: &Resource| {
            if resource.namespaced { HashSet::<&Text>::from_iter(namespaces).len().max(1) } else { 1 }
        };
        self.catalog.all().filter(|resource| !resource.custom).map(watches).sum()
    }

    /// Whether a workload gets a record, and is not just a part of another.
    pub(crate) fn has_record(&self, snapshot: &ClusterSnapshot<'_>, workload: &Object) -> bool {
        !self.kinds.iter().any(|kind| (kind.absorbs)(snapshot, workload))
    }

    /// The workload of a key, if it gets a record.
    pub(crate) fn recorded<'a>(&self, snapshot: &ClusterSnapshot<'a>, key: &WorkloadKey) -> Option<&'a Object> {
        snapshot.index.workload(key).filter(|workload| self.has_record(snapshot, workload))
    }

    /// Has a workload's kind sort its pods into versions. The error says which object cannot be read.
    pub(crate) fn resolve<'a>(
        &self,
        snapshot: &'a ClusterSnapshot<'a>,
        object: &'a Object,
    ) -> Result<(WorkloadContext<'a>, VersionSet<'a>), Text> {
        let mut ctx = WorkloadContext::new(snapshot, object)?;
        let details = &ctx.workload.details;
        let kind = self.kinds.iter().find_map(|kind| (kind.downcast)(details)).ok_or("its kind is not registered")?;
        ctx.deadline = kind.configured_deadline(&ctx).unwrap_or(ctx.deadline);
        let versions = kind.versions(&ctx)?;
        Ok((ctx, versions))
    }
}
