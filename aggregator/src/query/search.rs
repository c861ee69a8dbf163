//! A search for words, as typed into the console's search box.
//!
//! Most of what is searched holds for many records, such as a workload's name or a location's environments. So each
//! such thing is searched once, and a record adds up the words that were [`Found`] in those that it has.

use std::ops::BitOr;

use adsum_model::WorkloadKey;

use crate::selection::FilterError;
use crate::state::{Location, View};

/// Each word is looked for in every record, so their number is bounded.
const MAX_WORDS: usize = u8::BITS as usize;

/// Every word must be found, in upper or lower case, but of words with commas between them one is enough. An empty
/// search finds everything.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Search {
    /// In lower case. Each has a bit, which its alternatives share.
    words: Vec<(String, Found)>,
    all: Found,
}

/// Which of a search's words have been found.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Found(u8);

impl BitOr for Found {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

pub(super) fn contains(text: &str, word: &str) -> bool {
    text.as_bytes().windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
}

fn starts_with(text: &str, start: &str) -> bool {
    text.get(..start.len()).is_some_and(|part| part.eq_ignore_ascii_case(start))
}

/// Whether a word is in `NAMESPACE/NAME`, without the cost of joining them.
pub(super) fn is_in_name(namespace: &str, name: &str, word: &str) -> bool {
    match word.split_once('/') {
        Some((end, start)) => namespace.ends_with(end) && starts_with(name, start),
        None => contains(name, word) || contains(namespace, word),
    }
}

impl Search {
    pub(super) fn new(text: &str) -> Result<Self, FilterError> {
        let mut search = Self::default();
        for between_commas in text.split(',') {
            for (position, word) in between_commas.split_whitespace().enumerate() {
                if search.words.len() == MAX_WORDS {
                    return Err(FilterError::LongSearch(MAX_WORDS));
                }
                let shared = search.words.last().filter(|_| position == 0).map(|(_, bit)| *bit);
                let bit = shared.unwrap_or(Found(1 << search.words.len()));
                search.words.push((word.to_ascii_lowercase(), bit));
                search.all = search.all | bit;
            }
        }
        Ok(search)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(|(word, _)| word.as_str())
    }

    /// The words for which `has` holds.
    pub(super) fn found(&self, has: impl Fn(&str) -> bool) -> Found {
        self.words.iter().filter(|(word, _)| has(word)).fold(Found::default(), |found, (_, bit)| found | *bit)
    }

    /// Whether `has` holds for all that was not found before. It is asked as little as possible.
    pub(super) fn finds(&self, before: Found, has: impl Fn(&str) -> bool) -> bool {
        let mut wanted = self.words.chunk_by(|(_, one), (_, other)| one == other);
        before == self.all || wanted.all(|any| before | any[0].1 == before || any.iter().any(|(word, _)| has(word)))
    }

    /// The words in a workload's name and kind, as any command takes them.
    pub(super) fn found_in_workload(&self, WorkloadKey { namespace, name, kind }: &WorkloadKey) -> Found {
        let is_with_kind = |word: &str| {
            let Some((before, start)) = word.split_once(':') else { return false };
            let (end, of_kind) = before.split_once('/').unwrap_or(("", before));
            namespace.ends_with(end) && kind.is_named(of_kind) && starts_with(name, start)
        };
        self.found(|word| {
            is_in_name(namespace, name, word) || contains(&kind.0, word) || kind.is_named(word) || is_with_kind(word)
        })
    }

    /// The words in a location's name and environments, and those that are its labels, as `KEY=VALUE`.
    pub(super) fn found_in_location(&self, view: &View, location: &Location) -> Found {
        let has_label = |word: &str| {
            word.contains('=') && location.labels.iter().any(|(key, value)| contains(&format!("{key}={value}"), word))
        };
        self.found(|word| {
            contains(location.name.as_str(), word)
                || has_label(word)
                || view.fleet_config().environments_of(location).any(|name| contains(name, word))
        })
    }
}
