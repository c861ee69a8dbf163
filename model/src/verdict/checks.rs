//! What the checks of a workload's hosts mean for its state, and what is remembered of them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::conditions::{ConditionResult, ConditionStatus, NOT_SEEN, result};
use super::exposure::{ExposureProblem, Impact, has_private_suffix};
use crate::observation::{CheckOutcome, CheckSubject, Exposure, HostCheck, Problem};
use crate::reason::Reason;
use crate::serde_support::is_default;
use crate::text::Text;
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
    /// It stands in for a check that is under way, as after a collector's start.
    #[serde(default, skip_serializing_if = "is_default")]
    is_repeated: bool,
}

impl KeptCheck {
    fn of(check: &HostCheck, before: Option<&Self>, Earlier { was_reached, is_known, .. }: Earlier<'_>) -> Self {
        use CheckOutcome::{Deferred, Failed, Passed, Pending, Skipped, Unreached};
        let has_passed = check.outcome == Passed || before.is_some_and(|it| it.has_passed);
        let has_waited = (check.outcome != Deferred).then(|| check.problem.as_ref().is_none_or(|it| it.definite));
        let established = before.and_then(|it| it.established).or(has_waited);
        let awaited =
            check.outcome == Pending && before.map_or(is_known, |it| it.awaited || it.check.outcome != Pending);
        let mut kept =
            Self { check: check.clone(), outdated: false, has_passed, established, awaited, is_repeated: false };
        let is_served = |check: &HostCheck| check.certificate.as_ref().is_some_and(|certificate| certificate.served);
        match (check.outcome, before) {
            (Pending, Some(before)) if matches!(before.check.outcome, Passed | Failed | Unreached) => {
                return Self { is_repeated: true, ..before.clone() };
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
        Self { outdated: true, is_repeated: false, ..self.clone() }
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

    fn waiting_reason(&self) -> Reason {
        match self.check.subject {
            CheckSubject::Name => Reason::AWAITING_DNS,
            CheckSubject::Certificate => Reason::AWAITING_CERTIFICATE,
            CheckSubject::Request | CheckSubject::Other => Reason::AWAITING_ANSWER,
        }
    }

    /// The reason and the message, if it is under way.
    pub(super) fn awaited_result(&self) -> Option<(Reason, String)> {
        let message = match self.check.outcome {
            CheckOutcome::Pending => self.message(),
            _ if self.is_repeated => format!("host {} is being checked again", self.check.host),
            _ => return None,
        };
        Some((self.waiting_reason(), message))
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
    /// The hosts that have answered a request, for any version.
    #[serde(default, skip_serializing_if = "is_default")]
    answered: BTreeSet<Text>,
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
            outcome => outcome == CheckOutcome::Deferred && check.subject == CheckSubject::Request,
        };
        let is_replaced = |it: &&KeptCheck| {
            it.fault().is_some() && it.check.subject == check.subject && !all.iter().any(|now| is_same(now, &it.check))
        };
        let own = memo.kept.iter().find(|it| is_same(&it.check, check));
        own.or_else(|| memo.kept.iter().filter(|_| takes_over).find(is_replaced))
    }
}

impl ChecksMemo {
    pub(super) fn of(exposure: &Exposure, earlier: Earlier<'_>, now: Timestamp) -> Option<Self> {
        exposure.checks.first()?;
        let has_answered = |check: &HostCheck| earlier.memo.is_some_and(|memo| memo.answered.contains(&check.host));
        let keep = |check: &HostCheck| {
            // A network policy may refuse the collector's connections too, but then it always has.
            let is_refused = check.subject == CheckSubject::Request
                && check.outcome == CheckOutcome::Unreached
                && check.problem.is_some();
            let outcome = if is_refused && has_answered(check) { CheckOutcome::Failed } else { check.outcome };
            let check = HostCheck { outcome, ..check.clone() };
            KeptCheck::of(&check, earlier.before(&check, &exposure.checks), earlier)
        };
        let requests = exposure.checks.iter().filter(|check| check.subject == CheckSubject::Request);
        let answered =
            requests.filter(|it| matches!(it.outcome, CheckOutcome::Passed | CheckOutcome::Failed) || has_answered(it));
        let mut memo = Self {
            kept: exposure.checks.iter().map(keep).collect(),
            answered: answered.map(|check| check.host.clone()).collect(),
            steps: Default::default(),
        };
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
