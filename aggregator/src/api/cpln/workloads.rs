//! Workloads, shaped so that the READY column is true.
//!
//! The CLI works that column out itself, from the list behind the workload's `deployment` link. It should say that
//! every location which wants replicas is live and ready. Left alone, it would pass a cron workload that is ready in any
//! one location, and overlook a location whose record has expired or never came. In those cases the link leads to the
//! unready records alone.

use std::collections::BTreeSet;

use adsum_model::{Freshness, Kind, LocationName, Observation, State, WorkloadRef};
use axum::Json;
use axum::http::Uri;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{CplnPath, link, object, without_nulls};
use crate::api::error::ApiError;
use crate::api::extract::{InQuery, JsonResult};
use crate::query::Reader;
use crate::selection::SelectedView;
use crate::state::{ByLocation, NamespacedName, listed, namespaced_name, next_name};

const PAGE: usize = 100;

/// One workload over all its locations.
#[derive(Default)]
struct WorkloadSummary<'a> {
    /// A kind and an observation of it, from a live location if there is one.
    sample: Option<(bool, &'a Kind, Option<&'a Observation>)>,
    ready: usize,
    unready: usize,
    /// Locations that have it or should, and list no record of it.
    unlisted: usize,
    /// Where no replica is wanted, and whether that is by suspension.
    resting: Vec<(&'a LocationName, bool)>,
    silent: bool,
    serving: u32,
    /// The lowest that a ready location has reached. Revisions differ between clusters, and none must look behind.
    version: Option<u64>,
}

impl<'a> WorkloadSummary<'a> {
    fn of(selected: SelectedView<'a>, workload: &'a WorkloadRef) -> Self {
        let SelectedView { view, selection, .. } = selected;
        let namespace = workload.namespace.as_deref().unwrap_or_default();
        let is_selected = |it: &LocationName| selection.has_location(it) && selection.has_namespace(it, namespace);
        let mut summary = Self::default();
        for (location, entry) in view.in_each_location(workload, is_selected) {
            let Some(entry) = entry else { continue };
            let freshness = listed(location, entry, selected.basis()).map(|proof| proof.freshness);
            let live = freshness == Some(Freshness::Live) && entry.unreadable.is_none();
            if summary.sample.is_none_or(|(was_live, ..)| live && !was_live) {
                summary.sample = Some((live, &entry.key.kind, entry.judged.as_ref().map(|it| &it.observation)));
            }
            let seen = entry.judged.as_ref().filter(|_| live);
            summary.silent |= !live;
            summary.serving = summary.serving.saturating_add(seen.map_or(0, |it| it.observation.serving()));
            match (freshness.map(|it| entry.state().shown(it)), seen.filter(|it| it.verdict.ready())) {
                (None, _) => summary.unlisted += 1,
                (_, Some(judged)) => {
                    summary.ready += 1;
                    summary.version = summary.version.into_iter().chain([judged.observation.controller.revision]).min();
                }
                // A CronJob that has yet to run is meant to, so it is not at rest.
                _ if seen.is_some_and(|it| it.awaits_a_run()) => summary.unready += 1,
                (Some(state @ (State::Suspended | State::Idle)), _) => {
                    summary.resting.push((&location.name, state == State::Suspended));
                }
                _ => summary.unready += 1,
            }
        }
        let lacking = view.missing_locations(&namespaced_name(workload));
        summary.unlisted +=
            BTreeSet::from_iter(lacking.iter().map(|(it, _)| &it.name).filter(|it| is_selected(it))).len();
        summary
    }

    fn total(&self) -> usize {
        self.ready + self.unready + self.unlisted + self.resting.len()
    }
}

