//! A Job.

use std::time::Duration;

use adsum_model::{Text, Timestamp, scrub};
use serde::Deserialize;

use super::raw::{Condition, List, RawObject, ReadResult, parse};
use super::template::Template;

#[derive(Default)]
pub(crate) struct Job {
    pub(crate) template: Template,
    pub(crate) manual: bool,
    pub(crate) suspended: bool,
    /// Its `activeDeadlineSeconds`.
    pub(crate) deadline: Option<Duration>,
    pub(crate) active_pods: u32,
    pub(crate) failed_pods: u32,
    /// Set by its `Complete` or `Failed` condition, and by nothing else: failed pods may be tried again.
    pub(crate) end: Option<JobEnd>,
    /// The end that it has been marked for, while its pods stop.
    pub(crate) pending_end: Option<JobEnd>,
}

pub(crate) struct JobEnd {
    /// A failed Job has no `completionTime`, so this is its condition's.
    pub(crate) time: Option<Timestamp>,
    /// The controller's code for a failure. It is empty for a pod that no Job owns.
    pub(crate) failure: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    active_deadline_seconds: Option<u64>,
    suspend: Option<bool>,
    template: Template,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    active: u32,
    failed: u32,
    completion_time: Option<Timestamp>,
    conditions: List<Condition>,
}

pub(super) fn read(json: &str) -> ReadResult<Job> {
    let RawObject { metadata, spec, status } = parse::<RawObject<Spec, Status>>(json)?;
    let end = |success: &str, failure: &str| {
        let ends = |it: &&Condition| it.status == "True" && (it.subject == success || it.subject == failure);
        status.conditions.iter().find(ends).map(|condition| JobEnd {
            time: status.completion_time.or(condition.last_transition_time),
            failure: (condition.subject == failure).then(|| scrub(&condition.reason)),
        })
    };
    let job = Job {
        template: Template { labels: Box::default(), metadata: None, ..spec.template },
        manual: metadata.annotations.instantiate.as_deref() == Some("manual"),
        suspended: spec.suspend == Some(true),
        deadline: spec.active_deadline_seconds.map(Duration::from_secs),
        active_pods: status.active,
        failed_pods: status.failed,
        end: end("Complete", "Failed"),
        pending_end: end("SuccessCriteriaMet", "FailureTarget"),
    };
    Ok((metadata, job))
}
