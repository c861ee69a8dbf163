//! Versions, where no controller names them. They are told apart by the pods' images.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use adsum_model::{Controller, Digest, Hold, ImageReference, Kind, Reason, Text, short_age};

use super::members::{Members, Replica};
use super::runs;
use crate::context::WorkloadContext;
use crate::kinds::version_set::{VersionPods, VersionSet};
use crate::kinds::{refusals, revisioned};
use crate::objects::{ContainerSpec, Pod, Template, version_label};

/// How long an owner is given to replace a pod that it has stopped, before it is taken to want fewer.
const REPLACEMENT_ALLOWANCE: Duration = Duration::from_secs(15);

/// An operator may run several programs, such as a server and its exporter. The first container tells which.
type Program<'a> = Option<(&'a Text, &'a str)>;

pub(super) struct ReplicaVersions<'a> {
    /// The newest pod of each program, which is taken to have its wanted version. The main program comes first.
    newest: Vec<Replica<'a>>,
    wanted: Vec<Replica<'a>>,
    previous: BTreeMap<u64, Vec<Replica<'a>>>,
}

/// A mesh's proxy changes with the mesh, and makes no new version.
fn own_containers(pod: &Pod) -> impl Iterator<Item = &ContainerSpec> {
    let all = || pod.containers.iter().map(|it| &*it.spec);
    let names_tell = all().any(|it| !it.is_named_as_sidecar());
    all().filter(move |it| !(names_tell && it.is_named_as_sidecar()))
}

fn program(pod: &Pod) -> Program<'_> {
    own_containers(pod).next().map(|first| (&first.name, ImageReference::of(&first.image).name()))
}

fn label(pod: &Pod) -> Text {
    version_label(pod.declared_version.as_deref().cloned(), own_containers(pod).next())
}

/// A container that only one of two pods has does not tell them apart.
fn is_same_version(one: &Pod, other: &Pod) -> bool {
    let differs = |own: &ContainerSpec| own_containers(other).any(|it| it.name == own.name && it.image != own.image);
    one.declared_version == other.declared_version && !own_containers(one).any(differs)
}

/// Identifies a version by its label and its images. The rest of a spec differs from pod to pod.
pub(super) fn digest<'a>(label: &str, containers: impl Iterator<Item = &'a ContainerSpec>) -> Digest {
    let images = BTreeSet::from_iter(containers.map(|it| it.image.as_str()));
    Digest::of_pair(label, &Vec::from_iter(images).join(" "))
}

