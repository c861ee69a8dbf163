//! The dialect of Control Plane's `cpln` CLI: a thin layer over the view and the sessions that all other routes use.
//!
//! To that CLI a GVC is a namespace, and a deployment is a record. Its quirks stay in this folder. docs/cli.md lists
//! what works.

mod connections;
pub(super) mod deployments;
mod events;
mod exec;
mod forward;
mod fragments;
mod invocations;
mod org;
mod remote;
mod socket;
mod unsupported;
mod workloads;

use std::sync::Arc;

use adsum_model::api::Filter;
use adsum_model::excerpt;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::routing::{MethodRouter, get, post};
use axum::{Extension, Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

pub(super) use self::invocations::RecentInvocations;
pub(super) use self::unsupported::unrouted;
use super::error::ApiError;
use super::extract::InPath;
use super::parts::ApiParts;
use crate::state::SharedView;

const GVC: &str = "/org/{org}/gvc/{namespace}";
const WORKLOAD: &str = "/org/{org}/gvc/{namespace}/workload/{name}";
/// A record's `status.remote`. The CLI names no location in its requests to that, and for exec no workload.
const REMOTE: &str = "/remote/{location}/{namespace}/{name}";

/// All routes but the two for deployments, which are part of the documented API too.
pub(super) fn table() -> Vec<(String, MethodRouter<ApiParts>)> {
    vec![
        ("/org".into(), get(org::orgs)),
        ("/org/{org}".into(), get(org::org)),
        ("/org/{org}/-eventlog".into(), get(events::list)),
        ("/org/{org}/location".into(), get(org::locations)),
        ("/org/{org}/location/{location}".into(), get(org::location)),
        ("/org/{org}/workload".into(), get(workloads::list)),
        ("/org/{org}/gvc".into(), get(org::gvcs)),
        (GVC.into(), get(org::gvc)),
        (format!("{GVC}/-eventlog"), get(events::list)),
        (format!("{GVC}/workload"), get(workloads::list)),
        (WORKLOAD.into(), get(workloads::one)),
        (format!("{WORKLOAD}/-command"), get(workloads::commands)),
        (format!("{WORKLOAD}/-eventlog"), get(events::list)),
        (format!("{REMOTE}/replicas/{{*asked}}"), get(remote::replicas)),
        (format!("{REMOTE}/exec"), get(exec::serve)),
        (format!("{REMOTE}/portforward"), get(forward::serve)),
        (format!("{REMOTE}/portforward-ticket"), post(forward::issue_ticket)),
        ("/discovery".into(), get(unsupported::discovery)),
        ("/logs/org/{org}/loki/api/v1/query_range".into(), get(unsupported::logs)),
        ("/logs/org/{org}/loki/api/v1/tail".into(), get(unsupported::tail)),
    ]
}

pub(super) fn routes() -> Router<ApiParts> {
    let router = table().into_iter().fold(Router::new(), |router, (path, handler)| router.route(&path, handler));
    router
        .layer(Extension(Arc::new(connections::Connections::default())))
        .layer(Extension(socket::UnauthenticatedSockets::default()))
}

/// What a path names. Its org is this aggregator's.
#[derive(Deserialize)]
pub(super) struct CplnPath {
    org: Option<String>,
    namespace: Option<String>,
    name: Option<String>,
    location: Option<String>,
}

impl FromRequestParts<ApiParts> for CplnPath {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &ApiParts) -> Result<Self, ApiError> {
        let InPath(named) = InPath::<Self>::from_request_parts(parts, state).await?;
        named.org.iter().try_for_each(|org| check_org(&state.shared, org))?;
        Ok(named)
    }
}

impl CplnPath {
    /// As `NAMESPACE/NAME`.
    fn workload(&self) -> Option<String> {
        Some(format!("{}/{}", self.namespace.as_ref()?, self.name.as_ref()?))
    }

    /// Its workload, or else its namespace.
    fn filter(&self) -> Filter {
        let namespace = self.namespace.clone().filter(|_| self.name.is_none());
        Filter { workload: self.workload(), namespace, ..Filter::default() }
    }
}

fn check_org(shared: &SharedView, org: &str) -> Result<(), ApiError> {
    let unknown =
        || ApiError::not_found(&format!("there is no org {}; this aggregator's is {}", excerpt(org), shared.org));
    (org == shared.org).then_some(()).ok_or_else(unknown)
}

fn link(rel: &str, href: impl Into<String>) -> Value {
    json!({"rel": rel, "href": href.into()})
}

/// `kind` chooses the CLI's table, and `next` is the path of the next page.
fn list(kind: &str, items: Vec<Value>, next: Option<String>) -> Json<Value> {
    let links = Vec::from_iter(next.map(|next| link("next", next)));
    Json(json!({"kind": "list", "itemKind": kind, "items": items, "links": links}))
}

/// The CLI wants absent values left out.
fn without_nulls(mut value: Value) -> Value {
    value.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, field| !field.is_null()));
    value
}

/// The fields that every object has. A tab in its description would crash the CLI's table.
fn object(kind: &str, name: &str, path: &str, description: &str) -> Value {
    let description: String = adsum_model::scrub(description).chars().take(250).collect();
    json!({"kind": kind, "name": name, "version": 1, "description": description, "tags": {}, "links": [link("self", path)]})
}
