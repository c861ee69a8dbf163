//! Text from a cluster: made safe to send, and safe to show.

use std::borrow::Cow;
use std::error::Error;

/// An immutable string. Up to 23 bytes sit inline; longer ones are shared between clones.
pub type Text = smol_str::SmolStr;

/// The most characters that a piece of free text keeps.
pub const MAX_CHARS: usize = 400;
const MAX_NAMED: usize = 5;
const MAX_QUOTED_CHARS: usize = 70;

/// Free text as it may leave a cluster or reach a log: one printable line, capped, without URL credentials.
pub fn scrub(text: &str) -> Text {
    let words: Vec<Cow<'_, str>> = text.split_whitespace().take(MAX_CHARS).map(without_credentials).collect();
    capped(&printable(&words.join(" ")), MAX_CHARS).as_ref().into()
}

/// The first so many characters, with an ellipsis if there were more.
pub fn capped(text: &str, chars: usize) -> Cow<'_, str> {
    text.char_indices().nth(chars).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]).into())
}

/// Drops the user and password of each URL, and everything after a `?` or a `#`, where signed URLs keep their secret.
fn without_credentials(word: &str) -> Cow<'_, str> {
    let Some((scheme, rest)) = word.split_once("://") else { return word.into() };
    // The last `@` that is not an image's digest. Passwords hold `/` and `@` more often than they should.
    let user_end = rest.rmatch_indices('@').find(|(at, _)| !rest[*at..].starts_with("@sha256:"));
    let rest = user_end.map_or(rest, |(at, _)| &rest[at + 1..]);
    match rest.split_once(['?', '#']) {
        Some((address, query)) => {
            let closing = &query[query.trim_end_matches(['"', '\'', ')', ':', ',']).len()..];
            format!("{scheme}://{address}{closing}").into()
        }
        None => format!("{scheme}://{rest}").into(),
    }
}

/// Replaces the characters that a terminal acts on instead of showing: control codes and changes of direction.
pub fn printable(text: &str) -> Cow<'_, str> {
    let obeyed = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if text.contains(obeyed) { text.replace(obeyed, "\u{fffd}").into() } else { text.into() }
}

/// The innermost cause of an error, which for network errors is the one that says what happened.
pub fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

/// Why JSON did not fit its type, without the offending value, which may be a secret.
pub fn json_error(error: &serde_json::Error) -> Text {
    let message = error.to_string();
    match message.rsplit_once(", expected ") {
        Some((_, expected)) => scrub(&format!("expected {expected}")),
        None => scrub(&message),
    }
}

/// A count with its noun: `1 restart`, `3 restarts`.
pub fn count(number: u32, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few of a list, and how many more it has.
pub fn first_few(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items = items.into_iter();
    let named: Vec<String> = items.by_ref().take(MAX_NAMED).map(|item| item.to_string()).collect();
    match items.count() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// The items of a list that a person typed, with commas or spaces between them. A list of nothing has one empty item,
/// so that it is refused, and is not taken to mean everything.
pub fn list_items(list: &str) -> Vec<&str> {
    let items = Vec::from_iter(list.split(',').flat_map(str::split_whitespace));
    if items.is_empty() { vec![""] } else { items }
}

/// Why some data cannot be proved, in one message. It names every resource that is denied, since each needs a grant, and
/// those that are denied alike share a clause. Other obstacles tend to have one cause, so only the first is told.
pub fn all_obstacles<'a>(obstacles: impl IntoIterator<Item = &'a str>) -> Option<String> {
    const DENIED: &str = "cannot see ";
    const MAX_RESOURCES: usize = 12;
    let mut other = None;
    let mut denials: Vec<(&str, Vec<&str>)> = Vec::new();
    for obstacle in obstacles {
        let Some((resources, why)) = obstacle.strip_prefix(DENIED).and_then(|rest| rest.split_once(": ")) else {
            other = other.or(Some(obstacle));
            continue;
        };
        match denials.iter_mut().find(|(same, _)| *same == why) {
            Some((_, all)) => all.extend(resources.split(", ")),
            None => denials.push((why, resources.split(", ").collect())),
        }
    }
    let clauses = denials.into_iter().map(|(why, mut resources)| {
        resources.sort_unstable();
        resources.dedup();
        let more = resources.len().saturating_sub(MAX_RESOURCES);
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        resources.truncate(MAX_RESOURCES);
        format!("{DENIED}{}{more}: {why}", resources.join(", "))
    });
    other.map(str::to_owned).into_iter().chain(clauses).reduce(|all, clause| format!("{all}; {clause}"))
}

/// As much of a wrong value as an error quotes, so that what follows it is not cut off.
pub fn excerpt(text: &str) -> Text {
    match text.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("{}…", scrub(&text[..end])).into(),
        None => scrub(text),
    }
}

/// Bytes as lower-case hexadecimal digits.
pub fn hex(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len() * 2);
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    text.extend(digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])));
    text
}

/// The bytes that exactly this many hexadecimal digits stand for.
pub fn from_hex<const BYTES: usize>(digits: &str) -> Option<[u8; BYTES]> {
    // A table, since a branch for each digit is mispredicted half of the time.
    const VALUES: [u8; 256] = {
        let mut values = [u8::MAX; 256];
        let mut byte = 0;
        while byte < 128 {
            if let Some(value) = (byte as u8 as char).to_digit(16) {
                values[byte] = value as u8;
            }
            byte += 1;
        }
        values
    };
    let values = Some(digits.as_bytes()).filter(|it| it.len() == BYTES * 2)?;
    let value = |at: usize| VALUES[usize::from(values[at])];
    (0..BYTES * 2).all(|at| value(at) < 16).then(|| std::array::from_fn(|at| value(2 * at) << 4 | value(2 * at + 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_lose_their_credentials() {
        for (text, expected) in [
            ("dial postgres://app:hunter2@db/shop failed", "dial postgres://db/shop failed"),
            ("https://app:p@ss/w0rd@host/x", "https://host/x"),
            ("https://app:what?@host/x", "https://host/x"),
            ("https://host/x#access_token=abc", "https://host/x"),
            (r#"Get "https://bucket/blob?X-Amz-Signature=abc": EOF"#, r#"Get "https://bucket/blob": EOF"#),
            ("oci://registry/app@sha256:ab", "oci://registry/app@sha256:ab"),
        ] {
            assert_eq!(scrub(text), expected);
        }
    }

    #[test]
    fn text_becomes_one_capped_printable_line() {
        assert_eq!(scrub("a\n\tb\x1b[2J\u{9b}\u{202e}"), "a b\u{fffd}[2J\u{fffd}\u{fffd}");
        assert_eq!(scrub(&"é".repeat(5_000)).chars().count(), MAX_CHARS + 1);
    }

    #[test]
    fn only_so_many_hex_digits_are_read() {
        assert_eq!((from_hex("0aF9"), hex(&[0x0a, 0xf9])), (Some([0x0a, 0xf9]), "0af9".to_owned()));
        assert_eq!(["0af", "0af90", "0ag9", "0aé", "+af9"].map(from_hex::<2>), [None; 5]);
    }

    #[test]
    fn a_json_fault_does_not_quote_the_value() {
        let error = serde_json::from_str::<u32>(r#""hunter2""#).unwrap_err();
        assert_eq!(json_error(&error), "expected u32 at line 1 column 9");
    }
}
