//! What the checks of a workload's hosts mean for its state, and what is remembered of them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::conditions::{ConditionResult, ConditionStatus, NOT_SEEN, result};
use super::exposure::{ExposureProblem, Impact, has_private_suffix};
use crate::observation::{CheckOutcome, CheckSubject, Exposure, HostCheck, Problem};
use crate::reason::Reason;
use crate::serde_support::is_default;
use crate::time::Timestamp;

/// The conditions that a record has only if it has such a check: the subject, the name, and the reason when it holds.
pub const CHECKED_STEPS: [(CheckSubject, &str, &str); 2] =
    [(CheckSubject::Certificate, "Certified", "CertificateValid"), (CheckSubject::Request, "Answering", "HostAnswers")];

/// The result that stands for one check. An earlier one does while the collector has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KeptCheck {
    /// The result.
    pub check: HostCheck,
    /// It found a problem, and has since not been made.
    #[serde(default, skip_serializing_if = "is_default")]
    outdated: bool,
    /// It has passed at some time, so a failure is no wait.
    #[serde(default, skip_serializing_if = "is_default")]
    has_passed: bool,
    /// Whether its wait had already ended when it was first made.
    #[serde(default, skip_serializing_if = "is_default")]
    established: Option<bool>,
    /// It is new to a workload that was known before, so its result is waited for even though the wait has ended.
    #[serde(default, skip_serializing_if = "is_default")]
    awaited: bool,
}

impl KeptCheck {
    fn of(check: &HostCheck, before: Option<&Self>, Earlier { was_reached, is_known, .. }: Earlier<'_>) -> Self {
        use CheckOutcome::{Deferred, Failed, Passed, Pending, Skipped, Unreached};
        let has_passed = check.outcome == Passed || before.is_some_and(|it| it.has_passed);
        let has_waited = (check.outcome != Deferred).then(|| check.problem.as_ref().is_none_or(|it| it.definite));
        let established = before.and_then(|it| it.established).or(has_waited);
        let awaited =
            check.outcome == Pending && before.map_or(is_known, |it| it.awaited || it.check.outcome != Pending);
        let mut kept = Self { check: check.clone(), outdated: false, has_passed, established, awaited };
        let is_served = |check: &HostCheck| check.certificate.as_ref().is_some_and(|certificate| certificate.served);
        match (check.outcome, before) {
            (Pending, Some(before)) if matches!(before.check.outcome, Passed | Failed | Unreached) => {
                return before.clone();
            }
            // That a host cannot be reached is no sign that it has recovered.
            (Deferred | Unreached, Some(before)) if before.check.outcome == Failed => return before.outdated(),
            // Nor is cert-manager's word, since the host may not have been given the new certificate.
            (Passed | Deferred | Unreached, Some(before))
                if before.certificate_problem().is_some() && is_served(&before.check) && !is_served(check) =>
            {
                return before.outdated();
            }
            (Pending | Deferred | Unreached, Some(before)) if check.certificate.is_none() => {
                kept.check.certificate = before.check.certificate.clone();
            }
            (Failed, Some(before)) => {
                // A version that starts again from zero replicas gets its wait again.
                let had_worked = has_passed && (was_reached || check.subject != CheckSubject::Request);
                let was_definite = before.fault().is_some_and(|it| it.definite);
                kept.check.problem.iter_mut().for_each(|problem| problem.definite |= had_worked || was_definite);
            }
            (Passed | Failed | Pending | Deferred | Unreached | Skipped, _) => {}
        }
        kept
    }

    fn outdated(&self) -> Self {
        Self { outdated: true, ..self.clone() }
    }

    fn fault(&self) -> Option<&Problem> {
        self.check.problem.as_deref().filter(|_| self.check.outcome == CheckOutcome::Failed)
    }

    /// What is wrong with a certificate and will not pass by waiting, even if the host still works.
    pub fn certificate_problem(&self) -> Option<&Problem> {
        self.check.problem.as_deref().filter(|it| it.definite && self.check.subject == CheckSubject::Certificate)
    }

