//! The records that the gate's name may mean, once the watches have caught up with the API server on them.

use adsum_model::link::ConfirmRequest;
use adsum_model::{Kind, Text, WorkloadKey};
use futures::future::try_join_all;
use tokio::time::Instant;

use super::parts::Link;
use crate::context::ClusterSnapshot;
use crate::kinds::Subject;
use crate::objects::{JOBS, ObjectRef, PODS, Resource};
use crate::observe::parts_of;
use crate::watch::{ClusterState, Visibility, catch_up, catch_up_on_all};

/// The workloads of one kind share a watch, so a few of them show how far that has come.
const MAX_REREAD_PARTS: usize = 20;

impl Link<'_> {
    /// Every kind that the name fits, in the order in which it resolves. The gate must know if two have it.
    pub(super) async fn candidates(self, asked: &ConfirmRequest, deadline: Instant) -> Result<Vec<WorkloadKey>, Text> {
        let ConfirmRequest { workload, reread, .. } = asked;
        let Self { settings, kinds: registry, cache, .. } = self;
        let server = self.server.as_ref();
        let watched = &settings.namespaces;
        let namespace = workload.namespace.as_ref().filter(|it| watched.is_empty() || watched.contains(it));
        let first =
            WorkloadKey::without_kind(namespace.ok_or("its collector does not watch this namespace")?, &workload.name);
        let of_kind = |resource: &Resource| {
            Some((resource.clone(), WorkloadKey { kind: resource.workload_kind.clone()?, ..first.clone() }))
        };
        let all = registry.catalog.all().filter_map(of_kind);
        let mut kinds = Vec::from_iter(all.filter(|(_, key)| key.is_valid() && workload.fits(key)));
        kinds.sort_by_key(|(_, key)| key.kind.rank());
        let read = async |resource: &Resource, key: &WorkloadKey| match reread {
            true => catch_up(server, cache, &ObjectRef::new(resource, &key.namespace, &key.name), deadline).await,
            false => Ok(()),
        };
        let is_visible = |key: &WorkloadKey| cache.state.lock().health.visibility(key) == Visibility::Full;
        let visible = Vec::from_iter(kinds.iter().filter(|(_, key)| is_visible(key)).cloned());
        // Together, so that a slow or throttled API server costs the wait once.
        try_join_all(visible.iter().map(|(resource, key)| read(resource, key))).await?;
        let mut keys = Vec::new();
        let mut found = false;
        for (resource, key) in kinds {
            if !visible.iter().any(|(other, _)| *other == resource) {
                // A kind that cannot be seen must not hold up one that has the name.
                if found {
                    continue;
                }
                read(&resource, &key).await?;
            }
            let named = match registry.recorded(&ClusterSnapshot::live(&cache.state.lock(), settings), &key) {
                Some(Subject::Workload(object)) => Some(object.meta.refers_to.clone()),
                Some(Subject::Group(_)) | None => None,
            };
            keys.push(key);
            let Some(named) = named else { continue };
            // A Rollout's template may be a Deployment's, and applying that changes nothing of the Rollout.
            for template_source in named.iter().filter(|it| *reread && it.resource.is_workloads()) {
                catch_up(server, cache, template_source, deadline).await?;
            }
            found = true;
        }
        if !found {
            keys.extend(self.groups(asked, &first, deadline).await?);
        }
        Ok(keys)
    }

    /// The records of other kinds that the name fits. `named` has the name, and no kind.
    async fn groups(
        self,
        asked: &ConfirmRequest,
        named: &WorkloadKey,
        deadline: Instant,
    ) -> Result<Vec<WorkloadKey>, Text> {
        let Self { server, cache, .. } = self;
        let WorkloadKey { namespace, name, .. } = named;
        let fits = |kind: Kind| asked.workload.fits(&WorkloadKey { kind, ..named.clone() });
        if asked.workload.kind.as_deref().and_then(Kind::known).is_some_and(|kind| kind.is_main()) {
            return Ok(Vec::new());
        }
        if asked.reread {
            let custom = Vec::from_iter(cache.state.lock().health.served(namespace).filter(|it| !it.git_ops).cloned());
            let resources = custom.iter().chain([&*JOBS, &*PODS]);
            let resources = resources.filter(|it| fits(it.custom_kind().unwrap_or_else(|| Kind(it.kind.clone()))));
            let objects = Vec::from_iter(resources.map(|resource| ObjectRef::new(resource, namespace, name)));
            try_join_all(objects.iter().map(|it| catch_up(server.as_ref(), cache, it, deadline))).await?;
        }
        let (keys, (objects, resources)) = {
            let state = cache.state.lock();
            let mut keys =
                Vec::from_iter(state.index.groups_named(named).filter(|key| fits(key.kind.clone())).cloned());
            keys.sort_by_key(|key| key.kind.rank());
            let sources = keys.first().filter(|_| asked.reread).map(|key| self.sources(&state, key));
            // The scope of pods must be visible, to know that no record has the name.
            let kind = asked.workload.kind.as_deref().map_or(Kind::POD, Kind::of_word);
            keys.extend(keys.is_empty().then(|| WorkloadKey { kind, ..named.clone() }));
            (keys, sources.unwrap_or_default())
        };
        try_join_all(objects.iter().map(|it| catch_up(server.as_ref(), cache, it, deadline))).await?;
        try_join_all(
            resources.iter().map(|it| catch_up_on_all(server.as_ref(), cache, (it, Some(namespace)), deadline)),
        )
        .await?;
        Ok(keys)
    }

    /// What else a group's record rests on: some workloads, and the resources of which any object may join it.
    fn sources(self, state: &ClusterState, key: &WorkloadKey) -> (Vec<ObjectRef>, Vec<Resource>) {
        let snapshot = ClusterSnapshot::live(state, self.settings);
        let Some(subject) = self.kinds.recorded(&snapshot, key) else { return Default::default() };
        let Subject::Group(group) = &subject else { return Default::default() };
        let parts = parts_of(self.kinds, &snapshot, &subject).into_iter().filter_map(|(_, part)| match part {
            Subject::Workload(object) => Some(object.object_ref()),
            Subject::Group(_) => None,
        });
        let named =
            group.resource().into_iter().flat_map(|it| &it.meta.refers_to).filter(|it| it.resource.is_workloads());
        let open = (!group.is_named_for_one_object()).then(|| group.newest().resource.clone());
        (parts.chain(named.cloned()).take(MAX_REREAD_PARTS).collect(), Vec::from_iter(open))
    }
}
