//! Which records a search finds.

use std::sync::Arc;

use adsum_model::api::StateOrMissing;
use adsum_model::{Observation, ReleaseRef, WorkloadKey};

use super::located::LocatedWorkload;
use crate::query::Reader;
use crate::query::search::{Search, contains, is_in_name};
use crate::selection::ReleaseFilter;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct RecordSearch {
    pub(super) words: Search,
    /// The words that may be a release's whole name. Those also find what it delivers through other releases.
    releases: Arc<[(String, ReleaseFilter)]>,
}

impl RecordSearch {
    pub(in crate::query) fn new(words: Search, reader: &Reader) -> Self {
        let view = reader.shared.read();
        let release = |word: &str| Some((word.into(), ReleaseFilter::new(word.parse().ok()?, reader.access(), &view)));
        Self { releases: words.words().filter_map(release).collect(), words }
    }

    /// Keeps the locations of a workload in which every word is found.
    pub(super) fn narrow(&self, key: &WorkloadKey, located: &mut Vec<&LocatedWorkload<'_>>) {
        if !self.words.is_empty() {
            let in_workload = self.words.found_in_workload(key);
            located.retain(|it| self.words.finds(in_workload | it.within.found, |word| self.is_in(key, it, word)));
        }
    }

    fn is_in(&self, key: &WorkloadKey, located: &LocatedWorkload<'_>, word: &str) -> bool {
        let release = located.entry.and_then(|entry| entry.release());
        located.state.as_str().starts_with(word)
            || located.observation.is_some_and(|it| is_in_observation(it, word))
            || release.is_some_and(|it| is_in_release(it, word))
            || self.releases.iter().any(|(name, it)| name == word && it.has(key, release))
            || is_in_reason(located, word)
    }
}

fn is_in_observation(observation: &Observation, word: &str) -> bool {
    let mut versions = observation.versions();
    versions.any(|it| contains(&it.label, word) || it.containers.iter().any(|it| contains(&it.image, word)))
        || observation.system().is_some_and(|it| contains(it, word))
}

fn is_in_release(release: &ReleaseRef, word: &str) -> bool {
    is_in_name(release.namespace.as_deref().unwrap_or_default(), &release.name, word)
        || release.helm.as_ref().is_some_and(|it| is_in_name(&it.namespace, &it.name, word))
}

/// The name of a state means only that state, or `ready` would find `NotReady`.
fn is_in_reason(located: &LocatedWorkload<'_>, word: &str) -> bool {
    let reason = located.reason().filter(|_| located.outdated_proof.is_none());
    reason.is_some_and(|it| contains(&it.0, word)) && StateOrMissing::named(word).is_none()
}
