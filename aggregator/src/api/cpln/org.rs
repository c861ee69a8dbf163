//! The org, its GVCs and its locations.

use std::collections::BTreeMap;

use adsum_model::{Freshness, LocationName, Text, text};
use axum::Json;
use serde_json::{Value, json};

use super::{CplnPath, list, object};
use crate::api::error::ApiError;
use crate::api::extract::JsonResult;
use crate::query::{Reader, locations};
use crate::selection::SelectedView;

fn the_org(org: &str) -> Value {
    object("org", org, &format!("/org/{org}"), "read-only, served by adsum")
}

pub(super) async fn orgs(reader: Reader) -> Json<Value> {
    list("org", vec![the_org(&reader.shared.org)], None)
}

pub(super) async fn org(reader: Reader, _: CplnPath) -> Json<Value> {
    Json(the_org(&reader.shared.org))
}

/// Each namespace with its locations. The CLI sends a replica command to the first, so those that are live come first.
fn gvcs_with_locations(selected: SelectedView<'_>) -> Vec<Value> {
    let SelectedView { view, selection, org, .. } = selected;
    let mut locations = Vec::from_iter(view.locations().filter(|location| selection.has_location(&location.name)));
    locations.sort_by_key(|location| !location.is_held() || location.has_unproven_scope(selected.basis()));
    let mut placed: BTreeMap<&Text, Vec<String>> = BTreeMap::new();
    for location in locations {
        for namespace in
            view.namespaces(&location.name).into_iter().filter(|it| selection.has_namespace(&location.name, it))
        {
            placed.entry(namespace).or_default().push(format!("/org/{org}/location/{}", location.name));
        }
    }
    let gvc = |(namespace, links): (&Text, Vec<String>)| {
        let mut gvc = object("gvc", namespace, &format!("/org/{org}/gvc/{namespace}"), "a namespace");
        gvc["alias"] = namespace.as_str().into();
        gvc["spec"] = json!({"staticPlacement": {"locationLinks": links}});
        gvc
    };
    placed.into_iter().map(gvc).collect()
}

pub(super) async fn gvcs(reader: Reader, _: CplnPath) -> Json<Value> {
    list("gvc", reader.read_all(gvcs_with_locations), None)
}

pub(super) async fn gvc(reader: Reader, named: CplnPath) -> JsonResult<Value> {
    let name = text::excerpt(named.namespace.as_deref().unwrap_or_default());
    let absent = || ApiError::not_found(&format!("no location has reported a workload in the namespace {name}"));
    reader.read(&named.filter(), |selected| gvcs_with_locations(selected).pop().map(Json).ok_or_else(absent))
}

fn location_object(org: &str, location: &adsum_model::api::Location) -> Value {
    let name = location.name.as_str();
    let description = match location.freshness {
        Freshness::Live if location.message.is_empty() => "live".to_owned(),
        Freshness::Live => format!("live; {}", location.message),
        _ => format!("not seen: {}", location.message),
    };
    let mut written = object("location", name, &format!("/org/{org}/location/{name}"), &description);
    written["tags"] = json!(location.labels);
    written["origin"] = "custom".into();
    written["provider"] = "byok".into();
    written["region"] = location.labels.get("region").unwrap_or_default().into();
    written["spec"] = json!({"enabled": true});
    written
}

pub(super) async fn locations(reader: Reader, _: CplnPath) -> Json<Value> {
    reader.read_all(|selected| {
        let visible = selected.locations().map(|it| locations::without_counts(selected, it));
        list("location", visible.map(|it| location_object(selected.org, &it)).collect(), None)
    })
}

pub(super) async fn location(reader: Reader, named: CplnPath) -> JsonResult<Value> {
    let name: LocationName = named.location.unwrap_or_default().parse()?;
    Ok(Json(location_object(&reader.shared.org, &reader.read_all(|selected| locations::one(selected, &name))?)))
}
