//! What a matrix is narrowed to, beyond its selection.

use std::collections::BTreeSet;

use adsum_model::api::{Axis, StateOrMissing};
use adsum_model::{ImagePattern, excerpt};

use super::record_search::RecordSearch;
use crate::selection::FilterError;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct MatrixFilter {
    pub(crate) by: Axis,
    /// All if empty.
    pub(crate) states: Vec<StateOrMissing>,
    pub(crate) image: Option<ImagePattern>,
    pub(crate) search: RecordSearch,
    /// Only the rows that have drift.
    pub(crate) only_drift: bool,
}

impl MatrixFilter {
    pub(super) fn has_state(&self, state: StateOrMissing) -> bool {
        self.states.is_empty() || self.states.contains(&state)
    }

    pub(crate) fn has_search(&self) -> bool {
        !self.search.words.is_empty()
    }

    pub(crate) fn narrows_cells(&self) -> bool {
        !self.states.is_empty() || self.image.is_some() || self.has_search()
    }
}

/// It drops repeats, since the list is searched for every record.
pub(crate) fn parse_states<'a>(words: impl Iterator<Item = &'a str>) -> Result<Vec<StateOrMissing>, FilterError> {
    let states = words.map(|word| StateOrMissing::named(word).ok_or_else(|| FilterError::State(excerpt(word))));
    states.collect::<Result<BTreeSet<_>, _>>().map(Vec::from_iter)
}
