//! Reads the newest entries of a log that the aggregator hands out in pages.

use std::time::Duration;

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

/// The first page, extended by later ones to `limit` entries. `parts` gives a page's entries and its `next`.
pub(super) async fn newest<Log: DeserializeOwned, Entry>(
    endpoint: &Endpoint,
    path: &str,
    query: &impl Serialize,
    since: Option<Duration>,
    limit: u32,
    parts: fn(&mut Log) -> (&mut Vec<Entry>, &mut Option<String>),
) -> anyhow::Result<Log> {
    let limit = limit as usize;
    let since = since.map(|since| format!("{}ms", since.as_millis()));
    let page = async |after, limit| endpoint.get(path, &Page { query, since: since.as_deref(), after, limit }).await;
    let mut whole = page(None, limit).await?;
    let (entries, next) = parts(&mut whole);
    while let Some(after) = next.take_if(|_| entries.len() < limit) {
        let mut earlier = page(Some(after), limit - entries.len()).await?;
        let (more, further) = parts(&mut earlier);
        entries.append(more);
        *next = further.take();
    }
    Ok(whole)
}