/// Nothing if no location that the caller may see has the workload, or should have it.
fn workload(selected: SelectedView<'_>, workload: &WorkloadRef) -> Option<Value> {
    let summary = Some(WorkloadSummary::of(selected, workload)).filter(|summary| summary.total() > 0)?;
    let (kind, observation) = summary.sample.map_or((None, None), |(_, kind, observation)| (Some(kind), observation));
    let gvc = format!("/org/{}/gvc/{}", selected.org, workload.namespace.as_ref()?);
    let name = WorkloadRef { namespace: None, ..workload.clone() };
    let path = format!("{gvc}/workload/{name}");
    let schedule = observation.and_then(|it| it.batch.as_ref()?.schedule.as_ref());
    let is_cron = kind == Some(&Kind::CRON_JOB) || observation.is_some_and(|it| it.batch.is_some());
    let would_mislead = summary.unlisted > 0 || (is_cron && summary.unready > 0);

    let mut written =
        object("workload", &name.to_string(), &path, &format!("ready in {} of {}", summary.ready, summary.total()));
    written["version"] = summary.version.filter(|_| !is_cron).unwrap_or(1).into();
    written["links"] = json!([
        link("self", &path),
        link("gvc", gvc),
        link("deployment", format!("{path}/deployment{}", if would_mislead { "?unready=true" } else { "" })),
    ]);
    let containers = observation.into_iter().flat_map(|it| it.wanted.own_containers());
    let containers = containers.map(|it| {
        json!({"name": it.name, "image": it.image, "cpu": format!("{}m", it.cpu), "memory": format!("{}Mi", it.memory)})
    });
    let resting = summary.resting.iter().map(|(location, suspended)| {
        let location = format!("/org/{}/location/{location}", selected.org);
        match suspended {
            true => json!({"location": location, "suspend": true}),
            false => json!({"location": location, "autoscaling": {"minScale": 0, "maxScale": 0}}),
        }
    });
    written["spec"] = without_nulls(json!({
        "type": match kind {
            _ if is_cron => "cron",
            Some(kind) if *kind == Kind::STATEFUL_SET => "stateful",
            Some(kind) if *kind == Kind::KNATIVE_SERVICE => "serverless",
            _ => "standard",
        },
        "containers": Vec::from_iter(containers),
        "defaultOptions": {"suspend": false},
        "localOptions": Vec::from_iter(resting),
        "job": schedule.map(|it| json!({"schedule": it.cron, "concurrencyPolicy": it.concurrency_policy, "historyLimit": it.history_limit})),
    }));
    let global = observation.and_then(|it| it.exposure.as_ref()?.global.as_ref());
    written["status"] = without_nulls(json!({
        "endpoint": global.or(observation.and_then(|it| it.endpoint.as_ref())),
        "canonicalEndpoint": global,
    }));
    written["health"] = json!({
        "syncFailed": summary.silent,
        "readyLocations": summary.ready,
        "totalLocations": summary.total(),
        "readyReplicas": summary.serving,
    });
    Some(written)
}

/// The bare name, and `KIND:NAME` for each other kind that has it.
fn kinds_with_name(SelectedView { view, selection, .. }: SelectedView<'_>, name: &NamespacedName) -> Vec<WorkloadRef> {
    let is_visible = |entries: &ByLocation| {
        entries.iter().any(|(it, _)| selection.has_location(it) && selection.has_namespace(it, &name.0))
    };
    let mut kinds =
        Vec::from_iter(view.kinds_of(name).filter(|(_, entries)| is_visible(entries)).map(|(key, _)| &key.kind));
    kinds.sort_by_key(|kind| kind.rank());
    let others = kinds.into_iter().skip(1).map(|kind| Some(kind.0.to_ascii_lowercase().into()));
    let named = |kind| WorkloadRef { namespace: Some(name.0.clone()), kind, name: name.1.clone() };
    std::iter::once(None).chain(others).map(named).collect()
}

#[derive(Deserialize)]
pub(super) struct PageParameter {
    after: Option<WorkloadRef>,
}

pub(super) async fn list(reader: Reader, named: CplnPath, uri: Uri, page: InQuery<PageParameter>) -> JsonResult<Value> {
    let from = page.0.after.map(|last| next_name(&namespaced_name(&last))).unwrap_or_default();
    reader.read(&named.filter(), |selected| {
        let mut items = Vec::new();
        for name in selected.selection.names(from, |from| selected.view.first_known(from)) {
            items.extend(kinds_with_name(selected, &name).iter().filter_map(|it| workload(selected, it)));
            if items.len() >= PAGE {
                return Ok(super::list("workload", items, Some(format!("{}?after={}/{}", uri.path(), name.0, name.1))));
            }
        }
        Ok(super::list("workload", items, None))
    })
}

pub(super) async fn one(reader: Reader, named: CplnPath) -> JsonResult<Value> {
    reader.read(&named.filter(), |selected| {
        let found = selected.selection.workload().and_then(|it| workload(selected, &it));
        found.map(Json).ok_or_else(|| ApiError::not_found(&selected.why_no_record()))
    })
}

/// `cron get` asks for the runs that were started through the API, and none can be.
pub(super) async fn commands(reader: Reader, named: CplnPath) -> JsonResult<Value> {
    one(reader, named).await.map(|_| super::list("command", Vec::new(), None))
}
