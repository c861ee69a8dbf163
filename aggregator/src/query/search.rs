//! A search for words, as typed into the console's search box.

use crate::selection::FilterError;

/// Each word is looked for in every record, so their number is bounded.
const MAX_WORDS: usize = 8;

/// Every word must be found, in upper or lower case. An empty search finds everything.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Search(Vec<String>);

fn contains(text: &str, word: &str) -> bool {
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

    /// Whether each word is in one of the texts.
    pub(super) fn finds<'a, I: Iterator<Item = &'a str>>(&self, texts: impl Fn() -> I) -> bool {
        self.0.iter().all(|word| texts().any(|text| contains(text, word)))
    }

    pub(super) fn without_words_in(&self, text: &str) -> Self {
        Self(self.0.iter().filter(|word| !contains(text, word)).cloned().collect())
    }
}
