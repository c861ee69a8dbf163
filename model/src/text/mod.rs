//! Text from a cluster: made safe to send, and safe to show.

mod hexadecimal;
mod phrases;

use std::borrow::Cow;
use std::error::Error;

pub use self::hexadecimal::{from_hex, hex};
pub use self::phrases::{after_colon, all_obstacles, count, first_few, list_items};

/// An immutable string. Up to 23 bytes sit inline; longer ones are shared between clones.
pub type Text = smol_str::SmolStr;

/// The most characters that a piece of free text keeps.
pub const MAX_CHARS: usize = 400;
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

/// As much of a wrong value as an error quotes, so that what follows it is not cut off.
pub fn excerpt(text: &str) -> Text {
    match text.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("{}…", scrub(&text[..end])).into(),
        None => scrub(text),
    }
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
    fn a_json_fault_does_not_quote_the_value() {
        let error = serde_json::from_str::<u32>(r#""hunter2""#).unwrap_err();
        assert_eq!(json_error(&error), "expected u32 at line 1 column 9");
    }
}
