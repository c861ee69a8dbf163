//! The list of replicas behind `status.remote`.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, Uri};
use axum::{Extension, Json};
use serde_json::Value;

use super::{CplnPath, RecentRuns, link};
use crate::api::auth::Reader;
use crate::api::error::ApiError;
use crate::link::Links;
use crate::query::{QueryError, records};
use crate::state::SharedView;

/// Stands for a replica where none can be named. No pod has such a name.
pub(super) const ANY_REPLICA: &str = "(any)";

/// The CLI goes to the first, so ready ones lead, and among those the wanted version.
pub(super) async fn replicas(
    Reader(caller): Reader,
    State(shared): State<Arc<SharedView>>,
    State(links): State<Arc<Links>>,
    named: CplnPath,
    Extension(recent_runs): Extension<RecentRuns>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Json<Value>, ApiError> {
    let workload = named.workload().unwrap_or_default();
    let location = named.location.unwrap_or_default().parse()?;
    // Exec must get as far as its websocket, where its refusal is audited.
    let for_exec = recent_runs.is_exec(&uri, &headers);
    let listed = records::replicas(&shared, &links, caller.token.grant, workload, &location).await;
    if for_exec
        && listed
            .as_ref()
            .map_or_else(|error| matches!(error, QueryError::LocationUnavailable(..)), |it| it.items.is_empty())
    {
        return Ok(super::list("replicas", vec![ANY_REPLICA.into()], None));
    }
    let mut replicas = match listed {
        Ok(list) => list.items,
        // `replica get` gives up on all locations if one fails.
        Err(QueryError::LocationUnavailable(..)) => {
            let mut list = super::list("replicas", Vec::new(), None);
            list["links"] = vec![link("unseen", format!("/org/{}/location/{location}", shared.org))].into();
            return Ok(list);
        }
        Err(error) => return Err(error.into()),
    };
    replicas.sort_by_key(|it| (!it.replica.ready, !it.message.is_empty(), it.replica.terminating));
    Ok(super::list("replicas", replicas.iter().map(|it| it.replica.name.as_str().into()).collect(), None))
}
