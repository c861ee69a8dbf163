//! The wanted template's fields, what changed in them, and who changed it.

use std::collections::BTreeSet;

use adsum_model::observation::{HandEdit, MAX_LISTED_REPLICAS};
use adsum_model::separation::Separation;
use adsum_model::template::{
    Field, FieldName, IMAGE_FIELD, NOT_COMPARABLE, RESTART_FIELD, TemplateChange, VERSION_FIELD,
};
use adsum_model::{Replica, Spec, Text, Version};

use super::version::replica;
use crate::context::WorkloadContext;
use crate::kinds::VersionSet;
use crate::objects::{Authors, Body, ObjectMeta, Revision, Template, Workload};

/// The field managers of tools with which people edit a live object. `node-fetch` is Lens, and `Mozilla` a browser.
const BY_HAND: [&str; 10] = [
    "kubectl-edit",
    "kubectl-patch",
    "kubectl-set",
    "k9s",
    "dashboard",
    "headlamp",
    "node-fetch",
    "Mozilla",
    "GoogleCloudConsole",
    "oc",
];
const MAX_HAND_EDITS: usize = 10;

pub(super) fn of(ctx: &WorkloadContext<'_>, versions: &VersionSet<'_>, wanted: &Version) -> Spec {
    let written = ctx.index.template_source(ctx.object).unwrap_or(ctx.workload);
    let key = ctx.snapshot.settings.comparison_key.as_ref();
    let meta = &ctx.object.meta;
    // The names go into the digest, so that whoever can make a workload of their own cannot try values in it.
    let conceal = |Field { name, hidden, .. }: Field<'_>| match key {
        Some(key) => key.digest(&[&meta.namespace, &meta.name, name.container, name.name, hidden]).to_string(),
        None => NOT_COMPARABLE.to_owned(),
    };
    let platforms = versions.wanted.active().filter_map(|(_, pod)| ctx.node_of(pod)?.platform.as_deref());
    let architectures = BTreeSet::from_iter(platforms.filter_map(|platform| platform.rsplit('/').next()));
    let change = change(ctx, written, wanted);
    Spec {
        fields: ctx.template.fields.reported(conceal),
        key_id: key.map(|key| key.id()),
        change: change.map(|it| TemplateChange { rollback: is_rollback(ctx, wanted), ..it }.into()),
        hand_edits: hand_edits(ctx.template, &written.authors),
        scaled_by: ctx.workload.authors.scaled_by.clone(),
        architectures: architectures.into_iter().map(Text::from).collect(),
        placement: placement(ctx, versions, wanted).map(Box::new),
    }
}

/// Against the template that it was seen to have before, or else its controller's copy of that.
fn change(ctx: &WorkloadContext<'_>, written: &Workload, wanted: &Version) -> Option<TemplateChange> {
    let author = |name: FieldName<'_>| written.authors.of(name).cloned();
    if let Some((version, fields)) = written.former_fields.as_deref() {
        return ctx.template.fields.change_from((version, fields), author);
    }
    let (before, after) = last_revisions(ctx, wanted).or_else(|| last_jobs(ctx))?;
    after.fields.change_from((&before.version, &before.fields), author)
}

fn revisions<'a>(ctx: &WorkloadContext<'a>) -> impl Iterator<Item = (&'a ObjectMeta, &'a Revision)> {
    let related = ctx.index.owned_by(ctx.object).chain(ctx.index.referring_to(&ctx.object.object_ref()));
    related.filter_map(|object| Some((&object.meta, object.as_revision()?)))
}

/// A controller takes up the old revision again, so that is older than the one that it replaces.
fn is_rollback(ctx: &WorkloadContext<'_>, wanted: &Version) -> bool {
    let own = revisions(ctx).find(|(meta, _)| meta.name == wanted.name);
    let others = revisions(ctx).filter(|(meta, _)| meta.name != wanted.name);
    let replaced = others.max_by_key(|(_, revision)| revision.number);
    own.zip(replaced).is_some_and(|((own, _), (replaced, _))| own.created < replaced.created)
}

/// A copy may have defaults that the workload's own template lacks, so it is compared with a copy where there is one.
fn last_revisions<'a>(ctx: &WorkloadContext<'a>, wanted: &Version) -> Option<(&'a Template, &'a Template)> {
    let (own, others): (Vec<_>, Vec<_>) = revisions(ctx).partition(|(meta, _)| meta.name == wanted.name);
    let others = others.into_iter().filter(|(_, revision)| revision.template.digest != ctx.template.digest);
    let (_, before) = others.max_by_key(|(meta, revision)| (revision.number, &meta.name))?;
    Some((&before.template, own.first().map_or(ctx.template, |(_, revision)| &revision.template)))
}

/// A webhook may change each Job's template. Only a Job that has the wanted one shows that none does.
fn last_jobs<'a>(ctx: &WorkloadContext<'a>) -> Option<(&'a Template, &'a Template)> {
    let jobs = ctx.index.owned_by(ctx.object).filter_map(|object| match &object.body {
        Body::Job(job) if !job.manual => Some((&object.meta, &job.template)),
        _ => None,
    });
    let (own, others): (Vec<_>, Vec<_>) = jobs.partition(|(_, template)| template.digest == ctx.template.digest);
    let (_, before) = others.into_iter().max_by_key(|(meta, _)| (meta.created, &meta.name))?;
    Some((before, own.first()?.1))
}

fn hand_edits(template: &Template, authors: &Authors) -> Box<[HandEdit]> {
    let label = FieldName { container: "", name: VERSION_FIELD };
    let fields = template.fields.reported(|_| String::new());
    let is_labelled = fields.get(label).is_some();
    let first_image = template.containers.first().map(|it| FieldName { container: &it.name, name: IMAGE_FIELD });
    let edits = fields.iter().filter_map(|Field { name, .. }| {
        let author = authors.of(name).filter(|author| BY_HAND.contains(&author.manager.as_str()))?;
        let names_a_version = if is_labelled { authors.of(label) == Some(author) } else { Some(name) == first_image };
        let edit =
            || HandEdit { container: name.container.into(), field: name.name.into(), manager: author.manager.clone() };
        (!names_a_version && name.name != RESTART_FIELD).then(edit)
    });
    edits.take(MAX_HAND_EDITS).collect()
}

/// The aggregator works this out itself where it is sent every replica.
fn placement(ctx: &WorkloadContext<'_>, versions: &VersionSet<'_>, wanted: &Version) -> Option<Separation> {
    wanted.problem.as_ref().filter(|problem| problem.definite && versions.wanted.pods.len() > MAX_LISTED_REPLICAS)?;
    Replica::placement_of_failures(&Vec::from_iter(versions.wanted.active().map(|(meta, pod)| replica(ctx, meta, pod))))
}
