//! Why an image cannot be pulled. Runtimes give only prose, so this goes by the words in it.

use adsum_model::reason::Reason;

use super::diagnosis::Finding;

const PASSING: [&str; 11] = [
    "timeout",
    "timed out",
    "deadline exceeded",
    "toomanyrequests",
    "too many requests",
    "qps exceeded",
    "connection reset",
    "eof",
    "internal server error",
    "bad gateway",
    "service unavailable",
];
const DENIED: [&str; 5] = ["denied", "unauthorized", "forbidden", "authorization failed", "authentication required"];
const MISSING: [&str; 3] = ["not found", "manifest unknown", "name unknown"];

pub(super) fn pull_problem(image: &str, waiting: &str, said: &str, hiccup_over: impl Fn() -> bool) -> Option<Finding> {
    let finding = |reason, what: &str, passing: bool| {
        Some(Finding { reason, message: format!("image {image} {what}"), definite: !passing || hiccup_over() })
    };
    let cause = match waiting {
        "InvalidImageName" => return finding(Reason::IMAGE_INVALID, "is not a valid name", false),
        "ErrImageNeverPull" => {
            return finding(Reason::IMAGE_NOT_FOUND, "is not on the node, and may not be pulled", false);
        }
        "ImagePullBackOff" if said.starts_with("Back-off pulling image") => said.split_once("\": ").unzip().1,
        "ImagePullBackOff" | "ErrImagePull" | "RegistryUnavailable" | "ImageInspectError" => Some(said),
        _ => return None,
    };
    let Some(cause) = cause.map(|cause| cause.trim_start_matches("ErrImagePull: ")).filter(|cause| !cause.is_empty())
    else {
        return finding(Reason::IMAGE_PULL_BACK_OFF, "cannot be pulled", true);
    };
    // Names and URLs are left out of the search, or an image called `timeout` would pass for one.
    let prose: Vec<&str> = cause.split(' ').filter(|word| !word.contains('/') || *word == "i/o").collect();
    let prose = prose.join(" ").replace(image, "").to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| prose.contains(phrase));
    let passing = mentions(&PASSING) || waiting == "RegistryUnavailable";
    if !passing && mentions(&DENIED) {
        finding(
            Reason::IMAGE_PULL_DENIED,
            "cannot be pulled: the registry denies access, or has no such repository",
            false,
        )
    } else if !passing && mentions(&MISSING) {
        finding(Reason::IMAGE_NOT_FOUND, "was not found", false)
    } else {
        let after_url = cause.rsplit_once("\": ").map_or(cause, |(_, rest)| rest);
        finding(Reason::IMAGE_PULL_FAILED, &format!("cannot be pulled: {after_url}"), passing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_hiccup_gets_an_allowance() {
        for (waiting, said, expected) in [
            ("ErrImagePull", "r.test/timeout:1: not found", "ImageNotFound true"),
            ("ErrImagePull", "pull access denied, repository does not exist", "ImagePullDenied true"),
            ("ErrImagePull", r#"Head "https://r.test/v2/": dial tcp: connection refused"#, "ImagePullFailed true"),
            ("ErrImagePull", r#"Head "https://r.test/v2/": dial tcp: i/o timeout"#, "ImagePullFailed false"),
            ("ErrImagePull", "429 Too Many Requests", "ImagePullFailed false"),
            ("ImagePullBackOff", r#"Back-off pulling image "r.test/timeout:1""#, "ImagePullBackOff false"),
            ("ImagePullBackOff", r#"Back-off pulling image "a": ErrImagePull: manifest unknown"#, "ImageNotFound true"),
            ("InvalidImageName", "", "ImageInvalid true"),
        ] {
            let finding = pull_problem("r.test/timeout:1", waiting, said, || false).unwrap();
            assert_eq!(format!("{} {}", finding.reason.0, finding.definite), expected, "{said}");
            assert!(pull_problem("r.test/timeout:1", waiting, said, || true).unwrap().definite);
        }
    }
}
