//! The result that stands for one check of one host, and how much it weighs.

use serde::{Deserialize, Serialize};

use super::exposure::{Impact, has_private_suffix};
use crate::observation::{CheckOutcome, CheckSubject, HostCheck, Problem};
use crate::reason::Reason;
use crate::serde_support::is_default;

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
    pub(super) fn of(check: &HostCheck, before: Option<&Self>, was_reached: bool, is_known: bool) -> Self {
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
            // Nor are a few passes, where only some requests failed.
            (Passed, Some(before))
                if check.provisional && before.fault().is_some_and(|it| it.reason == Reason::SOME_REQUESTS_FAIL) =>
            {
                return before.outdated();
            }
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

    pub(super) fn fault(&self) -> Option<&Problem> {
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

    pub(super) fn waiting_reason(&self) -> Reason {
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

    pub(super) fn impact(&self) -> Option<Impact> {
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
