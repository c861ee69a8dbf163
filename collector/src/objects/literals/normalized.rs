//! A text reduced to its letters and digits, which stay the same however it is quoted or escaped.

use std::ops::Range;

/// What separates the parts of a value that may be quoted alone, as in `--password=abc` or `user:abc@host`.
const SEPARATORS: &str = "=,;:@&?\"'`()[]{}";

pub(super) fn is_separator(character: char) -> bool {
    character.is_whitespace() || SEPARATORS.contains(character)
}

#[derive(Default)]
pub(super) struct NormalizedText {
    /// In lower case.
    pub(super) letters: Vec<char>,
    /// Where each is in the text.
    offsets: Vec<Range<usize>>,
}

impl NormalizedText {
    /// The letters of an escape such as `\n`, `\u003c` or `%40` are not the text's own.
    pub(super) fn of(text: &str) -> Self {
        let mut normalized = Self::default();
        let mut escaped_until = 0;
        for (at, letter) in text.char_indices() {
            match &text.as_bytes()[at..] {
                [b'\\', b'u', b'0', b'0', ..] => escaped_until = at + 6,
                [b'\\', b'n' | b'r' | b't', ..] => escaped_until = at + 2,
                [b'%', b'0'..=b'7', low, ..] if low.is_ascii_hexdigit() => escaped_until = at + 3,
                _ if letter.is_alphanumeric() && at >= escaped_until => {
                    normalized.letters.push(letter.to_ascii_lowercase());
                    normalized.offsets.push(at..at + letter.len_utf8());
                }
                _ => {}
            }
        }
        normalized
    }

    /// Whether a word starts or ends before this letter.
    pub(super) fn breaks_at(&self, at: usize) -> bool {
        at == 0 || at == self.letters.len() || self.offsets[at - 1].end < self.offsets[at].start
    }

    /// Where some letters are in the text. There must be at least one.
    pub(super) fn bytes(&self, letters: &Range<usize>) -> Range<usize> {
        self.offsets[letters.start].start..self.offsets[letters.end - 1].end
    }
}
