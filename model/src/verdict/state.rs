//! A verdict, and the states that it can give.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;
use utoipa::ToSchema;

use crate::reason::Reason;
use crate::text::Text;

/// The message of a suspended workload. Clients match it to the letter.
pub(super) const SUSPENDED_MESSAGE: &str = "This workload location is deactivated because suspend is set to true";

/// One word for how a workload is doing in a location.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    /// The wanted version came fully up and still serves.
    Ready,
    /// As `ready`, but some replica has a definite problem.
    Degraded,
    /// A new version, or a start from zero, is on its way.
    Deploying,
    /// A definite problem stops the wanted version.
    Failed,
    /// The wanted version was up, and now no replica serves.
    Down,
    /// The rollout waits for a person.
    Paused,
    /// No replica is wanted, or the wanted version of a cron workload has yet to run.
    Idle,
    /// Switched off on purpose.
    Suspended,
    /// The data is not proven current, or could not be read.
    #[default]
    #[serde(other)]
    Unknown,
}

#[expect(missing_docs, reason = "the names say it")]
impl State {
    pub const ALL: [Self; 9] = [
        Self::Ready,
        Self::Degraded,
        Self::Deploying,
        Self::Failed,
        Self::Down,
        Self::Paused,
        Self::Idle,
        Self::Suspended,
        Self::Unknown,
    ];

    pub fn is_trouble(self) -> bool {
        matches!(self, Self::Failed | Self::Down | Self::Degraded)
    }

    /// Nothing is wrong, and nothing is on its way.
    pub fn is_settled(self) -> bool {
        matches!(self, Self::Ready | Self::Idle | Self::Suspended)
    }

    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// What an observation amounts to.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Verdict {
    pub state: State,
    pub reason: Reason,
    /// The cause in words; empty if there is nothing to say.
    pub message: Text,
}

impl Verdict {
    /// Whether the wanted version is up, or would be woken by a request.
    pub fn ready(&self) -> bool {
        matches!(self.state, State::Ready | State::Degraded) || self.reason == Reason::ON_DEMAND
    }

    /// Whether the wanted version is on its way.
    pub fn deploying(&self) -> bool {
        self.state == State::Deploying
    }
}
