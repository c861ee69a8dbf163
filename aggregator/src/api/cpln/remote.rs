//! The list of replicas behind `status.remote`.

use axum::Extension;
use axum::http::{HeaderMap, Uri};
use serde_json::Value;

use super::{CplnPath, RecentInvocations, link};
use crate::api::extract::JsonResult;
use crate::query::{QueryError, Reader, records};

/// Stands for a replica where none can be named. No pod has such a name.
pub(super) const ANY_REPLICA: &str = "(any)";

/// The CLI goes to the first, so ready ones lead, and among those the wanted version.
pub(super) async fn replicas(
    reader: Reader,
    named: CplnPath,
    Extension(invocations): Extension<RecentInvocations>,
    uri: Uri,
    headers: HeaderMap,
) -> JsonResult<Value> {
    let workload = named.workload().unwrap_or_default();
    let location = named.location.unwrap_or_default().parse()?;
    // Exec must get as far as its websocket, where its refusal is audited.
    let for_exec = invocations.is_exec(&uri, &headers);
    let any_replica = || Ok(super::list("replicas", vec![ANY_REPLICA.into()], None));
    let mut replicas = match records::replicas(&reader, workload, &location).await {
        Ok(list) if for_exec && list.items.is_empty() => return any_replica(),
        Ok(list) => list.items,
        Err(QueryError::LocationUnavailable(..)) if for_exec => return any_replica(),
        // `replica get` gives up on all locations if one fails.
        Err(QueryError::LocationUnavailable(..)) => {
            let mut list = super::list("replicas", Vec::new(), None);
            list["links"] = vec![link("unseen", format!("/org/{}/location/{location}", reader.shared.org))].into();
            return Ok(list);
        }
        Err(error) => return Err(error.into()),
    };
    replicas.sort_by_key(|it| (!it.replica.ready, !it.message.is_empty(), it.replica.terminating));
    Ok(super::list("replicas", replicas.iter().map(|it| it.replica.name.as_str().into()).collect(), None))
}
