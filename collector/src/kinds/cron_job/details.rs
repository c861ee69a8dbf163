//! What is kept of a CronJob, and since when its schedule has been in force.
//!
//! No run is owed for a time before the schedule was edited or resumed. Kubernetes dates a writer's last edit, but
//! not which field that changed, so only an edit that was watched is known for certain.

use std::any::Any;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use adsum_model::{Digest, Schedule, Timestamp};
use serde::Deserialize;

use crate::objects::{KindDetails, List, TypedRef};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Status {
    pub(super) active: List<TypedRef>,
    pub(super) last_schedule_time: Option<Timestamp>,
    pub(super) last_successful_time: Option<Timestamp>,
}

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
    /// Of the schedule, its zone and `suspend`.
    pub(super) digest: Digest,
    pub(super) last_edit: Edit,
    /// The `lastScheduleTime` when the CronJob was first seen. Earlier runs were not watched.
    pub(super) first_seen_run: Option<Timestamp>,
}

impl KindDetails for CronJob {
    fn carry_over(&mut self, before: &dyn Any) {
        let Some(before) = before.downcast_ref::<Self>() else { return };
        let is_same = self.digest == before.digest;
        self.last_edit = if is_same { before.last_edit.clone() } else { Edit::Watched(Arc::default()) };
        self.first_seen_run = before.first_seen_run;
    }
}

#[derive(Clone)]
pub(super) enum Edit {
    /// The spec has not changed since the CronJob was created.
    None,
    /// Seen to change. The time is that of the next observation, since removing a field leaves no date.
    Watched(Arc<OnceLock<Timestamp>>),
    /// Something in its spec changed before it was first seen.
    Earlier {
        at: Option<Timestamp>,
        /// The template that it had then.
        template: Digest,
    },
}
