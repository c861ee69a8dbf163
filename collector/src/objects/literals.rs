//! A template's literal values, kept only to strike them out of other people's text.
//!
//! A policy or a controller may quote a value whole, in part, cut short or escaped. So both sides are reduced to their
//! letters and digits, and then searched for short values that match whole and for long stretches that they share.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

const PLACEHOLDER: &str = "[value]";
/// So many letters and digits in a row are no coincidence.
const STRETCH: usize = 10;
/// What separates the parts of a value that may be quoted alone, as in `--password=abc` or `user:abc@host`.
const SEPARATORS: &str = "=,;:@&?\"'`()[]{}";
const SHORTEST_VALUE: usize = 3;
const SHORTEST_PART: usize = 5;
/// These say nothing, and are words of many a reason.
const BOOLEANS: [&str; 4] = ["true", "false", "yes", "off"];
/// Annotations that are written to be shown.
const SHOWN: [&str; 3] = ["adsum/", "kubernetes.io/change-cause", "org.opencontainers.image.revision"];

/// Environment values, commands, arguments, probe headers and annotations.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Literals(Option<Arc<Joined>>);

#[derive(PartialEq)]
struct Joined {
    values: Box<str>,
    /// The arguments that follow `-c`, as a shell's script does.
    scripts: Box<str>,
}

#[derive(Default)]
struct Gathered<'a> {
    values: BTreeSet<&'a str>,
    scripts: BTreeSet<&'a str>,
}

impl fmt::Debug for Literals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Literals")
    }
}

impl Literals {
    pub(super) fn of(template: &Value) -> Self {
        let annotations = template["metadata"]["annotations"].as_object().into_iter().flatten();
        let hidden = annotations.filter(|(key, _)| !SHOWN.iter().any(|start| key.starts_with(start)));
        let mut gathered = Gathered::default();
        gathered.values.extend(hidden.filter_map(|(_, value)| value.as_str()));
        gathered.add(&template["spec"]);
        let join = |texts: BTreeSet<&str>| Vec::from_iter(texts).join("\0").into_boxed_str();
        let joined = Joined { values: join(gathered.values), scripts: join(gathered.scripts) };
        Self((!joined.values.is_empty()).then(|| joined.into()))
    }

    /// Most revisions differ only in an image, and need one copy between them.
    pub(super) fn share(&mut self, other: &Self) {
        if self == other {
            *self = other.clone();
        }
    }
}

impl<'a> Gathered<'a> {
    fn add(&mut self, part: &'a Value) {
        let items = |field: &str| part[field].as_array().into_iter().flatten();
        let mut follows_c = false;
        for word in items("command").chain(items("args")).filter_map(Value::as_str) {
            if follows_c { &mut self.scripts } else { &mut self.values }.insert(word);
            follows_c = word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
        }
        self.values.extend(items("env").chain(items("httpHeaders")).filter_map(|item| item["value"].as_str()));
        match part {
            Value::Array(items) => items.iter().for_each(|item| self.add(item)),
            Value::Object(fields) => fields.values().filter(|it| !it.is_string()).for_each(|field| self.add(field)),
            _ => {}
        }
    }
}

/// How much of a text is struck out.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Strictness {
    /// Its writer was shown the template, and may quote any value.
    AnyValue,
    /// Its writer speaks of other things, so a value that is a plain word or a small number is there by chance.
    UnusualValues,
}

/// Finds some templates' literals in a text.
#[derive(Default)]
pub(crate) struct Redactor {
    /// Values and their parts that are shorter than a stretch, and every stretch of the longer ones.
    known: HashSet<Box<[char]>>,
    /// Values that are nearly all punctuation.
    verbatim: Vec<String>,
}

/// A letter or digit of a text, in lower case.
struct Letter {
    letter: char,
    bytes: Range<usize>,
    starts_word: bool,
}

/// The letters of an escape such as `\n` or `\u003c` are not the text's own.
fn letters(text: &str) -> Vec<Letter> {
    let mut letters: Vec<Letter> = Vec::new();
    let mut escaped_until = 0;
    for (at, letter) in text.char_indices() {
        if letter == '\\' {
            escaped_until = match &text.as_bytes()[at + 1..] {
                [b'u', b'0', b'0', ..] => at + 6,
                [b'n' | b'r' | b't', ..] => at + 2,
                _ => at,
            };
        } else if letter.is_alphanumeric() && at >= escaped_until {
            let starts_word = letters.last().is_none_or(|last| last.bytes.end < at);
            letters.push(Letter {
                letter: letter.to_ascii_lowercase(),
                bytes: at..at + letter.len_utf8(),
                starts_word,
            });
        }
    }
    letters
}

