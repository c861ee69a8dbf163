//! The certificate of one of a record's hosts.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use strum::IntoStaticStr;
use utoipa::ToSchema;

use super::Judgement;
use crate::observation::{CheckOutcome, CheckSubject, HostCheck};
use crate::reason::Reason;
use crate::time::Timestamp;
use crate::verdict::KeptCheck;

/// One word for a certificate. Clients must expect words that they do not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum CertificateState {
    /// It has expired.
    Expired,
    /// It is for another name, or is not valid yet, or the host has none.
    Invalid,
    /// cert-manager says that it could not be issued.
    Failed,
    /// cert-manager has not issued it in the time allowed.
    Stuck,
    /// cert-manager is issuing it.
    Issuing,
    /// It is about to expire, and its renewal is overdue.
    Expiring,
    /// It is for the host, and within its dates.
    Valid,
    /// It cannot be seen.
    #[serde(other)]
    Unknown,
}

#[expect(missing_docs, reason = "the names say it")]
impl CertificateState {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    pub fn of(HostCheck { outcome, problem, .. }: &HostCheck) -> Self {
        match (outcome, problem.as_ref().map(|problem| &problem.reason)) {
            (CheckOutcome::Passed, Some(reason)) if *reason == Reason::CERTIFICATE_EXPIRING => Self::Expiring,
            (CheckOutcome::Passed, _) => Self::Valid,
            (CheckOutcome::Failed, Some(reason)) if *reason == Reason::CERTIFICATE_EXPIRED => Self::Expired,
            (CheckOutcome::Failed, Some(reason)) if *reason == Reason::CERTIFICATE_FAILED => Self::Failed,
            (CheckOutcome::Failed, Some(reason)) if *reason == Reason::CERTIFICATE_STUCK => Self::Stuck,
            (CheckOutcome::Failed | CheckOutcome::Deferred, Some(reason))
                if *reason == Reason::AWAITING_CERTIFICATE =>
            {
                Self::Issuing
            }
            (CheckOutcome::Failed, _) => Self::Invalid,
            _ => Self::Unknown,
        }
    }
}

/// The certificate of one host.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostCertificate {
    /// The host.
    pub host: String,
    /// One word for it. While this is `unknown`, the issuer and the dates are the last that were seen.
    pub state: CertificateState,
    /// What is wrong with it, or why it cannot be seen; empty if it is fine.
    pub message: String,
    /// Who issued it, or is to.
    pub issuer: Option<String>,
    /// When it became valid.
    pub not_before: Option<Timestamp>,
    /// When it expires.
    pub not_after: Option<Timestamp>,
    /// The host presented it in a handshake. Otherwise all that is known is from cert-manager.
    pub served: bool,
}

impl HostCertificate {
    fn of(kept: &KeptCheck) -> Self {
        let certificate = kept.check.certificate.as_deref().cloned().unwrap_or_default();
        let is_fine = kept.check.outcome == CheckOutcome::Passed && kept.check.problem.is_none();
        Self {
            host: kept.check.host.to_string(),
            state: CertificateState::of(&kept.check),
            message: if is_fine { String::new() } else { kept.message() },
            issuer: Some(certificate.issuer.to_string()).filter(|issuer| !issuer.is_empty()),
            not_before: certificate.not_before,
            not_after: certificate.not_after,
            served: certificate.served,
        }
    }

    /// For a record that is not current.
    pub fn mark_unknown(&mut self, why: &str) {
        self.state = CertificateState::Unknown;
        why.clone_into(&mut self.message);
    }
}

impl Judgement {
    /// One for each host that is reached over TLS.
    pub fn certificates(&self) -> impl Iterator<Item = HostCertificate> {
        let checks = self.memo.checks().iter();
        checks.filter(|kept| kept.check.subject == CheckSubject::Certificate).map(HostCertificate::of)
    }

    /// The check of the host whose certificate needs attention first, if any does.
    pub fn troubled_certificate(&self) -> Option<&KeptCheck> {
        let troubled = self.memo.checks().iter().filter(|kept| kept.certificate_problem().is_some());
        troubled.min_by_key(|kept| CertificateState::of(&kept.check))
    }
}
