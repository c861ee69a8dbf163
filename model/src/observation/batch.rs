//! Workloads whose pods run to completion: their runs, and a CronJob's schedule.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use strum::IntoStaticStr;
use utoipa::ToSchema;

use super::{Container, Problem};
use crate::digest::Digest;
use crate::serde_support::is_default;
use crate::text::Text;
use crate::time::Timestamp;

/// How many finished runs a record can keep.
pub const HISTORY_LIMITS: std::ops::RangeInclusive<u8> = 1..=10;
/// How many it keeps unless told.
pub const DEFAULT_HISTORY_LIMIT: u8 = 5;

/// Runs that start closer together than this work side by side, and one is no second try at the other.
const SAME_ROUND: Duration = Duration::from_secs(60);

/// When a cron workload runs, as written.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Schedule {
    /// The cron expression.
    #[schema(value_type = String)]
    pub cron: Text,
    /// Its time zone; absent if it is the controller's own.
    #[schema(value_type = Option<String>)]
    pub time_zone: Option<Text>,
    /// `Allow`, `Forbid` or `Replace`.
    #[schema(value_type = String)]
    pub concurrency_policy: Text,
    /// How many finished runs are kept.
    pub history_limit: u8,
    /// When the controller last started a run.
    pub last_schedule_time: Option<Timestamp>,
}

/// A CronJob, a Job, or pods that run to completion.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Batch {
    /// Only a CronJob has one.
    pub schedule: Option<Schedule>,
    /// The runs that the collector knows of, newest first. The aggregator remembers a CronJob's earlier ones.
    pub runs: Vec<Run>,
    /// Unfinished runs beyond those listed.
    #[serde(skip_serializing_if = "is_default")]
    pub unlisted: u32,
    /// What keeps the schedule from giving runs that end, whatever their version.
    pub fault: Option<Box<Problem>>,
    /// Its runs are pods, which unlike Jobs may be meant to go on running.
    #[serde(skip_serializing_if = "is_default")]
    pub may_serve: bool,
}

impl Batch {
    /// Whether a run that goes on keeps the next from starting.
    pub(crate) fn forbids_overlap(&self) -> bool {
        self.schedule.as_ref().is_some_and(|schedule| schedule.concurrency_policy == "Forbid")
    }

    /// The newest failure that no later run has made good.
    pub fn open_failure(&self) -> Option<&Run> {
        self.runs.iter().find(|run| run.counts_as_failed() && !self.runs.iter().any(|later| later.makes_good(run)))
    }

    /// The run that its state rests on, where no schedule starts them.
    pub(crate) fn outcome(&self) -> Option<&Run> {
        self.open_failure().or(self.deciding())
    }

    /// The newest run that succeeded, failed or cannot start.
    pub fn deciding(&self) -> Option<&Run> {
        self.runs.iter().find(|run| run.is_decisive())
    }
}

/// How far a run has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RunStatus {
    /// No container of it has started.
    Pending,
    /// It runs, or waits to try again.
    Active,
    /// It completed.
    Successful,
    /// It gave up.
    Failed,
    /// Its Job went before it was seen to end.
    #[default]
    #[serde(other)]
    Removed,
}

#[expect(missing_docs, reason = "the names say it")]
impl RunStatus {
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Pending | Self::Active)
    }

    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// One Job, or one pod that runs to completion.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Run {
    pub name: Text,
    /// Its Job's UID. Empty for a run that is known only from its CronJob's status.
    pub uid: Text,
    /// Identifies its version, where that is known.
    pub template: Option<Digest>,
    /// It was made after the last edit that its CronJob dates. An edit that only removes a field leaves no date.
    #[serde(skip_serializing_if = "is_default")]
    pub since_edit: bool,
    /// What people call that version.
    pub label: Text,
    pub status: RunStatus,
    /// When its Job was made.
    pub started: Timestamp,
    pub finished: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub manual: bool,
    /// Its name only resembles the others', so their success may be at other work.
    #[serde(skip_serializing_if = "is_default")]
    pub stands_alone: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub failed_attempts: u32,
    /// None of its present pods has started a container.
    #[serde(skip_serializing_if = "is_default")]
    pub unstarted: bool,
    /// Its most telling pod.
    pub replica: Option<Text>,
    /// That pod has been deleted, and its log with it.
    #[serde(skip_serializing_if = "is_default")]
    pub replica_gone: bool,
    pub containers: Box<[Container]>,
    /// Why it ended as it did, where that was not by success.
    pub ending: Option<Box<Problem>>,
    /// What is wrong with its pods. It is definite if they cannot start.
    pub cause: Option<Box<Problem>>,
}

impl Run {
    /// It succeeded, failed or cannot start.
    pub(crate) fn is_decisive(&self) -> bool {
        self.status == RunStatus::Successful || self.counts_as_failed()
    }

    /// Whether this run succeeded at what a run that has ended tried before it.
    fn makes_good(&self, earlier: &Self) -> bool {
        let next_round = earlier.started + SAME_ROUND;
        self.status == RunStatus::Successful
            && earlier.status.is_finished()
            && !earlier.stands_alone
            && self.started > earlier.started
            && self.started >= earlier.finished.map_or(next_round, |finished| finished.min(next_round))
    }

    /// Whether it failed, or cannot start, or went without ever having been able to.
    pub fn counts_as_failed(&self) -> bool {
        match self.status {
            RunStatus::Successful => false,
            RunStatus::Failed => true,
            _ => self.cause.as_ref().is_some_and(|cause| cause.definite),
        }
    }
}
