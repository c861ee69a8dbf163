//! The gate's question: which workload does this name mean, as of now?

use std::time::Duration;

use adsum_model::Text;
use adsum_model::link::{ConfirmRequest, Confirmation, ConfirmedWorkload, NextRun};
use adsum_model::names::WorkloadKey;
use adsum_model::time::{Timestamp, millis};
use futures::StreamExt;
use futures::future::{BoxFuture, try_join_all};
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, sleep_until};

use crate::cluster::ApiServer;
use crate::context::{ClusterSnapshot, WorkloadContext};
use crate::kinds::{Registry, VersionSet};
use crate::objects::{ContainerState, ObjectRef, Resource};
use crate::settings::Settings;
use crate::watch::{ClusterCache, ClusterState, Visibility, catch_up};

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
    confirmer: Confirmer<'a>,
    open: FuturesUnordered<BoxFuture<'a, PreparedConfirmation>>,
    next_read: Instant,
}

impl<'a> Confirmations<'a> {
    pub(super) fn new(confirmer: Confirmer<'a>) -> Self {
        Self { confirmer, open: FuturesUnordered::new(), next_read: Instant::now() }
    }

    pub(super) fn start(&mut self, id: u64, asked: ConfirmRequest, within: Duration) -> Result<(), Text> {
        let confirmer = self.confirmer;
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
            let keys = confirmer.candidates(&asked, deadline).await;
            (id, asked, keys)
        }));
        Ok(())
    }

    /// Call this under the same lock as the reports on `keys` are made, so that both describe the same state.
    pub(super) fn answer(
        &self,
        asked: &ConfirmRequest,
        keys: &[WorkloadKey],
        state: &ClusterState,
    ) -> Result<Confirmation, Text> {
        let Confirmer { settings, kinds, .. } = self.confirmer;
        let snapshot = ClusterSnapshot::live(state, settings);
        for key in keys {
            let object = match (state.health.visibility(key), kinds.recorded(&snapshot, key)) {
                (Visibility::Unknown, _) => {
                    return Err(format!("its collector cannot see {}s at present", key.kind).into());
                }
                (_, None) => continue,
                (Visibility::Partial(why), _) => return Err(why),
                (Visibility::Full, Some(object)) => object,
            };
            let (ctx, versions) = kinds.resolve(&snapshot, object)?;
            let WorkloadContext { workload, template, .. } = &ctx;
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

    pub(super) async fn next(&mut self) -> PreparedConfirmation {
        match self.open.next().await {
            Some(prepared) => prepared,
            None => std::future::pending().await,
        }
    }
}

/// Finds the workloads that a name can mean, in the cache and at the API server.
#[derive(Clone, Copy)]
pub(super) struct Confirmer<'a> {
    pub(super) settings: &'a Settings,
    pub(super) kinds: &'a Registry,
    pub(super) server: &'a dyn ApiServer,
    pub(super) cache: &'a ClusterCache,
}

impl Confirmer<'_> {
    /// Every kind that the name fits, in the order in which it resolves. The gate must know if two have it.
    async fn candidates(
        self,
        ConfirmRequest { workload, reread, .. }: &ConfirmRequest,
        deadline: Instant,
    ) -> Result<Vec<WorkloadKey>, Text> {
        let Self { settings, kinds: registry, server, cache } = self;
        let watched = &settings.namespaces;
        let namespace = workload.namespace.as_ref().filter(|it| watched.is_empty() || watched.contains(it));
        let first =
            WorkloadKey::without_kind(namespace.ok_or("its collector does not watch this namespace")?, &workload.name);
        let of_kind = |resource: &Resource| {
            Some((resource.clone(), WorkloadKey { kind: resource.workload_kind.clone()?, ..first.clone() }))
        };
        let mut kinds: Vec<_> = registry
            .catalog()
            .all()
            .filter_map(of_kind)
            .filter(|(_, key)| key.is_valid() && workload.fits(key))
            .collect();
        if kinds.is_empty() {
            return Err("its collector knows no such kind of workload".into());
        }
        kinds.sort_by_key(|(_, key)| key.kind.rank());
        let read = async |resource: &Resource, key: &WorkloadKey| match reread {
            true => catch_up(server, cache, &ObjectRef::new(resource, &key.namespace, &key.name), deadline).await,
            false => Ok(()),
        };
        let is_clear = |key: &WorkloadKey| cache.state.lock().health.visibility(key) == Visibility::Full;
        let clear = Vec::from_iter(kinds.iter().filter(|(_, key)| is_clear(key)).cloned());
        // Together, so that a slow or throttled API server costs the wait once.
        try_join_all(clear.iter().map(|(resource, key)| read(resource, key))).await?;
        let mut keys = Vec::new();
        let mut found = false;
        for (resource, key) in kinds {
            if !clear.iter().any(|(other, _)| *other == resource) {
                // A kind that cannot be seen must not hold up one that has the name.
                if found {
                    continue;
                }
                read(&resource, &key).await?;
            }
            let named = registry
                .recorded(&ClusterSnapshot::live(&cache.state.lock(), settings), &key)
                .map(|object| object.meta.refers_to.clone());
            keys.push(key);
            let Some(named) = named else { continue };
            // A Rollout's template may be a Deployment's, and applying that changes nothing of the Rollout.
            for template_source in named.iter().filter(|it| *reread && it.resource.is_workloads()) {
                catch_up(server, cache, template_source, deadline).await?;
            }
            found = true;
        }
        Ok(keys)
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
