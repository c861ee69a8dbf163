//! The org, its GVCs and its locations.

use std::collections::BTreeMap;

use adsum_model::access::Grant;
use adsum_model::api::Filter;
use adsum_model::freshness::Freshness;
use adsum_model::names::LocationName;
use adsum_model::{Text, text};
use axum::Json;
use serde_json::{Value, json};

use super::{CplnPath, list, object};
use crate::api::auth::Reader;
use crate::api::error::ApiError;
use crate::api::extract::{JsonResult, Part};
use crate::query::locations;
use crate::selection::Selection;
use crate::state::SharedView;

fn the_org(shared: &SharedView) -> Value {
    object("org", &shared.org, &format!("/org/{}", shared.org), "read-only, served by adsum")
}

pub(super) async fn orgs(_: Reader, shared: Part<SharedView>) -> Json<Value> {
    list("org", vec![the_org(&shared)], None)
}

pub(super) async fn org(_: Reader, _: CplnPath, shared: Part<SharedView>) -> Json<Value> {
    Json(the_org(&shared))
}

/// Each namespace with its locations. The CLI sends a replica command to the first, so those that are live come first.
fn gvcs_with_locations(shared: &SharedView, grant: Grant, namespace: Option<String>) -> Result<Vec<Value>, ApiError> {
    let view = shared.read();
    let selection = Selection::new(&Filter { namespace, ..Filter::default() }, grant, &view)?;
    let mut locations = Vec::from_iter(view.locations().filter(|location| selection.has_location(&location.name)));
    let basis = shared.policy.at(shared.now());
    locations.sort_by_key(|location| !location.is_held() || location.has_unproven_scope(basis));
    let mut placed: BTreeMap<&Text, Vec<String>> = BTreeMap::new();
    for location in locations {
        for namespace in view.namespaces(&location.name).into_iter().filter(|it| selection.has_namespace(it)) {
            placed.entry(namespace).or_default().push(format!("/org/{}/location/{}", shared.org, location.name));
        }
    }
    let gvc = |(namespace, links): (&Text, Vec<String>)| {
        let mut gvc = object("gvc", namespace, &format!("/org/{}/gvc/{namespace}", shared.org), "a namespace");
        gvc["alias"] = namespace.as_str().into();
        gvc["spec"] = json!({"staticPlacement": {"locationLinks": links}});
        gvc
    };
    Ok(placed.into_iter().map(gvc).collect())
}

pub(super) async fn gvcs(Reader(caller): Reader, _: CplnPath, shared: Part<SharedView>) -> JsonResult<Value> {
    Ok(list("gvc", gvcs_with_locations(&shared, caller.token.grant, None)?, None))
}

pub(super) async fn gvc(Reader(caller): Reader, named: CplnPath, shared: Part<SharedView>) -> JsonResult<Value> {
    let name = named.namespace.unwrap_or_default();
    let absent =
        ApiError::not_found(&format!("no location has reported a workload in the namespace {}", text::excerpt(&name)));
    gvcs_with_locations(&shared, caller.token.grant, Some(name))?.pop().map(Json).ok_or(absent)
}

fn location_object(shared: &SharedView, location: &adsum_model::api::Location) -> Value {
    let name = location.name.as_str();
    let description = match location.freshness {
        Freshness::Live if location.message.is_empty() => "live".to_owned(),
        Freshness::Live => format!("live; {}", location.message),
        _ => format!("not seen: {}", location.message),
    };
    let mut written = object("location", name, &format!("/org/{}/location/{name}", shared.org), &description);
    written["tags"] = json!(location.labels);
    written["origin"] = "custom".into();
    written["provider"] = "byok".into();
    written["region"] = location.labels.get("region").unwrap_or_default().into();
    written["spec"] = json!({"enabled": true});
    written
}

pub(super) async fn locations(Reader(caller): Reader, _: CplnPath, shared: Part<SharedView>) -> Json<Value> {
    let view = shared.read();
    let visible = view.locations().filter(|it| view.is_visible_to(&caller.token.grant, &it.name));
    let objects =
        visible.map(|it| location_object(&shared, &locations::without_counts(&shared, it, &caller.token.grant)));
    list("location", objects.collect(), None)
}

pub(super) async fn location(Reader(caller): Reader, named: CplnPath, shared: Part<SharedView>) -> JsonResult<Value> {
    let name: LocationName = named.location.unwrap_or_default().parse()?;
    Ok(Json(location_object(&shared, &locations::one(&shared, &caller.token.grant, &name)?)))
}
