//! A recorded container's log, as a kubelet serves it.

use std::time::Duration;

use adsum_model::Timestamp;
use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::Instant;

use super::{Query, Replay, when_due};

#[derive(Deserialize)]
struct Line {
    pod: String,
    container: String,
    /// The container's count of restarts.
    run: u64,
    time: Timestamp,
    text: String,
}

impl Replay {
    pub(super) fn log(&self, pod: &Value, query: Query<'_>) -> BoxStream<'static, Bytes> {
        let container = query.text("container").unwrap_or_default();
        let mut statuses = pod["status"]["containerStatuses"].as_array().into_iter().flatten();
        let status = statuses.find(|it| it["name"] == *container).unwrap_or(&Value::Null);
        let is_running = status["state"]["running"].is_object();
        // While a container waits to restart, its last run is both the present and the previous one.
        let is_replaced = is_running && query.text("previous").is_some();
        let run = status["restartCount"].as_u64().unwrap_or(0).saturating_sub(is_replaced.into());
        let since = query.number("sinceSeconds").map(|seconds| self.date() - Duration::from_secs(seconds));

        let all = self.events("log").filter_map(|(due, event)| Some((due, Line::deserialize(&event.object).ok()?)));
        let own = all.filter(|(_, it)| {
            pod["metadata"]["name"] == it.pod && it.container == container && it.run == run && Some(it.time) >= since
        });
        let written = own.map(|(due, Line { time, text, .. })| match query.text("timestamps") {
            Some(_) => (due, format!("{} {text}\n", time.to_seconds())),
            None => (due, format!("{text}\n")),
        });
        let now = Instant::now();
        let (mut lines, later): (Vec<_>, Vec<_>) = written.partition(|(due, _)| *due <= now);
        let tail = query.number("tailLines").and_then(|tail| usize::try_from(tail).ok()).unwrap_or(usize::MAX);
        lines.drain(..lines.len().saturating_sub(tail));
        if !is_running || is_replaced || query.text("follow").is_none() {
            return when_due(lines);
        }
        lines.extend(later);
        when_due(lines).chain(stream::pending()).boxed()
    }
}
