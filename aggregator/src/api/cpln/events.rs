//! The history, as an event log.

use adsum_model::Digest;
use adsum_model::api::{Filter, Transition};
use axum::Json;
use axum::http::Uri;
use serde_json::{Value, json};

use super::{CplnPath, without_nulls};
use crate::api::extract::{InQuery, JsonResult};
use crate::api::questions::{self, PageParameters};
use crate::query::Reader;

pub(super) async fn list(
    reader: Reader,
    named: CplnPath,
    uri: Uri,
    period: InQuery<PageParameters>,
) -> JsonResult<Value> {
    let filter = Filter { workload: named.workload(), namespace: named.namespace, ..Filter::default() };
    let Json(history) = questions::history(reader, InQuery(filter), period, InQuery(Default::default())).await?;
    let events = history.items.iter().map(|transition| event(transition, named.name.is_none())).collect();
    Ok(super::list("event", events, history.next.map(|next| format!("{}?after={next}", uri.path()))))
}

fn event(transition: &Transition, with_workload: bool) -> Value {
    let Transition { time, location, detail, .. } = transition;
    let context = json!({
        "location": location,
        "workload": transition.key().filter(|_| with_workload).map(|key| format!("{}/{}", key.namespace, key.name)),
        "version": detail.version.as_ref().map(|it| it.name()),
        "state": detail.state,
        "message": Some(&detail.message).filter(|message| !message.is_empty()),
    });
    // A display name depends on what else is in the page.
    let mut stored = transition.clone();
    stored.detail.version.iter_mut().for_each(|it| it.display_name = None);
    let id = Digest::of(json!(stored).to_string().as_bytes()).to_string();
    json!({"kind": "event", "id": id, "status": detail.event, "created": time, "context": without_nulls(context), "links": []})
}
