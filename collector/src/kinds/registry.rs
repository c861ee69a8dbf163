//! The kinds of workload that one collector knows.

use std::collections::HashSet;
use std::sync::Arc;

use adsum_model::{Text, WorkloadKey};

use super::definition::KindDefinition;
use super::group::GroupSubject;
use super::version_set::VersionSet;
use super::{argo_rollout, cron_job, daemon_set, deployment, flagger, knative_service, stateful_set};
use crate::context::{ClusterSnapshot, WorkloadContext};
use crate::objects::{Body, Object, Resource, ResourceCatalog, ResourceReader, ResourceSpec, read_custom};
use crate::rules::{KindName, KindRule, Rules};

/// The kinds of workload to observe. It is built at the start, and decides which resources are watched.
#[derive(Clone)]
pub struct Registry {
    kinds: Arc<[KindDefinition]>,
    pub(crate) catalog: Arc<ResourceCatalog>,
}

/// A kind was asked for that cannot be given a rule.
#[derive(Debug, thiserror::Error)]
#[error("adsum reads {0} by itself, and takes no rule for it; leave it out")]
pub struct AlreadyRead(KindName);

/// What a record is about.
pub(crate) enum Subject<'a> {
    Workload(&'a Object),
    Group(Box<GroupSubject<'a>>),
}

fn reader((name, rule): (&KindName, &KindRule)) -> ResourceReader {
    let resource = ResourceSpec::of_rule(name, rule).build();
    let is_canary = flagger::is_canary(name);
    let rule = rule.rule.clone();
    let read =
        move |json: &str| if is_canary { flagger::read(json, &rule) } else { read_custom(json, &rule, |_| None) };
    ResourceReader::new(&resource, read, |custom| Body::Custom(custom.into()))
}

impl Registry {
    /// The kinds that need no configuration.
    pub fn builtin() -> Self {
        Self::new(&Rules::shipped()).expect("no shipped rule is for a kind that has code of its own")
    }

    /// The kinds that have code of their own, and those that these rules judge.
    pub fn new(rules: &Rules) -> Result<Self, AlreadyRead> {
        let mut kinds = [
            deployment::definition(),
            stateful_set::definition(),
            daemon_set::definition(),
            argo_rollout::definition(),
            knative_service::definition(),
            cron_job::definition(),
        ];
        let readers = kinds.iter_mut().flat_map(|kind| std::mem::take(&mut kind.readers)).collect();
        let mut catalog = ResourceCatalog::new(readers);
        for (name, rule) in rules.iter() {
            match catalog.of_object(&format!("{}/", name.group), &name.kind) {
                None => catalog.add(reader((name, rule))),
                // Its objects have records as it is.
                Some(known) if known.essential && rule.rule.is_general() => {}
                Some(_) => return Err(AlreadyRead(name.clone())),
            }
        }
        Ok(Self { kinds: kinds.into(), catalog: catalog.into() })
    }

    /// How many connections a collector keeps open to any cluster: one for each watch of a resource that needs no CRD.
    pub fn fewest_connections(&self, namespaces: &[Text]) -> usize {
        let watches = |resource: &Resource| {
            if resource.namespaced { HashSet::<&Text>::from_iter(namespaces).len().max(1) } else { 1 }
        };
        self.catalog.all().filter(|resource| !resource.custom).map(watches).sum()
    }

    /// What the record of this key is about, if there is such a record.
    pub(crate) fn recorded<'a>(&self, snapshot: &ClusterSnapshot<'a>, key: &WorkloadKey) -> Option<Subject<'a>> {
        let Some(workload) = snapshot.index.workload(key) else {
            return GroupSubject::new(snapshot.index, key).map(|group| Subject::Group(group.into()));
        };
        let is_absorbed =
            self.kinds.iter().any(|kind| (kind.absorbs)(snapshot, workload)) || flagger::absorbs(snapshot, workload);
        (!is_absorbed).then_some(Subject::Workload(workload))
    }

    /// Sorts a record's pods into versions. The error says which object cannot be read.
    pub(crate) fn resolve<'a>(
        &self,
        snapshot: &'a ClusterSnapshot<'a>,
        subject: &'a Subject<'a>,
    ) -> Result<(WorkloadContext<'a>, VersionSet<'a>), Text> {
        let object = match subject {
            Subject::Workload(object) => object,
            Subject::Group(group) => return group.resolve(snapshot),
        };
        let mut ctx = WorkloadContext::new(snapshot, object)?;
        let details = &ctx.workload.details;
        let kind = self.kinds.iter().find_map(|kind| (kind.downcast)(details)).ok_or("its kind is not registered")?;
        ctx.deadline = kind.configured_deadline(&ctx).unwrap_or(ctx.deadline);
        let versions = kind.versions(&ctx)?;
        Ok((ctx, versions))
    }
}
