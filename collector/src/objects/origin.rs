//! What labels and annotations say of where a workload belongs, and where its version came from.

use adsum_model::{Digest, Text, excerpt, scrub};
use serde_json::Value;

use super::quoted::Quoted;
use super::raw::RawMetadata;

/// The labels that name a commit, after the annotations of the same names.
const COMMIT_LABELS: [&str; 2] = ["adsum/commit", "org.opencontainers.image.revision"];

/// What the metadata of a workload, or of its pod template, says of its origin.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct OriginFields {
    pub(crate) system: Option<Text>,
    pub(crate) commit: Option<Text>,
    pub(crate) change_cause: Option<Quoted>,
}

/// What is kept of a pod template's annotations.
#[derive(Clone)]
pub(crate) struct TemplateMetadata {
    pub(crate) origin: OriginFields,
    /// Of every annotation with its value. They stay here, and only say whether a gate's is among them.
    pub(crate) annotations: Box<[Digest]>,
}

impl TemplateMetadata {
    pub(super) fn of(metadata: &RawMetadata, annotations: &Value) -> Option<Box<Self>> {
        let pairs = annotations.as_object().into_iter().flatten();
        let annotations: Box<[_]> =
            pairs.filter_map(|(key, value)| Some(Digest::of_pair(key, value.as_str()?))).collect();
        let origin = origin(metadata);
        (origin.is_some() || !annotations.is_empty())
            .then(|| Self { origin: origin.unwrap_or_default(), annotations }.into())
    }
}

pub(crate) fn origin(RawMetadata { labels, annotations, .. }: &RawMetadata) -> Option<OriginFields> {
    let annotated = annotations.commit.iter().chain(&annotations.source_revision);
    let mut commits = annotated.chain(COMMIT_LABELS.iter().filter_map(|key| labels.get(*key)));
    let change_cause = annotations.change_cause.as_deref().map(without_arguments).filter(|it| !it.is_empty());
    let origin = OriginFields {
        system: labels.get("app.kubernetes.io/part-of").filter(|it| !it.is_empty()).map(|it| excerpt(it)),
        commit: commits.find(|it| !it.is_empty()).map(|it| excerpt(it)),
        change_cause: change_cause.as_deref().map(Quoted::new),
    };
    (origin != OriginFields::default()).then_some(origin)
}

/// `kubectl --record` writes its whole command line there, with any environment value, patch or token in it.
fn without_arguments(cause: &str) -> Text {
    let is_flag = |word: &str| word.strip_prefix("--").is_some_and(|name| !name.is_empty());
    let is_kubectl =
        |word: &str| ["kubectl", "kubectl.exe", "oc"].contains(&word.rsplit(['/', '\\']).next().unwrap_or_default());
    let words: Vec<&str> = cause.split_whitespace().collect();
    if !words.iter().any(|word| is_flag(word) || is_kubectl(word)) {
        return scrub(cause);
    }
    let plain = words.iter().take_while(|word| !word.starts_with('-') && !word.contains(['=', '{', '[', '"', '\'']));
    let kept: Vec<&str> = plain.copied().collect();
    scrub(&format!("{}{}", kept.join(" "), if kept.len() < words.len() { " …" } else { "" }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recorded_command_loses_its_arguments_and_a_sentence_stays() {
        for (cause, expected) in [
            ("kubectl set env deploy/web PASSWORD=hunter2 --record=true", "kubectl set env deploy/web …"),
            ("k patch deploy web -p {\"env\":\"hunter2\"} --record", "k patch deploy web …"),
            ("/usr/bin/kubectl --token=hunter2 apply", "/usr/bin/kubectl …"),
            ("kubectl rollout undo deploy/web", "kubectl rollout undo deploy/web"),
            ("Fix the \"total\" - retries=3", "Fix the \"total\" - retries=3"),
        ] {
            assert_eq!(without_arguments(cause), expected);
        }
    }
}
