//! `--state` for a watch. The stream has every record, so that one is seen to enter and leave the states.

use std::collections::BTreeSet;

use adsum_model::{Record, State};

use super::mirror::{RecordKey, record_key};

pub(super) struct StateFilter {
    /// All if empty.
    states: Vec<String>,
    listed: BTreeSet<RecordKey>,
}

impl StateFilter {
    pub(super) fn new(states: Vec<String>) -> Self {
        Self { states, listed: BTreeSet::new() }
    }

    pub(super) fn states(&self) -> &[String] {
        &self.states
    }

    pub(super) fn lists(&self, record: &Record) -> bool {
        self.states.is_empty() || self.listed.contains(&record_key(record))
    }

    /// The changes to the list. `leaving` gives what to show for a record that is now in another state.
    pub(super) fn apply(&mut self, changed: Vec<Record>, leaving: fn(Record) -> Record) -> Vec<Record> {
        if self.states.is_empty() {
            return changed;
        }
        let shown = |record: Record| {
            let key = record_key(&record);
            let state = record.status.state;
            if record.removed {
                return self.listed.remove(&key).then_some(record);
            }
            // A failure that has gone out of sight has not ended.
            let stays = state == State::Unknown && self.listed.contains(&key);
            if stays || self.states.iter().any(|it| it == state.as_str()) {
                self.listed.insert(key);
                return Some(record);
            }
            self.listed.remove(&key).then(|| leaving(record))
        };
        changed.into_iter().filter_map(shown).collect()
    }
}