fn spelling(letters: &[Letter]) -> Vec<char> {
    letters.iter().map(|it| it.letter).collect()
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || SEPARATORS.contains(character)
}

fn is_plain(spelling: &[char]) -> bool {
    let digits = spelling.iter().filter(|it| it.is_numeric()).count();
    (digits == 0 && spelling.len() < 16) || (digits == spelling.len() && digits < 6)
}

impl Redactor {
    pub(crate) fn new<'a>(templates: impl Iterator<Item = &'a Literals>) -> Self {
        Self::of(templates.filter_map(|it| it.0.as_deref()).flat_map(|it| [&*it.values, &*it.scripts]).collect())
    }

    /// For a program's own output. A script is the program, and all that it prints is a part of it.
    pub(crate) fn sparing_scripts<'a>(templates: impl Iterator<Item = &'a Literals>) -> Self {
        Self::of(templates.filter_map(|it| it.0.as_deref()).map(|it| &*it.values).collect())
    }

    fn of(distinct: HashSet<&str>) -> Self {
        let values: HashSet<&str> = distinct.into_iter().flat_map(|values| values.split('\0')).collect();
        let mut redactor = Self::default();
        for value in values.into_iter().filter(|value| !BOOLEANS.iter().any(|it| it.eq_ignore_ascii_case(value))) {
            let whole = spelling(&letters(value));
            redactor.known.extend(whole.windows(STRETCH).map(Box::from));
            if whole.len() < SHORTEST_VALUE && value.trim().len() > SHORTEST_PART {
                redactor.verbatim.push(value.trim().to_owned());
            }
            let parts = value.split(is_separator).filter(|part| !BOOLEANS.contains(part));
            let parts = parts.map(|part| spelling(&letters(part)));
            let parts = parts.filter(|part| {
                part.len() >= SHORTEST_PART || (part.len() == 4 && part.iter().any(|it| it.is_numeric()))
            });
            let short = parts.chain([whole]).filter(|it| (SHORTEST_VALUE..STRETCH).contains(&it.len()));
            redactor.known.extend(short.map(Box::from));
        }
        redactor
    }

    /// The text without the values. A value stays where it is only a part of one of the `public` names.
    pub(crate) fn redact(&self, text: &str, strictness: Strictness, public: &[&str]) -> String {
        let names = public.iter().filter(|name| !name.is_empty()).flat_map(|name| text.match_indices(name));
        let names: Vec<Range<usize>> = names.map(|(at, name)| at..at + name.len()).collect();
        let mut found = self.find(text, strictness);
        found.retain(|value| !names.iter().any(|name| name.start <= value.start && value.end <= name.end));
        // What is left of a value that the cap has cut may be too short to be recognised.
        if let Some(kept) = text.strip_suffix('…').filter(|_| !self.known.is_empty()) {
            found.push(kept.len()..kept.len());
        }
        found.sort_by_key(|value| value.start);

        let mut redacted = String::new();
        let mut done = 0;
        for value in found.into_iter().map(|value| whole_word(text, value)).filter(|value| !value.is_empty()) {
            if value.start > done || redacted.is_empty() {
                redacted += &text[done..value.start];
                redacted += PLACEHOLDER;
            }
            done = done.max(value.end);
        }
        redacted + &text[done..]
    }

    fn find(&self, text: &str, strictness: Strictness) -> Vec<Range<usize>> {
        let letters = letters(text);
        let spelling = spelling(&letters);
        let is_boundary = |at: usize| letters.get(at).is_none_or(|it| it.starts_word);
        let mut matches: Vec<Range<usize>> = Vec::new();
        for start in 0..letters.len() {
            for end in start + SHORTEST_VALUE..=letters.len().min(start + STRETCH) {
                let candidate = &spelling[start..end];
                let stands_out =
                    candidate.len() == STRETCH || (candidate.len() > SHORTEST_PART && !is_plain(candidate));
                if (stands_out || (is_boundary(start) && is_boundary(end))) && self.known.contains(candidate) {
                    match matches.last_mut().filter(|last| last.end > start) {
                        Some(last) => last.end = last.end.max(end),
                        None => matches.push(start..end),
                    }
                }
            }
        }
        matches.retain(|it| strictness == Strictness::AnyValue || !is_plain(&spelling[it.clone()]));
        let verbatim = self.verbatim.iter().flat_map(|value| text.match_indices(value));
        let verbatim = verbatim.map(|(at, value)| at..at + value.len());
        matches
            .into_iter()
            .map(|it| letters[it.start].bytes.start..letters[it.end - 1].bytes.end)
            .chain(verbatim)
            .collect()
    }
}

