//! Why an image cannot be pulled. Runtimes give only prose, so this goes by the words in it.

use super::quoted::Quoted;

const TRANSIENT: [&str; 20] = [
    "timeout",
    "timed out",
    "time-out",
    "client.timeout",
    "request canceled",
    "deadline exceeded",
    "context canceled",
    "toomanyrequests",
    "too many requests",
    "qps exceeded",
    "rate exceeded",
    "rate limit",
    "connection reset",
    "eof",
    "internal server error",
    "bad gateway",
    "service unavailable",
    "temporary failure",
    "server misbehaving",
    // containerd has lost a layer of its own, and says "not found" of that.
    "content digest",
];
/// As containerd, CRI-O and Docker put it.
const WRONG_PLATFORM: [&str; 5] = [
    "no match for platform",
    "no image found in manifest list",
    "no image found in image index",
    "no matching manifest for",
    "cannot be used on this platform",
];
const DENIED: [&str; 6] = [
    "denied",
    "unauthorized",
    "forbidden",
    "authorization failed",
    "authentication required",
    "no basic auth credentials",
];
const MISSING: [&str; 3] = ["not found", "manifest unknown", "name unknown"];
/// What wraps a cause, beside the parts that end in a quoted image or URL.
const PREAMBLES: [&str; 4] = ["ErrImagePull: ", "desc = ", "failed to resolve image: ", "Error response from daemon: "];
/// A cause comes last, so a long one loses its start.
const MAX_WORDS: usize = 30;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PullFault {
    Missing,
    WrongPlatform,
    Denied,
    /// The next attempt may well work.
    Transient(Quoted),
    Other(Quoted),
}

impl PullFault {
    /// Reads the whole of a message, since the image is named up to four times before the cause. A bare back-off has none.
    pub(super) fn of(message: &str, image: &str) -> Option<Self> {
        let reported = match message.starts_with("Back-off pulling image") {
            true => message.split_once("\": ")?.1,
            false => message,
        };
        let prose = prose(reported, image);
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| prose.contains(&format!(" {phrase} ")));
        // The kubelet tries each credential, and lists all the errors. Only an accepted credential gets "not found".
        let authenticated = reported.contains(": not found, ") || reported.ends_with(": not found]");
        if reported.trim().is_empty() {
            None
        } else if mentions(&WRONG_PLATFORM) {
            Some(Self::WrongPlatform)
        } else if mentions(&TRANSIENT) {
            Some(Self::Transient(cause(reported)))
        } else if mentions(&DENIED) && !authenticated {
            Some(Self::Denied)
        } else if mentions(&MISSING) {
            Some(Self::Missing)
        } else {
            Some(Self::Other(cause(reported)))
        }
    }
}

/// Lower-case words with a space on either side. Names and URLs are left out, or a tag `timeout` would pass for one.
fn prose(reported: &str, image: &str) -> String {
    let is_name = |word: &str| {
        let word = word.trim_matches(|c: char| !c.is_alphanumeric());
        word.contains(['/', '@']) || word == image || image.split(':').any(|part| part == word)
    };
    let words = reported.split_whitespace().filter(|word| !is_name(word));
    let words = words.map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase());
    format!(" {} ", words.collect::<Vec<_>>().join(" "))
}

fn cause(reported: &str) -> Quoted {
    let after = |text, preamble| str::rsplit(text, preamble).next().unwrap_or_default();
    let words: Vec<&str> = PREAMBLES.into_iter().fold(after(reported, "\": "), after).split_whitespace().collect();
    Quoted::new(&words[words.len().saturating_sub(MAX_WORDS)..].join(" "))
}

#[cfg(test)]
mod tests {
    use super::PullFault::*;
    use super::*;

    #[test]
    fn each_runtimes_words_are_read_however_long_the_image() {
        let image = format!("r.test/{}:geofence-timeout", "team/".repeat(40));
        let containerd = |cause: &str| format!("failed to pull and unpack image \"{image}\": {cause}");
        let transfer = |cause: &str| containerd(&format!("failed to resolve image: {cause}"));
        let cri_o = |cause: &str| format!("initializing source docker://{image}: {cause}");
        let anonymous = containerd("failed to fetch anonymous token: unexpected status: 401 Unauthorized");
        for (text, expected) in [
            (transfer(&format!("{image}: not found")), Missing),
            (containerd(&format!("failed to resolve reference \"{image}\": {image}: not found")), Missing),
            (cri_o("reading manifest geofence-timeout in r.test/a: manifest unknown"), Missing),
            (format!("[{}, {anonymous}]", transfer(&format!("{image}: not found"))), Missing),
            (
                transfer("failed to authorize: unexpected status from GET request to https://r.test/t: 403 Forbidden"),
                Denied,
            ),
            (format!("Error response from daemon: pull access denied for {image}, repository does not exist"), Denied),
            (containerd("no match for platform in manifest: not found"), WrongPlatform),
            (format!("[{}, {anonymous}]", containerd("no match for platform in manifest: not found")), WrongPlatform),
            (cri_o("no image found in image index for architecture \"arm64\", variant \"v8\""), WrongPlatform),
            ("no matching manifest for linux/arm64/v8 in the manifest list entries".to_owned(), WrongPlatform),
            (
                transfer("Head \"https://r.test/v2/\": dial tcp: i/o timeout"),
                Transient(Quoted::new("dial tcp: i/o timeout")),
            ),
            (transfer("(Client.Timeout exceeded)"), Transient(Quoted::new("(Client.Timeout exceeded)"))),
            (transfer("504 Gateway Time-out"), Transient(Quoted::new("504 Gateway Time-out"))),
            (transfer("429 Too Many Requests"), Transient(Quoted::new("429 Too Many Requests"))),
            (
                containerd("content digest sha256:ab: not found"),
                Transient(Quoted::new("content digest sha256:ab: not found")),
            ),
            (transfer("Head \"https://r.test/v2/\": connection refused"), Other(Quoted::new("connection refused"))),
        ] {
            let back_off = format!("Back-off pulling image \"{image}\": ErrImagePull: {text}");
            assert_eq!(PullFault::of(&text, &image).as_ref(), Some(&expected), "{text}");
            assert_eq!(PullFault::of(&back_off, &image), Some(expected), "{back_off}");
        }
        assert_eq!(PullFault::of(&format!("Back-off pulling image \"{image}\""), &image), None);
    }
}
