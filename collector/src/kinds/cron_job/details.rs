//! What is kept of a CronJob, and how its Jobs are looked at.

use std::any::Any;
use std::time::Duration;

use adsum_model::Text;
use adsum_model::observation::Schedule;
use adsum_model::time::Timestamp;
use serde::Deserialize;

use super::edits::ScheduleEdits;
use crate::objects::{Job, KindDetails, Object, nullable};

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Status {
    #[serde(deserialize_with = "nullable")]
    pub(super) active: Vec<ActiveJob>,
    pub(super) last_schedule_time: Option<Timestamp>,
    pub(super) last_successful_time: Option<Timestamp>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct ActiveJob {
    pub(super) name: Text,
}

#[derive(Debug)]
pub(super) struct CronJob {
    pub(super) schedule: Schedule,
    /// The schedule in full, which `schedule` may have cut short.
    pub(super) pattern: Box<str>,
    pub(super) starting_deadline: Option<Duration>,
    pub(super) status_written: Option<Timestamp>,
    /// A Job that goes as it ends may leave `lastSuccessfulTime` unset.
    pub(super) records_success: bool,
    pub(super) bad_limit: bool,
    pub(super) status: Status,
    pub(super) edits: ScheduleEdits,
}

pub(super) struct OwnedJob<'a> {
    pub(super) object: &'a Object,
    pub(super) job: &'a Job,
    /// The Job was deleted, and this is its last state.
    pub(super) gone: bool,
}

impl OwnedJob<'_> {
    pub(super) fn created(&self) -> Timestamp {
        self.object.meta.created.unwrap_or_default()
    }

    pub(super) fn is_running(&self) -> bool {
        self.job.end.is_none() && !self.gone && !self.object.meta.deleted
    }
}

impl KindDetails for CronJob {
    fn carry_over(&mut self, before: &dyn Any) {
        if let Some(before) = before.downcast_ref::<Self>() {
            self.edits.carry_over(&before.edits);
        }
    }
}
