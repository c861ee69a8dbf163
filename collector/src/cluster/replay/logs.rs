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

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tokio::time::{sleep, timeout};

    use super::*;
    use crate::cluster::ApiServer;

    /// Ten seconds into a recording in which the container has restarted once.
    async fn replay() -> Replay {
        let status = json!({"name": "my-app", "restartCount": 1, "state": {"running": {}}});
        let pod = json!({"metadata": {"name": "web"}, "status": {"containerStatuses": [status]}});
        let line = |second: u64, run: u64, text: &str| {
            let time = format!("2026-01-01T00:00:{second:02}Z");
            let line = json!({"pod": "web", "container": "my-app", "run": run, "time": time, "text": text});
            json!({"ms": second * 1000, "resource": "log", "object": line})
        };
        let lines = [
            json!({"recorded": "2026-01-01T00:00:00Z", "version": "v1.34.3", "uid": "a"}),
            json!({"ms": 0, "resource": "pods", "type": "ADDED", "object": pod}),
            line(0, 0, "crashed"),
            line(1, 1, "first"),
            line(8, 1, "second"),
            line(30, 1, "later"),
        ];
        let replay = Replay::new(&lines.map(|it| it.to_string()).join("\n")).unwrap();
        sleep(Duration::from_secs(10)).await;
        replay
    }

    #[tokio::test(start_paused = true)]
    async fn a_log_is_served_as_a_kubelet_would() {
        for (query, expected) in [
            ("", "first\nsecond\nend"),
            ("previous=true", "crashed\nend"),
            ("sinceSeconds=5", "second\nend"),
            ("tailLines=1&timestamps=true", "2026-01-01T00:00:08Z second\nend"),
            ("tailLines=0&follow=true", "later\n"),
        ] {
            let path = format!("/api/v1/namespaces/shop/pods/web/log?container=my%2Dapp&{query}");
            let body = replay().await.get(&path).await.unwrap().body.map(Result::unwrap);
            let mut body = body.chain(stream::iter([Bytes::from("end")]));
            let mut text = String::new();
            while let Ok(Some(chunk)) = timeout(Duration::from_secs(60), body.next()).await {
                text += str::from_utf8(&chunk).unwrap();
            }
            assert_eq!(text, expected, "{query}");
        }
    }
}
