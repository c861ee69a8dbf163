//! A controller's record of one pod template: a ReplicaSet, a ControllerRevision, or the like of a custom kind.

use adsum_model::Text;
use adsum_model::digest::Digest;
use adsum_model::observation::Problem;
use adsum_model::reason::Reason;
use adsum_model::text::scrub;
use adsum_model::time::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Body, Condition, Fingerprint, RawMetadata, RawObject, ReadResult, Template, fingerprint, nullable, parse};

#[derive(Debug, Default)]
pub(crate) struct Revision {
    /// Gives the order. A rollback renumbers an old revision, so age does not.
    pub(crate) number: u64,
    /// What its controller knows it by.
    pub(crate) hash: Text,
    pub(crate) template: Template,
    /// How many replicas it is trying for, where it says so.
    pub(crate) desired: Option<u32>,
    /// How many it says that it has.
    pub(crate) counts: Option<ReplicaCounts>,
    /// Why it cannot create pods. Once it has all that it is trying for, this is old news.
    pub(crate) refusal: Option<CreateFailure>,
    /// What a custom kind says is wrong with it.
    pub(crate) failure: Option<Box<Problem>>,
    pub(crate) template_copy: Option<Box<TemplateCopy>>,
}

/// What more is kept of the ReplicaSet of an Argo Rollout.
#[derive(Debug)]
pub(crate) struct TemplateCopy {
    /// For a Rollout whose own cannot be seen. Its digest is that of Argo's hash, since Argo edits a set's labels.
    pub(crate) template: Template,
    pub(crate) fingerprint: Fingerprint,
}

#[derive(Clone, Debug)]
pub(crate) struct CreateFailure {
    pub(crate) why: Text,
    /// When the figures in it were true.
    pub(crate) at: Option<Timestamp>,
}

impl CreateFailure {
    pub(crate) fn of(condition: &Condition) -> Self {
        Self { why: without_pod_name(&condition.message), at: condition.last_transition_time }
    }

    pub(crate) fn problem(&self, definite: bool) -> Problem {
        Problem::new(Reason::PODS_REFUSED, format!("pods are refused: {}", self.why), definite)
    }
}

/// Replicas, as a controller counts them.
#[derive(Clone, Copy, Debug, Default)]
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

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    replicas: u32,
    ready_replicas: u32,
    available_replicas: u32,
    #[serde(deserialize_with = "nullable")]
    conditions: Vec<Condition>,
}

impl From<Revision> for Body {
    fn from(mut revision: Revision) -> Self {
        // These are read only from a workload's own template.
        (revision.template.labels, revision.template.port_names, revision.template.metadata) = Default::default();
        Self::Revision(revision.into())
    }
}

pub(super) fn read_replica_set(json: &str) -> ReadResult {
    let RawObject { metadata, spec, status } = parse::<RawObject<Spec, Status>>(json)?;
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
        counts: Some(ReplicaCounts {
            active: status.replicas,
            ready: status.ready_replicas,
            available: status.available_replicas,
        }),
        refusal: refusal.map(CreateFailure::of),
        failure: None,
    };
    Ok((metadata, set.into()))
}

/// Validation quotes the value that it rejects, which may be an argument or an environment value.
pub(crate) fn without_rejected_value(message: &str) -> Text {
    let quoting = ["Invalid value", "Unsupported value", "Duplicate value"];
    let harmless = |field: &str| field.contains(".resources.") || field.contains("spec.strategy.");
    let quotes = quoting.iter().flat_map(|words| message.match_indices(words));
    let risky = quotes.filter(|(at, _)| !message[..*at].split_whitespace().next_back().is_some_and(harmless));
    scrub(&message[..risky.map(|(at, words)| at + words.len()).min().unwrap_or(message.len())])
}

/// A refusal without the name of its pod, which a controller makes up anew for each attempt.
pub(crate) fn without_pod_name(message: &str) -> Text {
    let named = message.strip_prefix("pods \"").and_then(|rest| rest.split_once("\" is forbidden: "));
    without_rejected_value(named.map_or(message, |(_, why)| why))
}

pub(super) fn read_controller_revision(json: &str) -> ReadResult {
    #[derive(Deserialize)]
    struct ControllerRevision {
        metadata: RawMetadata,
        #[serde(default)]
        revision: u64,
        #[serde(default, deserialize_with = "nullable")]
        data: RawObject<Spec, IgnoredAny>,
    }
    let ControllerRevision { metadata, revision, data } = parse(json)?;
    // A DaemonSet labels its pods with the revision's hash, and a StatefulSet with the revision's name.
    let hash = metadata.labels.get("controller-revision-hash").unwrap_or(&metadata.name).clone();
    Ok((metadata, Revision { number: revision, hash, template: data.spec.template, ..Revision::default() }.into()))
}
