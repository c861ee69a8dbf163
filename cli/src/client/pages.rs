//! Reads the newest entries of a log that the aggregator hands out in pages.

use std::time::Duration;

use adsum_model::api::{AuditEntry, AuditLog, History, Transition};
use adsum_transport::Endpoint;
use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Serialize)]
struct Page<'a, Query> {
    #[serde(flatten)]
    query: &'a Query,
    since: Option<&'a str>,
    after: Option<String>,
    limit: usize,
}

pub(super) trait PagedLog: DeserializeOwned {
    const PATH: &str;
    type Entry;

    /// Its entries, and its `next`.
    fn parts(&mut self) -> (&mut Vec<Self::Entry>, &mut Option<String>);
}

impl PagedLog for History {
    const PATH: &str = "/v1/history";
    type Entry = Transition;

    fn parts(&mut self) -> (&mut Vec<Transition>, &mut Option<String>) {
        (&mut self.items, &mut self.next)
    }
}

impl PagedLog for AuditLog {
    const PATH: &str = "/v1/audit";
    type Entry = AuditEntry;

    fn parts(&mut self) -> (&mut Vec<AuditEntry>, &mut Option<String>) {
        (&mut self.items, &mut self.next)
    }
}

/// The first page, extended by later ones to `limit` entries.
pub(super) async fn newest<L: PagedLog>(
    endpoint: &Endpoint,
    query: &impl Serialize,
    since: Option<Duration>,
    limit: usize,
) -> anyhow::Result<L> {
    let since = since.map(|since| format!("{}ms", since.as_millis()));
    let page =
        async |after, limit| endpoint.get::<L>(L::PATH, &Page { query, since: since.as_deref(), after, limit }).await;
    let mut whole = page(None, limit).await?;
    let (entries, next) = whole.parts();
    while let Some(after) = next.take_if(|_| entries.len() < limit) {
        let mut earlier = page(Some(after), limit - entries.len()).await?;
        let (more, further) = earlier.parts();
        entries.append(more);
        *next = further.take();
    }
    Ok(whole)
}
