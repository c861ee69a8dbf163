//! Names that a program makes up for each run, such as `build-x7k2p` or `report-20260101`.

use crate::text::Text;

/// Kubernetes ends a generated name with so many of these characters.
const SUFFIX_LENGTH: usize = 5;
const SUFFIX_ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
/// A shorter word with a digit in it is taken for a real one, such as `s3` or `e2e`.
const SHORTEST_RANDOM_WORD: usize = 4;

fn is_generated(word: &str) -> bool {
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    digits == word.len()
        || (digits > 0 && word.len() >= SHORTEST_RANDOM_WORD)
        || (word.len() == SUFFIX_LENGTH && word.bytes().all(|byte| SUFFIX_ALPHABET.contains(&byte)))
}

/// The name without its counters, times and random words.
pub fn stem(name: &str) -> Text {
    Vec::from_iter(name.split(['-', '.']).filter(|word| !is_generated(word))).join("-").into()
}

/// The name of the record for objects with this `generateName`.
pub fn of_prefix(generate_name: &str) -> &str {
    generate_name.trim_end_matches(['-', '.'])
}

/// The names of the records that may hold the runs of names like this one, the most specific first.
pub fn groups(name: &str) -> [Text; 3] {
    let stem = stem(name);
    let first_word = stem.split('-').next().unwrap_or_default().into();
    [stem, first_word, Text::new_static("other-runs")]
}

/// The names of all records in which a run of this name may be.
pub fn records_of_run(name: &str) -> impl Iterator<Item = Text> {
    let prefix = name.get(..name.len().saturating_sub(SUFFIX_LENGTH)).map(of_prefix);
    prefix.map(Text::from).into_iter().chain(groups(name))
}

#[cfg(test)]
mod tests {
    use super::stem;

    #[test]
    fn a_stem_keeps_the_words_that_people_chose() {
        for (name, expected) in [
            ("build-x7k2p", "build"),
            ("build-bcdfg-clone", "build-clone"),
            ("report-20260101", "report"),
            ("e2e-s3-42", "e2e-s3"),
            ("spark-pi-4f1c9a7be02d3a55-driver", "spark-pi-driver"),
            ("runner-t3x9ab2c-project-12-concurrent-0-k2m8xw1p", "runner-project-concurrent"),
            ("migrate-1.4.2", "migrate"),
            ("migrate", "migrate"),
            ("12345", ""),
        ] {
            assert_eq!(stem(name), expected);
        }
    }
}
