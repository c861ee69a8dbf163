//! The gate's outcome for what stands ahead of a release's workloads: its hooks and its GitOps tool.

use std::time::Duration;

use crate::api::GateOutcome::{Failed, Passed, Pending, Unknown};
use crate::api::{GateMember, GateOutcome, Stage};
use crate::delivery::{Hook, Obstacle, ReleaseEvidence};
use crate::gate::terms::GateTerms;
use crate::time::{Timestamp, short_age};

/// A wait may begin just before the attempt that it is for. That has at least this long to replace an earlier failure.
const NEW_ATTEMPT_ALLOWANCE: Duration = Duration::from_secs(5);
/// A failure that nothing ties to the target counts as the target's only if it came this shortly before the wait.
const RECENT_FAILURE: Duration = Duration::from_secs(60);

pub(super) fn row(workload: String, outcome: GateOutcome, code: &str, message: String) -> GateMember {
    GateMember { workload, outcome, code: code.into(), message, version: String::new(), ready: 0, desired: 0 }
}

/// The name of a row that is about a release as a whole.
pub(super) fn title(release: &ReleaseEvidence<'_>) -> String {
    release.name().map_or("workloads in no release".to_owned(), |name| format!("release {name}"))
}

/// No workload has a space in its name.
pub(super) fn is_of_a_release(row: &GateMember) -> bool {
    row.workload.contains(' ')
}

/// A failure that was first seen at `since`.
struct Failure {
    since: Timestamp,
    is_uncertain: bool,
    /// The tool will not try again by itself.
    is_final: bool,
    message: String,
}

/// How long before the wait something happened; nothing if that was during it, or the caller does not wait.
fn age_at_start(time: Timestamp, terms: &GateTerms, now: Timestamp) -> Option<Duration> {
    terms.waited.map(|waited| now - waited).filter(|began| time < *began).map(|began| began.since(time))
}

impl Failure {
    fn outcome(self, terms: &GateTerms, now: Timestamp) -> (GateOutcome, String) {
        let Self { since, is_uncertain, is_final, message } = self;
        let began = terms.waited.map(|waited| now - waited);
        let allowance = match (is_final, age_at_start(since, terms, now)) {
            (false, _) => terms.patience,
            (true, None) => Duration::ZERO,
            (true, Some(_)) if terms.target.current => terms.patience.min(NEW_ATTEMPT_ALLOWANCE),
            // The older it is, the likelier it is that the wait is for another attempt.
            (true, Some(age)) => terms.patience.min(age.max(NEW_ATTEMPT_ALLOWANCE)),
        };
        if is_uncertain && since + RECENT_FAILURE < began.unwrap_or(now) {
            (Pending, format!("waiting for another attempt; in the last, {message}"))
        } else if now.since(since.max(began.unwrap_or(since))) >= allowance {
            (Failed, message)
        } else {
            (Pending, format!("failing, with {} to heal: {message}", short_age(allowance)))
        }
    }
}

/// Nothing for a hook that had stopped some later attempt before the wait began.
pub(super) fn of_hook(hook: &Hook<'_>, terms: &GateTerms, now: Timestamp) -> Option<GateMember> {
    let member = hook.member;
    let had_failed = hook.has_failed() && member.timeline.trouble_since < now - terms.waited.unwrap_or_default();
    let (outcome, code, message) = match &member.unseen {
        _ if had_failed && hook.is_later && !terms.target.current => return None,
        Some(why) => (Unknown, Stage::NotSeen.code(), why.to_string()),
        None if hook.has_failed() => {
            let since = member.timeline.trouble_since;
            let is_uncertain = hook.is_uncertain || hook.is_rolled_back;
            let age = age_at_start(since, terms, now).filter(|age| *age > NEW_ATTEMPT_ALLOWANCE);
            let age = age.map(|age| format!(", {} before the wait began", short_age(age))).unwrap_or_default();
            // A rollback then changes no workload, and so cannot be seen.
            let may_be_undone = had_failed && hook.comes_first() && terms.target.current;
            let advice =
                if may_be_undone { "; if you have rolled back since, name the version to wait for" } else { "" };
            let message = format!("hook failed: {}{age}{advice}", hook.message());
            let (outcome, message) =
                Failure { since, is_uncertain, is_final: !hook.is_running(), message }.outcome(terms, now);
            (outcome, Stage::HookFailed.code(), message)
        }
        None if hook.is_running() => (Pending, "AwaitingHook", hook.message()),
        None => (Passed, "Completed", hook.message()),
    };
    Some(GateMember {
        version: hook.kept.run.label.to_string(),
        ..row(member.key.short_name(), outcome, code, message)
    })
}

pub(super) fn of_obstacle(title: String, obstacle: &Obstacle, terms: &GateTerms, now: Timestamp) -> GateMember {
    let Obstacle { stage, message, since, is_uncertain } = obstacle.clone();
    let failure = |is_final, message| Failure { since, is_uncertain, is_final, message }.outcome(terms, now);
    let (outcome, message) = match stage {
        Stage::NotSeen => (Unknown, message),
        Stage::HookFailed => failure(true, format!("hook failed: {message}")),
        Stage::SyncFailed => failure(false, message),
        _ => (Pending, message),
    };
    row(title, outcome, stage.code(), message)
}
