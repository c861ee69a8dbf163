//! What a kind of workload must provide.

use std::any::Any;
use std::time::Duration;

use adsum_model::Text;

use super::version_set::VersionSet;
use crate::context::{ClusterSnapshot, WorkloadContext};
use crate::objects::{Authors, Body, KindDetails, Object, ReadResult, Resource, ResourceReader, Workload};

/// Implemented by the details that a kind keeps for each of its workloads.
pub(crate) trait WorkloadKind: KindDetails {
    /// Sorts the workload's pods into versions. The error says which object cannot be read.
    fn versions<'a>(&self, ctx: &WorkloadContext<'a>) -> Result<VersionSet<'a>, Text>;

    /// A progress deadline that the controller takes from its own configuration.
    fn configured_deadline(&self, _ctx: &WorkloadContext<'_>) -> Option<Duration> {
        None
    }
}

/// One entry of the registry.
pub(crate) struct KindDefinition {
    /// For the resource of its workloads, and for any other that only this kind needs.
    pub(super) readers: Vec<ResourceReader>,
    /// Recovers the kind from a workload's details, if they are of this kind's type.
    pub(super) downcast: fn(&dyn Any) -> Option<&dyn WorkloadKind>,
    /// Whether another workload is only a part of one of this kind, and so gets no record.
    pub(super) absorbs: fn(&ClusterSnapshot<'_>, &Object) -> bool,
}

impl KindDefinition {
    pub(crate) fn new<D: WorkloadKind>(
        resource: &Resource,
        read: impl Fn(&str) -> ReadResult<Workload<D>> + Send + Sync + 'static,
    ) -> Self {
        let read = move |json: &str| {
            read(json).map(|(metadata, it)| (metadata, Workload { authors: Authors::read(json), ..it }))
        };
        let reader = ResourceReader::new(resource, read, |workload| Body::Workload(Box::<Workload<D>>::new(workload)));
        Self { readers: vec![reader], downcast: |details| Some(details.downcast_ref::<D>()?), absorbs: |_, _| false }
    }
}
