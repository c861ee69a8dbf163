//! A controller's record of one pod template: a ReplicaSet or a ControllerRevision.

use adsum_model::Text;
use adsum_model::text::scrub;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Body, Condition, Metadata, Parts, Read, Template, nullable};

#[derive(Debug)]
pub(crate) struct Revision {
    /// Gives the order. A rollback renumbers an old revision, so age does not.
    pub(crate) number: u64,
    /// What the pods of a ControllerRevision are labelled with.
    pub(crate) hash: Text,
    pub(crate) template: Template,
    pub(crate) refusal: Option<Refusal>,
}

/// A ReplicaSet cannot create pods.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub(crate) why: Text,
    /// How many it is trying for. Once it has them, the refusal is old news.
    pub(crate) replicas: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    replicas: u32,
    template: Template,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    #[serde(deserialize_with = "nullable")]
    conditions: Vec<Condition>,
}

fn body(number: u64, hash: Text, template: Template, refusal: Option<Refusal>) -> Body {
    // Labels serve to find a workload's Service, which old revisions have no need of.
    Body::Revision(Box::new(Revision {
        number,
        hash,
        template: Template { labels: Box::default(), ..template },
        refusal,
    }))
}

pub(super) fn read_replica_set(json: &str) -> Read {
    let Parts { metadata, spec, status } = serde_json::from_str::<Parts<Spec, Status>>(json)?;
    let number = metadata.annotations.revision.as_ref().and_then(|number| number.parse().ok()).unwrap_or(0);
    let refusal = status.conditions.iter().find(|it| it.reason == "FailedCreate" && it.status == "True");
    let refusal = refusal.map(|it| Refusal { why: without_values(&it.message), replicas: spec.replicas });
    Ok((metadata, body(number, Text::default(), spec.template, refusal)))
}

/// Validation quotes the value that it rejects, which may be an argument or an environment value.
pub(crate) fn without_values(message: &str) -> Text {
    let quoting = ["Invalid value", "Unsupported value", "Duplicate value"];
    let cut = quoting.iter().filter_map(|words| Some(message.find(words)? + words.len())).min();
    scrub(&message[..cut.unwrap_or(message.len())])
}

pub(super) fn read_controller_revision(json: &str) -> Read {
    #[derive(Deserialize)]
    struct ControllerRevision {
        metadata: Metadata,
        #[serde(default)]
        revision: u64,
        #[serde(default, deserialize_with = "nullable")]
        data: Parts<Spec, IgnoredAny>,
    }
    let ControllerRevision { metadata, revision, data } = serde_json::from_str(json)?;
    // A DaemonSet labels its pods with the revision's hash, and a StatefulSet with the revision's name.
    let hash = metadata.labels.get("controller-revision-hash").unwrap_or(&metadata.name).clone();
    Ok((metadata, body(revision, hash, data.spec.template, None)))
}
