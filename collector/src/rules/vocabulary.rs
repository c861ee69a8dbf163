//! The words that operators use in the names of conditions, reasons, phases and fields.

use super::path::MAX_VALUE_BYTES;

/// The beginnings of words that tell of a fault.
#[rustfmt::skip]
pub(super) const FAULT: &[&str] = &[
    "abort", "backoff", "bad", "blocked", "broken", "cannot", "conflict", "corrupt", "crash", "critical", "deadline",
    "degrad", "denied", "disconnect", "err", "exceed", "exception", "exhaust", "expired", "fail", "fallback", "fatal",
    "fault", "forbidden", "inconsistent", "incompatible", "insufficient", "invalid", "lost", "misconfig", "mismatch",
    "missing", "offline", "orphan", "partial", "pressure", "problem", "recoverable", "refus", "reject", "stall",
    "stuck", "terminal", "timeout", "unable", "unauth", "unavail", "unhealthy", "unreach", "unready", "unrecover",
    "unschedul", "unsupported",
];
/// These hold such a word, and name a feature or a setting.
const FEATURES: &[&str] = &["failback", "failover", "failure domain", "fault toleran", "max unavailable"];
/// Words that tell of a fault only as a whole phase or health.
pub(super) const FAULT_PHASES: &[&str] = &["red", "down"];
pub(super) const WARNING_PHASES: &[&str] = &["amber", "inactive", "terminated", "warn", "warning", "yellow"];
/// The beginnings of words that tell of work under way.
#[rustfmt::skip]
pub(super) const WORK: &[&str] = &[
    "applying", "await", "bootstrapping", "building", "configuring", "creating", "deleting", "deploying",
    "initializing", "initialising", "installing", "issuing", "migrating", "pending", "preparing", "processing",
    "progress", "provisioning", "reconciling", "restarting", "restoring", "rolling", "scaling", "scheduling",
    "starting", "stopping", "syncing", "terminating", "updating", "upgrading", "wait",
];
pub(super) const REST: &[&str] = &["hibernat", "paused", "stopped", "suspend"];
/// The last words of conditions that should be true.
#[rustfmt::skip]
const GOOD: &[&str] = &[
    "accepted", "admitted", "applied", "approved", "available", "bound", "compliant", "configured", "connected",
    "created", "deployed", "established", "health", "healthy", "initialized", "installed", "ok", "online", "programmed",
    "provisioned", "quorum", "reachable", "ready", "reconciled", "refs", "released", "resolved", "running", "scheduled",
    "succeeded", "success", "successful", "sync", "synced", "synchronized", "valid", "validated", "verified",
];

/// The words of `DiskFull`, `NOT_READY` or `in progress`, in lower case.
pub(super) fn words(text: &str) -> Vec<String> {
    let letters = Vec::from_iter(text[..text.floor_char_boundary(MAX_VALUE_BYTES)].chars());
    let mut spaced = String::new();
    for (position, letter) in letters.iter().enumerate() {
        let is_lower = |at: Option<usize>| at.and_then(|at| letters.get(at)).is_some_and(|it| it.is_lowercase());
        if letter.is_uppercase() && (is_lower(position.checked_sub(1)) || is_lower(Some(position + 1))) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

pub(super) fn has_any(words: &[String], starts: &[&str]) -> bool {
    words.iter().any(|word| starts.iter().any(|start| word.starts_with(start)))
}

pub(super) fn is_negated(words: &[String]) -> bool {
    words.iter().any(|word| ["no", "not", "without"].contains(&word.as_str()))
}

pub(super) fn ends_in(words: &[String], lasts: &[&str]) -> bool {
    words.last().is_some_and(|last| lasts.contains(&last.as_str()))
}

/// Such as `Synced` or `MachinesUpToDate`, which should be true.
pub(super) fn names_a_good(words: &[String]) -> bool {
    ends_in(words, GOOD) || words.concat().ends_with("uptodate")
}

/// Such as `Degraded`, `DiskFull` or `FailedNoSpace`, and unlike `NoErrors` or `FailoverEnabled`.
pub(super) fn names_a_failure(words: &[String]) -> bool {
    let affirmed = words.split(|word| is_negated(std::slice::from_ref(word))).next().unwrap_or_default();
    let text = FEATURES.iter().fold(format!(" {} ", affirmed.join(" ")), |text, feature| text.replace(feature, " "));
    FAULT.iter().any(|start| text.contains(&format!(" {start}")))
        || text.contains(" out of ")
        || text.ends_with(" full ")
}

/// A failure, or the lack of something good, such as `NotReady`.
pub(super) fn names_a_fault(words: &[String]) -> bool {
    let is_lack = is_negated(words) && !has_any(words, FAULT) && (names_a_good(words) || ends_in(words, &["found"]));
    is_lack || names_a_failure(words)
}
