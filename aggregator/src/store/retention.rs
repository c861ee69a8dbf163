//! How much of the history and the audit log is kept.

use std::time::Duration;

/// How often old history and old audit entries are looked for, at least.
pub(super) const TRIM_EVERY: Duration = Duration::from_secs(60);
/// So that one workload or location which flaps cannot push out the history of all others.
pub(super) const MAX_TRANSITIONS_PER_WORKLOAD: u32 = 200;
/// Any token can be refused without end, and must not fill the disk that way. Granted entries go by age alone.
pub(super) const MAX_REFUSALS_PER_TOKEN: u32 = 1_000;

/// How much history is kept, and how much of the audit log.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// Older transitions are dropped.
    pub age: Duration,
    /// So are the oldest of more than this many.
    pub count: u32,
    /// Older audit entries are dropped.
    pub audit_age: Duration,
}

impl Default for Retention {
    fn default() -> Self {
        Self { age: Duration::from_hours(30 * 24), count: 1_000_000, audit_age: Duration::from_hours(400 * 24) }
    }
}
