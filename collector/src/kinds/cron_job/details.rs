//! What is kept of a CronJob, and since when its schedule has been in force.
//!
//! No run is owed for a time before the schedule was edited or resumed. Kubernetes dates a writer's last edit, but
//! not which field that changed, so only an edit that was watched is known for certain.

use std::any::Any;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use adsum_model::Text;
use adsum_model::digest::Digest;
use adsum_model::observation::Schedule;
use adsum_model::time::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::objects::{Job, KindDetails, Object};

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

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ManagedFields {
    #[serde(deserialize_with = "nullable")]
    managed_fields: Vec<FieldManager>,
}

#[derive(Deserialize)]
struct FieldManager {
    time: Option<Timestamp>,
    subresource: Option<IgnoredAny>,
    #[serde(rename = "fieldsV1")]
    fields: Option<Fields>,
}

#[derive(Deserialize)]
struct Fields {
    #[serde(rename = "f:spec")]
    spec: Option<SpecFields>,
}

#[derive(Deserialize)]
struct SpecFields {
    #[serde(rename = "f:schedule")]
    schedule: Option<IgnoredAny>,
    #[serde(rename = "f:timeZone")]
    time_zone: Option<IgnoredAny>,
    #[serde(rename = "f:suspend")]
    suspend: Option<IgnoredAny>,
}

impl ManagedFields {
    /// The last edit by a writer that owns the schedule, its zone or `suspend`.
    pub(super) fn last_schedule_write(&self) -> Option<Timestamp> {
        let owns = |it: &SpecFields| it.schedule.is_some() || it.time_zone.is_some() || it.suspend.is_some();
        let edits = self.managed_fields.iter().filter(|write| write.subresource.is_none());
        edits
            .filter(|write| write.fields.as_ref().is_none_or(|it| it.spec.as_ref().is_some_and(owns)))
            .filter_map(|it| it.time)
            .max()
    }

    pub(super) fn last_status_write(&self) -> Option<Timestamp> {
        self.managed_fields.iter().filter(|write| write.subresource.is_some()).filter_map(|write| write.time).max()
    }
}

#[derive(Clone, Debug)]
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

/// What is carried from one state of a CronJob to the next.
#[derive(Clone, Debug)]
pub(super) struct ScheduleEdits {
    /// Of the schedule, its zone and `suspend`.
    pub(super) digest: Digest,
    pub(super) last: Edit,
    /// The `lastScheduleTime` when the CronJob was first seen. Earlier runs were not watched.
    pub(super) first_seen_run: Option<Timestamp>,
}

impl ScheduleEdits {
    pub(super) fn carry_over(&mut self, before: &Self) {
        self.last = if self.digest == before.digest { before.last.clone() } else { Edit::Watched(Arc::default()) };
        self.first_seen_run = before.first_seen_run;
    }
}
