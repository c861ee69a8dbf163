//! How old data may get before it stops counting.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;
use utoipa::ToSchema;

use crate::time::Timestamp;

/// The message of a stale record. Clients match it to the letter.
pub(crate) const STALE_MESSAGE: &str = "Status details are stale";

/// How current data is.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Freshness {
    /// Recently proven current.
    Live,
    /// Not proven for `--silent-after`.
    #[default]
    Silent,
    /// Not proven for `--stale-after`.
    Stale,
    /// Not proven for `--expire-after`. Such records are in no list.
    Expired,
}

impl Freshness {
    /// The word, as in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// The ages at which data turns silent, stale and expired.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thresholds {
    silent: Duration,
    stale: Duration,
    expire: Duration,
}

/// Thresholds that cannot work.
#[derive(Debug, thiserror::Error)]
pub enum InvalidThresholds {
    /// No collector could send heartbeats at the interval that this gives.
    #[error("--silent-after must be between 1s and 1h")]
    SilentOutOfRange,
    /// A record would skip a stage.
    #[error("--silent-after, --stale-after and --expire-after must each be at least as long as the one before")]
    OutOfOrder,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { silent: Duration::from_secs(60), stale: Duration::from_mins(45), expire: Duration::from_hours(24) }
    }
}

#[expect(missing_docs, reason = "the names say it")]
impl Thresholds {
    pub fn new(silent: Duration, stale: Duration, expire: Duration) -> Result<Self, InvalidThresholds> {
        if !(Duration::from_secs(1)..=Duration::from_hours(1)).contains(&silent) {
            return Err(InvalidThresholds::SilentOutOfRange);
        }
        if silent > stale || stale > expire {
            return Err(InvalidThresholds::OutOfOrder);
        }
        Ok(Self { silent, stale, expire })
    }

    pub fn silent_after(&self) -> Duration {
        self.silent
    }

    pub fn stale_after(&self) -> Duration {
        self.stale
    }

    /// How often collectors prove their data and send a heartbeat.
    pub fn heartbeat_interval(&self) -> Duration {
        self.silent / 4
    }

    /// How long an aggregator gives collectors to come back after it starts, before it expires or alerts on anything.
    pub fn startup_grace(&self) -> Duration {
        self.silent * 2
    }

    pub fn at(&self, age: Duration) -> Freshness {
        match age {
            _ if age >= self.expire => Freshness::Expired,
            _ if age >= self.stale => Freshness::Stale,
            _ if age >= self.silent => Freshness::Silent,
            _ => Freshness::Live,
        }
    }
}

/// What is known of a record's age. It is kept per location and scope, and joined to the record on read.
#[derive(Clone, Copy, Debug)]
pub struct FreshnessProof<'a> {
    /// How current it is.
    pub freshness: Freshness,
    /// When it was last proven; absent if never.
    pub confirmed_at: Option<Timestamp>,
    /// When it last went from live to not live, or back.
    pub since: Timestamp,
    /// Why it is not being proven.
    pub obstacle: &'a str,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_stage_begins_exactly_at_its_threshold() {
        let at = |millis| Thresholds::default().at(Duration::from_millis(millis)).as_str();
        assert_eq!(
            [59_999, 60_000, 2_699_999, 2_700_000, 86_399_999, 86_400_000].map(at),
            ["live", "silent", "silent", "stale", "stale", "expired"]
        );
    }

    #[test]
    fn thresholds_must_be_usable_and_in_order() {
        let valid = |[a, b, c]: [u64; 3]| {
            Thresholds::new(Duration::from_secs(a), Duration::from_secs(b), Duration::from_secs(c)).is_ok()
        };
        assert_eq!([[20, 40, 60], [0, 40, 60], [50, 40, 60], [20, 70, 60]].map(valid), [true, false, false, false]);
    }
}
