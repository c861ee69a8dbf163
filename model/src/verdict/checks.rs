//! What the checks of a workload's hosts mean for its state, and what is remembered of them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::conditions::{ConditionResult, ConditionStatus, NOT_SEEN, result};
use super::exposure::{ExposureProblem, Impact};
use super::kept_check::KeptCheck;
use crate::observation::{CheckOutcome, CheckSubject, HostCheck, Observation};
use crate::reason::Reason;
use crate::serde_support::is_default;
use crate::text::Text;
use crate::time::Timestamp;

/// The conditions that a record has only if it has such a check: the subject, the name, and the reason when it holds.
pub const CHECKED_STEPS: [(CheckSubject, &str, &str); 2] =
    [(CheckSubject::Certificate, "Certified", "CertificateValid"), (CheckSubject::Request, "Answering", "HostAnswers")];

/// The results that stand for a workload's hosts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct ChecksMemo {
    pub(super) kept: Box<[KeptCheck]>,
    /// The hosts that have answered a request, for any version.
    #[serde(default, skip_serializing_if = "is_default")]
    answered: BTreeSet<Text>,
    /// The versions, by name, through which no request got its status. The next version's check does not undo that.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) failed_versions: BTreeSet<Text>,
    /// The status of each of [`CHECKED_STEPS`], and since when.
    steps: [Option<(ConditionStatus, Timestamp)>; CHECKED_STEPS.len()],
}

/// What was remembered from the observation before.
#[derive(Clone, Copy)]
pub(super) struct Earlier<'a> {
    pub(super) memo: Option<&'a ChecksMemo>,
    /// An answer to a request vouches only for the version that gave it.
    pub(super) is_same_version: bool,
    pub(super) was_reached: bool,
    /// The workload has been judged before.
    pub(super) is_known: bool,
}

impl<'a> Earlier<'a> {
    /// The result that came before a check, which is one of `all`. An edit of a host or a request is no recovery, so a
    /// new check that has yet to pass takes over from a failed one that is no longer made.
    fn before(self, check: &HostCheck, all: &[HostCheck]) -> Option<&'a KeptCheck> {
        let is_same = |one: &HostCheck, other: &HostCheck| {
            (one.subject, &one.host, one.request) == (other.subject, &other.host, other.request)
        };
        let memo = self.memo.filter(|_| self.is_same_version || check.subject != CheckSubject::Request)?;
        let takes_over = match check.outcome {
            CheckOutcome::Pending | CheckOutcome::Failed => check.subject != CheckSubject::Name,
            CheckOutcome::Deferred => check.subject == CheckSubject::Request,
            _ => check.provisional,
        };
        let own = |check: &HostCheck| memo.kept.iter().find(|it| is_same(&it.check, check));
        own(check).or_else(|| {
            let added = all.iter().filter(|it| it.subject == check.subject && own(it).is_none());
            let earlier = memo.kept.iter().filter(|it| it.check.subject == check.subject);
            let dropped = earlier.filter(|it| !all.iter().any(|now| is_same(now, &it.check)));
            let (_, replaced) = added.zip(dropped).find(|(added, _)| is_same(added, check))?;
            (takes_over && replaced.fault().is_some()).then_some(replaced)
        })
    }
}

impl ChecksMemo {
    pub(super) fn of(observation: &Observation, earlier: Earlier<'_>, now: Timestamp) -> Option<Self> {
        let exposure = observation.exposure.as_deref()?;
        exposure.checks.first()?;
        let has_answered = |check: &HostCheck| earlier.memo.is_some_and(|memo| memo.answered.contains(&check.host));
        let keep = |check: &HostCheck| {
            // A network policy may refuse the collector's connections too, but then it always has.
            let is_refused = check.subject == CheckSubject::Request
                && check.outcome == CheckOutcome::Unreached
                && check.problem.is_some();
            let outcome = if is_refused && has_answered(check) { CheckOutcome::Failed } else { check.outcome };
            let check = HostCheck { outcome, ..check.clone() };
            KeptCheck::of(&check, earlier.before(&check, &exposure.checks), earlier.was_reached, earlier.is_known)
        };
        let requests = exposure.checks.iter().filter(|check| check.subject == CheckSubject::Request);
        let answered =
            requests.filter(|it| matches!(it.outcome, CheckOutcome::Passed | CheckOutcome::Failed) || has_answered(it));
        let mut memo = Self {
            kept: exposure.checks.iter().map(keep).collect(),
            answered: answered.map(|check| check.host.clone()).collect(),
            failed_versions: BTreeSet::new(),
            steps: Default::default(),
        };
        memo.failed_versions = memo.versions_that_fail(observation, exposure.hosts, earlier.memo);
        memo.steps = std::array::from_fn(|index| {
            let (subject, _, reason) = CHECKED_STEPS[index];
            let (status, ..) = memo.condition(subject, reason)?;
            let unchanged = earlier.memo.and_then(|memo| memo.steps[index]).filter(|(before, _)| *before == status);
            Some(unchanged.unwrap_or((status, now)))
        });
        Some(memo)
    }

