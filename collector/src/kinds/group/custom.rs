//! What a custom resource's status adds to what its pods show.

use std::time::Duration;

use adsum_model::{Health, Operator, Problem, Reason, Run, RunStatus, Text};

use crate::context::{Author, WorkloadContext};
use crate::index::{Index, Member};
use crate::kinds::flagger;
use crate::kinds::version_set::VersionSet;
use crate::objects::{CustomResource, Object, Workload};

/// How long an operator is given to answer an edit, if its status does not say which generation it is about.
const ANSWER_ALLOWANCE: Duration = Duration::from_secs(30);
/// How long it is given to make or replace the first pod, before a resource that is not ready has failed.
const START_ALLOWANCE: Duration = Duration::from_secs(60);

/// The resource's spec is the version, since an edit comes before any pod shows it.
pub(super) fn adjust(index: &Index, stand_in: &mut Workload<()>, object: &Object, resource: &CustomResource) {
    if let Some(canary) = flagger::Deployments::of(index, object, resource) {
        return canary.adjust(stand_in);
    }
    stand_in.template.digest = resource.digest;
    if let Some(version) = &resource.version {
        stand_in.template.version = version.clone();
    }
}

/// The operator's words, without any value of the resource or of its pods.
pub(in crate::kinds) fn quote(ctx: &WorkloadContext<'_>, resource: &CustomResource) -> Option<String> {
    let meta = &ctx.object.meta;
    let text = resource.values.redact(&resource.message, &[&meta.name, &meta.namespace, &ctx.template.version]);
    Some(ctx.quote(&text, Author::Controller)).filter(|text| !text.is_empty())
}

pub(super) fn add_status(
    ctx: &WorkloadContext<'_>,
    versions: &mut VersionSet<'_>,
    object: &Object,
    resource: &CustomResource,
) {
    let edited_within = |allowance| resource.edited.is_some_and(|edit| !ctx.has_passed(edit + allowance));
    let is_unanswered = || resource.is_unanswered && edited_within(ANSWER_ALLOWANCE);
    versions.controller.observed = resource.is_observed.unwrap_or_else(|| !is_unanswered());
    let said = || quote(ctx, resource);
    let (health, message) = match resource.health {
        Health::Ready | Health::Completed | Health::Idle if !versions.controller.observed => {
            (Health::Deploying, "waiting for its operator to pick up the change".to_owned())
        }
        Health::Ready => (Health::Ready, String::new()),
        Health::Unknown => {
            let said = said().map(|said| format!(" ({said})")).unwrap_or_default();
            (Health::Unknown, format!("its status does not say whether it works{said}"))
        }
        health => {
            let is_starting = health == Health::NotReady && edited_within(START_ALLOWANCE);
            let otherwise =
                || if health == Health::Deploying { "waiting for its operator".into() } else { String::new() };
            let message = said().map_or_else(otherwise, |said| format!("its operator says: {said}"));
            (if is_starting { Health::Deploying } else { health }, message)
        }
    };
    versions.operator = Some(Operator { health, message: message.into(), parts: Box::default() });
    // Saved objects may lack some of its pods.
    let is_complete = |wanted: &u32| !ctx.snapshot.is_saved() || versions.desired >= Some(*wanted);
    if let Some(wanted) =
        resource.replicas.filter(is_complete).filter(|_| !matches!(health, Health::Idle | Health::Suspended))
    {
        versions.controller.rolled_out &= versions.desired.is_some();
        versions.desired = Some(wanted);
        versions.count_unknown = false;
    }
    versions.strategy = resource.canary.as_ref().map(flagger::strategy);
    versions.notes.extend(object.meta.deleted.then(|| Text::new_static("it is being deleted")));
}

/// A resource that stands for one of many runs, and has no pod.
pub(super) fn as_run(ctx: &WorkloadContext<'_>, Member { object, gone, .. }: &Member) -> Run {
    let status = match object.has_failed() {
        Some(true) => RunStatus::Failed,
        Some(false) => RunStatus::Successful,
        None if *gone => RunStatus::Removed,
        None => RunStatus::Pending,
    };
    let said = object.as_custom().filter(|_| status == RunStatus::Failed).map(|resource| quote(ctx, resource));
    let ending =
        said.map(|said| Problem::new(Reason::OPERATOR_FAILURE, said.unwrap_or("its operator says so".into()), true));
    let started = object.meta.created.unwrap_or_default();
    Run {
        name: object.meta.name.clone(),
        uid: object.meta.uid.clone(),
        status,
        started,
        ending: ending.map(Box::new),
        ..Run::default()
    }
}
