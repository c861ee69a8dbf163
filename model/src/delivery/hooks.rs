//! The hooks of the latest attempt to deliver a release.
//!
//! Nothing that can be read numbers Helm's attempts. But Helm stops at a hook that fails, and applies nothing while one
//! runs. So whatever was applied after a hook began, or began after it ended, is of a later attempt.

use std::time::Duration;

use super::charts::ONE_UPGRADE;
use super::evidence::{MemberEvidence, ReleaseEvidence};
use crate::observation::RunStatus;
use crate::reason::Reason;
use crate::release::SyncPhase;
use crate::text::after_colon;
use crate::verdict::KeptRun;

/// How far the clock of a management cluster may be ahead of its destination's.
const CLOCK_SLACK: Duration = Duration::from_secs(5);
/// What is this much older than a release's last change is not something that the release brought.
pub(crate) const SAME_RELEASE: Duration = Duration::from_secs(60);

/// A hook, with its newest run.
#[derive(Clone, Copy)]
pub(crate) struct Hook<'e> {
    pub(crate) member: &'e MemberEvidence<'e>,
    pub(crate) kept: &'e KeptRun,
    /// Nothing ties it to what is looked for, or to anything else.
    pub(crate) is_uncertain: bool,
    /// The members have what is looked for, so the attempt that brought it got past any hook that comes first.
    pub(crate) is_later: bool,
    /// It failed, and the members were changed straight after, as `helm upgrade --atomic` does to roll them back.
    pub(crate) is_rolled_back: bool,
}

impl<'e> Hook<'e> {
    fn of(member: &'e MemberEvidence<'e>) -> Option<Self> {
        let kept = member.judged.filter(|_| member.is_hook())?.memo.runs().max_by_key(|kept| kept.run.started)?;
        Some(Self { member, kept, is_uncertain: false, is_later: false, is_rolled_back: false })
    }

    pub(crate) fn comes_first(&self) -> bool {
        self.member.membership().is_some_and(|it| it.comes_first)
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.kept.run.counts_as_failed()
    }

    pub(crate) fn is_running(&self) -> bool {
        !self.kept.run.status.is_finished()
    }

    /// Such as `job migrate exited with code 1`.
    pub(crate) fn message(&self) -> String {
        let run = &self.kept.run;
        let subject = format!("{} {}", self.member.key.kind.0.to_ascii_lowercase(), run.name);
        let exit = run.cause.as_ref().filter(|cause| cause.reason == Reason::CONTAINER_EXITED);
        let exit = exit.and_then(|cause| cause.message.get(cause.message.find("exited with")?..));
        let cause = after_colon(&self.kept.message());
        match (run.status, exit) {
            (RunStatus::Successful, _) => format!("{subject} completed"),
            (RunStatus::Failed, Some(exit)) => format!("{subject} {exit}"),
            (RunStatus::Failed | RunStatus::Removed, _) => format!("{subject} failed{cause}"),
            _ if self.has_failed() => format!("{subject} is stuck{cause}"),
            _ => format!("waiting for {subject} to complete{cause}"),
        }
    }
}

impl<'e> ReleaseEvidence<'e> {
    /// The hooks that no later attempt has overtaken, and those whose failure may have been rolled back.
    pub(super) fn latest_hooks(&'e self) -> Vec<Hook<'e>> {
        let all = Vec::from_iter(self.members.iter().filter_map(Hook::of));
        let last_applied = self.last_applied();
        let sync = self.syncs.first().map(|sync| &sync.status);
        let failed_at = |hook: &Hook<'_>| hook.kept.run.finished.filter(|_| hook.has_failed());
        let is_followed =
            |hook: &Hook<'_>| failed_at(hook).is_some_and(|ended| all.iter().any(|it| it.kept.run.started > ended));
        let is_overtaken = |hook: &Hook<'_>| {
            let run = &hook.kept.run;
            let is_earlier = match sync {
                // Argo CD applies the rest of a wave while that wave's hooks run.
                Some(sync) if let Some(began) = sync.tried_at => run.started + CLOCK_SLACK < began,
                _ => last_applied > Some(run.started),
            };
            is_followed(hook) || is_earlier || sync.is_some_and(|sync| sync.phase == SyncPhase::Idle)
        };
        let counts = |hook: &Hook<'_>| match hook.kept.run.status {
            RunStatus::Successful => hook.kept.run.finished.map(|it| it + SAME_RELEASE) >= last_applied,
            RunStatus::Removed if !hook.has_failed() => false,
            _ => !is_overtaken(hook),
        };
        // A hook that comes first leaves nothing to roll back, so a change after it is another attempt's.
        let is_rolled_back = |hook: &Hook<'_>| {
            let is_changed_at_once = failed_at(hook).is_some_and(|it| Some(it + ONE_UPGRADE) >= last_applied);
            sync.is_none() && is_changed_at_once && !hook.comes_first() && !is_followed(hook)
        };
        let kept = |hook: &Hook<'e>| match counts(hook) {
            true => Some(*hook),
            false => is_rolled_back(hook).then_some(Hook { is_rolled_back: true, ..*hook }),
        };
        all.iter().filter_map(kept).collect()
    }
}
