//! What a collector found out about a workload's hosts: from DNS, from cert-manager, and by connecting to them.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::Problem;
use crate::digest::Digest;
use crate::serde_support::is_default;
use crate::text::Text;
use crate::time::Timestamp;

/// One check of one host.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[expect(missing_docs, reason = "the names say it")]
pub struct HostCheck {
    pub subject: CheckSubject,
    pub host: Text,
    /// Tells a request from the one that was asked for before.
    pub request: Option<Digest>,
    pub outcome: CheckOutcome,
    /// It passed, but on too few requests to rule out that some fail.
    #[serde(skip_serializing_if = "is_default")]
    pub provisional: bool,
    /// For a check that failed, the fault, which is not definite while waiting may mend it. For one that passed or
    /// was not reached, a warning. For one that has yet to be made, the wait for that, until it ends.
    pub problem: Option<Box<Problem>>,
    /// What was found, or why nothing was, where no problem says so.
    #[serde(skip_serializing_if = "is_default")]
    pub detail: Text,
    pub certificate: Option<Box<Certificate>>,
}

impl HostCheck {
    /// What was found, or why nothing was.
    pub fn message(&self) -> &Text {
        self.problem.as_ref().map_or(&self.detail, |problem| &problem.message)
    }
}

/// What is checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CheckSubject {
    /// Whether the host resolves. The endpoint's own host is in [`super::Exposure::dns`] instead.
    Name,
    /// Whether a client would accept the host's certificate, whoever issued it.
    Certificate,
    /// Whether the request that `adsum/check` describes gets its status.
    Request,
    /// Something from a newer release.
    #[default]
    #[serde(other)]
    Other,
}

/// How a check came out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it")]
pub enum CheckOutcome {
    Passed,
    Failed,
    /// It is under way, as after a collector's start.
    Pending,
    /// It is not made for now, as while no replica is ready.
    Deferred,
    /// It was tried, and the host could not be reached.
    Unreached,
    /// It is not made, or not allowed.
    #[default]
    #[serde(other)]
    Skipped,
}

/// A host's certificate, which may have yet to be issued.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Certificate {
    pub issuer: Text,
    pub not_before: Option<Timestamp>,
    pub not_after: Option<Timestamp>,
    /// The host presented it. Otherwise this is cert-manager's word.
    #[serde(skip_serializing_if = "is_default")]
    pub served: bool,
}