/// Takes in the punctuation and the short remainder around a match, but not the full stop of a sentence.
fn whole_word(text: &str, part: Range<usize>) -> Range<usize> {
    let before = text[..part.start].rsplit(is_separator).next().unwrap_or_default();
    let after = text[part.end..].split(is_separator).next().unwrap_or_default().trim_end_matches(['.', '…', '\\']);
    part.start - before.len()..part.end + after.len()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn redactor(value: &str) -> Redactor {
        Redactor::new([Literals::of(&json!({"spec": {"containers": [{"args": [value]}]}}))].iter())
    }

    #[test]
    fn a_value_is_struck_out_however_it_is_quoted() {
        for (value, said, expected) in [
            ("plum-7741-walrus", "move plum-7741-walrus to a Secret.", "move [value] to a Secret."),
            ("plum-7741-walrus", "DB=PLUM-7741-WALRUS is not allowed", "DB=[value] is not allowed"),
            ("plum-7741-walrus", "starts with plum-7741-wa...", "starts with [value]..."),
            ("plum-7741-walrus", "it was cut at plum-7…", "it was cut at [value]…"),
            ("walrus", "'walrus' is weak, as are walruses", "'[value]' is weak, as are walruses"),
            ("4821", "the PIN 4821 is literal", "the PIN [value] is literal"),
            ("--password=walrus", "the password is walrus.", "the [value] is [value]."),
            ("db://app:hunter2@db/shop", "found xhunter2x", "found [value]"),
            ("a b c to d", "not a b c to d, please", "not [value], please"),
            ("pa\"ss<wo\nrd", r#"got "pa\"ss\u003cwo\nrd" there"#, r#"got "[value]" there"#),
            ("!#$%^*+~", "got !#$%^*+~ there", "got [value] there"),
            ("пароль-один", "нашли пароль-один тут", "нашли [value] тут"),
            ("true", "runAsNonRoot must be true", "runAsNonRoot must be true"),
            ("web", "image r.test/web:1 of web is unsigned", "image r.test/web:1 of [value] is unsigned"),
        ] {
            assert_eq!(redactor(value).redact(said, Strictness::AnyValue, &["r.test/web:1"]), expected);
        }
    }

    #[test]
    fn a_plain_word_stays_in_the_text_of_a_writer_that_never_saw_it() {
        let redact = |value| redactor(value).redact("1 node lacks plum-7741", Strictness::UnusualValues, &[]);
        assert_eq!(["node", "plum-7741"].map(redact), ["1 node lacks plum-7741", "1 node lacks [value]"]);
    }

    #[test]
    fn a_script_is_struck_out_of_all_but_its_own_output() {
        let container = json!({"command": ["sh", "-ec"], "args": ["echo migration failed", "hunter2"]});
        let literals = [Literals::of(&json!({"spec": {"containers": [container]}}))];
        let redact = |redactor: Redactor| redactor.redact("migration failed: hunter2", Strictness::AnyValue, &[]);
        assert_eq!(redact(Redactor::new(literals.iter())), "[value]: [value]");
        assert_eq!(redact(Redactor::sparing_scripts(literals.iter())), "migration failed: [value]");
    }

    #[test]
    fn every_literal_of_a_template_is_known_and_none_is_printed() {
        let probe = json!({"exec": {"command": ["lit-3"]}, "httpGet": {"httpHeaders": [{"value": "lit-4"}]}});
        let container = json!({"env": [{"name": "A", "value": "lit-1"}], "command": ["lit-2"], "livenessProbe": probe});
        let annotations = json!({"token": "lit-5", "adsum/commit": "lit-6"});
        let literals =
            Literals::of(&json!({"metadata": {"annotations": annotations}, "spec": {"initContainers": [container]}}));
        assert_eq!(format!("{literals:?}"), "Literals");
        let redacted =
            Redactor::new([literals].iter()).redact("lit-1 lit-2 lit-3 lit-4 lit-5 lit-6", Strictness::AnyValue, &[]);
        assert_eq!(redacted, "[value] [value] [value] [value] [value] lit-6");
    }
}
