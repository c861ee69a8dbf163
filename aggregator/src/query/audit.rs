//! The stored attempts to reach a replica.

use adsum_model::api::{AuditLog, Filter};

use super::error::{QueryError, QueryResult};
use super::reader::Reader;
use crate::store::{AuditFilter, PageBounds};

/// `token` narrows it to one token's attempts. The handler must have checked that the caller is an admin.
pub(crate) async fn read(
    reader: &Reader,
    filter: &Filter,
    token: Option<String>,
    bounds: PageBounds,
) -> QueryResult<AuditLog> {
    if filter.system.is_some() || filter.release.is_some() {
        return Err(QueryError::AuditByMembership);
    }
    let selection = reader.select(filter)?;
    let name = selection.workload().map(|it| it.name.into());
    let locations = selection.location_names().map(Iterator::collect);
    let search = AuditFilter { token, name, namespaces: selection.namespaces(), locations };
    let time = reader.shared.now();
    let (mut items, next) = reader.sources.store.audit(search, bounds).await.map_err(QueryError::AuditUnreadable)?;
    items.retain(|entry| selection.access().sees(&entry.location, &entry.namespace));
    Ok(AuditLog { items, time, next })
}
