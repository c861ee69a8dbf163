//! Flagger's Canary. People edit one Deployment, which runs only while a version is on trial. Flagger copies a version
//! that passes to a second, whose name ends in `-primary`. The three objects make one rollout.

use adsum_model::{Health, Hold, Problem, Reason, Strategy, Text, VersionRole, scrub};
use serde_json::Value;

use super::deployment::{self, DEPLOYMENTS};
use super::group::quote;
use super::version_set::{VersionPods, VersionSet};
use crate::context::{ClusterSnapshot, WorkloadContext};
use crate::index::Index;
use crate::objects::{Canary, CustomResource, Object, ReadResult, Template, Workload, read_custom};
use crate::rules::{KindName, Rule};

const PRIMARY_SUFFIX: &str = "-primary";

pub(super) fn is_canary(name: &KindName) -> bool {
    name.kind == "Canary" && name.group == "flagger.app"
}

pub(super) fn read(json: &str, rule: &Rule) -> ReadResult<CustomResource> {
    let canary = |object: &Value| {
        let target = &object["spec"]["targetRef"];
        let status = &object["status"];
        Some(Canary {
            target: target["name"].as_str().filter(|_| target["kind"] == "Deployment").map(Text::from),
            weight: status["canaryWeight"].as_u64().unwrap_or(0).min(100) as u8,
            phase: scrub(status["phase"].as_str().unwrap_or_default()),
            last_transition: status["lastTransitionTime"].as_str().and_then(|time| time.parse().ok()),
        })
    };
    let (mut metadata, resource) = read_custom(json, rule, canary)?;
    if let Some(target) = resource.canary.as_ref().and_then(|canary| canary.target.as_ref()) {
        metadata.refer_to(&DEPLOYMENTS, None, target.clone());
        metadata.refer_to(&DEPLOYMENTS, None, format!("{target}{PRIMARY_SUFFIX}").into());
    }
    Ok((metadata, resource))
}

pub(super) fn absorbs(snapshot: &ClusterSnapshot<'_>, workload: &Object) -> bool {
    let is_whole =
        |object: &Object| object.as_custom().is_some_and(|it| Deployments::of(snapshot.index, object, it).is_some());
    snapshot.index.referring_to(&workload.object_ref()).any(is_whole)
}

pub(super) fn strategy(canary: &Canary) -> Strategy {
    Strategy { weight: Some(canary.weight), ..Strategy::named("Canary") }
}

/// A Canary with both of its Deployments. Until Flagger has made the primary, the target has its own record.
pub(super) struct Deployments<'a> {
    index: &'a Index,
    resource: &'a CustomResource,
    canary: &'a Canary,
    target: (&'a Object, &'a Workload),
    primary: (&'a Object, &'a Workload),
}

impl<'a> Deployments<'a> {
    pub(super) fn of(index: &'a Index, object: &Object, resource: &'a CustomResource) -> Option<Self> {
        let canary = resource.canary.as_ref()?;
        let named = |suffix: &str| {
            let found = index.get(
                &DEPLOYMENTS,
                &object.meta.namespace,
                &format!("{}{suffix}", canary.target.as_ref()?).into(),
            )?;
            Some((found, found.as_workload()?))
        };
        Some(Self { index, resource, canary, target: named("")?, primary: named(PRIMARY_SUFFIX)? })
    }

