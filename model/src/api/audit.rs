//! Attempts to reach into a replica.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::Role;
use crate::names::{Kind, LocationName};
use crate::session::Action;
use crate::time::Timestamp;

/// What the aggregator decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum AuditOutcome {
    /// The collector was told to start it.
    Granted,
    /// It was not.
    Refused,
}

/// One attempt. This is also a stored format: a new field needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AuditEntry {
    /// Random. The collector's own log has it too.
    pub id: String,
    /// When it was made.
    pub time: Timestamp,
    /// The id of the token that made it.
    pub token: String,
    /// That token's note, or the name of the person who signed in.
    pub token_name: String,
    /// The OpenID Connect issuer that vouched for that person.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issuer: Option<String>,
    /// The issuer's lasting name for them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// That token's role.
    pub role: Role,
    /// Whose protocol it spoke: `adsum` or `cpln`.
    pub client: String,
    /// The location.
    pub location: LocationName,
    /// The workload's namespace.
    pub namespace: String,
    /// The workload's name.
    pub workload: String,
    /// The workload's kind, if it was looked up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload_kind: Option<Kind>,
    /// The pod that was chosen, or else asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica: Option<String>,
    /// The same, of its container.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container: Option<String>,
    /// What was asked for.
    pub action: Action,
    /// What was decided.
    pub outcome: AuditOutcome,
    /// When a granted one ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Timestamp>,
    /// Its command's exit code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// A stable code for why it was refused or cut short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The same in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

impl AuditEntry {
    /// Whether it was granted, and nothing is known of its end.
    pub fn is_open(&self) -> bool {
        self.outcome == AuditOutcome::Granted && self.ended_at.is_none() && self.reason.is_none()
    }
}

/// A page of the audit log.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditLog {
    /// Newest first.
    pub items: Vec<AuditEntry>,
    /// The aggregator's time.
    pub time: Timestamp,
    /// Pass this as `after` for earlier ones. Absent on the last page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}
