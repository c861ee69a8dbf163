//! The words typed into the console's search box.

use adsum_model::names::WorkloadKey;

use crate::query::matrix::Spot;
use crate::selection::FilterError;

/// Each word is looked for in every record.
const MAX_WORDS: usize = 8;

/// Every word must be found, in any case.
#[derive(Clone, PartialEq)]
pub(super) struct Search(Vec<String>);

fn has(text: &str, word: &str) -> bool {
    text.as_bytes().windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
}

impl Search {
    pub(super) fn new(text: &str) -> Result<Self, FilterError> {
        let words: Vec<String> = text.split_whitespace().map(str::to_owned).collect();
        if words.len() > MAX_WORDS { Err(FilterError::LongSearch(MAX_WORDS)) } else { Ok(Self(words)) }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn finds<'a>(&self, texts: impl Iterator<Item = &'a str> + Clone) -> bool {
        self.0.iter().all(|word| texts.clone().any(|text| has(text, word)))
    }

    /// Those of a workload's spots that fit. Spots that are there only to be compared with never do.
    pub(super) fn among<'a, 'b>(&self, key: &WorkloadKey, spots: &'b [Spot<'a>]) -> Vec<&'b Spot<'a>> {
        let name = if self.is_empty() { String::new() } else { format!("{}/{}", key.namespace, key.name) };
        let rest: Vec<&String> = self.0.iter().filter(|word| !has(&name, word)).collect();
        let is_in = |spot: &Spot<'_>, word: &str| {
            let mut versions = spot.observation.iter().flat_map(|it| it.versions());
            has(spot.location.as_str(), word)
                || versions.any(|it| has(&it.label, word) || it.containers.iter().any(|it| has(&it.image, word)))
        };
        spots.iter().filter(|spot| spot.is_selected() && rest.iter().all(|word| is_in(spot, word))).collect()
    }
}
