//! The gate's questions: which workload does this name mean, and how do these workloads stand, as of now?

use std::time::Duration;

use adsum_model::link::{
    ConfirmRequest, Confirmation, ConfirmedMember, ConfirmedMembers, ConfirmedWorkload, MembersRequest, NextRun,
    ReplyBody,
};
use adsum_model::{Digest, Text, Timestamp, WorkloadKey, millis};
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, sleep_until};

use super::members::cannot_see;
use super::parts::Link;
use crate::context::{ClusterSnapshot, WorkloadContext};
use crate::kinds::VersionSet;
use crate::objects::ContainerState;
use crate::watch::{ClusterState, Visibility};

pub(super) const STILL_READING: Text = Text::new_static("its collector is still reading the cluster");
const BUSY: Text = Text::new_static("its collector is busy; try again");
const MAX_OPEN: usize = 64;
/// Any reader can ask, so this is what keeps readers from hammering the API server.
const READ_SPACING: Duration = Duration::from_millis(50);
const LONGEST_DEADLINE: Duration = Duration::from_secs(30);

/// What the gate asks.
pub(super) enum Asked {
    One(ConfirmRequest),
    Several(MembersRequest),
}

/// A request's id, its question, and the keys to report on before it is answered.
type PreparedConfirmation = (u64, Asked, Result<Vec<WorkloadKey>, Text>);

/// The questions of one link that wait for the API server or for a watch.
pub(super) struct Confirmations<'a> {
    link: Link<'a>,
    pub(super) open: FuturesUnordered<BoxFuture<'a, PreparedConfirmation>>,
    next_read: Instant,
}

impl<'a> Confirmations<'a> {
    pub(super) fn new(link: Link<'a>) -> Self {
        Self { link, open: FuturesUnordered::new(), next_read: Instant::now() }
    }

    pub(super) fn start(&mut self, id: u64, asked: Asked, within: Duration) -> Result<(), Text> {
        let link = self.link;
        let now = Instant::now();
        // The reply has to get back in time too.
        let deadline = now + within.min(LONGEST_DEADLINE) * 4 / 5;
        let (Asked::One(ConfirmRequest { reread, .. }) | Asked::Several(MembersRequest { reread, .. })) = asked;
        let turn = if reread { self.next_read.max(now) } else { now };
        if self.open.len() >= MAX_OPEN || turn >= deadline {
            return Err(BUSY);
        }
        if reread {
            self.next_read = turn + READ_SPACING;
        }
        self.open.push(Box::pin(async move {
            sleep_until(turn).await;
            let keys = match &asked {
                Asked::One(asked) => link.candidates(asked, deadline).await,
                Asked::Several(asked) => link.members(asked, deadline).await,
            };
            (id, asked, keys)
        }));
        Ok(())
    }
}

impl Link<'_> {
    /// Call this under the same lock as the reports on `keys` are made, so that both describe the same state.
    pub(super) fn confirmation(
        self,
        asked: &Asked,
        keys: &[WorkloadKey],
        state: &ClusterState,
    ) -> Result<ReplyBody, Text> {
        match asked {
            Asked::One(asked) => {
                let found =
                    keys.iter().find_map(|key| self.confirm(key, asked.annotation.as_slice(), state).transpose());
                let workload = found.transpose()?.map(|it| it.workload);
                Ok(ReplyBody::Confirmed(Confirmation { workload }))
            }
            Asked::Several(asked) => {
                let mut members = Vec::new();
                for (key, annotations) in &asked.members {
                    // One that cannot be read has a record that says so, and must not keep the others from an answer.
                    let found = self.confirm(key, annotations, state);
                    let found = if state.require_visible(key).is_ok() { found.unwrap_or(None) } else { found? };
                    members.extend(found.map(|member| (key.clone(), member)));
                }
                Ok(ReplyBody::ConfirmedMembers(ConfirmedMembers { members, time: state.clock.now() }))
            }
        }
    }

    /// Nothing if the cluster has no such workload.
    fn confirm(
        self,
        key: &WorkloadKey,
        annotations: &[Digest],
        state: &ClusterState,
    ) -> Result<Option<ConfirmedMember>, Text> {
        let snapshot = ClusterSnapshot::live(state, self.settings);
        let subject = match (state.health.visibility(key), self.kinds.recorded(&snapshot, key)) {
            (Visibility::Unknown, _) => return Err(cannot_see(&key.kind)),
            (Visibility::Lost(why), _) => return Err(why),
            (_, None) => return Ok(None),
            (Visibility::Partial(why), _) => return Err(why),
            (Visibility::Full, Some(subject)) => subject,
        };
        let (ctx, versions) = self.kinds.resolve(&snapshot, &subject)?;
        let WorkloadContext { workload, template, .. } = &ctx;
        let now = state.clock.now();
        let has =
            |annotation: &&Digest| template.metadata.as_ref().is_some_and(|it| it.annotations.contains(annotation));
        let annotations = Vec::from_iter(annotations.iter().filter(has).copied());
        let workload = ConfirmedWorkload {
            uid: ctx.reported_uid(),
            generation: workload.generation,
            template: ctx.reported_digest(template.digest),
            edited_ms_ago: workload.last_edit.map(|edit| millis(now.since(edit))),
            annotated: !annotations.is_empty(),
            up_ms: last_start(&ctx, &versions).map(|time| millis(now.since(time))),
            next_run: versions.next_run.map(|time| NextRun { in_ms: time.map(|time| millis(time.since(now))) }),
        };
        Ok(Some(ConfirmedMember { workload, annotations }))
    }
}

/// A container can restart between two of the kubelet's reports, and leave its pod's readiness as it was.
fn last_start(ctx: &WorkloadContext<'_>, versions: &VersionSet<'_>) -> Option<Timestamp> {
    let serving = versions.wanted.active().filter(|(meta, pod)| ctx.serves(meta, pod));
    let times = serving.flat_map(|(meta, pod)| {
        let starts =
            pod.containers.iter().map(|it| if let ContainerState::Running { since } = it.state { since } else { None });
        starts.chain([meta.created, pod.readiness_changed])
    });
    times.flatten().max()
}