    fn versions_that_fail(&self, observation: &Observation, hosts: u32, earlier: Option<&Self>) -> BTreeSet<Text> {
        let requests = self.kept.iter().map(|it| &it.check).filter(|it| it.subject == CheckSubject::Request);
        let outcomes = Vec::from_iter(requests.map(|it| it.outcome).filter(|it| *it != CheckOutcome::Skipped));
        if outcomes.is_empty() || outcomes.contains(&CheckOutcome::Passed) {
            return BTreeSet::new();
        }
        let has_failed = |name: &&Text| earlier.is_some_and(|it| it.failed_versions.contains(*name));
        let fails = self.obstacles(hosts).any(|it| it.impact == Impact::Stops && it.reason == Reason::NOT_ANSWERING);
        let previous = observation.previous.iter().map(|it| &it.name).filter(has_failed);
        previous.chain(fails.then_some(&observation.wanted.name)).cloned().collect()
    }

    /// The problem of each host that has one. While another host works, none does more than degrade the workload.
    pub(super) fn obstacles(&self, hosts: u32) -> impl Iterator<Item = ExposureProblem> {
        let impacts = || self.kept.iter().filter_map(|kept| Some((kept, kept.impact()?)));
        let failing = impacts().filter(|(_, impact)| *impact >= Impact::Degrades).map(|(kept, _)| &kept.check.host);
        let some_work = BTreeSet::from_iter(failing).len() < hosts as usize;
        impacts().map(move |(kept, impact)| ExposureProblem {
            impact: if some_work { impact.min(Impact::Degrades) } else { impact },
            reason: kept.check.problem.as_ref().map_or_else(|| kept.waiting_reason(), |it| it.reason.clone()),
            message: kept.message(),
            is_fault: kept.fault().is_some(),
        })
    }

    /// One condition for all hosts, by the worst of them. Of certificates that are alike, that is the first to expire.
    pub(super) fn condition(&self, subject: CheckSubject, if_true: &'static str) -> Option<ConditionResult> {
        let own = || self.kept.iter().filter(|kept| kept.check.subject == subject);
        let status = |kept: &KeptCheck| kept.check.outcome.status();
        let worst = own().min_by_key(|kept| {
            let HostCheck { problem, certificate, .. } = &kept.check;
            let rank = (status(kept) != ConditionStatus::False, status(kept) == ConditionStatus::True);
            (rank, !problem.as_ref().is_some_and(|it| it.definite), certificate.as_ref().and_then(|it| it.not_after))
        })?;
        let message = match own().filter(|kept| status(kept) == status(worst)).count() {
            1 => worst.message(),
            alike => format!("{} (1 of {alike} such hosts)", worst.message()),
        };
        Some(match (status(worst), &worst.check.problem) {
            (ConditionStatus::Unknown, _) => result(ConditionStatus::Unknown, NOT_SEEN, message),
            (status, Some(problem)) if status == ConditionStatus::False || problem.definite => {
                (status, problem.reason.clone(), message.into())
            }
            (status, _) => result(status, if_true, message),
        })
    }

    /// Each of [`CHECKED_STEPS`] that it has, with the time at which that last changed.
    pub(super) fn conditions(&self) -> impl Iterator<Item = (&'static str, ConditionResult, Timestamp)> {
        let steps = CHECKED_STEPS.into_iter().zip(self.steps);
        steps.filter_map(|((subject, name, reason), step)| Some((name, self.condition(subject, reason)?, step?.1)))
    }
}

impl CheckOutcome {
    /// The status of a condition that rests on it.
    pub fn status(self) -> ConditionStatus {
        match self {
            Self::Passed => ConditionStatus::True,
            Self::Failed => ConditionStatus::False,
            Self::Pending | Self::Deferred | Self::Unreached | Self::Skipped => ConditionStatus::Unknown,
        }
    }
}
