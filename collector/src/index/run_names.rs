//! Notices when a program makes up a new name for each run, so that those runs can share a record.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use adsum_model::{Text, Timestamp, WorkloadKey, generated_names};

/// How many names it takes to form each of [`generated_names::groups`].
const THRESHOLDS: [usize; 3] = [10, 100, 500];
/// How long a name still counts after its record has gone.
const REMEMBERED_FOR: Duration = Duration::from_hours(1);

#[derive(Default)]
pub(super) struct RunNames {
    /// For each group that may yet form, and its level: the names that would join it, and when each was last in use.
    candidates: HashMap<(WorkloadKey, usize), BTreeMap<Text, Option<Timestamp>>>,
}

/// The groups that a record of this name could join, with their levels.
pub(super) fn groups_of(key: &WorkloadKey) -> impl Iterator<Item = (WorkloadKey, usize)> {
    let named = generated_names::groups(&key.name).map(|name| WorkloadKey { name, ..key.clone() });
    named.into_iter().zip(0..).filter(|(group, _)| !group.name.is_empty())
}

impl RunNames {
    /// Counts a new name. If that forms a group, it returns the group and the names that are to join it.
    pub(super) fn add(&mut self, key: &WorkloadKey) -> Option<((WorkloadKey, usize), Vec<WorkloadKey>)> {
        let full = groups_of(key).find(|candidate| {
            let names = self.candidates.entry(candidate.clone()).or_default();
            names.insert(key.name.clone(), None);
            names.len() >= THRESHOLDS[candidate.1]
        })?;
        let names = self.candidates.remove(&full)?.into_keys();
        let joining = Vec::from_iter(names.map(|name| WorkloadKey { name, ..key.clone() }));
        for key in &joining {
            for candidate in groups_of(key) {
                self.candidates.get_mut(&candidate).and_then(|names| names.remove(&key.name));
            }
        }
        Some((full, joining))
    }

    pub(super) fn forget_old(&mut self, is_in_use: impl Fn(&WorkloadKey) -> bool, now: Timestamp) {
        self.candidates.retain(|(group, _), names| {
            names.retain(|name, last_used| {
                if is_in_use(&WorkloadKey { name: name.clone(), ..group.clone() }) {
                    *last_used = None;
                }
                now.since(*last_used.get_or_insert(now)) < REMEMBERED_FOR
            });
            !names.is_empty()
        });
    }
}
