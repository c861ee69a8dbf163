//! Attempts to reach into a replica.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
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
#[skip_serializing_none]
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
    pub issuer: Option<String>,
    /// The issuer's lasting name for them.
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
    pub workload_kind: Option<Kind>,
    /// The pod that was chosen, or else asked for.
    pub replica: Option<String>,
    /// The same, of its container.
    pub container: Option<String>,
    /// What was asked for.
    pub action: Action,
    /// What was decided.
    pub outcome: AuditOutcome,
    /// When a granted one ended.
    pub ended_at: Option<Timestamp>,
    /// Its command's exit code.
    pub exit_code: Option<i32>,
    /// A stable code for why it was refused or cut short.
    pub reason: Option<String>,
    /// The same in words.
    pub message: Option<String>,
}

impl AuditEntry {
    /// Whether it was granted, and nothing is known of its end.
    pub fn is_open(&self) -> bool {
        self.outcome == AuditOutcome::Granted && self.ended_at.is_none() && self.reason.is_none()
    }
}

/// A page of the audit log.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditLog {
    /// Newest first.
    pub items: Vec<AuditEntry>,
    /// The aggregator's time.
    pub time: Timestamp,
    /// Pass this as `after` for earlier ones. Absent on the last page.
    pub next: Option<String>,
}