    /// The objects whose templates its pods were made from.
    pub(super) fn objects(&self) -> Vec<&'a Object> {
        let sets = [self.target.0, self.primary.0].into_iter().flat_map(|it| self.index.owned_by(it));
        sets.filter(|it| it.as_revision().is_some()).collect()
    }

    /// The target says what is wanted, and the primary's labels say which Service is the workload's own.
    pub(super) fn adjust(&self, stand_in: &mut Workload<()>) {
        let target = self.target.1;
        stand_in.template = Template { labels: self.primary.1.template.labels.clone(), ..target.template.clone() };
        stand_in.former_literals = target.former_literals.clone();
        stand_in.former_fields = target.former_fields.clone();
        stand_in.authors = target.authors.clone();
        stand_in.generation = target.generation;
        stand_in.last_edit = target.template_edited;
        stand_in.last_change = None;
        stand_in.origin = target.origin.clone().or(stand_in.origin.take());
        stand_in.applied = if target.release.is_some() { target.applied } else { stand_in.applied };
        stand_in.release = target.release.clone().or(stand_in.release.take());
        stand_in.endpoint = stand_in.endpoint.take().or(target.endpoint.clone());
        stand_in.global_endpoint = stand_in.global_endpoint.take().or(target.global_endpoint.clone());
        stand_in.endpoint_checks = stand_in.endpoint_checks.take().or(target.endpoint_checks.clone());
        stand_in.check = stand_in.check.take().or(target.check.clone());
    }

    pub(super) fn versions(&self, ctx: &WorkloadContext<'a>) -> Result<VersionSet<'a>, Text> {
        let target = deployment::versions_of(ctx, self.target.0)?;
        let primary = deployment::versions_of(ctx, self.primary.0)?;
        let health = self.resource.health;
        let is_copied = self.primary.1.template.has_images_of(&self.target.1.template);
        // Flagger looks once in each interval, and until then its status is of the version before.
        let edited = target.wanted.created.max(self.target.1.template_edited);
        let is_known = target.controller.observed
            && (self.canary.last_transition.is_none() || edited <= self.canary.last_transition);
        let is_promoted = is_known && is_copied && health == Health::Ready;
        let said = quote(ctx, self.resource).unwrap_or_else(|| "waiting for Flagger".to_owned());
        let mut versions = match is_promoted {
            true => promoted(primary, target),
            false => self.on_trial(primary, target, is_copied),
        };
        versions.strategy =
            Some(strategy(self.canary)).map(|it| Strategy { weight: it.weight.filter(|_| !is_promoted), ..it });
        let weight = self.canary.weight;
        let step = |reason| Hold { reason, message: format!("canary at {weight}%: {said}").into() };
        match health {
            _ if is_promoted => {}
            Health::Ready | Health::Failed if !is_known || health == Health::Ready => {
                versions.controller.observed = false;
                versions.pending = Some(step(Reason::AWAITING_CONTROLLER));
            }
            Health::Paused | Health::Suspended => versions.hold = Some(step(Reason::AWAITING_PROMOTION)),
            Health::Failed | Health::Down | Health::Degraded => {
                versions.problem = Some(Problem::new(Reason::ABORTED, said, true))
            }
            _ => versions.pending = Some(step(Reason::AWAITING_STEP)),
        }
        Ok(versions)
    }

    fn on_trial(&self, primary: VersionSet<'a>, mut target: VersionSet<'a>, is_copied: bool) -> VersionSet<'a> {
        let weight = self.canary.weight;
        let mut stable = Vec::from_iter(std::iter::once(primary.wanted).chain(primary.previous));
        if is_copied && ["Promoting", "Finalising"].contains(&self.canary.phase.as_str()) {
            target.wanted.pods.extend(stable.remove(0).pods);
            target.problem = target.problem.or(primary.problem);
            target.desired = primary.desired.zip(target.desired).map(|(one, other)| one.saturating_add(other));
        } else {
            target.wanted.traffic = Some(weight);
            stable[0].traffic = Some(100 - weight);
        }
        target.wanted.role = Some(VersionRole::Canary);
        target.previous.extend(stable.into_iter().map(|it| VersionPods { role: Some(VersionRole::Stable), ..it }));
        // Flagger keeps the target at zero before a trial and after one, which is no wish for no replicas.
        target.desired = target.desired.filter(|desired| *desired > 0).or(primary.desired);
        target.controller.rolled_out = false;
        target.previous_must_work = true;
        target
    }
}

/// The primary runs the wanted version. It keeps the target's revision number, which it had while on trial.
fn promoted<'a>(mut primary: VersionSet<'a>, target: VersionSet<'a>) -> VersionSet<'a> {
    primary.wanted.revision = target.wanted.revision;
    primary.wanted.created = target.wanted.created;
    primary.controller.revision = target.controller.revision;
    let left = std::iter::once(target.wanted).chain(target.previous).filter(|it| !it.pods.is_empty());
    primary.previous.extend(left.map(|it| VersionPods { role: Some(VersionRole::Canary), ..it }));
    primary
}