impl<'a> ReplicaVersions<'a> {
    pub(super) fn of(members: &Members<'a>) -> Self {
        let replicas = || members.replicas.iter().copied();
        let is_active = |it: &Replica<'_>| !it.object.meta.deleted && !it.pod.finished;
        let has_active = replicas().any(|it| is_active(&it));
        let mut by_program = BTreeMap::<Program<'_>, (usize, Replica<'a>)>::new();
        let is_outdated = |it: &Replica<'_>| {
            let images = Vec::from_iter(own_containers(it.pod).map(|container| container.image.as_str()));
            members.resource.is_some_and(|(_, resource)| resource.outdates(&label(it.pod), &images))
        };
        let known = replicas().chain(members.deleted_replicas.iter().copied());
        for replica in known.filter(|it| (is_active(it) || !has_active) && !is_outdated(it)) {
            by_program.entry(program(replica.pod)).or_insert((0, replica)).0 += 1;
        }
        let mut versions = Self { newest: Vec::new(), wanted: Vec::new(), previous: BTreeMap::new() };
        for replica @ Replica { pod, .. } in replicas() {
            match by_program.get(&program(pod)).is_some_and(|(_, newest)| is_same_version(pod, newest.pod)) {
                true => versions.wanted.push(replica),
                false => versions.previous.entry(digest(&label(pod), own_containers(pod)).0).or_default().push(replica),
            }
        }
        let mut programs = Vec::from_iter(by_program.into_values());
        programs.sort_by_key(|(replicas, _)| Reverse(*replicas));
        versions.newest = programs.into_iter().map(|(_, newest)| newest).collect();
        versions
    }

    /// The wanted containers of every program, with the labels that all of the pods have.
    pub(super) fn template(&self, members: &Members<'a>) -> Template {
        let Some(main) = self.newest.first() else {
            if let Some(outdated) = members.replicas.iter().chain(&members.deleted_replicas).find_map(|it| it.template)
            {
                return Template { containers: Default::default(), ..outdated.clone() };
            }
            let of_others = members.sets.iter().map(|(set, _)| *set).chain(members.runs.iter().map(|it| &*it.object));
            let first = of_others.filter_map(|it| it.template()).next();
            return first.map(runs::by_images).unwrap_or_default();
        };
        let mut containers: Vec<ContainerSpec> = Vec::new();
        for spec in self.newest.iter().flat_map(|it| own_containers(it.pod)) {
            if containers.iter().all(|known| known.name != spec.name) {
                containers.push(spec.clone());
            }
        }
        let templates = || self.wanted.iter().filter_map(|it| it.template);
        let base = main.template.cloned().unwrap_or_default();
        let labels = base.labels.iter().filter(|label| templates().all(|it| it.labels.contains(label))).cloned();
        let labelled = BTreeSet::from_iter(self.newest.iter().map(|it| label(it.pod)));
        Template {
            digest: digest(
                &Vec::from_iter(labelled).join(" "),
                self.newest.iter().flat_map(|it| own_containers(it.pod)),
            ),
            labels: labels.collect(),
            version: label(main.pod),
            containers: containers.into(),
            port_names: BTreeSet::from_iter(templates().flat_map(|it| &it.port_names)).into_iter().cloned().collect(),
            ..base
        }
    }

    pub(super) fn versions(&self, ctx: &WorkloadContext<'a>, members: &Members<'a>) -> Result<VersionSet<'a>, Text> {
        let version = |digest: Digest, replicas: &[Replica<'a>]| VersionPods {
            name: format!("{}-{:.7}", ctx.object.meta.name, digest.to_string()).into(),
            ..VersionPods::with_pods(replicas.iter().map(|it| (&it.object.meta, it.pod)).collect())
        };
        // A custom resource's digest is of its whole spec, passwords included.
        let digest =
            if members.resource.is_some() { ctx.reported_digest(ctx.template.digest) } else { ctx.template.digest };
        let wanted = VersionPods { revision: ctx.workload.generation.max(1), ..version(digest, &self.wanted) };
        let previous = self.previous.iter().map(|(digest, replicas)| version(Digest(*digest), replicas));
        let mut versions = VersionSet::new(ctx, std::iter::once(wanted).chain(previous).collect(), Some(0));
        versions.wanted.template = Some(ctx.template);
        let present = versions.wanted.active_count() + versions.outdated();
        // With no pod left, only a resource that is still there shows that its pods are wanted at all.
        let goes_on = members.resource.map_or(present > 0, |(object, _)| !object.meta.deleted);
        let present = present + if goes_on && members.sets.is_empty() { awaited(ctx, members) } else { 0 };
        let of_sets = members.sets.iter().filter_map(|(_, set)| set.desired).fold(0, u32::saturating_add);
        let is_own_count = members.resource.is_none() && (members.kind == Kind::REPLICA_SET || members.is_one_object());
        versions.desired =
            if is_own_count && !members.sets.is_empty() { Some(of_sets) } else { Some(present).filter(|it| *it > 0) };
        versions.count_unknown = !is_own_count && present > 0;
        versions.pods_only = members.resource.is_none();
        versions.previous_must_work = true;
        let ready = versions.all().map(VersionPods::ready_count).sum();
        versions.controller =
            Controller { observed: true, updated: versions.wanted.active_count(), ready, ..versions.controller };
        versions.controller.rolled_out = present == 0 || revisioned::was_rolled_out(ctx, &versions);
        versions.hold = mixed_versions(ctx, &versions);
        let refusal = members.sets.iter().find_map(|&(object, set)| {
            refusals::of_replica_set(ctx, (object, set), &VersionPods::with_pods(ctx.owned(object).ok()?.pods))
        });
        versions.problem = refusal.map(|refusal| refusals::pods_refused(ctx, &refusal, true));
        runs::add_beside_replicas(ctx, members, &mut versions)?;
        Ok(versions)
    }
}

/// How many pods have just been stopped, and have no later one in their place.
fn awaited(ctx: &WorkloadContext<'_>, members: &Members<'_>) -> u32 {
    let deletions = members.replicas.iter().chain(&members.deleted_replicas).filter_map(|it| it.pod.deletion.as_ref());
    let mut stopped =
        Vec::from_iter(deletions.filter(|it| !ctx.has_passed(it.due + REPLACEMENT_ALLOWANCE)).map(|it| it.requested));
    stopped.sort_by_key(|time| Reverse(*time));
    let mut newest = members.replicas.iter().map(|it| &it.object.meta).filter(|meta| !meta.deleted).peekable();
    stopped.into_iter().filter(|time| newest.next_if(|meta| meta.created >= Some(*time)).is_none()).count() as u32
}

/// A rollout that has stopped halfway looks the same as versions that are meant to differ.
fn mixed_versions(ctx: &WorkloadContext<'_>, versions: &VersionSet<'_>) -> Option<Hold> {
    let steps = versions.wanted.active().filter_map(|(meta, pod)| meta.created.max(pod.readiness_changed));
    let last_step = steps.max().or(ctx.workload.last_edit)?;
    (versions.outdated() > 0 && ctx.has_passed(last_step + ctx.deadline)).then(|| {
        let message =
            format!("some replicas run an older version, and none has been replaced for {}", short_age(ctx.deadline));
        Hold { reason: Reason::MIXED_VERSIONS, message: message.into() }
    })
}