    /// The result in words.
    pub fn message(&self) -> String {
        format!("{}{}", self.check.message(), if self.outdated { " (when last checked)" } else { "" })
    }

    /// That of its problem, or else that of waiting for its result.
    pub(super) fn reason(&self) -> Reason {
        match (&self.check.problem, self.check.subject) {
            (Some(problem), _) => problem.reason.clone(),
            (None, CheckSubject::Name) => Reason::AWAITING_DNS,
            (None, CheckSubject::Certificate) => Reason::AWAITING_CERTIFICATE,
            (None, _) => Reason::AWAITING_ANSWER,
        }
    }

    fn impact(&self) -> Option<Impact> {
        let HostCheck { subject, host, outcome, problem, .. } = &self.check;
        let Some(problem) = problem else {
            if self.awaited {
                return Some(Impact::Waits);
            }
            // Its owner asked for this check, and must learn that the state does not rest on it.
            return (*subject == CheckSubject::Request && *outcome == CheckOutcome::Unreached).then_some(Impact::Noted);
        };
        let is_unfamiliar = !self.has_passed && (self.established == Some(true) || has_private_suffix(host));
        Some(match (subject, outcome) {
            (_, CheckOutcome::Passed | CheckOutcome::Unreached) | (CheckSubject::Other, _) => Impact::Noted,
            // It may be a name that only its users can resolve.
            (CheckSubject::Name, CheckOutcome::Failed) if is_unfamiliar => Impact::Noted,
            _ if !problem.definite => Impact::Waits,
            (CheckSubject::Name, _) => Impact::Degrades,
            // Its users may reach it another way, or have always been told to accept its certificate.
            (CheckSubject::Certificate, _) if is_unfamiliar && problem.reason != Reason::CERTIFICATE_EXPIRED => {
                Impact::Fails
            }
            _ if problem.reason == Reason::SOME_REQUESTS_FAIL => Impact::Fails,
            _ => Impact::Stops,
        })
    }
}

/// The results that stand for a workload's hosts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct ChecksMemo {
    pub(super) kept: Box<[KeptCheck]>,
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

impl ChecksMemo {
    pub(super) fn of(exposure: &Exposure, earlier: Earlier<'_>, now: Timestamp) -> Option<Self> {
        exposure.checks.first()?;
        let keep = |check: &HostCheck| {
            let all = earlier.memo.iter().flat_map(|memo| &memo.kept);
            let mut usable = all.filter(|_| earlier.is_same_version || check.subject != CheckSubject::Request);
            let before = usable.find(|it| {
                (it.check.subject, &it.check.host, it.check.request) == (check.subject, &check.host, check.request)
            });
            KeptCheck::of(check, before, earlier)
        };
        let mut memo = Self { kept: exposure.checks.iter().map(keep).collect(), steps: Default::default() };
        memo.steps = std::array::from_fn(|index| {
            let (subject, _, reason) = CHECKED_STEPS[index];
            let (status, ..) = memo.condition(subject, reason)?;
            let unchanged = earlier.memo.and_then(|memo| memo.steps[index]).filter(|(before, _)| *before == status);
            Some(unchanged.unwrap_or((status, now)))
        });
        Some(memo)
    }

    /// The problem of each host that has one. While another host works, none does more than degrade the workload.
    pub(super) fn obstacles(&self, hosts: u32) -> impl Iterator<Item = ExposureProblem> {
        let impacts = || self.kept.iter().filter_map(|kept| Some((kept, kept.impact()?)));
        let failing = impacts().filter(|(_, impact)| *impact >= Impact::Degrades).map(|(kept, _)| &kept.check.host);
        let some_work = BTreeSet::from_iter(failing).len() < hosts as usize;
        impacts().map(move |(kept, impact)| ExposureProblem {
            impact: if some_work { impact.min(Impact::Degrades) } else { impact },
            reason: kept.reason(),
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
