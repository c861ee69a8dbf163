//! The gate's question: which workload does this name mean, as of now?

use std::time::Duration;

use adsum_model::link::{ConfirmRequest, Confirmation, ConfirmedWorkload, NextRun};
use adsum_model::{Text, Timestamp, WorkloadKey, millis};
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, sleep_until};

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

/// A request's id, its question, and the keys to report on before it is answered.
type PreparedConfirmation = (u64, ConfirmRequest, Result<Vec<WorkloadKey>, Text>);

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

    pub(super) fn start(&mut self, id: u64, asked: ConfirmRequest, within: Duration) -> Result<(), Text> {
        let link = self.link;
        let now = Instant::now();
        // The reply has to get back in time too.
        let deadline = now + within.min(LONGEST_DEADLINE) * 4 / 5;
        let turn = if asked.reread { self.next_read.max(now) } else { now };
        if self.open.len() >= MAX_OPEN || turn >= deadline {
            return Err(BUSY);
        }
        if asked.reread {
            self.next_read = turn + READ_SPACING;
        }
        self.open.push(Box::pin(async move {
            sleep_until(turn).await;
            let keys = link.candidates(&asked, deadline).await;
            (id, asked, keys)
        }));
        Ok(())
    }
}

impl Link<'_> {
    /// Call this under the same lock as the reports on `keys` are made, so that both describe the same state.
    pub(super) fn confirmation(
        self,
        asked: &ConfirmRequest,
        keys: &[WorkloadKey],
        state: &ClusterState,
    ) -> Result<Confirmation, Text> {
        let snapshot = ClusterSnapshot::live(state, self.settings);
        for key in keys {
            let subject = match (state.health.visibility(key), self.kinds.recorded(&snapshot, key)) {
                (Visibility::Unknown, _) => {
                    return Err(format!("its collector cannot see {}s at present", key.kind).into());
                }
                (Visibility::Lost(why), _) => return Err(why),
                (_, None) => continue,
                (Visibility::Partial(why), _) => return Err(why),
                (Visibility::Full, Some(subject)) => subject,
            };
            let (ctx, versions) = self.kinds.resolve(&snapshot, &subject)?;
            let WorkloadContext { object, workload, template, .. } = &ctx;
            let now = state.clock.now();
            let marked = |annotation| template.metadata.as_ref().is_some_and(|it| it.annotations.contains(&annotation));
            let workload = ConfirmedWorkload {
                uid: object.meta.uid.clone(),
                generation: workload.generation,
                template: template.digest,
                edited_ms_ago: workload.last_edit.map(|edit| millis(now.since(edit))),
                annotated: asked.annotation.is_some_and(marked),
                up_ms: last_start(&ctx, &versions).map(|time| millis(now.since(time))),
                next_run: versions.next_run.map(|time| NextRun { in_ms: time.map(|time| millis(time.since(now))) }),
            };
            return Ok(Confirmation { workload: Some(workload) });
        }
        Ok(Confirmation { workload: None })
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
