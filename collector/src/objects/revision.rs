//! A controller's record of one pod template: a ReplicaSet, a ControllerRevision, or the like of a custom kind.

use adsum_model::{Digest, Text, Timestamp};
use serde::Deserialize;

use super::fingerprint::{Fingerprint, fingerprint};
use super::quoted::Quoted;
use super::raw::{Condition, List, RawMetadata, RawObject, ReadResult, nullable, parse};
use super::template::Template;

#[derive(Default)]
pub(crate) struct Revision {
    /// Gives the order. A rollback renumbers an old revision, so age does not.
    pub(crate) number: u64,
    /// The hash by which the controller knows this revision.
    pub(crate) hash: Text,
    pub(crate) template: Template,
    /// How many replicas it is trying for, where it says so.
    pub(crate) desired: Option<u32>,
    /// How many it says that it has.
    pub(crate) counts: Option<ReplicaCounts>,
    /// Why pods cannot be created. This is out of date once the revision has all of its replicas.
    pub(crate) refusal: Option<CreateFailure>,
    /// What a custom kind says is wrong with it.
    pub(crate) failure: Option<Box<RevisionFailure>>,
    pub(crate) template_copy: Option<Box<TemplateCopy>>,
}

pub(crate) struct RevisionFailure {
    pub(crate) condition: Condition,
    /// The controller has stopped trying.
    pub(crate) is_final: bool,
}

/// Kept for a ReplicaSet whose owner's template gets no defaults, as an Argo Rollout's does not.
pub(crate) struct TemplateCopy {
    /// For a Rollout whose own template cannot be seen. The digest is of Argo's hash, since Argo edits a set's labels.
    pub(crate) template: Template,
    pub(crate) fingerprint: Fingerprint,
}

#[derive(Clone)]
pub(crate) struct CreateFailure {
    pub(crate) why: Quoted,
    /// When the figures in it were true.
    pub(crate) at: Option<Timestamp>,
}

impl CreateFailure {
    pub(crate) fn of(condition: &Condition) -> Self {
        Self { why: without_pod_name(condition.message.unredacted()), at: condition.last_transition_time }
    }
}

/// Replicas, as a controller counts them.
#[derive(Clone, Copy, Default)]
pub(crate) struct ReplicaCounts {
    pub(crate) active: u32,
    pub(crate) ready: u32,
    pub(crate) available: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    replicas: u32,
    template: Template,
}

/// The status of a ReplicaSet, and of a Deployment.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ReplicaStatus {
    pub(crate) observed_generation: u64,
    replicas: u32,
    pub(crate) updated_replicas: u32,
    ready_replicas: u32,
    available_replicas: u32,
    pub(crate) conditions: List<Condition>,
}

impl ReplicaStatus {
    pub(crate) fn counts(&self) -> ReplicaCounts {
        ReplicaCounts { active: self.replicas, ready: self.ready_replicas, available: self.available_replicas }
    }
}

pub(super) fn read_replica_set(json: &str) -> ReadResult<Revision> {
    let RawObject { metadata, spec, status } = parse::<RawObject<Spec, ReplicaStatus>>(json)?;
    let refusal = status.conditions.iter().find(|it| it.reason == "FailedCreate" && it.status == "True");
    let hash = metadata.labels.get("rollouts-pod-template-hash").map(Text::as_str);
    let copy = |hash: &str| -> Result<_, Text> {
        let template = Template { digest: Digest::of(hash.as_bytes()), ..spec.template.clone() };
        Ok(Box::new(TemplateCopy { template, fingerprint: fingerprint(json)? }))
    };
    let set = Revision {
        template_copy: hash.map(copy).transpose()?,
        number: metadata.annotations.revision(),
        hash: hash.or_else(|| metadata.name.rsplit('-').next()).unwrap_or_default().into(),
        template: spec.template,
        desired: Some(spec.replicas),
        counts: Some(status.counts()),
        refusal: refusal.map(CreateFailure::of),
        failure: None,
    };
    Ok((metadata, set))
}

/// A refusal without the name of its pod, which a controller makes up anew for each attempt.
pub(crate) fn without_pod_name(message: &str) -> Quoted {
    let named = message.strip_prefix("pods \"").and_then(|rest| rest.split_once("\" is forbidden: "));
    Quoted::new(named.map_or(message, |(_, why)| why)).without_rejected_value()
}

pub(super) fn read_controller_revision(json: &str) -> ReadResult<Revision> {
    #[derive(Deserialize)]
    struct ControllerRevision {
        metadata: RawMetadata,
        #[serde(default)]
        revision: u64,
        #[serde(default, deserialize_with = "nullable")]
        data: RawObject<Spec>,
    }
    let ControllerRevision { metadata, revision, data } = parse(json)?;
    // A DaemonSet labels its pods with the revision's hash, and a StatefulSet with the revision's name.
    let hash = metadata.labels.get("controller-revision-hash").unwrap_or(&metadata.name).clone();
    Ok((metadata, Revision { number: revision, hash, template: data.spec.template, ..Revision::default() }))
}
